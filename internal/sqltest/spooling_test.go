package sqltest

import (
	"context"
	"errors"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/expect"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/vector"
)

// wantCount reads r to its end, which must be 0, 1, 2... up to count.
func wantCount(t *testing.T, r *result.Result, count int64) {
	t.Helper()
	var next int64
	for b := r.Next(t.Context()); b != nil; b = r.Next(t.Context()) {
		for _, value := range vector.Values[int64](b.Cols[0].Flat()) {
			if next++; value != next-1 {
				t.Fatalf("row %d is %d", next-1, value)
			}
		}
	}
	if r.Err() != nil || next != count {
		t.Fatalf("got %d rows of %d: %v", next, count, r.Err())
	}
}

func TestOperatorsFinishWithoutTheirReader(t *testing.T) {
	db := Start(t, Setup{Shared: true})
	r := db.Execute(t.Context(), &db.Session, "SELECT i FROM range(500000) r(i) GROUP BY i ORDER BY i")
	expect.Eventually(t, "the operators' memory was back", func() bool {
		return db.Governor.Load().Promised < 8<<20 && r.Stats.Total(opstats.Memory) == r.Stats.Get(opstats.Memory)
	})
	wantCount(t, r, 500000)
	if r.Stats.Get(opstats.SpilledBytes) != 0 || r.Stats.Get(opstats.ProducerWaitNanos) != 0 {
		t.Error("a result that fits in memory spilled or stalled")
	}
}

func TestALargeResultGoesThroughMemoryDiskAndStall(t *testing.T) {
	const memory, disk, pages = 1 << 20, 2 << 20, 3 * 256 << 10
	for _, caps := range []string{"MAX_SPILLED_RESULT_SPOOLING_MEM = '2MiB'", "scratchLimit = '2MiB'"} {
		t.Run("", func(t *testing.T) {
			db := Start(t, Setup{Shared: true, Threads: 1, SQL: "SET maxResultSpoolingMem = '1MiB'; SET " + caps})
			r := db.Execute(t.Context(), &db.Session, "SELECT * FROM range(2000000)")
			expect.Eventually(t, "the disk filled", func() bool { return db.Store.Used() > disk-256<<10 })
			time.Sleep(20 * time.Millisecond)
			if produced := r.Stats.Children[0].Get(opstats.EmittedRows); db.Store.Used() > disk || produced*8 < disk || produced*8 > memory+disk+pages {
				t.Errorf("produced %d rows, with %d bytes on disk", produced, db.Store.Used())
			}
			wantCount(t, r, 2000000)
			if s := r.Stats; s.Get(opstats.PeakMemory) > memory+pages || s.Get(opstats.SpilledBytes) == 0 || s.Get(opstats.ProducerWaitNanos) == 0 || s.Get(opstats.ConsumerWaitNanos) == 0 {
				t.Errorf("peak %d, spilled %d, waited %d", s.Get(opstats.PeakMemory), s.Get(opstats.SpilledBytes), s.Get(opstats.ProducerWaitNanos))
			}
		})
	}
}

func TestWithoutSpoolingRowsPassFromHandToHand(t *testing.T) {
	db := Start(t, Setup{Shared: true, Threads: 1, SQL: "SET spoolQueryResults = false"})
	r := db.Execute(t.Context(), &db.Session, "SELECT * FROM range(1000000)")
	time.Sleep(20 * time.Millisecond)
	if produced := r.Stats.Children[0].Get(opstats.EmittedRows); produced > 100000 {
		t.Errorf("%d rows were produced for nobody", produced)
	}
	wantCount(t, r, 1000000)
	wantLines(t, db.Must("SELECT length(s) FROM (SELECT repeat('x', 3000000) AS s FROM range(2))"), "3000000", "3000000")
}

func TestASpoolsIOErrorFailsTheQuery(t *testing.T) {
	setup := Setup{Shared: true, SQL: "SET maxResultSpoolingMem = 0"}
	var wire tripwire
	wire.arm(2) // The first write.
	setup.Hooks.FS = wire.failing(syscall.EIO)
	if o := Start(t, setup).Run(t.Context(), "SELECT * FROM range(1000000)"); !errors.Is(o.Err, syscall.EIO) {
		t.Errorf("got %v", o.Err)
	}
}

