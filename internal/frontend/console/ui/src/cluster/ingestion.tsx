import type { VNode } from "preact";
import { isMissing } from "../connection";
import { count, duration, plural } from "../format";
import { usePoll } from "../hooks";
import { Badge, Notice, type Tone } from "../widgets";
import { type Field, Sheet } from "./sheet";

/** A figure that is not known is absent or negative. */
interface Partition {
	partition: number;
	server?: string;
	state: string;
	offset?: number;
	lagRecords?: number;
	lagMs?: number;
	consumingRows?: number;
	badRecords?: number;
	lostOffsets?: number;
	error?: string;
}

const tones: Record<string, Tone> = { consuming: "good", "catching up": "info", paused: "plain", retrying: "warn" };
const known = (n: number | undefined, write = count): string => (n === undefined || n < 0 ? "–" : write(n));
const harm = (n = 0): VNode => <span class={n > 0 ? "surprise" : ""}>{count(n)}</span>;

const fields: Field<Partition>[] = [
	{ title: "Partition", show: ({ partition }) => partition },
	{ title: "State", show: ({ state }) => <Badge tone={tones[state] ?? "bad"}>{state}</Badge> },
	{ title: "Server", wide: true, show: ({ server }) => server || "–" },
	{ title: "Offset", numeric: true, show: ({ offset }) => known(offset) },
	{ title: "Lag, records", numeric: true, show: ({ lagRecords }) => known(lagRecords) },
	{ title: "Lag, time", numeric: true, show: ({ lagMs }) => known(lagMs, duration) },
	{ title: "Unsealed rows", numeric: true, show: ({ consumingRows }) => known(consumingRows) },
	{ title: "Bad records", numeric: true, show: ({ badRecords }) => harm(badRecords) },
	{ title: "Lost offsets", numeric: true, show: ({ lostOffsets }) => harm(lostOffsets) },
];

/** Shows nothing for a table that consumes no stream. */
export function Ingestion({ table }: { table: string }): VNode | null {
	const { data, refusal } = usePoll<{ paused: boolean; partitions: Partition[] | null }>(
		`tables/${table}/consumingSegmentsInfo`,
		1000,
		isMissing,
	);
	if (isMissing(refusal) || !(data ?? refusal)) return null;
	const partitions = data?.partitions ?? [];
	const measured = partitions.length > 0 && partitions.every(({ lagRecords = -1 }) => lagRecords >= 0);
	const lag = partitions.reduce((sum, { lagRecords = 0 }) => sum + lagRecords, 0);
	return (
		<section id="ingestion">
			<h2>
				Ingestion <span class="muted">{measured ? `${plural(lag, "record")} behind` : "lag unknown"}</span>
				{data?.paused && <Badge tone="warn">paused</Badge>}
			</h2>
			{refusal && <Notice tone="warn">{refusal.message}</Notice>}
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
