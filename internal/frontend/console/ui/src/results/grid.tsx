// biome-ignore-all lint/a11y/useSemanticElements: a table element cannot leave out the rows and columns that are not in view.
// biome-ignore-all lint/a11y/useFocusableInteractive: the grid keeps the focus, and names its current cell.
// biome-ignore-all lint/a11y/useKeyWithClickEvents: the grid takes the keys for its cells.
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { clamp, count, oneLine } from "../format";
import { drag, useSize } from "../hooks";
import type { Cell } from "../protocol";
import { Notice } from "../widgets";
import { Pager } from "./pager";
import { explain, type Rows, textOf } from "./rows";
import { rowHeight, useRowScroll } from "./scroll";
import { ValueDialog } from "./value";

const headHeight = 44;
const characterWidth = 7.6;
const cellPadding = 22;
const mostCharacters = 50;

interface Place {
	row: number;
	column: number;
}

/** Returns each column's width: as the user dragged it, or else enough for the most that has been in view. */
function useWidths(rows: Rows, top: number, shown: number): [number[], (column: number, width: number) => void] {
	const [dragged, setDragged] = useState(new Map<number, number>());
	const lengths = useMemo(() => rows.columns.map(({ name, type }) => Math.max(name.length, Math.min(type.length, 20) * 0.85, 4)), [rows]);
	for (let row = top; row < top + shown; row++) {
		rows.at(row)?.forEach((cell, column) => {
			const text = oneLine(textOf(cell).slice(0, mostCharacters));
			const wide = text.match(/[\u2e80-\uffff]/g)?.length ?? 0;
			lengths[column] = Math.max(lengths[column] ?? 0, text.length + wide);
		});
	}
	const widths = lengths.map(
		(length, column) => dragged.get(column) ?? Math.ceil(Math.min(length, mostCharacters) * characterWidth) + cellPadding,
	);
	return [widths, (column, width) => setDragged((old) => new Map(old).set(column, Math.max(width, 40)))];
}

