// The view is named after the # of the address, so that Back and bookmarks work. No address runs a statement.
import { signal } from "@preact/signals";

export interface Route {
	view: string;
	subject: string;
}

function current(): Route {
	const [view, subject] = location.hash.slice(2).split("/");
	try {
		return { view: view ?? "", subject: decodeURIComponent(subject ?? "") };
	} catch {
		return { view: view ?? "", subject: "" };
	}
}

export const route = signal(current());
addEventListener("hashchange", () => {
	route.value = current();
});

export const linkTo = (view: "query" | "cluster" | "tables" | "profile", subject?: string): string =>
	subject === undefined ? `#/${view}` : `#/${view}/${encodeURIComponent(subject)}`;
