package pgwire

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"
	"strconv"

	"github.com/spillway-db/spillway/internal/types"
)

var be = binary.BigEndian

// An encoder appends the wire form of a value that is not NULL.
type encoder func(dst, raw []byte) []byte

func encoderOf(t types.Type, binary bool) encoder {
	switch {
	case isArray(t) && binary:
		return binaryArray(t.Item(0))
	case isArray(t):
		return textArray(t.Item(0))
	case t.IsNested():
		return func(dst, raw []byte) []byte { return types.AppendJSON(dst, t, raw) }
	case binary:
		return binaryScalar(t)
	}
	return textScalar(t)
}

func textScalar(t types.Type) encoder {
	switch t.Kind {
	case types.KindBoolean:
		return func(dst, raw []byte) []byte { return append(dst, "ft"[raw[0]]) }
	case types.KindFloat:
		return func(dst, raw []byte) []byte { return appendFloat(dst, float64(types.Load[float32](raw)), 32) }
	case types.KindDouble:
		return func(dst, raw []byte) []byte { return appendFloat(dst, types.Load[float64](raw), 64) }
	case types.KindBytes:
		return func(dst, raw []byte) []byte { return hex.AppendEncode(append(dst, `\x`...), raw) }
	case types.KindDecimal:
		return func(dst, raw []byte) []byte {
			if len(raw) == 8 {
				return types.AppendDecimal(dst, types.Widen(types.Load[int64](raw)), t.Scale)
			}
			return types.AppendDecimal(dst, types.Load[types.Int128](raw), t.Scale)
		}
	case types.KindInterval:
		return appendInterval
	case types.KindDate, types.KindTimestamp:
		return func(dst, raw []byte) []byte {
			const era = " (BC)"
			start := len(dst)
			dst = types.AppendText(dst, t, raw)
			if i := bytes.Index(dst[start:], []byte(era)); i >= 0 {
				return append(slices.Delete(dst, start+i, start+i+len(era)), " BC"...)
			}
			return dst
		}
	}
	return func(dst, raw []byte) []byte { return types.AppendText(dst, t, raw) }
}

func appendFloat(dst []byte, f float64, bits int) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	}
	return bytes.TrimSuffix(types.AppendFloat(dst, f, bits), []byte(".0"))
}

// appendInterval writes PostgreSQL's own style: 1 year 2 mons -3 days +04:05:06.
func appendInterval(dst, raw []byte) []byte {
	span, start, afterNegative := types.Load[types.Span](raw), len(dst), false
	begin := func(count int64) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if afterNegative && count > 0 {
			dst = append(dst, '+')
		}
		afterNegative = count < 0
	}
	for i, count := range [...]int32{span.Months / 12, span.Months % 12, span.Days} {
		if count == 0 {
			continue
		}
		begin(int64(count))
		if dst = append(strconv.AppendInt(dst, int64(count), 10), [...]string{" year", " mon", " day"}[i]...); count != 1 {
			dst = append(dst, 's')
		}
	}
	if span.Micros == 0 && len(dst) > start {
		return dst
	}
	begin(span.Micros)
	return types.AppendText(dst, types.Interval, types.RawOf(&types.Span{Micros: span.Micros}))
}

func binaryScalar(t types.Type) encoder {
	switch t.Kind {
	case types.KindInt, types.KindFloat:
		return func(dst, raw []byte) []byte { return be.AppendUint32(dst, binary.LittleEndian.Uint32(raw)) }
	case types.KindLong, types.KindDouble, types.KindTime:
		return func(dst, raw []byte) []byte { return be.AppendUint64(dst, binary.LittleEndian.Uint64(raw)) }
	case types.KindDate:
		return func(dst, raw []byte) []byte { // What lies too early to count becomes -infinity.
			return be.AppendUint32(dst, uint32(max(types.Load[int32](raw), math.MinInt32+epochDays)-epochDays))
		}
	case types.KindTimestamp:
		return func(dst, raw []byte) []byte {
			return be.AppendUint64(dst, uint64(max(types.Load[int64](raw), math.MinInt64+epochMicros)-epochMicros))
		}
	case types.KindInterval:
		return func(dst, raw []byte) []byte {
			span := types.Load[types.Span](raw)
			return be.AppendUint32(be.AppendUint32(be.AppendUint64(dst, uint64(span.Micros)), uint32(span.Days)), uint32(span.Months))
		}
	case types.KindDecimal, types.KindBigDecimal:
		var text []byte
		return func(dst, raw []byte) []byte {
			text = types.AppendText(text[:0], t, raw)
			return appendNumeric(dst, text)
		}
	}
	return func(dst, raw []byte) []byte { return append(dst, raw...) }
}

