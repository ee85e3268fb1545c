import type { VNode } from "preact";
import { count, duration, plural } from "../format";
import type { Polled } from "../hooks";
import { Badge, Notice, type Tone } from "../widgets";
import { type Field, Sheet } from "./sheet";

interface Partition {
	partition: number;
	server: string;
	state: string;
	offset: number;
	lagRecords: number;
	lagMs: number;
	consumingRows: number;
	badRecords: number;
	lostOffsets: number;
	error: string;
}

export interface Consumption {
	paused: boolean;
	/** What is wrong with the topic as a whole. */
	error: string;
	partitions: Partition[] | null;
}

/** Only a consumer that is in touch with Kafka knows where the topic ends. */
const knowsLag = ({ state }: Partition): boolean => state === "consuming" || state === "catching up";

const tones: Record<string, Tone> = { consuming: "good", "catching up": "info", paused: "plain", retrying: "warn" };
const harm = (n: number): VNode => <span class={n > 0 ? "surprise" : ""}>{count(n)}</span>;

const fields: Field<Partition>[] = [
	{ title: "Partition", show: ({ partition }) => partition },
	{ title: "State", show: ({ state }) => <Badge tone={tones[state] ?? "bad"}>{state}</Badge> },
	{ title: "Server", wide: true, show: ({ server }) => server || "–" },
	{ title: "Offset", numeric: true, show: ({ offset }) => (offset < 0 ? "–" : count(offset)) },
	{ title: "Lag, records", numeric: true, show: (p) => (knowsLag(p) || p.lagRecords > 0 ? count(p.lagRecords) : "–") },
	{ title: "Lag, time", numeric: true, show: (p) => (knowsLag(p) || p.lagMs > 0 ? duration(p.lagMs) : "–") },
	{ title: "Unsealed rows", numeric: true, show: ({ consumingRows }) => count(consumingRows) },
	{ title: "Bad records", numeric: true, show: ({ badRecords }) => harm(badRecords) },
	{ title: "Lost offsets", numeric: true, show: ({ lostOffsets }) => harm(lostOffsets) },
];

export function Ingestion({ data, refusal }: Polled<Consumption>): VNode {
	const partitions = data?.partitions ?? [];
	const measured = partitions.length > 0 && partitions.every(knowsLag);
	const lag = partitions.reduce((sum, { lagRecords }) => sum + lagRecords, 0);
	return (
		<section id="ingestion">
			<h2>
				Ingestion <span class="muted">{measured ? `${plural(lag, "record")} behind` : "lag unknown"}</span>
				{data?.paused && <Badge tone="warn">paused</Badge>}
			</h2>
			{refusal && <Notice tone="warn">{refusal.message}</Notice>}
			{data?.error && <Notice tone="bad">{data.error}</Notice>}
			{partitions
				.filter(({ error }) => error)
				.slice(0, 3)
				.map(({ partition, error }) => (
					<Notice key={partition} tone="bad">
						Partition {partition}: {error}
					</Notice>
				))}
			{partitions.length > 0 ? (
				<Sheet label="Partitions" fields={fields} rows={partitions} keyOf={({ partition }) => partition} />
			) : (
				<p class="blank">No partition is known yet.</p>
			)}
		</section>
	);
}
