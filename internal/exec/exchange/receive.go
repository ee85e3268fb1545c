package exchange

import (
	"context"
	"errors"
	"time"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/exec/stream"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/runs"
	"github.com/spillway-db/spillway/internal/spool"
	"github.com/spillway-db/spillway/internal/vector"
)

// ErrDrained fails a second run of a Receive whose rows were not kept.
var ErrDrained = errors.New("exchange: the mailbox has been read already")

// Receive outputs the rows in a stage's mailbox, as they arrive unless they are kept.
type Receive struct {
	Post  *Post
	Stage int
	Order []runs.Key // If set, each sender's rows come in this order, and so do the output's.
	Kept  bool
	Stats *opstats.Node
}

// Run implements exec.Node.
func (r *Receive) Run(q *exec.Query, out *exec.Pipe) error {
	m := r.Post.Inbox.boxes[r.Stage]
	if r.Kept {
		for _, queue := range m.queues {
			if err := r.timed(q.Ctx, queue.AwaitEnd); err != nil {
				return err
			}
		}
	} else if m.touched.Swap(true) {
		return ErrDrained
	}
	source := r.source(q, m)
	produce := source.Produce
	// The sender's batches may be larger than this stage has room for.
	source.Produce = func(t *exec.Task, out exec.Consumer) error {
		part := vector.NewBatch(m.Types, t.Mem)
		return produce(t, exec.PushFunc(func(b *vector.Batch) error {
			if b.Rows <= t.BatchRows {
				return out.Push(b)
			}
			for from := 0; from < b.Rows; from += t.BatchRows {
				if err := out.Push(part.Slice(b, from, min(from+t.BatchRows, b.Rows))); err != nil {
					return err
				}
			}
			return nil
		}))
	}
	return q.Drive(source, out)
}

func (r *Receive) source(q *exec.Query, m *mailbox) exec.Source {
	switch {
	case m.Merged:
		return exec.Source{Stats: r.Stats, Workers: 1, Ordered: true, Produce: func(t *exec.Task, out exec.Consumer) error {
			var readers []*spool.Reader
			for _, queue := range m.queues {
				reader := r.reader(t.Ctx, t, queue)
				defer reader.Close()
				readers = append(readers, reader)
			}
			return newMerger(t, m.Types, r.Order).run(readers, out)
		}}
	case r.Kept:
		return stream.From(m.queues[0], r.Stats)
	}
	workers := q.Threads
	if m.open.Load() == 0 {
		workers = m.queues[0].Pages()
	}
	// Once a LIMIT has stopped one worker, the others must not wait for another page.
	wanted, stop := context.WithCancelCause(context.Background())
	return exec.Source{Stats: r.Stats, Workers: workers, Produce: func(t *exec.Task, out exec.Consumer) error {
		reader := r.reader(wanted, t, m.queues[0])
		defer reader.Close()
		err := reader.Each(t.Ctx, out.Push)
		if err != nil {
			stop(err)
		}
		return err
	}}
}

// reader returns a reader that waits for pages only while wanted lasts.
func (r *Receive) reader(wanted context.Context, t *exec.Task, queue *spool.Spool) *spool.Reader {
	if r.Kept {
		return queue.NewReader(t.Mem)
	}
	reader := queue.Drain(t.Mem)
	reader.Block = func(wait func(context.Context) error) error {
		return t.Wait(func(ctx context.Context) error {
			ctx, stop := context.WithCancelCause(ctx)
			defer stop(nil)
			defer context.AfterFunc(wanted, func() { stop(context.Cause(wanted)) })()
			return r.timed(ctx, wait)
		})
	}
	return reader
}

func (r *Receive) timed(ctx context.Context, wait func(context.Context) error) error {
	start := time.Now()
	defer func() { r.Stats.Add(opstats.UpstreamWaitNanos, int64(time.Since(start))) }()
	return wait(ctx)
}
