package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/expect"
	"github.com/spillway-db/spillway/internal/segment"
)

func TestProcessesSeeEachOthersWrites(t *testing.T) {
	eachDeepStore(t, func(t *testing.T, c *cluster) {
		a, b := c.start(), c.start()
		a.Must("CREATE TABLE t AS SELECT i FROM range(5) r(i)")
		b.Must("DELETE FROM t WHERE i = 1; ALTER TABLE t ADD COLUMN s STRING DEFAULT 'x'")
		a.Must("UPDATE t SET s = 'y' WHERE i = 2; CREATE VIEW v AS SELECT * FROM t WHERE i > 0")
		wantLines(t, b.DB, "INSERT INTO t VALUES (9, 'z'); FROM v", "3 | x", "4 | x", "2 | y", "9 | z")
		wantError(t, b.Run(t.Context(), "CREATE TABLE T (i INT)").Err, "already exists")

		check(t, a.Catalog.PutPinotSchema(catalog.PinotSchema{Name: "t", JSON: "{}"}))
		table := lookup(t, b.Catalog, "t")
		check(t, b.Catalog.Redefine(table, catalog.Redefinition{Schema: table.Schema, PinotConfig: "[1]", PinotSchema: &catalog.PinotSchema{Name: "t", JSON: "[2]"}}))
		if schema, _ := a.Catalog.PinotSchema("T"); schema.JSON != "[2]" || lookup(t, a.Catalog, "t").PinotConfig != "[1]" {
			t.Errorf("the other process has the schema %q", schema.JSON)
		}
		wantError(t, a.Catalog.Redefine(table, catalog.Redefinition{Schema: table.Schema}), "altered")
		check(t, a.Catalog.PutPinotSchema(catalog.PinotSchema{Name: "t"}))
		if left := b.Catalog.PinotSchemas(); len(left) > 0 {
			t.Errorf("the schema is still there: %v", left)
		}

		a.Must("CREATE OR REPLACE TABLE t AS SELECT i * 2 AS i FROM t")
		wantLines(t, c.start().DB, "FROM v", "6", "8", "4", "18")
		b.Must("TRUNCATE t; DROP VIEW v")
		wantLines(t, a.DB, "SELECT count(*) FROM t", "0")
		wantLines(t, a.DB, "DROP TABLE t; SHOW TABLES")
		wantError(t, b.Run(t.Context(), "FROM t").Err, "unknown table")
	})
}

func TestReadsDoNotDependOnTheWatch(t *testing.T) {
	c := newCluster(t)
	a, b := c.start(), c.start()
	a.Must("CREATE TABLE gone (i INT); CREATE TABLE t (i INT)")
	wantLines(t, b.DB, "FROM gone")
	b.deaf.Store(true)
	a.Must("INSERT INTO t VALUES (1); DROP TABLE gone")
	wantLines(t, b.DB, "FROM t", "1")
	wantLines(t, b.DB, "SHOW TABLES", "t")
	wantLines(t, b.DB, "INSERT INTO t VALUES (2); FROM t", "1", "2")
}

func TestFollowerKeepsWhatItHas(t *testing.T) {
	c := newCluster(t)
	a, b := c.start(), c.start()
	a.Must("CREATE TABLE t AS SELECT i FROM range(9) r(i); INSERT INTO t VALUES (10), (11), (12); CREATE TABLE other (i INT)")
	before, other := lookup(t, b.Catalog, "t").Segments(), lookup(t, b.Catalog, "other")
	a.Must("DELETE FROM t WHERE i = 10")
	after := lookup(t, b.Catalog, "t").Segments()
	if after[0] != before[0] || after[1].Live() != 2 || lookup(t, b.Catalog, "other") != other {
		t.Errorf("segments %v became %v", before, after)
	}
}

func TestConcurrentProcessesLoseNothing(t *testing.T) {
	const processes, rounds = 3, 6
	for _, noLocks := range []bool{false, true} { // A process may lose its lock unawares.
		c := newCluster(t)
		var all []process
		for range processes {
			all = append(all, c.startWith(&link{Store: c.store, noLocks: noLocks}, t.TempDir()))
		}
		all[0].Must("CREATE TABLE t AS SELECT -1 AS id, 0 AS n")
		var running sync.WaitGroup
		for i, p := range all {
			running.Go(func() {
				for round := range rounds {
					id := 2 * (i*rounds + round)
					for _, text := range []string{
						fmt.Sprintf("INSERT INTO t VALUES (%d, 1), (%d, 1000)", id, id+1),
						"UPDATE t SET n = n + 1 WHERE id = -1",
						fmt.Sprintf("DELETE FROM t WHERE id = %d", id+1),
					} {
						err := p.Run(t.Context(), text).Err
						for noLocks && err != nil && strings.Contains(err.Error(), "changed the same rows") {
							err = p.Run(t.Context(), text).Err
						}
						if err != nil {
							t.Errorf("%s: %v", text, err)
						}
					}
				}
			})
		}
		running.Wait()
		c.collect(all...)
		c.wantNoGarbage(all[1])
		n := processes * rounds
		wantLines(t, c.start().DB, "SELECT count(*), count(DISTINCT id), sum(n), max(n) FROM t", fmt.Sprintf("%d | %d | %d | %d", n+1, n+1, 2*n, n))
	}
}

