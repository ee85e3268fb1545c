// Lays out a tree from the top down. Each stage is a box of its own, above the stages that feed it.
import { beginsStage, type Operator } from "./operators";

export const card = { width: 252, height: 82 };
const gap = { across: 20, down: 26, stages: 40 };
const stageMargin = { side: 14, top: 34, bottom: 14 };

export interface Box {
	x: number;
	y: number;
	width: number;
	height: number;
}

export interface Stage extends Box {
	top: Operator;
	operators: Operator[];
}

export interface Layout {
	width: number;
	height: number;
	/** By operator id. */
	cards: Box[];
	/** Empty if there is only one. */
	stages: Stage[];
}

/** Boxes that move together, within a rectangle whose corner is at the origin. middle is that of the top one. */
interface Group {
	boxes: Box[];
	width: number;
	height: number;
	middle: number;
}

function move(boxes: Box[], dx: number, dy: number): void {
	for (const box of boxes) {
		box.x += dx;
		box.y += dy;
	}
}

/** Puts groups side by side, and one above their middle. */
function stack(top: Group, below: Group[], down: number): Group {
	if (below.length === 0) return top;
	let width = -gap.across;
	const middles = below.map((group) => {
		const x = width + gap.across;
		move(group.boxes, x, top.height + down);
		width = x + group.width;
		return x + group.middle;
	});
	const x = ((middles[0] ?? 0) + (middles.at(-1) ?? 0)) / 2 - top.middle;
	move(top.boxes, x, 0);
	const boxes = [top, ...below].flatMap((group) => group.boxes);
	const overhang = Math.max(-x, 0);
	move(boxes, overhang, 0);
	const height = top.height + down + Math.max(...below.map((group) => group.height));
	return { boxes, width: Math.max(width, x + top.width) + overhang, height, middle: x + top.middle + overhang };
}

export function layOut(operators: Operator[]): Layout {
	const cards: Box[] = [];
	const stages: Stage[] = [];
	const staged = operators.filter(beginsStage).length > 1;

	const placeStage = (top: Operator): Group => {
		const members: Operator[] = [];
		const feeders: Operator[] = [];
		const place = (operator: Operator): Group => {
			const box = { x: 0, y: 0, ...card };
			cards[operator.id] = box;
			members.push(operator);
			const inputs = operator.children.flatMap((child) => {
				if (!beginsStage(child)) return place(child);
				feeders.push(child);
				return [];
			});
			return stack({ boxes: [box], ...card, middle: card.width / 2 }, inputs, gap.down);
		};
		const inner = place(top);
		if (!staged) return inner;
		move(inner.boxes, stageMargin.side, stageMargin.top);
		const size = { width: inner.width + 2 * stageMargin.side, height: inner.height + stageMargin.top + stageMargin.bottom };
		const stage = { x: 0, y: 0, ...size, top, operators: members };
		stages.push(stage);
		return stack({ boxes: [stage, ...inner.boxes], ...size, middle: inner.middle + stageMargin.side }, feeders.map(placeStage), gap.stages);
	};

	const { width, height } = operators[0] ? placeStage(operators[0]) : { width: 0, height: 0 };
	return { width, height, cards, stages };
}

/** Returns the path from an operator up to its parent. One from another stage stays straight until it has left the parent's box. */
export function edgeOf({ cards, stages }: Layout, operator: Operator): string {
	const { parent } = operator;
	const [from, to] = [cards[operator.id], parent && cards[parent.id]];
	if (!parent || !from || !to) return "";
	const [x1, x2, end] = [from.x + from.width / 2, to.x + to.width / 2, to.y + to.height];
	const own = stages.find((stage) => stage.top === operator);
	const [y1, y2] = own ? [own.y, own.y - gap.stages] : [from.y, end];
	const middle = (y1 + y2) / 2;
	const bend = Math.min(Math.abs(x2 - x1) / 2, 10);
	const turn = Math.sign(x2 - x1) * bend;
	return `M${x1} ${from.y}V${middle + bend}q0 ${-bend} ${turn} ${-bend}H${x2 - turn}q${turn} 0 ${turn} ${-bend}V${end}`;
}
