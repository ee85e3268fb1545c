package function

import (
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

var _ = register("Numbers", mathFunctions)

// onDouble declares a function of one DOUBLE. Outside its domain it gives NaN.
func onDouble(name, help string, f func(float64) float64, aliases ...string) Def {
	return Def{Name: name, Aliases: aliases, Help: help, Overloads: []Overload{on("DOUBLE -> DOUBLE", map1(f)).total()}}
}

func onTwoDoubles(name, help string, f func(x, y float64) float64, aliases ...string) Def {
	return Def{Name: name, Aliases: aliases, Help: help, Overloads: []Overload{on(twoDoubles, map2(f)).total()}}
}

func doubleTest(name, help string, f func(float64) bool, aliases ...string) Def {
	return Def{Name: name, Aliases: aliases, Help: help, Overloads: []Overload{on("DOUBLE -> BOOLEAN", map1(f)).total()}}
}

func doubleSource(next func() float64) Overload {
	return on("-> DOUBLE", func(out *vector.Vector, _ []*vector.Vector) error {
		values := vector.Values[float64](out)
		for i := range values {
			values[i] = next()
		}
		return nil
	})
}

func mathFunctions() []Def {
	return []Def{
		{Name: "abs", Aliases: []string{"@"}, Help: "The magnitude.", Overloads: signOverloads(true)},
		{Name: "sign", Help: "-1, 0 or 1 as the number is negative, zero or positive.", Overloads: []Overload{
			on("DOUBLE -> INT", map1(func(x float64) int32 { return int32(bit(x > 0)) - int32(bit(x < 0)) })).total(),
		}},
		onDouble("sqrt", "The square root.", math.Sqrt),
		onDouble("cbrt", "The cube root.", math.Cbrt),
		onDouble("exp", "e to the power of x.", math.Exp),
		onDouble("ln", "The natural logarithm.", math.Log),
		onDouble("log2", "The logarithm to base 2.", math.Log2),
		onDouble("log10", "The logarithm to base 10.", log10),
		{Name: "log", Help: "The logarithm to base 10, or with two arguments to the base of the first.", Overloads: []Overload{
			on("DOUBLE -> DOUBLE", map1(log10)),
			on(twoDoubles, map2(func(base, x float64) float64 { return log10(x) / log10(base) })),
		}},
		{Name: "ln", Aliases: []string{"log"}, Dialect: Pinot, Help: "The natural logarithm.", Overloads: []Overload{on("DOUBLE -> DOUBLE", map1(math.Log))}},
		{Name: "pow", Aliases: []string{"power", "^", "**"}, Help: "x to the power of y.", Overloads: []Overload{on(twoDoubles, map2(power))}},
		onDouble("sin", "The sine of an angle in radians.", math.Sin),
		onDouble("cos", "The cosine.", math.Cos),
		onDouble("tan", "The tangent.", math.Tan),
		onDouble("cot", "The cotangent.", func(x float64) float64 { return 1 / math.Tan(x) }),
		onDouble("asin", "The inverse sine.", math.Asin),
		onDouble("acos", "The inverse cosine.", math.Acos),
		onDouble("atan", "The inverse tangent.", math.Atan),
		onTwoDoubles("atan2", "The angle of the point with coordinates y and x.", math.Atan2),
		onDouble("sinh", "The hyperbolic sine.", math.Sinh),
		onDouble("cosh", "The hyperbolic cosine.", math.Cosh),
		onDouble("tanh", "The hyperbolic tangent.", math.Tanh),
		onDouble("asinh", "The inverse hyperbolic sine.", math.Asinh),
		onDouble("acosh", "The inverse hyperbolic cosine.", math.Acosh),
		onDouble("atanh", "The inverse hyperbolic tangent.", math.Atanh),
		onDouble("degrees", "Radians as degrees.", func(x float64) float64 { return x * (180 / math.Pi) }),
		onDouble("radians", "Degrees as radians.", func(x float64) float64 { return x * (math.Pi / 180) }),
		onDouble("gamma", "The gamma function.", math.Gamma),
		onDouble("lgamma", "The logarithm of the gamma function's magnitude.", func(x float64) float64 { y, _ := math.Lgamma(x); return y }),
		onDouble("sigmoid", "1 / (1 + exp(-x)).", func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }),
		onDouble("even", "The next even number away from zero.", func(x float64) float64 { return math.Copysign(2*math.Ceil(math.Abs(x)/2), x) }),
		onTwoDoubles("hypot", "sqrt(x*x + y*y).", math.Hypot),
		onTwoDoubles("nextafter", "The next DOUBLE after x in the direction of y.", math.Nextafter),
		onTwoDoubles("fdiv", "The quotient, rounded down.", func(x, y float64) float64 { return math.Floor(x / y) }),
		onTwoDoubles("fmod", "The remainder, with the sign of the divisor.", func(x, y float64) float64 { return x - y*math.Floor(x/y) }),
		doubleTest("isnan", "Whether x is NaN.", math.IsNaN),
		doubleTest("isinf", "Whether x is infinite.", func(x float64) bool { return math.IsInf(x, 0) }, "is_infinite"),
		doubleTest("isfinite", "Whether x is neither infinite nor NaN.", func(x float64) bool { return x-x == 0 }),
		doubleTest("signbit", "Whether x has its sign bit set.", math.Signbit),
		{Name: "pi", Help: "The number pi.", Overloads: []Overload{doubleSource(func() float64 { return math.Pi })}},
		{Name: "e", Aliases: []string{"euler"}, Help: "The number e.", Overloads: []Overload{doubleSource(func() float64 { return math.E })}},
		{Name: "random", Aliases: []string{"rand"}, Help: "A random number from 0 up to 1.", Overloads: []Overload{doubleSource(rand.Float64).varying()}},
		{Name: "factorial", Help: "The product of the integers from 1 to n.", Overloads: []Overload{
			onBind("LONG -> DECIMAL", func(_ Env, _ []Arg, b *Bound) error {
				b.Result = types.Decimal(types.MaxPrecision, 0)
				return b.use(try1(factorial))
			}).failing(),
		}},
		{Name: "gcd", Aliases: []string{"greatest_common_divisor"}, Help: "The greatest common divisor.", Overloads: []Overload{
			on(twoLongs, try2(func(x, y int64) (int64, error) { return longResult("gcd", x, y, commonDivisor(x, y)) })).failing(),
		}},
		{Name: "lcm", Aliases: []string{"least_common_multiple"}, Help: "The least common multiple.", Overloads: []Overload{
			on(twoLongs, try2(commonMultiple)).failing(),
		}},
		{Name: "int_div", Help: "The quotient as a LONG, rounded down.", Overloads: []Overload{on(twoLongs, try2(flooredQuotient)).failing(),
			on("DOUBLE, DOUBLE -> LONG", try2(func(x, y float64) (int64, error) {
				q, ok := wholeDoubleToExact(math.Floor(x / y))
				if n, fits := q.Int64(); ok && fits {
					return n, nil
				}
				return 0, fault.New(fault.Runtime, "overflow: int_div(%v, %v) does not fit in LONG", x, y)
			})).failing(),
		}},
		{Name: "width_bucket", Help: "Which of n equal buckets from low to high holds x: 0 below them, n + 1 above.", Overloads: []Overload{
			onNew("DOUBLE, DOUBLE, DOUBLE, INT -> LONG", byRow(widthBucket)).failing(),
		}},
	}
}

