import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { get, Refusal, sleep } from "./connection";

export interface Polled<T> {
	/** The last reply, which a later failure leaves in place. */
	data?: T;
	refusal?: Refusal;
}

/** Reads a route again and again while the page is in view, until a refusal that is final. */
export function usePoll<T>(path: string, intervalMs: number, isFinal?: (refusal: Refusal) => boolean): Polled<T> {
	const [state, setState] = useState<Polled<T> & { path?: string }>({});
	useEffect(() => {
		let wanted = true;
		void (async () => {
			let data: T | undefined;
			for (let first = true; wanted; first = false) {
				if (first || !document.hidden) {
					let refusal: Refusal | undefined;
					try {
						data = await get<T>(path);
					} catch (error) {
						if (error instanceof Refusal) refusal = error; // The banner tells of a lost connection.
					}
					if (wanted) setState({ path, data, refusal });
					if (refusal && isFinal?.(refusal)) return;
				}
				await sleep(intervalMs);
			}
		})();
		return () => {
			wanted = false;
		};
	}, [path, intervalMs, isFinal]);
	return state.path === path ? state : {};
}

/** Follows the inner size of an element. */
export function useSize<E extends HTMLElement>(): [RefObject<E | null>, number, number] {
	const ref = useRef<E>(null);
	const [[width, height], setSize] = useState([0, 0] as [number, number]);
	useLayoutEffect(() => {
		const element = ref.current;
		if (!element) return;
		const measure = (): void => {
			if (element.offsetParent) setSize([element.clientWidth, element.clientHeight]); // A hidden view keeps its size.
		};
		const observer = new ResizeObserver(measure);
		measure();
		observer.observe(element);
		return () => observer.disconnect();
	}, []);
	return [ref, width, height];
}

/** Reports how far the pointer has moved, from a press until its release. */
export function drag(press: PointerEvent, onMove: (dx: number, dy: number) => void): void {
	const handle = press.currentTarget as HTMLElement;
	const released = new AbortController();
	press.preventDefault();
	handle.setPointerCapture(press.pointerId);
	handle.addEventListener("pointermove", (e) => onMove(e.clientX - press.clientX, e.clientY - press.clientY), { signal: released.signal });
	handle.addEventListener("lostpointercapture", () => released.abort(), { signal: released.signal });
}
