package exec

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/spool"
	"github.com/spillway-db/spillway/internal/vector"
)

// gate joins a wave's workers into one consumer, in morsel order if the source has one.
//
// The worker with the first unfinished morsel pushes straight through. The
// others spool their batches and leave them parked at the gate, and whoever
// finishes the morsel before delivers them. A worker that gets too far ahead, in morsels
// or in bytes, waits: behind a slow consumer it would only send its rows to disk.
type gate struct {
	next      Consumer
	mem       *memory.Account
	lookahead int
	maxEarly  int64
	early     atomic.Int64  // Bytes spooled and not yet delivered.
	turn      chan struct{} // Held while pushing to next.

	mu       sync.Mutex
	head     atomic.Int64         // The first morsel that is not wholly delivered.
	parked   map[int]*spool.Spool // Finished morsels after head; nil for one without rows.
	advanced chan struct{}        // Closed and replaced when waiting workers should look again.
}

func newGate(w *wave, next *meter, workers int) *gate {
	return &gate{
		next: next, mem: w.newTask(nil, 0, next.stats).Mem, lookahead: 2 * workers, maxEarly: w.admitted / 4,
		turn: make(chan struct{}, 1), parked: map[int]*spool.Spool{}, advanced: make(chan struct{}),
	}
}

func (g *gate) wake() {
	g.mu.Lock()
	defer g.mu.Unlock()
	close(g.advanced)
	g.advanced = make(chan struct{})
}

// door is one worker's way into a gate.
type door struct {
	*gate
	task    *Task
	morsel  int // noMorsel unless the worker is within one.
	spooled *spool.Spool
	writer  *spool.Writer
}

const noMorsel = -1

func (g *gate) newDoor(t *Task) *door { return &door{gate: g, task: t, morsel: noMorsel} }

func (d *door) Push(b *vector.Batch) error {
	if d.morsel != noMorsel && d.early.Load() > d.maxEarly {
		if err := d.await(func(head int) bool { return head == d.morsel || d.early.Load() <= d.maxEarly }); err != nil {
			return err
		}
	}
	if d.morsel == noMorsel || int(d.head.Load()) == d.morsel {
		if err := d.deliverEarly(); err != nil {
			return err
		}
		return d.deliver(b)
	}
	if d.spooled == nil {
		d.spooled = spool.New(b.Types(), d.mem)
		d.writer = d.spooled.NewWriter(d.task.Mem.Child())
	}
	return d.counting(d.spooled, func() error { return d.writer.Write(b) })
}

// counting adds what write puts into rows to the bytes that are early.
func (d *door) counting(rows *spool.Spool, write func() error) error {
	before := rows.Bytes()
	err := write()
	d.early.Add(rows.Bytes() - before)
	return err
}

func (d *door) Finish() error { return d.startMorsel(noMorsel) }

func (d *door) deliver(b *vector.Batch) error {
	select {
	case d.turn <- struct{}{}:
	default:
		d.task.Block(func(context.Context) { d.turn <- struct{}{} })
	}
	defer func() { <-d.turn }()
	return d.next.Push(b)
}

// takeEarly returns what the worker has spooled for its morsel, or nil.
func (d *door) takeEarly() (*spool.Spool, error) {
	early := d.spooled
	if d.spooled = nil; early == nil {
		return nil, nil
	}
	err := d.counting(early, d.writer.Close)
	early.Close(nil)
	return early, err
}

func (d *door) deliverEarly() error {
	early, err := d.takeEarly()
	if err != nil {
		return err
	}
	return d.deliverAll(early)
}

func (d *door) deliverAll(rows *spool.Spool) error {
	if rows == nil {
		return nil
	}
	defer d.early.Add(-rows.Bytes())
	defer rows.Release()
	mem := d.task.Mem.Child()
	defer mem.Close()
	return rows.Drain(mem).Each(d.task.Ctx, d.deliver)
}

func (d *door) startMorsel(n int) error {
	if err := d.endMorsel(); err != nil {
		return err
	}
	d.morsel = n
	return d.await(func(head int) bool { return n-head < d.lookahead })
}

// await returns once ready is true of the head, or the worker must stop.
func (d *door) await(ready func(head int) bool) error {
	for {
		d.mu.Lock()
		advanced, head := d.advanced, int(d.head.Load())
		d.mu.Unlock()
		if err := d.task.worker.wave.stopAt(d.task.place); err != nil || ready(head) {
			return err
		}
		d.task.Block(func(ctx context.Context) {
			select {
			case <-advanced:
			case <-ctx.Done():
			}
		})
	}
}

// endMorsel parks the worker's morsel, or if its turn has come, delivers it and those parked after it.
func (d *door) endMorsel() error {
	if d.morsel == noMorsel {
		return nil
	}
	rows, err := d.takeEarly()
	if err != nil {
		return err
	}
	d.mu.Lock()
	due := int(d.head.Load()) == d.morsel
	if !due {
		d.parked[d.morsel] = rows
	}
	d.mu.Unlock()
	on := d.task.worker
	defer on.switchTo(on.switchTo(nil)) // The steps behind the gate keep their own time.
	for due {
		if err := d.deliverAll(rows); err != nil {
			return err
		}
		d.mu.Lock()
		head := int(d.head.Add(1))
		rows, due = d.parked[head]
		delete(d.parked, head)
		d.mu.Unlock()
		d.wake()
	}
	return nil
}
