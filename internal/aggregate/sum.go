package aggregate

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

var sumDefs = []Def{
	{Name: "count", Signatures: []string{"*", "x"}, MultiValue: true, bind: bindCount,
		Help: "The number of rows, or of values that are not NULL."},
	{Name: "distinctCount", Aliases: []string{"distinctCountBitmap", "distinctCountOffHeap", "segmentPartitionedDistinctCount"},
		Signatures: []string{"x"}, MultiValue: true, bind: distinct(bindCount),
		Help: "The exact number of different values."},
	{Name: "count_if", Signatures: []string{"condition"}, bind: bindCountIf,
		Help: "The number of rows where the condition is true; NULL if it is always NULL."},
	{Name: "sum", Aliases: []string{"sumInt", "sumLong"}, Signatures: []string{"x"}, MultiValue: true, bind: bindSum,
		Help: "The total. Integers and decimals add exactly, and a total that does not fit is an error."},
	{Name: "distinctSum", Signatures: []string{"x"}, MultiValue: true, bind: distinct(bindSum),
		Help: "The total of the different values."},
	{Name: "sumPrecision", Signatures: []string{"x", "x, precision", "x, precision, scale"}, bind: bindSumPrecision,
		Help: "The exact total as a BIG_DECIMAL, rounded half to even if a precision is given."},
	{Name: "avg", Aliases: []string{"mean"}, Signatures: []string{"x"}, MultiValue: true, bind: bindAvg,
		Help: "The mean of numbers, dates, times or timestamps."},
	{Name: "distinctAvg", Signatures: []string{"x"}, MultiValue: true, bind: distinct(bindAvg),
		Help: "The mean of the different values."},
}

func bindCountIf(c *call) (*Bound, error) {
	return folded(intSum[uint8]{types.Long}, types.Long, c.boolean(0)), nil
}

func bindSum(c *call) (*Bound, error) {
	in := c.number(0)
	result := types.Decimal(types.MaxPrecision, in.Scale)
	if in.Kind == types.KindInt || in.Kind == types.KindLong && c.env.Pinot {
		result = types.Long
	}
	switch in.Storage() {
	case types.StoreInt32:
		return folded(intSum[int32]{result}, result, in), nil
	case types.StoreInt64:
		return folded(intSum[int64]{result}, result, in), nil
	case types.StoreInt128:
		return folded(wideSum{result: result}, result, in), nil
	case types.StoreFloat32:
		if result = types.Double; c.env.Pinot {
			result = types.Float
		}
		return folded(floatSum[float32]{}, result, in), nil
	case types.StoreFloat64:
		return folded(floatSum[float64]{}, in, in), nil
	}
	return folded(bigSum{scale: keepScale}, in, in), nil
}

func bindAvg(c *call) (*Bound, error) {
	if in := c.args[0].Type; !c.env.Pinot {
		if in.Kind == types.KindDate {
			in = types.Timestamp
		}
		if in.Kind == types.KindTimestamp || in.Kind == types.KindTime {
			return folded(intAvg[int64]{}, in, in), nil
		}
	}
	in := c.number(0)
	unit := math.Pow10(in.Scale)
	switch in.Storage() {
	case types.StoreInt32:
		return folded(intAvg[int32]{unit}, types.Double, in), nil
	case types.StoreInt64:
		return folded(intAvg[int64]{unit}, types.Double, in), nil
	case types.StoreInt128:
		return folded(wideSum{types.Double, unit}, types.Double, in), nil
	case types.StoreFloat32:
		return folded(floatSum[float32]{mean: true}, types.Double, in), nil
	case types.StoreFloat64:
		return folded(floatSum[float64]{mean: true}, types.Double, in), nil
	}
	return folded(bigSum{mean: true, scale: keepScale}, in, in), nil
}

func sumOverflow(result types.Type) error {
	return fault.New(fault.Runtime, "overflow: the sum does not fit %s; cast its argument to DOUBLE or BIG_DECIMAL", result)
}

type integer interface{ uint8 | int32 | int64 }

// totalOf adds up a batch without a carry between rows: the values' high halves
// and their wrapped total together give the low halves' total.
func totalOf[T integer](values []T) types.Int128 {
	var wrapped0, wrapped1, high0, high1 int64
	for ; len(values) >= 4; values = values[4:] {
		a, b, c, d := int64(values[0]), int64(values[1]), int64(values[2]), int64(values[3])
		wrapped0 += a + b
		wrapped1 += c + d
		if unsafe.Sizeof(values[0]) == 8 {
			high0 += a>>32 + b>>32
			high1 += c>>32 + d>>32
		}
	}
	total := types.Widen(wrapped0 + wrapped1)
	if high := high0 + high1; unsafe.Sizeof(values[0]) == 8 {
		total = types.Mul64(high, 1<<32).Add(types.Widen(wrapped0 + wrapped1 - high<<32))
	}
	for _, x := range values {
		total = total.Add(types.Widen(int64(x)))
	}
	return total
}

// intSum adds integers or narrow decimals.
type intSum[T integer] struct{ result types.Type }

