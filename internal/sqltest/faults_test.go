package sqltest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/scratch"
)

// spillers are small queries that between them take every operator through every phase.
var spillers = map[string]string{
	"hashed":   "SELECT k, count(*), max(s) FROM t GROUP BY k",
	"distinct": "SELECT k % 3, count(DISTINCT s), sum(DISTINCT i % 7) FROM t GROUP BY 1",
	"gathered": "SELECT k % 3, median(i), string_agg(s, '' ORDER BY i) FROM t GROUP BY 1",
	"global":   "SELECT median(i), count(DISTINCT k) FROM t",
	"ordered":  "SELECT i % 2 AS p, k, sum(i) FROM (SELECT * FROM t ORDER BY i % 2) GROUP BY ALL",
	"sets":     "SELECT k % 2, k % 3, sum(i) FROM t GROUP BY ROLLUP (1, 2)",
	"sort":     "SELECT s, i FROM t ORDER BY s DESC, i",
	"limit":    "SELECT count(*) FROM (SELECT k, sum(i) FROM t GROUP BY k LIMIT 2)",
	"join":     "SELECT a.i, b.s FROM t a FULL JOIN t b ON a.k = b.i AND a.i > 3",
	"window":   "SELECT i, sum(i) OVER (PARTITION BY k % 2 ORDER BY i ROWS 3 PRECEDING) FROM t",
	"shared":   "WITH c AS MATERIALIZED (SELECT k FROM t) SELECT k FROM c EXCEPT SELECT k + 3 FROM c",
}

const spillersSetup = `CREATE VIEW t AS SELECT i, i % 20 AS k, 'a string that is not inline ' || i % 9 AS s FROM range(60) r(i)`

// tripwire does something at the Nth step after it is armed.
type tripwire struct {
	left atomic.Int64
}

func (w *tripwire) arm(n int)     { w.left.Store(int64(n)) }
func (w *tripwire) step() bool    { return w.left.Add(-1) == 0 }
func (w *tripwire) tripped() bool { return w.left.Swap(-1) <= 0 }

// faultyFS calls trip before every file operation, and fails if that does.
type faultyFS struct {
	trip    func() error
	damages bool // A read that trips succeeds, with a wrong bit.
}

// failing returns a file system that fails with err when the wire trips.
func (w *tripwire) failing(err error) faultyFS {
	return faultyFS{trip: func() error {
		if w.step() {
			return err
		}
		return nil
	}}
}

type faultyHandle struct {
	scratch.Handle
	faultyFS
}

func (fs faultyFS) Open(path string) (scratch.Handle, error) {
	if err := fs.trip(); err != nil {
		return nil, err
	}
	h, err := scratch.Disk{}.Open(path)
	return faultyHandle{h, fs}, err
}

func (fs faultyFS) Remove(path string) error {
	if err := fs.trip(); err != nil {
		return err
	}
	return scratch.Disk{}.Remove(path)
}

func (h faultyHandle) WriteAt(b []byte, offset int64) (int, error) {
	if err := h.trip(); err != nil {
		n, _ := h.Handle.WriteAt(b[:len(b)/2], offset)
		return n, err
	}
	return h.Handle.WriteAt(b, offset)
}

func (h faultyHandle) ReadAt(b []byte, offset int64) (int, error) {
	n, err := h.Handle.ReadAt(b, offset)
	if failure := h.trip(); failure != nil && h.damages {
		b[len(b)/2] ^= 1
	} else if failure != nil {
		return 0, failure
	}
	return n, err
}

// failEveryStep runs each spiller once for every step that wire can trip at. Each
// run must give the right rows or an error that expected accepts, and leave nothing.
func failEveryStep(t *testing.T, setup Setup, wire *tripwire, newContext func() context.Context, expected func(error) bool) {
	setup.Settings = map[string]string{"spillway.debug.spill.always": "true", "spillway.debug.batch.rows": "16"}
	setup.SQL = spillersSetup + "; SET mseAggregationSpillMaxGroups = 4; SET mseAggregationSpillPartitions = 2"
	for name, query := range spillers {
		t.Run(name, func(t *testing.T) {
			db := Start(t, setup)
			clean := db.Must(query)
			want, failures := slices.Sorted(slices.Values(clean.Lines())), 0
			if clean.Stats.Total(opstats.SpillCount) == 0 {
				t.Fatal("the query does not spill")
			}
			for n, tripped := 1, true; tripped; n++ {
				wire.arm(n)
				outcome := db.Run(newContext(), query)
				tripped = wire.tripped()
				switch {
				case outcome.Err != nil && tripped && expected(outcome.Err):
					failures++
				case outcome.Err != nil:
					t.Fatalf("step %d: %v", n, outcome.Err)
				case !slices.Equal(slices.Sorted(slices.Values(outcome.Lines())), want):
					t.Fatalf("step %d: got %v, want %v", n, outcome.Lines(), want)
				}
				if files := db.Files(); len(files) > 0 {
					t.Fatalf("step %d left %v", n, files)
				}
			}
			if failures == 0 {
				t.Error("no step made the query fail")
			}
		})
	}
}

func TestEveryFileOperationMayFail(t *testing.T) {
	for name, err := range map[string]error{"full": syscall.ENOSPC, "damaged": syscall.EIO} {
		t.Run(name, func(t *testing.T) {
			var wire tripwire
			var setup Setup
			fs := wire.failing(err)
			fs.damages = name == "damaged"
			setup.Hooks.FS = fs
			failEveryStep(t, setup, &wire, t.Context, func(err error) bool { return strings.Contains(err.Error(), "spill disk") })
		})
	}
}

func TestEveryReservationMayBeRefused(t *testing.T) {
	var wire tripwire
	var setup Setup
	setup.Hooks.Refuse = wire.step
	failEveryStep(t, setup, &wire, t.Context, func(err error) bool { return errors.Is(err, memory.ErrRefused) })
}

// Every phase of every operator asks for memory, so cancelling at each request cancels in each phase.
func TestCancelAtEveryPhase(t *testing.T) {
	var wire tripwire
	var setup Setup
	var cancel atomic.Pointer[context.CancelFunc]
	setup.Hooks.Refuse = func() bool {
		if wire.step() {
			(*cancel.Load())()
		}
		return false
	}
	newContext := func() context.Context {
		ctx, stop := context.WithCancel(t.Context())
		cancel.Store(&stop)
		return ctx
	}
	failEveryStep(t, setup, &wire, newContext, func(err error) bool { return fault.CodeOf(err) == fault.Cancelled })
}
