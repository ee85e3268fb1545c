// The one mistake that the editor underlines. Any edit clears it.
import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView } from "@codemirror/view";
import type { Problem } from "../protocol";
import { isComment, tokenize } from "./tokens";

export interface Mark {
	from: number;
	to: number;
	message: string;
}

export const setMark = StateEffect.define<Mark | null>();

export const markField = StateField.define<Mark | null>({
	create: () => null,
	update(mark, transaction) {
		for (const effect of transaction.effects) {
			if (effect.is(setMark)) return effect.value;
		}
		return transaction.docChanged ? null : mark;
	},
	provide: (field) =>
		EditorView.decorations.from(field, (mark) =>
			mark
				? Decoration.set(Decoration.mark({ class: "mistake", attributes: { title: mark.message } }).range(mark.from, mark.to))
				: Decoration.none,
		),
});

/** Marks the token at a problem's place, or the one before it if the text ends too soon. */
export function markOf(text: string, { place, message }: Problem): Mark | null {
	const token = tokenize(text).findLast((token) => token.from <= place && !isComment(token));
	return token ? { from: token.from, to: token.to, message } : null;
}
