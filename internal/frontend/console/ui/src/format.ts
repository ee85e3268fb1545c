const whole = new Intl.NumberFormat("en-US");
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (n: number): string => whole.format(n);
export const roughly = (n: number): string =>
	Math.abs(n) < 10_000 ? count(n) : Math.abs(n) < 1e15 ? compact.format(n) : n.toExponential(1);
export const plural = (n: number, noun: string, write = count): string => `${write(n)} ${noun}${n === 1 ? "" : "s"}`;
export const clamp = (n: number, least: number, most: number): number => Math.max(least, Math.min(n, most));
export const percent = (share: number): string => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`);

/** In powers of 1,000, as --memory reads MB. */
export function bytes(n: number): string {
	const units = ["B", "KB", "MB", "GB", "TB", "PB", "EB"];
	let unit = 0;
	for (; n >= 999.5 && unit < units.length - 1; unit++) n /= 1000;
	return `${Number(n.toPrecision(3))} ${units[unit]}`;
}

export function duration(ms: number): string {
	if (ms < 9.95) return `${Number(ms.toFixed(ms < 1 ? 2 : 1))} ms`;
	if (ms < 999.5) return `${Math.round(ms)} ms`;
	if (ms < 59_950) return `${(ms / 1000).toFixed(ms < 9995 ? 2 : 1)} s`;
	const seconds = Math.round(ms / 1000);
	const minutes = Math.floor(seconds / 60);
	const hours = Math.floor(minutes / 60);
	if (hours === 0) return `${minutes} min ${seconds % 60} s`;
	return hours < 48 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} days`;
}

/** In UTC, as the engine's timestamps are. */
export function instant(ms: number): string {
	const date = new Date(ms);
	return Number.isNaN(date.getTime())
		? `${ms} ms`
		: date
				.toISOString()
				.replace("T", " ")
				.replace(/(\.000)?Z$/, "");
}

/** Shows on one line the characters that would break it, hide, or reorder their neighbours. */
export function oneLine(text: string): string {
	return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (c) => {
		const code = c.charCodeAt(0);
		return c === "\n" ? "↵" : c === "\t" ? "⇥" : `\\u${code.toString(16).padStart(4, "0")}`;
	});
}
