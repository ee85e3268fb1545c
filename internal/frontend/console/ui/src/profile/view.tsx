import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { bytes, duration, roughly } from "../format";
import type { Coverage, OperatorStats } from "../protocol";
import { Badge, Bar, Figure, Tabs } from "../widgets";
import { Details } from "./details";
import { Graph } from "./graph";
import { beginsStage, gistOf, measures, operatorsOf, ranked, sum } from "./operators";

interface ProfileProps {
	stats: OperatorStats;
	/** Stale statistics are the last that were seen of a query, and not its final ones. */
	phase: "running" | "ended" | "stale";
	coverage?: Coverage;
}

const mostRanked = 5;

export function Profile({ stats, phase, coverage }: ProfileProps): VNode {
	const [measureName, setMeasureName] = useState<keyof typeof measures>("Time");
	const [chosenId, setChosenId] = useState(-1);
	const operators = operatorsOf(stats);
	const measure = measures[measureName];
	const ranking = ranked(operators, measure).slice(0, mostRanked);
	const total = sum(operators, measure.of);
	const chosen = operators[chosenId];
	const detailed = chosen ?? ranking[0] ?? operators[0];
	const running = phase !== "ended";
	return (
		<div class="profile">
			<Graph
				operators={operators}
				measure={measure}
				running={running}
				coverage={coverage}
				chosen={chosen}
				onChoose={({ id }) => setChosenId(id)}
			/>
			<aside aria-label="Totals and details">
				<dl class="figures">
					<Figure label="Time, all threads">{duration(sum(operators, measures.Time.of))}</Figure>
					<Figure label="Rows scanned">{roughly(sum(operators, ({ stats }) => stats.numDocsScanned ?? 0))}</Figure>
					{running ? (
						<Figure label="Memory now">{bytes(sum(operators, ({ stats }) => stats.memoryBytes ?? 0))}</Figure>
					) : (
						<Figure label="Largest peak">{bytes(ranked(operators, measures.Memory)[0]?.stats.peakMemoryBytes ?? 0)}</Figure>
					)}
					<Figure label="Spilled">
						<span id="spilled">{bytes(sum(operators, measures.Spill.of))}</span>
					</Figure>
				</dl>
				<p id="coverage">
					<span class="muted">Coverage</span>
					<CoverageBadge phase={phase} coverage={coverage} staged={operators.filter(beginsStage).length > 1} />
				</p>
				<Tabs label="Rank by" names={["Time", "Memory", "Spill"]} current={measureName} onChoose={setMeasureName} />
				<ol class="ranking">
					{ranking.map((operator, place) => (
						<li key={operator.id}>
							<button type="button" class="quiet" aria-pressed={operator === chosen} onClick={() => setChosenId(operator.id)}>
								<span class="name">
									{operator.name} <span class="muted">{gistOf(operator)}</span>
								</span>
								<span>{measure.write(measure.of(operator))}</span>
								<Bar share={measure.of(operator) / total} tone={place === 0 ? "hot" : ""} />
							</button>
						</li>
					))}
					{ranking.length === 0 && <li class="muted">None{phase === "running" && " so far"}.</li>}
				</ol>
				{detailed && <Details operator={detailed} />}
			</aside>
		</div>
	);
}

/** Says how much of the query's work the statistics account for. */
function CoverageBadge({ phase, coverage, staged }: Omit<ProfileProps, "stats"> & { staged: boolean }): VNode {
	if (phase === "running") return <Badge tone="info">live, so far</Badge>;
	if (phase === "stale") return <Badge tone="warn">as last seen, not final</Badge>;
	const total = (key: "responded" | "mergeFailed" | "missing"): number => (coverage ?? []).reduce((n, stage) => n + (stage?.[key] ?? 0), 0);
	const [responded, unreadable, missing] = [total("responded"), total("mergeFailed"), total("missing")];
	const workers = responded + unreadable + missing;
	if (workers === 0) return staged ? <Badge tone="plain">not reported</Badge> : <Badge tone="good">whole, in one process</Badge>;
	return (
		<Badge tone={responded === workers ? "good" : "warn"}>
			{responded} of {workers} workers
			{missing > 0 && `, ${missing} missing`}
			{unreadable > 0 && `, ${unreadable} unreadable`}
		</Badge>
	);
}
