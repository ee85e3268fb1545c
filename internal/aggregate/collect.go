package aggregate

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

var collectDefs = []Def{
	{Name: "string_agg", Aliases: []string{"listagg", "group_concat"}, Signatures: []string{"x", "x, separator"}, bind: bindStringAgg,
		Help: "The values' text, joined by the separator or a comma."},
	{Name: "array_agg", Aliases: []string{"list"}, Dialect: StandardOnly, Signatures: []string{"x"}, bind: bindArrayAgg,
		Help: "The values as an array, NULLs included."},
	{Name: "arrayAgg", Dialect: PinotOnly, Signatures: []string{"x", "x, type", "x, type, distinct"}, bind: bindArrayAgg,
		Help: "The values as an array. Given a type, they are cast to it and NULLs are left out."},
	{Name: "mode", Signatures: []string{"x", "x, ties"}, bind: bindMode,
		Help: "The most frequent value. ties is 'MIN' (the default), 'MAX' or 'AVG'."},
	{Name: "entropy", Signatures: []string{"x"}, bind: bindEntropy,
		Help: "The entropy of the values' frequencies, in bits."},
	{Name: "histogram", Dialect: StandardOnly, Signatures: []string{"x"}, bind: bindFrequencies,
		Help: "A map from each value to its count."},
	{Name: "histogram", Dialect: PinotOnly, Signatures: []string{"x, edges", "x, low, high, bins"}, bind: bindBins,
		Help: "The count in each bin. A bin includes its lower edge, and the last its upper edge too."},
}

func bindStringAgg(c *call) (*Bound, error) {
	separator := []byte(c.text(1, "separator", ","))
	return gathered(Gatherer{New: func(mem *memory.Account) Collector {
		return &joiner{separator: separator, mem: mem}
	}}, types.String, types.String), nil
}

type joiner struct {
	separator []byte
	mem       *memory.Account
	text      pile[byte] // Each value, with a separator before it.
	count     int64
}

func (j *joiner) Begin(count int64) { j.count = count }

func (j *joiner) Add(args []*vector.Vector, from, to int) error {
	views := vector.Values[vector.View](args[0])[from:to]
	size := len(views) * len(j.separator)
	for i := range views {
		size += views[i].Len()
	}
	if len(j.text.items)+size-len(j.separator) > types.MaxValueBytes {
		return errTooLarge
	}
	room := j.text.extend(j.mem, size)[:0]
	for i := range views {
		room = append(append(room, j.separator...), views[i].Bytes()...)
	}
	return nil
}

func (j *joiner) End(out *vector.Vector, row int) error {
	if j.count == 0 {
		out.SetNull(row)
		return nil
	}
	out.SetRaw(row, j.text.items[len(j.separator):])
	j.text.reset(j.mem)
	return nil
}

// namedType returns the type that Pinot's argument i names, or that of the first argument.
func (c *call) namedType(i int) types.Type {
	if i >= len(c.args) {
		return c.args[0].Type
	}
	name := c.text(i, "type", "STRING")
	t, err := function.ParseTypeName(name, nil)
	if err != nil {
		_ = c.invalid("needs the name of a type as argument %d, not %q", i+1, name)
	}
	return t
}

func bindArrayAgg(c *call) (*Bound, error) {
	t := c.namedType(1)
	b := gathered(Gatherer{KeepsNulls: len(c.args) == 1, New: func(mem *memory.Account) Collector {
		return &lister{list: listBuffer{mem: mem}, limit: math.MaxInt64}
	}}, types.Array(t), t)
	if len(c.args) > 2 {
		c.boolean(2)
		v, ok := c.constant(2, "distinct flag")
		b.Distinct = ok && v.String() != "false" && v.String() != "0"
	}
	return b, nil
}

// bindFirstFew binds min(x, n) and max(x, n).
func bindFirstFew(c *call, largest bool) (*Bound, error) {
	t, n := c.args[0].Type, c.integer(1, "count", 1, 1_000_000, 1)
	return gathered(Gatherer{Sorted: true, New: func(mem *memory.Account) Collector {
		return &lister{list: listBuffer{mem: mem}, limit: int64(n), fromEnd: largest}
	}}, types.Array(t), t), nil
}

