import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { bytes, count, plural } from "../format";
import { usePoll } from "../hooks";
import { Badge, IconButton, Notice } from "../widgets";
import { type Field, Sheet } from "./sheet";

interface Segment {
	name: string;
	rows: number;
	bytes: number;
	servers: string[] | null;
}

interface Placement {
	table: string;
	replication: number;
	totalSegments: number;
	totalRows: number;
	segments: Segment[] | null;
}

const pageSegments = 25;

const fieldsFor = (replication: number): Field<Segment>[] => [
	{ title: "Segment", wide: true, show: ({ name }) => <code>{name}</code> },
	{ title: "Rows", numeric: true, show: ({ rows }) => count(rows) },
	{ title: "Size", numeric: true, show: (segment) => bytes(segment.bytes) },
	{
		title: "Replicas",
		show: ({ servers }) => {
			const held = servers?.length ?? 0;
			return (
				<Badge tone={held >= replication ? "good" : held > 0 ? "warn" : "bad"}>
					{held} of {replication}
				</Badge>
			);
		},
	},
	{ title: "Servers", show: ({ servers }) => servers?.join(", ") || "none" },
];

/** realtime says that the table has a realtime side. If it has an offline one too, each gets a list. */
export function Segments({ table, realtime }: { table: string; realtime: boolean }): VNode {
	const [offset, setOffset] = useState(0);
	const { data: fresh, refusal } = usePoll<Placement>(`cluster/tables/${table}?offset=${offset}&limit=${pageSegments}`, 3000);
	const last = useRef(fresh); // It holds the page still while the next one loads.
	const data = fresh ?? last.current;
	last.current = data;
	const total = data?.totalSegments ?? 0;
	const end = Math.min(offset + pageSegments, total);
	const sealed = realtime && /_REALTIME$/i.test(data?.table ?? "");
	const hybrid = realtime && data && !sealed;
	return (
		<>
			<section class="segments">
				<h2>
					{hybrid ? "Offline segments" : sealed ? "Sealed segments" : "Segments"}{" "}
					<span class="muted">{data && `${count(total)}, with ${plural(data.totalRows, "row")}; replication ${data.replication}`}</span>
				</h2>
				{refusal && <Notice tone="warn">{refusal.message}</Notice>}
				{data && total === 0 && <p class="blank">There are none yet.</p>}
				{data && total > 0 && (
					<Sheet label="Segments" fields={fieldsFor(data.replication)} rows={data.segments ?? []} keyOf={({ name }) => name} />
				)}
				{(total > pageSegments || offset > 0) && (
					<p class="group">
						<IconButton icon="left" label="Previous segments" disabled={offset === 0} onClick={() => setOffset(offset - pageSegments)} />
						<IconButton icon="right" label="Next segments" disabled={end === total} onClick={() => setOffset(end)} />
						{count(offset + 1)}–{count(end)} of {count(total)}
					</p>
				)}
			</section>
			{hybrid && <Segments table={`${table}_REALTIME`} realtime />}
		</>
	);
}
