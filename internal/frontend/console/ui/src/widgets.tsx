import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { clamp } from "./format";
import type { Confidence } from "./protocol";

const icons = {
	run: "M4.5 2.8v10.4L13 8z",
	stop: "M4 4h8v8H4z",
	table: "M2.5 3h11v10h-11zM2.5 6.5h11M6.5 6.5V13",
	view: "M1.5 8S4 3.8 8 3.8 14.5 8 14.5 8 12 12.2 8 12.2 1.5 8 1.5 8zM8 6.6a1.4 1.4 0 1 0 0 2.8 1.4 1.4 0 0 0 0-2.8z",
	left: "M10 4 6 8l4 4",
	right: "m6 4 4 4-4 4",
	first: "M12 4 8 8l4 4M4.5 4v8",
	last: "m4 4 4 4-4 4M11.5 4v8",
	download: "M8 2.5v8M4.8 7.5 8 10.7l3.2-3.2M3 13.5h10",
	refresh: "M13 8a5 5 0 1 1-1.5-3.6M12 1.8v3H9",
	theme: "M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11zM8 2.5v11M8 5.5l3.5-1.5M8 8.5l5-2M8 11.5l5.3-2.3",
	keys: "M1.5 4h13v8h-13zM4 6.7h.01M6.7 6.7h.01M9.3 6.7h.01M12 6.7h.01M5 9.5h6",
	sidebar: "M2 3h12v10H2zM6 3v10",
	grow: "M9.5 2.5h4v4M6.5 13.5h-4v-4M13.5 2.5 9.5 6.5M2.5 13.5l4-4",
	close: "m4 4 8 8M12 4l-8 8",
	plus: "M8 3.5v9M3.5 8h9",
	minus: "M3.5 8h9",
};

export function Icon({ name }: { name: keyof typeof icons }): VNode {
	return (
		<svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
			<path d={icons[name]} />
		</svg>
	);
}

interface IconButtonProps {
	icon: keyof typeof icons;
	label: string;
	onClick: () => void;
	disabled?: boolean;
	pressed?: boolean;
}

/** One that is disabled keeps the focus, so that paging to the end does not lose the keyboard's place. */
export function IconButton({ icon, label, onClick, disabled, pressed }: IconButtonProps): VNode {
	return (
		<button
			type="button"
			class="quiet square"
			title={label}
			aria-label={label}
			aria-pressed={pressed}
			aria-disabled={disabled}
			onClick={disabled ? undefined : onClick}
		>
			<Icon name={icon} />
		</button>
	);
}

interface TabsProps<T extends string> {
	label: string;
	names: readonly T[];
	current: T;
	onChoose: (name: T) => void;
}

export function Tabs<T extends string>({ label, names, current, onChoose }: TabsProps<T>): VNode {
	const onKeyDown = (e: KeyboardEvent): void => {
		const step = { ArrowLeft: names.length - 1, ArrowRight: 1 }[e.key];
		if (step === undefined) return;
		const next = (names.indexOf(current) + step) % names.length;
		onChoose(names[next] ?? current);
		((e.currentTarget as HTMLElement).children[next] as HTMLElement).focus();
	};
	return (
		<div class="tabs" role="tablist" aria-label={label} onKeyDown={onKeyDown}>
			{names.map((name) => (
				<button
					key={name}
					type="button"
					role="tab"
					aria-selected={name === current}
					tabIndex={name === current ? 0 : -1}
					onClick={() => onChoose(name)}
				>
					{name}
				</button>
			))}
		</div>
	);
}

/** A share, drawn for the eye. The figure stands beside it in words. Without one, it shows only that work goes on. */
export function Bar({ share, tone = "" }: { share: number | undefined; tone?: string }): VNode {
	return (
		<span class={`bar ${tone} ${share === undefined ? "endless" : ""}`} aria-hidden="true">
			<span style={share === undefined ? {} : { width: `${clamp(share || 0, 0, 1) * 100}%` }} />
		</span>
	);
}

export type Tone = "good" | "warn" | "bad" | "info" | "plain";

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
	return <span class={`badge ${tone}`}>{children}</span>;
}

export function ConfidenceBadge({ of }: { of: Confidence }): VNode {
	return <Badge tone={({ exact: "good", estimated: "info", low: "warn" } as const)[of]}>{of}</Badge>;
}

export function Notice({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
	return (
		<div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
			{children}
		</div>
	);
}

export function Filter({ label, text, onChange }: { label: string; text: string; onChange: (text: string) => void }): VNode {
	return <input type="search" placeholder="Filter" aria-label={label} value={text} onInput={(e) => onChange(e.currentTarget.value)} />;
}

export function Empty({ children }: { children: ComponentChildren }): VNode {
	return <div class="empty">{children}</div>;
}

export function Figure({ label, children }: { label: string; children: ComponentChildren }): VNode {
	return (
		<div class="figure">
			<dt>{label}</dt>
			<dd>{children}</dd>
		</div>
	);
}

export function Dialog({ title, onClose, children }: { title: string; onClose: () => void; children: ComponentChildren }): VNode {
	const ref = useRef<HTMLDialogElement>(null);
	useLayoutEffect(() => ref.current?.showModal(), []);
	return (
		<dialog ref={ref} aria-label={title} onClose={onClose}>
			<header>
				<h2>{title}</h2>
				<IconButton icon="close" label="Close" onClick={() => ref.current?.close()} />
			</header>
			{children}
		</dialog>
	);
}

export const commandKey = /Mac|iP/.test(navigator.platform) ? "⌘" : "Ctrl";