// intTotal is a 127-bit sum, which no number of rows can wrap. The lowest bit
// of high says that it has seen a value.
type intTotal struct{ low, high uint64 }

func (s *intTotal) add(low, high, seen uint64) {
	var carry uint64
	s.low, carry = bits.Add64(s.low, low, 0)
	s.high = (s.high + (high+carry)<<1) | seen
}

func (intSum[T]) State() []types.Type { return fields(types.Long, 2) }

func (intSum[T]) Update(groups []rows.Ref, offset int, args []*vector.Vector, _ *memory.Arena) error {
	values, valid := vector.Values[T](args[0])[:len(groups)], args[0].Validity()
	if valid == nil {
		for i, g := range groups {
			x := int64(values[i])
			rows.At[intTotal](g, offset).add(uint64(x), uint64(x>>63), 1)
		}
		return nil
	}
	for i, g := range groups {
		x := int64(values[i])
		rows.At[intTotal](g, offset).add(uint64(x), uint64(x>>63), valid.Bit(i))
	}
	return nil
}

func (intSum[T]) UpdateSingle(group rows.Ref, offset int, args []*vector.Vector, count int, _ *memory.Arena) error {
	if countValid(args[0].Validity(), count) > 0 {
		total := totalOf(vector.Values[T](args[0])[:count])
		rows.At[intTotal](group, offset).add(total.Lo, uint64(total.Hi), 1)
	}
	return nil
}

func (intSum[T]) Merge(groups, from []rows.Ref, offset int, _ *memory.Arena) error {
	for i, g := range groups {
		other := rows.At[intTotal](from[i], offset)
		rows.At[intTotal](g, offset).add(other.low, other.high>>1, other.high&1)
	}
	return nil
}

func (f intSum[T]) Finish(groups []rows.Ref, offset int, out *vector.Vector) error {
	if f.result.Kind == types.KindDecimal {
		totals := vector.Values[types.Int128](out)
		for i, g := range groups {
			// 127 bits hold at most 38 digits.
			s := rows.At[intTotal](g, offset)
			totals[i] = types.Int128{Lo: s.low, Hi: int64(s.high) >> 1}
			if s.high&1 == 0 {
				out.SetNull(i)
			}
		}
		return nil
	}
	totals := vector.Values[int64](out)
	for i, g := range groups {
		s := rows.At[intTotal](g, offset)
		totals[i] = int64(s.low)
		if s.high&1 == 0 {
			out.SetNull(i)
		} else if int64(s.high)>>1 != int64(s.low)>>63 {
			return sumOverflow(f.result)
		}
	}
	return nil
}

// intAvg averages integers or narrow decimals, whose stored value is unit times
// their meaning. With no unit it averages microseconds, to the nearest one.
type intAvg[T integer] struct{ unit float64 }

type intMean struct {
	sum   types.Int128
	count uint64
}

func (s *intMean) add(x types.Int128, count uint64) {
	s.sum = s.sum.Add(x)
	s.count += count
}

func (intAvg[T]) State() []types.Type { return fields(types.Long, 3) }

func (intAvg[T]) Update(groups []rows.Ref, offset int, args []*vector.Vector, _ *memory.Arena) error {
	values, valid := vector.Values[T](args[0])[:len(groups)], args[0].Validity()
	if valid == nil {
		for i, g := range groups {
			rows.At[intMean](g, offset).add(types.Widen(int64(values[i])), 1)
		}
		return nil
	}
	for i, g := range groups {
		rows.At[intMean](g, offset).add(types.Widen(int64(values[i])), valid.Bit(i))
	}
	return nil
}

func (intAvg[T]) UpdateSingle(group rows.Ref, offset int, args []*vector.Vector, count int, _ *memory.Arena) error {
	rows.At[intMean](group, offset).add(totalOf(vector.Values[T](args[0])[:count]), uint64(countValid(args[0].Validity(), count)))
	return nil
}

func (intAvg[T]) Merge(groups, from []rows.Ref, offset int, _ *memory.Arena) error {
	for i, g := range groups {
		other := rows.At[intMean](from[i], offset)
		rows.At[intMean](g, offset).add(other.sum, other.count)
	}
	return nil
}

func (f intAvg[T]) Finish(groups []rows.Ref, offset int, out *vector.Vector) error {
	means, micros := vector.Values[float64](out), vector.Values[int64](out)
	for i, g := range groups {
		switch s := rows.At[intMean](g, offset); {
		case s.count == 0:
			out.SetNull(i)
		case f.unit != 0:
			means[i] = s.sum.Float64() / (float64(s.count) * f.unit)
		default:
			half := types.Mul64(int64(s.count/2), s.sum.Hi>>63|1)
			mean, _ := s.sum.Add(half).QuoRem(types.Int128{Lo: s.count})
			micros[i] = int64(mean.Lo)
		}
	}
	return nil
}

// wideSum adds wide decimals, or if it has a unit, averages them.
type wideSum struct {
	result types.Type
	unit   float64
}

// wideTotal is a 192-bit sum, so that values which cancel may come in any order.
type wideTotal struct{ low, middle, high, count uint64 }

