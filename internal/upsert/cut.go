package upsert

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/keyindex"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/vector"
)

// cut is a generation that is being sealed. Write reads nothing that its keeper still changes.
type cut struct {
	*generation
	keeper *keeper
	mem    *memory.Account // Lasts until the cut is committed.

	snapshot *catalog.Snapshot // Keeps the old rows of partial upserts readable while their segments are rewritten.
	runs     []*keyindex.Run   // The index as it was.
	files    []segment.File    // Those of its first runs; after Write, those of the new index.
	saved    bool              // The last of files is new.
	moves    map[int64]*move   // By the first number of the segment.
	next     int64             // The first number that it leaves to later rows.
}

func (k *keeper) Cut() (consuming.Cut, error) {
	if err := k.Flush(); err != nil {
		return nil, err
	}
	g := k.open
	c := &cut{generation: g, keeper: k, mem: k.Mem.Child(), runs: k.index.Freeze(), files: k.files, moves: map[int64]*move{}, next: g.next()}
	if k.Spec.Keys.Strategies != nil {
		c.snapshot = k.Catalog.Snapshot()
	}
	g.spans[len(g.spans)-1].rows = int64(g.rows.Len())
	var before spans
	bitmapBytes := int64(0)
	for _, s := range g.spans {
		// A row is rewritten only once another has been deleted, so compaction at most doubles what is written.
		if live := s.live(); live > 0 && live < s.rows-live && bitmapBytes < k.Budget/movesShare {
			c.moves[s.first] = &move{to: c.next}
			c.next, bitmapBytes = c.next+live, bitmapBytes+s.rows/8
		}
		if s.hidden = nil; s.rows > 0 {
			before = append(before, s)
		}
	}
	c.next++ // So that no two generations start at one number.
	k.cut, k.open, k.records = c, newGeneration(before, c.next, k.fields, k.Mem), 0
	return c, nil
}

func (s *span) live() int64 { return s.rows - s.deleted - s.hidden.Len() }

func (c *cut) Write(ctx context.Context, to consuming.Sealing) (err error) {
	defer memory.Catch(&err)
	if _, err := to.Table.Open(); err != nil {
		return err
	}
	mem := to.Mem.Child()
	defer mem.Close()
	w := &sealer{cut: c, ctx: ctx, to: to, mem: mem, index: keyindex.New(c.keeper.pending.values(), c.runs, mem)}
	if err := w.addConsuming(); err != nil {
		return err
	}
	for _, s := range to.Sealed {
		if err := w.update(s); err != nil {
			return err
		}
	}
	return w.saveIndex()
}

// sealer is the work of one Write.
type sealer struct {
	*cut
	ctx    context.Context
	to     consuming.Sealing
	mem    *memory.Account
	index  *keyindex.Index // The cut's, and above it the rows that have moved.
	bitmap memory.Buffer[uint64]
}

func (w *sealer) addConsuming() error {
	own := w.spans[len(w.spans)-1]
	if own.live() == 0 {
		return nil
	}
	if m := w.moves[own.first]; m != nil {
		m.deleted = marked(new(memory.Buffer[uint64]), w.cut.mem, own.hidden, 0, own.rows)
		rows, release := w.rows.Table(own.hidden)
		defer release()
		return w.move(rows, m)
	}
	rows, release := w.rows.Table(nil)
	defer release()
	if err := w.to.AddInOrder(w.ctx, rows); err != nil {
		return err
	}
	for _, s := range w.to.Number(own.first) {
		deleted := marked(&w.bitmap, w.mem, own.hidden, s.Origin.Row-own.first, s.Rows)
		if !slices.ContainsFunc(deleted, func(word uint64) bool { return word != 0 }) {
			continue
		}
		if err := w.to.SetDeleted(s, deleted); err != nil {
			return err
		}
	}
	return nil
}

func marked(into *memory.Buffer[uint64], mem *memory.Account, hidden segment.Hidden, first, rows int64) vector.Bitmap {
	deleted := into.Resize(mem, vector.BitmapWords(int(rows)))
	clear(deleted)
	hidden.Mark(deleted, first, rows)
	return deleted
}

// update gives a sealed segment its next bitmap, or rewrites it.
func (w *sealer) update(s *segment.Segment) (err error) {
	at := w.spans.find(s.Origin.Row)
	if at < 0 || w.spans[at].deleted != s.Deletes.Rows {
		return fault.New(fault.Execution, "another owner has changed partition %d of table %q", w.keeper.Partition, w.to.Table.Name)
	}
	hidden, m := w.spans[at].hidden, w.moves[s.Origin.Row]
	rows := segment.NewTable(w.to.Table.Dir(), w.to.Schema, []*segment.Segment{s}).Hiding([]segment.Hidden{hidden})
	if m != nil {
		if m.deleted, err = rows.Deleted(0, new(memory.Buffer[uint64]), w.cut.mem); err != nil {
			return err
		}
		w.to.Remove(s)
		return w.move(rows, m)
	} else if len(hidden) == 0 {
		return nil
	}
	deleted, err := rows.Deleted(0, &w.bitmap, w.mem)
	if err != nil {
		return err
	}
	return w.to.SetDeleted(s, deleted)
}

func (w *sealer) saveIndex() error {
	if w.index.Unsaved() {
		file, err := w.to.CreateFile()
		if err != nil {
			return err
		}
		sealed := spansOf(w.to.Sealed)
		kept, err := w.index.Save(w.ctx, file, func(values []uint64) bool {
			row := rowAt(values[0])
			return row == 0 || row >= w.first || sealed.find(row) >= 0
		})
		written, finishErr := file.Finish()
		if err = cmp.Or(err, finishErr); err != nil {
			return err
		}
		w.files, w.saved = append(w.files[:kept:kept], written), true
	}
	value, err := json.Marshal(state{Seed: w.keeper.seed, Next: w.next})
	w.to.Attach(attachmentName(w.keeper.Partition), func(*catalog.Relation, catalog.Attachment) (catalog.Attachment, error) {
		return catalog.Attachment{Value: value, Files: w.files}, nil
	})
	return err
}

func (c *cut) Committed(now *catalog.Relation) (err error) {
	defer memory.Catch(&err)
	k := c.keeper
	sealed, err := k.sealedIn(now)
	if err != nil {
		return err
	}
	if c.saved {
		kept := len(c.files) - 1
		k.files, k.runs = k.files[:kept:kept], k.runs[:kept:kept]
		if err := k.openRun(now, c.files[kept]); err != nil {
			return err
		}
		k.index.Rebase(k.runs)
		keyindex.CloseAll(c.runs[kept:])
	}
	// Rows that were hidden meanwhile are hidden again, wherever they are now.
	g, old := k.open, k.open.spans
	g.spans = append(spansOf(sealed), old[len(old)-1])
	for _, s := range old[:len(old)-1] {
		if m := c.moves[s.first]; m != nil || s.first == c.first {
			c.hideAgain(s, m, g)
		} else if at := g.spans.find(s.first); at >= 0 {
			g.spans[at].hidden = s.hidden
		}
	}
	c.close()
	k.cut = nil
	return nil
}

func (c *cut) close() {
	if c.snapshot != nil {
		c.snapshot.Close()
	}
	c.generation.close()
	c.mem.Close()
}
