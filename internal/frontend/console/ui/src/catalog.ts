// The tables that the user may see, and the language's own words.
import { computed, effect, signal } from "@preact/signals";
import { get, link, messageOf, post } from "./connection";
import type { BrokerResponse, Language } from "./protocol";

export interface Table {
	name: string;
	view: boolean;
	rows: number | null;
	segments: number | null;
	columns: { name: string; type: string }[];
}

export const tables = signal<Table[] | undefined>(undefined);
export const catalogFailure = signal("");
export const language = signal<Language>({ keywords: [], options: [], functions: [] });
export const keywords = computed(() => new Set(language.value.keywords));

async function select<Row>(sql: string): Promise<Row[]> {
	const timeoutMs = 60_000;
	const body = { sql, queryOptions: `dialect=standard;timeoutMs=${timeoutMs}` };
	const reply = await post<BrokerResponse & { resultTable?: { rows: Row[] } }>("query", body, AbortSignal.timeout(2 * timeoutMs));
	if (reply.exceptions[0]) throw new Error(reply.exceptions[0].message);
	return reply.resultTable?.rows ?? [];
}

let newestRefresh = 0;

export async function refreshCatalog(): Promise<void> {
	const turn = ++newestRefresh;
	try {
		const [listed, columns] = await Promise.all([
			select<[string, string, number | null, number | null]>(
				"SELECT table_name, table_type, row_count, segment_count FROM information_schema.tables ORDER BY lower(table_name)",
			),
			select<[string, string, string]>("SELECT table_name, column_name, data_type FROM information_schema.columns"),
		]);
		const byName = new Map<string, Table>();
		for (const [name, kind, rows, segments] of listed) byName.set(name, { name, view: kind === "VIEW", rows, segments, columns: [] });
		for (const [table, name, type] of columns) byName.get(table)?.columns.push({ name, type });
		if (turn === newestRefresh) [tables.value, catalogFailure.value] = [[...byName.values()], ""];
	} catch (error) {
		if (turn === newestRefresh) catalogFailure.value = messageOf(error);
	}
}

// At the start, and whenever the server is back, as it may have changed meanwhile.
effect(() => {
	if (link.value !== "up") return;
	void refreshCatalog();
	get<Language>("console/language").then(
		(words) => {
			language.value = words;
		},
		() => undefined, // Completion goes without, until the next time.
	);
});

/** Spells a name for SQL. */
export function quoteName(name: string): string {
	const bare = /^[a-z_]\w*$/i.test(name) && !/^(current_|localtime)/i.test(name) && keywords.value.size > 0;
	return bare && !keywords.value.has(name.toUpperCase()) ? name : `"${name.replaceAll('"', '""')}"`;
}
