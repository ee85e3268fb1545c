package function

import (
	"math"
	"math/big"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// ComparisonType returns the type in which values of a and b compare without
// rounding, where there is one. ordering is false for tests of equality.
func ComparisonType(env Env, a, b types.Type, ordering bool) (types.Type, error) {
	if b.Kind == types.KindString {
		a, b = b, a
	}
	switch {
	case a.Kind == types.KindString && b.Kind != types.KindNull && b.Kind != types.KindJSON && (env.Pinot || !ordering):
		if isExact(b) {
			return types.BigDecimal, nil
		}
		return b, nil
	case a.IsInteger() && b.Kind == types.KindFloat, b.IsInteger() && a.Kind == types.KindFloat:
		return types.Double, nil
	}
	t, ok := commonOfTwo(env, a, b)
	if !ok {
		return t, fault.New(fault.Validation, "cannot compare %s with %s; add a CAST", a, b)
	}
	if t.Kind == types.KindDecimal && isExact(a) && isExact(b) && !(alwaysConverts(a, t) && alwaysConverts(b, t)) {
		return types.BigDecimal, nil
	}
	return t, nil
}

// Comparand returns what a constant means beside values of the type other. A
// text literal is read as their kind of value, with all of its digits.
func Comparand(env Env, constant Arg, other types.Type) (types.Value, error) {
	v := *constant.Const
	switch {
	case env.Pinot && constant.Literal && v.Type.Kind == types.KindDouble:
		// In this dialect a fraction is a DOUBLE, but it stands for the digits written.
		to := types.BigDecimal
		if other.Kind == types.KindFloat {
			to = other
		}
		if meant, err := CastValue(env, v, to); err == nil && other.IsNumeric() {
			return meant, nil
		}
	case !isTextLiteral(constant), other.Kind == types.KindNull, other.Kind == types.KindJSON:
	case isExact(other):
		if exact, err := CastValue(env, v, types.BigDecimal); err == nil {
			return exact, nil
		}
		return CastValue(env, v, other)
	case other.Kind == types.KindDate:
		if exact, err := CastValue(env, v, types.Timestamp); err == nil {
			return exact, nil
		}
		return CastValue(env, v, other)
	default:
		return CastValue(env, v, other)
	}
	return v, nil
}

// Placement says where a constant falls among the values of some type.
type Placement struct {
	Floor types.Value // The largest value that is not above it, or NULL if all are.
	Exact bool        // It equals Floor.
	Max   types.Value // The type's largest value, unless Exact.
}

// Place finds a non-NULL constant among the values of t, if the two compare exactly.
func Place(v types.Value, t types.Type) (Placement, bool) {
	switch {
	case t.Kind == types.KindDate && v.Type.Kind == types.KindTimestamp:
		days, micros := types.SplitTimestamp(v.Int64())
		return Placement{types.FixedValue(t, days), micros == 0, types.FixedValue(t, int32(math.MaxInt32))}, true
	case t.Kind == types.KindFloat && (v.Type.IsInteger() || v.Type.Kind == types.KindDouble):
		double, err := CastValue(Env{}, v, types.Double)
		f := types.Load[float64](double.Raw)
		return Placement{Floor: types.FixedValue(t, float32(f)), Exact: true}, err == nil && float64(float32(f)) == f
	case !isExact(t):
		return Placement{}, false
	}
	x, ok := ratioOf(v)
	if !ok || v.Type.IsFloating() && !t.IsInteger() {
		return Placement{}, false
	}
	x.Mul(x, new(big.Rat).SetInt(bigPow10(t.Scale)))
	value := func(x types.Int128) types.Value { return types.Value{Type: t, Raw: types.RawOf(&x)[:t.Width()]} }
	place := Placement{Floor: types.NullOf(t), Max: value(largestOf(t))}
	floor, ok := types.ParseDecimal(divideBig(x.Num(), x.Denom(), downward).Append(nil, 10), types.MaxPrecision, 0)
	if ok && holdsExact(t, floor) {
		place.Floor, place.Exact = value(floor), x.IsInt()
	} else if x.Sign() > 0 {
		place.Floor = place.Max
	}
	return place, true
}

// ratioOf returns the exact value of a finite number.
func ratioOf(v types.Value) (*big.Rat, bool) {
	switch {
	case v.Type.IsFloating():
		x := new(big.Rat).SetFloat64(loadFloating(v.Raw))
		return x, x != nil
	case v.Type.IsNumeric():
		return new(big.Rat).SetString(v.String())
	}
	return nil, false
}

// BindKey returns the function from values of t to their key forms (see types.AppendKey).
func BindKey(t types.Type) *Bound {
	return &Bound{Name: "sort_key", Args: []types.Type{t}, Result: types.Bytes, Origin: Origin{Args: []Arg{{Type: t}}},
		New: byRow(func(dst []byte, args []*vector.Vector, i int) ([]byte, error) {
			return types.AppendKey(dst, t, args[0].Raw(i)), nil
		})}
}

// BindScaledKey returns the function from integers or decimals to 128 bits at a scale that is not less than theirs.
// One that is too large stops at the limit, so it still compares rightly with any DECIMAL of that scale.
func BindScaledKey(t types.Type, scale int) *Bound {
	factor, limit := types.Pow10[scale-t.Scale], types.Int128{Lo: math.MaxUint64, Hi: math.MaxInt64}
	kernel := func(out *vector.Vector, args []*vector.Vector) error {
		keys, data, width := vector.Values[types.Int128](out), args[0].Data(), t.Width()
		for i := range keys {
			x := loadExact(data[i*width:][:width])
			switch key, fits := x.Mul(factor); {
			case fits:
				keys[i] = key
			case x.Hi < 0:
				keys[i] = limit.Neg()
			default:
				keys[i] = limit
			}
		}
		return nil
	}
	return &Bound{Name: "scaled_key", Args: []types.Type{t}, Result: types.Decimal(types.MaxPrecision, scale), Nulls: StrictTotal, New: func() Kernel { return kernel }}
}