// lister lists a group's first values, or its last ones backwards.
type lister struct {
	list    listBuffer
	limit   int64
	fromEnd bool
	skip    int64
}

func (l *lister) Begin(count int64) {
	if l.fromEnd {
		l.skip = max(count-l.limit, 0)
	}
}

func (l *lister) Add(args []*vector.Vector, from, to int) error {
	skipped := min(l.skip, int64(to-from))
	l.skip -= skipped
	v := args[0]
	for i := from + int(skipped); i < to && int64(l.list.count()) < l.limit; i++ {
		if err := l.list.add(v.Raw(i), v.IsNull(i)); err != nil {
			return err
		}
	}
	return nil
}

func (l *lister) End(out *vector.Vector, row int) error {
	l.list.finishAs(out, row, l.fromEnd)
	return nil
}

// tally takes each of a group's different values with its count, in ascending order.
type tally interface {
	add(raw []byte, count, total int64) error
	end(out *vector.Vector, row int)
}

// runCounter finds the runs of equal values in a sorted group, for a tally.
type runCounter struct {
	tally        tally
	compare      func(a, b []byte) int
	mem          *memory.Account
	value        keptValue
	count, total int64
}

func tallied(result, t types.Type, newTally func(*memory.Account) tally) *Bound {
	return gathered(Gatherer{Sorted: true, New: func(mem *memory.Account) Collector {
		return &runCounter{tally: newTally(mem), compare: comparer(t), mem: mem}
	}}, result, t)
}

func (r *runCounter) Begin(count int64) { r.count, r.total = 0, count }

func (r *runCounter) Add(args []*vector.Vector, from, to int) error {
	for i := from; i < to; i++ {
		raw := args[0].Raw(i)
		if r.count == 0 || r.compare(raw, r.value.raw) != 0 {
			if err := r.endRun(); err != nil {
				return err
			}
			r.value.set(raw, r.mem)
		}
		r.count++
	}
	return nil
}

func (r *runCounter) endRun() error {
	count := r.count
	if r.count = 0; count == 0 {
		return nil
	}
	return r.tally.add(r.value.raw, count, r.total)
}

func (r *runCounter) End(out *vector.Vector, row int) error {
	if err := r.endRun(); err != nil {
		return err
	}
	r.tally.end(out, row)
	return nil
}

func bindMode(c *call) (*Bound, error) {
	t, ties := c.args[0].Type, strings.ToUpper(c.text(1, "rule for ties", "MIN"))
	if ties == "AVG" {
		t = c.doubles(1)[0]
	} else if ties != "MIN" && ties != "MAX" {
		return nil, c.invalid("needs 'MIN', 'MAX' or 'AVG' as its rule for ties, not %q", ties)
	}
	return tallied(t, t, func(mem *memory.Account) tally { return &mode{mem: mem, last: ties == "MAX", mean: ties == "AVG"} }), nil
}

type mode struct {
	mem        *memory.Account
	last, mean bool // What to make of ties.
	value      keptValue
	count      int64
	ties       float64
}

func (m *mode) add(raw []byte, count, _ int64) error {
	switch {
	case count > m.count, count == m.count && m.last:
		m.value.set(raw, m.mem)
		m.count, m.ties = count, 1
	case count == m.count && m.mean:
		m.ties++
		interpolate(types.Double, m.value.raw, raw, 1/m.ties)
	}
	return nil
}

func (m *mode) end(out *vector.Vector, row int) {
	if m.count == 0 {
		out.SetNull(row)
	} else {
		out.SetRaw(row, m.value.raw)
	}
	m.count = 0
}

func bindEntropy(c *call) (*Bound, error) {
	return tallied(types.Double, c.args[0].Type, func(*memory.Account) tally { return new(entropy) }), nil
}

type entropy struct{ bits float64 }

func (e *entropy) add(_ []byte, count, total int64) error {
	share := float64(count) / float64(total)
	e.bits -= share * math.Log2(share)
	return nil
}

