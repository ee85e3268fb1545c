package window

import (
	"bytes"
	"cmp"
	"math"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// grouping is the stream's partitions, or its groups of peers.
type grouping struct {
	stream  *stream
	changes changes
	list    *tape // Where each group starts, and last, where the stream ends.
	cursor  *cursor

	// For each row that is being output, where its group starts and ends. The
	// last group's end is at most the rows read so far, until reach finds it.
	starts, ends []int64
	index, start int64 // Of that last group.
	startBuf     memory.Buffer[int64]
	endBuf       memory.Buffer[int64]
}

func (s *stream) newGrouping(keys []int) *grouping {
	list := s.newTape(8)
	return &grouping{stream: s, changes: changes{mem: s.mem, columns: keys}, list: list, cursor: list.newCursor(), index: -1}
}

// write notes the groups that start in b, the stream's next rows. A row that is marked already starts one.
func (g *grouping) write(b *vector.Batch, marks []uint8) {
	g.changes.mark(b, marks)
	s := g.stream
	starts, n := s.numbers.Resize(s.mem, b.Rows), 0
	for i, mark := range marks {
		starts[n] = s.read + int64(i)
		n += int(mark)
	}
	g.list.write(bytesOf(starts[:n]))
}

func (g *grouping) nextStart() int64 {
	if g.index+1 < g.list.count {
		return g.cursor.int64At(g.index + 1)
	}
	return math.MaxInt64
}

// advance moves on to the stream's current rows.
func (g *grouping) advance() {
	s := g.stream
	g.starts, g.ends = g.startBuf.Resize(s.mem, s.rows), g.endBuf.Resize(s.mem, s.rows)
	starts, ends, next := g.starts, g.ends, g.nextStart()
	for i := range starts {
		if s.pos+int64(i) == next {
			g.index, g.start = g.index+1, next
			next = g.nextStart()
		}
		starts[i], ends[i] = g.start, min(next, s.read)
	}
	g.cursor.release(g.index)
}

func never() bool { return false }

// reach reads ahead until the last group ends, or there is enough of it.
func (g *grouping) reach(enough func() bool) {
	for g.index+1 >= g.list.count && !enough() {
		g.stream.readAhead()
	}
	end := min(g.nextStart(), g.stream.read)
	for i := len(g.ends) - 1; i >= 0 && g.starts[i] == g.start && g.ends[i] != end; i-- {
		g.ends[i] = end
	}
}

// changes finds the rows that differ from the row before, over a series of batches.
type changes struct {
	mem     *memory.Account
	columns []int
	last    []*vector.Vector // The row before; nil at the start.
}

// mark sets marks[i] to 1 where row i of b differs.
func (c *changes) mark(b *vector.Batch, marks []uint8) {
	if c.last == nil {
		c.last, marks[0] = vector.NewBatch(exec.Pick(b.Types(), c.columns), c.mem).Cols, 1
	}
	for k, column := range c.columns {
		col, last := b.Cols[column].Flat(), c.last[k]
		if last.Len() == 0 || last.IsNull(0) != col.IsNull(0) || comparer(col.Type())(last.Raw(0), col.Raw(0)) != 0 {
			marks[0] = 1
		}
		markColumn(col, marks)
		if last.Reset(1); col.IsNull(b.Rows - 1) {
			last.SetNull(0)
		} else {
			last.SetRaw(0, col.Raw(b.Rows-1))
		}
	}
}

func markColumn(col *vector.Vector, marks []uint8) {
	switch col.Type().Storage() {
	case types.StoreUint8:
		markValues(vector.Values[uint8](col), marks)
	case types.StoreInt32:
		markValues(vector.Values[int32](col), marks)
	case types.StoreInt64:
		markValues(vector.Values[int64](col), marks)
	case types.StoreFloat32:
		markValues(vector.Values[float32](col), marks)
	case types.StoreFloat64:
		markValues(vector.Values[float64](col), marks)
	case types.StoreInt128, types.StoreSpan:
		markValues(vector.Values[types.Int128](col), marks)
	case types.StoreView:
		views := vector.Values[vector.View](col)
		for i := 1; i < len(views); i++ {
			if marks[i] == 0 && !views[i].Equal(&views[i-1]) {
				marks[i] = 1
			}
		}
	}
	if valid := col.Validity(); valid != nil {
		for i := 1; i < len(marks); i++ {
			marks[i] |= uint8(valid.Bit(i) ^ valid.Bit(i-1))
		}
	}
}

func markValues[T comparable](values []T, marks []uint8) {
	marks = marks[:len(values)]
	for i := 1; i < len(values); i++ {
		var differs uint8
		if a, b := values[i-1], values[i]; a != b && (a == a || b == b) { // NaN is NaN's peer.
			differs = 1
		}
		marks[i] |= differs
	}
}

// comparer returns a function that orders raw forms of t as the sort does.
func comparer(t types.Type) func(a, b []byte) int {
	switch t.Storage() {
	case types.StoreInt32:
		return func(a, b []byte) int { return cmp.Compare(types.Load[int32](a), types.Load[int32](b)) }
	case types.StoreInt64:
		return func(a, b []byte) int { return cmp.Compare(types.Load[int64](a), types.Load[int64](b)) }
	case types.StoreInt128:
		return func(a, b []byte) int { return types.Load[types.Int128](a).Cmp(types.Load[types.Int128](b)) }
	case types.StoreFloat32:
		return compareFloats[float32]
	case types.StoreFloat64:
		return compareFloats[float64]
	case types.StoreUint8, types.StoreSpan, types.StoreView:
	}
	return bytes.Compare
}

func compareFloats[T float32 | float64](a, b []byte) int {
	return cmp.Compare(types.FloatKey(float64(types.Load[T](a))), types.FloatKey(float64(types.Load[T](b))))
}
