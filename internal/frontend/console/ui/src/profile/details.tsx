import type { VNode } from "preact";
import { bytes, count, duration } from "../format";
import { ConfidenceBadge } from "../widgets";
import type { Operator } from "./operators";

/** The counters that come first, in words of their own. Any other is shown under its key. */
const labels: Record<string, string> = {
	emittedRows: "Rows",
	estimatedRows: "Estimated rows",
	numDocsScanned: "Rows scanned",
	selfExecutionTimeUs: "Time",
	executionTimeMs: "Time with inputs",
	memoryBytes: "Memory now",
	peakMemoryBytes: "Peak memory",
	spilledBytes: "Spilled",
	spilledRows: "Rows spilled",
	spillCount: "Pages spilled",
};

const shownElsewhere = [
	"type",
	"operator",
	"detail",
	"children",
	"estimateConfidence",
	"selfExecutionTimeMs",
	"selfClockTimeMs",
	"clockTimeMs",
	"planNodeIds",
];

function labelOf(key: string): string {
	const words = key.replace(/^num(?=[A-Z])|(Ms|Us|Ns|Bytes)$/g, "").replace(/\B[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
	return labels[key] ?? words.charAt(0).toUpperCase() + words.slice(1);
}

function write(key: string, value: unknown): string {
	if (typeof value !== "number") return value === true ? "yes" : String(value);
	const perMs = { Ms: 1, Us: 1e3, Ns: 1e6 }[key.slice(-2)];
	return perMs ? duration(value / perMs) : key.endsWith("Bytes") ? bytes(value) : count(value);
}

export function Details({ operator: { name, stats } }: { operator: Operator }): VNode {
	const keys = [...new Set([...Object.keys(labels), ...Object.keys(stats)])].filter(
		(key) =>
			!shownElsewhere.includes(key) && stats[key] !== undefined && (stats[key] !== 0 || key === "emittedRows" || key === "estimatedRows"),
	);
	return (
		<section class="details">
			<h3>{name}</h3>
			{stats.detail && <code>{stats.detail}</code>}
			<dl>
				{keys.map((key) => (
					<div key={key}>
						<dt>{labelOf(key)}</dt>
						<dd>
							{key === "estimatedRows" && stats.estimateConfidence && <ConfidenceBadge of={stats.estimateConfidence} />}{" "}
							{write(key, stats[key])}
						</dd>
					</div>
				))}
			</dl>
		</section>
	);
}
