package function

import (
	"bytes"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"golang.org/x/text/runes"
	"golang.org/x/text/unicode/norm"
)

var _ = register("Text", editingFunctions)

func editingFunctions() []Def {
	normalForms := from(func(texts []string) (norm.Form, error) {
		form, ok := map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}[strings.ToUpper(textOr(texts, 0, "NFC"))]
		if !ok {
			return form, badValue("%s is not NFC, NFD, NFKC or NFKD", quoted(texts[0]))
		}
		return form, nil
	}, 1)
	return []Def{
		{Name: "replace", Help: "A text with each occurrence of the second replaced by the third.",
			Overloads: one(perRow("STRING, STRING, STRING -> STRING", func(w *sink, r row) error { return replaceAll(w, r.raw(0), r.raw(1), r.raw(2)) }))},
		{Name: "translate", Help: "A text with each character of the second replaced by its match in the third, or dropped.",
			Overloads: one(perRow("STRING, STRING, STRING -> STRING", translate))},
		{Name: "overlay", Help: "A text with another in place of its characters from a place, for a length.",
			Overloads: one(perRow("STRING, STRING, LONG, LONG? -> STRING", func(w *sink, r row) error {
				s, start := r.raw(0), clampPlace(r.long(2))-1
				w.write(s[:charOffset(s, start)])
				w.write(r.raw(1))
				w.write(s[charOffset(s, start+clampPlace(r.longOr(3, int64(charCount(r.raw(1)))))):])
				return nil
			}))},
		{Name: "repeat", Help: "A text so many times over, maybe with a separator.", Overloads: []Overload{
			perRow("STRING, LONG -> STRING", repeatText).failing(), perRow("BYTES, LONG -> BYTES", repeatText).failing(),
			perRow("STRING, STRING, LONG -> STRING", func(w *sink, r row) error {
				if r.long(2) > 0 {
					w.scratch = append(append(w.scratch[:0], r.raw(1)...), r.raw(0)...)
					w.write(r.raw(0))
					w.repeat(w.scratch, r.long(2)-1)
				}
				return nil
			}).failing(),
		}},
		{Name: "space", Help: "So many spaces.",
			Overloads: one(perRow("LONG -> STRING", func(w *sink, r row) error { w.repeat(oneSpace, r.long(0)); return nil }).failing())},
		{Name: "lpad", Help: "A text filled on the left, or cut, to a length.", Overloads: one(padding(true))},
		{Name: "rpad", Help: "A text filled on the right, or cut, to a length.", Overloads: one(padding(false))},
		{Name: "reverse", Help: "A text from its end to its start.", Overloads: one(perRow("STRING -> STRING", reverseText))},
		{Name: "initcap", Help: "A text with each word in small letters after a capital.", Overloads: one(perRow("STRING -> STRING", capitalize))},
		{Name: "string_split", Aliases: named("split", "str_split", "string_to_array"), Help: "The parts of a text between separators.",
			Overloads: one(perRow("STRING, STRING -> STRING[]", func(w *sink, r row) error {
				for part := range partsBetween(r.raw(0), r.raw(1)) {
					w.item(part, false)
				}
				return nil
			}))},
		{Name: "split_part", Dialect: Standard, Help: "One part of a text between separators, counted from 1 or back from -1; empty if there is none.",
			Overloads: one(perRow("STRING, STRING, LONG -> STRING", func(w *sink, r row) error {
				if r.long(2) == 0 {
					return nil
				}
				part, _ := nthPart(partsBetween(r.raw(0), r.raw(1)), r.long(2)-int64(bit(r.long(2) > 0)))
				return w.borrow(part)
			}))},
		{Name: "normalize", Aliases: named("nfc_normalize"), Help: "A text in a Unicode normal form, by default NFC.",
			Overloads: one(normalForms.perRow("STRING, STRING? -> STRING", func(w *sink, r row, form norm.Form) error {
				return w.writeScratch(form.Append(w.scratch[:0], r.raw(0)...))
			}))},
		{Name: "strip_accents", Help: "A text without its accents.", Overloads: one(perRow("STRING -> STRING", func(w *sink, r row) error {
			bare := runes.Remove(runes.In(unicode.Mark)).Bytes(norm.NFD.Bytes(r.raw(0)))
			return w.writeScratch(norm.NFC.Append(w.scratch[:0], bare...))
		}))},
		{Name: "length_grapheme", Help: "The number of characters as a reader counts them.",
			Overloads: one(on("STRING -> LONG", map1(func(s []byte) int64 { return int64(uniseg.GraphemeClusterCount(asString(s))) })))},
		{Name: "levenshtein", Aliases: named("editdist3", "levenshtein_distance"), Help: "The fewest characters to add, drop or change to turn one text into another.",
			Overloads: one(on("STRING, STRING -> LONG", try2(editDistance)).failing())},
		{Name: "hamming", Aliases: named("mismatches"), Help: "The places where two texts of one length differ.",
			Overloads: one(on("STRING, STRING -> LONG", try2(func(a, b []byte) (int64, error) {
				if n := mismatches(a, b); n >= 0 {
					return int64(n), nil
				}
				return 0, badValue("%s and %s differ in length", quoted(a), quoted(b))
			})).failing())},
	}
}

