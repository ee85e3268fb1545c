package function

import (
	"math"
	"strconv"

	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// castLoop returns a fast conversion of a whole vector, or nil. If that reports
// false, some value needs the general path.
func castLoop(from, to types.Type) func(out, in *vector.Vector) bool {
	switch {
	case from.Kind == types.KindFloat && to.Kind == types.KindDouble:
		return convertAll[float32, float64]
	case from.Kind == types.KindBoolean && to.Kind == types.KindInt:
		return convertAll[uint8, int32]
	case from.Kind == types.KindTimestamp && to.Kind == types.KindDate:
		return timestampsToDates
	case from.Kind == types.KindDate && to.Kind == types.KindTimestamp:
		return scaleAll[int32, int64](types.MicrosPerDay, math.MaxInt64)
	case !isExact(from):
		return nil
	case from.Storage() == types.StoreInt32:
		return integerCastLoop[int32](from, to)
	case from.Storage() == types.StoreInt64:
		return integerCastLoop[int64](from, to)
	case to.Kind == types.KindDouble:
		return func(out, in *vector.Vector) bool {
			result := vector.Values[float64](out)
			for i, x := range vector.Values[types.Int128](in) {
				result[i] = exactToDouble(x, from.Scale)
			}
			return true
		}
	}
	return nil
}

func integerCastLoop[A int32 | int64](from, to types.Type) func(out, in *vector.Vector) bool {
	shift := to.Scale - from.Scale
	switch {
	case to.Kind == types.KindDouble && from.Scale == 0:
		return convertAll[A, float64]
	case to.Kind == types.KindFloat && from.Scale == 0:
		return convertAll[A, float32]
	case to.Kind == types.KindDouble:
		return func(out, in *vector.Vector) bool {
			result, divisor, seen := vector.Values[float64](out), math.Pow10(from.Scale), uint64(0)
			for i, x := range vector.Values[A](in)[:len(result)] {
				result[i] = float64(x) / divisor
				seen |= magnitudeBits(x)
			}
			return seen < maxExactDouble
		}
	case !isExact(to) || shift < 0 || shift > types.MaxNarrowPrecision:
		return nil
	case from.Kind == types.KindInt && to.Kind == types.KindLong:
		return convertAll[A, int64]
	case to.Storage() == types.StoreInt32:
		return scaleAll[A, int32](1, math.MaxInt32)
	case to.Storage() == types.StoreInt64:
		return scaleAll[A, int64](int64(types.Pow10[shift].Lo), int64(largestOf(to).Lo))
	case !alwaysConverts(from, to):
		return nil
	}
	return func(out, in *vector.Vector) bool {
		result, factor := vector.Values[types.Int128](out), int64(types.Pow10[shift].Lo)
		for i, x := range vector.Values[A](in)[:len(result)] {
			result[i] = types.Mul64(int64(x), factor)
		}
		return true
	}
}

func convertAll[A, R uint8 | int32 | int64 | float32 | float64](out, in *vector.Vector) bool {
	result := vector.Values[R](out)
	for i, x := range vector.Values[A](in)[:len(result)] {
		result[i] = R(x)
	}
	return true
}

// scaleAll multiplies by factor, and reports whether every product's magnitude is within limit.
func scaleAll[A, R int32 | int64](factor, limit int64) func(out, in *vector.Vector) bool {
	bound := limit / factor
	return func(out, in *vector.Vector) bool {
		result, highest := vector.Values[R](out), uint64(0)
		for i, x := range vector.Values[A](in)[:len(result)] {
			result[i] = R(int64(x) * factor)
			highest = max(highest, uint64(int64(x)+bound))
		}
		return highest <= 2*uint64(bound)
	}
}

func timestampsToDates(out, in *vector.Vector) bool {
	result := vector.Values[int32](out)
	for i, x := range vector.Values[int64](in)[:len(result)] {
		result[i], _ = types.SplitTimestamp(x)
	}
	return true
}

// magnitudeBits returns x, or for a negative x one less than its magnitude.
func magnitudeBits[T int32 | int64](x T) uint64 { return uint64(int64(x) ^ int64(x)>>63) }

// maxExactDouble bounds the integers that a DOUBLE holds exactly.
const maxExactDouble = 1 << 53

func exactToDouble(x types.Int128, scale int) float64 {
	if n, ok := x.Int64(); scale == 0 || ok && magnitudeBits(n) < maxExactDouble {
		return x.Float64() / math.Pow10(scale)
	}
	whole, fraction := x.QuoRem(types.Pow10[scale])
	return whole.Float64() + fraction.Float64()/math.Pow10(scale)
}

// largestOf returns the largest unscaled value of an exact type.
func largestOf(t types.Type) types.Int128 {
	switch t.Kind {
	case types.KindInt:
		return types.Widen(math.MaxInt32)
	case types.KindLong:
		return types.Widen(math.MaxInt64)
	}
	return types.Pow10[t.Precision].Sub(types.Widen(1))
}

// holdsExact reports whether the exact type t has the unscaled value x.
func holdsExact(t types.Type, x types.Int128) bool {
	if t.Kind == types.KindDecimal {
		return x.FitsPrecision(t.Precision)
	}
	n, ok := x.Int64()
	return ok && (t.Kind == types.KindLong || n == int64(int32(n)))
}

// loadExact reads the unscaled value of a BOOLEAN, an integer or a DECIMAL.
func loadExact(raw []byte) types.Int128 {
	switch len(raw) {
	case 1:
		return types.Widen(int64(raw[0]))
	case 4:
		return types.Widen(int64(types.Load[int32](raw)))
	case 8:
		return types.Widen(types.Load[int64](raw))
	}
	return types.Load[types.Int128](raw)
}

// appendExact appends the raw form of the unscaled value x, if ok and the exact type t has it.
func appendExact(dst []byte, t types.Type, x types.Int128, ok bool) ([]byte, error) {
	if !ok || !holdsExact(t, x) {
		return dst, errNoValue
	}
	return append(dst, types.RawOf(&x)[:t.Width()]...), nil
}

func loadFloating(raw []byte) float64 {
	if len(raw) == 4 {
		return float64(types.Load[float32](raw))
	}
	return types.Load[float64](raw)
}

// rounding says which way a value goes when digits are dropped.
type rounding uint8

const (
	halfAway rounding = iota
	halfEven
	towardZero
	downward
	upward
)

// movesAway reports whether dropping digits that are not all zero raises the kept part's magnitude.
// half compares the dropped digits' magnitude with half a unit.
func (r rounding) movesAway(negative, odd bool, half int) bool {
	switch r {
	case halfAway:
		return half >= 0
	case halfEven:
		return half > 0 || half == 0 && odd
	}
	return r == downward && negative || r == upward && !negative
}

// shiftDigits returns x times ten to the power of digits, and whether that fits.
func shiftDigits(x types.Int128, digits int, mode rounding) (types.Int128, bool) {
	switch {
	case x == types.Int128{}:
		return x, true
	case digits > types.MaxPrecision:
		return x, false
	case digits >= 0:
		return x.Mul(types.Pow10[digits])
	}
	kept, dropped, half := types.Int128{}, x, -1
	if digits >= -types.MaxPrecision {
		unit := types.Pow10[-digits]
		kept, dropped = x.QuoRem(unit)
		half = dropped.Abs().Cmp(unit.Sub(dropped.Abs()))
	}
	if dropped != (types.Int128{}) && mode.movesAway(x.Hi < 0, kept.Lo&1 == 1, half) {
		kept = kept.Add(types.Widen(x.Hi>>63 | 1))
	}
	return kept, true
}

// wholeDoubleToExact converts a DOUBLE that has no fraction.
func wholeDoubleToExact(f float64) (types.Int128, bool) {
	size := math.Abs(f)
	if !(size < 0x1p127) {
		return types.Int128{}, false
	}
	hi := math.Floor(size / 0x1p64)
	x := types.Int128{Hi: int64(hi), Lo: uint64(size - hi*0x1p64)}
	if f < 0 {
		x = x.Neg()
	}
	return x, true
}

// roundingTo returns how a cast to the exact type to drops digits.
func (c caster) roundingTo(to types.Type) rounding {
	if c.pinot && to.IsInteger() {
		return towardZero
	}
	return halfAway
}

func (c caster) betweenNumbers(from, to types.Type) converter {
	switch {
	case from.Kind == types.KindBigDecimal && to.Kind == types.KindBoolean:
		return func(dst, raw []byte) ([]byte, error) {
			return append(dst, bit(loadBig(raw).unscaled.Sign() != 0)), nil
		}
	case from.Kind == types.KindBigDecimal:
		return c.fromText(to)
	case from.IsFloating():
		return c.fromFloating(from, to)
	}
	mode := c.roundingTo(to)
	return func(dst, raw []byte) ([]byte, error) {
		x := loadExact(raw)
		switch to.Kind {
		case types.KindBoolean:
			return append(dst, bit(x != types.Int128{})), nil
		case types.KindFloat:
			return appendRawIf(dst, float32(exactToDouble(x, from.Scale)), true)
		case types.KindDouble:
			return appendRawIf(dst, exactToDouble(x, from.Scale), true)
		case types.KindBigDecimal:
			return types.AppendDecimal(dst, x, from.Scale), nil
		}
		x, ok := shiftDigits(x, to.Scale-from.Scale, mode)
		return appendExact(dst, to, x, ok)
	}
}

func (c caster) fromFloating(from, to types.Type) converter {
	round, factor := math.Round, math.Pow10(to.Scale)
	if c.roundingTo(to) == towardZero {
		round = math.Trunc
	} else if to.IsInteger() {
		round = math.RoundToEven
	}
	return func(dst, raw []byte) ([]byte, error) {
		f := loadFloating(raw)
		switch to.Kind {
		case types.KindBoolean:
			return append(dst, bit(f != 0)), nil
		case types.KindFloat:
			return appendRawIf(dst, float32(f), math.IsInf(f, 0) || !math.IsInf(float64(float32(f)), 0))
		case types.KindDouble:
			return appendRawIf(dst, f, true)
		case types.KindBigDecimal:
			if math.IsNaN(f) || math.IsInf(f, 0) {
				return dst, errNoValue
			}
			return strconv.AppendFloat(dst, f+0, 'f', -1, 8*from.Width()), nil
		}
		x, ok := wholeDoubleToExact(round(f * factor))
		return appendExact(dst, to, x, ok)
	}
}
