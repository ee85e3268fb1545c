// What the browser remembers. Storage may be off or full, and the console works without it.
import { effect, type Signal, signal } from "@preact/signals";

type Place = "localStorage" | "sessionStorage";

export function recall<T>(key: string, otherwise: T, place: Place = "localStorage"): T {
	try {
		const value: unknown = JSON.parse(window[place].getItem(`spillway.${key}`) ?? "null");
		return value !== null && typeof value === typeof otherwise ? (value as T) : otherwise;
	} catch {
		return otherwise;
	}
}

export function remember(key: string, value: unknown, place: Place = "localStorage"): void {
	try {
		window[place].setItem(`spillway.${key}`, JSON.stringify(value));
	} catch {
		// It lasts as long as the page, then.
	}
}

export function preference<T>(key: string, otherwise: T): Signal<T> {
	const value = signal(recall(key, otherwise));
	effect(() => remember(key, value.value));
	return value;
}
