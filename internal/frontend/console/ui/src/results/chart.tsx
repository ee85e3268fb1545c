import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { clamp, count, oneLine, plural } from "../format";
import { useSize } from "../hooks";
import type { Cell } from "../protocol";
import { Empty, Notice } from "../widgets";
import { type Rows, useFirstRows } from "./rows";
import { type Choice, firstChoice, kinds, numberTicks, type Plot, type Point, plotOf, type Tick, timeTicks } from "./series";

const mostRows = 5000;
const mostCells = 200_000;

/** The user's last choice holds for every result that has the same columns. */
const chosen = signal<{ shape: string; choice: Choice } | undefined>(undefined);

export function Chart({ rows }: { rows: Rows }): VNode {
	const { first, failure } = useFirstRows(rows, Math.min(mostRows, Math.ceil(mostCells / rows.columns.length)));
	if (failure) return <Notice tone="bad">{failure}</Notice>;
	if (rows.count === 0 || !rows.columns.some(({ numeric }) => numeric)) return <Empty>A chart needs rows, and a column of numbers.</Empty>;
	return first ? <Composer rows={rows} first={first} /> : <Empty>Loading…</Empty>;
}

function Composer({ rows: { columns, count: total }, first }: { rows: Rows; first: Cell[][] }): VNode {
	const shape = JSON.stringify(columns);
	const guess = useMemo(() => firstChoice(columns, first), [columns, first]);
	const choice = chosen.value?.shape === shape ? chosen.value.choice : guess;
	const setChoice = (choice: Choice): void => {
		chosen.value = { shape, choice };
	};
	const plot = useMemo(() => plotOf(columns, first, choice), [columns, first, choice]);
	const picker = (label: string, key: "x" | "y" | "split"): VNode => (
		<label>
			{label}
			<select value={choice[key]} onChange={(e) => setChoice({ ...choice, [key]: Number(e.currentTarget.value) })}>
				{key === "split" && <option value={-1}>none</option>}
				{columns.map(
					({ name, numeric }, i) =>
						(key !== "y" || numeric) && (
							<option key={i} value={i}>
								{name}
							</option>
						),
				)}
			</select>
		</label>
	);
	return (
		<div class="chart">
			<div class="toolbar">
				<select
					aria-label="Kind of chart"
					value={choice.kind}
					onChange={(e) => setChoice({ ...choice, kind: e.currentTarget.value as Choice["kind"] })}
				>
					{kinds.map((kind) => (
						<option key={kind}>{kind}</option>
					))}
				</select>
				{picker("X", "x")}
				{picker("Y", "y")}
				{picker("Series", "split")}
				<span class="end partial">
					{first.length < total && `Only the first ${count(first.length)} of ${count(total)} rows. `}
					{plot.leftOut > 0 && `${plural(plot.leftOut, "row")} not drawn.`}
				</span>
			</div>
			<Drawing plot={plot} kind={choice.kind} />
			<ul class="legend">
				{plot.series.map(({ name }, i) => (
					<li key={name} class={`series-${i}`}>
						{oneLine(name)}
					</li>
				))}
			</ul>
		</div>
	);
}

interface Axis {
	ticks: Tick[];
	pixel: (value: number) => number;
}

const scale = (least: number, most: number, from: number, to: number) => (value: number) =>
	from + (most > least ? (value - least) / (most - least) : 0.5) * (to - from);

function numberAxis(values: number[], about: number, from: number, to: number): Axis {
	const ticks = numberTicks(Math.min(...values), Math.max(...values), about);
	return { ticks, pixel: scale(ticks[0]?.at ?? 0, ticks.at(-1)?.at ?? 1, from, to) };
}

function horizontalAxis({ categories, time }: Plot, values: number[], from: number, to: number): Axis {
	const about = Math.max(Math.floor((to - from) / 90), 2);
	if (categories) {
		const longest = clamp(Math.max(...categories.map((name) => name.length)), 2, 12);
		const every = Math.ceil((categories.length * (longest * 7 + 8)) / (to - from));
		const room = Math.max(Math.floor((((to - from) / categories.length) * every) / 7) - 1, longest);
		const ticks = categories.map((name, at) => ({ at, label: oneLine(name.length > room ? `${name.slice(0, room - 1)}…` : name) }));
		return { ticks: ticks.filter(({ at }) => at % every === 0), pixel: scale(-0.5, categories.length - 0.5, from, to) };
	}
	const [least, most] = [Math.min(...values), Math.max(...values)];
	return time ? { ticks: timeTicks(least, most, about), pixel: scale(least, most, from, to) } : numberAxis(values, about, from, to);
}

