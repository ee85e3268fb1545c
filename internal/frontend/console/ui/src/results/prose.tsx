// biome-ignore-all lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll a long plan.
import type { VNode } from "preact";
import { Notice } from "../widgets";
import { Grid } from "./grid";
import { type Rows, textOf, useFirstRows } from "./rows";

const mostLines = 5000;

/** Shows lines that are meant to be read, as a plan's are. */
export function Prose({ rows }: { rows: Rows }): VNode {
	const { first, failure } = useFirstRows(rows, mostLines);
	if (rows.count > mostLines) return <Grid rows={rows} />;
	if (failure) return <Notice tone="bad">{failure}</Notice>;
	return (
		<pre class="prose" tabIndex={0}>
			{first?.map(([line]) => textOf(line)).join("\n")}
		</pre>
	);
}
