package function

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

var _ = register("Text", textFunctions)

func textFunctions() []Def {
	byteLength := func(scale int64) []Overload {
		kernel := map1(func(s []byte) int64 { return scale * int64(len(s)) })
		return []Overload{on("STRING -> LONG", kernel).total(), on("BYTES -> LONG", kernel).total()}
	}
	return []Def{
		{Name: "||", Help: "Two texts, byte strings or arrays end to end; NULL if either is.", Overloads: []Overload{
			on("STRING, STRING -> STRING", concatenate).total(), on("BYTES, BYTES -> BYTES", concatenate).total(),
			perRow("T[], T[] -> T[]", concatenateArrays), onBind("ANY, ANY -> STRING", bindTextOperator).total(),
		}},
		{Name: "concat", Help: "The arguments as text, end to end, without the NULLs.", Overloads: []Overload{
			onBind("ANY... -> STRING", bindConcat).seesNulls(), perRow("T[]... -> T[]", concatenateArrays).seesNulls(),
		}},
		{Name: "concat_ws", Help: "The other arguments as text, without the NULLs, with the first between them.",
			Overloads: one(onBind("STRING, ANY... -> STRING", func(_ Env, _ []Arg, b *Bound) error {
				allAsText(b)
				return b.useRows(concatenateWith)
			}).seesNulls())},
		{Name: "length", Aliases: named("len", "char_length", "character_length"), Help: "The number of characters, or of an array's items.",
			Overloads: []Overload{on("STRING -> LONG", countCharacters).total(), on("ARRAY -> LONG", countItems).total()}},
		{Name: "octet_length", Aliases: named("strlen"), Help: "The number of bytes.", Overloads: byteLength(1)},
		{Name: "bit_length", Help: "The number of bits.", Overloads: byteLength(8)},
		{Name: "ascii", Help: "The code point of the first character, or 0 if there is none.",
			Overloads: one(on("STRING -> INT", firstCodePoint(0)).total())},
		{Name: "unicode", Aliases: named("ord", "codepoint"), Help: "The code point of the first character, or -1 if there is none.",
			Overloads: one(on("STRING -> INT", firstCodePoint(-1)).total())},
		{Name: "chr", Help: "The character with a code point.", Overloads: one(perRow("LONG -> STRING", character).failing())},
		{Name: "upper", Aliases: named("ucase"), Help: "The text in capitals.", Overloads: one(changeCase('a', unicode.ToUpper))},
		{Name: "lower", Aliases: named("lcase"), Help: "The text in small letters.", Overloads: one(changeCase('A', unicode.ToLower))},
		{Name: "substring", Aliases: named("substr"), Help: "The characters from a place, counted from 1 or back from -1, up to a length.",
			Overloads: one(on("STRING, LONG, LONG? -> STRING", substrings).total())},
		{Name: "left", Aliases: named("left_sub_str"), Help: "The first n characters, or all but the last -n.",
			Overloads: one(on("STRING, LONG -> STRING", partOf(leftChars)).total())},
		{Name: "right", Aliases: named("right_sub_str"), Help: "The last n characters, or all but the first -n.",
			Overloads: one(on("STRING, LONG -> STRING", partOf(rightChars)).total())},
		{Name: "trim", Aliases: named("btrim"), Help: "The text without spaces, or the given characters, at either end.",
			Overloads: trimOverloads(bytes.Trim, bytes.TrimFunc)},
		{Name: "ltrim", Help: "The text without spaces, or the given characters, at its start.",
			Overloads: trimOverloads(bytes.TrimLeft, bytes.TrimLeftFunc)},
		{Name: "rtrim", Help: "The text without spaces, or the given characters, at its end.",
			Overloads: trimOverloads(bytes.TrimRight, bytes.TrimRightFunc)},
		{Name: "contains", Help: "Whether a text holds another, an array an item, or a map a key.", Overloads: []Overload{
			on("STRING, STRING -> BOOLEAN", map2(bytes.Contains)).total(), perRow("T[], T -> BOOLEAN", arrayContains), mapLookup("BOOLEAN", mapContains),
		}},
		{Name: "starts_with", Aliases: named("prefix", "^@"), Help: "Whether a text starts with another.",
			Overloads: one(on("STRING, STRING -> BOOLEAN", map2(bytes.HasPrefix)).total())},
		{Name: "ends_with", Aliases: named("suffix"), Help: "Whether a text ends with another.",
			Overloads: one(on("STRING, STRING -> BOOLEAN", map2(bytes.HasSuffix)).total())},
		{Name: "strpos", Aliases: named("instr"), Help: "The place, from 1, of the second text in the first, or 0.",
			Overloads: one(on("STRING, STRING -> LONG", map2(func(s, part []byte) int64 { return int64(charIndex(s, part) + 1) })).total())},
		{Name: "position", Help: "The place, from 1, of the first text in the second, or 0.",
			Overloads: one(on("STRING, STRING -> LONG", map2(func(part, s []byte) int64 { return int64(charIndex(s, part) + 1) })).total())},
	}
}

// allAsText has the caller cast every argument to STRING.
func allAsText(b *Bound) {
	for i := range b.Args {
		b.Args[i] = types.String
	}
}

func hasKind(args []Arg, kind types.Kind) bool {
	return slices.ContainsFunc(args, func(a Arg) bool { return a.Type.Kind == kind })
}

