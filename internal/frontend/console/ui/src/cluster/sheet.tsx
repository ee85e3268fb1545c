// biome-ignore-all lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll a wide table.
import type { ComponentChildren, VNode } from "preact";

export interface Field<Row> {
	title: string;
	numeric?: boolean;
	/** It takes the room that the others leave. */
	wide?: boolean;
	show: (row: Row) => ComponentChildren;
}

interface SheetProps<Row> {
	label: string;
	fields: Field<Row>[];
	rows: Row[];
	keyOf: (row: Row) => string | number;
}

/** A short table. On a narrow screen each row becomes a card. */
export function Sheet<Row>({ label, fields, rows, keyOf }: SheetProps<Row>): VNode {
	const classOf = ({ numeric, wide }: Field<Row>): string => (numeric ? "number" : wide ? "wide" : "");
	return (
		<section class="listing" aria-label={label} tabIndex={0}>
			<table>
				<thead>
					<tr>
						{fields.map((field) => (
							<th key={field.title} class={classOf(field)}>
								{field.title}
							</th>
						))}
					</tr>
				</thead>
				<tbody>
					{rows.map((row) => (
						<tr key={keyOf(row)}>
							{fields.map((field) => (
								<td key={field.title} class={classOf(field)} data-title={field.title}>
									{field.show(row)}
								</td>
							))}
						</tr>
					))}
				</tbody>
			</table>
		</section>
	);
}
