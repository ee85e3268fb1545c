// Just enough of SQL's spelling to colour, complete and mark it. The server alone says what it means.

export interface Token {
	text: string;
	from: number;
	to: number;
}

const pattern = /--[^\n]*|\/\*[\s\S]*?(?:\*\/|$)|'[^']*(?:''[^']*)*'?|"[^"]*(?:""[^"]*)*"?|[\p{L}\p{N}_$]+|\S/gu;

export const isComment = (token: Token): boolean => /^(--|\/\*)/.test(token.text);
export const isName = (token: Token | undefined): token is Token => token !== undefined && /^["\p{L}_$]/u.test(token.text);
export const is = (token: Token | undefined, word: string): boolean => token?.text.toUpperCase() === word;

/** A name as the catalog matches it: without its quotes, in any case. */
export const nameOf = (token: Token): string => token.text.replace(/^"|"$/g, "").replaceAll('""', '"').toLowerCase();

export function tokenize(text: string): Token[] {
	return Array.from(text.matchAll(pattern), (match) => ({ text: match[0], from: match.index, to: match.index + match[0].length }));
}

/** Cuts tokens into statements, each with its semicolon and without comments. */
export function statementsOf(tokens: Token[]): Token[][] {
	const statements: Token[][] = [[]];
	for (const token of tokens) {
		if (!isComment(token)) statements.at(-1)?.push(token);
		if (token.text === ";") statements.push([]);
	}
	return statements.filter((statement) => statement.length > 0);
}

/** Returns the last statement that begins by a position, or else the first. */
export const statementAt = (statements: Token[][], position: number): Token[] =>
	statements.findLast(([first]) => first !== undefined && first.from <= position) ?? statements[0] ?? [];

/** Returns the statement at a position after the SETs above it, and how much further on in the text that statement lies. */
export function isolate(text: string, position: number): { sql: string; shift: number } {
	const statements = statementsOf(tokenize(text));
	const chosen = statementAt(statements, position);
	const textOf = (statement: Token[]): string => text.slice(statement[0]?.from ?? 0, statement.at(-1)?.to ?? 0);
	const options = statements.slice(0, statements.indexOf(chosen)).filter(([first]) => is(first, "SET") || is(first, "RESET"));
	const prefix = options.map((statement) => `${textOf(statement)}\n`).join("");
	return { sql: prefix + textOf(chosen), shift: (chosen[0]?.from ?? 0) - prefix.length };
}