func TestAnAbandonedResultExpires(t *testing.T) {
	db := Start(t, Setup{Shared: true, Settings: map[string]string{"spillway.result.idle.timeout.ms": "50"}, SQL: "SET maxResultSpoolingMem = 0"})
	r := db.Execute(t.Context(), &db.Session, "SELECT * FROM range(1000000000000)")
	first := r.Next(t.Context())
	expect.Eventually(t, "all but the reader's page was freed", func() bool { return db.Governor.Load().Promised < 1<<20 && db.Store.Used() == 0 })
	if first == nil || first.Cols[0].Value(1).Int64() != 1 {
		t.Error("the batch that was lent did not last")
	}
	if r.Next(t.Context()) != nil || fault.CodeOf(r.Err()) != fault.Timeout {
		t.Errorf("got %v", r.Err())
	}
	db.CheckIdle()
}

func TestCancellingFreesAResultThatIsAlreadySpooled(t *testing.T) {
	db := Start(t, Setup{Shared: true, SQL: "SET maxResultSpoolingMem = 0"})
	ctx, cancel := context.WithCancelCause(t.Context())
	r := db.Execute(ctx, &db.Session, "SELECT * FROM range(500000)")
	expect.Eventually(t, "the operators finished", func() bool { return db.Governor.Load().Promised < 1<<20 })
	cancel(fault.New(fault.Cancelled, "enough"))
	expect.Eventually(t, "the rows were freed", func() bool { return db.Store.Used() == 0 && db.Governor.Load().Promised == 0 })
	if r.Next(t.Context()) != nil || fault.CodeOf(r.Err()) != fault.Cancelled {
		t.Errorf("got %v", r.Err())
	}
}

func TestATimeLimitSparesAResultThatIsAlreadySpooled(t *testing.T) {
	db := Start(t, Setup{Shared: true})
	ctx, cancel := context.WithCancelCause(t.Context())
	r := db.Execute(ctx, &db.Session, "SELECT * FROM range(10000)")
	expect.Eventually(t, "the operators finished", func() bool { return db.Governor.Load().Promised < 1<<20 })
	cancel(fault.New(fault.Timeout, "late"))
	time.Sleep(10 * time.Millisecond)
	wantCount(t, r, 10000)
}

func TestTheRowLimitBoundsWhatIsSpooled(t *testing.T) {
	db := Start(t, Setup{Shared: true, Threads: 1, SQL: "SET numRowsProducedLimit = 100000"})
	for _, db.Session.Cursor = range []bool{false, true} {
		r := db.Execute(t.Context(), &db.Session, "SELECT * FROM range(1000000000000)")
		expect.Eventually(t, "the operators stopped", func() bool { return db.Governor.Load().Promised < 1<<20 })
		if db.Session.Cursor {
			r.Store(t.Context())
		}
		for r.Next(t.Context()) != nil {
		}
		if r.Err() == nil || !strings.Contains(r.Err().Error(), "numRowsProducedLimit") || !db.Session.Cursor && r.Rows() < 90000 {
			t.Errorf("got %d rows and %v", r.Rows(), r.Err())
		}
		if produced := r.Stats.Children[0].Get(opstats.EmittedRows); produced > 200000 {
			t.Errorf("%d rows were produced", produced)
		}
	}
}

func TestACursorDoesNotKeepTheChargeForItsPlan(t *testing.T) {
	db := Start(t, Setup{Shared: true})
	sess := session.Remote("test", nil)
	sess.Cursor = true
	r := db.Execute(t.Context(), sess, "SELECT 1 IN (0"+strings.Repeat(", 1", 10000)+")")
	stored := r.Store(t.Context())
	if stored == nil {
		t.Fatal(r.Err())
	}
	defer stored.Close()
	if promised := db.Governor.Load().Promised; promised > 0 {
		t.Errorf("it keeps %d bytes", promised)
	}
}

