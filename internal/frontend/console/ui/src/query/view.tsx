import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { session } from "../connection";
import { dialect } from "../editor/editor";
import { clamp } from "../format";
import { drag } from "../hooks";
import type { Dialect } from "../protocol";
import { preference } from "../storage";
import { commandKey, Icon, IconButton, Tabs } from "../widgets";
import { TableBrowser } from "./browser";
import { HistoryList } from "./history";
import { Output } from "./output";
import { Workbench } from "./workbench";

const editorHeight = preference("editorHeight", 200);
const isNarrow = (): boolean => matchMedia("(max-width: 800px)").matches;

export function QueryView({ hidden }: { hidden: boolean }): VNode {
	const [bench] = useState(() => new Workbench(session.value?.user ?? ""));
	const [sidebar, setSidebar] = useState(!isNarrow());
	const [enlarged, setEnlarged] = useState(false);
	useKeys(bench, hidden);
	useEffect(() => {
		const discard = (): void => bench.run.value?.discard();
		const warn = (e: Event): void => {
			if (bench.busy) e.preventDefault(); // Leaving would cancel the run.
		};
		const unmounted = new AbortController();
		addEventListener("pagehide", discard, { signal: unmounted.signal });
		addEventListener("beforeunload", warn, { signal: unmounted.signal });
		return () => unmounted.abort();
	}, [bench]);
	return (
		<main class={`query ${enlarged ? "enlarged" : ""}`} hidden={hidden}>
			{sidebar && <Sidebar bench={bench} onDone={() => setSidebar(!isNarrow())} />}
			<div class="work">
				<Toolbar bench={bench} sidebar={sidebar} onSidebar={() => setSidebar(!sidebar)} />
				<EditorPane bench={bench} />
				<Splitter />
				<Output bench={bench} enlarged={enlarged} onEnlarge={() => setEnlarged(!enlarged)} />
			</div>
		</main>
	);
}

function useKeys(bench: Workbench, hidden: boolean): void {
	useLayoutEffect(() => {
		const onKeyDown = (e: KeyboardEvent): void => {
			if (hidden || !(e.ctrlKey || e.metaKey) || (e.key !== "Enter" && e.key !== ".")) return;
			e.preventDefault();
			if (e.key === ".") void bench.run.value?.cancel();
			else if (!e.repeat) void bench.execute(bench.editor.script(e.shiftKey));
		};
		addEventListener("keydown", onKeyDown, true);
		return () => removeEventListener("keydown", onKeyDown, true);
	}, [bench, hidden]);
}

/** onDone is called after a choice, which a narrow screen must be cleared to show. */
function Sidebar({ bench, onDone }: { bench: Workbench; onDone: () => void }): VNode {
	const [tab, setTab] = useState<"Tables" | "History">("Tables");
	return (
		<aside class="sidebar">
			<Tabs label="Sidebar" names={["Tables", "History"]} current={tab} onChoose={setTab} />
			{tab === "Tables" ? (
				<TableBrowser
					onInsert={(text) => {
						bench.editor.insert(text);
						onDone();
					}}
					onRun={(sql) => {
						void bench.execute({ sql }, "Result");
						onDone();
					}}
				/>
			) : (
				<HistoryList
					history={bench.history}
					onChoose={(entry) => {
						dialect.value = entry.dialect;
						bench.editor.load(entry.sql);
						onDone();
					}}
				/>
			)}
		</aside>
	);
}

function Toolbar({ bench, sidebar, onSidebar }: { bench: Workbench; sidebar: boolean; onSidebar: () => void }): VNode {
	const run = bench.run.value;
	const examples = session.value?.examples ?? [];
	return (
		<div class="toolbar">
			<IconButton icon="sidebar" label="Tables and history" pressed={sidebar} onClick={onSidebar} />
			<button type="button" id="run" class="primary" aria-disabled={bench.busy} onClick={() => bench.execute(bench.editor.script(false))}>
				<Icon name="run" />
				{bench.editor.hasSelection.value ? "Run selection" : "Run"}
				<kbd>{commandKey} ↵</kbd>
			</button>
			{bench.busy && (
				<button type="button" id="cancel" class="danger" title={`${commandKey} .`} onClick={() => run?.cancel()}>
					<Icon name="stop" />
					{run?.cancelling.value ? "Cancelling…" : "Cancel"}
				</button>
			)}
			<span class="end" />
			{examples.length > 0 && (
				<select
					class="examples"
					aria-label="Examples"
					value=""
					onChange={({ currentTarget: list }) => {
						bench.editor.load(list.value);
						list.value = "";
					}}
				>
					<option value="" hidden>
						Examples
					</option>
					{examples.map(({ title, sql }) => (
						<option key={title} value={sql}>
							{title}
						</option>
					))}
				</select>
			)}
			<label>
				<span class="wide-only">Dialect</span>
				<select
					id="dialect"
					aria-label="Dialect"
					value={dialect.value}
					onChange={(e) => {
						dialect.value = e.currentTarget.value as Dialect;
						bench.editor.checkSoon();
					}}
				>
					<option>standard</option>
					<option>pinot</option>
				</select>
			</label>
		</div>
	);
}

function EditorPane({ bench: { editor, run } }: { bench: Workbench }): VNode {
	const parent = useRef<HTMLDivElement>(null);
	useLayoutEffect(() => (parent.current ? editor.mount(parent.current) : undefined), [editor]);
	const mark = editor.mark.value;
	return (
		<div class="editor" style={{ height: `${editorHeight.value}px` }}>
			<div class="text" ref={parent} />
			<div role="status">
				{mark && mark.message !== run.value?.outcome.value?.error && (
					<button type="button" class="problem" title={mark.message} onClick={() => editor.goToMark()}>
						Line {mark.line}: {mark.message}
					</button>
				)}
			</div>
		</div>
	);
}

function Splitter(): VNode {
	const [least, most] = [60, Math.max(60, innerHeight - 260)];
	const resize = (height: number): void => {
		editorHeight.value = clamp(Math.round(height), least, most);
	};
	return (
		<hr
			class="splitter"
			tabIndex={0}
			aria-label="Height of the editor"
			aria-valuenow={editorHeight.value}
			aria-valuemin={least}
			aria-valuemax={most}
			onKeyDown={(e) => resize(editorHeight.value + ({ ArrowUp: -40, ArrowDown: 40 }[e.key] ?? 0))}
			onPointerDown={(e) => {
				const start = editorHeight.value;
				drag(e, (_, dy) => resize(start + dy));
			}}
		/>
	);
}
