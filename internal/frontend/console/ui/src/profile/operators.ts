import { bytes, duration, oneLine } from "../format";
import type { OperatorStats } from "../protocol";

export interface Operator {
	/** Its place in a walk of the tree, which stays the same while the query runs. */
	id: number;
	name: string;
	stats: OperatorStats;
	parent?: Operator;
	children: Operator[];
}

/** Lists a tree, each operator before those that feed it. */
export function operatorsOf(root: OperatorStats): Operator[] {
	const all: Operator[] = [];
	const visit = (stats: OperatorStats, parent?: Operator): void => {
		const operator = { id: all.length, name: stats.operator || stats.type, stats, parent, children: [] };
		all.push(operator);
		parent?.children.push(operator);
		for (const child of stats.children ?? []) visit(child, operator);
	};
	visit(root);
	return all;
}

/** A stage's top operator sends to another stage. */
export const beginsStage = ({ stats, parent }: Operator): boolean => !parent || stats.type.endsWith("MAILBOX_SEND");

/** Returns an operator's description, less what its stage's box says already. */
export const gistOf = ({ stats }: Operator): string => oneLine(stats.detail ?? "").replace(/^stage \d+ on [^,]*, /, "");

export interface Measure {
	of: (operator: Operator) => number;
	write: (amount: number) => string;
	/** What the operator that has the most is called. */
	greatest: string;
}

export const measures = {
	Time: { of: ({ stats }) => (stats.selfExecutionTimeUs ?? 0) / 1000, write: duration, greatest: "slowest" },
	Memory: { of: ({ stats }) => stats.peakMemoryBytes ?? 0, write: bytes, greatest: "most memory" },
	Spill: { of: ({ stats }) => stats.spilledBytes ?? 0, write: bytes, greatest: "most spill" },
} satisfies Record<string, Measure>;

export const sum = (operators: Operator[], of: (operator: Operator) => number): number =>
	operators.reduce((total, operator) => total + of(operator), 0);

/** Returns those that have any of a measure, the greatest first. */
export const ranked = (operators: Operator[], { of }: Measure): Operator[] =>
	operators.filter((operator) => of(operator) > 0).sort((a, b) => of(b) - of(a));

/** Only too low an estimate is surely wrong: a LIMIT, a join's filter or a failure can keep rows from an operator. */
export function underestimated({ stats: { emittedRows = 0, estimatedRows } }: Operator): boolean {
	return estimatedRows !== undefined && emittedRows >= 1000 && emittedRows > 10 * estimatedRows;
}
