package function

import (
	"bytes"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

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
		{Name: "nullif", Help: "NULL if the arguments are equal, else the first.", Overloads: []Overload{
			onBind("ANY, ANY -> ANY", bindNullIf).seesNulls(),
		}},
		{Name: "between", Help: "x BETWEEN low AND high.", Overloads: []Overload{onNew("T, T, T -> BOOLEAN", newBetween).seesNulls()}},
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

// bindNullIf converts the first argument itself for the comparison, so that it is computed only once.
func bindNullIf(env Env, args []Arg, b *Bound) error {
	t, other := args[0].Type, args[1].Type
	if c := args[1].Const; c != nil && !c.Null {
		value, err := Comparand(env, args[1], t)
		if err != nil {
			return err
		}
		if place, ok := Place(value, t); ok && place.Exact {
			value.Type = t
		}
		other = value.Type
	}
	common, err := ComparisonType(env, t, other, false)
	if err != nil {
		return err
	}
	b.Args[1], b.Result, b.CanFail = common, t, !alwaysConverts(t, common)
	b.New = func() Kernel {
		convert, keys := caster{pinot: env.Pinot}.converter(t, common), keyOrder{typ: common}
		converts, byKey := !keepsRawForm(t, common), common.ComparesByKey() || common.IsFloating()
		var converted []byte
		return func(out *vector.Vector, args []*vector.Vector) (err error) {
			copy(out.Data(), args[0].Flat().Data())
			for i := range out.Len() {
				x, null := args[0].Raw(i), args[0].IsNull(i)
				if !null && !args[1].IsNull(i) {
					if converts {
						if converted, err = convert(converted[:0], x); err != nil {
							return err
						}
						x = converted
					}
					null = bytes.Equal(x, args[1].Raw(i)) || byKey && keys.compare(x, args[1].Raw(i)) == 0
				}
				if null {
					out.SetNull(i)
				}
			}
			return nil
		}
	}
	return nil
}

// keyOrder compares raw forms of any one type.
type keyOrder struct {
	typ  types.Type
	x, y []byte
}

func (o *keyOrder) compare(x, y []byte) int {
	o.x, o.y = types.AppendKey(o.x[:0], o.typ, x), types.AppendKey(o.y[:0], o.typ, y)
	return bytes.Compare(o.x, o.y)
}

func newBetween() Kernel {
	var keys keyOrder
	return byRow(func(dst []byte, args []*vector.Vector, i int) ([]byte, error) {
		x, low, high := args[0], args[1], args[2]
		keys.typ = x.Type()
		switch {
		case x.IsNull(i):
			return dst, errNull
		case !low.IsNull(i) && keys.compare(x.Raw(i), low.Raw(i)) < 0, !high.IsNull(i) && keys.compare(x.Raw(i), high.Raw(i)) > 0:
			return append(dst, 0), nil
		case low.IsNull(i) || high.IsNull(i):
			return dst, errNull
		}
		return append(dst, 1), nil
	})()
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
			keys := keyOrder{typ: t}
			return byRow(func(dst []byte, args []*vector.Vector, i int) ([]byte, error) {
				var best *vector.Vector
				for _, arg := range args {
					if !arg.IsNull(i) && (best == nil || keys.compare(arg.Raw(i), best.Raw(i)) == sign) {
						best = arg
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