func (s *wideTotal) add(low, middle, high, count uint64) {
	low, carry := bits.Add64(s.low, low, 0)
	middle, carry = bits.Add64(s.middle, middle, carry)
	high, _ = bits.Add64(s.high, high, carry)
	s.low, s.middle, s.high = low, middle, high
	s.count += count
}

func (wideSum) State() []types.Type { return fields(types.Long, 4) }

func (wideSum) Update(groups []rows.Ref, offset int, args []*vector.Vector, _ *memory.Arena) error {
	values, valid := vector.Values[types.Int128](args[0])[:len(groups)], args[0].Validity()
	if valid == nil {
		for i, g := range groups {
			x := values[i]
			rows.At[wideTotal](g, offset).add(x.Lo, uint64(x.Hi), uint64(x.Hi>>63), 1)
		}
		return nil
	}
	for i, g := range groups {
		x := values[i]
		rows.At[wideTotal](g, offset).add(x.Lo, uint64(x.Hi), uint64(x.Hi>>63), valid.Bit(i))
	}
	return nil
}

func (wideSum) UpdateSingle(group rows.Ref, offset int, args []*vector.Vector, count int, _ *memory.Arena) error {
	var low, middle, high, carry uint64
	for _, x := range vector.Values[types.Int128](args[0])[:count] {
		sign := uint64(x.Hi >> 63)
		low, carry = bits.Add64(low, x.Lo, 0)
		middle, carry = bits.Add64(middle, uint64(x.Hi), carry)
		high, _ = bits.Add64(high, sign, carry)
	}
	rows.At[wideTotal](group, offset).add(low, middle, high, uint64(countValid(args[0].Validity(), count)))
	return nil
}

func (wideSum) Merge(groups, from []rows.Ref, offset int, _ *memory.Arena) error {
	for i, g := range groups {
		other := rows.At[wideTotal](from[i], offset)
		rows.At[wideTotal](g, offset).add(other.low, other.middle, other.high, other.count)
	}
	return nil
}

func (f wideSum) Finish(groups []rows.Ref, offset int, out *vector.Vector) error {
	for i, g := range groups {
		s := rows.At[wideTotal](g, offset)
		total := types.Int128{Lo: s.low, Hi: int64(s.middle)}
		wraps := int64(s.high) - total.Hi>>63
		switch {
		case s.count == 0:
			out.SetNull(i)
		case f.unit != 0:
			vector.Values[float64](out)[i] = (total.Float64() + float64(wraps)*0x1p128) / (float64(s.count) * f.unit)
		case wraps != 0 || !total.FitsPrecision(types.MaxPrecision):
			return sumOverflow(f.result)
		default:
			vector.Values[types.Int128](out)[i] = total
		}
	}
	return nil
}

type float interface{ float32 | float64 }

// floatSum adds or averages floating-point numbers, in double precision.
type floatSum[T float] struct{ mean bool }

type floatTotal struct {
	sum   float64
	count uint64
}

func (s *floatTotal) add(x float64, count uint64) {
	s.sum += x
	s.count += count
}

func (floatSum[T]) State() []types.Type { return []types.Type{types.Double, types.Long} }

func (floatSum[T]) Update(groups []rows.Ref, offset int, args []*vector.Vector, _ *memory.Arena) error {
	values, valid := vector.Values[T](args[0])[:len(groups)], args[0].Validity()
	if valid == nil {
		for i, g := range groups {
			rows.At[floatTotal](g, offset).add(float64(values[i]), 1)
		}
		return nil
	}
	for i, g := range groups {
		rows.At[floatTotal](g, offset).add(float64(values[i]), valid.Bit(i))
	}
	return nil
}

func (floatSum[T]) UpdateSingle(group rows.Ref, offset int, args []*vector.Vector, count int, _ *memory.Arena) error {
	total := floatTotalOf(vector.Values[T](args[0])[:count])
	rows.At[floatTotal](group, offset).add(total, uint64(countValid(args[0].Validity(), count)))
	return nil
}

func floatTotalOf[T float](values []T) float64 {
	var a, b, c, d float64
	for ; len(values) >= 8; values = values[8:] {
		a += float64(values[0]) + float64(values[4])
		b += float64(values[1]) + float64(values[5])
		c += float64(values[2]) + float64(values[6])
		d += float64(values[3]) + float64(values[7])
	}
	for _, x := range values {
		a += float64(x)
	}
	return a + b + (c + d)
}

func (floatSum[T]) Merge(groups, from []rows.Ref, offset int, _ *memory.Arena) error {
	for i, g := range groups {
		other := rows.At[floatTotal](from[i], offset)
		rows.At[floatTotal](g, offset).add(other.sum, other.count)
	}
	return nil
}

func (f floatSum[T]) Finish(groups []rows.Ref, offset int, out *vector.Vector) error {
	for i, g := range groups {
		switch s := rows.At[floatTotal](g, offset); {
		case s.count == 0:
			out.SetNull(i)
		case f.mean:
			vector.Values[float64](out)[i] = s.sum / float64(s.count)
		case out.Width() == 4:
			vector.Values[float32](out)[i] = float32(s.sum)
		default:
			vector.Values[float64](out)[i] = s.sum
		}
	}
	return nil
}
