import type { VNode } from "preact";
import { count } from "../format";
import { Icon, IconButton } from "../widgets";
import type { Rows } from "./rows";

interface PagerProps {
	rows: Rows;
	top: number;
	fitting: number;
	onGo: (row: number) => void;
}

export function Pager({ rows, top, fitting, onGo }: PagerProps): VNode {
	const end = Math.min(top + fitting, rows.count);
	const onKeyDown = (e: KeyboardEvent): void => {
		const row = Number((e.currentTarget as HTMLInputElement).value.replace(/[,_ ]/g, ""));
		if (e.key === "Enter" && Number.isInteger(row) && row > 0) onGo(row - 1);
	};
	return (
		<footer class="pager">
			{rows.count > fitting && (
				<span class="group">
					<IconButton icon="first" label="First page" disabled={top === 0} onClick={() => onGo(0)} />
					<IconButton icon="left" label="Previous page" disabled={top === 0} onClick={() => onGo(top - fitting)} />
					<IconButton icon="right" label="Next page" disabled={end === rows.count} onClick={() => onGo(end)} />
					<IconButton icon="last" label="Last page" disabled={end === rows.count} onClick={() => onGo(rows.count)} />
				</span>
			)}
			<span id="shown">{rows.count === 0 ? "No rows" : `${count(top + 1)}–${count(end)} of ${count(rows.count)}`}</span>
			{rows.count > fitting && (
				<input id="go-to-row" inputMode="numeric" placeholder="Go to row" aria-label="Go to row" onKeyDown={onKeyDown} />
			)}
			<span class="group end">
				<button
					type="button"
					id="csv"
					class="quiet"
					title="Download every row. Text that a spreadsheet would compute gets an apostrophe."
					onClick={() => rows.download("csv")}
				>
					<Icon name="download" />
					CSV
				</button>
				<button
					type="button"
					id="parquet"
					class="quiet"
					title="Download every row, with its types."
					onClick={() => rows.download("parquet")}
				>
					<Icon name="download" />
					Parquet
				</button>
			</span>
		</footer>
	);
}
