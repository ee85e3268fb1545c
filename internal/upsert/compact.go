package upsert

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/keyindex"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// move is the compaction of a segment, whose live rows get new numbers in their order.
type move struct {
	to      int64
	deleted vector.Bitmap // Nil until it is done.
}

// move writes rows as a new segment, and tells the index where they went.
func (w *sealer) move(rows format.Table, m *move) error {
	if err := w.to.AddInOrder(w.ctx, rows); err != nil {
		return err
	}
	w.to.Number(m.to)
	mem, keys := w.mem.Child(), w.keeper.Spec.Keys
	defer mem.Close()
	r := &renumbering{index: w.index, next: m.to, mem: mem, batch: batch{hasher: keyindex.Hasher{Seed: w.keeper.seed}, stride: w.index.Stride()}}
	fields, own := slices.Clone(keys.Primary), &consuming.Keys{Delete: -1}
	var compared []types.Field
	if len(keys.Comparison) == 1 {
		fields, compared = append(fields, keys.Comparison[0]), []types.Field{w.keeper.fields[keys.Comparison[0]]}
		own.Comparison = []int{0}
	}
	r.judge = newJudge(own, compared)
	most := min(int(w.to.Budget/2)/(batchBytes(r.stride)+r.bytesEach()), maxPending)
	err := scan(rows, fields, mem, w.to.Budget/4, func(window *window) (bool, error) {
		b, err := window.read(nil)
		if err != nil {
			return false, err
		}
		r.judge.add(&vector.Batch{Cols: b.Cols[len(keys.Primary):], Rows: b.Rows}, r.len(), mem)
		if r.batch.add(&vector.Batch{Cols: b.Cols[:len(keys.Primary)], Rows: b.Rows}, mem); r.len()+vector.MaxRows > most {
			err = r.flush()
		}
		return true, cmp.Or(err, context.Cause(w.ctx))
	})
	if err != nil {
		return err
	}
	return r.flush()
}

// renumbering gives the keys of rows that have moved their new places.
type renumbering struct {
	batch
	judge // Of the comparison column, if there is just one.
	index *keyindex.Index
	next  int64 // The number of the batch's first row.
	mem   *memory.Account
}

func (r *renumbering) flush() error {
	entries := r.sort(r.mem)
	if entries.Len() != r.len() {
		return fault.New(fault.Internal, "a segment of an upsert table has a key twice")
	}
	if keyindex.KeyWords+1+r.judge.words < r.stride { // Of several comparison values, a row need not hold all the latest.
		if err := r.index.Find(entries); err != nil {
			return err
		}
	}
	for i, row := range r.order {
		values := entries.Values(i)
		values[0] = placeOf(r.next + int64(row))
		copy(values[1:], r.compared[int(row)*r.judge.words:][:r.judge.words])
	}
	r.next, r.keys = r.next+int64(r.len()), nil
	return r.index.Put(entries)
}

// hideAgain hides in g the rows of a span that has been written: as it was, or if m is set, compacted.
func (c *cut) hideAgain(s span, m *move, g *generation) {
	var (
		room   memory.Buffer[uint32]
		before []uint32 // The deleted rows before each word of the bitmap.
	)
	defer room.Free(c.mem)
	if m != nil && m.deleted == nil { // It was dropped before its turn.
		return
	} else if m != nil {
		before = room.Resize(c.mem, len(m.deleted))
		sum := 0
		for i, word := range m.deleted {
			before[i], sum = uint32(sum), sum+bits.OnesCount64(word)
		}
	}
	for _, rows := range s.hidden {
		for _, row := range rows {
			number := s.first + int64(row)
			if m != nil {
				number = m.to + int64(row-before[row/64]) - int64(bits.OnesCount64(m.deleted[row/64]&(1<<(row%64)-1)))
			}
			if at := g.spans.find(number); at >= 0 {
				g.hide(at, number)
			}
		}
	}
}
