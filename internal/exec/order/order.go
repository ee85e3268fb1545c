// Package order is ORDER BY and top-N, on sorted runs.
package order

import (
	"slices"
	"sync"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/runs"
	"github.com/spillway-db/spillway/internal/scanfilter"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Sort is the operator. Workers sort runs side by side and merge them, and one outputs the rows.
type Sort struct {
	Input exec.Node
	Spec  runs.Spec
	Stats *opstats.Node

	// Cutoff, which goes with a limit, learns which values of the first key are still wanted.
	Cutoff *scanfilter.Dynamic

	mu sync.Mutex // Orders the workers' changes to Cutoff.
}

// Run implements exec.Node.
func (s *Sort) Run(q *exec.Query, out *exec.Pipe) error {
	mem := q.Account(s.Stats)
	defer mem.Close()
	spec := s.Spec
	if s.Cutoff != nil {
		defer s.Cutoff.Store(nil)
		spec.Output = append(slices.Clone(spec.Output), spec.Keys[0].Column)
	}
	all := runs.New(spec, mem)
	all.Fenced = q.MaxWorkers() > 1
	err := q.Feed(s.Input, exec.Step{Stats: s.Stats, Elastic: true, Open: func(t *exec.Task, _ exec.Consumer) (exec.Consumer, error) {
		w := &worker{Sort: s, sorter: all.NewSorter(t.Mem, t.Budget)}
		if s.Cutoff != nil {
			w.selector, w.kept = s.Cutoff.NewSelector(spec.Types[spec.Keys[0].Column], t.Mem), vector.NewBatch(spec.Types, t.Mem)
		}
		return w, nil
	}}, nil)
	if err != nil {
		return err
	}
	return q.Drive(exec.Source{
		Stats: s.Stats, Elastic: true, Ordered: true,
		Produce: func(t *exec.Task, out exec.Consumer) error {
			return all.NewSorter(t.Mem, t.Budget).ReadWithHelp(t, func(sorted *runs.Reader) error { return s.output(t, sorted, out) })
		},
		Helpers: all.Helpers(q.Share() / 4),
		Help:    func(t *exec.Task) error { return all.NewSorter(t.Mem, t.Budget).Help(t) },
	}, out)
}

func (s *Sort) output(t *exec.Task, sorted *runs.Reader, out exec.Consumer) error {
	var trimmed vector.Batch
	for {
		b, err := sorted.Next(t.BatchRows)
		if b == nil {
			return err
		}
		trimmed = vector.Batch{Cols: b.Cols[:len(s.Spec.Output)], Rows: b.Rows}
		if err := out.Push(&trimmed); err != nil {
			return err
		}
	}
}

type worker struct {
	*Sort
	sorter   *runs.Sorter
	selector *scanfilter.Selector
	kept     *vector.Batch
}

func (w *worker) Push(b *vector.Batch) error {
	if w.Cutoff == nil {
		return w.sorter.Add(b)
	}
	if w.selector.Active() {
		sel, err := w.selector.Select(b.Cols[w.Spec.Keys[0].Column])
		if len(sel) == 0 {
			return err
		}
		b = w.kept.Select(b, sel)
	}
	if err := w.sorter.Add(b); err != nil {
		return err
	}
	if last := w.sorter.Cutoff(); last != nil {
		w.tighten(last.Cols[len(last.Cols)-1].Value(0))
	}
	return nil
}

func (w *worker) Finish() error { return w.sorter.Flush() }

// tighten publishes that no row whose first key sorts after bound is wanted.
func (s *Sort) tighten(bound types.Value) {
	if bound.Null {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key, old := s.Spec.Keys[0], s.Cutoff.Load()
	switch {
	case key.Descending && (old == nil || types.Compare(bound, *old.Min) > 0):
		s.Cutoff.Store(&scanfilter.Condition{Min: &bound, KeepNulls: key.NullsFirst})
	case !key.Descending && (old == nil || types.Compare(bound, *old.Max) < 0):
		s.Cutoff.Store(&scanfilter.Condition{Max: &bound, KeepNulls: key.NullsFirst})
	}
}
