package upsert

import (
	"cmp"
	"math"
	"slices"
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/types"
)

// span is the numbers of one segment's rows, whether it is sealed or consuming.
type span struct {
	first, rows int64
	deleted     int64          // By its committed bitmap.
	hidden      segment.Hidden // By one generation. Only the last list grows, and in place.
}

// spans ascend. A number in none of them is that of a row whose segment is gone.
type spans []span

func spansOf(segments []*segment.Segment) (all spans) {
	for _, s := range segments {
		all = append(all, span{first: s.Origin.Row, rows: s.Rows, deleted: s.Deletes.Rows})
	}
	slices.SortFunc(all, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	return all
}

// find returns the span that has a row, or -1.
func (all spans) find(row int64) int {
	if len(all) == 0 {
		return -1
	}
	at := 0
	for n := len(all); n > 1; n -= n / 2 {
		at += n / 2 &^ int((row-all[at+n/2].first)>>63) // No branch, as none could be predicted.
	}
	if s := &all[at]; uint64(row-s.first) >= uint64(s.rows) {
		return -1
	}
	return at
}

// generation is a consuming segment, and the rows that its records have replaced or deleted.
type generation struct {
	first int64 // The number of its first row.
	rows  *consuming.Rows
	spans spans // Every segment of the partition. The last is this one, which has no end until it is cut.
	lists *lists
}

func newGeneration(before spans, first int64, fields []types.Field, mem *memory.Account) *generation {
	l := &lists{mem: mem.Child()}
	l.Arena = memory.NewArena(l.mem)
	l.holders.Store(1)
	return &generation{first, consuming.NewRows(fields, mem), append(before, span{first: first, rows: math.MaxUint32}), l}
}

func (g *generation) next() int64 { return g.first + int64(g.rows.Len()) }

// hide hides a row of the span at.
func (g *generation) hide(at int, row int64) {
	s := &g.spans[at]
	last := len(s.hidden) - 1
	if last < 0 || len(s.hidden[last]) == cap(s.hidden[last]) {
		const least, doublings = 16, 8
		s.hidden = append(s.hidden, memory.As[uint32](g.lists.Alloc(4 * least << min(len(s.hidden), doublings)))[:0])
		last++
	}
	s.hidden[last] = append(s.hidden[last], uint32(row-s.first))
}

func (g *generation) close() {
	g.rows.Close()
	g.lists.release()
}

// lists is the memory of a generation's hidden rows, which views may outlast it in.
type lists struct {
	memory.Arena
	mem     *memory.Account
	holders atomic.Int64
}

func (l *lists) hold() (release func()) {
	l.holders.Add(1)
	return l.release
}

func (l *lists) release() {
	if l.holders.Add(-1) == 0 {
		l.mem.Close()
	}
}