func TestAStoredResultIsReadFromAnyRow(t *testing.T) {
	db := Start(t, Setup{Shared: true, SQL: "SET maxResultSpoolingMem = '1MB'"})
	db.Session.Cursor = true
	r := db.Execute(t.Context(), &db.Session, "SELECT * FROM range(1000000)")
	defer r.Close()
	stored := r.Source.(result.Stored)
	if rows, err := stored.Await(t.Context()); rows != 1000000 || err != nil {
		t.Fatal(rows, err)
	}
	for _, row := range []int64{999999, 0, 500001, 500001, 2048} {
		stored.SeekRow(row)
		if b, err := stored.Next(t.Context()); err != nil || b.Cols[0].Value(0).Int64() != row {
			t.Errorf("at row %d: %v", row, err)
		}
	}
	tooLarge := db.Execute(t.Context(), &db.Session, "SELECT * FROM range(1000000) OPTION(maxSpilledResultSpoolingMem = '1MB')")
	defer tooLarge.Close()
	if _, err := tooLarge.Source.(result.Stored).Await(t.Context()); err == nil || !strings.Contains(err.Error(), "maxSpilledResultSpoolingMem") {
		t.Errorf("got %v", err)
	}
}

const endless = "SELECT count(*) FROM (SELECT DISTINCT i % 100000 + i - i FROM range(1000000000000) r(i))"

func TestSmallQueriesPassLargeOnesThatWait(t *testing.T) {
	db := Start(t, Setup{Shared: true, Memory: 128e6, Settings: map[string]string{"spillway.admission.queue.max": "1"}})
	var large []*result.Result
	for range 2 {
		large = append(large, db.Execute(t.Context(), &session.Session{}, endless))
	}
	third := make(chan *result.Result)
	go func() { third <- db.Execute(t.Context(), &session.Session{}, endless) }()
	expect.Eventually(t, "the third waited", func() bool { return db.Governor.Load().Waiting == 1 })
	if r := db.Execute(t.Context(), &session.Session{}, endless); fault.CodeOf(r.Err()) != fault.ServerFull {
		t.Errorf("past the queue's bound, got %v", r.Err())
	}
	wantCount(t, db.Execute(patience(t), &session.Session{}, "SELECT i FROM range(10) r(i) GROUP BY i ORDER BY i"), 10)
	large[0].Close()
	for _, r := range []*result.Result{large[1], <-third} {
		if r.Close(); r.Err() != nil {
			t.Error(r.Err())
		}
	}
	db.CheckIdle()
}

func TestManyQueriesShareTheLeastMemory(t *testing.T) {
	db := Start(t, Setup{Shared: true, Memory: config.LeastMemory})
	var clients sync.WaitGroup
	for client := range 8 {
		clients.Go(func() {
			query := []string{
				"SELECT count(*) FROM (SELECT DISTINCT i FROM range(300000) r(i))",
				"SELECT count(*) FROM range(300000) a(i) JOIN range(300000) b(i) USING (i)",
				"SELECT count(*) FROM (SELECT i FROM range(300001) r(i) ORDER BY -i OFFSET 1)",
				"SELECT count(*) FROM range(300000)",
			}[client%4]
			r := db.Execute(patience(t), &session.Session{}, query)
			defer r.Close()
			if b := r.Next(t.Context()); b == nil || b.Cols[0].Value(0).Int64() != 300000 {
				t.Errorf("%s: %v", query, r.Err())
			}
		})
	}
	clients.Wait()
	db.CheckIdle()
}

func TestRestoringOrderBehindASlowReaderNeedsNoDisk(t *testing.T) {
	db := Start(t, Setup{Memory: 128e6, Threads: 4, SQL: "SET scratchLimit = 0"})
	r := db.Execute(t.Context(), &db.Session, "SELECT i, repeat('x', 200) || i FROM range(1000000) r(i)")
	time.Sleep(100 * time.Millisecond)
	wantCount(t, r, 1000000)
}
