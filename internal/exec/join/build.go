package join

import (
	"cmp"
	"math"
	"sync"
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// A build stays in one partition, which needs no hash and keeps its rows' order, until it
// has both smallBuild rows and as many bytes as one worker's budget.
const smallBuild = 8 * vector.MaxRows

// built is the build side, once it has been read.
type built struct {
	mu     sync.Mutex
	parts  *rows.Partitions // Split by the hash of level zero.
	ranges []span           // Of each key that is an integer.
	seen   atomic.Int64     // Rows, whether or not they were kept.
	nulls  atomic.Bool      // Some row had a NULL that matches nothing.
}

// span is the least and the greatest of some integers.
type span struct{ least, most int64 }

var emptySpan = span{math.MaxInt64, math.MinInt64}

func isInteger(t types.Type) bool {
	return t.Storage() == types.StoreInt32 || t.Storage() == types.StoreInt64
}

func widen[T int32 | int64](s span, values []T, valid vector.Bitmap) span {
	for i, value := range values {
		if valid == nil || valid.Has(i) {
			s.least, s.most = min(s.least, int64(value)), max(s.most, int64(value))
		}
	}
	return s
}

func emptySpans(n int) []span {
	spans := make([]span, n)
	for i := range spans {
		spans[i] = emptySpan
	}
	return spans
}

func (r *run) build() error {
	small := rows.NewPartitions(r.buildLayout, 1, r.mem)
	r.built.ranges = emptySpans(len(r.Keys))
	var counted atomic.Int64
	err := r.query.Feed(r.Build.Input, exec.Step{Stats: r.Stats, Elastic: true, Open: func(t *exec.Task, _ exec.Consumer) (exec.Consumer, error) {
		return &builder{loader: r.newLoader(t, r.Build, small), small: small.Part(0), counted: &counted, ranges: emptySpans(len(r.Keys))}, nil
	}}, nil)
	if r.built.parts == nil || err != nil {
		r.built.parts = small
		return err
	}
	return r.spreadRest(small)
}

// spreadRest moves the rows of a lone partition to the build side's many.
func (r *run) spreadRest(small *rows.Partitions) error {
	defer small.Release()
	var claimed atomic.Int64
	pages := small.Part(0).Pages
	return r.query.Drive(exec.Source{Stats: r.Stats, Workers: pages.Len() / sharePages, Elastic: true, Produce: func(t *exec.Task, _ exec.Consumer) error {
		writer, refs, hashes := r.partitions(t).NewWriter(t.Mem, t.Budget/2), buffer[rows.Ref](t), buffer[uint64](t)
		for n := range exec.Claims(&claimed, pages.Len()) {
			page, count, err := pages.Take(n, t.Mem)
			if err != nil {
				return err
			}
			err = r.buildLayout.EachRows(page, count, refs, func(input []rows.Ref) error {
				r.keyLayout.Hash(input, 0, hashes)
				return cmp.Or(writer.Append(input, hashes), t.Check())
			})
			if t.Mem.Free(page); err != nil {
				return err
			}
		}
		return writer.Flush()
	}}, nil)
}

// partitions returns the build side's many partitions, making them if need be.
func (r *run) partitions(t *exec.Task) *rows.Partitions {
	r.built.mu.Lock()
	defer r.built.mu.Unlock()
	if r.built.parts == nil {
		r.built.parts = rows.NewPartitions(r.buildLayout, rows.Fanout(t.Budget), r.mem)
	}
	return r.built.parts
}

// alone runs work as the only worker of a pipeline that has no output.
func (r *run) alone(work func(t *exec.Task) error) error {
	source := exec.Source{Stats: r.Stats, Elastic: true, Produce: func(t *exec.Task, _ exec.Consumer) error { return work(t) }}
	return r.query.Drive(source, nil)
}

// move empties one partition into those of another level.
func (r *run) move(t *exec.Task, from *rows.Partitions, part int, to *rows.Partitions, level int) error {
	writer, hashes := to.NewWriter(t.Mem, t.Budget/2), make([]uint64, t.BatchRows)
	err := from.Drain(part, t.Mem, make([]rows.Ref, t.BatchRows), func(input []rows.Ref) error {
		r.keyLayout.Hash(input, level, hashes)
		if err := writer.Append(input, hashes); err != nil {
			return err
		}
		return t.Check()
	})
	if err != nil {
		return err
	}
	return writer.Flush()
}

// loader writes one side's batches to partitions.
type loader struct {
	*run
	task       *exec.Task
	layout     *rows.Layout
	writer     *rows.Writer
	stage      *rows.Stage
	kept, part *vector.Batch
	sel        memory.Buffer[uint32]
	hashes     memory.Buffer[uint64]
}

func (r *run) newLoader(t *exec.Task, side Side, to *rows.Partitions) *loader {
	return &loader{
		run: r, task: t, layout: to.Layout, writer: to.NewWriter(t.Mem, t.Budget),
		stage: rows.NewStage(t.Mem), kept: vector.NewBatch(expr.TypesOf(side.Columns), t.Mem), part: vector.NewBatch(expr.TypesOf(side.Columns), t.Mem),
	}
}

// matchable returns the rows of b that have no NULL key, apart from those that equal NULL.
func (r *run) matchable(b *vector.Batch, buffer *memory.Buffer[uint32], mem *memory.Account) (sel []uint32, all bool) {
	all = true
	for k, key := range r.Keys {
		if key.NullsEqual || !b.Cols[k].MayHaveNulls() {
			continue
		}
		switch valid := b.Cols[k].Flat().Validity(); {
		case valid == nil:
		case all:
			sel, all = valid.AppendRows(buffer.Resize(mem, b.Rows)[:0], b.Rows, true), false
		default:
			sel = valid.Keep(sel)
		}
	}
	return sel, all || len(sel) == b.Rows
}

// load writes b, without the rows that can match nothing unless keepAll. It reports whether there were such.
func (l *loader) load(b *vector.Batch, keepAll bool) (hadNulls bool, err error) {
	sel, all := l.matchable(b, &l.sel, l.task.Mem)
	if !all && !keepAll {
		b = l.kept.Select(b, sel)
	}
	for from, step := 0, l.layout.Step(); from < b.Rows && err == nil; from += step {
		part := l.part.Slice(b, from, min(from+step, b.Rows))
		staged, hashes := l.stage.Load(l.layout, part.Cols, part.Rows), l.hashes.Resize(l.task.Mem, part.Rows)
		if l.writer.NeedsHashes() {
			l.keyLayout.Hash(staged, 0, hashes)
		}
		err = l.writer.Append(staged, hashes)
	}
	return !all, err
}

// builder is one worker's consumer of the build side.
type builder struct {
	*loader
	small   *rows.Partition // Nil once the worker writes to many.
	counted *atomic.Int64
	ranges  []span
	rows    int
}

func (w *builder) Push(b *vector.Batch) error {
	allowed, err := w.admit(w.counted, b.Rows)
	if err != nil {
		return err
	}
	if allowed == b.Rows {
		return w.add(b)
	}
	if err := w.add(vector.NewBatch(b.Types(), w.task.Mem).Slice(b, 0, allowed)); err != nil {
		return err
	}
	return exec.ErrEnough
}

func (w *builder) add(b *vector.Batch) error {
	if w.small != nil && w.rows+b.Rows > smallBuild && len(w.Keys) > 0 && w.small.Bytes.Load() >= w.task.Budget {
		if err := w.spread(); err != nil {
			return err
		}
	}
	w.rows += b.Rows
	for k := range w.Keys {
		switch key := b.Cols[k]; {
		case !isInteger(key.Type()):
		case key.Width() == 4:
			w.ranges[k] = widen(w.ranges[k], vector.Values[int32](key.Flat()), key.Flat().Validity())
		default:
			w.ranges[k] = widen(w.ranges[k], vector.Values[int64](key.Flat()), key.Flat().Validity())
		}
	}
	hadNulls, err := w.load(b, w.keepsLoneBuilds())
	if hadNulls {
		w.built.nulls.Store(true)
	}
	return err
}

// spread makes the worker write to many partitions from now on.
func (w *builder) spread() error {
	err := w.writer.Flush()
	w.small, w.writer = nil, w.partitions(w.task).NewWriter(w.task.Mem, w.task.Budget)
	return err
}

func (w *builder) Finish() error {
	w.Stats.Raise(opstats.MaxRowsInJoin, w.built.seen.Add(int64(w.rows)))
	w.built.mu.Lock()
	for k, s := range w.ranges {
		all := &w.built.ranges[k]
		all.least, all.most = min(all.least, s.least), max(all.most, s.most)
	}
	w.built.mu.Unlock()
	return w.writer.Flush()
}
