package aggregate

import (
	"cmp"
	"math/bits"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

var extremeDefs = []Def{
	{Name: "min", Aliases: []string{"minLong", "minString"}, Signatures: []string{"x", "x, n"}, MultiValue: true, bind: bindExtreme(false),
		Help: "The smallest value, of any type, or an array of the n smallest."},
	{Name: "max", Aliases: []string{"maxLong", "maxString"}, Signatures: []string{"x", "x, n"}, MultiValue: true, bind: bindExtreme(true),
		Help: "The largest value, of any type, or an array of the n largest. NaN is the largest number."},
	{Name: "minMaxRange", Signatures: []string{"x"}, MultiValue: true, bind: bindRange,
		Help: "The largest number less the smallest, as a DOUBLE."},
	{Name: "bool_and", Aliases: []string{"every"}, Signatures: []string{"condition"}, bind: bindLogic(false),
		Help: "Whether every value is true."},
	{Name: "bool_or", Signatures: []string{"condition"}, bind: bindLogic(true),
		Help: "Whether any value is true."},
}

func bindExtreme(largest bool) func(*call) (*Bound, error) {
	return func(c *call) (*Bound, error) {
		if len(c.args) == 2 {
			return bindFirstFew(c, largest)
		}
		t := c.args[0].Type
		return &Bound{Args: []types.Type{t}, Result: t, IgnoresDuplicates: true, Folder: extremeOf(t, largest)}, nil
	}
}

func bindLogic(largest bool) func(*call) (*Bound, error) {
	return func(c *call) (*Bound, error) {
		t := c.boolean(0)
		return &Bound{Args: []types.Type{t}, Result: t, IgnoresDuplicates: true, Folder: extremeOf(t, largest)}, nil
	}
}

func extremeOf(t types.Type, largest bool) Folder {
	switch t.Storage() {
	case types.StoreUint8:
		return intExtreme[uint8]{extreme[uint8]{types.Boolean, largest}}
	case types.StoreInt32:
		return intExtreme[int32]{extreme[int32]{t, largest}}
	case types.StoreInt64:
		return intExtreme[int64]{extreme[int64]{t, largest}}
	case types.StoreFloat32:
		return floatExtreme[float32]{extreme[float32]{t, largest}}
	case types.StoreFloat64:
		return floatExtreme[float64]{extreme[float64]{t, largest}}
	}
	return &picker{key: newCell(t, 0), largest: largest}
}

// extreme is what the minimum and maximum of machine numbers share. The state
// is the number, then a byte that says whether there is one.
type extreme[T integer | float] struct {
	typ     types.Type
	largest bool
}

// best is an extreme's state. It is longer than the state by its padding, so it is never copied whole.
type best[T integer | float] struct {
	value T
	seen  uint8
}

// offer keeps x if it is better. NaN, the one value unequal to itself, is the largest.
func (s *best[T]) offer(x T, largest bool) {
	v := s.value
	if s.seen == 0 || largest && (x > v || x != x) || !largest && (x < v || v != v) { //nolint:gocritic // NaN tests.
		s.value, s.seen = x, 1
	}
}

func (f extreme[T]) State() []types.Type { return []types.Type{f.typ, types.Boolean} }

func (f extreme[T]) Merge(groups, from []rows.Ref, offset int, _ *memory.Arena) error {
	for i, g := range groups {
		if other := rows.At[best[T]](from[i], offset); other.seen != 0 {
			rows.At[best[T]](g, offset).offer(other.value, f.largest)
		}
	}
	return nil
}

func (extreme[T]) Finish(groups []rows.Ref, offset int, out *vector.Vector) error {
	values := vector.Values[T](out)
	for i, g := range groups {
		s := rows.At[best[T]](g, offset)
		if values[i] = s.value; s.seen == 0 {
			out.SetNull(i)
		}
	}
	return nil
}

func (f extreme[T]) updateValid(groups []rows.Ref, offset int, values []T, valid vector.Bitmap) {
	for i, g := range groups {
		if valid.Has(i) {
			rows.At[best[T]](g, offset).offer(values[i], f.largest)
		}
	}
}

func (f extreme[T]) updateSingleValid(s *best[T], values []T, valid vector.Bitmap) {
	for w, word := range valid[:vector.BitmapWords(len(values))] {
		for ; word != 0; word &= word - 1 {
			if i := w*64 + bits.TrailingZeros64(word); i < len(values) {
				s.offer(values[i], f.largest)
			}
		}
	}
}

// intExtreme updates with conditional moves: in small groups a branch would be a coin toss.
type intExtreme[T integer] struct{ extreme[T] }

func (f intExtreme[T]) Update(groups []rows.Ref, offset int, args []*vector.Vector, _ *memory.Arena) error {
	switch values, valid := vector.Values[T](args[0])[:len(groups)], args[0].Validity(); {
	case valid != nil:
		f.updateValid(groups, offset, values, valid)
	case f.largest:
		for i, g := range groups {
			s, x := rows.At[best[T]](g, offset), int64(values[i])
			v := max(int64(s.value), x)
			if s.seen == 0 {
				v = x
			}
			s.value, s.seen = T(v), 1
		}
	default:
		for i, g := range groups {
			s, x := rows.At[best[T]](g, offset), int64(values[i])
			v := min(int64(s.value), x)
			if s.seen == 0 {
				v = x
			}
			s.value, s.seen = T(v), 1
		}
	}
	return nil
}

func (f intExtreme[T]) UpdateSingle(group rows.Ref, offset int, args []*vector.Vector, count int, _ *memory.Arena) error {
	s, values := rows.At[best[T]](group, offset), vector.Values[T](args[0])[:count]
	if valid := args[0].Validity(); valid != nil {
		f.updateSingleValid(s, values, valid)
		return nil
	}
	if count >= 4 {
		a, b := values[0], values[0]
		if f.largest {
			for ; len(values) >= 4; values = values[4:] {
				a, b = max(a, max(values[0], values[1])), max(b, max(values[2], values[3]))
			}
		} else {
			for ; len(values) >= 4; values = values[4:] {
				a, b = min(a, min(values[0], values[1])), min(b, min(values[2], values[3]))
			}
		}
		s.offer(a, f.largest)
		s.offer(b, f.largest)
	}
	for _, x := range values {
		s.offer(x, f.largest)
	}
	return nil
}

// floatExtreme passes over a value that is plainly no better with one
// comparison, which is false for a NaN on either side.
type floatExtreme[T float] struct{ extreme[T] }

func (f floatExtreme[T]) Update(groups []rows.Ref, offset int, args []*vector.Vector, _ *memory.Arena) error {
	switch values, valid := vector.Values[T](args[0])[:len(groups)], args[0].Validity(); {
	case valid != nil:
		f.updateValid(groups, offset, values, valid)
	case f.largest:
		for i, g := range groups {
			if s := rows.At[best[T]](g, offset); s.seen == 0 || !(values[i] <= s.value) {
				s.offer(values[i], true)
			}
		}
	default:
		for i, g := range groups {
			if s := rows.At[best[T]](g, offset); s.seen == 0 || !(values[i] >= s.value) {
				s.offer(values[i], false)
			}
		}
	}
	return nil
}

func (f floatExtreme[T]) UpdateSingle(group rows.Ref, offset int, args []*vector.Vector, count int, _ *memory.Arena) error {
	s, values := rows.At[best[T]](group, offset), vector.Values[T](args[0])[:count]
	switch valid := args[0].Validity(); {
	case valid != nil:
		f.updateSingleValid(s, values, valid)
	case count == 0:
	case f.largest:
		s.offer(values[0], true)
		for _, x := range values {
			if !(x <= s.value) {
				s.offer(x, true)
			}
		}
	default:
		s.offer(values[0], false)
		for _, x := range values {
			if !(x >= s.value) {
				s.offer(x, false)
			}
		}
	}
	return nil
}

// spread is a minimum and then a maximum. It subtracts LONGs before they become doubles.
type spread[T int64 | float64] struct{ low, high Folder }

const spreadHigh = 9 // Where the maximum's state starts.

func bindRange(c *call) (*Bound, error) {
	t := types.Double
	var f Folder = spread[float64]{extremeOf(t, false), extremeOf(t, true)}
	if c.number(0).IsInteger() {
		t = types.Long
		f = spread[int64]{extremeOf(t, false), extremeOf(t, true)}
	}
	return &Bound{Args: []types.Type{t}, Result: types.Double, IgnoresDuplicates: true, Folder: f}, nil
}

func (f spread[T]) State() []types.Type { return append(f.low.State(), f.high.State()...) }

func (f spread[T]) Update(groups []rows.Ref, offset int, args []*vector.Vector, arena *memory.Arena) error {
	return cmp.Or(f.low.Update(groups, offset, args, arena), f.high.Update(groups, offset+spreadHigh, args, arena))
}

func (f spread[T]) Merge(groups, from []rows.Ref, offset int, arena *memory.Arena) error {
	return cmp.Or(f.low.Merge(groups, from, offset, arena), f.high.Merge(groups, from, offset+spreadHigh, arena))
}

func (spread[T]) Finish(groups []rows.Ref, offset int, out *vector.Vector) error {
	ranges := vector.Values[float64](out)
	for i, g := range groups {
		low, high := rows.At[best[T]](g, offset), rows.At[best[T]](g, offset+spreadHigh)
		if ranges[i] = float64(high.value - low.value); ranges[i] < 0 {
			ranges[i] += 0x1p64 // The difference of two LONGs wrapped.
		}
		if low.seen == 0 {
			out.SetNull(i)
		}
	}
	return nil
}
