package scan

import (
	"cmp"
	"slices"
	"time"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/exec/stream"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/scanfilter"
	"github.com/spillway-db/spillway/internal/vector"
)

// Filters are timed, and put in order again, for the first windows of each period.
const (
	timedWindows = 8
	period       = 128
)

// stage is a filter with the columns that it needs.
type stage struct {
	columns    []int
	conditions []expr.Expr
	predicate  *stream.Predicate
	dynamic    *scanfilter.Selector
	canFail    bool // It must stay after all that were written before it.

	batch   vector.Batch
	rows    memory.Buffer[uint32]
	elapsed time.Duration
	dropped int
}

// column is one column of the current window.
type column struct {
	current *vector.Vector    // Its rows that are left; nil until it is decoded.
	views   [2]*vector.Vector // Narrowed views, used in turn.
}

type worker struct {
	*Scan
	task    *exec.Task
	reader  format.Reader
	stages  []*stage
	columns []column
	windows int
	sel     []uint32 // The window's rows that are left; nil for all.
	out     vector.Batch
}

func newWorker(s *Scan, t *exec.Task, reader format.Reader) *worker {
	w := &worker{Scan: s, task: t, reader: reader, columns: make([]column, len(s.Read))}
	for _, d := range s.Dynamic {
		w.stages = append(w.stages, &stage{columns: []int{d.Column}, dynamic: d.Filter.NewSelector(s.Read[d.Column].Of, t.Mem)})
	}
	for _, filter := range s.Filters {
		w.addFilter(filter)
	}
	for _, st := range w.stages {
		if st.dynamic == nil {
			st.predicate = stream.NewPredicate(t, st.conditions, expr.Columns(st.conditions...))
		}
	}
	return w
}

// addFilter joins filter to a stage on the same columns, so that a range is tested in one pass.
func (w *worker) addFilter(filter expr.Expr) {
	added := &stage{conditions: []expr.Expr{filter}, canFail: expr.CanFail(filter)}
	for _, c := range expr.Columns(filter) {
		added.columns = append(added.columns, w.placeOf(c))
	}
	for _, st := range w.stages {
		if st.dynamic == nil && !added.canFail && !st.canFail && slices.Equal(st.columns, added.columns) {
			st.conditions = append(st.conditions, filter)
			return
		}
	}
	w.stages = append(w.stages, added)
}

func (w *worker) run(out exec.Consumer) error {
	for {
		morsel, ok, err := w.reader.Claim()
		if err != nil || !ok {
			return err
		}
		if err := w.task.Morsel(morsel); err != nil {
			return err
		}
		for {
			rows, err := w.reader.Advance()
			if err != nil {
				return err
			}
			if rows == 0 {
				break
			}
			if err := w.window(rows, out); err != nil {
				return err
			}
		}
	}
}

func (w *worker) window(rows int, out exec.Consumer) (err error) {
	w.Stats.Add(opstats.ScannedRows, int64(rows))
	for c := range w.columns {
		w.columns[c].current = nil
	}
	if w.windows++; w.windows%period == timedWindows+1 {
		w.reorder()
	}
	w.sel = nil
	for _, st := range w.stages {
		if st.dynamic != nil && !st.dynamic.Active() {
			continue
		}
		if rows, err = w.apply(st, rows); err != nil {
			return err
		}
		if rows == 0 {
			return w.task.Check()
		}
	}
	if err := w.fill(&w.out, w.Output, rows); err != nil {
		return err
	}
	return out.Push(&w.out)
}

// fill makes b the given columns, decoding those that no filter has needed.
func (w *worker) fill(b *vector.Batch, columns []int, rows int) (err error) {
	b.Cols, b.Rows = b.Cols[:0], rows
	for _, c := range columns {
		col := &w.columns[c]
		if col.current == nil {
			if col.current, err = w.reader.Column(c, w.sel); err != nil {
				return err
			}
		}
		b.Cols = append(b.Cols, col.current)
	}
	return nil
}

// apply narrows the window's rows by one stage, and returns how many are left.
func (w *worker) apply(st *stage, rows int) (int, error) {
	// Decoding is left out of the time: most columns must be decoded in any order.
	err := w.fill(&st.batch, st.columns, rows)
	if err != nil {
		return 0, err
	}
	var start time.Time
	timed := (w.windows-1)%period < timedWindows && len(w.stages) > 1
	if timed {
		start = time.Now()
	}
	var kept []uint32
	if st.dynamic != nil {
		kept, err = st.dynamic.Select(st.batch.Cols[0])
	} else {
		kept, err = st.predicate.Select(&st.batch)
	}
	if timed {
		st.elapsed += time.Since(start) + time.Duration(rows*len(st.columns))
		st.dropped += rows - len(kept)
	}
	if err == nil && len(kept) < rows && len(kept) > 0 {
		w.narrow(st, kept)
	}
	return len(kept), err
}

func (w *worker) narrow(st *stage, kept []uint32) {
	if w.sel == nil {
		w.sel = kept
	} else {
		sel := st.rows.Resize(w.task.Mem, len(kept))
		for i, row := range kept {
			sel[i] = w.sel[row]
		}
		w.sel = sel
	}
	for c := range w.columns {
		if col := &w.columns[c]; col.current != nil {
			col.views[0], col.views[1] = col.views[1], col.views[0]
			if col.views[0] == nil {
				col.views[0] = vector.New(w.Read[c].Of, w.task.Mem)
			}
			col.views[0].Select(col.current, kept)
			col.current = col.views[0]
		}
	}
}

// reorder puts first the stages that drop the most rows for their time.
func (w *worker) reorder() {
	worth := func(st *stage) float64 {
		if st.canFail {
			return -1
		}
		return float64(st.dropped) / float64(st.elapsed+1)
	}
	slices.SortStableFunc(w.stages, func(a, b *stage) int { return cmp.Compare(worth(b), worth(a)) })
	for _, st := range w.stages {
		st.elapsed, st.dropped = st.elapsed/2, st.dropped/2
	}
}
