import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { refreshCatalog, tables } from "../catalog";
import { count, oneLine, plural, roughly } from "../format";
import { linkTo } from "../route";
import { Empty, Icon } from "../widgets";
import { Ingestion } from "./ingestion";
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
					<input
						type="search"
						placeholder="Filter"
						aria-label="Filter tables"
						value={filter}
						onInput={(e) => setFilter(e.currentTarget.value)}
					/>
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
			<div class="page" key={name}>
				<h1>{oneLine(name)}</h1>
				<Ingestion table={encodeURIComponent(name)} />
				<Statistics table={encodeURIComponent(name)} />
				<Segments table={encodeURIComponent(name)} />
			</div>
		</main>
	);
}
