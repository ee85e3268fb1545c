package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/big"
	"strings"

	"github.com/spillway-db/spillway/internal/format/parquet/damage"
	"github.com/spillway-db/spillway/internal/format/parquet/encoding"
	"github.com/spillway-db/spillway/internal/format/parquet/meta"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// maxDecimalDigits is the most digits of a DECIMAL, which beyond 38 is read as BIG_DECIMAL.
const maxDecimalDigits = 1000

// conversion fills dst, which was Reset, from as many decoded values. Strings may share src.
type conversion func(l *leaf, dst *vector.Vector, src []byte)

// ordering says which of a column's statistics agree with ORDER BY.
type ordering uint8

const (
	unordered    ordering = iota
	signedOrder           // Any: even the oldest writers compared these rightly.
	definedOrder          // Only those that the footer declares to follow the type's order.
)

// resolve chooses the leaf's type. An annotation that does not fit the physical type is ignored.
func (l *leaf) resolve(exactKind string, binaryAsString bool) {
	widths := [...]int{1, 4, 8, 12, 4, 8, encoding.ViewWidth, l.Length}
	if l.Physical < 0 || int(l.Physical) >= len(widths) || widths[l.Physical] <= 0 {
		damage.Fail("field %q has an unknown type or no length", l.Name)
	}
	l.width, l.order = widths[l.Physical], signedOrder
	switch {
	case l.Logical == meta.Null:
		l.typ, l.convert, l.order = types.Null, toZeros, unordered
	case l.Physical == meta.Boolean:
		l.typ = types.Boolean
	case l.Physical == meta.Float:
		l.typ = types.Float
	case l.Physical == meta.Double:
		l.typ = types.Double
	case l.Physical == meta.Int96:
		l.typ, l.convert, l.order = types.Timestamp, fromInt96, unordered
	case l.Logical == meta.Decimal:
		l.resolveDecimal()
	case l.Physical == meta.Int32:
		l.resolveInt32()
	case l.Physical == meta.Int64:
		l.resolveInt64()
	default:
		l.resolveBytes(exactKind, binaryAsString)
	}
}

func (l *leaf) resolveInt32() {
	switch {
	case l.Logical == meta.Date:
		l.typ = types.Date
	case l.Logical == meta.Time:
		l.typ, l.convert = types.Time, each(func(x int32) int64 { return int64(x) * 1000 })
	case l.Unsigned && l.Bits != 8 && l.Bits != 16:
		l.typ, l.convert, l.order = types.Long, widen[uint32], definedOrder
	default:
		l.typ = types.Int
	}
}

func (l *leaf) resolveInt64() {
	switch {
	case l.Logical == meta.Time || l.Logical == meta.Timestamp:
		if l.typ = types.Timestamp; l.Logical == meta.Time {
			l.typ = types.Time
		}
		switch l.Unit {
		case meta.Millis:
			l.convert = fromMillis
		case meta.Micros:
		case meta.Nanos:
			l.convert = fromNanos
		default:
			damage.Refuse("field %q has a time unit that is not known", l.Name)
		}
	case l.Unsigned:
		l.typ, l.order = types.Decimal(20, 0), definedOrder
		l.convert = each(func(x uint64) types.Int128 { return types.Int128{Lo: x} })
	default:
		l.typ = types.Long
	}
}

func (l *leaf) resolveDecimal() {
	if l.Precision < 1 || l.Scale < 0 || l.Scale > l.Precision || l.Precision > maxDecimalDigits {
		damage.Refuse("field %q is DECIMAL(%d,%d), which is not supported", l.Name, l.Precision, l.Scale)
	}
	l.typ = types.Decimal(min(l.Precision, types.MaxPrecision), min(l.Scale, types.MaxPrecision))
	narrow := l.typ.Storage() == types.StoreInt64
	switch {
	case l.Physical <= meta.Int64 && l.Precision > types.MaxPrecision:
		damage.Fail("field %q has more digits than its type holds", l.Name)
	case l.Physical == meta.Int32 && narrow:
		l.convert = widen[int32]
	case l.Physical == meta.Int32:
		l.convert = each(func(x int32) types.Int128 { return types.Widen(int64(x)) })
	case l.Physical == meta.Int64 && narrow:
	case l.Physical == meta.Int64:
		l.convert = each(types.Widen)
	case l.Precision > types.MaxPrecision:
		l.typ, l.convert, l.order = types.BigDecimal, toBigDecimal, unordered
	default:
		l.convert, l.order = fromBigEndian, definedOrder
	}
}

func (l *leaf) resolveBytes(exactKind string, binaryAsString bool) {
	l.order = definedOrder
	length := 0
	if l.Physical == meta.FixedBytes {
		length, l.convert = l.Length, toViews
	}
	switch {
	case exactKind == types.KindInterval.String() && length == types.Interval.Width():
		l.typ, l.convert, l.order = types.Interval, nil, unordered
	case exactKind == types.KindBigDecimal.String():
		l.typ, l.order = types.BigDecimal, unordered
	case l.Logical == meta.UUID && length == 16:
		l.typ, l.convert = types.String, fromUUID
	case l.Logical == meta.Float16 && length == 2:
		l.typ, l.convert = types.Float, each(fromHalf)
	case l.Logical == meta.Interval && length == 12:
		l.typ, l.order = types.Interval, unordered
		l.convert = each(func(x [3]uint32) types.Span {
			return types.Span{Months: int32(x[0]), Days: int32(x[1]), Micros: int64(x[2]) * 1000}
		})
	case l.Logical == meta.JSON:
		l.typ = types.JSON
	case l.Logical == meta.String || l.Logical == meta.Enum || l.Logical == meta.None && binaryAsString:
		l.typ = types.String
	default:
		if l.typ = types.Bytes; l.Logical != meta.None {
			l.order = unordered
		}
	}
}

