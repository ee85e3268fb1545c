import type { VNode } from "preact";
import { session } from "../connection";
import { duration, plural } from "../format";
import { LiveStatus } from "../profile/status";
import { Profile } from "../profile/view";
import { Chart } from "../results/chart";
import { Grid } from "../results/grid";
import { Prose } from "../results/prose";
import { Badge, commandKey, Empty, IconButton, Notice, Tabs } from "../widgets";
import type { Outcome, Run } from "./run";
import { panes, type Workbench } from "./workbench";

export function Output({ bench, enlarged, onEnlarge }: { bench: Workbench; enlarged: boolean; onEnlarge: () => void }): VNode {
	const run = bench.run.value;
	const outcome = run?.outcome.value;
	return (
		<section class="output" aria-label="Output">
			<header>
				<Tabs label="Output" names={panes} current={bench.pane.value} onChoose={(pane) => bench.choose(pane)} />
				{run && !outcome && <LiveStatus live={run.live.value} elapsedMs={run.elapsedMs.value} />}
				<div id="outcome" class="status" role="status">
					{outcome && <Summary outcome={outcome} />}
				</div>
				<IconButton icon="grow" label="Fill the window" pressed={enlarged} onClick={onEnlarge} />
			</header>
			{outcome?.state === "failed" && <Failure bench={bench} outcome={outcome} />}
			{run?.response?.warnings.map((warning) => (
				<Notice key={warning} tone="warn">
					{warning}
				</Notice>
			))}
			{run ? <Panes key={run.id} bench={bench} run={run} /> : <Welcome bench={bench} />}
		</section>
	);
}

function Summary({ outcome: { state, rows, ending, elapsedMs } }: { outcome: Outcome }): VNode {
	const affected = ending?.response.numRowsAffected;
	return (
		<>
			<Badge tone={({ finished: "good", failed: "bad", cancelled: "plain" } as const)[state]}>{state}</Badge>
			{rows && !ending?.prose && <span>{plural(rows.count, "row")}</span>}
			{affected !== undefined && <span>{plural(affected, "row")} affected</span>}
			<span>{duration(elapsedMs)}</span>
		</>
	);
}

function Failure({ bench: { editor }, outcome: { error, ending } }: { bench: Workbench; outcome: Outcome }): VNode {
	const mark = editor.mark.value;
	return (
		<Notice tone="bad">
			<p id="failure">{error}</p>
			{ending && (
				<small>
					{mark?.message === error && (
						<button type="button" onClick={() => editor.goToMark()}>
							Go to line {mark?.line}
						</button>
					)}
					Error {ending.response.exceptions[0]?.errorCode}
					{ending.succeeded > 0 && `, after ${plural(ending.succeeded, "statement")} had run`}
				</small>
			)}
		</Notice>
	);
}

function Panes({ bench, run }: { bench: Workbench; run: Run }): VNode {
	const pane = bench.pane.value;
	const outcome = run.outcome.value;
	const rows = outcome?.rows;
	if (pane === "Profile") {
		const final = run.response?.stageStats;
		// If no reply came, the last that was seen is better than nothing.
		const stats = run.response ? final : run.live.value?.stageStats;
		if (stats)
			return (
				<Profile stats={stats} phase={!outcome ? "running" : final ? "ended" : "stale"} coverage={run.response?.streamStatsCoverage} />
			);
		return (
			<Empty>{outcome ? "No operator ran." : run.live.value?.state === "queued" ? "The query is waiting for memory." : "Starting…"}</Empty>
		);
	}
	if (!outcome) return <Empty>Running…</Empty>;
	if (!rows) return <Empty>{outcome.state === "finished" ? "Done. The last statement gives no rows." : "There is no result."}</Empty>;
	if (pane === "Chart") return <Chart rows={rows} />;
	return outcome.ending?.prose ? <Prose rows={rows} /> : <Grid rows={rows} />;
}

function Welcome({ bench }: { bench: Workbench }): VNode {
	return (
		<Empty>
			<p>
				Write SQL above, and run it with <kbd>{commandKey}</kbd> <kbd>Enter</kbd>.
			</p>
			<div class="suggestions">
				{session.value?.examples.map(({ title, sql }) => (
					<button
						key={title}
						type="button"
						onClick={() => {
							bench.editor.load(sql);
							void bench.execute(bench.editor.script(false));
						}}
					>
						{title}
					</button>
				))}
			</div>
		</Empty>
	);
}
