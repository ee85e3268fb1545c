package expr

import (
	"hash/maphash"
	"math/bits"
	"slices"

	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// maxScanned is the most values that are compared one by one, rather than hashed.
const maxScanned = 4

// setHoldsKeys reports whether IN looks up values of t by their key forms.
func setHoldsKeys(t types.Type) bool {
	s := t.Storage()
	return t.ComparesByKey() || s != types.StoreInt32 && s != types.StoreInt64 && s != types.StoreView
}

func inKernel(e *In) function.Kernel {
	t := e.Arg.Type()
	values := slices.DeleteFunc(slices.Clone(e.Values), func(v types.Value) bool { return v.Null })
	var probe func(out []uint8, v *vector.Vector)
	switch {
	case len(values) == 0:
		probe = func(out []uint8, _ *vector.Vector) { clear(out) }
	case t.Storage() == types.StoreInt32:
		probe = newIntegerSet[int32](values).probe
	case t.Storage() == types.StoreInt64:
		probe = newIntegerSet[int64](values).probe
	default:
		probe = newTextSet(values, setHoldsKeys(t)).probe
	}
	hasNull := len(values) < len(e.Values)
	return func(out *vector.Vector, args []*vector.Vector) error {
		probe(out.Data(), args[0])
		if hasNull {
			valid := out.WritableValidity()
			for i, found := range out.Data() {
				valid[i>>6] &^= uint64(found^1) << (i & 63)
			}
		}
		return nil
	}
}

// tableShift returns the shift that turns a hash into a slot of a sparse table for n values.
func tableShift(n int) uint { return uint(62 - bits.Len(uint(n))) }

func spread(x uint64) uint64 { return x * 0x9e3779b97f4a7c15 }

// integerSet is a few values, repeated to fill few, or else a hash table
// whose empty slots hold one of the values.
type integerSet[T int32 | int64] struct {
	few   [maxScanned]T
	slots []T
	shift uint
}

func newIntegerSet[T int32 | int64](values []types.Value) *integerSet[T] {
	s := &integerSet[T]{shift: tableShift(len(values))}
	for i := range s.few {
		s.few[i] = T(values[i%len(values)].Int64())
	}
	if len(values) > maxScanned {
		s.slots = slices.Repeat(s.few[:1], 1<<(64-s.shift))
		for _, v := range values {
			s.slots[s.find(T(v.Int64()))] = T(v.Int64())
		}
	}
	return s
}

// find returns the slot that holds x, or else the empty one where it would go.
func (s *integerSet[T]) find(x T) int {
	at := int(spread(uint64(x)) >> (s.shift & 63))
	for s.slots[at] != s.few[0] && s.slots[at] != x {
		at = (at + 1) & (len(s.slots) - 1)
	}
	return at
}

func (s *integerSet[T]) probe(out []uint8, v *vector.Vector) {
	xs := vector.Values[T](v)[:len(out)]
	if s.slots == nil {
		a, b, c, d := s.few[0], s.few[1], s.few[2], s.few[3]
		for i, x := range xs {
			out[i] = bit(x == a) | bit(x == b) | bit(x == c) | bit(x == d)
		}
		return
	}
	for i, x := range xs {
		out[i] = bit(s.slots[s.find(x)] == x)
	}
}

// textSet is a hash table of strings.
type textSet struct {
	texts [][]byte // They keep alive what views points at.
	views []vector.View
	slots []uint32 // One more than an index into views, or zero.
	shift uint
	seed  maphash.Seed
}

func newTextSet(values []types.Value, asKeys bool) *textSet {
	s := &textSet{shift: tableShift(len(values)), seed: maphash.MakeSeed()}
	s.slots = make([]uint32, 1<<(64-s.shift))
	for _, v := range values {
		text := v.Raw
		if asKeys {
			text = types.AppendKey(nil, v.Type, v.Raw)
		}
		view := vector.Borrow(text)
		s.texts, s.views = append(s.texts, text), append(s.views, view)
		s.slots[s.find(&view)] = uint32(len(s.views))
	}
	return s
}

// find returns the slot that holds x, or else the empty one where it would go.
func (s *textSet) find(x *vector.View) int {
	hash := spread(spread(x.Head>>32|x.Head<<32) ^ x.Tail)
	if x.Len() > vector.MaxInline {
		hash = maphash.Bytes(s.seed, x.Bytes())
	}
	at := int(hash >> (s.shift & 63))
	for s.slots[at] != 0 && !s.views[s.slots[at]-1].Equal(x) {
		at = (at + 1) & (len(s.slots) - 1)
	}
	return at
}

func (s *textSet) probe(out []uint8, v *vector.Vector) {
	xs := vector.Values[vector.View](v)
	for i := range out {
		out[i] = bit(s.slots[s.find(&xs[i])] != 0)
	}
}