// bytesAt returns value i of a column of byte arrays, fixed or not.
func (l *leaf) bytesAt(src []byte, i int) []byte {
	if l.Physical == meta.ByteArray {
		return memory.As[vector.View](src)[i].Bytes()
	}
	return src[i*l.width:][:l.width]
}

func each[From, To any](f func(From) To) conversion {
	return func(_ *leaf, dst *vector.Vector, src []byte) {
		out := vector.Values[To](dst)
		for i, x := range memory.As[From](src) {
			out[i] = f(x)
		}
	}
}

func toZeros(_ *leaf, dst *vector.Vector, _ []byte) { clear(dst.Data()) }

func widen[From int32 | uint32](_ *leaf, dst *vector.Vector, src []byte) {
	out := vector.Values[int64](dst)
	for i, x := range memory.As[From](src) {
		out[i] = int64(x)
	}
}

func fromMillis(_ *leaf, dst *vector.Vector, src []byte) {
	out := vector.Values[int64](dst)
	for i, x := range memory.As[int64](src) {
		if out[i] = x * 1000; x > math.MaxInt64/1000 || x < math.MinInt64/1000 {
			damage.Refuse("a timestamp of %d milliseconds is out of range", x)
		}
	}
}

func fromNanos(_ *leaf, dst *vector.Vector, src []byte) {
	out := vector.Values[int64](dst)
	for i, x := range memory.As[int64](src) {
		out[i] = x/1000 + (x%1000)>>63 // Rounds down, before the epoch too.
	}
}

func fromInt96(_ *leaf, dst *vector.Vector, src []byte) {
	const julianEpoch = 2_440_588
	out := vector.Values[int64](dst)
	for i := range out {
		nanos, day := int64(binary.LittleEndian.Uint64(src[12*i:])), int32(binary.LittleEndian.Uint32(src[12*i+8:]))
		out[i] = (int64(day)-julianEpoch)*types.MicrosPerDay + nanos/1000
	}
}

func fromHalf(x uint16) float32 {
	sign, exponent, fraction := uint32(x>>15)<<31, uint32(x>>10&31), uint32(x&1023)
	switch exponent {
	case 0:
		return math.Float32frombits(sign | math.Float32bits(float32(fraction)/(1<<24)))
	case 31:
		return math.Float32frombits(sign | 0xff<<23 | fraction<<13)
	}
	return math.Float32frombits(sign | (exponent+112)<<23 | fraction<<13)
}

func toViews(l *leaf, dst *vector.Vector, src []byte) {
	views := vector.Values[vector.View](dst)
	for i := range views {
		views[i] = vector.Borrow(src[i*l.width:][:l.width])
	}
}

func fromUUID(_ *leaf, dst *vector.Vector, src []byte) {
	views := vector.Values[vector.View](dst)
	for i := range views {
		text, id := dst.Alloc(36)[:0], src[16*i:]
		for _, n := range [...]int{4, 2, 2, 2} {
			text, id = append(hex.AppendEncode(text, id[:n]), '-'), id[n:]
		}
		views[i] = vector.Borrow(hex.AppendEncode(text, id[:6]))
	}
}

func fromBigEndian(l *leaf, dst *vector.Vector, src []byte) {
	if dst.Width() == 16 {
		out := vector.Values[types.Int128](dst)
		for i := range out {
			out[i] = bigEndian(l.bytesAt(src, i))
		}
		return
	}
	out, i := vector.Values[int64](dst), 0
	if l.Physical == meta.FixedBytes && l.width <= 8 {
		for shift := 64 - 8*l.width; len(src)-i*l.width >= 8; i++ {
			out[i] = int64(binary.BigEndian.Uint64(src[i*l.width:])) >> (shift & 63)
		}
	}
	for ; i < len(out); i++ {
		var fits bool
		if out[i], fits = bigEndian(l.bytesAt(src, i)).Int64(); !fits {
			damage.Fail("a decimal has more digits than its type holds")
		}
	}
}

func bigEndian(b []byte) (x types.Int128) {
	if len(b) == 16 {
		return types.Int128{Lo: binary.BigEndian.Uint64(b[8:]), Hi: int64(binary.BigEndian.Uint64(b))}
	}
	if len(b) > 0 {
		x = types.Widen(int64(int8(b[0])) >> 8)
	}
	for _, digit := range b {
		if x.Hi>>55 != x.Hi>>63 {
			damage.Fail("a decimal has more digits than its type holds")
		}
		x = types.Int128{Lo: x.Lo<<8 | uint64(digit), Hi: x.Hi<<8 | int64(x.Lo>>56)}
	}
	return x
}

func toBigDecimal(l *leaf, dst *vector.Vector, src []byte) {
	var x, modulus big.Int
	for i := range dst.Len() {
		b, sign := l.bytesAt(src, i), ""
		if len(b) > maxDecimalDigits {
			damage.Fail("a decimal has more digits than its type holds")
		}
		if x.SetBytes(b); len(b) > 0 && b[0] >= 0x80 {
			x.Sub(modulus.Lsh(modulus.SetInt64(1), uint(8*len(b))), &x)
			sign = "-"
		}
		digits := x.String()
		digits = strings.Repeat("0", max(l.Scale+1-len(digits), 0)) + digits
		if point := len(digits) - l.Scale; l.Scale > 0 {
			digits = digits[:point] + "." + digits[point:]
		}
		dst.SetRaw(i, []byte(sign+digits))
	}
}
