// Package exec runs pipelines: it pushes batches from a source through steps,
// on several workers, with plain calls.
//
// A physical plan is a tree of Nodes. Running a node delivers all its rows to a
// Pipe, the chain of steps above it. A streaming node calls Feed, which puts one
// more step in front of the pipe and runs its input into that. A blocking node
// feeds its input to a step with no pipe behind it, then calls Drive with a
// Source that reads what the step stored. Each Drive is one wave of workers, and
// a pipe may see many waves, one after another: a union sends one for each branch.
//
// The driver owns timing, row counts, cancellation, panics and each worker's
// memory. Between waves an operator keeps only unpinned pages, or a Holding that
// it was allowed, so a query's floor is that of one pipeline however large its plan is.
package exec

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/vector"
)

// Node is a physical operator with everything below it.
type Node interface {
	// Run delivers every row to out. It may be called again, as a recursive CTE
	// does, so it keeps its state in local variables and frees it before it returns.
	Run(q *Query, out *Pipe) error
}

// Consumer is one worker's instance of a step. Only that worker calls it.
type Consumer interface {
	// Push takes a batch that is not empty. It keeps no reference to it.
	Push(b *vector.Batch) error

	// Finish ends the worker's input for this wave, and may still push. It is not
	// called after a failure, and it does not finish the next consumer.
	Finish() error
}

// PushFunc is a Consumer with nothing to finish.
type PushFunc func(b *vector.Batch) error

// Push implements Consumer.
func (f PushFunc) Push(b *vector.Batch) error { return f(b) }

// Finish implements Consumer.
func (PushFunc) Finish() error { return nil }

// ErrEnough, returned as it is by Push, says that the step wants no more rows.
// Everything upstream stops, and the Feed that added the step succeeds.
var ErrEnough = errors.New("exec: enough rows")

// Order is what a step needs of the order in which batches arrive.
type Order uint8

// The needs. Where the driver must meet one, the step and those after it have a single consumer.
const (
	AnyOrder  Order = iota
	KeepOrder       // The source's order, if it has one.
	Serial          // That, and a single consumer in any case.
)

// Step is an operator's part in a pipeline.
type Step struct {
	Stats *opstats.Node
	Order Order

	// Elastic asks for a share of the query's memory, as Task.Budget.
	Elastic bool

	// Holding is what the step pins apart from that, from its first wave on. It may be nil.
	Holding *Holding

	// Open returns a worker's consumer. next is nil at the end of a pipe, and ignores empty batches.
	Open func(t *Task, next Consumer) (Consumer, error)
}

// Pipe is a chain of steps. The nil Pipe is empty.
type Pipe struct {
	step Step
	next *Pipe
}

// Behind returns the pipe of step followed by p.
func (p *Pipe) Behind(step Step) *Pipe { return &Pipe{step, p} }

// Source starts a pipeline.
type Source struct {
	Stats   *opstats.Node
	Workers int // The most that can help.
	Elastic bool

	// Ordered says that the rows have an order, which Produce tells through Task.Morsel.
	Ordered bool

	// Produce runs on every worker, and pushes batches until none is left to claim.
	Produce func(t *Task, out Consumer) error

	// Help runs on up to Helpers more workers, and must return once Produce has. They
	// push nothing, so they divide the source's budget and leave the steps theirs.
	Helpers int
	Help    func(t *Task) error
}

// Run makes a source a Node.
func (s Source) Run(q *Query, out *Pipe) error { return q.Drive(s, out) }

// Options are the settings that shape one query's execution. Zero means the default.
type Options struct {
	Threads   int
	BatchRows int

	SpillMaxGroups  int // Also spill whenever a table holds this many groups.
	SpillPartitions int

	NumGroupsLimit        int64
	ErrorOnNumGroupsLimit bool
	MaxRowsInJoin         int64
	BreakOnJoinOverflow   bool
	MaxRowsInWindow       int64
	BreakOnWindowOverflow bool

	// SplitAggregates runs aggregations in the partial, intermediate and final modes.
	SplitAggregates bool

	// NoScanFilters keeps joins and top-N from handing filters down, so that each operator outputs all the rows that the plan says.
	NoScanFilters bool
}

// Memory that a query asks for at admission.
const (
	FloorBytes      = 8 << 20
	WantPerThread   = 128 << 20
	minWorkerBytes  = 6 << 20
	batchesPerShare = 16 // A worker's share holds this many batches of the widest row.
)

// Query is one execution of a plan. Its BatchRows is never zero.
type Query struct {
	Options
	Ctx context.Context

	scheduler *Scheduler
	slices    atomic.Int64 // Of time, that its workers have used up.
	grant     *memory.Grant
	admitted  int64 // The grant's size at admission.
	held      int64 // By the holdings in use.
}

// NewQuery starts an execution whose widest batch takes rowWidth bytes a row.
func NewQuery(ctx context.Context, scheduler *Scheduler, grant *memory.Grant, opts Options, rowWidth int) *Query {
	q := &Query{Options: opts, Ctx: ctx, scheduler: scheduler, grant: grant, admitted: grant.Size()}
	if q.BatchRows <= 0 || q.BatchRows > vector.MaxRows {
		share := q.admitted / int64(q.workers(q.admitted))
		q.BatchRows = memory.FloorPow2(share/batchesPerShare/int64(max(rowWidth, 1)), 8, vector.MaxRows)
	}
	return q
}

// workers returns how many workers can run in the given memory.
func (q *Query) workers(bytes int64) int {
	return max(min(q.Threads, int(bytes/minWorkerBytes)), 1)
}

// MaxWorkers returns the most workers that a wave is likely to have.
func (q *Query) MaxWorkers() int { return q.workers(q.admitted) }

// Account opens an account for what an operator keeps across waves. The caller closes it.
func (q *Query) Account(stats *opstats.Node) *memory.Account {
	name := "the query"
	if stats != nil {
		name = stats.Name
	}
	return q.grant.Account(name, stats)
}

// Feed runs input into step, and what that pushes into out.
func (q *Query) Feed(input Node, step Step, out *Pipe) error {
	pipe := out.Behind(step)
	err := input.Run(q, pipe)
	if stop, ok := errors.AsType[*enough](err); ok && stop.at == pipe {
		return nil
	}
	return err
}
