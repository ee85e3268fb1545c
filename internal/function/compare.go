package function

import (
	"bytes"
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
	return &Bound{Name: "sort_key", Args: []types.Type{t}, Result: types.Bytes,
		New: byRow(func(dst []byte, args []*vector.Vector, i int) ([]byte, error) {
			return types.AppendKey(dst, t, args[0].Raw(i)), nil
		})}
}

var _ = register("Comparison and choice", choiceFunctions)

// form declares a function that package expr turns into a node of its own, by its name.
func form(name, signature, help string, aliases ...string) Def {
	return Def{Name: name, Aliases: aliases, Help: help, Overloads: []Overload{onNew(signature, nil)}}
}

func choiceFunctions() []Def {
	const test = "ANY, ANY -> BOOLEAN"
	return []Def{
		form("coalesce", "T... -> T", "The first argument that is not NULL.", "ifnull", "nvl"),
		form("if", "BOOLEAN, T, T -> T", "The second argument if the first is true, else the third.", "iif"),
		form("nullif", "ANY, ANY -> ANY", "NULL if the arguments are equal, else the first."),
		form("equals", test, "a = b."),
		form("not_equals", test, "a <> b."),
		form("less_than", test, "a < b."),
		form("less_than_or_equal", test, "a <= b."),
		form("greater_than", test, "a > b."),
		form("greater_than_or_equal", test, "a >= b."),
		form("is_distinct_from", test, "a IS DISTINCT FROM b."),
		form("is_not_distinct_from", test, "a IS NOT DISTINCT FROM b."),
		{Name: "is_null", Help: "x IS NULL.", Overloads: []Overload{nullTest(true)}},
		{Name: "is_not_null", Help: "x IS NOT NULL.", Overloads: []Overload{nullTest(false)}},
		{Name: "greatest", Help: "The largest argument, ignoring NULLs.", Overloads: []Overload{extremeArgument(1)}},
		{Name: "least", Help: "The smallest argument, ignoring NULLs.", Overloads: []Overload{extremeArgument(-1)}},
		{Name: "typeof", Help: "The name of the argument's type.", Overloads: []Overload{
			onBind("ANY -> STRING", func(_ Env, args []Arg, b *Bound) error {
				name := types.StringValue(args[0].Type.String())
				return b.use(func(out *vector.Vector, _ []*vector.Vector) error {
					out.SetConstant(name, out.Len())
					return nil
				})
			}).seesNulls(),
		}},
		{Name: "error", Help: "Fails the query with a message.", Overloads: []Overload{
			on("STRING -> NULL", try1(func(message []byte) (bool, error) {
				return false, fault.New(fault.Runtime, "%s", message)
			})).failing().varying(),
		}},
	}
}

func nullTest(want bool) Overload {
	return on("ANY -> BOOLEAN", func(out *vector.Vector, args []*vector.Vector) error {
		for i := range out.Data() {
			out.Data()[i] = bit(args[0].IsNull(i) == want)
		}
		return nil
	}).seesNulls()
}

// extremeArgument picks the argument that compares with the others as sign says.
func extremeArgument(sign int) Overload {
	return onBind("T... -> T", func(_ Env, _ []Arg, b *Bound) error {
		t := b.Result
		switch t.Storage() {
		case types.StoreInt32:
			return b.use(pickExtreme(func(x, y int32) bool { return (x > y) == (sign > 0) }))
		case types.StoreInt64:
			return b.use(pickExtreme(func(x, y int64) bool { return (x > y) == (sign > 0) }))
		case types.StoreFloat64:
			return b.use(pickExtreme(func(x, y float64) bool { return (x > y || x != x) == (sign > 0) }))
		}
		b.New = func() Kernel {
			var key, bestKey []byte
			return byRow(func(dst []byte, args []*vector.Vector, i int) ([]byte, error) {
				var best *vector.Vector
				for _, arg := range args {
					if arg.IsNull(i) {
						continue
					}
					if key = types.AppendKey(key[:0], t, arg.Raw(i)); best == nil || bytes.Compare(key, bestKey) == sign {
						best, key, bestKey = arg, bestKey, key
					}
				}
				if best == nil {
					return dst, errNull
				}
				return append(dst, best.Raw(i)...), nil
			})()
		}
		return nil
	}).seesNulls()
}

func pickExtreme[T int32 | int64 | float64](beats func(x, y T) bool) Kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		best := vector.Values[T](out)
		clear(best)
		found := out.WritableValidity()
		clear(found)
		for _, arg := range args {
			values, nullable := columnOf[T](arg), arg.MayHaveNulls()
			for i := range best {
				if x := values.at(i); !(nullable && arg.IsNull(i)) && (!found.Has(i) || beats(x, best[i])) {
					best[i] = x
					found[i>>6] |= 1 << (i & 63)
				}
			}
		}
		return nil
	}
}
