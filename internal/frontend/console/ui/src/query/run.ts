import { batch, signal } from "@preact/signals";
import { refreshCatalog } from "../catalog";
import { address, fetchText, get, messageOf, post, Refusal, sleep } from "../connection";
import { type BrokerResponse, cancelledCode, type Dialect, type Ending, type LiveQuery } from "../protocol";
import { Rows } from "../results/rows";

export interface Outcome {
	state: "finished" | "failed" | "cancelled";
	elapsedMs: number;
	/** Absent if no reply came. */
	ending?: Ending;
	error?: string;
	rows?: Rows;
}

const watchMs = 200;

/** One execution of a script. It owns the cursor of its result until it is discarded. */
export class Run {
	readonly id = `console-${crypto.getRandomValues(new BigUint64Array(1))[0]?.toString(36)}`;
	readonly live = signal<LiveQuery | undefined>(undefined);
	readonly elapsedMs = signal(0);
	readonly cancelling = signal(false);
	readonly outcome = signal<Outcome | undefined>(undefined);
	private readonly started = performance.now();
	private readonly request = new AbortController();

	constructor(
		readonly sql: string,
		readonly dialect: Dialect,
	) {}

	async execute(): Promise<Outcome> {
		void this.watch();
		const outcome = await this.send();
		batch(() => {
			this.outcome.value = outcome;
			this.cancelling.value = false;
		});
		if (/\b(CREATE|DROP|ALTER|INSERT|UPDATE|DELETE|TRUNCATE|COPY)\b/i.test(this.sql)) void refreshCatalog();
		return outcome;
	}

	private async send(): Promise<Outcome> {
		try {
			const ending = await post<Ending>(`console/run?dialect=${this.dialect}&id=${this.id}`, { sql: this.sql }, this.request.signal);
			const { response, columns } = ending;
			const failure = response.exceptions[0];
			return {
				state: !failure ? "finished" : failure.errorCode === cancelledCode ? "cancelled" : "failed",
				elapsedMs: ending.elapsedUs / 1000,
				ending,
				error: failure?.message,
				rows: columns ? new Rows(response.requestId, columns, response.numRowsResultSet) : undefined,
			};
		} catch (error) {
			const doubt =
				error instanceof Refusal ? "" : " The server stops a statement whose client has gone, but a change may have been made already.";
			return { state: "failed", elapsedMs: performance.now() - this.started, error: messageOf(error) + doubt };
		}
	}

	private async watch(): Promise<void> {
		for (await sleep(watchMs / 2); !this.outcome.value; await sleep(watchMs)) {
			this.elapsedMs.value = performance.now() - this.started;
			// There is nothing to see between two statements.
			const live = await get<LiveQuery>(`query/${this.id}?client=true`).catch(() => undefined);
			if (live && !this.outcome.value) this.live.value = live;
		}
	}

	/** Asks until the run ends, since a cancel may come before a statement or between two. The reply then brings its statistics. */
	async cancel(): Promise<void> {
		if (this.cancelling.value || this.outcome.value) return;
		for (this.cancelling.value = true; !this.outcome.value; await sleep(watchMs)) {
			await fetchText(`query/${this.id}?client=true`, { method: "DELETE" }).catch((error) => {
				if (!(error instanceof Refusal)) this.request.abort();
			});
		}
	}

	get response(): BrokerResponse | undefined {
		return this.outcome.value?.ending?.response;
	}

	/** Frees the rows on the server, even from a page that is closing. If that fails, they expire. */
	discard(): void {
		const rows = this.outcome.value?.rows;
		if (rows) fetch(address(`responseStore/${rows.id}`), { method: "DELETE", keepalive: true }).catch(() => undefined);
	}
}
