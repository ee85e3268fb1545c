import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { catalogFailure, quoteName, refreshCatalog, type Table, tables } from "../catalog";
import { count, oneLine, plural, roughly } from "../format";
import { linkTo } from "../route";
import { Empty, Filter, Icon, IconButton, Notice } from "../widgets";

interface Actions {
	onInsert: (text: string) => void;
	onRun: (sql: string) => void;
}

const mostShown = 300;

export function TableBrowser(actions: Actions): VNode {
	const [filter, setFilter] = useState("");
	const matches = ({ name }: { name: string }): boolean => name.toLowerCase().includes(filter.toLowerCase());
	const found = (tables.value ?? []).filter((table) => matches(table) || table.columns.some(matches));
	return (
		<>
			<div class="filter">
				<Filter label="Filter tables and columns" text={filter} onChange={setFilter} />
				<IconButton icon="refresh" label="Read the catalog again" onClick={refreshCatalog} />
			</div>
			{catalogFailure.value && <Notice tone="warn">{catalogFailure.value}</Notice>}
			{tables.value && found.length === 0 && (
				<Empty>{filter ? "Nothing matches." : "There are no tables yet. CREATE TABLE makes one."}</Empty>
			)}
			<ul class="browser">
				{found.slice(0, mostShown).map((table) => (
					<TableItem key={table.name} table={table} only={matches(table) ? undefined : table.columns.filter(matches)} {...actions} />
				))}
				{found.length > mostShown && <li class="more">Filter to see the other {count(found.length - mostShown)}.</li>}
			</ul>
		</>
	);
}

/** only is the columns that a filter found. */
function TableItem({ table, only, onInsert, onRun }: Actions & { table: Table; only?: Table["columns"] }): VNode {
	const [opened, setOpened] = useState<boolean>();
	const open = opened ?? only !== undefined;
	const columns = only ?? table.columns;
	const name = quoteName(table.name);
	return (
		<li>
			<button type="button" class="quiet item" aria-expanded={open} title={table.name} onClick={() => setOpened(!open)}>
				<Icon name="right" />
				<Icon name={table.view ? "view" : "table"} />
				<span class="name">{oneLine(table.name)}</span>
				{table.rows !== null && <small title={plural(table.rows, "row")}>{roughly(table.rows)}</small>}
			</button>
			{open && (
				<ul>
					<li class="actions">
						<button type="button" onClick={() => onRun(`SELECT * FROM ${name} LIMIT 1000`)}>
							Preview
						</button>
						<button type="button" onClick={() => onRun(`SUMMARIZE ${name}`)}>
							Summarize
						</button>
						{!table.view && <a href={linkTo("tables", table.name)}>Details</a>}
					</li>
					{columns.slice(0, mostShown).map((column) => (
						<li key={column.name}>
							<button
								type="button"
								class="quiet item"
								title={`Insert ${column.name} (${column.type})`}
								onClick={() => onInsert(quoteName(column.name))}
							>
								<span class="name">{oneLine(column.name)}</span>
								<small>{column.type}</small>
							</button>
						</li>
					))}
					{columns.length > mostShown && <li class="more">Filter to see the other {count(columns.length - mostShown)}.</li>}
				</ul>
			)}
		</li>
	);
}
