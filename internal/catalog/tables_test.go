package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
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
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/sqltest"
)

func segments(t *testing.T, db *sqltest.DB) int {
	n, err := strconv.Atoi(db.Must("SELECT segment_count FROM information_schema.tables WHERE table_name = 't'").Lines()[0])
	check(t, err)
	return n
}

// wantAscending checks that t's first column comes in order.
func wantAscending(t *testing.T, db *sqltest.DB, rows int64) {
	t.Helper()
	r, last := db.Execute(t.Context(), &db.Session, "SELECT i FROM t"), int64(-1)
	for b := r.Next(t.Context()); b != nil; b = r.Next(t.Context()) {
		for row := range b.Rows {
			i := b.Cols[0].Value(row).Int64()
			if i <= last {
				r.Close()
				t.Fatalf("%d follows %d", i, last)
			}
			last = i
		}
	}
	if r.Err() != nil || r.Rows() != rows {
		t.Errorf("read %d rows, not %d: %v", r.Rows(), rows, r.Err())
	}
}

func TestLargeLoadKeepsItsOrder(t *testing.T) {
	for _, setup := range []sqltest.Setup{{Threads: 4}, {Memory: config.LeastMemory}} {
		db := sqltest.Start(t, setup)
		db.Must("CREATE TABLE t AS SELECT i FROM range(1500000) r(i) UNION ALL SELECT i FROM range(1500000, 3000000) r(i) WHERE i % 2 = 0")
		if wantAscending(t, db, 2250000); segments(t, db) != 2 {
			t.Errorf("there are %d segments", segments(t, db))
		}
		snapshot := db.Catalog.Snapshot()
		if table, _ := snapshot.Lookup("t"); !table.Segments()[0].Full || table.Segments()[1].Full {
			t.Error("the first segment alone should be full")
		}
		snapshot.Close()
		if o := db.Must("DELETE FROM t WHERE i % 3 = 0"); *o.Affected != 750000 {
			t.Errorf("deleted %d rows", *o.Affected)
		}
		wantLines(t, db, "SELECT count(*), count(*) FILTER (i % 3 = 0) FROM t", "1500000 | 0")
	}
}

func TestThousandColumnsLoadInTheLeastMemory(t *testing.T) {
	db := sqltest.Start(t, sqltest.Setup{Memory: config.LeastMemory})
	items := []string{"i"}
	for c := 1; c < 1000; c++ {
		items = append(items, fmt.Sprintf([]string{"i + %[1]d AS c%[1]d", "'text in column %[1]d: ' || i %% 9 AS c%[1]d"}[c%2], c))
	}
	db.Must("CREATE TABLE t AS SELECT " + strings.Join(items, ", ") + " FROM range(3000) r(i); UPDATE t SET c998 = 0 WHERE i >= 2990")
	wantLines(t, db, "SELECT count(*), sum(c998 - i) FILTER (c998 > 0), max(c999) FROM t", "3000 | 2984020 | text in column 999: 8")
}

func TestSmallSegmentsAreMergedInOrder(t *testing.T) {
	db, most := sqltest.Start(t, sqltest.Setup{SQL: "CREATE TABLE t (i LONG)"}), 0
	for i := range 600 {
		db.Must(fmt.Sprintf("INSERT INTO t VALUES (%d), (%d)", 2*i, 2*i+1))
		if i%50 == 49 {
			db.Must(fmt.Sprintf("DELETE FROM t WHERE i = %d", 2*i-7))
		}
		most = max(most, segments(t, db))
	}
	if wantAscending(t, db, 1188); most > 24 || len(db.Files()) != len(filesOf(db)) {
		t.Errorf("there were up to %d segments, and %d files stand for %d", most, len(db.Files()), len(filesOf(db)))
	}
}

