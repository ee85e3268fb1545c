// Every request goes through here, so that one place knows whether the server can be reached.
import { signal } from "@preact/signals";
import type { Session } from "./protocol";

export const link = signal<"up" | "lost" | "refused">("up");
export const session = signal<Session | undefined>(undefined);

/** A reply that says no. Any other failure of a request is a lost connection. */
export class Refusal extends Error {
	constructor(
		readonly status: number,
		message: string,
	) {
		super(message);
	}
}

export const isMissing = (error: unknown): boolean => error instanceof Refusal && error.status === 404;
export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
export const sleep = (ms: number): Promise<void> => new Promise((wake) => setTimeout(wake, ms));

/** Resolves a path against the page, less any password in the page's address, which fetch refuses. */
export const address = (path: string): string => new URL(path, location.origin + location.pathname).href;

/** A request that has no signal of its own is given up after this long. */
const patienceMs = 15_000;

export async function fetchText(path: string, init: RequestInit = {}): Promise<string> {
	if (link.peek() === "refused") {
		throw new Refusal(401, "You are not signed in."); // Each further request would ask for the password again.
	}
	let reply: Response;
	let text: string;
	try {
		reply = await fetch(address(path), { signal: AbortSignal.timeout(patienceMs), ...init });
		text = await reply.text();
	} catch {
		if (!init.signal?.aborted) link.value = "lost";
		throw new Error("The connection to the server was lost.");
	}
	link.value = reply.status === 401 ? "refused" : reply.status === 502 || reply.status === 504 ? "lost" : "up";
	if (!reply.ok) throw new Refusal(reply.status, reasonIn(text) ?? `The server answered ${reply.status} ${reply.statusText}.`);
	return text;
}

function reasonIn(text: string): string | undefined {
	try {
		const body = JSON.parse(text) as { error?: string; exceptions?: { message: string }[] };
		return body.error ?? body.exceptions?.[0]?.message;
	} catch {
		return undefined; // A proxy wrote it.
	}
}

export const get = async <T>(path: string): Promise<T> => JSON.parse(await fetchText(path)) as T;

export const post = async <T>(path: string, body: object, signal: AbortSignal): Promise<T> =>
	JSON.parse(await fetchText(path, { method: "POST", body: JSON.stringify(body), signal })) as T;

/** Notices a lost server while nothing else is asked of it, and its return. */
export async function keepInTouch(): Promise<void> {
	const secondsApart = 5;
	for (let second = 0; link.value !== "refused"; second++) {
		if (!session.value || link.value === "lost" || (!document.hidden && second % secondsApart === 0)) {
			const now = await get<Session>("console/session").catch(() => session.value);
			if (JSON.stringify(now) !== JSON.stringify(session.value)) session.value = now;
		}
		await sleep(1000);
	}
}