func TestLockSpansProcesses(t *testing.T) {
	c := newCluster(t)
	a, b := c.start(), c.start()
	a.Must("CREATE TABLE t (i INT)")
	ours, theirs := lookup(t, a.Catalog, "t"), lookup(t, b.Catalog, "t")
	check(t, ours.Lock(t.Context()))
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if theirs.TryLock() || !errors.Is(theirs.Lock(ctx), context.DeadlineExceeded) {
		t.Fatal("two processes had the lock")
	}
	ours.Unlock()
	check(t, theirs.Lock(t.Context()))
	theirs.Unlock()
}

func TestQueriesGoOnWithoutTheStore(t *testing.T) {
	c := newCluster(t)
	a, b := c.start(), c.start()
	a.Must("CREATE TABLE t AS SELECT 1 AS i")
	wantLines(t, b.DB, "SHOW TABLES", "t")
	b.cut.Store(true)
	for _, write := range []string{"INSERT INTO t VALUES (2)", "DELETE FROM t", "DROP TABLE t", "CREATE VIEW v AS FROM t", "CREATE TABLE u AS FROM t", "ALTER TABLE t ADD COLUMN j INT"} {
		wantError(t, b.Run(t.Context(), write).Err, "nothing was done", "unreachable")
	}
	c.wantNoGarbage(a)

	// From here on, whoever asks the store never returns.
	silence := make(chan struct{})
	b.beforeGet.Store(new(func() { <-silence }))
	wantLines(t, b.DB, "CREATE TEMP TABLE mine AS FROM t; FROM mine UNION ALL FROM t", "1", "1")
	a.Must("INSERT INTO t VALUES (3)")
	b.cut.Store(false)
	close(silence)
	wantLines(t, b.DB, "INSERT INTO t VALUES (4); FROM t", "1", "3", "4")
}

func TestCommitsThatGetNoAnswer(t *testing.T) {
	c := newCluster(t)
	a, b := c.start(), c.start()
	a.Must("CREATE TABLE t (i INT)")
	var late func() error
	for i, mishap := range []func(swap func() error){
		func(swap func() error) { check(t, swap()) },
		func(swap func() error) { check(t, swap()); b.Must("CREATE VIEW after AS SELECT 1") },
		func(func() error) {},
		func(func() error) { b.Must("CREATE VIEW instead AS SELECT 1") },
		func(swap func() error) { late = swap },
	} {
		a.nextCommit(func(swap func() error) error { mishap(swap); return kv.ErrUnreachable })
		a.Must(fmt.Sprintf("INSERT INTO t VALUES (%d)", i))
	}
	if err := late(); !errors.Is(err, kv.ErrConflict) {
		t.Errorf("a request that arrived after its commit was settled gave %v", err)
	}
	wantLines(t, b.DB, "FROM t", "0", "1", "2", "3", "4")

	a.nextCommit(func(swap func() error) error { a.cut.Store(true); late = swap; return kv.ErrUnreachable })
	defer catalog.SetDoubtLimit(0)()
	if err := a.Run(t.Context(), "INSERT INTO t VALUES (5)").Err; !errors.Is(err, catalog.ErrUnknownOutcome) {
		t.Fatalf("got %v", err)
	}
	check(t, late())
	wantLines(t, b.DB, "FROM t", "0", "1", "2", "3", "4", "5")
}

func TestDeepStoreOutage(t *testing.T) {
	c := newS3Cluster(t)
	a, b := c.start(), c.start()
	a.Must("CREATE TABLE t AS SELECT 1 AS i; CREATE TABLE held AS SELECT 2 AS i")
	held := lookup(t, b.Catalog, "held")
	hold := func() {
		table := lookup(t, b.Catalog, "t")
		check(t, b.Catalog.Hold(t.Context(), map[string][]*segment.Segment{held.ID(): held.Segments(), table.ID(): table.Segments()}))
	}
	hold()
	a.nextCommit(func(swap func() error) error { c.s3Refuses.Store(true); return swap() })
	a.Must("INSERT INTO t VALUES (3)")

	wantError(t, b.Run(t.Context(), "FROM t").Err, `cannot use table "t"`, "s3://lake")
	wantError(t, a.Run(t.Context(), "INSERT INTO t VALUES (4)").Err, `cannot write table "t"`, "s3://lake")
	wantLines(t, b.DB, "FROM held", "2")
	if hold(); len(contents(t, b.cache)) != 3 {
		t.Error("the copy of a table that could not be read was evicted")
	}
	c.s3Refuses.Store(false)
	expect.Eventually(t, "the table could be read", func() bool { return b.Run(t.Context(), "FROM t").Err == nil })
	wantLines(t, b.DB, "FROM t", "1", "3")
}

