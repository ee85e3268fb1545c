package function

import (
	"math/bits"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// The integer loops wrap around and test nothing. They only OR together the
// operands, whose highest bits nearly always prove that no row overflowed.

func checkedKernel[T int32 | int64](op arithOp, result types.Type) Kernel {
	safeBits := bits.Len64(largestOf(result).Lo+1) - 1
	isSafe := func(x, y uint64) bool {
		if op == opMultiply {
			return bits.Len64(x)+bits.Len64(y) < safeBits
		}
		return bits.Len64(x|y)+1 < safeBits
	}
	return func(out *vector.Vector, args []*vector.Vector) error {
		r, xs, ys := vector.Values[T](out), vector.Values[T](args[0]), vector.Values[T](args[1])
		var x, y T
		switch {
		case len(xs) == len(ys):
			x, y = combineIntegers(op, r, xs, ys)
		case len(ys) == 1:
			x, y = combineWithInteger(op, r, xs, ys[0], false), ys[0]
		default:
			x, y = xs[0], combineWithInteger(op, r, ys, xs[0], true)
		}
		if isSafe(sizeBits(x, xs), sizeBits(y, ys)) {
			return nil
		}
		return findOverflow[T](op, result, args, len(r))
	}
}

// sizeBits returns a number with as many bits as the largest magnitude in values, which OR to all.
func sizeBits[T int32 | int64](all T, values []T) (size uint64) {
	if all >= 0 {
		return uint64(all)
	}
	for _, x := range values {
		size |= magnitudeBits(x)
	}
	return size
}

func combineIntegers[T int32 | int64](op arithOp, r, xs, ys []T) (allX, allY T) {
	xs, ys = xs[:len(r)], ys[:len(r)]
	switch op {
	case opAdd:
		for i, x := range xs {
			y := ys[i]
			r[i], allX, allY = x+y, allX|x, allY|y
		}
	case opSubtract:
		for i, x := range xs {
			y := ys[i]
			r[i], allX, allY = x-y, allX|x, allY|y
		}
	default:
		i := 0
		for ; i < len(r)-3; i += 4 {
			x0, y0, x1, y1 := xs[i], ys[i], xs[i+1], ys[i+1]
			allX, allY = allX|(x0|x1), allY|(y0|y1)
			r[i], r[i+1] = x0*y0, x1*y1
			x0, y0, x1, y1 = xs[i+2], ys[i+2], xs[i+3], ys[i+3]
			allX, allY = allX|(x0|x1), allY|(y0|y1)
			r[i+2], r[i+3] = x0*y0, x1*y1
		}
		for ; i < len(r); i++ {
			r[i], allX, allY = xs[i]*ys[i], allX|xs[i], allY|ys[i]
		}
	}
	return allX, allY
}

func combineWithInteger[T int32 | int64](op arithOp, r, xs []T, c T, constantFirst bool) (all T) {
	switch {
	case op == opMultiply:
		return applyLinear(r, xs, c, 0)
	case op == opAdd:
		return applyLinear(r, xs, 1, c)
	case constantFirst:
		return applyLinear(r, xs, -1, c)
	}
	return applyLinear(r, xs, 1, -c)
}

func applyLinear[T int32 | int64](r, xs []T, factor, offset T) (all T) {
	xs = xs[:len(r)]
	i := 0
	for ; i < len(r)-3; i += 4 {
		x0, x1, x2, x3 := xs[i], xs[i+1], xs[i+2], xs[i+3]
		all |= x0 | x1 | x2 | x3
		r[i], r[i+1], r[i+2], r[i+3] = x0*factor+offset, x1*factor+offset, x2*factor+offset, x3*factor+offset
	}
	for ; i < len(r); i++ {
		r[i], all = xs[i]*factor+offset, all|xs[i]
	}
	return all
}

// findOverflow checks each row exactly.
func findOverflow[T int32 | int64](op arithOp, result types.Type, args []*vector.Vector, rows int) error {
	xs, ys := columnOf[T](args[0]), columnOf[T](args[1])
	highest := int64(largestOf(result).Lo)
	lowest := -highest - int64(bit(result.IsInteger()))
	multiply, subtract := op == opMultiply, op == opSubtract
	for i := range rows {
		x, y := int64(xs.at(i)), int64(ys.at(i))
		exact := types.Widen(x).Add(types.Widen(y))
		if multiply {
			exact = types.Mul64(x, y)
		} else if subtract {
			exact = types.Widen(x).Sub(types.Widen(y))
		}
		if n, ok := exact.Int64(); (!ok || n < lowest || n > highest) && !args[0].IsNull(i) && !args[1].IsNull(i) {
			return overflowAt(result, op, args, i)
		}
	}
	return nil
}

// widenedSum adds or subtracts narrow decimals, whose sum may have 19 digits but fits an int64.
func widenedSum(op arithOp) Kernel {
	sign := 1 - 2*int64(bit(op == opSubtract))
	return func(out *vector.Vector, args []*vector.Vector) error {
		r, xs, ys := vector.Values[types.Int128](out), columnOf[int64](args[0]), columnOf[int64](args[1])
		for i := range r {
			r[i] = types.Widen(xs.values[i&xs.mask] + sign*ys.values[i&ys.mask])
		}
		return nil
	}
}

func widenedProduct(out *vector.Vector, args []*vector.Vector) error {
	r, xs, ys := vector.Values[types.Int128](out), columnOf[int64](args[0]), columnOf[int64](args[1])
	for i := range r {
		r[i] = types.Mul64(xs.values[i&xs.mask], ys.values[i&ys.mask])
	}
	return nil
}

// wideKernel adds, subtracts or multiplies wide decimals.
func wideKernel(op arithOp, result types.Type) Kernel {
	// Any value whose high word is no further than this from zero fits.
	safeHigh := uint64(max(types.Pow10[result.Precision].Hi-1, 0))
	multiply, subtract := op == opMultiply, op == opSubtract
	return func(out *vector.Vector, args []*vector.Vector) error {
		r, xs, ys := vector.Values[types.Int128](out), columnOf[types.Int128](args[0]), columnOf[types.Int128](args[1])
		for i := range r {
			x, y, fits := xs.values[i&xs.mask], ys.values[i&ys.mask], true
			switch {
			case subtract:
				r[i] = x.Sub(y) // A sum that wraps around still has too many digits.
			case !multiply:
				r[i] = x.Add(y)
			case x.Hi == int64(x.Lo)>>63 && y.Hi == int64(y.Lo)>>63:
				r[i] = types.Mul64(int64(x.Lo), int64(y.Lo))
			default:
				r[i], fits = x.Mul(y)
			}
			if !fits || magnitudeBits(r[i].Hi) >= safeHigh && !r[i].FitsPrecision(result.Precision) {
				return overflowAt(result, op, args, i)
			}
		}
		return nil
	}
}

func floatKernel[T float32 | float64](op arithOp) Kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		r, xs, ys := vector.Values[T](out), vector.Values[T](args[0]), vector.Values[T](args[1])
		switch {
		case len(xs) == len(ys):
			combineFloats(op, r, xs, ys)
		case len(ys) == 1:
			combineWithFloat(op, r, xs, ys[0], false)
		default:
			combineWithFloat(op, r, ys, xs[0], true)
		}
		return nil
	}
}

