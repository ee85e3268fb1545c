package function

import (
	"bytes"
	"iter"
	"unicode/utf8"

	"github.com/spillway-db/spillway/internal/vector"
)

var (
	_ = register("Text", pinotTextFunctions)
	_ = register("Arrays", pinotArrayFunctions)
)

func pinotTextFunctions() []Def {
	return []Def{
		{Name: "concat", Dialect: Pinot, Help: "Two texts, maybe with a third between them.", Overloads: []Overload{
			on("STRING, STRING -> STRING", concatenate).total(),
			on("STRING, STRING, STRING -> STRING", func(out *vector.Vector, args []*vector.Vector) error {
				return concatenate(out, []*vector.Vector{args[0], args[2], args[1]})
			}).total(),
		}},
		{Name: "substr", Dialect: Pinot, Help: "The characters from a place, counted from 0, up to but without another; -1 is the end.",
			Overloads: one(perRow("STRING, LONG, LONG? -> STRING", func(w *sink, r row) error {
				place := func(n int64) int64 {
					if n < 0 {
						return clampPlace(n) + int64(charCount(r.raw(0)))
					}
					return n
				}
				if r.longOr(2, -1) == -1 {
					return w.borrow(charRange(r.raw(0), place(r.long(1)), beyondAnyValue))
				}
				return w.borrow(charRange(r.raw(0), place(r.long(1)), place(r.long(2))))
			}))},
		{Name: "strpos", Dialect: Pinot, Help: "The place, from 0, of the first or nth occurrence of a text, or -1.", Overloads: one(occurrence(false))},
		{Name: "strrpos", Dialect: Pinot, Help: "The place, from 0, of the last or nth last occurrence of a text, or -1.", Overloads: one(occurrence(true))},
		{Name: "remove", Dialect: Pinot, Help: "A text without any occurrence of another.",
			Overloads: one(perRow("STRING, STRING -> STRING", func(w *sink, r row) error { return replaceAll(w, r.raw(0), r.raw(1), nil) }))},
		{Name: "split", Aliases: named("stringToArray"), Dialect: Pinot, Help: "The parts of a text between runs of a separator, up to a limit.",
			Overloads: one(perRow("STRING, STRING, LONG? -> STRING[]", func(w *sink, r row) error {
				for part := range tokens(r.raw(0), r.raw(1), r.longOr(2, 0)) {
					w.item(part, false)
				}
				return nil
			}))},
		{Name: "splitPart", Dialect: Pinot, Help: "One part of split, maybe after its limit, counted from 0 or back from -1; the text 'null' if there is none.",
			Overloads: one(perRow("STRING, STRING, LONG, LONG? -> STRING", func(w *sink, r row) error {
				part, found := nthPart(tokens(r.raw(0), r.raw(1), r.long(2)*int64(bit(r.has(3)))), r.long(len(r.args)-1))
				if !found {
					part = asBytes("null")
				}
				return w.borrow(part)
			}))},
		{Name: "substringIndex", Dialect: Pinot, Help: "What lies before the nth separator, or after the nth from the end if n is negative.",
			Overloads: one(perRow("STRING, STRING, LONG -> STRING", func(w *sink, r row) error {
				s, separator, n := r.raw(0), r.raw(1), clampPlace(r.long(2))
				switch at := nthIndex(s, separator, max(n, -n), n < 0, len(separator)); {
				case n == 0 || len(separator) == 0:
					return nil
				case at < 0:
					return w.borrow(s)
				case n < 0:
					return w.borrow(s[at+len(separator):])
				default:
					return w.borrow(s[:at])
				}
			}))},
		{Name: "strcmp", Dialect: Pinot, Help: "The difference of the first characters that differ, or else of the lengths.",
			Overloads: one(on("STRING, STRING -> INT", map2(compareText)))},
		{Name: "hammingDistance", Dialect: Pinot, Help: "The places where two texts differ, or -1 if their lengths do.",
			Overloads: one(on("STRING, STRING -> INT", map2(mismatches)))},
	}
}

// nthIndex returns the byte offset of the nth occurrence of part, or -1. Occurrences are at least stride apart.
func nthIndex(s, part []byte, n int64, fromEnd bool, stride int) int {
	at, start, end := -1, 0, len(s)
	for ; n > 0; n-- {
		if fromEnd {
			at = bytes.LastIndex(s[:end], part)
			end = at + len(part) - stride
		} else if at = bytes.Index(s[start:], part); at >= 0 {
			at += start
			start = at + stride
		}
		if at < 0 || len(part) == 0 {
			break
		}
	}
	return at
}

func occurrence(fromEnd bool) Overload {
	return perRow("STRING, STRING, LONG? -> INT", func(w *sink, r row) error {
		at := nthIndex(r.raw(0), r.raw(1), r.longOr(2, 1), fromEnd, 1)
		if at > 0 {
			at = charCount(r.raw(0)[:at])
		}
		return w.int(int32(at))
	})
}

// tokens yields the parts between separators, without empty ones but the last. With a limit, the last has all the rest.
func tokens(s, separator []byte, limit int64) iter.Seq[[]byte] {
	if len(separator) == 0 {
		separator = oneSpace
	}
	return func(yield func([]byte) bool) {
		for rest, count := s, int64(1); len(s) > 0; {
			part, after, found := bytes.Cut(rest, separator)
			if !found || len(part) > 0 && count == limit {
				yield(rest)
				return
			}
			if rest = after; len(part) == 0 {
				continue
			}
			if count++; !yield(part) {
				return
			}
		}
	}
}

func compareText(a, b []byte) int32 {
	for len(a) > 0 && len(b) > 0 {
		x, i := utf8.DecodeRune(a)
		y, j := utf8.DecodeRune(b)
		if x != y {
			return x - y
		}
		a, b = a[i:], b[j:]
	}
	return int32(charCount(a) - charCount(b))
}

func pinotArrayFunctions() []Def {
	typed := func(name, help string, o Overload) Def {
		names := typedNames(name)
		return Def{Name: names[0], Aliases: names[1:], Dialect: Pinot, Help: help, Overloads: one(o)}
	}
	return []Def{
		typed("arrayIndexOf", "The place, from 0, of an item, or -1.", perRow("T[], T -> INT", func(w *sink, r row) error { return w.int(int32(findItem(w, r, 1))) })),
		typed("arrayElementAt", "The item at a place from 1, or NULL.", perRow("T[], LONG -> T", func(w *sink, r row) error {
			if r.long(1) < 1 {
				return errNull
			}
			return arrayItem(w, r)
		})),
		typed("arraySlice", "The items from a place, counted from 0, up to but without another.", perRow("T[], LONG, LONG -> T[]", func(w *sink, r row) error {
			w.itemsOf(r.items(0), int(max(r.long(1), 0)), min(int(r.long(2)), r.items(0).Len()))
			return nil
		})),
		typed("arrayRemove", "An array without the first occurrence of an item.", perRow("T[], T -> T[]", func(w *sink, r row) error {
			items, at := r.items(0), findItem(w, r, 1)
			w.itemsOf(items, 0, at)
			w.itemsOf(items, at+1, items.Len())
			return nil
		})),
		{Name: "valueIn", Dialect: Pinot, Help: "The items of an array that are among the other arguments.", Overloads: one(perRow("T[], T... -> T[]", valuesIn))},
	}
}
