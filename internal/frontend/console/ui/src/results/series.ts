// Turns rows into what a chart draws. Only here do values become floating-point numbers; the labels stay exact.
import { instant, roughly } from "../format";
import type { Cell, Column } from "../protocol";
import { textOf } from "./rows";

export const kinds = ["bars", "lines", "points"] as const;
export const mostSeries = 8;

/** Columns are given by their places. split is -1 for none. */
export interface Choice {
	kind: (typeof kinds)[number];
	x: number;
	y: number;
	split: number;
}

export interface Point {
	x: number;
	y: number;
	xText: string;
	yText: string;
}

export interface Plot {
	series: { name: string; points: Point[] }[];
	/** If x is no number or time, or there are bars, a point's x is its place among these. */
	categories?: string[];
	time: boolean;
	/** Rows that have nothing to draw, or belong to a series past the last. */
	leftOut: number;
}

const isTime = (column: Column | undefined): boolean => column?.type === "DATE" || column?.type === "TIMESTAMP";

export function firstChoice(columns: Column[], rows: Cell[][]): Choice {
	const y = columns.findIndex(({ numeric }, i) => numeric && (i > 0 || !columns.slice(1).some((other) => other.numeric)));
	const x = y === 0 && columns.length > 1 ? 1 : 0;
	const distinct = (column: number): number => new Set(rows.map((row) => textOf(row[column]))).size;
	const repeats = distinct(x) < rows.length;
	const split = repeats ? columns.findIndex(({ numeric }, i) => i !== x && !numeric && distinct(i) <= mostSeries) : -1;
	const continuous = isTime(columns[x]) || (columns[x]?.numeric && distinct(x) > 30);
	const sequence = isTime(columns[x]) || rows.every((row, i) => i === 0 || Number(row[x]) >= Number(rows[i - 1]?.[x]));
	return { kind: !continuous ? "bars" : sequence && (!repeats || split >= 0) ? "lines" : "points", x, y, split };
}

export function plotOf(columns: Column[], rows: Cell[][], choice: Choice): Plot {
	const continuous = choice.kind !== "bars" && (isTime(columns[choice.x]) || columns[choice.x]?.numeric === true);
	const time = continuous && isTime(columns[choice.x]);
	const categories = new Map<string, { at: number; label: string }>();
	const repeats = new Map<string, number>();
	const series = new Map<string, Point[]>();
	let leftOut = 0;
	for (const row of rows) {
		const [xText, yText] = [textOf(row[choice.x]), textOf(row[choice.y])];
		const name = choice.split < 0 ? (columns[choice.y]?.name ?? "") : textOf(row[choice.split]);
		// Rows of one series that share a label get a place each, so that none hides another.
		const pair = JSON.stringify([name, xText]);
		const repeat = (repeats.get(pair) ?? 0) + 1;
		const category = `${repeat} ${xText}`;
		const x = !continuous ? (categories.get(category)?.at ?? categories.size) : time ? parseInstant(xText) : Number(xText);
		const y = Number(yText);
		if (!series.has(name) && series.size < mostSeries) series.set(name, []);
		const points = series.get(name);
		if (points && Number.isFinite(x) && Number.isFinite(y)) {
			points.push({ x, y, xText, yText });
			repeats.set(pair, repeat);
			if (!continuous) categories.set(category, { at: x, label: xText });
		} else {
			leftOut++;
		}
	}
	return {
		series: Array.from(series, ([name, points]) => ({ name, points: points.sort((a, b) => a.x - b.x) })),
		categories: continuous ? undefined : Array.from(categories.values(), ({ label }) => label),
		time,
		leftOut,
	};
}

const parseInstant = (text: string): number => Date.parse(text.includes(" ") ? `${text.replace(" ", "T")}Z` : text);

export interface Tick {
	at: number;
	label: string;
}

/** Returns round numbers that enclose a range. */
export function numberTicks(least: number, most: number, about: number): Tick[] {
	const rough = most / about - least / about || Math.abs(most) || 1;
	const power = 10 ** Math.floor(Math.log10(rough));
	const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
	const first = Math.floor(least / step);
	const values = Array.from({ length: Math.min(Math.max(Math.ceil(most / step) - first, 1), 2 * about) + 1 }, (_, i) =>
		Number(((first + i) * step).toPrecision(15)),
	);
	const distinct = new Set(values.map(roughly)).size === values.length;
	return values.map((at) => ({ at, label: distinct ? roughly(at) : String(at) }));
}

export function timeTicks(least: number, most: number, about: number): Tick[] {
	const [second, day] = [1000, 86_400_000];
	const rough = (most - least) / about;
	if (rough > 14 * day) {
		const months = [1, 2, 3, 6, 12, 24, 60, 120].find((n) => n * 30 * day >= rough) ?? Math.ceil(rough / (3600 * day)) * 120;
		const year = new Date(least).getUTCFullYear();
		const starts = Array.from({ length: about + 14 }, (_, i) => new Date(0).setUTCFullYear(year, i * months));
		return starts.filter((at) => at >= least && at <= most).map((at) => ({ at, label: instant(at).slice(0, months < 12 ? 7 : 4) }));
	}
	const step =
		([1, 5, 15, 60, 300, 900, 3600, 10_800, 21_600, 43_200, 86_400, 172_800, 604_800].find((s) => s * second >= rough) ?? 1_209_600) *
		second;
	const starts = Array.from({ length: about + 1 }, (_, i) => (Math.ceil(least / step) + i) * step).filter((at) => at <= most);
	return starts.map((at) => ({
		at,
		label: at % day === 0 ? instant(at).slice(0, 10) : instant(at).slice(11, step < 60 * second ? 19 : 16),
	}));
}
