import { effect } from "@preact/signals";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { TablesView } from "./cluster/tables";
import { ClusterView } from "./cluster/view";
import { address, link, session } from "./connection";
import { WatchedQuery } from "./profile/watched";
import { QueryView } from "./query/view";
import { linkTo, route } from "./route";
import { preference } from "./storage";
import { commandKey, Dialog, IconButton, Notice } from "./widgets";

const theme = preference<"" | "light" | "dark">("theme", "");
effect(() => {
	document.documentElement.style.colorScheme = theme.value;
});

/** Changing to the system's own theme goes back to following the system. */
function switchTheme(): void {
	const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
	const next = (theme.value || system) === "dark" ? "light" : "dark";
	theme.value = next === system ? "" : next;
}

export function App(): VNode {
	const [helping, setHelping] = useState(false);
	const { view, subject } = route.value;
	const section = view === "cluster" || view === "profile" ? "cluster" : view === "tables" ? "tables" : "query";
	const user = session.value?.user;
	return (
		<>
			<header class="top">
				<span class="brand">
					<img src={document.querySelector<HTMLLinkElement>("link[rel=icon]")?.href} alt="" />
					<span>Spillway</span>
				</span>
				<nav aria-label="Views">
					{(["query", "cluster", "tables"] as const).map((name) => (
						<a key={name} href={linkTo(name)} aria-current={name === section ? "page" : undefined}>
							{name}
						</a>
					))}
				</nav>
				{user && (
					<span class="user" title={`Signed in as ${user}`}>
						{user}
					</span>
				)}
				<IconButton icon="keys" label="Keys" onClick={() => setHelping(true)} />
				<IconButton icon="theme" label="Switch between light and dark" onClick={switchTheme} />
			</header>
			<LinkNotice />
			{/* It stays in the page, so that its text, result and places survive a look at another view. */}
			{user !== undefined && <QueryView key={user} hidden={section !== "query"} />}
			{view === "cluster" && <ClusterView />}
			{view === "tables" && <TablesView chosen={subject} />}
			{view === "profile" && <WatchedQuery key={subject} id={subject} />}
			{helping && <Help onClose={() => setHelping(false)} />}
		</>
	);
}

function LinkNotice(): VNode | null {
	if (link.value === "up") return null;
	return (
		<div class="link">
			{link.value === "lost" ? (
				<Notice tone="bad">The connection to the server is lost, so what you see may be out of date. Trying again…</Notice>
			) : (
				<Notice tone="bad">
					The server no longer accepts your password.{" "}
					<button type="button" onClick={() => location.reload()}>
						Sign in
					</button>
				</Notice>
			)}
		</div>
	);
}

const keys: [string, string][] = [
	[`${commandKey} Enter`, "Run the selection, or else everything"],
	[`${commandKey} Shift Enter`, "Run the statement at the cursor, after any SET above it"],
	[`${commandKey} .`, "Cancel"],
	["Ctrl Space", "Complete a name. Tab takes the first choice"],
	[`${commandKey} /`, "Comment lines out, or in"],
	["Tab", "Leave the editor, or move on"],
	["← ↑ → ↓", "Move among cells, operators or tabs"],
	["PgUp PgDn", "Page through the result"],
	[`${commandKey} Home End`, "Its first or last row"],
	["Enter", "Show a cell's whole value"],
	[`${commandKey} C`, "Copy a cell"],
];

function Help({ onClose }: { onClose: () => void }): VNode {
	return (
		<Dialog title="Keys" onClose={onClose}>
			<dl class="keys">
				{keys.map(([chord, meaning]) => (
					<div key={chord}>
						<dt>
							{chord.split(" ").map((key) => (
								<kbd key={key}>{key}</kbd>
							))}
						</dt>
						<dd>{meaning}</dd>
					</div>
				))}
			</dl>
			<footer class="muted">
				<span>Spillway {session.value?.version}</span>
				<a href={address("console/assets/licenses.txt")} target="_blank" rel="noreferrer">
					Licences
				</a>
			</footer>
		</Dialog>
	);
}
