package sqltest

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
)

// shuffled has each k below 100,000 once, in rows that do not fit the least memory and are enough for a shared merge.
const shuffled = `CREATE VIEW t AS SELECT k, repeat('x', 250) || k AS s FROM (SELECT i * 7919 % 100000 AS k FROM range(100000) r(i))`

// mergeWire is a tripwire whose only steps are those of a worker that merges ahead of a sort's reader.
type mergeWire struct {
	tripwire
	isAhead sync.Map // By program counter.
}

func (w *mergeWire) step() bool {
	var callers [32]uintptr
	return w.left.Load() > 0 && slices.ContainsFunc(callers[:runtime.Callers(0, callers[:])], func(pc uintptr) bool {
		ahead, known := w.isAhead.Load(pc)
		if !known {
			ahead = strings.HasSuffix(runtime.FuncForPC(pc-1).Name(), "runs.(*Sorter).workUntil")
			w.isAhead.Store(pc, ahead)
		}
		return ahead.(bool)
	}) && w.tripwire.step()
}

// reach returns the outcome of a run that came to step n. On a busy machine, the reader may finish before anyone helps.
func (w *mergeWire) reach(t *testing.T, n int, run func() Outcome) (o Outcome) {
	t.Helper()
	for range 20 {
		w.arm(n)
		if o = run(); w.tripped() {
			return o
		}
	}
	t.Fatalf("no merge was shared for %d steps: %v", n, o.Err)
	return o
}

func TestASharedMergeKeepsTheOrder(t *testing.T) {
	const (
		sorted = "SELECT k, substr(s, 251) FROM (SELECT * FROM t ORDER BY k OFFSET 1)"
		window = "SELECT row_number() OVER (ORDER BY k), substr(lead(s, 1, s) OVER (ORDER BY k), 251) FROM t"
		early  = " LIMIT 3 OFFSET 60000"
	)
	for _, setup := range []Setup{{Name: "spilled", Memory: config.LeastMemory}, {Name: "eight-threads", Threads: 8}} {
		t.Run(setup.Name, func(t *testing.T) {
			var wire mergeWire
			setup.SQL, setup.Hooks.Refuse = shuffled, func() bool {
				wire.step()
				return false
			}
			db := Start(t, setup)
			for query, want := range map[string]struct{ first, count int }{
				sorted: {1, 99999}, sorted + early: {60001, 3}, window + " LIMIT 99999": {1, 99999}, window + early: {60001, 3},
			} {
				lines := wire.reach(t, 1, func() Outcome { return db.Must(query) }).Lines()
				if len(lines) != want.count {
					t.Fatalf("%s: got %d rows, want %d", query, len(lines), want.count)
				}
				for i, line := range lines {
					if right := fmt.Sprintf("%d | %[1]d", want.first+i); line != right {
						t.Fatalf("%s: row %d is %s, want %s", query, i, line, right)
					}
				}
			}
		})
	}
}

func TestASharedMergeMayFailOrBeCancelled(t *testing.T) {
	var files, refusals, cancels mergeWire
	var current atomic.Pointer[context.CancelFunc]
	setup := Setup{Memory: config.LeastMemory, SQL: shuffled}
	setup.Hooks.FS = faultyFS{trip: func() error {
		if files.step() {
			return syscall.EIO
		}
		return nil
	}}
	setup.Hooks.Refuse = func() bool {
		if cancels.step() {
			(*current.Load())()
		}
		return refusals.step()
	}
	db := Start(t, setup)
	for wire, expected := range map[*mergeWire]func(Outcome) bool{
		&files:   func(o Outcome) bool { return o.Err != nil && strings.Contains(o.Err.Error(), "spill disk") },
		&cancels: func(o Outcome) bool { return fault.CodeOf(o.Err) == fault.Cancelled },
		// A query that is refused memory may start again on one worker.
		&refusals: func(o Outcome) bool {
			return errors.Is(o.Err, memory.ErrRefused) || o.Err == nil && slices.Equal(o.Lines(), []string{"99999 | 25488639"})
		},
	} {
		for step, query := range map[int]string{
			1:  "SELECT count(s), sum(length(s)) FROM (SELECT * FROM t ORDER BY k OFFSET 1)",
			9:  "SELECT count(s), sum(length(s)) FROM (SELECT lag(s) OVER (ORDER BY k DESC) AS s FROM t)",
			40: "SELECT count(s), sum(length(s)) FROM (SELECT * FROM t ORDER BY k OFFSET 1)",
		} {
			o := wire.reach(t, step, func() Outcome {
				ctx, cancel := context.WithCancel(patience(t))
				defer cancel()
				current.Store(&cancel)
				return db.Run(ctx, query)
			})
			if left := db.Files(); !expected(o) || len(left) > 0 {
				t.Fatalf("%s: step %d gave %v, %v, and left %v", query, step, o.Lines(), o.Err, left)
			}
		}
	}
}
