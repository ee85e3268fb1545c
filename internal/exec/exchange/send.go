package exchange

import (
	"context"
	"time"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/spool"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Send ends a stage. Its input has the columns that are sent, and then any keys that are not.
type Send struct {
	Post    *Post
	Stage   int
	Route   plan.Route
	Types   []types.Type // Of the columns that are sent.
	Keys    []int        // None of a type that ComparesByKey.
	Ordered bool
	Stats   *opstats.Node
}

// destinations returns the processes that get the stage's rows. This one is last, if it is among them.
func (s *Send) destinations() (to []int) {
	switch p := s.Post; s.Route {
	case plan.Gather:
		return []int{p.Servers}
	case plan.Stay:
		return []int{p.Self}
	default:
		for i := range p.Servers {
			to = append(to, (p.Self+1+i)%p.Servers)
		}
		return to
	}
}

// Step returns the last step of the stage's pipelines.
func (s *Send) Step() exec.Step {
	step := exec.Step{Stats: s.Stats, Elastic: s.Route == plan.Hash, Open: s.open}
	if s.Ordered {
		step.Order = exec.KeepOrder
	}
	return step
}

// End tells the readers that the stage has succeeded here.
func (s *Send) End() (err error) {
	for _, to := range s.destinations() {
		if to == s.Post.Self {
			err = s.Post.Inbox.End(to, s.Stage)
		} else {
			err = s.Post.Links.End(to, s.Stage)
		}
		if err != nil {
			break
		}
	}
	return err
}

type sender struct {
	*Send
	task    *exec.Task
	writers []*spool.Writer // One for each server, or one for all destinations.
	sent    vector.Batch

	delivering time.Duration // In the current call of pack.

	part   *vector.Batch
	hashes memory.Buffer[uint64]
	rows   memory.Buffer[uint32]
	ends   []int
	turn   uint64
}

func (s *Send) open(t *exec.Task, _ exec.Consumer) (exec.Consumer, error) {
	w := &sender{Send: s, task: t}
	add := func(size int64, to ...int) {
		w.writers = append(w.writers, spool.NewPageWriter(s.Types, t.Mem, size, func(page []byte, rows int) error { return w.deliver(page, rows, to) }))
	}
	switch s.Route {
	case plan.Stay:
		add(spool.MaxPage, s.Post.Self)
	case plan.Hash:
		for server := range s.Post.Servers {
			add(min(t.Budget/int64(2*s.Post.Servers), s.Post.PageBytes), server)
		}
		w.part, w.ends = vector.NewBatch(s.Types, t.Mem), make([]int, s.Post.Servers)
	default:
		add(s.Post.PageBytes, s.destinations()...)
	}
	return w, nil
}

func (w *sender) deliver(page []byte, rows int, to []int) error {
	defer func(start time.Time) { w.delivering += time.Since(start) }(time.Now())
	for _, to := range to {
		if to == w.Post.Self {
			w.Stats.Add(opstats.InMemoryMessages, 1)
			return w.Post.Inbox.put(to, w.Stage, w.task.Mem, page, rows)
		}
		start := time.Now()
		if err := w.task.Wait(func(ctx context.Context) error { return w.Post.Links.Send(ctx, to, w.Stage, page, rows) }); err != nil {
			return err
		}
		w.Stats.Add(opstats.DownstreamWaitNanos, int64(time.Since(start)))
		w.Stats.Add(opstats.RawMessages, 1)
		w.Stats.Add(opstats.SerializedBytes, int64(len(page)))
	}
	w.task.Mem.Free(page)
	return nil
}

// put stores a page of this process's own. Its reader has not started, so the mailbox is not dropped.
func (in *Inbox) put(self, stage int, from *memory.Account, page []byte, rows int) error {
	m := in.boxes[stage]
	m.Stats.Add(opstats.InMemoryMessages, 1)
	return m.queue(self).Append(from, page, rows)
}

func (w *sender) Push(b *vector.Batch) error {
	w.Stats.Add(opstats.EmittedRows, int64(b.Rows))
	w.sent = vector.Batch{Cols: b.Cols[:len(w.Types)], Rows: b.Rows}
	if len(w.writers) == 1 {
		return w.pack(0, &w.sent)
	}
	rows, from := w.divide(b), 0
	for server, end := range w.ends {
		if end > from {
			if err := w.pack(server, w.part.Select(&w.sent, rows[from:end])); err != nil {
				return err
			}
		}
		from = end
	}
	return nil
}

// pack adds rows to a writer's page, which may fill and be delivered.
func (w *sender) pack(writer int, b *vector.Batch) error {
	start := time.Now()
	w.delivering = 0
	err := w.writers[writer].Write(b)
	w.Stats.Add(opstats.SerializationNanos, int64(time.Since(start)-w.delivering))
	return err
}

// divide returns the rows of b by server, and leaves where each server's end in ends.
func (w *sender) divide(b *vector.Batch) []uint32 {
	hashes, rows := w.hashes.Resize(w.task.Mem, b.Rows), w.rows.Resize(w.task.Mem, b.Rows)
	if clear(hashes); len(w.Keys) == 0 {
		for i := range hashes {
			w.turn += 0x9E3779B97F4A7C15 // The golden ratio deals rows out evenly.
			hashes[i] = w.turn
		}
	}
	for _, key := range w.Keys {
		mixIn(hashes, b.Cols[key].Flat())
	}
	ends := w.ends
	clear(ends)
	for i, hash := range hashes {
		hashes[i] = hash >> 32 * uint64(len(ends)) >> 32
		ends[hashes[i]]++
	}
	start := 0
	for server, count := range ends {
		ends[server], start = start, start+count
	}
	for i, server := range hashes {
		rows[ends[server]] = uint32(i)
		ends[server]++
	}
	return rows
}

func (w *sender) Finish() error {
	for _, writer := range w.writers {
		if err := writer.Flush(); err != nil {
			return err
		}
	}
	return nil
}