/** Shows a result of any size, by drawing only the rows and columns in view. */
export function Grid({ rows }: { rows: Rows }): VNode {
	const [box, width, height] = useSize<HTMLDivElement>();
	const fitting = Math.max(Math.floor((height - headHeight) / rowHeight), 1);
	const { top, range, scrollTo, onScroll, onWheel } = useRowScroll(box, Math.max(rows.count - fitting, 0), rows.top);
	const [left, setLeft] = useState(0);
	const [current, setCurrent] = useState<Place>({ row: 0, column: 0 });
	const [inspecting, setInspecting] = useState(false);
	const [widths, resize] = useWidths(rows, top, fitting + 1);
	useLayoutEffect(() => rows.want(top, top + 2 * fitting), [rows, top, fitting]);

	const gutter = Math.ceil(count(rows.count).length * characterWidth) + cellPadding;
	const starts = [0];
	for (const w of widths) starts.push((starts.at(-1) ?? 0) + w);
	const startOf = (column: number): number => starts[column] ?? 0;
	const inView = rows.columns
		.map((column, i) => ({ ...column, i }))
		.filter(({ i }) => startOf(i + 1) > left - 200 && startOf(i) < left + width + 200);
	const ordinalStyle = { width: `${gutter}px` };
	// The first column in view stands off by the width of those that are left out.
	const styleOf = (i: number): Record<string, string> => ({
		width: `${widths[i]}px`,
		marginLeft: `${i === inView[0]?.i ? startOf(i) : 0}px`,
	});
	const shown = Array.from({ length: Math.min(fitting + 1, rows.count - top) }, (_, i) => top + i);

	const moveTo = (place: Partial<Place>, newTop = top): void => {
		const row = clamp(place.row ?? current.row, 0, rows.count - 1);
		const column = clamp(place.column ?? current.column, 0, widths.length - 1);
		setCurrent({ row, column });
		scrollTo(clamp(newTop, row - fitting + 1, row));
		if (box.current) box.current.scrollLeft = Math.min(Math.max(left, startOf(column + 1) + gutter - width), startOf(column));
	};
	const onKeyDown = (e: KeyboardEvent): void => {
		const command = e.ctrlKey || e.metaKey;
		const row = clamp(current.row, top, top + fitting - 1); // The scroll bar may have left it behind.
		const action = {
			ArrowUp: () => moveTo({ row: row - 1 }),
			ArrowDown: () => moveTo({ row: row + 1 }),
			ArrowLeft: () => moveTo({ row, column: current.column - 1 }),
			ArrowRight: () => moveTo({ row, column: current.column + 1 }),
			PageUp: () => moveTo({ row: row - fitting }, top - fitting),
			PageDown: () => moveTo({ row: row + fitting }, top + fitting),
			Home: () => moveTo(command ? { row: 0 } : { row, column: 0 }),
			End: () => moveTo(command ? { row: rows.count } : { row, column: widths.length }),
			Enter: () => setInspecting(true),
			c: command ? () => copy(rows, current) : undefined,
		}[e.key];
		if (!action || e.altKey || e.defaultPrevented) return;
		e.preventDefault();
		action();
	};

	const currentCell = rows.at(current.row)?.[current.column];
	return (
		<>
			{rows.failure.value && <Notice tone="bad">{rows.failure.value}</Notice>}
			<div
				ref={box}
				class="grid"
				role="grid"
				tabIndex={0}
				aria-label="Result"
				aria-rowcount={rows.count + 1}
				aria-colcount={widths.length + 1}
				aria-activedescendant={`cell-${current.row}-${current.column}`}
				onKeyDown={onKeyDown}
				onWheel={onWheel}
				onScroll={(e) => {
					setLeft(e.currentTarget.scrollLeft);
					onScroll();
				}}
			>
				<div
					style={{ height: range > 0 ? `${height + range}px` : "100%", width: `${gutter + startOf(widths.length)}px`, minWidth: "100%" }}
				>
					<div class="window" style={{ height: range > 0 ? `${height}px` : "100%" }}>
						<div class="head" role="row" aria-rowindex={1} style={{ height: `${headHeight}px` }}>
							<div class="ordinal" role="columnheader" aria-label="Row" style={ordinalStyle} />
							{inView.map(({ name, type, numeric, i }) => (
								<div
									key={i}
									role="columnheader"
									aria-colindex={i + 2}
									class={numeric ? "number" : ""}
									title={`${name} ${type}`}
									style={styleOf(i)}
								>
									<b>{oneLine(name)}</b>
									<small>{type}</small>
									<span class="handle" onPointerDown={(e) => drag(e, (dx) => resize(i, (widths[i] ?? 0) + dx))} />
								</div>
							))}
						</div>
						{shown.map((row) => (
							<div key={row} role="row" aria-rowindex={row + 2} style={{ height: `${rowHeight}px` }}>
								<div class="ordinal" role="rowheader" style={ordinalStyle}>
									{count(row + 1)}
								</div>
								{inView.map(({ numeric, i }) => (
									<div
										key={i}
										id={`cell-${row}-${i}`}
										role="gridcell"
										aria-colindex={i + 2}
										aria-selected={row === current.row && i === current.column}
										class={numeric ? "number" : ""}
										style={styleOf(i)}
										onClick={() => setCurrent({ row, column: i })}
										onDblClick={() => setInspecting(true)}
									>
										<CellText cell={rows.at(row)?.[i]} />
									</div>
								))}
							</div>
						))}
					</div>
				</div>
			</div>
			<Pager rows={rows} top={top} fitting={fitting} onGo={(row) => moveTo({ row }, row)} />
			{inspecting && currentCell !== undefined && (
				<ValueDialog rows={rows} {...current} cell={currentCell} onClose={() => setInspecting(false)} />
			)}
		</>
	);
}

function CellText({ cell }: { cell: Cell | undefined }): VNode {
	if (cell === undefined) return <span class="pending" />;
	return cell === null ? <span class="null">NULL</span> : <bdi>{oneLine(textOf(cell))}</bdi>;
}

async function copy(rows: Rows, { row, column }: Place): Promise<void> {
	try {
		const text = (await rows.whole(row, column, rows.at(row)?.[column] ?? null)) ?? "";
		// Unlike navigator.clipboard, this works over plain HTTP to another machine.
		const fill = (e: ClipboardEvent): void => {
			e.clipboardData?.setData("text/plain", text);
			e.preventDefault();
		};
		document.addEventListener("copy", fill);
		document.execCommand("copy");
		document.removeEventListener("copy", fill);
	} catch (error) {
		rows.failure.value = explain(error);
	}
}
