package types

import (
	"bytes"
	"encoding/binary"
	"math"
)

// AppendKey appends the key form of a non-NULL value. Keys of one type sort
// bytewise as their values do, are equal exactly when the values are, and none
// is a prefix of another. NaN is the largest number and -0.0 equals 0.0;
// inside a nested value NULL is the largest.
func AppendKey(dst []byte, t Type, raw []byte) []byte {
	order := binary.BigEndian
	switch t.Storage() {
	case StoreUint8:
		return append(dst, raw[0])
	case StoreInt32:
		return order.AppendUint32(dst, uint32(Load[int32](raw))^1<<31)
	case StoreInt64:
		return order.AppendUint64(dst, uint64(Load[int64](raw))^1<<63)
	case StoreInt128:
		x := Load[Int128](raw)
		return order.AppendUint64(order.AppendUint64(dst, uint64(x.Hi)^1<<63), x.Lo)
	case StoreFloat32:
		return order.AppendUint64(dst, FloatKey(float64(Load[float32](raw))))
	case StoreFloat64:
		return order.AppendUint64(dst, FloatKey(Load[float64](raw)))
	case StoreSpan:
		s := Load[Span](raw)
		x := Mul64(int64(s.Months)*30+int64(s.Days), MicrosPerDay).Add(Widen(s.Micros))
		return order.AppendUint64(order.AppendUint64(dst, uint64(x.Hi)^1<<63), x.Lo)
	}
	switch {
	case t.IsNested():
		return appendItemsKey(dst, t, raw)
	case t.Kind == KindBigDecimal:
		return appendBigDecimalKey(dst, raw)
	}
	return AppendTextKey(dst, raw)
}

// FloatKey maps f to an integer that sorts as f does.
func FloatKey(f float64) uint64 {
	if f != f {
		return math.MaxUint64
	}
	b := math.Float64bits(f + 0) // Adding zero turns -0.0 into 0.0.
	return b ^ (uint64(int64(b)>>63) | 1<<63)
}

// AppendTextKey appends the key form of a string: its bytes, with 0 and 1
// written as 1 1 and 1 2, and then a 0.
func AppendTextKey(dst, text []byte) []byte {
	if bytes.IndexByte(text, 0) < 0 && bytes.IndexByte(text, 1) < 0 {
		return append(append(dst, text...), 0)
	}
	for _, c := range text {
		if c < 2 {
			dst = append(dst, 1)
			c++
		}
		dst = append(dst, c)
	}
	return append(dst, 0)
}

func appendItemsKey(dst []byte, t Type, items Items) []byte {
	const end, value, null = 0, 1, 2
	for i := range items.Len() {
		if raw, isNull := items.At(i); isNull {
			dst = append(dst, null)
		} else {
			dst = AppendKey(append(dst, value), t.Item(i), raw)
		}
	}
	return append(dst, end)
}

// appendBigDecimalKey writes the sign, the number of whole digits, and the digits.
func appendBigDecimalKey(dst, text []byte) []byte {
	const negative, zero, positive = 0, 1, 2
	digits, isNegative := bytes.CutPrefix(text, []byte("-"))
	whole, fraction, _ := bytes.Cut(digits, []byte("."))
	whole, fraction = bytes.TrimLeft(whole, "0"), bytes.TrimRight(fraction, "0")
	if len(whole)+len(fraction) == 0 {
		return append(dst, zero)
	}
	start := len(dst)
	dst = binary.BigEndian.AppendUint32(append(dst, positive), uint32(len(whole)))
	dst = append(append(append(dst, whole...), fraction...), 0)
	if isNegative {
		for i := start; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
		dst[start] = negative
	}
	return dst
}
