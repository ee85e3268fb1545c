package types

import (
	"bytes"
	"math"
	"slices"
	"strconv"
)

const hexDigits = "0123456789ABCDEF"

// String returns "NULL", or the value as AppendText writes it.
func (v Value) String() string {
	if v.Null {
		return "NULL"
	}
	return string(AppendText(nil, v.Type, v.Raw))
}

// AppendText appends a non-NULL value as CAST(x AS STRING) writes it.
func AppendText(dst []byte, t Type, raw []byte) []byte {
	switch t.Kind {
	case KindNull:
		return append(dst, "NULL"...)
	case KindBoolean:
		return strconv.AppendBool(dst, raw[0] != 0)
	case KindInt:
		return strconv.AppendInt(dst, int64(Load[int32](raw)), 10)
	case KindLong:
		return strconv.AppendInt(dst, Load[int64](raw), 10)
	case KindFloat:
		return AppendFloat(dst, float64(Load[float32](raw)), 32)
	case KindDouble:
		return AppendFloat(dst, Load[float64](raw), 64)
	case KindDecimal:
		text := AppendDecimal(dst, loadDecimal(t, raw), t.Scale)
		if t.Precision == t.Scale { // The type has no digit before the point.
			text = slices.Delete(text, len(text)-t.Scale-2, len(text)-t.Scale-1)
		}
		return text
	case KindBytes:
		return appendBytes(dst, raw)
	case KindDate:
		return AppendDate(dst, Load[int32](raw))
	case KindTime:
		return appendClock(dst, uint64(Load[int64](raw)))
	case KindTimestamp:
		return AppendTimestamp(dst, Load[int64](raw))
	case KindInterval:
		return appendInterval(dst, Load[Span](raw))
	case KindArray, KindStruct, KindMap:
		return appendNested(dst, t, raw)
	}
	return append(dst, raw...)
}

func loadDecimal(t Type, raw []byte) Int128 {
	if t.Precision <= MaxNarrowPrecision {
		return Widen(Load[int64](raw))
	}
	return Load[Int128](raw)
}

// AppendFloat appends the fewest digits that read back as f, which has 32 or 64 bits.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	least := 1e-4
	if bits == 32 {
		least = float64(float32(least))
	}
	switch size := math.Abs(f); {
	case f != f:
		return append(dst, "nan"...)
	case math.IsInf(f, 1):
		return append(dst, "inf"...)
	case math.IsInf(f, -1):
		return append(dst, "-inf"...)
	case size >= 1e16 || size < least && size != 0:
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	return appendPlainFloat(dst, f, bits)
}

func appendPlainFloat(dst []byte, f float64, bits int) []byte {
	if dst = strconv.AppendFloat(dst, f, 'f', -1, bits); f == math.Trunc(f) {
		dst = append(dst, ".0"...)
	}
	return dst
}

// AppendDecimal appends the unscaled x with scale digits after the point.
func AppendDecimal(dst []byte, x Int128, scale int) []byte {
	if x.Hi < 0 {
		dst = append(dst, '-')
	}
	if size := x.Abs(); size.Hi == 0 {
		dst = appendPadded(dst, size.Lo, scale+1)
	} else {
		high, low := x.QuoRem(Pow10[19])
		dst = appendPadded(appendPadded(dst, high.Abs().Lo, scale+1-19), low.Abs().Lo, 19)
	}
	if scale > 0 {
		dst = slices.Insert(dst, len(dst)-scale, '.')
	}
	return dst
}

// appendPadded appends n, with zeros in front to make at least width digits.
func appendPadded(dst []byte, n uint64, width int) []byte {
	for ; width > 1 && (width > 20 || n < Pow10[width-1].Lo); width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendUint(dst, n, 10)
}

func appendPair(dst []byte, before byte, n uint64) []byte {
	return append(dst, before, byte('0'+n/10), byte('0'+n%10))
}

