import { signal } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";
import { address, fetchText, get, isMissing, messageOf, Refusal, sleep } from "../connection";
import { clamp } from "../format";
import type { Cell, Column } from "../protocol";

const cellsInPage = 10_000;
const mostPages = 30;

export const textOf = (cell: Cell | undefined): string => (typeof cell === "string" ? cell : cell ? `${cell.start}…` : "NULL");

export const explain = (error: unknown): string =>
	isMissing(error)
		? "The server no longer has this result: it has expired, or the server has restarted. Run the query again."
		: messageOf(error);

/** A result on the server, of which the browser holds only the pages that were looked at last. */
export class Rows {
	readonly failure = signal("");
	/** The first row that was wanted last, for a grid to come back to. */
	top = 0;
	private readonly pages = signal(new Map<number, Cell[][]>());
	private readonly pageRows: number;
	private wanted: number[] = [];
	private loading = false;

	constructor(
		readonly id: string,
		readonly columns: Column[],
		readonly count: number,
	) {
		this.pageRows = clamp(Math.floor(cellsInPage / columns.length), 10, 200);
	}

	/** Returns a row, if it has arrived. */
	at(row: number): Cell[] | undefined {
		return this.pages.value.get(Math.floor(row / this.pageRows))?.[row % this.pageRows];
	}

	/** Loads a range of rows, in place of any that was wanted before and has not been asked for yet. */
	want(from: number, to: number): void {
		this.top = from;
		this.wanted = [];
		for (let page = Math.floor(from / this.pageRows); page * this.pageRows < Math.min(to, this.count); page++) this.wanted.push(page);
		if (!this.loading) void this.load();
	}

	private async load(): Promise<void> {
		const next = (): number | undefined => this.wanted.find((page) => !this.pages.peek().has(page));
		this.loading = true;
		for (let page = next(); page !== undefined; page = next()) {
			try {
				const rows = await this.read(page * this.pageRows, this.pageRows);
				const kept = [...this.pages.peek()].filter(([other], i, all) => all.length - i < mostPages || this.wanted.includes(other));
				this.pages.value = new Map([...kept, [page, rows]]);
				this.failure.value = "";
			} catch (error) {
				if (error instanceof Refusal) {
					this.failure.value = explain(error);
					break;
				}
				await sleep(1000); // The connection may come back.
			}
		}
		this.loading = false;
	}

	async read(offset: number, rows: number): Promise<Cell[][]> {
		const page = await get<{ rows: Cell[][]; error?: string }>(`console/results/${this.id}?offset=${offset}&rows=${rows}`);
		if (page.error !== undefined) throw new Refusal(500, page.error);
		return page.rows;
	}

	/** Returns the whole text of a cell, or null for NULL. */
	async whole(row: number, column: number, cell: Cell): Promise<string | null> {
		return cell === null || typeof cell === "string" ? cell : fetchText(`console/results/${this.id}/value?row=${row}&column=${column}`);
	}

	/** Has the browser stream the whole result to a file. */
	async download(format: "csv" | "parquet"): Promise<void> {
		try {
			await this.read(this.count, 1); // A browser does not say why a download failed.
			const anchor = Object.assign(document.createElement("a"), { href: address(`console/results/${this.id}/${format}`), download: "" });
			anchor.click();
		} catch (error) {
			this.failure.value = explain(error);
		}
	}
}

export function useFirstRows(rows: Rows, most: number): { first?: Cell[][]; failure?: string } {
	const [state, setState] = useState({});
	useEffect(() => {
		rows.read(0, most).then(
			(first) => setState({ first }),
			(error) => setState({ failure: explain(error) }),
		);
	}, [rows, most]);
	return state;
}