const numericNegative = 0x4000

// appendNumeric turns plain decimal text into a header and digits of base 10,000, aligned at the point.
func appendNumeric(dst, text []byte) []byte {
	text, negative := bytes.CutPrefix(text, []byte("-"))
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	head := len(dst)
	dst = append(dst, make([]byte, 8)...)
	weight := (len(whole)+3)/4 - 1
	for place := -4 * (weight + 1); place < len(fraction); place += 4 {
		var group uint16
		for i := place; i < place+4; i++ {
			switch group *= 10; {
			case i < 0 && len(whole)+i >= 0:
				group += uint16(whole[len(whole)+i] - '0')
			case i >= 0 && i < len(fraction):
				group += uint16(fraction[i] - '0')
			}
		}
		if group == 0 && len(dst) == head+8 {
			weight--
		} else {
			dst = be.AppendUint16(dst, group)
		}
	}
	for len(dst) > head+8 && be.Uint16(dst[len(dst)-2:]) == 0 {
		dst = dst[:len(dst)-2]
	}
	if groups := (len(dst) - head - 8) / 2; groups > 0 {
		be.PutUint16(dst[head:], uint16(groups))
		be.PutUint16(dst[head+2:], uint16(weight))
		if negative {
			be.PutUint16(dst[head+4:], numericNegative)
		}
	}
	be.PutUint16(dst[head+6:], uint16(len(fraction)))
	return dst
}

const nullLength = math.MaxUint32

// appendSized appends a value after its length.
func appendSized(dst, raw []byte, encode encoder) []byte {
	start := len(dst) + 4
	dst = encode(append(dst, 0, 0, 0, 0), raw)
	be.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

func binaryArray(element types.Type) encoder {
	encode, oid := binaryScalar(element), oidOf(element)
	return func(dst, raw []byte) []byte {
		items, head := types.Items(raw), len(dst)
		dst = be.AppendUint32(be.AppendUint32(be.AppendUint32(dst, uint32(min(items.Len(), 1))), 0), oid)
		if items.Len() > 0 {
			dst = be.AppendUint32(be.AppendUint32(dst, uint32(items.Len())), 1)
		}
		for i := range items.Len() {
			if item, null := items.At(i); null {
				dst = be.AppendUint32(dst, nullLength)
				dst[head+7] = 1
			} else {
				dst = appendSized(dst, item, encode)
			}
		}
		return dst
	}
}

func textArray(element types.Type) encoder {
	encode := textScalar(element)
	var text []byte
	return func(dst, raw []byte) []byte {
		items := types.Items(raw)
		dst = append(dst, '{')
		for i := range items.Len() {
			if i > 0 {
				dst = append(dst, ',')
			}
			if item, null := items.At(i); null {
				dst = append(dst, "NULL"...)
			} else {
				text = encode(text[:0], item)
				dst = appendElement(dst, text)
			}
		}
		return append(dst, '}')
	}
}

func appendElement(dst, text []byte) []byte {
	if len(text) > 0 && !bytes.ContainsAny(text, "{},\"\\ \t\n\r\v\f") && !bytes.EqualFold(text, []byte("NULL")) {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	for _, c := range text {
		if c == '"' || c == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return append(dst, '"')
}
