package expr

import (
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// relation writes whether a = b, or whether a < b, to out, with each answer XORed with flip.
// All comparisons are one of these two, swapped or flipped.
type relation func(out []uint8, a, b *vector.Vector, flip uint8)

// The relations of each storage. INTERVAL has none: it compares by key.
var (
	equalities = [...]relation{
		types.StoreUint8: equal[uint8], types.StoreInt32: equal[int32], types.StoreInt64: equal[int64],
		types.StoreInt128: equal[types.Int128], types.StoreFloat32: equalFloats[float32],
		types.StoreFloat64: equalFloats[float64], types.StoreView: equalViews,
	}
	orders = [...]relation{
		types.StoreUint8: less[uint8], types.StoreInt32: less[int32], types.StoreInt64: less[int64],
		types.StoreInt128: lessWide, types.StoreFloat32: lessFloats[float32],
		types.StoreFloat64: lessFloats[float64], types.StoreView: lessViews,
	}
)

func compareKernel(op CompareOp, t types.Type) function.Kernel {
	relate := either(op.isOrdering(), orders, equalities)[t.Storage()]
	first, flip := bit(op == Gt || op == Le), bit(op == Ne || op == Le || op == Ge || op == Distinct)
	return func(out *vector.Vector, args []*vector.Vector) error {
		a, b := args[first], args[1-first]
		relate(out.Data(), a, b, flip)
		if op >= NotDistinct && (a.MayHaveNulls() || b.MayHaveNulls()) {
			// Two NULLs are equal already, being zeros. One NULL differs from any value.
			for i := range out.Len() {
				if a.IsNull(i) != b.IsNull(i) {
					out.Data()[i] = flip
				}
			}
		}
		return nil
	}
}

// operands returns the values of a and b, each with the mask that turns a row into its index.
func operands[T any](a, b *vector.Vector) (xs, ys []T, xMask, yMask int) {
	mask := func(v *vector.Vector) int { return -int(bit(v.Form() != vector.Constant)) }
	return vector.Values[T](a), vector.Values[T](b), mask(a), mask(b)
}

func equal[T comparable](out []uint8, a, b *vector.Vector, flip uint8) {
	if a.Form() == vector.Constant {
		a, b = b, a
	}
	xs, ys := vector.Values[T](a)[:len(out)], vector.Values[T](b)
	if b.Form() == vector.Constant {
		y := ys[0]
		for i, x := range xs {
			out[i] = bit(x == y) ^ flip
		}
		return
	}
	ys = ys[:len(out)]
	for i, x := range xs {
		out[i] = bit(x == ys[i]) ^ flip
	}
}

func less[T uint8 | int32 | int64](out []uint8, a, b *vector.Vector, flip uint8) {
	xs, ys := vector.Values[T](a), vector.Values[T](b)
	switch {
	case b.Form() == vector.Constant:
		y := ys[0]
		for i, x := range xs[:len(out)] {
			out[i] = bit(x < y) ^ flip
		}
	case a.Form() == vector.Constant:
		x := xs[0]
		for i, y := range ys[:len(out)] {
			out[i] = bit(x < y) ^ flip
		}
	default:
		ys = ys[:len(out)]
		for i, x := range xs[:len(out)] {
			out[i] = bit(x < ys[i]) ^ flip
		}
	}
}

func equalFloats[T float32 | float64](out []uint8, a, b *vector.Vector, flip uint8) {
	xs, ys, xMask, yMask := operands[T](a, b)
	if xMask == 0 && !isNaN(xs[0]) || yMask == 0 && !isNaN(ys[0]) {
		equal[T](out, a, b, flip)
		return
	}
	for i := range out {
		x, y := xs[i&xMask], ys[i&yMask]
		out[i] = (bit(x == y) | bit(isNaN(x))&bit(isNaN(y))) ^ flip
	}
}

func lessFloats[T float32 | float64](out []uint8, a, b *vector.Vector, flip uint8) {
	xs, ys, xMask, yMask := operands[T](a, b)
	switch {
	case yMask == 0 && !isNaN(ys[0]):
		y := ys[0]
		for i, x := range xs[:len(out)] {
			out[i] = bit(x < y) ^ flip
		}
	case xMask == 0 && !isNaN(xs[0]):
		x := xs[0]
		for i, y := range ys[:len(out)] {
			out[i] = bit(x >= y) ^ flip ^ 1 // Not x < y, which is false for NaN.
		}
	default:
		for i := range out {
			x, y := xs[i&xMask], ys[i&yMask]
			out[i] = (bit(x >= y) | bit(isNaN(x))) ^ flip ^ 1
		}
	}
}

func isNaN[T float32 | float64](x T) bool { return x != x }

func lessWide(out []uint8, a, b *vector.Vector, flip uint8) {
	xs, ys, xMask, yMask := operands[types.Int128](a, b)
	for i := range out {
		x, y := xs[i&xMask], ys[i&yMask]
		out[i] = (bit(x.Hi < y.Hi) | bit(x.Hi == y.Hi)&bit(x.Lo < y.Lo)) ^ flip
	}
}

func equalViews(out []uint8, a, b *vector.Vector, flip uint8) {
	if a.Form() == vector.Constant {
		a, b = b, a
	}
	xs, ys, _, yMask := operands[vector.View](a, b)
	if y := ys[0]; yMask == 0 && y.Len() <= vector.MaxInline {
		for i, x := range xs[:len(out)] {
			out[i] = bit((x.Head^y.Head)|(x.Tail^y.Tail) == 0) ^ flip
		}
		return
	}
	for i := range out {
		x, y := &xs[i], &ys[i&yMask]
		out[i] = bit(x.Head == y.Head && x.Equal(y)) ^ flip
	}
}

func lessViews(out []uint8, a, b *vector.Vector, flip uint8) {
	xs, ys, xMask, yMask := operands[vector.View](a, b)
	for i := range out {
		out[i] = bit(xs[i&xMask].Compare(&ys[i&yMask]) < 0) ^ flip
	}
}

func negate(out *vector.Vector, args []*vector.Vector) error {
	result := out.Data()
	for i, x := range args[0].Data()[:len(result)] {
		result[i] = x ^ 1
	}
	return nil
}
