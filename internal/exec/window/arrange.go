package window

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/runs"
	"github.com/spillway-db/spillway/internal/spool"
	"github.com/spillway-db/spillway/internal/vector"
)

// batches lends one batch after another, and then nil. It fails as check does.
type batches func() *vector.Batch

// sink is a Consumer made of two functions.
type sink struct {
	exec.PushFunc
	finish func() error
}

func (s sink) Finish() error { return s.finish() }

// source has workers output the results for the sorted rows that they give to compute.
func (r *run) source(workers int, work func(t *exec.Task, compute func(batches) error) error) exec.Source {
	return exec.Source{Stats: r.Stats, Workers: workers, Elastic: true, Produce: func(t *exec.Task, out exec.Consumer) (err error) {
		defer catch(&err)
		return work(t, func(sorted batches) error { return r.newStream(t, sorted).output(out) })
	}}
}

// spooled keeps the input's order.
func (r *run) spooled(out *exec.Pipe) error {
	all := spool.New(r.Types, r.mem)
	err := r.feed(exec.KeepOrder, func(t *exec.Task) exec.Consumer {
		writer := all.NewWriter(t.Mem)
		return sink{writer.Write, writer.Flush}
	})
	if err != nil {
		return err
	}
	all.Close(nil)
	return r.source(1, func(t *exec.Task, compute func(batches) error) error {
		reader := all.Drain(t.Mem)
		return compute(func() *vector.Batch { return must(reader.Next(t.Ctx)) })
	}).Run(r.query, out)
}

func (r *run) sortSpec() runs.Spec {
	return runs.Spec{Types: r.Types, Keys: slices.Concat(ascending(r.Partition...), r.Order, r.Ties), Output: exec.FirstColumns(len(r.Types))}
}

// sorted has all workers sort the one partition, and one compute it.
func (r *run) sorted(out *exec.Pipe) error {
	spec := r.sortSpec()
	if r.TopN > 0 && r.Calls[0].Func == plan.RowNumber {
		spec.Limit = r.TopN
	}
	all := runs.New(spec, r.mem)
	all.Fenced = r.query.MaxWorkers() > 1
	err := r.feed(exec.AnyOrder, func(t *exec.Task) exec.Consumer {
		sorter := all.NewSorter(t.Mem, t.Budget/4*3)
		return sink{sorter.Add, sorter.Flush}
	})
	if err != nil {
		return err
	}
	merge := r.source(1, func(t *exec.Task, compute func(batches) error) error {
		return all.NewSorter(t.Mem, t.Budget/2).ReadWithHelp(t, func(reader *runs.Reader) error {
			return compute(func() *vector.Batch { return must(reader.Next(t.BatchRows)) })
		})
	})
	merge.Helpers = all.Helpers(r.query.Share() / 8)
	merge.Help = func(t *exec.Task) error { return all.NewSorter(t.Mem, t.Budget/2).Help(t) }
	return r.query.Drive(merge, out)
}

// hashed is the input, split by the hash of its partition key.
type hashed struct {
	*run
	layout *rows.Layout
	stored []int // The input's column for each of the layout's.
	once   sync.Once
	parts  *rows.Partitions
	next   atomic.Int64 // The part that no worker has claimed yet.
}

// partitioned has each worker sort and compute one part after another.
func (r *run) partitioned(out *exec.Pipe) error {
	var payload []int
	for c, t := range r.Types {
		if t.IsFloating() || !slices.Contains(r.Partition, c) { // A key loses the sign of a zero.
			payload = append(payload, c)
		}
	}
	h := &hashed{run: r, layout: rows.NewLayout(exec.Pick(r.Types, r.Partition), exec.Pick(r.Types, payload), nil), stored: slices.Concat(r.Partition, payload)}
	if err := r.feed(exec.AnyOrder, h.openWriter); err != nil || h.parts == nil {
		return err
	}
	count, _ := h.parts.Total()
	return r.source(int(min(int64(h.parts.Len()), count/int64(r.query.BatchRows)+1)), func(t *exec.Task, compute func(batches) error) error {
		return compute(h.openReader(t))
	}).Run(r.query, out)
}

func (h *hashed) openWriter(t *exec.Task) exec.Consumer {
	h.once.Do(func() { h.parts = rows.NewPartitions(h.layout, rows.Fanout(t.Budget/2), h.mem) })
	writer, stage := h.parts.NewWriter(t.Mem, t.Budget/2), rows.NewStage(t.Mem)
	var picked vector.Batch
	var buffer memory.Buffer[uint64]
	return sink{func(b *vector.Batch) error {
		staged, hashes := stage.Load(h.layout, picked.Pick(b, h.stored).Cols, b.Rows), buffer.Resize(t.Mem, b.Rows)
		h.layout.Hash(staged, 0, hashes)
		return writer.Append(staged, hashes)
	}, writer.Flush}
}

func (h *hashed) openReader(t *exec.Task) batches {
	sorter := runs.New(h.sortSpec(), h.mem).NewSorter(t.Mem, t.Budget/2)
	b, refs, fields := vector.NewBatch(h.Types, t.Mem), make([]rows.Ref, t.BatchRows), make([]int, len(h.Types))
	for field, c := range h.stored {
		fields[c] = field
	}
	add := func(input []rows.Ref) error {
		for c, col := range b.Cols {
			h.layout.Gather(input, fields[c], col)
		}
		b.Rows = len(input)
		check(t.Check())
		return sorter.Add(b)
	}
	var reader *runs.Reader
	return func() *vector.Batch {
		for {
			if reader != nil {
				if sorted := must(reader.Next(t.BatchRows)); sorted != nil {
					return sorted
				}
			}
			part := int(h.next.Add(1)) - 1
			if part >= h.parts.Len() {
				return nil
			}
			check(h.parts.Drain(part, t.Mem, refs, add))
			reader = must(sorter.Read(t.Check))
		}
	}
}
