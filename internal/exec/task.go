package exec

import (
	"context"
	"iter"
	"sync/atomic"
	"time"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
)

var epoch = time.Now()

// worker is what the tasks of one chain of consumers share.
type worker struct {
	wave    *wave
	door    *door         // Its way into the wave's gate, if there is one.
	current *opstats.Node // The operator that is using its time.
	since   time.Duration
	yielded time.Duration
}

func (w *wave) newWorker() *worker { return &worker{wave: w, yielded: time.Since(epoch)} }

// switchTo charges the time that has passed to the current operator, and returns that.
func (w *worker) switchTo(next *opstats.Node) *opstats.Node {
	now, previous := time.Since(epoch), w.current
	previous.Add(opstats.SelfNanos, int64(now-w.since))
	w.current, w.since = next, now
	return previous
}

// Task is one worker's part in one step or source.
type Task struct {
	*Query

	// Mem is closed when the wave ends, however it ends.
	Mem *memory.Account

	// Budget is about how much an elastic step or source may pin on this worker. It
	// may be as low as zero, which asks for the least that the operator can work in.
	Budget int64

	worker *worker
	place  int // In the pipeline; the source is -1.
}

// Check reports whether the task must stop, and lets other workers have a turn.
// Each push checks; a loop that can run for milliseconds without one calls this.
func (t *Task) Check() error {
	w := t.worker
	if time.Since(epoch)-w.yielded > timeSlice {
		t.yield()
	}
	return w.wave.stopAt(t.place + 1)
}

func (t *Task) yield() {
	t.slices.Add(1)
	t.Block(func(context.Context) {})
}

// Block calls wait without holding a token. wait must return once its context ends.
func (t *Task) Block(wait func(ctx context.Context)) {
	w := t.worker
	current := w.switchTo(nil)
	t.scheduler.release()
	defer func() {
		t.acquire()
		w.switchTo(current)
		w.yielded = w.since
	}()
	wait(w.wave.ctx)
}

// Wait is Block for a wait that can fail.
func (t *Task) Wait(wait func(ctx context.Context) error) (err error) {
	t.Block(func(ctx context.Context) { err = wait(ctx) })
	return err
}

// Morsel tells an ordered source's steps that the batches which follow belong
// to morsel n. Every number from zero up must be told, by exactly one worker.
func (t *Task) Morsel(n int) error {
	if door := t.worker.door; door != nil {
		return door.startMorsel(n)
	}
	return nil
}

// Claims yields numbers below n that no other user of next has had: one worker's share of a source's morsels.
func Claims(next *atomic.Int64, n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for {
			if i := int(next.Add(1)) - 1; i >= n || !yield(i) {
				return
			}
		}
	}
}