func bindConcat(_ Env, args []Arg, b *Bound) error {
	if hasKind(args, types.KindArray) {
		return errNoMatch
	}
	allAsText(b)
	return b.use(concatenate)
}

func bindTextOperator(env Env, args []Arg, b *Bound) error {
	if hasKind(args, types.KindBytes) && CanCoerce(env, args[0], types.Bytes) && CanCoerce(env, args[1], types.Bytes) {
		return errNoMatch
	}
	return bindConcat(env, args, b)
}

// concatenate counts on a NULL being the empty string.
func concatenate(out *vector.Vector, args []*vector.Vector) error {
	var few [4]column[[]byte]
	parts := few[:0]
	for _, v := range args {
		parts = append(parts, columnOf[[]byte](v))
	}
	results, short := vector.Values[vector.View](out), make([]byte, 0, vector.MaxInline)
	for i := range results {
		size := 0
		for k := range parts {
			size += parts[k].views[i&parts[k].mask].Len()
		}
		buf := short
		if size > types.MaxValueBytes {
			return errTooLarge()
		} else if size > vector.MaxInline {
			buf = out.Alloc(size)[:0]
		}
		for k := range parts {
			buf = append(buf, parts[k].views[i&parts[k].mask].Bytes()...)
		}
		results[i] = vector.Borrow(buf)
	}
	return nil
}

func concatenateWith(w *sink, r row) error {
	if r.isNull(0) {
		return errNull
	}
	var separator []byte
	for k := 1; r.has(k); k++ {
		if !r.isNull(k) {
			w.write(separator)
			w.write(r.raw(k))
			separator = r.raw(0)
		}
	}
	return nil
}

func countCharacters(out *vector.Vector, args []*vector.Vector) error {
	texts, results := valuesOf[vector.View, int64](out, args)
	for i := range results {
		results[i] = int64(charCount(texts[i].Bytes()))
	}
	return nil
}

func firstCodePoint(ifEmpty int32) Kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		texts, results := valuesOf[vector.View, int32](out, args)
		for i := range results {
			switch first := uint8(texts[i].Head >> 32); {
			case texts[i].Len() == 0:
				results[i] = ifEmpty
			case first < utf8.RuneSelf:
				results[i] = int32(first)
			default:
				results[i], _ = utf8.DecodeRune(texts[i].Bytes())
			}
		}
		return nil
	}
}

func character(w *sink, r row) error {
	code := r.long(0)
	if code != int64(rune(code)) || !utf8.ValidRune(rune(code)) {
		return badValue("%d is not the code point of a character", code)
	}
	w.writeRune(rune(code))
	return nil
}

// changeCase is flipCase, and leaves what is not ASCII to change.
func changeCase(first byte, change func(rune) rune) Overload {
	return perRow("STRING -> STRING", func(w *sink, r row) error {
		s := r.raw(0)
		if !isASCII(s) {
			writeMapped(w, s, change)
			return nil
		}
		flipCase(w.reserve(len(s)), s, first)
		return nil
	}).total()
}

func substrings(out *vector.Vector, args []*vector.Vector) error {
	texts, starts := columnOf[[]byte](args[0]), columnOf[int64](args[1])
	lengths := column[int64]{values: []int64{2 * beyondAnyValue}}
	if len(args) > 2 {
		lengths = columnOf[int64](args[2])
	}
	results := vector.Values[vector.View](out)
	for i := range results {
		s := texts.views[i&texts.mask].Bytes()
		results[i] = vector.Borrow(substring(s, starts.values[i&starts.mask], lengths.values[i&lengths.mask]))
	}
	return nil
}

// substring takes a negative length as the characters before the place.
func substring(s []byte, place, length int64) []byte {
	start := clampPlace(place) - 1
	if place < 0 {
		start += int64(charCount(s)) + 1
	}
	end := start + min(max(length, -2*beyondAnyValue), 2*beyondAnyValue)
	return charRange(s, min(start, end), max(start, end))
}

// partOf makes the kernel of a function that returns a part of its first argument.
func partOf[B any](part func(s []byte, b B) []byte) Kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		texts, other := columnOf[[]byte](args[0]), columnOf[B](args[len(args)-1])
		results := vector.Values[vector.View](out)
		for i := range results {
			results[i] = vector.Borrow(part(texts.at(i), other.at(i)))
		}
		return nil
	}
}

func leftChars(s []byte, n int64) []byte {
	if n < 0 {
		n += int64(charCount(s))
	}
	return s[:charOffset(s, n)]
}

func rightChars(s []byte, n int64) []byte {
	if n = clampPlace(n); n >= 0 {
		n = min(n-int64(charCount(s)), 0)
	}
	return s[charOffset(s, -n):]
}

func trimOverloads(trimSet func([]byte, string) []byte, trimFunc func([]byte, func(rune) bool) []byte) []Overload {
	return []Overload{
		onBind("STRING -> STRING", func(env Env, _ []Arg, b *Bound) error {
			isSpace := func(c rune) bool { return c == ' ' || c >= utf8.RuneSelf && unicode.Is(unicode.Zs, c) }
			if env.Pinot {
				isSpace = func(c rune) bool { return c <= ' ' }
			}
			return b.use(partOf(func(s, _ []byte) []byte { return trimFunc(s, isSpace) }))
		}).total(),
		on("STRING, STRING -> STRING", partOf(func(s, set []byte) []byte { return trimSet(s, asString(set)) })).total(),
	}
}
