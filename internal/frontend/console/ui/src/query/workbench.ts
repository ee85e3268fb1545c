import { signal } from "@preact/signals";
import { dialect, Editor, type Script } from "../editor/editor";
import { History } from "./history";
import { Run } from "./run";

export const panes = ["Result", "Chart", "Profile"] as const;
export type Pane = (typeof panes)[number];

/** A run that lasts this long shows its profile until it ends. */
const profileAfterMs = 400;

/** The state of the query view: one editor, and its latest run. */
export class Workbench {
	readonly editor: Editor;
	readonly history: History;
	readonly run = signal<Run | undefined>(undefined);
	readonly pane = signal<Pane>("Result");
	/** The pane that the profile has displaced, unless the user has chosen one since. */
	private displaced?: Pane;

	constructor(user: string) {
		this.editor = new Editor(user);
		this.history = new History(user);
	}

	get busy(): boolean {
		return this.run.value !== undefined && this.run.value.outcome.value === undefined;
	}

	choose(pane: Pane): void {
		this.pane.value = pane;
		this.displaced = undefined;
	}

	async execute(script: Script, pane = this.displaced ?? this.pane.value): Promise<void> {
		if (this.busy || script.sql.trim() === "") return;
		this.run.value?.discard();
		const run = new Run(script.sql, dialect.value);
		this.run.value = run;
		this.choose(pane);
		const timer = setTimeout(() => {
			[this.displaced, this.pane.value] = [this.pane.value, "Profile"];
		}, profileAfterMs);
		const outcome = await run.execute();
		clearTimeout(timer);
		// The profile of a run that failed is all there is to see of it.
		if (this.displaced && (outcome.state === "finished" || !(run.response?.stageStats ?? run.live.value?.stageStats)))
			this.choose(this.displaced);
		this.history.add(run, outcome);
		const place = outcome.ending?.place;
		if (typeof place === "number") this.editor.showFailure(script, { place, message: outcome.error ?? "" });
	}
}
