// Package load ends a pipeline in a table.
//
// The rows arrive in order, and are cut into row groups of a size that depends
// neither on the source's morsels nor on memory. Each group streams through a
// spool to one of several encoders, which work beside the pipeline and take
// turns to append what they have made.
package load

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/spool"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// What an encoder can use, and the least for which a second one is worth starting.
const (
	WantPerThread   = 64 << 20
	leastPerEncoder = 8 << 20
	leastPerColumn  = 16 << 10
)

// loneBacklog is how far the pipeline may run ahead of a single encoder. More would only be spilled.
const loneBacklog = 2 << 20

// Load is one run of a plan into a change.
type Load struct {
	Change  *segment.Change
	Types   []types.Type // Of the plan's rows.
	Threads int
	Budget  int64 // Pinned beside the grant's size.
	Stats   *opstats.Node

	mem      *memory.Account
	columns  []types.Type // Of the rows that are added.
	encoders int
	groups   chan *group

	current *group
	last    chan struct{} // Closed once the latest group has been appended.
	rows    vector.Batch
}

type group struct {
	spool        *spool.Spool
	writer       *spool.Writer
	rows, bytes  int
	due, written chan struct{}

	encoded  atomic.Int64 // Rows.
	progress chan struct{}
}

// backlog returns about how many bytes the encoder could read at once.
func (g *group) backlog() int64 {
	return (g.spool.Rows() - g.encoded.Load()) * int64(g.bytes) / int64(max(g.rows, 1))
}

// Plan runs a query into a last step.
type Plan func(ctx context.Context, scheduler *exec.Scheduler, grant *memory.Grant, last exec.Step) error

// Run runs plan, and finishes the change.
func (l *Load) Run(ctx context.Context, scheduler *exec.Scheduler, grant *memory.Grant, plan Plan) error {
	l.mem, l.columns = grant.Account("the table's writer", l.Stats), l.Types
	budget := l.Budget
	if l.Change.Deletes {
		l.columns, budget = l.Types[:len(l.Types)-1], budget/2
	}
	l.Change.Begin(l.mem, budget)
	// The encoders are a wave of their own, so that they take the same tokens as every other worker.
	beside := exec.NewQuery(ctx, scheduler, grant, exec.Options{Threads: l.Threads}, 0)
	l.encoders = max(min(beside.MaxWorkers(), int(budget/max(leastPerEncoder, int64(len(l.columns))*leastPerColumn))), 1)
	l.groups, l.last = make(chan *group), make(chan struct{})
	close(l.last)

	var stop context.CancelCauseFunc
	beside.Ctx, stop = context.WithCancelCause(ctx)
	var encoding sync.WaitGroup
	defer encoding.Wait()
	defer stop(nil)
	if l.Change.Adds {
		encoding.Go(func() {
			encode := func(t *exec.Task, _ exec.Consumer) error { return l.encode(t, budget/int64(l.encoders)) }
			if err := beside.Drive(exec.Source{Stats: l.Stats, Workers: l.encoders, Produce: encode}, nil); err != nil {
				stop(err)
			}
		})
	}
	err := plan(beside.Ctx, scheduler, grant, exec.Step{Stats: l.Stats, Order: exec.Serial, Elastic: true, Open: l.open})
	if err == nil {
		err = l.endGroup()
	}
	if err != nil {
		stop(err)
	}
	close(l.groups)
	if encoding.Wait(); beside.Ctx.Err() != nil {
		return context.Cause(beside.Ctx)
	}
	return beside.Drive(exec.Source{Stats: l.Stats, Workers: 1, Produce: func(t *exec.Task, _ exec.Consumer) error {
		return l.Change.Finish(t.Check)
	}}, nil)
}

func (l *Load) open(t *exec.Task, _ exec.Consumer) (exec.Consumer, error) {
	return exec.PushFunc(func(b *vector.Batch) error {
		l.Stats.Add(opstats.EmittedRows, int64(b.Rows))
		if l.Change.Deletes {
			if err := l.Change.Delete(b.Cols[len(l.columns)]); err != nil || !l.Change.Adds {
				return err
			}
		}
		l.rows = vector.Batch{Cols: b.Cols[:len(l.columns)], Rows: b.Rows}
		return l.add(t, &l.rows)
	}), nil
}

func (l *Load) add(t *exec.Task, b *vector.Batch) error {
	if l.current == nil {
		if err := l.startGroup(t); err != nil {
			return err
		}
	}
	g := l.current
	for l.encoders == 1 && g.backlog() > loneBacklog {
		if _, err := await(t, g.progress); err != nil {
			return err
		}
	}
	if err := g.writer.Write(b); err != nil {
		return err
	}
	g.rows, g.bytes = g.rows+b.Rows, g.bytes+b.LongBytes()
	for _, column := range b.Cols {
		g.bytes += b.Rows * column.Width()
	}
	if g.rows >= segment.GroupRows || g.bytes >= segment.GroupBytes {
		return l.endGroup()
	}
	return nil
}

// startGroup waits for an encoder that is free.
func (l *Load) startGroup(t *exec.Task) (err error) {
	g := &group{spool: spool.New(l.columns, l.mem), due: l.last, written: make(chan struct{}), progress: make(chan struct{}, 1)}
	g.writer = g.spool.NewWriter(l.mem.Child())
	t.Block(func(ctx context.Context) {
		select {
		case l.groups <- g:
			l.current, l.last = g, g.written
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	})
	return err
}

func (l *Load) endGroup() error {
	g := l.current
	if l.current = nil; g == nil {
		return nil
	}
	err := g.writer.Close()
	g.spool.Close(err)
	return err
}

func (l *Load) encode(t *exec.Task, budget int64) error {
	var encoder *segment.Encoder
	for {
		g, err := await(t, l.groups)
		if g == nil {
			return err
		}
		if encoder == nil {
			if encoder, err = l.Change.NewEncoder(t.Mem, budget); err != nil {
				return err
			}
		}
		if err := g.drainInto(t, encoder); err != nil {
			return err
		}
		g.spool.Release()
		if _, err := await(t, g.due); err != nil {
			return err
		}
		if err := l.Change.Append(encoder); err != nil {
			return err
		}
		close(g.written)
	}
}

func (g *group) drainInto(t *exec.Task, encoder *segment.Encoder) (err error) {
	mem := t.Mem.Child()
	defer mem.Close()
	reader := g.spool.Drain(mem)
	for {
		var b *vector.Batch
		if t.Block(func(ctx context.Context) { b, err = reader.Next(ctx) }); b == nil {
			return err
		}
		if err := encoder.Write(b); err != nil {
			return err
		}
		g.encoded.Add(int64(b.Rows))
		select {
		case g.progress <- struct{}{}:
		default:
		}
	}
}

// await receives from a channel without holding a token.
func await[T any](t *exec.Task, from chan T) (received T, err error) {
	t.Block(func(ctx context.Context) {
		select {
		case received = <-from:
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	})
	return received, err
}
