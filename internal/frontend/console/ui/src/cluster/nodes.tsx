import type { VNode } from "preact";
import { bytes, duration, plural } from "../format";
import { usePoll } from "../hooks";
import { Badge, Bar, Notice } from "../widgets";

interface Node {
	id: string;
	role: "controller" | "broker" | "server" | "all";
	leader: boolean;
	rpc?: string;
	http?: string;
	startedMs: number;
	threads: number;
	memoryLimit: number;
	memoryResident: number;
	poolBytes: number;
	poolUsed: number;
	spillLimit: number;
	spillUsed: number;
	queries: number;
	waiting: number;
}

const roleOrder = ["all", "controller", "broker", "server"];

export function Nodes(): VNode {
	const { data, refusal } = usePoll<{ nodes: Node[]; reachable: boolean }>("cluster/nodes", 1000);
	const nodes = data?.nodes.toSorted(
		(a, b) => roleOrder.indexOf(a.role) - roleOrder.indexOf(b.role) || a.id.localeCompare(b.id, "en", { numeric: true }),
	);
	return (
		<section>
			<h2>
				Nodes <span class="muted">{nodes?.length}</span>
			</h2>
			{refusal && <Notice tone="warn">{refusal.message}</Notice>}
			{data?.reachable === false && <Notice tone="warn">The broker cannot reach etcd. This is the last that it knew.</Notice>}
			<ul class="nodes">
				{nodes?.map((node) => (
					<NodeCard key={node.id} node={node} />
				))}
			</ul>
		</section>
	);
}

function NodeCard({ node }: { node: Node }): VNode {
	return (
		<li>
			<header>
				<h3 title={node.id}>{node.id}</h3>
				{node.leader && node.role === "controller" && <Badge tone="good">leader</Badge>}
				<Badge tone="plain">{node.role === "all" ? "every role" : node.role}</Badge>
			</header>
			<p class="muted">
				{[node.http || node.rpc, plural(node.threads, "thread"), `up ${duration(Math.max(Date.now() - node.startedMs, 0))}`]
					.filter(Boolean)
					.join(" · ")}
			</p>
			<dl>
				<Gauge label="Process memory" used={node.memoryResident || undefined} limit={node.memoryLimit} />
				<Gauge label="Query memory" used={node.poolUsed} limit={node.poolBytes} />
				<Gauge label="Spill disk" used={node.spillUsed} limit={node.spillLimit} scarce />
			</dl>
			<p>
				{node.queries} active · <span class={node.waiting > 0 ? "surprise" : "muted"}>{node.waiting} waiting for memory</span>
			</p>
		</li>
	);
}

/** Full memory only makes queries spill, so only what is scarce is an alarm when it is nearly full. */
function Gauge({ label, used, limit, scarce }: { label: string; used?: number; limit: number; scarce?: boolean }): VNode {
	const share = limit > 0 ? (used ?? 0) / limit : 0;
	return (
		<div class="gauge">
			<dt>{label}</dt>
			<dd>
				{used === undefined ? "unknown" : bytes(used)} <span class="muted">of {bytes(limit)}</span>
			</dd>
			<Bar share={share} tone={!scarce ? "" : share > 0.9 ? "hot" : "disk"} />
		</div>
	);
}
