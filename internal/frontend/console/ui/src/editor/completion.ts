import type { Completion, CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import { keywords, language, quoteName, type Table, tables } from "../catalog";
import type { Dialect } from "../protocol";
import { is, isComment, isName, nameOf, statementAt, statementsOf, type Token, tokenize } from "./tokens";

const beforeTable = /^(FROM|JOIN|INTO|TABLE|VIEW|UPDATE|DESCRIBE|SUMMARIZE|COPY|TRUNCATE|FOR)$/i;
const mostColumns = 20_000;

export function complete(context: CompletionContext, dialect: Dialect): CompletionResult | null {
	const tokens = tokenize(context.state.doc.toString());
	const touched = tokens.find((token) => token.from < context.pos && context.pos <= token.to);
	if (touched && (isComment(touched) || /^['\d]/.test(touched.text))) return null;
	const word = isName(touched) ? touched : undefined;
	if (!word && !context.explicit && touched?.text !== ".") return null;

	const from = word?.from ?? context.pos;
	const statement = statementAt(statementsOf(tokens), from);
	const before = statement.filter((token) => token.to <= from);
	const { names, words } = choices(statement, before, dialect, word !== undefined && word.text === word.text.toLowerCase());
	if (word?.text.startsWith('"')) {
		const to = word.text.length > 1 && word.text.endsWith('"') ? word.to : context.pos;
		const inner = names.map((name) => ({ ...name, apply: `${name.label.replaceAll('"', '""')}"` }));
		return { from: from + 1, to, options: inner.filter(({ label }) => label.toLowerCase().startsWith(nameOf(word))), filter: false };
	}
	return { from, options: [...names, ...words], validFor: /^[\p{L}\p{N}_$]*$/u };
}

/** Returns the catalog's names and the language's words that could follow some tokens. */
function choices(statement: Token[], before: Token[], dialect: Dialect, lowerCase: boolean): { names: Completion[]; words: Completion[] } {
	const [qualifier, previous] = [before.at(-2), before.at(-1)];
	const all = tables.value ?? [];
	const named = sourcesOf(statement, all);
	if (previous?.text === ".") {
		const table = isName(qualifier) ? named.get(nameOf(qualifier)) : undefined;
		return { names: table ? columnsOf([table]) : [], words: [] };
	}
	if (before.length === 1 && (is(previous, "SET") || is(previous, "RESET"))) {
		return { names: [], words: language.value.options.map((label) => ({ label, detail: "option" })) };
	}
	const tableNames = all.map(({ name, view }) => ({ label: name, apply: quoteName(name), detail: view ? "view" : "table", boost: 20 }));
	if (previous && beforeTable.test(previous.text))
		return { names: tableNames, words: functionsOf(dialect).filter(({ label }) => /^(read_|range$|generate_series$|unnest$)/.test(label)) };
	const keywordChoices = [...keywords.value].map((word) => ({ label: lowerCase ? word.toLowerCase() : word, boost: 10 }));
	const columns = columnsOf(named.size > 0 ? [...new Set(named.values())] : all);
	return { names: [...columns, ...tableNames], words: [...keywordChoices, ...functionsOf(dialect)] };
}

/** Finds the tables that a statement names, by their names and their aliases. */
function sourcesOf(statement: Token[], all: Table[]): Map<string, Table> {
	const byName = new Map(all.map((table) => [table.name.toLowerCase(), table]));
	const sources = new Map<string, Table>();
	statement.forEach((token, i) => {
		const table = isName(token) ? byName.get(nameOf(token)) : undefined;
		if (!table) return;
		sources.set(nameOf(token), table);
		const alias = statement[is(statement[i + 1], "AS") ? i + 2 : i + 1];
		if (isName(alias) && !keywords.value.has(alias.text.toUpperCase())) sources.set(nameOf(alias), table);
	});
	return sources;
}

const columnsOf = (sources: Table[]): Completion[] =>
	sources
		.flatMap((table) => table.columns)
		.slice(0, mostColumns)
		.map(({ name, type }) => ({ label: name, apply: quoteName(name), detail: type, boost: 30 }));

function functionsOf(dialect: Dialect): Completion[] {
	const byName = new Map<string, Completion>();
	for (const { names, signatures = [], help, dialect: own } of language.value.functions) {
		for (const label of names.filter((name) => /^\w/.test(name) && (own === dialect || !byName.has(name)))) {
			const forms = signatures.map((signature) => `${label}(${signature.replace(/ ?-> |$/, (arrow) => (arrow ? ") → " : ")"))}`);
			byName.set(label, { label, detail: "function", info: [help.replaceAll("`", ""), ...forms].join("\n") });
		}
	}
	return [...byName.values()];
}
