package exec

import (
	"context"
	"errors"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/vector"
)

// enough is ErrEnough on its way upstream, to the Feed that added the step at.
type enough struct {
	at    *Pipe
	place int
}

func (*enough) Error() string { return ErrEnough.Error() }

// wave is one Drive.
type wave struct {
	*Query
	ctx    context.Context // Ends when the query does, or any worker fails.
	fail   context.CancelCauseFunc
	source Source
	pipes  []*Pipe
	gate   *gate

	producers, helpers int
	budget             int64 // Of each producer's task in an elastic step.

	mu       sync.Mutex
	accounts []*memory.Account
	cut      atomic.Pointer[enough] // The furthest step that has had enough.
}

// Drive runs source into out on as many workers as memory allows, and waits for them.
func (q *Query) Drive(source Source, out *Pipe) error {
	w := &wave{Query: q, source: source}
	w.ctx, w.fail = context.WithCancelCause(q.Ctx)
	defer w.fail(nil)
	for p := out; p != nil; p = p.next {
		w.pipes = append(w.pipes, p)
		p.step.Holding.Use()
	}
	defer func() {
		for _, account := range w.accounts {
			account.Close()
		}
	}()
	w.divideMemory(q.grant.Size() - q.held)
	return w.run()
}

// compute runs f with a token, and turns its panics into errors.
func (q *Query) compute(f func() error) (err error) {
	q.acquire()
	defer q.scheduler.release()
	defer Recover(&err)
	defer memory.Catch(&err)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // A stray address fails the query, not the process.
	return f()
}

// Recover, when deferred, turns a panic into an internal error.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = fault.New(fault.Internal, "internal error: %v\n%s", cause, debug.Stack())
	}
}

// divideMemory sets the numbers of workers, and the budget of each elastic task.
func (w *wave) divideMemory(available int64) {
	w.producers = min(w.workers(available), max(w.source.Workers, 1))
	w.helpers = min(w.workers(available)-w.producers, w.source.Helpers)
	elastic := 0
	if w.source.Elastic {
		elastic++
	}
	for _, p := range w.pipes {
		if p.step.Elastic {
			elastic++
		}
	}
	if !w.grant.SpillsAlways() {
		// An eighth stays for the vectors of the steps that ask for nothing.
		w.budget = max(available, 0) / 8 * 7 / int64(w.producers*max(elastic, 1))
	}
}

func (w *wave) run() error {
	parallel := len(w.pipes)
	for i := len(w.pipes) - 1; i >= 0 && w.producers > 1; i-- {
		if order := w.pipes[i].step.Order; order == Serial || order == KeepOrder && w.source.Ordered {
			parallel = i
		}
	}
	var serial []*meter
	if parallel < len(w.pipes) {
		w.attempt(func() (err error) {
			if serial, err = w.open(w.newWorker(), parallel, len(w.pipes), nil); err == nil {
				w.gate = newGate(w, serial[0], w.producers)
			}
			return err
		})
	}
	var group sync.WaitGroup
	for range w.helpers {
		group.Go(func() { w.attempt(w.help) })
	}
	for range w.producers - 1 {
		group.Go(func() { w.attempt(func() error { return w.work(parallel) }) })
	}
	w.attempt(func() error { return w.work(parallel) })
	group.Wait()
	if serial != nil {
		w.attempt(func() error { return w.finish(serial, nil) })
	}
	return w.stopAt(0)
}

// attempt runs f unless the wave has failed, and fails the wave if f does.
func (w *wave) attempt(f func() error) {
	if w.ctx.Err() == nil {
		if err := w.compute(f); err != nil {
			w.fail(err)
		}
	}
}

// stopAt returns why no more may be pushed to the step at place, or nil.
func (w *wave) stopAt(place int) error {
	if w.ctx.Err() != nil {
		return context.Cause(w.ctx)
	}
	if cut := w.cut.Load(); cut != nil && place <= cut.place {
		return cut
	}
	return nil
}

func (w *wave) newTask(on *worker, place int, stats *opstats.Node) *Task {
	mem := w.Account(stats)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.accounts = append(w.accounts, mem)
	return &Task{Query: w.Query, Mem: mem, Budget: w.budget, worker: on, place: place}
}

