package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/engine"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/scratch"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/sqltest"
)

const (
	endless = "SELECT i, 'row number ' || i FROM range(1000000000000) r(i)"
	// tooBig needs more than the least memory.
	tooBig = "SELECT count(*) FROM (SELECT i, max(i) FROM range(2000000) r(i) GROUP BY i HAVING max(i) >= 0) AS g"
)

func wantLines(t *testing.T, db *sqltest.DB, query string, want ...string) {
	t.Helper()
	if got := db.Must(query).Lines(); !slices.Equal(got, want) {
		t.Errorf("%.200s: got %q, want %q", query, got, want)
	}
}

func wantFailure(t *testing.T, err error, code fault.Code, words ...string) {
	t.Helper()
	if err == nil || fault.CodeOf(err) != code || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(err.Error(), w) }) {
		t.Errorf("got %v (%d), want code %d with %q", err, fault.CodeOf(err), code, words)
	}
}

func TestReaderMayStopOrCancel(t *testing.T) {
	for _, setup := range []sqltest.Setup{sqltest.Roomy, sqltest.ForcedSpill} {
		db := sqltest.Start(t, setup)
		for batches := range 3 {
			for _, cancelled := range []bool{false, true} {
				ctx, cancel := context.WithCancel(t.Context())
				r := db.Execute(ctx, &db.Session, endless)
				for range batches {
					if r.Next(ctx) == nil {
						t.Fatal(r.Err())
					}
				}
				if cancelled {
					cancel()
					r.Next(ctx)
					wantFailure(t, r.Err(), fault.Cancelled)
				}
				r.Close()
				cancel()
				if db.CheckIdle(); len(db.Files()) > 0 {
					t.Errorf("left %v", db.Files())
				}
			}
		}
	}
}

// slowWriter takes a while over its first write.
type slowWriter struct {
	delay time.Duration
	lines int
}

func (w *slowWriter) Write(b []byte) (int, error) {
	time.Sleep(w.delay)
	w.delay, w.lines = 0, w.lines+strings.Count(string(b), "\n")
	return len(b), nil
}

func TestSlowClientCostsNoDiskAndNoTime(t *testing.T) {
	db := sqltest.Start(t, sqltest.Setup{Memory: config.LeastMemory, SQL: "SET scratchLimit = 0"})
	for _, c := range []struct {
		rows   int
		option string
		delay  time.Duration
	}{
		{30_000, "", 200 * time.Millisecond}, // More than the pool holds.
		{2000, "OPTION(timeoutMs = 1000)", 1100 * time.Millisecond},
	} {
		out := &slowWriter{delay: c.delay}
		printer, err := result.NewPrinter(out, "csv")
		if err != nil {
			t.Fatal(err)
		}
		r := db.Execute(t.Context(), &db.Session, fmt.Sprintf("SELECT '%1000s' || i FROM range(%d) r(i) %s", "x", c.rows, c.option))
		if err := errors.Join(printer.Print(t.Context(), r), r.Err()); err != nil || out.lines != c.rows+1 {
			t.Errorf("printed %d lines of %d: %v", out.lines, c.rows+1, err)
		}
	}
}

func TestDiskBelongsToTheOperator(t *testing.T) {
	const raise = "SET scratchLimit = 1TB; SET mseAggregationSpillEnabled = true; SET dialect = pinot; SET " + scratch.KeyEnabled + " = true"
	for _, c := range []struct{ key, value, options, named string }{
		{scratch.KeyEnabled, "false", raise, scratch.KeyEnabled},
		{scratch.KeyQueryBytes, "100KB", raise, scratch.KeyQueryBytes},
		{scratch.KeyProcessBytes, "100KB", raise, scratch.KeyProcessBytes},
		{scratch.KeyEnabled, "true", "SET scratchLimit = 0", "scratchLimit"},
	} {
		db := sqltest.Start(t, sqltest.Setup{Memory: config.LeastMemory, Settings: map[string]string{c.key: c.value}, SQL: c.options})
		outcome := db.Run(t.Context(), tooBig)
		wantFailure(t, outcome.Err, fault.ResourceLimit, "disk", c.named)
		if outcome.Stats.Total(opstats.EmittedRows) == 0 {
			t.Errorf("%s: the failure has no statistics", c.named)
		}
		wantLines(t, db, "SELECT 1", "1")
	}
}

func TestQueryMemoryLimitOnlyLowers(t *testing.T) {
	for _, setup := range []sqltest.Setup{
		{SQL: "SET queryMemoryLimit = 20MB; SET mseAggregationSpillEnabled = false"},
		{Memory: config.LeastMemory, SQL: "SET queryMemoryLimit = 1TB"},
	} {
		outcome := sqltest.Start(t, setup).Must(tooBig)
		if outcome.Lines()[0] != "2000000" || outcome.Stats.Total(opstats.SpilledBytes) == 0 {
			t.Errorf("%s: got %v, having spilled %d bytes", setup.SQL, outcome.Lines(), outcome.Stats.Total(opstats.SpilledBytes))
		}
	}
}