function Drawing({ plot, kind }: { plot: Plot; kind: Choice["kind"] }): VNode {
	const [box, width, height] = useSize<HTMLDivElement>();
	const drawable = width > 120 && height > 80 && plot.series.some(({ points }) => points.length > 0);
	return (
		<div class="drawing" ref={box}>
			{drawable && <Canvas key={kind} plot={plot} kind={kind} width={width} height={height} />}
		</div>
	);
}

function Canvas({ plot, kind, width, height }: { plot: Plot; kind: Choice["kind"]; width: number; height: number }): VNode {
	const [pointer, setPointer] = useState<{ x: number; y: number }>();
	const all = plot.series.flatMap(({ name, points }, series) => points.map((point) => ({ ...point, name, series })));
	const heights = all.map(({ y }) => y);
	const bottom = height - 28;
	const y = numberAxis(kind === "points" ? heights : [0, ...heights], Math.max(Math.floor(height / 70), 2), bottom, 16);
	const left = Math.min(Math.max(...y.ticks.map(({ label }) => label.length)) * 7 + 24, width / 2);
	const right = width - 32;
	const x = horizontalAxis(
		plot,
		all.map((point) => point.x),
		left,
		right,
	);

	const barWidth = kind === "bars" ? Math.min((0.8 * (x.pixel(1) - x.pixel(0))) / plot.series.length, 72) : 0;
	const across = (point: Point, series: number): number => x.pixel(point.x) + (series - (plot.series.length - 1) / 2) * barWidth;
	const outline = (points: Point[], series: number): string =>
		points
			.map((point, i) => {
				const [px, py] = [across(point, series), y.pixel(point.y)];
				if (kind === "bars") return `M${px - barWidth / 2} ${y.pixel(0)}V${py}h${Math.max(barWidth - 1, 0.8)}V${y.pixel(0)}z`;
				return kind === "points" || i === 0 ? `M${px} ${py}h0` : `L${px} ${py}`;
			})
			.join("");
	const distance = (point: (typeof all)[number], to: { x: number; y: number }): number =>
		Math.hypot(across(point, point.series) - to.x, (y.pixel(point.y) - to.y) * (kind === "points" ? 1 : 0.05));
	const near = pointer && all.reduce((best, point) => (distance(point, pointer) < distance(best, pointer) ? point : best));

	return (
		<>
			<svg
				width={width}
				height={height}
				role="img"
				aria-label={`A chart of ${plural(all.length, "row")}`}
				onPointerMove={(e) => setPointer({ x: e.offsetX, y: e.offsetY })}
				onPointerLeave={() => setPointer(undefined)}
			>
				{y.ticks.map(({ at, label }) => (
					<g key={at}>
						<line class={at === 0 ? "zero" : ""} x1={left} x2={right} y1={y.pixel(at)} y2={y.pixel(at)} />
						<text x={left - 8} y={y.pixel(at) + 4} text-anchor="end">
							{label}
						</text>
					</g>
				))}
				{x.ticks.map(({ at, label }) => (
					<text key={at} x={x.pixel(at)} y={bottom + 18} text-anchor="middle">
						{label}
					</text>
				))}
				{plot.series.map(({ name, points }, series) => (
					<path key={name} class={`${kind} series-${series}`} d={outline(points, series)} />
				))}
				{near && <circle class={`series-${near.series}`} cx={across(near, near.series)} cy={y.pixel(near.y)} r={4.5} />}
			</svg>
			{near && (
				<div
					class="readout"
					style={{ left: `${clamp(across(near, near.series), 110, width - 110)}px`, top: `${Math.max(y.pixel(near.y) - 60, 0)}px` }}
				>
					<div>{oneLine(near.xText)}</div>
					<div>
						{oneLine(near.name)}: <b>{near.yText}</b>
					</div>
				</div>
			)}
		</>
	);
}
