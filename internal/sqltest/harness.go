// Package sqltest runs SQL against a whole engine, for tests.
//
// Start gives any test an engine that is checked for leaks. The package's own
// tests run each file of testdata, and the conformance cases, under every Setup:
//
//	go test ./internal/sqltest -run 'Files/aggregate/roomy'
//	go test ./internal/sqltest -run 'Pinot/roomy/Joins'
//
// A file holds cases, which blank lines separate and which share one session. A
// case is statements that must succeed, or one followed by what it must give:
//
//	SELECT 1, NULL, ''
//	----
//	1 | NULL | (empty)
//
// The line of dashes may go on with "ordered", if the rows must come in that
// order; "names", if the first row is the columns' names; "changes: " and the
// number of rows that it adds, deletes or updates; or "error: " and part of
// the message. Values are written as CAST to STRING writes them, and
// floating-point numbers may differ in their last digits.
package sqltest

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/engine"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// Tests collect garbage as seldom as the command does.
func init() { debug.SetGCPercent(400) }

// Setup is a way to run an engine. Its zero values are two threads and roomy memory.
type Setup struct {
	Name     string
	Memory   int64
	Threads  int
	Database string
	Shared   bool              // As a server's engine is.
	Settings map[string]string // As for --set.
	SQL      string            // Run first.
	Hooks    engine.Hooks

	// Beside, if set, starts what the engine works with, and hooks it in. It may register clean-ups.
	Beside func(t testing.TB, cfg config.Config, hooks *engine.Hooks)
}

// The setups that force rare paths. None may change an answer.
var (
	Roomy       = Setup{Name: "roomy"}
	ForcedSpill = Setup{
		Name: "spill", Settings: map[string]string{"spillway.debug.spill.always": "true"},
		SQL: "SET mseAggregationSpillMaxGroups = 2",
	}
	Setups = []Setup{
		Roomy, ForcedSpill,
		{Name: "tiny-batches", Settings: map[string]string{"spillway.debug.batch.rows": "3"}},
		{Name: "one-thread", Threads: 1},
		{Name: "four-threads", Threads: 4},
		{Name: "split", Settings: map[string]string{"spillway.debug.split.aggregates": "true"}},
		{Name: "least-memory", Memory: config.LeastMemory},
	}
)

// DB is an engine and one session of it.
type DB struct {
	*engine.Engine
	Config   config.Config
	Session  session.Session
	SpillDir string

	t testing.TB
}

// Start starts an engine that lasts until the test ends, and then checks that it
// left no file or goroutine. So the test must not run in parallel with others,
// unless their parent has called CheckGoroutines.
func Start(t testing.TB, setup Setup) *DB {
	t.Helper()
	cfg := config.Default()
	cfg.Memory, cfg.Threads, cfg.SpillDir = cmp.Or(setup.Memory, 2e9), cmp.Or(setup.Threads, 2), t.TempDir()
	cfg.Shared = setup.Shared
	cfg.UseDatabase(setup.Database)
	for key, value := range setup.Settings {
		if err := cfg.Set(key, value); err != nil {
			t.Fatal(err)
		}
	}
	CheckGoroutines(t)
	if setup.Beside != nil {
		setup.Beside(t, cfg, &setup.Hooks)
	}
	e, err := engine.New(cfg, setup.Hooks)
	if err != nil {
		t.Fatal(err)
	}
	db := &DB{Engine: e, Config: cfg, SpillDir: cfg.SpillDir, t: t}
	t.Cleanup(func() {
		if err := e.Close(); err != nil {
			t.Error(err)
		}
		if left, _ := os.ReadDir(db.SpillDir); len(left) > 0 {
			t.Errorf("the engine left %v", left)
		}
	})
	db.Must(setup.SQL)
	return db
}

// checks counts the calls of CheckGoroutines whose tests have not ended.
var checks atomic.Int64