// log10 is exact for powers of ten, as math.Log10 is not.
func log10(x float64) float64 {
	y := math.Log10(x)
	if whole := math.Round(y); math.Abs(y-whole) < 1e-12 && math.Pow10(int(whole)) == x {
		return whole
	}
	return y
}

func power(x, y float64) float64 {
	if y == 2 {
		return x * x
	}
	return math.Pow(x, y)
}

func factorial(n int64) (types.Int128, error) {
	const largest = 33 // Whose factorial has no more than 38 digits.
	product := types.Widen(1)
	if n < 0 || n > largest {
		return product, fault.New(fault.Runtime, "factorial takes 0 to %d, not %d", largest, n)
	}
	for ; n > 1; n-- {
		product, _ = product.Mul(types.Widen(n))
	}
	return product, nil
}

func commonDivisor(x, y int64) types.Int128 {
	for y != 0 {
		x, y = y, x%y
	}
	return types.Widen(x).Abs()
}

func commonMultiple(x, y int64) (int64, error) {
	if x == 0 || y == 0 {
		return 0, nil
	}
	multiple, _ := types.Mul64(x, y).Abs().QuoRem(commonDivisor(x, y))
	return longResult("lcm", x, y, multiple)
}

func flooredQuotient(x, y int64) (int64, error) {
	if y == 0 {
		return 0, divisionByZero(strconv.FormatInt(x, 10), "/")
	}
	quo, rem := types.Widen(x).QuoRem(types.Widen(y))
	if rem.Lo != 0 && x^y < 0 {
		quo = quo.Sub(types.Widen(1))
	}
	return longResult("int_div", x, y, quo)
}

func longResult(name string, x, y int64, result types.Int128) (int64, error) {
	n, ok := result.Int64()
	if !ok {
		return 0, fault.New(fault.Runtime, "overflow: %s(%d, %d) does not fit in LONG", name, x, y)
	}
	return n, nil
}

func widthBucket(dst []byte, args []*vector.Vector, i int) ([]byte, error) {
	x, low, high := loadFloating(args[0].Raw(i)), loadFloating(args[1].Raw(i)), loadFloating(args[2].Raw(i))
	buckets := float64(types.Load[int32](args[3].Raw(i)))
	bucket := math.Floor((x-low)*buckets/(high-low)) + 1
	if buckets < 1 || low == high || math.IsNaN(bucket) {
		return dst, fault.New(fault.Runtime, "width_bucket cannot place %v in %v buckets from %v to %v", x, buckets, low, high)
	}
	return appendRawIf(dst, int64(min(max(bucket, 0), buckets+1)), true)
}
