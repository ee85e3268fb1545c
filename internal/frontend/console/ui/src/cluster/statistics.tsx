import type { VNode } from "preact";
import { bytes, count, instant, oneLine } from "../format";
import { usePoll } from "../hooks";
import type { Confidence } from "../protocol";
import { ConfidenceBadge, Figure } from "../widgets";
import { type Field, Sheet } from "./sheet";

/** null is unknown, which is not zero. */
type Stat<T> = { value: T; confidence: Confidence } | null;

interface ColumnStatistics {
	name: string;
	type: string;
	nulls: Stat<number>;
	distinct: Stat<number>;
	min: Stat<string>;
	max: Stat<string>;
	width: Stat<number>;
}

interface TableStatistics {
	rows: Stat<number>;
	bytes: Stat<number>;
	timeColumn: string | null;
	timeRange: Stat<{ firstMs: number; lastMs: number }>;
	timeBoundaryMs?: number;
	columns: ColumnStatistics[] | null;
}

const mostColumns = 1000;
const signs = { exact: "", estimated: "≈ ", low: "? " };

function inCell<T>(stat: Stat<T>, write: (value: T) => string): VNode {
	if (!stat)
		return (
			<span class="muted" title="Unknown">
				–
			</span>
		);
	const text = write(stat.value);
	return (
		<span class="stat" title={`${text} (${stat.confidence})`}>
			<span class={`sign ${stat.confidence}`}>{signs[stat.confidence]}</span>
			<bdi>{text}</bdi>
		</span>
	);
}

function inFigure<T>(stat: Stat<T>, write: (value: T) => string): VNode {
	if (!stat) return <span class="muted">unknown</span>;
	return (
		<>
			{write(stat.value)} <ConfidenceBadge of={stat.confidence} />
		</>
	);
}

const fields: Field<ColumnStatistics>[] = [
	{ title: "Column", show: ({ name }) => <b class="stat">{oneLine(name)}</b> },
	{ title: "Type", show: ({ type }) => <span class="stat muted">{type}</span> },
	{ title: "Least", show: ({ min }) => inCell(min, oneLine) },
	{ title: "Greatest", show: ({ max }) => inCell(max, oneLine) },
	{ title: "Distinct", numeric: true, show: ({ distinct }) => inCell(distinct, count) },
	{ title: "Nulls", numeric: true, show: ({ nulls }) => inCell(nulls, count) },
	{ title: "Width", numeric: true, show: ({ width }) => inCell(width, bytes) },
];

export function Statistics({ table }: { table: string }): VNode {
	const { data, refusal } = usePoll<TableStatistics>(`statistics/tables/${table}`, 5000);
	const columns = data?.columns ?? [];
	return (
		<section id="statistics">
			<h2>Statistics</h2>
			{refusal && <p class="blank">{refusal.message}</p>}
			{data && !refusal && (
				<>
					<dl class="figures">
						<Figure label="Rows">{inFigure(data.rows, count)}</Figure>
						<Figure label="Size">{inFigure(data.bytes, bytes)}</Figure>
						{data.timeColumn && (
							<Figure label={`Range of ${data.timeColumn}`}>
								{inFigure(data.timeRange, ({ firstMs, lastMs }) => `${instant(firstMs)} to ${instant(lastMs)}`)}
							</Figure>
						)}
						{typeof data.timeBoundaryMs === "number" && <Figure label="Offline until">{instant(data.timeBoundaryMs)}</Figure>}
					</dl>
					<Sheet label="Columns" fields={fields} rows={columns.slice(0, mostColumns)} keyOf={({ name }) => name} />
					<p class="muted">
						A plain figure is exact, <span class="sign estimated">≈</span> marks an estimate, and <span class="sign low">?</span> one of low
						confidence, which the planner ignores. A dash is unknown.
						{columns.length > mostColumns && ` SHOW STATS has the other ${count(columns.length - mostColumns)} columns.`}
					</p>
				</>
			)}
		</section>
	);
}