func (e *entropy) end(out *vector.Vector, row int) {
	vector.Values[float64](out)[row], e.bits = e.bits, 0
}

func bindFrequencies(c *call) (*Bound, error) {
	t := c.args[0].Type
	return tallied(types.Map(t, types.Long), t, func(mem *memory.Account) tally { return &frequencies{listBuffer{mem: mem}} }), nil
}

type frequencies struct{ list listBuffer }

func (f *frequencies) add(raw []byte, count, _ int64) error {
	return cmp.Or(f.list.add(raw, false), f.list.add(types.RawOf(&count), false))
}

func (f *frequencies) end(out *vector.Vector, row int) { f.list.finish(out, row) }

const maxBins = 10_000

// bins counts the values between ascending edges. Its state is a string of the counts, as doubles.
type bins struct {
	sketchState
	edges []float64
}

// binsPadding keeps the start of the state unchanged, and makes it too long to be inline.
const binsPadding = 8

func bindBins(c *call) (*Bound, error) {
	var edges []float64
	if len(c.args) == 4 {
		low, high := c.real(1, "low edge", -math.MaxFloat64, math.MaxFloat64), c.real(2, "high edge", -math.MaxFloat64, math.MaxFloat64)
		count := c.integer(3, "number of bins", 1, maxBins, 1)
		for i := range count {
			edges = append(edges, low+(high-low)*float64(i)/float64(count))
		}
		edges = append(edges, high)
	} else if list, ok := c.constant(1, "edges"); ok && list.Type.Kind == types.KindArray {
		for i := range types.Items(list.Raw).Len() {
			raw, null := types.Items(list.Raw).At(i)
			edges = append(edges, c.parseReal(types.Value{Type: list.Type.Item(0), Null: null, Raw: raw}.String(), "edge", math.Inf(-1), math.Inf(1)))
		}
	}
	if len(edges) < 2 || len(edges) > maxBins+1 || !slices.IsSorted(edges) || edges[0] == edges[len(edges)-1] {
		return nil, c.invalid("needs from 2 to %d edges in ascending order", maxBins+1)
	}
	return folded(bins{edges: edges}, types.Array(types.Double), c.doubles(1)...), nil
}

// counts returns a state's counts, making them if there are none yet.
func (f bins) counts(g rows.Ref, offset int, arena *memory.Arena) []float64 {
	s := sketchAt(g, offset)
	if s.Len() == 0 {
		b := arena.Alloc(binsPadding + 8*(len(f.edges)-1))
		clear(b)
		*s = vector.Borrow(b)
	}
	return memory.As[float64](stringAt(g, offset)[binsPadding:])
}

func (f bins) Update(groups []rows.Ref, offset int, args []*vector.Vector, arena *memory.Arena) error {
	values, valid, last := vector.Values[float64](args[0]), args[0].Validity(), len(f.edges)-1
	for i, g := range groups {
		if x := values[i]; !isNull(valid, i) && f.edges[0] <= x && x <= f.edges[last] {
			bin, onEdge := slices.BinarySearch(f.edges[:last], x)
			if !onEdge {
				bin--
			}
			f.counts(g, offset, arena)[bin]++
		}
	}
	return nil
}

func (f bins) Merge(groups, from []rows.Ref, offset int, arena *memory.Arena) error {
	for i, g := range groups {
		if sketchAt(from[i], offset).Len() > 0 {
			counts := f.counts(g, offset, arena)
			for bin, count := range f.counts(from[i], offset, nil) {
				counts[bin] += count
			}
		}
	}
	return nil
}

func (f bins) Finish(groups []rows.Ref, offset int, out *vector.Vector) error {
	var list types.ItemsBuilder
	zeros := make([]float64, len(f.edges)-1)
	for i, g := range groups {
		counts := zeros
		if sketchAt(g, offset).Len() > 0 {
			counts = f.counts(g, offset, nil)
		}
		for bin := range counts {
			list.Add(types.RawOf(&counts[bin]), false)
		}
		out.SetRaw(i, list.Finish())
	}
	return nil
}