var oneSpace = []byte{' '}

func replaceAll(w *sink, s, old, with []byte) error {
	for len(old) > 0 {
		before, after, found := bytes.Cut(s, old)
		if !found {
			break
		}
		w.write(before)
		w.write(with)
		s = after
	}
	w.write(s)
	return nil
}

func translate(w *sink, r row) error {
	from, to := r.raw(1), r.raw(2)
	writeMapped(w, r.raw(0), func(c rune) rune {
		at := bytes.IndexRune(from, c)
		if at < 0 {
			return c
		}
		if c, n := utf8.DecodeRune(to[charOffset(to, int64(charCount(from[:at]))):]); n > 0 {
			return c
		}
		return -1
	})
	return nil
}

func repeatText(w *sink, r row) error {
	w.repeat(r.raw(0), r.long(1))
	return nil
}

// padding never cuts in the pinot dialect.
func padding(onLeft bool) Overload {
	return onBind("STRING, LONG, STRING? -> STRING", func(env Env, _ []Arg, b *Bound) error {
		return b.useRows(func(w *sink, r row) error {
			s, fill := r.raw(0), oneSpace
			if r.has(2) {
				fill = r.raw(2)
			}
			missing, fillChars := clampPlace(r.long(1))-int64(charCount(s)), int64(charCount(fill))
			switch {
			case missing <= 0 && env.Pinot:
				return w.borrow(s)
			case missing <= 0:
				return w.borrow(s[:charOffset(s, r.long(1))])
			case fillChars == 0:
				return badValue("cannot fill %s with an empty text", quoted(s))
			case !onLeft:
				w.write(s)
			}
			w.repeat(fill, missing/fillChars)
			if w.write(fill[:charOffset(fill, missing%fillChars)]); onLeft {
				w.write(s)
			}
			return nil
		})
	}).failing()
}

func reverseText(w *sink, r row) error {
	s := r.raw(0)
	reversed := w.reserve(len(s))
	if isASCII(s) {
		for i := range reversed {
			reversed[i] = s[len(s)-1-i]
		}
		return nil
	}
	for state := -1; len(s) > 0 && reversed != nil; {
		var cluster []byte
		cluster, s, _, state = uniseg.FirstGraphemeCluster(s, state)
		copy(reversed[len(s):], cluster)
	}
	return nil
}

func capitalize(w *sink, r row) error {
	inWord := false
	writeMapped(w, r.raw(0), func(c rune) rune {
		wasInWord := inWord
		if inWord = !unicode.IsSpace(c); wasInWord {
			return unicode.ToLower(c)
		}
		return unicode.ToUpper(c)
	})
	return nil
}

// partsBetween yields at least one part. An empty separator lies between all characters.
func partsBetween(s, separator []byte) iter.Seq[[]byte] {
	if len(s) == 0 {
		separator = oneSpace
	}
	// What SplitSeq returns can be ranged over only once.
	return func(yield func([]byte) bool) { bytes.SplitSeq(s, separator)(yield) }
}

// nthPart counts from 0, or back from -1.
func nthPart(parts iter.Seq[[]byte], n int64) (part []byte, found bool) {
	if n < 0 {
		for range parts {
			n++
		}
	}
	for part := range parts {
		if n == 0 {
			return part, true
		}
		n--
	}
	return nil, false
}

// maxEditCells bounds the product of the lengths that editDistance compares.
const maxEditCells = 1 << 28

func editDistance(a, b []byte) (int64, error) {
	if len(a)*len(b) > maxEditCells {
		return 0, badValue("texts of %d and %d bytes are too long to compare; their product may be %d", len(a), len(b), maxEditCells)
	}
	if len(b) > len(a) {
		a, b = b, a
	}
	across := bytes.Runes(b)
	costs := make([]int64, len(across)+1)
	for j := range costs {
		costs[j] = int64(j)
	}
	for _, c := range asString(a) {
		diagonal := costs[0]
		costs[0]++
		for j, d := range across {
			diagonal, costs[j+1] = costs[j+1], min(diagonal+int64(bit(c != d)), costs[j]+1, costs[j+1]+1)
		}
	}
	return costs[len(across)], nil
}

// mismatches returns -1 for texts of different lengths.
func mismatches(a, b []byte) (n int32) {
	for len(a) > 0 && len(b) > 0 {
		i, j := charOffset(a, 1), charOffset(b, 1)
		n += int32(bit(!bytes.Equal(a[:i], b[:j])))
		a, b = a[i:], b[j:]
	}
	if len(a)+len(b) > 0 {
		return -1
	}
	return n
}
