package function

import (
	"math"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

var _ = register("Numbers", roundingFunctions)

func roundingFunctions() []Def {
	return []Def{
		{Name: "round", Aliases: []string{"round_decimal"}, Help: "x rounded to n fractional digits, halves away from zero.",
			Overloads: roundingOverloads(halfAway, math.Round)},
		{Name: "round_even", Aliases: []string{"round_bankers"}, Help: "x rounded to n fractional digits, halves to the even digit.",
			Overloads: roundingOverloads(halfEven, math.RoundToEven)},
		{Name: "trunc", Aliases: []string{"truncate"}, Help: "x cut toward zero, to n fractional digits.",
			Overloads: roundingOverloads(towardZero, math.Trunc)},
		{Name: "floor", Help: "The largest whole number that is not above x.", Overloads: roundingOverloads(downward, math.Floor)},
		{Name: "ceil", Aliases: []string{"ceiling"}, Help: "The smallest whole number that is not below x.",
			Overloads: roundingOverloads(upward, math.Ceil)},
		{Name: "round", Dialect: Pinot, Help: "x cut toward zero, to a multiple of n.", Overloads: []Overload{
			onBind(twoLongs, func(_ Env, _ []Arg, b *Bound) error {
				b.Name = "round_to_multiple"
				return b.use(try2(func(x, n int64) (int64, error) {
					if n == 0 {
						return 0, fault.New(fault.Runtime, "round cannot cut %d to a multiple of 0; roundDecimal rounds to digits", x)
					}
					return x - x%n, nil
				}))
			}).failing(),
		}},
	}
}

// maxRoundingDigits is further from the point than any number has digits.
const maxRoundingDigits = 2 * maxBigDigits

// digitsAt returns the optional second argument of a rounding function for row i.
func digitsAt(args []*vector.Vector, i int) int {
	if len(args) < 2 {
		return 0
	}
	return int(min(max(types.Load[int64](args[1].Raw(i)), -maxRoundingDigits), maxRoundingDigits))
}

func roundingOverloads(mode rounding, whole func(float64) float64) []Overload {
	exact := func(_ Env, args []Arg, b *Bound) error { return bindExactRounding(mode, args, b) }
	overloads := []Overload{
		onBind("DECIMAL, LONG? -> DECIMAL", exact),
		on("FLOAT, LONG? -> FLOAT", roundFloats[float32](whole)).total(),
		on("DOUBLE, LONG? -> DOUBLE", roundFloats[float64](whole)).total(),
		onNew("BIG_DECIMAL, LONG? -> BIG_DECIMAL", byRow(func(dst []byte, args []*vector.Vector, i int) ([]byte, error) {
			x := loadBig(args[0].Raw(i))
			return x.rescale(min(digitsAt(args, i), x.scale), mode).appendTo(dst)
		})),
	}
	if mode == downward || mode == upward {
		return overloads // As in DuckDB, these make an integer a DOUBLE.
	}
	return append(overloads, onBind("INT, LONG? -> INT", exact), onBind("LONG, LONG? -> LONG", exact))
}

func roundFloats[T float32 | float64](whole func(float64) float64) Kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		r, xs := vector.Values[T](out), columnOf[T](args[0])
		varies := len(args) > 1 && args[1].Form() != vector.Constant
		digits, unit := 0, 1.0
		for i := range r {
			if i == 0 || varies {
				digits = digitsAt(args, i)
				unit = math.Pow10(max(digits, -digits))
			}
			x := float64(xs.values[i&xs.mask])
			var y float64
			if digits >= 0 {
				y = whole(x*unit) / unit
			} else if y = whole(x / unit); y != 0 {
				y *= unit
			}
			if y-y != 0 {
				y = x // Scaling overflowed, so x has no such digits.
			}
			r[i] = T(y)
		}
		return nil
	}
}

// bindExactRounding drops the digits from the type too, if their number is a constant.
func bindExactRounding(mode rounding, args []Arg, b *Bound) error {
	from, least := b.Args[0], -1 // The fewest digits that may be asked for, if not negative.
	if len(args) == 1 {
		least, b.Result.Scale = 0, 0
	} else if c := args[1].Const; c != nil && !c.Null && c.Type.IsInteger() {
		least = int(min(max(c.Int64(), -1), int64(from.Scale)))
		b.Result.Scale = max(least, 0)
	}
	if least == from.Scale {
		return b.use(func(out *vector.Vector, args []*vector.Vector) error {
			copy(out.Data(), args[0].Flat().Data())
			return nil
		})
	}
	to := b.Result
	b.CanFail = least < 0
	b.New = byRow(func(dst []byte, args []*vector.Vector, i int) ([]byte, error) {
		digits := min(digitsAt(args, i), from.Scale)
		x, _ := shiftDigits(loadExact(args[0].Raw(i)), digits-from.Scale, mode)
		x, ok := shiftDigits(x, to.Scale-digits, mode)
		if dst, err := appendExact(dst, to, x, ok); err == nil {
			return dst, nil
		}
		return dst, fault.New(fault.Runtime, "overflow: %s rounded to %d digits does not fit in %s", args[0].Value(i), digits, to)
	})
	return nil
}