func appendBytes(dst, raw []byte) []byte {
	for _, c := range raw {
		if c < ' ' || c > '~' || c == '\\' || c == '\'' || c == '"' {
			dst = append(dst, '\\', 'x', hexDigits[c>>4], hexDigits[c&15])
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

// AppendDate appends a DATE as YYYY-MM-DD.
func AppendDate(dst []byte, days int32) []byte {
	year, month, day := CivilOf(days)
	era := ""
	if year < 1 {
		year, era = 1-year, " (BC)"
	}
	dst = appendPadded(dst, uint64(year), 4)
	return append(appendPair(appendPair(dst, '-', uint64(month)), '-', uint64(day)), era...)
}

// AppendTimestamp appends a TIMESTAMP as YYYY-MM-DD HH:MM:SS, and its fraction if it has one.
func AppendTimestamp(dst []byte, timestamp int64) []byte {
	days, micros := SplitTimestamp(timestamp)
	return appendClock(append(AppendDate(dst, days), ' '), uint64(micros))
}

func appendClock(dst []byte, micros uint64) []byte {
	dst = appendPadded(dst, micros/MicrosPerHour, 2)
	dst = appendPair(appendPair(dst, ':', micros/MicrosPerMinute%60), ':', micros/MicrosPerSecond%60)
	if fraction := micros % MicrosPerSecond; fraction != 0 {
		dst = bytes.TrimRight(appendPadded(append(dst, '.'), fraction, 6), "0")
	}
	return dst
}

func appendInterval(dst []byte, s Span) []byte {
	start, units := len(dst), [...]string{" year", " month", " day"}
	for i, count := range [...]int32{s.Months / 12, s.Months % 12, s.Days} {
		if count == 0 {
			continue
		}
		if dst = append(strconv.AppendInt(dst, int64(count), 10), units[i]...); count != 1 && count != -1 {
			dst = append(dst, 's')
		}
		dst = append(dst, ' ')
	}
	switch {
	case s.Micros < 0:
		return appendClock(append(dst, '-'), -uint64(s.Micros))
	case s.Micros == 0 && len(dst) > start:
		return dst[:len(dst)-1]
	}
	return appendClock(dst, uint64(s.Micros))
}

// isTuple reports whether t is a STRUCT whose fields have no names.
func isTuple(t Type) bool { return t.Kind == KindStruct && len(t.Fields) > 0 && t.Fields[0].Name == "" }

func appendNested(dst []byte, t Type, items Items) []byte {
	brackets, named := "{}", t.Kind == KindStruct && !isTuple(t)
	switch {
	case t.Kind == KindArray:
		brackets = "[]"
	case isTuple(t):
		brackets = "()"
	}
	dst = append(dst, brackets[0])
	for i := range items.Len() {
		switch {
		case t.Kind == KindMap && i%2 == 1:
			dst = append(dst, '=')
		case i > 0:
			dst = append(dst, ", "...)
		}
		if named {
			dst = append(quoteFrom(append(dst, t.Fields[i].Name...), len(dst)), ": "...)
		}
		raw, null := items.At(i)
		if null {
			dst = append(dst, "NULL"...)
			continue
		}
		start, item := len(dst), t.Item(i)
		bare := item.IsNested() || item.Kind == KindJSON && t.Kind == KindArray
		if dst = AppendText(dst, item, raw); !bare && needsQuotes(dst[start:]) {
			dst = quoteFrom(dst, start)
		}
	}
	if isTuple(t) && len(t.Fields) == 1 {
		dst = append(dst, ',')
	}
	return append(dst, brackets[1])
}

// needsQuotes reports whether an item's bare text could be misread inside a nested value.
func needsQuotes(text []byte) bool {
	return len(text) == 0 || len(trim(text)) != len(text) || isWord(text, "null") || bytes.ContainsAny(text, `"'(),:=[]{}`)
}

// quoteFrom puts dst[start:] in single quotes.
func quoteFrom(dst []byte, start int) []byte {
	end := len(dst)
	dst = append(dst, '\'')
	for _, c := range dst[start:end] {
		if c == '\'' || c == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return slices.Delete(append(dst, '\''), start, end)
}
