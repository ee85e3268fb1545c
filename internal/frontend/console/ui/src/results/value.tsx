// biome-ignore-all lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll a long value.
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { bytes, count } from "../format";
import type { Cell } from "../protocol";
import { Dialog, Notice } from "../widgets";
import { explain, type Rows, textOf } from "./rows";

interface ValueProps {
	rows: Rows;
	row: number;
	column: number;
	cell: Cell;
	onClose: () => void;
}

/** A browser takes seconds to lay out more. */
const mostShownBytes = 2_000_000;

export function ValueDialog({ rows, row, column, cell, onClose }: ValueProps): VNode {
	const size = typeof cell === "object" ? cell?.bytes : undefined;
	const [whole, setWhole] = useState<string | null>(null);
	const [failure, setFailure] = useState("");
	useEffect(() => {
		if ((size ?? 0) > mostShownBytes) setFailure("This is only the start. Copy the cell, or download the result, for the whole value.");
		else rows.whole(row, column, cell).then(setWhole, (error) => setFailure(explain(error)));
	}, [rows, row, column, cell, size]);
	return (
		<Dialog title={`${rows.columns[column]?.name}, row ${count(row + 1)}`} onClose={onClose}>
			{failure && <Notice tone="warn">{failure}</Notice>}
			<pre class={`value ${cell === null ? "null" : ""}`} tabIndex={0} autofocus>
				{whole ?? textOf(cell)}
			</pre>
			<footer class="muted">
				<span>{rows.columns[column]?.type}</span>
				{size !== undefined && <span>{bytes(size)}</span>}
			</footer>
		</Dialog>
	);
}
