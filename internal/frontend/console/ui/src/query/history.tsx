import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { is, statementsOf, tokenize } from "../editor/tokens";
import { duration, plural, roughly } from "../format";
import type { Dialect } from "../protocol";
import { recall, remember } from "../storage";
import { Badge, Empty, Filter } from "../widgets";
import type { Outcome, Run } from "./run";

export interface Entry {
	sql: string;
	dialect: Dialect;
	at: number;
	state: Outcome["state"];
	elapsedMs: number;
	rows?: number;
}

const mostEntries = 200;
const mostCharacters = 1_000_000;

/** One user's runs in this browser, newest first. */
export class History {
	readonly entries = signal<Entry[]>([]);
	private readonly key: string;

	constructor(user: string) {
		this.key = `history.${user}`;
		this.entries.value = this.stored();
	}

	private stored(): Entry[] {
		const entries = recall(this.key, this.entries.value);
		return Array.isArray(entries) ? entries.filter((entry) => typeof entry?.sql === "string") : [];
	}

	add(run: Run, { state, elapsedMs, rows }: Outcome): void {
		const sql = run.sql.trim();
		if (sql.length > mostCharacters / 4) return;
		// Another tab may have added to them.
		const others = this.stored().filter((entry) => entry.sql !== sql || entry.dialect !== run.dialect);
		let characters = 0;
		const all = [{ sql, dialect: run.dialect, at: Date.now(), state, elapsedMs, rows: rows?.count }, ...others].slice(0, mostEntries);
		this.keep(
			all.filter((entry) => {
				characters += entry.sql.length;
				return characters <= mostCharacters;
			}),
		);
	}

	keep(entries: Entry[]): void {
		this.entries.value = entries;
		remember(this.key, entries);
	}
}

/** Returns a script from its first statement that does more than set an option. */
function gist(sql: string): string {
	const first = statementsOf(tokenize(sql.slice(0, 2000))).find(([word]) => !is(word, "SET"))?.[0];
	return sql.slice(first?.from ?? 0).slice(0, 400);
}

function when(at: number): string {
	const date = new Date(at);
	const today = date.toDateString() === new Date().toDateString();
	return date.toLocaleString(undefined, today ? { timeStyle: "short" } : { month: "short", day: "numeric" });
}

export function HistoryList({ history, onChoose }: { history: History; onChoose: (entry: Entry) => void }): VNode {
	const [filter, setFilter] = useState("");
	const all = history.entries.value;
	const shown = all.filter(({ sql }) => sql.toLowerCase().includes(filter.toLowerCase()));
	const clear = (): void => {
		if (confirm("Forget every statement in the history?")) history.keep([]);
	};
	return (
		<>
			<div class="filter">
				<Filter label="Filter the history" text={filter} onChange={setFilter} />
				<button type="button" class="quiet" disabled={all.length === 0} onClick={clear}>
					Clear
				</button>
			</div>
			{shown.length === 0 && <Empty>{all.length === 0 ? "What you run is kept here, in this browser." : "Nothing matches."}</Empty>}
			<ul class="history">
				{shown.map((entry) => (
					<li key={entry.dialect + entry.sql}>
						<button type="button" class="quiet" title="Put in the editor" onClick={() => onChoose(entry)}>
							<code>{gist(entry.sql)}</code>
							<small>
								{entry.state !== "finished" && <Badge tone={entry.state === "failed" ? "bad" : "plain"}>{entry.state}</Badge>}
								{entry.rows !== undefined && <span>{plural(entry.rows, "row", roughly)}</span>}
								<span>{duration(entry.elapsedMs)}</span>
								<span class="end">{when(entry.at)}</span>
							</small>
						</button>
					</li>
				))}
			</ul>
		</>
	);
}
