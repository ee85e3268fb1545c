import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { clamp } from "../format";

export const rowHeight = 26;

/** Browsers cannot lay out a box as tall as millions of rows, so past this the scroll bar stands for them in proportion. */
const mostScrollPixels = 4_000_000;

export interface RowScroll {
	top: number;
	/** How far the box must be able to scroll. */
	range: number;
	scrollTo: (row: number) => void;
	onScroll: () => void;
	onWheel: (e: WheelEvent) => void;
}

/** Keeps the first row in view, from 0 to lastTop, in step with a box's scroll bar. */
export function useRowScroll(box: RefObject<HTMLElement | null>, lastTop: number, firstTop: number): RowScroll {
	const [top, setTop] = useState(firstTop);
	const own = useRef({ scrollTop: 0, wheeled: 0 }).current;
	const range = Math.min(lastTop * rowHeight, mostScrollPixels);
	const scrollTo = (row: number): void => {
		const next = clamp(row, 0, lastTop);
		setTop(next);
		if (!box.current) return;
		box.current.scrollTop = (next / Math.max(lastTop, 1)) * range;
		own.scrollTop = box.current.scrollTop;
	};
	useLayoutEffect(() => scrollTo(top), [range, lastTop]);
	return {
		top: Math.min(top, lastTop),
		range,
		scrollTo,
		onScroll() {
			const scrollTop = box.current?.scrollTop ?? 0;
			if (scrollTop === own.scrollTop) return; // A pixel may be many rows, so the row that was asked for stands.
			own.scrollTop = scrollTop;
			setTop(range - scrollTop < 1 ? lastTop : Math.max(Math.round((scrollTop / range) * lastTop), 0));
		},
		onWheel(e) {
			if (range < mostScrollPixels || e.ctrlKey || e.shiftKey || Math.abs(e.deltaX) > Math.abs(e.deltaY)) return;
			e.preventDefault(); // It would skip rows.
			own.wheeled += e.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? e.deltaY / rowHeight : e.deltaY;
			scrollTo(top + Math.trunc(own.wheeled));
			own.wheeled %= 1;
		},
	};
}
