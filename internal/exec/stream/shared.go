package stream

import (
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/spool"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Into returns the step that ends a pipeline in a spool, in order.
func Into(to *spool.Spool, stats *opstats.Node) exec.Step {
	return exec.Step{Stats: stats, Order: exec.KeepOrder, Open: func(t *exec.Task, _ exec.Consumer) (exec.Consumer, error) {
		w := to.NewWriter(t.Mem)
		w.Block = t.Wait
		return spooler{w}, nil
	}}
}

type spooler struct{ *spool.Writer }

func (s spooler) Push(b *vector.Batch) error { return s.Write(b) }
func (s spooler) Finish() error              { return s.Flush() }

// From returns the source that reads a finished spool, in order, and leaves it in place.
func From(rows *spool.Spool, stats *opstats.Node) exec.Source {
	var next atomic.Int64
	pages := rows.Pages()
	return exec.Source{Stats: stats, Workers: pages, Ordered: true, Produce: func(t *exec.Task, out exec.Consumer) error {
		reader := rows.NewReader(t.Mem)
		defer reader.Close()
		for page := range exec.Claims(&next, pages) {
			if err := t.Morsel(page); err != nil {
				return err
			}
			reader.Seek(page, page+1)
			if err := reader.Each(t.Ctx, out.Push); err != nil {
				return err
			}
		}
		return nil
	}}
}

// Shared is the rows that a With or Recursive holds for the scans below it.
type Shared struct {
	Types []types.Type
	rows  *spool.Spool
}

const minCompactPages = 16

// compact rewrites the rows in full batches. Each round of a recursion adds a page, however few its rows, and every later round reads them all.
func (s *Shared) compact(q *exec.Query, mem *memory.Account, stats *opstats.Node) error {
	old := s.rows
	defer old.Release()
	s.rows = spool.New(s.Types, mem)
	return q.Drive(exec.Source{Stats: stats, Produce: func(t *exec.Task, _ exec.Consumer) error {
		reader, writer, full := old.NewReader(t.Mem), s.rows.NewWriter(t.Mem), vector.NewBatch(s.Types, t.Mem)
		defer reader.Close()
		filled := 0
		full.Reset(t.BatchRows)
		write := func() error {
			full.Truncate(filled)
			err := writer.Write(full)
			full.Reset(t.BatchRows)
			filled = 0
			return err
		}
		err := reader.Each(t.Ctx, func(b *vector.Batch) error {
			if b.Rows > t.BatchRows/8 || b.LongBytes() > vector.MaxBytes/8 {
				return writer.Write(b)
			}
			for c, col := range b.Cols {
				for row := range b.Rows {
					if col.IsNull(row) {
						full.Cols[c].SetNull(filled + row)
					} else {
						full.Cols[c].SetRaw(filled+row, col.Raw(row))
					}
				}
			}
			if filled += b.Rows; filled > t.BatchRows/2 || full.CopiedBytes() > vector.MaxBytes/8 {
				return write()
			}
			return nil
		})
		if err != nil {
			return err
		}
		if err := write(); err != nil {
			return err
		}
		return writer.Flush()
	}}, nil)
}

// SharedScan outputs shared rows.
type SharedScan struct {
	Shared *Shared
	Stats  *opstats.Node
}

// Run implements exec.Node.
func (s *SharedScan) Run(q *exec.Query, out *exec.Pipe) error {
	return q.Drive(From(s.Shared.rows, s.Stats), out)
}

// With computes Definition once, then outputs the rows of Body.
type With struct {
	Shared           *Shared
	Definition, Body exec.Node
	Stats            *opstats.Node
}

// Run implements exec.Node.
func (w *With) Run(q *exec.Query, out *exec.Pipe) error {
	mem := q.Account(w.Stats)
	defer mem.Close()
	w.Shared.rows = spool.New(w.Shared.Types, mem)
	if err := q.Feed(w.Definition, Into(w.Shared.rows, w.Stats), nil); err != nil {
		return err
	}
	return (&Union{Inputs: []exec.Node{w.Body}, Stats: w.Stats}).Run(q, out)
}

// Recursive outputs the rows of Seed, then those of Step until it gives none.
type Recursive struct {
	Last       *Shared // The rows of the round before.
	All        *Shared // If set, the rows of all rounds so far, so that Step can leave them out.
	Seed, Step exec.Node
	Stats      *opstats.Node
}

// Run implements exec.Node.
func (r *Recursive) Run(q *exec.Query, out *exec.Pipe) error {
	mem := q.Account(r.Stats)
	defer mem.Close()
	r.Last.rows = spool.New(r.Last.Types, mem)
	if r.All != nil {
		r.All.rows = spool.New(r.All.Types, mem)
	}
	compactAt := minCompactPages
	for input := r.Seed; ; input = r.Step {
		added := spool.New(r.Last.Types, mem)
		if err := q.Feed(input, Into(added, r.Stats), nil); err != nil || added.Rows() == 0 {
			return err
		}
		r.Last.rows.Release()
		r.Last.rows = added
		if r.All != nil {
			if err := q.Feed(From(added, r.Stats), Into(r.All.rows, r.Stats), nil); err != nil {
				return err
			}
			if r.All.rows.Pages() >= compactAt {
				if err := r.All.compact(q, mem, r.Stats); err != nil {
					return err
				}
				compactAt = 2*r.All.rows.Pages() + minCompactPages
			}
		}
		if err := q.Drive(From(added, r.Stats), out); err != nil {
			return err
		}
	}
}
