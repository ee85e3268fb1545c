// Package physical turns an optimized plan into operators, and runs them.
//
// It settles what the logical plan leaves open: which column goes where in a
// batch, which columns an operator need not carry, where the input's order can
// be used, and which scans hear of the filters that joins and top-N learn.
package physical

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/exec/exchange"
	"github.com/spillway-db/spillway/internal/exec/scan"
	"github.com/spillway-db/spillway/internal/exec/stream"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/spool"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Plan is a query that is ready to run, once.
type Plan struct {
	Types       []types.Type
	Stats       *opstats.Node // The operator tree, whose counters move while the plan runs.
	Floor, Want int64         // For memory.Request.

	// Estimates, which may be far off: the result's size, and that of all that operators will keep.
	ResultRows, ResultBytes, StateBytes int64
	Cost                                float64

	// Buffers is memory that the plan needs beside its operators'.
	Buffers int64

	// Instead, if set, runs the plan. It is how a cluster runs the stages that lead to this one.
	Instead func(ctx context.Context, scheduler *exec.Scheduler, grant *memory.Grant, last exec.Step) error

	root     exec.Node
	options  exec.Options
	rowWidth int
}

// Build plans the execution of q.
func Build(q *plan.Query, opts exec.Options) (*Plan, error) {
	b := newBuilder(q, opts)
	root, err := b.branch(plan.Branch{Input: q.Root, Columns: q.Output})
	if err != nil {
		return nil, err
	}
	return b.finish(root), nil
}

func newBuilder(q *plan.Query, opts exec.Options) *builder {
	return &builder{query: q, options: opts, dynamic: map[*plan.Scan][]scan.Dynamic{}, shared: map[*plan.Shared]*stream.Shared{}}
}

func (b *builder) finish(root flow) *Plan {
	q, opts := b.query, b.options
	return &Plan{
		Types: expr.TypesOf(q.Output), Stats: root.stats,
		Floor: exec.FloorBytes, Want: int64(max(opts.Threads, 1)) * exec.WantPerThread,
		root: root.node, options: opts, rowWidth: b.rowWidth,
		ResultRows: rowsOf(q, q.Root), ResultBytes: rowsOf(q, q.Root) * widthOf(q, q.Output), StateBytes: stateBytes(q), Cost: q.Cost,
	}
}

// Run writes the result to out, which it leaves open.
func (p *Plan) Run(ctx context.Context, scheduler *exec.Scheduler, grant *memory.Grant, out *spool.Spool) error {
	return p.Into(ctx, scheduler, grant, stream.Into(out, nil))
}

// Each lends visit the result's batches, one at a time and in order.
func (p *Plan) Each(ctx context.Context, scheduler *exec.Scheduler, grant *memory.Grant, visit func(*vector.Batch) error) error {
	return p.Into(ctx, scheduler, grant, exec.Step{Order: exec.Serial, Elastic: true, Open: func(*exec.Task, exec.Consumer) (exec.Consumer, error) {
		return exec.PushFunc(visit), nil
	}})
}

// Into runs the plan into a last step. Nobody can tell beforehand that values will be too large for
// every worker to hold a few, so a plan that runs out of memory before its first row starts again with one.
func (p *Plan) Into(ctx context.Context, scheduler *exec.Scheduler, grant *memory.Grant, last exec.Step) error {
	if p.Instead != nil {
		return p.Instead(ctx, scheduler, grant, last)
	}
	watched, delivered := Watched(last)
	q := exec.NewQuery(ctx, scheduler, grant, p.options, p.rowWidth)
	err := p.feed(q, watched)
	if !errors.Is(err, memory.ErrRefused) || delivered.Load() || q.MaxWorkers() == 1 {
		return err
	}
	forgetRows(p.Stats)
	alone := p.options
	alone.Threads = 1
	if again := p.feed(exec.NewQuery(ctx, scheduler, grant, alone, p.rowWidth), last); !errors.Is(again, exchange.ErrDrained) {
		return again
	}
	return err
}

// Watched returns a step that does as step does, and a flag that is set once it has been given rows.
func Watched(step exec.Step) (exec.Step, *atomic.Bool) {
	delivered, open := new(atomic.Bool), step.Open
	step.Open = func(t *exec.Task, next exec.Consumer) (exec.Consumer, error) {
		consumer, err := open(t, next)
		return watcher{consumer, delivered}, err
	}
	return step, delivered
}

func (p *Plan) feed(q *exec.Query, last exec.Step) (err error) {
	defer exec.Recover(&err)
	defer memory.Catch(&err)
	return q.Feed(p.root, last, nil)
}

// watcher notes that its consumer was given rows.
type watcher struct {
	exec.Consumer
	delivered *atomic.Bool
}

func (w watcher) Push(b *vector.Batch) error {
	w.delivered.Store(true)
	return w.Consumer.Push(b)
}

// forgetRows zeroes the counts of rows that will be counted again. Time and spills stay, as they were spent.
func forgetRows(n *opstats.Node) {
	for _, key := range []opstats.Key{opstats.EmittedRows, opstats.ScannedRows, opstats.PrunedBlocks, opstats.NumGroups} {
		n.Add(key, -n.Get(key))
	}
	for _, child := range n.Children {
		if child.Type != sendType {
			forgetRows(child)
		}
	}
}