func TestScansPrune(t *testing.T) {
	db := sqltest.Start(t, sqltest.Roomy)
	db.Must(`CREATE TABLE t WITH (sort_key = 'i', bloom_filter = 'k, s, d') AS
		SELECT i, i * 7919 % 400000 AS k, 'the key ' || i * 7919 % 400000 AS s, (i * 7919 % 400000)::DECIMAL(30, 2) AS d FROM range(399999, -1, -1) r(i)`)
	for _, condition := range []string{"i = 200001", "k = 207919", "s = 'the key 207919'", "d = 207919", "k IN (207919, -5)"} {
		o := db.Must("SELECT i FROM t WHERE " + condition)
		if pruned := o.Stats.Total(opstats.PrunedBlocks); len(o.Rows) != 1 || o.Lines()[0] != "200001" || pruned != 3 {
			t.Errorf("%s gave %v, and pruned %d of 4 row groups", condition, o.Lines(), pruned)
		}
	}
	// Manifests alone rule these out, so the files are never missed.
	db.Must("ALTER TABLE t ADD late INT DEFAULT 1")
	for _, path := range db.Files() {
		check(t, os.Remove(path))
	}
	wantLines(t, db, "SELECT count(*) FROM t WHERE i < 0 OR s > 'u' OR late = 2 OR d IS NULL", "0")
}

func TestConcurrentWritersLoseNothing(t *testing.T) {
	dir := t.TempDir()
	db := sqltest.Start(t, sqltest.Setup{Database: dir, SQL: "CREATE TABLE t AS SELECT i, 0 AS n FROM range(2) r(i)"})
	var clients sync.WaitGroup
	for client := range 6 {
		clients.Go(func() {
			for round := range 12 {
				id := 100*(client+1) + round
				for _, statement := range []string{
					"UPDATE t SET n = n + 1 - 2 * i WHERE i < 2",
					fmt.Sprintf("INSERT INTO t (i, n) VALUES (%d, 0), (%d, 0)", id, id+1000),
					"SELECT CASE WHEN sum(n) <> 0 OR count(*) FILTER (i < 2) <> 2 THEN error('a torn read') END FROM t",
					fmt.Sprintf("DELETE FROM t WHERE i = %d", id+1000),
					fmt.Sprintf("ALTER TABLE t ADD COLUMN IF NOT EXISTS c%d INT", client),
				} {
					r := db.Execute(t.Context(), new(session.Session), statement)
					for r.Next(t.Context()) != nil {
					}
					if r.Err() != nil {
						t.Errorf("%s: %v", statement, r.Err())
					}
				}
			}
		})
	}
	clients.Wait()
	wantLines(t, db, "SELECT count(*), max(i), max(n), min(n) FROM t", "74 | 611 | 72 | -72")
	wantNoStrays(t, db, dir)
}

func TestChangesAreAtomicWhicheverReservationFails(t *testing.T) {
	var countdown atomic.Int64
	db := sqltest.Start(t, sqltest.Setup{Hooks: engine.Hooks{Refuse: func() bool { return countdown.Add(-1) == 0 }}})
	const state, before = "SELECT count(*), sum(i) FROM t", "99 | 4950"
	for change, after := range map[string]string{"UPDATE t SET i = i + 1 WHERE i > 9": "99 | 5040", "DELETE FROM t WHERE i > 9": "9 | 45"} {
		for n, refused := int64(1), true; refused; n++ {
			db.Must("CREATE OR REPLACE TABLE t WITH (bloom_filter = 'i') AS SELECT i FROM range(100) r(i); DELETE FROM t WHERE i = 0; EXPLAIN " + change)
			countdown.Store(n)
			err := db.Run(t.Context(), change).Err
			if refused = countdown.Swap(0) <= 0; err == nil {
				wantLines(t, db, state, after)
			} else if wantLines(t, db, state, before); !errors.Is(err, memory.ErrRefused) {
				t.Fatalf("%s, reservation %d: %v", change, n, err)
			}
			if len(db.Files()) != len(filesOf(db)) {
				t.Fatalf("%s, reservation %d: the files are %v", change, n, db.Files())
			}
		}
	}
}

