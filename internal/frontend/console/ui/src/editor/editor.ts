import {
	acceptCompletion,
	autocompletion,
	closeBrackets,
	closeBracketsKeymap,
	closeCompletion,
	moveCompletionSelection,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, isolateHistory } from "@codemirror/commands";
import { bracketMatching } from "@codemirror/language";
import { Compartment, type Extension } from "@codemirror/state";
import { EditorView, keymap, lineNumbers, placeholder, tooltips, type ViewUpdate } from "@codemirror/view";
import { effect, signal } from "@preact/signals";
import { keywords } from "../catalog";
import { post } from "../connection";
import type { Dialect, Problem } from "../protocol";
import { preference, recall, remember } from "../storage";
import { complete } from "./completion";
import { sqlLanguage } from "./language";
import { type Mark, markField, markOf, setMark } from "./marks";
import { isolate } from "./tokens";

export const dialect = preference<Dialect>("dialect", "standard");

/** Text to run. If it came from the editor, a place in it lies shift further on in the editor's text. */
export interface Script {
	sql: string;
	source?: { text: string; shift: number };
}

const checkDelayMs = 600;
const mostCheckedLength = 100_000;

/** Left to itself, Chrome gives the new text a style attribute, which the page's policy refuses. Brackets and quotes enclose the selection instead. */
function typeOverSelection({ inputType, data }: InputEvent, view: EditorView): boolean {
	if (inputType !== "insertText" || !data || /^[([{'"]$/.test(data) || view.state.selection.main.empty) return false;
	view.dispatch(view.state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
	return true;
}

/** The SQL editor. Its text outlasts the page: each tab keeps its own, and a new tab starts from the last. */
export class Editor {
	readonly mark = signal<(Mark & { line: number }) | null>(null);
	readonly hasSelection = signal(false);
	private readonly view: EditorView;
	private readonly draftKey: string;
	private readonly stopFollowing: () => void;
	private checking = new AbortController();

	constructor(user: string) {
		this.draftKey = `draft.${user}`;
		const language = new Compartment();
		const doc = recall(this.draftKey, recall(this.draftKey, ""), "sessionStorage");
		this.view = new EditorView({ doc, extensions: [language.of([]), this.extensions()] });
		this.stopFollowing = effect(() => this.view.dispatch({ effects: language.reconfigure(sqlLanguage(keywords.value)) }));
	}

	private extensions(): Extension {
		const acceptFirst = (view: EditorView): boolean =>
			acceptCompletion(view) || (moveCompletionSelection(true)(view) && acceptCompletion(view));
		return [
			EditorView.cspNonce.of(document.querySelector("script")?.nonce ?? ""),
			EditorView.contentAttributes.of({ "aria-label": "SQL" }),
			EditorView.updateListener.of((update) => this.onUpdate(update)),
			EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
			EditorView.lineWrapping,
			lineNumbers(),
			history(),
			bracketMatching(),
			closeBrackets(),
			placeholder("SELECT …"),
			tooltips({ position: "fixed" }),
			// Nothing is chosen until the user chooses, so that Enter still ends a line.
			autocompletion({ override: [(context) => complete(context, dialect.value)], selectOnOpen: false, icons: false, interactionDelay: 0 }),
			keymap.of([
				{ key: "Tab", run: acceptFirst },
				...closeBracketsKeymap,
				...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"),
				...historyKeymap,
			]),
			markField,
		];
	}

	private onUpdate({ state, docChanged }: ViewUpdate): void {
		const mark = state.field(markField);
		this.mark.value = mark && { ...mark, line: state.doc.lineAt(mark.from).number };
		this.hasSelection.value = !state.selection.main.empty;
		if (!docChanged) return;
		remember(this.draftKey, this.text, "sessionStorage");
		remember(this.draftKey, this.text);
		this.checkSoon();
	}

	/** Asks the server for a mistake once the typing has paused. */
	checkSoon(): void {
		this.checking.abort();
		this.checking = new AbortController();
		const { signal } = this.checking;
		setTimeout(async () => {
			const sql = this.text;
			if (signal.aborted || sql.length > mostCheckedLength) return;
			const problem = await post<Problem | null>(`console/check?dialect=${dialect.value}`, { sql }, signal).catch(() => null);
			if (signal.aborted) return;
			const mark = problem && markOf(sql, problem);
			const unfinished =
				mark &&
				this.view.hasFocus &&
				sql.slice(mark.to, this.view.state.selection.main.head).trim() === "" &&
				sql.slice(mark.to).trim() === "";
			this.view.dispatch({ effects: setMark.of(unfinished ? null : mark) });
		}, checkDelayMs);
	}

	get text(): string {
		return this.view.state.doc.toString();
	}

	/** Returns the selection, or else everything, or only the statement at the cursor. */
	script(oneStatement: boolean): Script {
		closeCompletion(this.view);
		const { text } = this;
		const { from, to } = this.view.state.selection.main;
		const { sql, shift } =
			from < to ? { sql: text.slice(from, to), shift: from } : oneStatement ? isolate(text, from) : { sql: text, shift: 0 };
		return { sql, source: { text, shift } };
	}

	/** Marks where a script failed, unless the text has changed since. */
	showFailure({ sql, source }: Script, { place, message }: Problem): void {
		if (source?.text !== this.text || !source.text.startsWith(sql.slice(place), source.shift + place)) return;
		this.checking.abort();
		const mark = markOf(source.text, { place: source.shift + place, message });
		if (mark) this.view.dispatch({ effects: [setMark.of(mark), EditorView.scrollIntoView(mark.from)] });
	}

	goToMark(): void {
		const mark = this.mark.value;
		if (mark) this.view.dispatch({ selection: { anchor: mark.from }, scrollIntoView: true });
		this.view.focus();
	}

	/** Replaces the whole text, in a step that Undo takes back. */
	load(sql: string): void {
		this.view.dispatch({ changes: { from: 0, to: this.view.state.doc.length, insert: sql }, annotations: isolateHistory.of("full") });
		this.view.focus();
	}

	insert(text: string): void {
		this.view.dispatch(this.view.state.replaceSelection(text));
		this.view.focus();
	}

	/** Puts the editor in the page, until the function that it returns is called. */
	mount(parent: HTMLElement): () => void {
		parent.append(this.view.dom);
		this.view.focus();
		return () => {
			this.checking.abort();
			this.stopFollowing();
			this.view.destroy();
		};
	}
}
