package aggregate

import (
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// In the pinot dialect the bit_ names are scalar functions of two arguments.
var reduceDefs = []Def{
	{Name: "bit_and", Dialect: StandardOnly, Signatures: []string{"x"}, Help: "The bits that all the integers have.",
		bind: bindBits(func(a, b int64) int64 { return a & b })},
	{Name: "bit_or", Dialect: StandardOnly, Signatures: []string{"x"}, Help: "The bits that any of the integers has.",
		bind: bindBits(func(a, b int64) int64 { return a | b })},
	{Name: "bit_xor", Dialect: StandardOnly, Signatures: []string{"x"}, Help: "The bits that an odd number of the integers have.",
		bind: bindBits(func(a, b int64) int64 { return a ^ b })},
	{Name: "product", Signatures: []string{"x"}, Help: "The product, as a DOUBLE.", bind: func(c *call) (*Bound, error) {
		f := reducer[float64]{extreme[float64]{typ: types.Double}, func(a, b float64) float64 { return a * b }}
		return folded(f, types.Double, c.doubles(1)...), nil
	}},
}

func bindBits(op func(a, b int64) int64) func(*call) (*Bound, error) {
	return func(c *call) (*Bound, error) {
		switch t := c.args[0].Type; t.Kind {
		case types.KindLong:
			return folded(reducer[int64]{extreme[int64]{typ: t}, op}, t, t), nil
		case types.KindInt, types.KindNull:
			narrow := func(a, b int32) int32 { return int32(op(int64(a), int64(b))) }
			return folded(reducer[int32]{extreme[int32]{typ: types.Int}, narrow}, types.Int, types.Int), nil
		}
		c.wrongType(0, "an integer")
		return nil, c.err
	}
}

// reducer folds with an associative operation. Its state and result are as an extreme's.
type reducer[T integer | float] struct {
	extreme[T]
	op func(a, b T) T
}

func (f reducer[T]) fold(s *best[T], x T) {
	if s.seen != 0 {
		x = f.op(s.value, x)
	}
	s.value, s.seen = x, 1
}

func (f reducer[T]) Update(groups []rows.Ref, offset int, args []*vector.Vector, _ *memory.Arena) error {
	values, valid := vector.Values[T](args[0]), args[0].Validity()
	for i, g := range groups {
		if !isNull(valid, i) {
			f.fold(rows.At[best[T]](g, offset), values[i])
		}
	}
	return nil
}

func (f reducer[T]) Merge(groups, from []rows.Ref, offset int, _ *memory.Arena) error {
	for i, g := range groups {
		if other := rows.At[best[T]](from[i], offset); other.seen != 0 {
			f.fold(rows.At[best[T]](g, offset), other.value)
		}
	}
	return nil
}