// CheckGoroutines fails the test if it or its subtests leave a goroutine. Of several calls, the first
// does the check, as it is the last to end. Until then, a goroutine that is new may be one of its own.
func CheckGoroutines(t testing.TB) {
	t.Cleanup(func() { checks.Add(-1) })
	if checks.Add(1) == 1 {
		before := goleak.IgnoreCurrent()
		t.Cleanup(func() { goleak.VerifyNone(t, before) })
	}
}

// Outcome is all that a statement gave.
type Outcome struct {
	Columns []types.Field
	Rows    [][]types.Value
	Stats   *opstats.Node
	Err     error

	Affected *int64
}

// Run runs statements until one fails, and returns the outcome of the last that
// it ran. It fails the test if any leaves memory or disk in use.
func (db *DB) Run(ctx context.Context, script string) (last Outcome) {
	db.t.Helper()
	db.each(ctx, script, func(r *result.Result) {
		last = Outcome{Columns: r.Columns, Stats: r.Stats}
		for b := r.Next(ctx); b != nil; b = r.Next(ctx) {
			for i := range b.Rows {
				row := make([]types.Value, len(b.Cols))
				for c, col := range b.Cols {
					row[c] = col.Value(i)
				}
				last.Rows = append(last.Rows, row)
			}
		}
		last.Err, last.Affected = r.Err(), r.Affected
	})
	return last
}

// Must is Run for statements that must succeed.
func (db *DB) Must(script string) Outcome {
	db.t.Helper()
	outcome := db.Run(db.t.Context(), script)
	if outcome.Err != nil {
		db.t.Fatalf("%.2000s\nfailed: %v", script, outcome.Err)
	}
	return outcome
}

// Print is Run that returns what the last statement printed in a format, and its error.
func (db *DB) Print(ctx context.Context, format, script string) (text string, failure error) {
	db.t.Helper()
	var out strings.Builder
	printer, err := result.NewPrinter(&out, format)
	if err != nil {
		db.t.Fatal(err)
	}
	db.each(ctx, script, func(r *result.Result) {
		out.Reset()
		failure = cmp.Or(printer.Print(ctx, r), r.Err())
	})
	return out.String(), failure
}

func (db *DB) each(ctx context.Context, script string, read func(*result.Result)) {
	db.t.Helper()
	for _, piece := range sql.Split(script) {
		r := db.Execute(ctx, &db.Session, piece.Text)
		read(r)
		if db.CheckIdle(); fault.CodeOf(r.Err()) == fault.Internal {
			db.t.Errorf("%.2000s\n%v", piece.Text, r.Err())
		}
		if r.Err() != nil {
			return
		}
	}
}

// CheckIdle fails the test if a query still holds memory or disk.
func (db *DB) CheckIdle() {
	db.t.Helper()
	if memory, disk := db.Governor.Used(), db.Store.Used(); memory != 0 || disk != 0 {
		db.t.Errorf("%d bytes of memory and %d of disk are still in use", memory, disk)
	}
}

// Files returns the spill files and table segments that exist now.
func (db *DB) Files() (paths []string) {
	db.t.Helper()
	err := filepath.WalkDir(db.SpillDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != "lock" {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil {
		db.t.Fatal(err)
	}
	return paths
}

// Lines returns the rows as a test file writes them.
func (o Outcome) Lines() []string {
	lines := make([]string, len(o.Rows))
	for i, row := range o.Rows {
		cells := make([]string, len(row))
		for c, value := range row {
			cells[c] = cmp.Or(strings.ReplaceAll(value.String(), "\n", `\n`), "(empty)")
		}
		lines[i] = strings.Join(cells, " | ")
	}
	return lines
}

// Shared returns a path in the folder of outside test data, beside the checkout. It skips the test if that is absent.
func Shared(t testing.TB, path string) string {
	t.Helper()
	root, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for filepath.Dir(root) != root {
		if _, err := os.Stat(filepath.Join(root, "go.mod")); err == nil {
			break
		}
		root = filepath.Dir(root)
	}
	path = filepath.Join(root, "..", "shared", path)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the outside test data is absent: %v", err)
	}
	return path
}
