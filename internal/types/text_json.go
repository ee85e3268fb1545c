package types

import (
	"math"
	"slices"
	"strconv"
)

// AppendJSON appends a non-NULL value as to_json writes it. Numbers that are
// not finite come out as NaN and Infinity, which strict readers refuse.
func AppendJSON(dst []byte, t Type, raw []byte) []byte {
	switch t.Kind {
	case KindNull:
		return append(dst, "null"...)
	case KindBoolean, KindInt, KindLong, KindBigDecimal, KindJSON:
		return AppendText(dst, t, raw)
	case KindDecimal:
		dst = AppendDecimal(dst, loadDecimal(t, raw), t.Scale)
		for scale := t.Scale; scale > 1 && dst[len(dst)-1] == '0'; scale-- {
			dst = dst[:len(dst)-1]
		}
		return dst
	case KindFloat:
		return appendJSONFloat(dst, float64(Load[float32](raw)))
	case KindDouble:
		return appendJSONFloat(dst, Load[float64](raw))
	case KindArray, KindStruct, KindMap:
		return appendJSONNested(dst, t, raw)
	}
	return appendTextAsJSON(dst, t, raw)
}

func appendTextAsJSON(dst []byte, t Type, raw []byte) []byte {
	if t.Kind == KindString {
		return AppendJSONString(dst, raw)
	}
	text := AppendText(dst, t, raw)
	return slices.Delete(AppendJSONString(text, text[len(dst):]), len(dst), len(text))
}

// AppendJSONString appends text as a JSON string.
func AppendJSONString[T string | []byte](dst []byte, text T) []byte {
	const shortEscapes = "btn\x00fr" // From \b to \r.
	dst = append(dst, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c >= ' ':
			dst = append(dst, c)
		case c >= '\b' && c <= '\r' && c != '\v':
			dst = append(dst, '\\', shortEscapes[c-'\b'])
		default:
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		}
	}
	return append(dst, '"')
}

func appendJSONFloat(dst []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case f != f:
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size == 0 || size >= 1e-6 && size < 1e21:
		return appendPlainFloat(dst, f, 64)
	}
	// The exponent has neither a plus sign nor a leading zero.
	dst = strconv.AppendFloat(dst, f, 'e', -1, 64)
	for i := len(dst) - 2; dst[i] != 'e'; i-- {
		if dst[i] == '+' || dst[i] == '0' && dst[i-1] == '-' {
			return slices.Delete(dst, i, i+1)
		}
	}
	return dst
}

func appendJSONNested(dst []byte, t Type, items Items) []byte {
	brackets := "{}"
	if t.Kind == KindArray || isTuple(t) {
		brackets = "[]"
	}
	dst = append(dst, brackets[0])
	for i := range items.Len() {
		if i > 0 && (t.Kind != KindMap || i%2 == 0) {
			dst = append(dst, ',')
		}
		if t.Kind == KindStruct && !isTuple(t) {
			dst = append(AppendJSONString(dst, t.Fields[i].Name), ':')
		}
		switch raw, null := items.At(i); {
		case t.Kind == KindMap && i%2 == 0 && null:
			dst = append(dst, `"null":`...)
		case t.Kind == KindMap && i%2 == 0:
			dst = append(appendTextAsJSON(dst, t.Item(i), raw), ':')
		case null:
			dst = append(dst, "null"...)
		default:
			dst = AppendJSON(dst, t.Item(i), raw)
		}
	}
	return append(dst, brackets[1])
}