func combineFloats[T float32 | float64](op arithOp, r, xs, ys []T) {
	xs, ys = xs[:len(r)], ys[:len(r)]
	switch op {
	case opAdd:
		for i, x := range xs {
			r[i] = x + ys[i]
		}
	case opSubtract:
		for i, x := range xs {
			r[i] = x - ys[i]
		}
	case opMultiply:
		for i, x := range xs {
			r[i] = x * ys[i]
		}
	default:
		for i, x := range xs {
			r[i] = x / ys[i]
		}
	}
}

func combineWithFloat[T float32 | float64](op arithOp, r, xs []T, c T, constantFirst bool) {
	xs = xs[:len(r)]
	switch {
	case op == opMultiply:
		for i, x := range xs {
			r[i] = x * c
		}
	case op == opDivide && constantFirst:
		for i, x := range xs {
			r[i] = c / x
		}
	case op == opDivide:
		for i, x := range xs {
			r[i] = x / c
		}
	case op == opSubtract && constantFirst:
		for i, x := range xs {
			r[i] = c - x
		}
	default:
		if op == opSubtract {
			c = -c
		}
		for i, x := range xs {
			r[i] = x + c
		}
	}
}

func divisionKernel[T int32 | int64](op arithOp) Kernel {
	modulo := op == opModulo
	return func(out *vector.Vector, args []*vector.Vector) error {
		r, xs, ys := vector.Values[T](out), columnOf[T](args[0]), columnOf[T](args[1])
		if ys.mask == 0 && ys.values[0] > 1 && divideByConstant(r, xs.values, uint64(ys.values[0]), modulo) {
			return nil
		}
		for i := range r {
			switch x, y := xs.values[i&xs.mask], ys.values[i&ys.mask]; {
			case y == 0:
				return divisionByZero(args[0].Value(i).String(), string(op))
			case modulo:
				r[i] = x % y
			case y == -1 && x < 0 && -x < 0:
				return overflowAt(out.Type(), op, args, i)
			default:
				r[i] = x / y
			}
		}
		return nil
	}
}