func TestExplain(t *testing.T) {
	const query = "SELECT i % 100, count(*) FROM range(1000) r(i) GROUP BY 1"
	db := sqltest.Start(t, sqltest.Setup{Settings: map[string]string{scratch.KeyEnabled: "false"}, SQL: "SET mseAggregationSpillMaxGroups = 2"})
	plan := strings.Join(db.Must("EXPLAIN "+query).Lines(), "\n")
	if !strings.Contains(plan, "Aggregate") || strings.Contains(plan, "rows=") {
		t.Errorf("EXPLAIN gave\n%s", plan)
	}
	analyzed := strings.Join(db.Must("EXPLAIN ANALYZE "+query).Lines(), "\n")
	for _, want := range []string{"rows=100 ", "rows=1000 ", "time=", "peak memory=", "spill skipped: " + scratch.KeyEnabled} {
		if !strings.Contains(analyzed, want) {
			t.Errorf("no %q in\n%s", want, analyzed)
		}
	}
	if o := db.Must("explain plan for " + query); len(o.Rows) != 1 || o.Columns[1].Name != "PLAN" || !strings.Contains(o.Rows[0][1].String(), plan) {
		t.Errorf("EXPLAIN PLAN FOR gave %v %v", o.Columns, o.Lines())
	}
	db.Must("CREATE TABLE t (a INT); EXPLAIN INSERT INTO t VALUES (1); EXPLAIN ANALYZE INSERT INTO t VALUES (2)")
	wantLines(t, db, "SELECT * FROM t", "2")
}

func TestLargeStatementsAreChargedOrRefused(t *testing.T) {
	var charged int64
	db := sqltest.Start(t, sqltest.Setup{Memory: config.LeastMemory, Hooks: engine.Hooks{OnHeap: func(n int64) { charged = max(charged, n) }}})
	inList := func(n int) string { return "SELECT 1 IN ( -- it's long\n" + strings.Repeat("1234567, ", n) + "'1')" }
	if wantLines(t, db, inList(25_000), "true"); charged < 2e6 {
		t.Errorf("only %d bytes were charged", charged)
	}
	wantFailure(t, db.Run(t.Context(), inList(200_000)).Err, fault.ResourceLimit, "too large", "--memory")
	wantLines(t, db, "SELECT length('"+strings.Repeat("x", 1e6)+"')", "1000000")
}

func TestTableFilesLastWhileTheyAreRead(t *testing.T) {
	db := sqltest.Start(t, sqltest.Roomy)
	db.Must("CREATE TABLE t AS SELECT i FROM range(5000) r(i); INSERT INTO t VALUES (-1)")
	db.Run(t.Context(), "INSERT INTO t SELECT (CASE WHEN i < 99999 THEN '1' ELSE 'x' END)::INT FROM range(100000) r(i)")
	if files := db.Files(); len(files) != 3 { // With their manifest.
		t.Fatalf("two writes and a failure left %v", files)
	}
	r := db.Execute(t.Context(), &db.Session, "SELECT * FROM t")
	if err := db.Execute(t.Context(), &db.Session, "CREATE OR REPLACE TABLE t AS SELECT 1").Err(); err != nil || len(db.Files()) != 5 {
		t.Errorf("replacing a table that is being read: %v, %v", err, db.Files())
	}
	for r.Next(t.Context()) != nil {
	}
	if r.Err() != nil || r.Rows() != 5001 || len(db.Files()) != 2 {
		t.Errorf("read %d rows (%v), and left %v", r.Rows(), r.Err(), db.Files())
	}
	if db.Must("DROP TABLE t"); len(db.Files()) != 0 {
		t.Errorf("DROP left %v", db.Files())
	}
}

func TestConcurrentInsertsAllArrive(t *testing.T) {
	db := sqltest.Start(t, sqltest.Setup{Memory: config.LeastMemory, SQL: "CREATE TABLE t (i LONG)"})
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() {
			for range 5 {
				if err := db.Execute(t.Context(), new(session.Session), "INSERT INTO t SELECT * FROM range(100)").Err(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	clients.Wait()
	wantLines(t, db, "SELECT count(*), sum(i) FROM t", "4000 | 198000")
}

func TestInsertIsAtomicWhicheverReservationFails(t *testing.T) {
	var countdown atomic.Int64
	db := sqltest.Start(t, sqltest.Setup{Threads: 1, Hooks: engine.Hooks{Refuse: func() bool { return countdown.Add(-1) == 0 }}})
	for n := int64(1); ; n++ {
		countdown.Store(0)
		db.Must("CREATE OR REPLACE TABLE t (i LONG, s STRING)")
		countdown.Store(n)
		err := db.Run(t.Context(), "INSERT INTO t "+endless+" LIMIT 3000").Err
		refused := countdown.Swap(0) <= 0
		if err == nil {
			wantLines(t, db, "SELECT count(s) FROM t", "3000")
		} else if wantLines(t, db, "SELECT count(*) FROM t", "0"); !errors.Is(err, memory.ErrRefused) || len(db.Files()) > 0 {
			t.Fatalf("reservation %d: %v, leaving %v", n, err, db.Files())
		}
		if !refused {
			return
		}
	}
}