// open returns a worker's consumers for the steps from place from up to place
// to, followed by last if that is not nil.
func (w *wave) open(on *worker, from, to int, last *meter) ([]*meter, error) {
	chain := make([]*meter, to-from, to-from+1)
	var next Consumer
	if last != nil {
		chain, next = append(chain, last), last
	}
	for place := to - 1; place >= from; place-- {
		step := w.pipes[place].step
		m := &meter{task: w.newTask(on, place, step.Stats), stats: step.Stats, producer: w.producerOf(place)}
		var err error
		on.switchTo(step.Stats)
		m.consumer, err = step.Open(m.task, next)
		if on.switchTo(nil); err != nil {
			return nil, err
		}
		chain[place-from], next = m, m
	}
	return chain, nil
}

// producerOf returns the operator that emits the rows of the step at place, or nil if they stay within one.
func (w *wave) producerOf(place int) *opstats.Node {
	producer := w.source.Stats
	if place > 0 {
		producer = w.pipes[place-1].step.Stats
	}
	if producer == w.pipes[place].step.Stats {
		return nil
	}
	return producer
}

// work is one producer's life. The steps from place parallel on lie behind the gate.
func (w *wave) work(parallel int) error {
	on := w.newWorker()
	var last *meter
	if w.gate != nil {
		last = &meter{task: w.newTask(on, parallel, w.pipes[parallel].step.Stats)}
		on.door = w.gate.newDoor(last.task)
		last.consumer = on.door
	}
	chain, err := w.open(on, 0, parallel, last)
	if err != nil {
		return err
	}
	var head Consumer
	if len(chain) > 0 {
		head = chain[0]
	}
	return w.inSource(on, func(t *Task) error { return w.finish(chain, w.source.Produce(t, head)) })
}

// help is one helper's life.
func (w *wave) help() error {
	return w.inSource(w.newWorker(), func(t *Task) error { return w.finish(nil, w.source.Help(t)) })
}

// inSource calls f with the worker's task in the source, on the source's clock.
func (w *wave) inSource(on *worker, f func(*Task) error) error {
	t := w.newTask(on, -1, w.source.Stats)
	t.Budget = t.Budget / int64(w.producers+w.helpers) * int64(w.producers)
	on.switchTo(w.source.Stats)
	defer on.switchTo(nil)
	return f(t)
}

// finish finishes the consumers of chain in turn, after their input ended with
// err. Those upstream of a step that has had enough are left out.
func (w *wave) finish(chain []*meter, err error) error {
	for _, m := range chain {
		if _, isCut := errors.AsType[*enough](err); err != nil && !isCut {
			return err
		}
		if cut := w.cut.Load(); cut == nil || m.task.place >= cut.place {
			err = m.Finish()
		}
	}
	if _, isCut := errors.AsType[*enough](err); isCut {
		return nil
	}
	return err
}

// meter stands in front of every consumer, to count, time and stop it.
type meter struct {
	task            *Task
	consumer        Consumer
	stats, producer *opstats.Node
}

func (m *meter) Push(b *vector.Batch) error {
	if b.Rows == 0 {
		return nil
	}
	on := m.task.worker
	if on.since-on.yielded > timeSlice {
		m.task.yield()
	}
	if err := on.wave.stopAt(m.task.place); err != nil {
		return err
	}
	m.producer.Add(opstats.EmittedRows, int64(b.Rows))
	caller := on.switchTo(m.stats)
	err := m.consumer.Push(b)
	on.switchTo(caller)
	if errors.Is(err, ErrEnough) {
		return on.wave.cutAt(m.task.place)
	}
	return err
}

func (m *meter) Finish() error {
	on := m.task.worker
	defer on.switchTo(on.switchTo(m.stats))
	return m.consumer.Finish()
}

func (w *wave) cutAt(place int) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if cut := w.cut.Load(); cut == nil || cut.place < place {
		w.cut.Store(&enough{w.pipes[place], place})
	}
	if w.gate != nil {
		w.gate.wake()
	}
	return w.cut.Load()
}
