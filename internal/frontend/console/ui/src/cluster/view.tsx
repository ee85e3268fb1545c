import type { VNode } from "preact";
import { Nodes } from "./nodes";
import { Queries } from "./queries";

export function ClusterView(): VNode {
	return (
		<main class="page">
			<Nodes />
			<Queries />
		</main>
	);
}