func TestTemporaryTablesBelongToTheirProcess(t *testing.T) {
	c := newCluster(t)
	a, b := c.start(), c.start()
	a.Must("CREATE TEMP TABLE t AS SELECT 1 AS i")
	wantLines(t, b.DB, "CREATE TABLE t AS SELECT 2 AS i; FROM t", "2")
	c.collect(b, a)
	if len(c.files()) != 4 {
		t.Errorf("the deep store has %v", c.files())
	}
	wantLines(t, a.DB, "FROM t", "1")
	wantLines(t, a.DB, "DROP TABLE t; FROM t", "2")
	c.collect(b, a)
	c.wantNoGarbage(b)
}

func TestStoresMustBelongTogether(t *testing.T) {
	c, other := newCluster(t), newCluster(t)
	c.start().Must("CREATE TABLE t AS SELECT 1")
	other.start()
	before := contents(t, c.deepStore)
	for want, cfg := range map[string]catalog.Shared{
		"whose data has been lost":     {Store: kv.NewMemory(), DeepStore: c.deepStore},
		"belongs to another cluster":   {Store: other.store, DeepStore: c.deepStore},
		"every process needs the same": {Store: other.store, DeepStore: t.TempDir()},
		"neither a directory nor s3":   {Store: c.store, DeepStore: "gs://bucket"},
	} {
		cfg.CacheDir = t.TempDir()
		_, err := catalog.OpenShared(t.Context(), cfg)
		wantError(t, err, want)
	}
	if after := contents(t, c.deepStore); fmt.Sprint(after) != fmt.Sprint(before) {
		t.Error("the deep store was changed")
	}
}

func TestProcessesMayStartAtOnce(t *testing.T) {
	c := newCluster(t)
	var starting sync.WaitGroup
	for range 8 {
		starting.Go(func() {
			if opened, err := catalog.OpenShared(t.Context(), c.config(c.store, t.TempDir())); err != nil {
				t.Error(err)
			} else {
				opened.Close()
			}
		})
	}
	starting.Wait()
}

func TestSharedSegmentsAreSmall(t *testing.T) {
	p := newCluster(t).start()
	p.Must("CREATE TABLE t AS SELECT i FROM range(1000000) r(i)")
	for range 8 {
		p.Must("INSERT INTO t SELECT i FROM range(70000) r(i)")
	}
	var rows []int64
	for _, s := range lookup(t, p.Catalog, "t").Segments() {
		rows = append(rows, s.Rows)
	}
	if rows[0] < 490_000 || slices.Max(rows) > 500_000 || len(rows) < 4 {
		t.Errorf("the segments have %v rows", rows)
	}
	wantLines(t, p.DB, "SELECT count(*) FROM t", strconv.Itoa(1000000+8*70000))
}

func flipByte(t *testing.T, path string) {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	content[len(content)/4] ^= 1
	check(t, os.WriteFile(path, content, 0o600))
	check(t, os.Chtimes(path, time.Time{}, time.Unix(1, 0)))
}

func TestDamagedCopiesAreFetchedAgain(t *testing.T) {
	c := newCluster(t)
	a, b := c.start(), c.start()
	a.Must("CREATE TABLE t AS SELECT i, i * 7 % 1001 AS j FROM range(5000) r(i); DELETE FROM t WHERE i >= 4000")
	table := lookup(t, b.Catalog, "t")
	s := table.Segments()[0]
	check(t, b.Catalog.Hold(t.Context(), map[string][]*segment.Segment{table.ID(): {s}}))
	flipByte(t, filepath.Join(b.cache, s.File))
	flipByte(t, filepath.Join(b.cache, s.Deletes.File))
	wantLines(t, b.DB, "SELECT sum(i), max(j) FROM t", "7998000 | 994")

	original := filepath.Join(c.deepStore, "segments", table.ID(), s.File)
	flipByte(t, original)
	wantError(t, c.start().Run(t.Context(), "SELECT sum(i) FROM t").Err, s.File, "damaged")
	check(t, os.Remove(original))
	wantError(t, c.start().Run(t.Context(), "SELECT sum(i) FROM t").Err, s.File, "missing")
}
