// Package window computes window functions.
//
// Rows are split by the hash of their partition key, and each part is sorted.
// A worker then sees one stream of sorted rows, numbered from zero, in which
// partitions and peer groups are only positions: nothing is set up for each.
//
// It outputs one batch at a time, and reads ahead as far as that batch's frames
// reach. Rows that wait to be output lie in a spool, and the functions'
// arguments on tapes. Both are unpinned pages that go once every reader has
// passed them, so no partition and no frame has to fit in memory.
package window

import (
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/aggregate"
	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/runs"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// None stands where a column is optional and there is none.
const None = -1

// Window is the operator. It outputs the columns Keep, then one for each call.
// No column that it sorts by or compares may be of a type that ComparesByKey.
type Window struct {
	Input     exec.Node
	Types     []types.Type // Of the input.
	Partition []int
	Order     []runs.Key
	Keep      []int
	Calls     []Call
	TopN      int64 // As in plan.Window.
	Stats     *opstats.Node

	// Ties orders peers, which stay peers.
	Ties []runs.Key
}

// Call is a window function over columns of the input.
type Call struct {
	Func        plan.WindowFunc
	Result      types.Type
	Args        []int   // The value, or an aggregate's arguments.
	Count       Operand // The buckets of Ntile, the offset of Lag and Lead, or the n of NthValue.
	Default     Operand // Of Lag and Lead.
	IgnoreNulls bool
	Frame       Frame
	Pos         int

	Aggregate  *aggregate.Bound
	Filter     int
	DistinctOn []int      // If not nil, rows of a frame that agree on these count once.
	Order      []runs.Key // In which a Gatherer gets its rows.
	Links      *Links     // If set, the call is count(DISTINCT), and only its Frame matters besides.
}

// Operand is a constant, or if that is nil, a column.
type Operand struct {
	Const  *types.Value
	Column int
}

// Frame is plan.Frame with columns for its edges.
type Frame struct {
	Unit       plan.FrameUnit
	Start, End Bound
	Exclude    plan.Exclusion
}

// Bound is one end of a frame.
type Bound struct {
	Kind   plan.BoundKind
	Offset int64
	Edge   int
}

// run is one execution of a Window.
type run struct {
	*Window
	query *exec.Query
	mem   *memory.Account
	seen  atomic.Int64 // Rows of the input.
}

// Run implements exec.Node.
func (w *Window) Run(q *exec.Query, out *exec.Pipe) error {
	r := &run{Window: w, query: q, mem: q.Account(w.Stats)}
	defer r.mem.Close()
	switch {
	case len(w.Partition) > 0:
		return r.partitioned(out)
	case len(w.Order)+len(w.Ties) > 0:
		return r.sorted(out)
	}
	return r.spooled(out)
}

// feed runs the input into the consumers that open returns.
func (r *run) feed(order exec.Order, open func(t *exec.Task) exec.Consumer) error {
	step := exec.Step{Stats: r.Stats, Order: order, Elastic: true, Open: func(t *exec.Task, _ exec.Consumer) (exec.Consumer, error) {
		return &inlet{run: r, Consumer: open(t), cutoffs: r.newCutoffs(t), part: vector.NewBatch(r.Types, t.Mem)}, nil
	}}
	return r.query.Feed(r.Input, step, nil)
}

// inlet counts one worker's input, and drops the rows that cannot be among the top N.
type inlet struct {
	*run
	exec.Consumer
	cutoffs *cutoffs
	part    *vector.Batch
}

func (in *inlet) Push(b *vector.Batch) error {
	total, limit := in.seen.Add(int64(b.Rows)), in.query.MaxRowsInWindow
	if limit == 0 || total <= limit {
		in.Stats.Raise(opstats.MaxRowsInWindow, total)
		return in.add(b)
	}
	in.Stats.Raise(opstats.MaxRowsInWindow, limit)
	in.Stats.Raise(opstats.MaxRowsInWindowReached, 1)
	if !in.query.BreakOnWindowOverflow {
		return fault.New(fault.ResourceLimit,
			"the window has more than %d rows, which is the maxRowsInWindow; raise that, or set windowOverflowMode = 'BREAK' to keep only that many", limit)
	}
	if allowed := b.Rows - int(total-limit); allowed > 0 {
		if err := in.add(in.part.Slice(b, 0, allowed)); err != nil {
			return err
		}
	}
	return exec.ErrEnough
}

func (in *inlet) add(b *vector.Batch) error {
	if in.cutoffs != nil {
		if b = in.cutoffs.sift(b); b.Rows == 0 {
			return nil
		}
	}
	return in.Consumer.Push(b)
}

// failure carries an error past the loops that read tapes, which have no error path.
type failure struct{ err error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// catch, when deferred, stores in *err the failure of a check below it.
func catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = cause.err
	default:
		panic(cause)
	}
}

func columnsOf(keys []runs.Key) []int {
	columns := make([]int, len(keys))
	for i, key := range keys {
		columns[i] = key.Column
	}
	return columns
}

func ascending(columns ...int) []runs.Key {
	keys := make([]runs.Key, len(columns))
	for i, column := range columns {
		keys[i].Column = column
	}
	return keys
}
