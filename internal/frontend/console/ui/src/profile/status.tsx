import type { VNode } from "preact";
import { bytes, duration, percent, roughly } from "../format";
import type { LiveQuery } from "../protocol";
import { Badge, Bar } from "../widgets";

export function StateBadge({ state }: { state: LiveQuery["state"] }): VNode {
	return <Badge tone={state === "queued" ? "warn" : "info"}>{state}</Badge>;
}

/** Only reading can be measured, and only against an estimate. What follows it has no known end. */
export function Progress({ live: { numDocsScanned: read, numDocsToScan: toRead } }: { live: LiveQuery }): VNode {
	const share = read < toRead ? read / toRead : undefined;
	return (
		<span class="progress">
			<Bar share={share} />
			<span>
				{roughly(read)} rows read{share !== undefined && ` (${percent(share)})`}
			</span>
		</span>
	);
}

export function LiveStatus({ live, elapsedMs }: { live?: LiveQuery; elapsedMs: number }): VNode {
	return (
		<div id="live" class="status">
			<StateBadge state={live?.state ?? "running"} />
			<span>{duration(elapsedMs)}</span>
			{live?.state === "running" && <Progress live={live} />}
			{live && live.spilledBytes > 0 && <span class="spilled wide-only">{bytes(live.spilledBytes)} spilled</span>}
		</div>
	);
}
