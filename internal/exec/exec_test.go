package exec

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newQuery(ctx context.Context, t *testing.T, scheduler *Scheduler, threads int) *Query {
	governor := memory.NewGovernor(memory.Config{Pool: 256 << 20})
	grant, err := governor.Admit(ctx, memory.Request{Want: 128 << 20})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if governor.Used() != 0 {
			t.Errorf("waves left %d bytes behind", governor.Used())
		}
		grant.Close()
		governor.Close()
	})
	return NewQuery(ctx, scheduler, grant, Options{Threads: threads}, 8)
}

// counting produces 0, 1, 2... in morsels of three one-row batches that take uneven times.
func counting(morsels int, stats *opstats.Node) Source {
	var next atomic.Int64
	return Source{Stats: stats, Workers: morsels, Ordered: true, Produce: func(t *Task, out Consumer) error {
		b := vector.NewBatch([]types.Type{types.Long}, t.Mem)
		for morsel := range Claims(&next, morsels) {
			if err := t.Morsel(morsel); err != nil {
				return err
			}
			for i := range 3 {
				if rand.IntN(20) == 0 {
					t.Block(func(context.Context) { time.Sleep(100 * time.Microsecond) })
				}
				b.Reset(1)
				vector.Values[int64](b.Cols[0])[0] = int64(3*morsel + i)
				if err := out.Push(b); err != nil {
					return err
				}
			}
		}
		return nil
	}}
}

type recorder struct {
	push     func(value int64) error
	finished *atomic.Int64
	next     Consumer
}

func (r recorder) Push(b *vector.Batch) error {
	if r.next != nil {
		if err := r.next.Push(b); err != nil {
			return err
		}
	}
	return r.push(vector.Values[int64](b.Cols[0])[0])
}

func (r recorder) Finish() error {
	r.finished.Add(1)
	return nil
}

func step(order Order, finished *atomic.Int64, push func(int64) error) Step {
	return Step{Order: order, Open: func(_ *Task, next Consumer) (Consumer, error) { return recorder{push, finished, next}, nil }}
}

func TestOrderIsRestoredWithAnyNumberOfTokens(t *testing.T) {
	for _, tokens := range []int{1, 2, 8} {
		var want int64
		var finished atomic.Int64
		stats := &opstats.Node{}
		err := newQuery(t.Context(), t, NewScheduler(tokens), 6).Feed(counting(300, stats), step(KeepOrder, &finished, func(value int64) error {
			if want++; value != want-1 {
				return fmt.Errorf("got %d, want %d", value, want-1)
			}
			return nil
		}), nil)
		if err != nil || want != 900 || finished.Load() != 1 || stats.Get(opstats.EmittedRows) != 900 {
			t.Errorf("%d tokens: %d rows, %d counted, finished %d times: %v", tokens, want, stats.Get(opstats.EmittedRows), finished.Load(), err)
		}
	}
}

func TestEnoughStopsTheSourceAndFinishesWhatFollows(t *testing.T) {
	for _, order := range []Order{AnyOrder, Serial} {
		var limiters, sinks, delivered atomic.Int64
		sink := step(AnyOrder, &sinks, func(int64) error { delivered.Add(1); return nil })
		limit := step(order, &limiters, func(value int64) error {
			if value >= 50 {
				return ErrEnough
			}
			return nil
		})
		err := newQuery(t.Context(), t, NewScheduler(4), 4).Feed(counting(1<<40, nil), limit, (*Pipe)(nil).Behind(sink))
		if want := map[Order]int64{AnyOrder: 4, Serial: 1}[order]; err != nil || sinks.Load() != want || order == Serial && delivered.Load() != 51 {
			t.Errorf("order %d: %d rows, %d sinks finished: %v", order, delivered.Load(), sinks.Load(), err)
		}
	}
}

func TestHelpersLeaveTheStepsTheirMemory(t *testing.T) {
	type budgets struct{ helped, source, steps int64 }
	run := func(helpers int) budgets {
		var helped, inSource, inSteps atomic.Int64
		source := Source{
			Elastic: true, Helpers: helpers,
			Produce: func(t *Task, _ Consumer) error { inSource.Add(t.Budget); return nil },
			Help:    func(t *Task) error { helped.Add(1); inSource.Add(t.Budget); return nil },
		}
		sink := Step{Elastic: true, Open: func(t *Task, _ Consumer) (Consumer, error) {
			if !inSteps.CompareAndSwap(0, t.Budget) {
				return nil, errors.New("a second worker opened the step")
			}
			return PushFunc(nil), nil
		}}
		if err := newQuery(t.Context(), t, NewScheduler(2), 4).Feed(source, sink, nil); err != nil {
			t.Fatal(err)
		}
		return budgets{helped.Load(), inSource.Load(), inSteps.Load()}
	}
	alone := run(0)
	if got, want := run(9), (budgets{3, alone.source, alone.steps}); got != want || alone.helped != 0 || alone.steps == 0 {
		t.Errorf("got %+v with helpers, want %+v; alone, %+v", got, want, alone)
	}
}

func TestAFailureStopsEveryWorker(t *testing.T) {
	failure := errors.New("failed")
	for name, fail := range map[string]func(context.CancelCauseFunc) error{
		"error":  func(context.CancelCauseFunc) error { return failure },
		"panic":  func(context.CancelCauseFunc) error { panic(failure) },
		"cancel": func(cancel context.CancelCauseFunc) error { cancel(failure); return nil },
	} {
		ctx, cancel := context.WithCancelCause(t.Context())
		defer cancel(nil)
		var finished atomic.Int64
		err := newQuery(ctx, t, NewScheduler(2), 4).Feed(counting(1<<40, nil), step(Serial, &finished, func(value int64) error {
			if value == 100 {
				return fail(cancel)
			}
			return nil
		}), nil)
		if err == nil || !strings.Contains(err.Error(), "failed") || (fault.CodeOf(err) == fault.Internal) != (name == "panic") || finished.Load() != 0 {
			t.Errorf("%s: finished %d times, with %.60v", name, finished.Load(), err)
		}
	}
}

func TestAShortQueryOvertakesALongOne(t *testing.T) {
	scheduler, started, done := NewScheduler(1), make(chan struct{}), make(chan error)
	ctx, cancel := context.WithCancel(t.Context())
	long := newQuery(ctx, t, scheduler, 1)
	go func() {
		done <- long.Drive(Source{Produce: func(t *Task, _ Consumer) (err error) {
			for close(started); err == nil; {
				err = t.Check()
			}
			return err
		}}, nil)
	}()
	<-started
	var finished atomic.Int64
	err := newQuery(t.Context(), t, scheduler, 1).Feed(counting(1, nil), step(AnyOrder, &finished, func(int64) error { return nil }), nil)
	if cancel(); err != nil || !errors.Is(<-done, context.Canceled) {
		t.Error(err)
	}
}
