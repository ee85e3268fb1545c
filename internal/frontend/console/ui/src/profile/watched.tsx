import type { VNode } from "preact";
import { CancelButton } from "../cluster/queries";
import { isMissing } from "../connection";
import { usePoll } from "../hooks";
import type { LiveQuery } from "../protocol";
import { linkTo } from "../route";
import { Badge, Empty, Icon, Notice } from "../widgets";
import { LiveStatus } from "./status";
import { Profile } from "./view";

/** The profile of a statement that any client is running. */
export function WatchedQuery({ id }: { id: string }): VNode {
	const { data: live, refusal } = usePoll<LiveQuery>(`query/${encodeURIComponent(id)}`, 300, isMissing);
	const ended = isMissing(refusal);
	return (
		<main class="watched">
			<header class="toolbar">
				<a href={linkTo("cluster")} class="back">
					<Icon name="left" />
					Cluster
				</a>
				<h1>Query {id}</h1>
				{ended && <Badge tone="plain">ended</Badge>}
				{live && !ended && <LiveStatus live={live} elapsedMs={live.timeUsedMs} />}
				<span class="end">{live && !ended && <CancelButton id={id} />}</span>
			</header>
			{refusal && !ended && <Notice tone="bad">{refusal.message}</Notice>}
			{live && <pre class="statement">{live.sql}</pre>}
			{live?.stageStats ? (
				<Profile stats={live.stageStats} phase={refusal ? "stale" : "running"} />
			) : (
				<Empty>
					{ended ? "You have no such query running." : live?.state === "queued" ? "The query is waiting for memory." : "Starting…"}
				</Empty>
			)}
		</main>
	);
}
