import { HighlightStyle, StreamLanguage, type StringStream, syntaxHighlighting } from "@codemirror/language";
import type { Extension } from "@codemirror/state";
import { tags } from "@lezer/highlight";

/** What ends the string, name or comment that the last line left open. */
interface State {
	closer: string;
}

const closers: Record<string, string> = { "'": "'", '"': '"', "/*": "*/" };

function token(stream: StringStream, state: State, keywords: Set<string>): string | null {
	if (!state.closer && stream.match(/^('|"|\/\*)/)) state.closer = closers[stream.current()] ?? "";
	const { closer } = state;
	if (closer) {
		if (stream.skipTo(closer) && stream.match(closer)) state.closer = "";
		else stream.skipToEnd();
		return closer === "'" ? "string" : closer === "*/" ? "comment" : null;
	}
	if (stream.match(/^--.*/)) return "comment";
	if (stream.match(/^\d[\d_]*\.?\d*(e[+-]?\d+)?/i)) return "number";
	if (stream.match(/^\.[\p{L}_][\p{L}\p{N}_$]*/u)) return null;
	if (stream.match(/^[\p{L}_$][\p{L}\p{N}_$]*/u)) {
		return keywords.has(stream.current().toUpperCase()) ? "keyword" : stream.peek() === "(" ? "macroName" : null;
	}
	stream.next();
	return null;
}

const colours = HighlightStyle.define([
	{ tag: tags.keyword, class: "sql-keyword" },
	{ tag: tags.string, class: "sql-string" },
	{ tag: tags.number, class: "sql-number" },
	{ tag: tags.comment, class: "sql-comment" },
	{ tag: tags.macroName, class: "sql-function" },
]);

export function sqlLanguage(keywords: Set<string>): Extension {
	const language = StreamLanguage.define<State>({
		startState: () => ({ closer: "" }),
		token: (stream, state) => token(stream, state, keywords),
		languageData: { commentTokens: { line: "--" } },
	});
	return [language, syntaxHighlighting(colours)];
}
