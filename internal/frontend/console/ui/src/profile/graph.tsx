import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { bytes, clamp, duration, percent, plural, roughly } from "../format";
import { drag, useSize } from "../hooks";
import type { Coverage } from "../protocol";
import { Bar, IconButton } from "../widgets";
import { type Box, edgeOf, layOut, type Stage } from "./layout";
import { gistOf, type Measure, measures, type Operator, ranked, sum, underestimated } from "./operators";

interface GraphProps {
	operators: Operator[];
	measure: Measure;
	running: boolean;
	coverage?: Coverage;
	chosen?: Operator;
	onChoose: (operator: Operator) => void;
}

const margin = 20;

/** Below this the cards are hard to read, so the graph scrolls instead, unless the user asks to see it whole. */
const leastReadableZoom = 0.8;

const placed = ({ x, y, width, height }: Box): Record<string, string> => ({
	left: `${x}px`,
	top: `${y}px`,
	width: `${width}px`,
	height: `${height}px`,
});

export function Graph({ operators, measure, running, coverage, chosen, onChoose }: GraphProps): VNode {
	const [box, width, height] = useSize<HTMLDivElement>();
	const [ownZoom, setZoom] = useState<number>();
	const layout = layOut(operators);
	const fit = Math.min((width - 2 * margin) / layout.width, (height - 2 * margin) / layout.height, 1);
	const zoom = ownZoom ?? Math.max(fit, leastReadableZoom);
	const greatest = ranked(operators, measure)[0];
	const total = sum(operators, measure.of);

	// The view follows the user's choice. Without one it follows the greatest, until the user moves it.
	const moved = useRef(false);
	const takeOver = (): void => {
		moved.current = true;
	};
	const followed = chosen ?? greatest;
	useLayoutEffect(() => {
		const target = (chosen || !moved.current) && layout.cards[followed?.id ?? 0];
		if (!target || !box.current) return;
		const [x, y] = [(target.x + target.width / 2) * zoom + margin, (target.y + target.height / 2) * zoom + margin];
		const { scrollLeft, scrollTop } = box.current;
		const inView =
			Math.abs(x - scrollLeft - width / 2) < (width - target.width * zoom) / 2 &&
			Math.abs(y - scrollTop - height / 2) < (height - target.height * zoom) / 2;
		if (!inView) box.current.scrollTo(x - width / 2, y - height / 2);
	}, [followed?.id, zoom, width, height, operators.length]);

	const onKeyDown = (e: KeyboardEvent, from: Operator): void => {
		const siblings = from.parent?.children ?? [];
		const place = siblings.indexOf(from);
		const next = { ArrowUp: from.parent, ArrowDown: from.children[0], ArrowLeft: siblings[place - 1], ArrowRight: siblings[place + 1] }[
			e.key
		];
		if (e.key.startsWith("Arrow")) e.preventDefault();
		if (!next) return;
		onChoose(next);
		box.current?.querySelectorAll<HTMLElement>(".operator")[next.id]?.focus({ preventScroll: true });
	};
	const pan = (e: PointerEvent): void => {
		takeOver();
		const view = box.current;
		if (!view || e.pointerType !== "mouse" || e.target === view || (e.target as Element).closest("button")) return;
		const { scrollLeft, scrollTop } = view;
		drag(e, (dx, dy) => view.scrollTo(scrollLeft - dx, scrollTop - dy));
	};

	return (
		<div class="graph">
			<div class="viewport" ref={box} onPointerDown={pan} onWheel={takeOver}>
				<div class="ground" style={{ padding: `${margin}px` }}>
					<div style={{ width: `${layout.width * zoom}px`, height: `${layout.height * zoom}px` }}>
						<div class="sheet" style={{ width: `${layout.width}px`, height: `${layout.height}px`, transform: `scale(${zoom})` }}>
							{layout.stages.map((stage) => (
								<StageBox key={stage.top.id} stage={stage} coverage={coverage} />
							))}
							<svg width={layout.width} height={layout.height} aria-hidden="true">
								{operators.map((operator) => (
									<path
										key={operator.id}
										d={edgeOf(layout, operator)}
										stroke-width={clamp(Math.log10(operator.stats.emittedRows || 1) - 1, 1, 7)}
									/>
								))}
							</svg>
							{operators.map((operator) => (
								<button
									key={operator.id}
									type="button"
									class={`operator ${operator === greatest ? "greatest" : ""}`}
									style={placed(layout.cards[operator.id] as Box)}
									aria-pressed={operator === chosen}
									tabIndex={operator.id === (followed?.id ?? 0) ? 0 : -1}
									onClick={() => onChoose(operator)}
									onKeyDown={(e) => onKeyDown(e, operator)}
								>
									{operator === greatest && (
										<span class="flag">
											{measure.greatest} · {percent(measure.of(operator) / total)}
										</span>
									)}
									<Card operator={operator} running={running} />
									<Bar share={measure.of(operator) / total} tone={operator === greatest ? "hot" : ""} />
								</button>
							))}
						</div>
					</div>
				</div>
			</div>
			<div class="zoom">
				<IconButton icon="minus" label="Zoom out" onClick={() => setZoom(Math.max(zoom / 1.25, Math.min(fit, 0.3)))} />
				<button type="button" class="quiet" onClick={() => setZoom(fit)}>
					Fit
				</button>
				<IconButton icon="plus" label="Zoom in" onClick={() => setZoom(Math.min(zoom * 1.25, 1.6))} />
			</div>
		</div>
	);
}

function StageBox({ stage, coverage }: { stage: Stage; coverage?: Coverage }): VNode {
	const { stage: id = 0, parallelism } = stage.top.stats;
	const unheard = (coverage?.[id]?.missing ?? 0) + (coverage?.[id]?.mergeFailed ?? 0);
	return (
		<div class={`stage ${unheard > 0 ? "partial" : ""}`} style={placed(stage)}>
			<span>
				<b>Stage {id}</b> {id === 0 ? "broker" : parallelism !== undefined && `×${parallelism}`}
			</span>
			<span>{unheard > 0 ? `${unheard} not counted` : duration(sum(stage.operators, measures.Time.of))}</span>
		</div>
	);
}

function Card({ operator, running }: { operator: Operator; running: boolean }): VNode {
	const {
		detail = "",
		emittedRows = 0,
		estimatedRows,
		estimateConfidence,
		memoryBytes = 0,
		peakMemoryBytes = 0,
		spilledBytes = 0,
	} = operator.stats;
	return (
		<>
			<span class="line">
				<b>{operator.name}</b>
				<span class="time">{duration(measures.Time.of(operator))}</span>
			</span>
			<code title={detail}>{gistOf(operator) || "\u00a0"}</code>
			<span class="line">
				<span class="rows">{plural(emittedRows, "row", roughly)}</span>
				{estimatedRows !== undefined && (
					<span class={underestimated(operator) ? "surprise" : "muted"} title={`The planner's estimate. Confidence: ${estimateConfidence}`}>
						est. {roughly(estimatedRows)}
						{estimateConfidence === "low" && "?"}
					</span>
				)}
			</span>
			<span class="line">
				<span class="muted">{running ? `${bytes(memoryBytes)} held` : `${bytes(peakMemoryBytes)} peak`}</span>
				<span class={spilledBytes > 0 ? "spilled" : "muted"}>{spilledBytes > 0 ? `${bytes(spilledBytes)} spilled` : "no spill"}</span>
			</span>
		</>
	);
}
