package function

import (
	"math"
	"math/big"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

var _ = register("Operators", arithmeticOperators)

// arithOp is an operator's symbol.
type arithOp string

const (
	opAdd      arithOp = "+"
	opSubtract arithOp = "-"
	opMultiply arithOp = "*"
	opDivide   arithOp = "/"
	opQuotient arithOp = "//"
	opModulo   arithOp = "%"
)

// The signatures of operators on one type of number.
const (
	twoInts     = "INT, INT -> INT"
	twoLongs    = "LONG, LONG -> LONG"
	twoFloats   = "FLOAT, FLOAT -> FLOAT"
	twoDoubles  = "DOUBLE, DOUBLE -> DOUBLE"
	twoDecimals = "DECIMAL, DECIMAL -> DECIMAL"
)

func arithmeticOperators() []Def {
	var unchanged []Overload
	for _, name := range []string{"INT", "LONG", "DECIMAL", "FLOAT", "DOUBLE", "BIG_DECIMAL"} {
		unchanged = append(unchanged, on(name+" -> "+name, shareArgument).seesNulls())
	}
	doubleDivision := on(twoDoubles, floatKernel[float64](opDivide)).total()
	return []Def{
		{Name: "+", Aliases: []string{"add", "plus"}, Help: "The sum.",
			Overloads: append(ringOverloads(opAdd, aligned((*big.Int).Add)), unchanged...)},
		{Name: "-", Aliases: []string{"subtract", "minus", "sub"}, Help: "The difference.",
			Overloads: ringOverloads(opSubtract, aligned((*big.Int).Sub))},
		{Name: "-", Aliases: []string{"negate"}, Help: "The number with the other sign.", Overloads: signOverloads(false)},
		{Name: "*", Aliases: []string{"multiply", "times", "mult"}, Help: "The product.",
			Overloads: ringOverloads(opMultiply, bigNumber.times)},
		{Name: "/", Help: "The quotient; of integers a DOUBLE, unless integerDivision is set.", Overloads: []Overload{
			onBind(twoInts, bindIntegerSlash), onBind(twoLongs, bindIntegerSlash),
			on(twoFloats, floatKernel[float32](opDivide)).total(), doubleDivision, bigOperator("/", bigNumber.over),
		}},
		{Name: "divide", Aliases: []string{"div"}, Dialect: Pinot, Help: "The quotient as a DOUBLE.", Overloads: []Overload{doubleDivision}},
		{Name: "//", Aliases: []string{"divide"}, Dialect: Standard, Help: "The quotient; of integers cut toward zero.", Overloads: []Overload{
			onBind(twoInts, bindDivision(opQuotient)), onBind(twoLongs, bindDivision(opQuotient)),
			onBind(twoDecimals, bindDivision(opQuotient)),
			on(twoDoubles, try2(func(x, y float64) (float64, error) {
				if y == 0 {
					return 0, divisionByZero(shown(types.Double, types.RawOf(&x)), "//")
				}
				return x / y, nil
			})).failing(),
		}},
		{Name: "%", Aliases: []string{"mod"}, Help: "The remainder, with the sign of the first number.", Overloads: []Overload{
			onBind(twoInts, bindDivision(opModulo)), onBind(twoLongs, bindDivision(opModulo)), onBind(twoDecimals, bindDivision(opModulo)),
			on(twoFloats, map2(func(x, y float32) float32 { return float32(math.Mod(float64(x), float64(y))) })),
			on(twoDoubles, map2(math.Mod)), bigOperator("%", aligned((*big.Int).Rem)),
		}},
	}
}

func ringOverloads(op arithOp, onBig func(a, b bigNumber) bigNumber) []Overload {
	return []Overload{
		on(twoInts, checkedKernel[int32](op, types.Int)).total().failing(),
		on(twoLongs, checkedKernel[int64](op, types.Long)).total().failing(),
		onBind(twoDecimals, func(_ Env, args []Arg, b *Bound) error {
			if op == opMultiply {
				return bindDecimalProduct(args, b)
			}
			return bindDecimalSum(op, args, b)
		}).total(),
		on(twoFloats, floatKernel[float32](op)).total(),
		on(twoDoubles, floatKernel[float64](op)).total(),
		bigOperator(string(op), onBig),
	}
}

func bindDecimalSum(op arithOp, args []Arg, b *Bound) error {
	common := commonDecimal(asDecimal(args[0]), asDecimal(args[1]))
	b.Result = types.Decimal(min(common.Precision+1, types.MaxPrecision), common.Scale)
	b.Args, b.CanFail = []types.Type{common, common}, common.Precision == types.MaxPrecision
	switch {
	case b.Result.Storage() == types.StoreInt64:
		return b.use(checkedKernel[int64](op, b.Result))
	case common.Storage() == types.StoreInt64:
		return b.use(widenedSum(op))
	}
	return b.use(wideKernel(op, b.Result))
}

// As in DuckDB, two narrow decimals have a narrow product even where it might overflow, which is then an error.
func bindDecimalProduct(args []Arg, b *Bound) error {
	x, y := asDecimal(args[0]), asDecimal(args[1])
	precision, scale, limit := x.Precision+y.Precision, x.Scale+y.Scale, types.MaxPrecision
	if scale > types.MaxPrecision {
		return fault.New(fault.Validation, "the product of %s and %s needs %d fractional digits, and a DECIMAL has at most %d; cast one to DOUBLE or BIG_DECIMAL",
			x, y, scale, types.MaxPrecision)
	}
	if max(x.Precision, y.Precision) <= types.MaxNarrowPrecision && scale < types.MaxNarrowPrecision {
		limit = types.MaxNarrowPrecision
	}
	b.Result, b.CanFail = types.Decimal(min(precision, limit), scale), precision > limit
	for i, t := range []types.Type{x, y} {
		if b.Args[i] = t; args[i].Type.Kind == types.KindLong {
			b.Args[i] = types.Long
		}
	}
	switch {
	case b.Result.Storage() == types.StoreInt64:
		return b.use(checkedKernel[int64](opMultiply, b.Result))
	case b.Args[0].Storage() == types.StoreInt64 && b.Args[1].Storage() == types.StoreInt64:
		return b.use(widenedProduct)
	}
	b.Args = []types.Type{types.Decimal(max(x.Precision, longDigits), x.Scale), types.Decimal(max(y.Precision, longDigits), y.Scale)}
	return b.use(wideKernel(opMultiply, b.Result))
}

func bindIntegerSlash(env Env, args []Arg, b *Bound) error {
	if !env.IntegerDivision || !args[0].Type.IsInteger() || !args[1].Type.IsInteger() {
		return errNoMatch
	}
	b.Name = string(opQuotient)
	return bindDivision(opQuotient)(env, args, b)
}

func bindDivision(op arithOp) binder {
	return func(_ Env, args []Arg, b *Bound) error {
		if b.Result.Kind == types.KindDecimal {
			b.Result = commonDecimal(asDecimal(args[0]), asDecimal(args[1]))
			if b.Args = []types.Type{b.Result, b.Result}; op == opQuotient && b.Result.Scale > 0 {
				return errNoMatch
			}
		}
		b.CanFail = true
		if c := args[1].Const; c != nil && !c.Null && isExact(c.Type) {
			if divisor := loadExact(c.Raw); divisor != types.Widen(0) && divisor != types.Widen(-1) {
				b.CanFail, b.Nulls = false, StrictTotal
			}
		}
		switch b.Result.Storage() {
		case types.StoreInt32:
			return b.use(divisionKernel[int32](op))
		case types.StoreInt64:
			return b.use(divisionKernel[int64](op))
		}
		return b.use(wideDivisionKernel(op, b.Result))
	}
}

// signOverloads returns the overloads of abs, or else of negation.
func signOverloads(abs bool) []Overload {
	onWide, onFloat, onBig := types.Int128.Neg, func(x float64) float64 { return -x }, (*big.Int).Neg
	if abs {
		onWide, onFloat, onBig = types.Int128.Abs, math.Abs, (*big.Int).Abs
	}
	return []Overload{
		on("INT -> INT", signKernel[int32](abs)).total().failing(),
		on("LONG -> LONG", signKernel[int64](abs)).total().failing(),
		onBind("DECIMAL -> DECIMAL", func(_ Env, _ []Arg, b *Bound) error {
			if b.Result.Storage() == types.StoreInt64 {
				return b.use(signKernel[int64](abs))
			}
			return b.use(map1(onWide))
		}).total(),
		on("FLOAT -> FLOAT", map1(func(x float32) float32 { return float32(onFloat(float64(x))) })).total(),
		on("DOUBLE -> DOUBLE", map1(onFloat)).total(),
		bigUnary(onBig),
	}
}

func divisionByZero(dividend, symbol string) error {
	return fault.New(fault.Runtime, "division by zero in %s %s 0", dividend, symbol)
}

// overflowAt reports that row i of an operator's arguments has no result of the type t.
func overflowAt(t types.Type, op arithOp, args []*vector.Vector, i int) error {
	return fault.New(fault.Runtime, "overflow: %s %s %s does not fit in %s", args[0].Value(i), op, args[1].Value(i), t)
}
