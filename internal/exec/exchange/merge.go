package exchange

import (
	"cmp"
	"slices"
	"sort"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/runs"
	"github.com/spillway-db/spillway/internal/spool"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// merger interleaves sorted streams of batches. It settles a batch's order on its keys
// alone, and then copies a column at a time. Rows that need no interleaving are not copied.
type merger struct {
	task   *exec.Task
	keys   []runs.Key
	heads  []*head // Those that have rows, by their next one.
	taken  int     // Rows that the next batch has so far.
	merged *vector.Batch
	part   *vector.Batch
}

// head is one stream's current batch.
type head struct {
	reader *spool.Reader
	batch  *vector.Batch
	keys   []keyColumn
	from   int      // Its first row that has not been output.
	next   int      // Its first row that has not been taken.
	places []uint32 // In the next batch, for the rows between those.
	buffer memory.Buffer[uint32]
}

// keyColumn is a key with its rows' scores. Where they are equal, NULLs and wide values may still differ.
type keyColumn struct {
	col    *vector.Vector
	scores []uint64
	buffer memory.Buffer[uint64]
}

func newMerger(t *exec.Task, columns []types.Type, keys []runs.Key) *merger {
	return &merger{task: t, keys: keys, merged: vector.NewBatch(columns, t.Mem), part: vector.NewBatch(columns, t.Mem)}
}

func (m *merger) run(readers []*spool.Reader, out exec.Consumer) error {
	for _, reader := range readers {
		m.heads = slices.Insert(m.heads, 0, &head{reader: reader, keys: make([]keyColumn, len(m.keys))})
		if err := m.refill(); err != nil {
			return err
		}
	}
	for len(m.heads) > 0 {
		h := m.heads[0]
		m.take(h)
		if h.next == h.batch.Rows || m.taken == m.task.BatchRows {
			if err := m.flush(out); err != nil {
				return err
			}
		}
		if h.next < h.batch.Rows {
			m.reorder()
		} else if err := m.refill(); err != nil {
			return err
		}
	}
	return nil
}

// take takes the rows of h, the first head, that come before those of all others.
func (m *merger) take(h *head) {
	count := min(h.batch.Rows-h.next, m.task.BatchRows-m.taken)
	if len(m.heads) > 1 {
		other := m.heads[1]
		after := func(n int) bool { return m.compare(h, h.next+n, other, other.next) > 0 }
		known := 1
		for known < count && !after(min(2*known, count)-1) {
			known = min(2*known, count)
		}
		count = known + sort.Search(min(2*known-1, count)-known, func(n int) bool { return after(known + n) })
	}
	for range count {
		h.places = append(h.places, uint32(m.taken))
		m.taken++
	}
	h.next += count
}

func (m *merger) flush(out exec.Consumer) error {
	rows := m.taken
	m.merged.Reset(rows)
	m.taken = 0
	for _, h := range m.heads {
		if h.from == h.next {
			continue
		}
		places := h.places
		m.part.Slice(h.batch, h.from, h.next)
		if h.from, h.places = h.next, places[:0]; len(places) == rows {
			return out.Push(m.part)
		}
		for c, col := range m.merged.Cols {
			col.Scatter(m.part.Cols[c].Flat(), places)
		}
	}
	return out.Push(m.merged)
}

// refill gives the first head its next batch, and its place among the others.
func (m *merger) refill() (err error) {
	h := m.heads[0]
	if h.batch, err = h.reader.Next(m.task.Ctx); h.batch == nil {
		m.heads = m.heads[1:]
		return err
	}
	h.from, h.next, h.places = 0, 0, h.buffer.Resize(m.task.Mem, h.batch.Rows)[:0]
	for k, key := range m.keys {
		c := &h.keys[k]
		c.col, c.scores = h.batch.Cols[key.Column], c.buffer.Resize(m.task.Mem, h.batch.Rows)
		runs.Score(c.scores, c.col, key)
	}
	m.reorder()
	return nil
}

func (m *merger) reorder() {
	h, i := m.heads[0], 1
	for ; i < len(m.heads) && m.compare(h, h.next, m.heads[i], m.heads[i].next) > 0; i++ {
		m.heads[i-1] = m.heads[i]
	}
	m.heads[i-1] = h
}

func (m *merger) compare(a *head, i int, b *head, j int) int {
	for k, key := range m.keys {
		x, y := &a.keys[k], &b.keys[k]
		if order := cmp.Compare(x.scores[i], y.scores[j]); order != 0 {
			return order
		}
		if xNull, yNull := x.col.IsNull(i), y.col.IsNull(j); xNull != yNull {
			if xNull == key.NullsFirst {
				return -1
			}
			return 1
		}
		if x.col.Width() <= 8 {
			continue
		}
		if order := compareWide(x.col, i, y.col, j); order != 0 && key.Descending {
			return -order
		} else if order != 0 {
			return order
		}
	}
	return 0
}

func compareWide(x *vector.Vector, i int, y *vector.Vector, j int) int {
	if x.HasViews() {
		return vector.Values[vector.View](x)[i].Compare(&vector.Values[vector.View](y)[j])
	}
	return vector.Values[types.Int128](x)[i].Cmp(vector.Values[types.Int128](y)[j])
}