// divideByConstant multiplies by the divisor's reciprocal. That is exact, and it
// reports true, if no value is negative and each times the divisor fits in 64 bits.
func divideByConstant[T int32 | int64](r, xs []T, divisor uint64, modulo bool) bool {
	reciprocal, all := ^uint64(0)/divisor+1, T(0)
	for i, x := range xs[:len(r)] {
		quotient, _ := bits.Mul64(uint64(x), reciprocal)
		if modulo {
			quotient = uint64(x) - quotient*divisor
		}
		r[i], all = T(quotient), all|x
	}
	return all >= 0 && bits.Len64(uint64(all))+bits.Len64(divisor) <= 64
}

func wideDivisionKernel(op arithOp, t types.Type) Kernel {
	modulo := op == opModulo
	eachRow := try2(func(x, y types.Int128) (types.Int128, error) {
		if y == (types.Int128{}) {
			return y, divisionByZero(string(types.AppendDecimal(nil, x, t.Scale)), string(op))
		}
		quo, rem := x.QuoRem(y)
		if modulo {
			return rem, nil
		}
		return quo, nil
	})
	return func(out *vector.Vector, args []*vector.Vector) error {
		r, xs, ys := vector.Values[types.Int128](out), columnOf[types.Int128](args[0]), columnOf[types.Int128](args[1])
		if y := ys.values[0]; ys.mask == 0 && y.Hi == 0 && y.Lo > 1 && divideWideByConstant(r, xs.values, y.Lo, modulo) {
			return nil
		}
		return eachRow(out, args)
	}
}

// divideWideByConstant is divideByConstant for wide values, which are mostly small.
func divideWideByConstant(r, xs []types.Int128, divisor uint64, modulo bool) bool {
	reciprocal, all := ^uint64(0)/divisor+1, types.Int128{}
	for i, x := range xs[:len(r)] {
		quotient, _ := bits.Mul64(x.Lo, reciprocal)
		if modulo {
			quotient = x.Lo - quotient*divisor
		}
		r[i], all.Lo, all.Hi = types.Int128{Lo: quotient}, all.Lo|x.Lo, all.Hi|x.Hi
	}
	return all.Hi == 0 && bits.Len64(all.Lo)+bits.Len64(divisor) <= 64
}

// signKernel computes abs, or else negates.
func signKernel[T int32 | int64](abs bool) Kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		r, xs, stuck := vector.Values[T](out), vector.Values[T](args[0]), T(0)
		for i, x := range xs[:len(r)] {
			y := -x
			if stuck |= x & y; abs {
				y = max(x, y)
			}
			r[i] = y
		}
		// Only the least integer is negative both ways.
		for i := 0; stuck < 0; i++ {
			if xs[i] < 0 && -xs[i] < 0 {
				return fault.New(fault.Runtime, "overflow: the opposite of %d does not fit in %s", xs[i], out.Type())
			}
		}
		return nil
	}
}