func TestCancelledLoadLeavesNothing(t *testing.T) {
	db := sqltest.Start(t, sqltest.Roomy)
	ctx, cancel := context.WithCancel(t.Context())
	r := make(chan error)
	go func() { r <- db.Execute(ctx, &db.Session, "CREATE TABLE t AS FROM range(1000000000000)").Err() }()
	for len(db.Files()) == 0 {
		time.Sleep(time.Millisecond)
	}
	cancel()
	if err := <-r; fault.CodeOf(err) != fault.Cancelled || len(db.Files()) > 0 {
		t.Errorf("got %v, and the files %v", err, db.Files())
	}
	wantLines(t, db, "SHOW TABLES")
}

func TestFilesGoWithTheirLastReader(t *testing.T) {
	dir := t.TempDir()
	db := sqltest.Start(t, sqltest.Setup{Database: dir, SQL: "CREATE TABLE t AS SELECT i FROM range(100) r(i)"})
	read := filesOf(db)
	snapshot := db.Catalog.Snapshot()
	db.Must("INSERT INTO t VALUES (1); TRUNCATE t; INSERT INTO t VALUES (2); UPDATE t SET i = 3")
	wantNoStrays(t, db, dir, read...)
	snapshot.Close()
	wantNoStrays(t, db, dir)
}

func TestStoredSQLKeepsItsDialect(t *testing.T) {
	dir := t.TempDir()
	visit(t, dir, func(db *sqltest.DB) {
		db.Must(`CREATE TABLE t (z INT, a DOUBLE DEFAULT 7 / 2); CREATE VIEW plain (first) AS SELECT *, 7 / 2 AS half FROM t;
			SET dialect = 'pinot'; ALTER TABLE t ADD m DOUBLE DEFAULT 7 / 2; CREATE VIEW pinots AS SELECT 7 / 2 AS half`)
	})
	visit(t, dir, func(db *sqltest.DB) {
		db.Must("INSERT INTO t (z) VALUES (1); SET dialect = 'pinot'; INSERT INTO t VALUES (1, DEFAULT, DEFAULT); INSERT INTO t SELECT * FROM t")
		wantLines(t, db, "SELECT first, a, m, half, 7 / 2, count(*) FROM plain GROUP BY 1, 2, 3, 4", "1 | 3.5 | 3.0 | 3.5 | 3 | 4")
		db.Must("SET dialect = 'standard'")
		wantLines(t, db, "SELECT half, 7 / 2 FROM pinots", "3 | 3.5")
	})
}

func TestCopyFromLosesAndSwapsNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, errors.Join(os.Mkdir("a=9", 0o700), os.Mkdir("k=9", 0o700)))
	for path, text := range map[string]string{
		"bad.csv": "N/A,x\n1,y\n2,z\n", "swapped.csv": "b_c,a\n7,1\n", "bare.csv": "2,x\n", "other.json": `{"p":1}`,
		"a=9/f.csv": "A,B C\n3,x\n", "k=9/f.csv": "a,b\n4,x\n", "k=9/f.json": `{"A":5,"B_c":"x"}`,
	} {
		check(t, os.WriteFile(path, []byte(text), 0o600))
	}
	db := sqltest.Start(t, sqltest.Setup{SQL: "CREATE TABLE t (a INT, b_c STRING)"})
	wantError(t, db.Run(t.Context(), "COPY t FROM 'bad.csv'").Err, "HEADER")
	wantError(t, db.Run(t.Context(), "COPY t FROM 'swapped.csv'").Err, "(b_c, a)")
	wantError(t, db.Run(t.Context(), "COPY t FROM 'other.json'").Err, "no key for any column")
	db.Must(`COPY t (b_c, a) FROM 'swapped.csv'; COPY t FROM 'bare.csv'; COPY t FROM 'a=9/f.csv'; COPY t FROM 'k=9/f.csv'; COPY t FROM 'k=9/f.json';
		COPY (SELECT 6 AS a, 'p' AS b_c) TO 'parts' (FORMAT parquet, PARTITION_BY b_c); COPY t FROM 'parts/*/*.parquet'`)
	wantLines(t, db, "FROM t ORDER BY a", "1 | 7", "2 | x", "3 | x", "4 | x", "5 | x", "6 | p")
}
