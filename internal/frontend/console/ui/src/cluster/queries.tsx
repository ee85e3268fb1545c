import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { fetchText, isMissing } from "../connection";
import { bytes, count, duration } from "../format";
import { usePoll } from "../hooks";
import { Progress, StateBadge } from "../profile/status";
import type { LiveQuery } from "../protocol";
import { linkTo } from "../route";
import { Notice } from "../widgets";
import { type Field, Sheet } from "./sheet";

const mostShown = 200;

const fields: Field<LiveQuery>[] = [
	{
		title: "Statement",
		wide: true,
		show: ({ requestId, sql }) => (
			<a href={linkTo("profile", requestId)} title="Watch its profile">
				<code>{sql}</code>
			</a>
		),
	},
	{ title: "State", show: ({ state }) => <StateBadge state={state} /> },
	{ title: "Client", show: ({ protocol }) => protocol },
	{ title: "Progress", show: (live) => (live.state === "running" ? <Progress live={live} /> : "–") },
	{ title: "Time", numeric: true, show: ({ timeUsedMs }) => duration(timeUsedMs) },
	{ title: "Memory", numeric: true, show: ({ memoryBytes }) => bytes(memoryBytes) },
	{
		title: "Spilled",
		numeric: true,
		show: ({ spilledBytes }) => <span class={spilledBytes > 0 ? "spilled" : ""}>{bytes(spilledBytes)}</span>,
	},
	{ title: "", numeric: true, show: ({ requestId }) => <CancelButton id={requestId} /> },
];

export function Queries(): VNode {
	const { data, refusal } = usePoll<{ queries: LiveQuery[]; numQueriesOfOthers: number }>("queries/live", 1000);
	const queries = data?.queries ?? [];
	const queued = queries.filter(({ state }) => state === "queued").length;
	return (
		<section id="queries">
			<h2>
				Queries <span class="muted">{data && `${count(queries.length - queued)} running, ${count(queued)} queued`}</span>
			</h2>
			{refusal && <Notice tone="warn">{refusal.message}</Notice>}
			{queries.length > 0 && (
				<Sheet label="Queries" fields={fields} rows={queries.slice(0, mostShown)} keyOf={({ requestId }) => requestId} />
			)}
			{data && queries.length === 0 && <p class="blank">You have no query running on this broker.</p>}
			{queries.length > mostShown && <p class="muted">These are the oldest {mostShown}.</p>}
			{data && data.numQueriesOfOthers > 0 && (
				<p class="muted">Other users have {count(data.numQueriesOfOthers)} more, which only they can see.</p>
			)}
		</section>
	);
}

export function CancelButton({ id }: { id: string }): VNode {
	const [asked, setAsked] = useState(false);
	const cancel = (): void => {
		setAsked(true);
		fetchText(`query/${encodeURIComponent(id)}`, { method: "DELETE" }).catch((error) => setAsked(isMissing(error)));
	};
	return (
		<button type="button" class="danger" onClick={cancel}>
			{asked ? "Cancelling…" : "Cancel"}
		</button>
	);
}
