import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { refreshCatalog, tables } from "../catalog";
import { isMissing } from "../connection";
import { count, oneLine, plural, roughly } from "../format";
import { usePoll } from "../hooks";
import { linkTo } from "../route";
import { Empty, Filter, Icon } from "../widgets";
import { type Consumption, Ingestion } from "./ingestion";
import { Segments } from "./segments";
import { Statistics } from "./statistics";

const mostShown = 300;

export function TablesView({ chosen }: { chosen: string }): VNode {
	const [filter, setFilter] = useState("");
	useEffect(() => void refreshCatalog(), []);
	const stored = tables.value?.filter(({ view }) => !view);
	const found = stored?.filter(({ name }) => name.toLowerCase().includes(filter.toLowerCase())) ?? [];
	const name = chosen || stored?.[0]?.name;
	if (!name) return <main>{stored && <Empty>There are no tables yet. CREATE TABLE makes one.</Empty>}</main>;
	return (
		<main class="tables">
			<nav aria-label="Tables">
				<div class="filter">
					<Filter label="Filter tables" text={filter} onChange={setFilter} />
				</div>
				<ul class="browser">
					{found.slice(0, mostShown).map((table) => (
						<li key={table.name}>
							<a
								class="item"
								href={linkTo("tables", table.name)}
								title={table.name}
								aria-current={table.name === name ? "true" : undefined}
							>
								<Icon name="table" />
								<span class="name">{oneLine(table.name)}</span>
								{table.rows !== null && <small>{plural(table.rows, "row", roughly)}</small>}
							</a>
						</li>
					))}
					{found.length > mostShown && <li class="more">Filter to see the other {count(found.length - mostShown)}.</li>}
				</ul>
			</nav>
			<TablePage key={name} name={name} />
		</main>
	);
}

function TablePage({ name }: { name: string }): VNode {
	const table = encodeURIComponent(name);
	const consumption = usePoll<Consumption>(`tables/${table}/consumingSegmentsInfo`, 1000, isMissing);
	const realtime = !isMissing(consumption.refusal) && (consumption.data ?? consumption.refusal) !== undefined;
	return (
		<div class="page">
			<h1>{oneLine(name)}</h1>
			{realtime && <Ingestion {...consumption} />}
			<Statistics table={table} />
			<Segments table={table} realtime={realtime} />
		</div>
	);
}
