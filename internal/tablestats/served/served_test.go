package served_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/sqltest"
	"github.com/spillway-db/spillway/internal/tablestats/store"
)

// shows checks that SHOW STATS gives a line that starts with each of want, and none that starts with what follows a "!".
func shows(t *testing.T, db *sqltest.DB, table string, want ...string) {
	t.Helper()
	lines := db.Must("SHOW STATS FOR " + table).Lines()
	for _, start := range want {
		start, absent := strings.CutPrefix(start, "!")
		if absent == slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, start) }) {
			t.Errorf("%q (absent: %v) in\n%s", start, absent, strings.Join(lines, "\n"))
		}
	}
}

func TestStatisticsFollowEveryStatement(t *testing.T) {
	db := sqltest.Start(t, sqltest.Setup{Database: filepath.Join(t.TempDir(), "db")})
	db.Must(`CREATE TABLE t (day DATE, big LONG, code STRING, list INT[]) WITH (sort_key = 'day');
		INSERT INTO t VALUES ('2024-01-01', 9007199254740993, '9', [1]), ('2024-01-02', NULL, '9', NULL);
		INSERT INTO t VALUES ('2024-03-01', 9007199254740992, '10', [])`)
	shows(t, db, "main.T", "NULL | rows | 3 | exact", "NULL | first_time | 2024-01-01 00:00:00", "NULL | last_time | 2024-03-01 00:00:00",
		"big | max | 9007199254740993 | exact", "big | nulls | 1 | exact", "big | width | 8.0 | exact",
		"code | min | 10 | exact", "code | max | 9 | exact", "code | distinct | 2 | exact", "!list")
	db.Must("ALTER TABLE t ADD COLUMN n INT DEFAULT 7; INSERT INTO t (code, n) SELECT repeat('z', 100), 8 FROM range(97)")
	shows(t, db, "t", "NULL | rows | 100 | exact", "n | min | 7 | exact", "n | distinct | 2 | exact", "n | frequent | 8 (97)", "big | nulls | 98 | exact")
	db.Must("DELETE FROM t WHERE code = '10'")
	shows(t, db, "t", "NULL | rows | 99 | exact", "!code | min | 10 | exact")
	db.Must("CREATE OR REPLACE TABLE t AS SELECT 9 AS code UNION ALL SELECT 10")
	shows(t, db, "t", "NULL | rows | 2 | exact", "code | min | 9 | exact", "!big", "!NULL | first_time")
	db.Must("TRUNCATE t")
	shows(t, db, "t", "!")
}

func TestPlansDoNotDependOnTheStore(t *testing.T) {
	plans := map[string]string{}
	for _, setting := range []string{"store=sqlite", "store=memory", "enabled=false"} {
		t.Run(setting, func(t *testing.T) {
			key, value, _ := strings.Cut(setting, "=")
			db := sqltest.Start(t, sqltest.Setup{Settings: map[string]string{config.StatsPrefix + key: value}})
			db.Must(`CREATE TABLE shop AS SELECT i AS shop, 'r' || i % 5 AS region FROM range(50) r(i);
				CREATE TABLE item AS SELECT i AS item, i % 40 AS brand FROM range(2000) r(i);
				CREATE TABLE sale (day DATE, shop LONG, item LONG) WITH (sort_key = 'day')`)
			for _, year := range []string{"2021", "2022", "2023"} {
				db.Must("INSERT INTO sale SELECT DATE '" + year + "-01-01' + (i % 300)::INT, i % 50, i * i % 2000 FROM range(9000) r(i)")
			}
			plans[setting] = strings.Join(db.Must(`EXPLAIN SELECT region, count(*) FROM shop JOIN sale USING (shop) JOIN item USING (item)
				WHERE brand = 3 AND day >= DATE '2023-06-01' GROUP BY region`).Lines(), "\n")
		})
	}
	if plans["store=sqlite"] != plans["store=memory"] || plans["store=sqlite"] == plans["enabled=false"] {
		t.Errorf("the stores must agree, and statistics must matter:\n%s\n\n%s\n\n%s", plans["store=sqlite"], plans["store=memory"], plans["enabled=false"])
	}
}

func TestADatabaseKeepsItsStatistics(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "db")
	run := func(name string, collected int64, work func(*testing.T, *sqltest.DB)) {
		t.Run(name, func(t *testing.T) {
			db := sqltest.Start(t, sqltest.Setup{Database: dir})
			if work(t, db); db.Statistics.Collected() != collected {
				t.Errorf("%d segments were collected, not %d", db.Statistics.Collected(), collected)
			}
		})
	}
	both := func(t *testing.T, db *sqltest.DB) {
		shows(t, db, "a", "x | max | 1 | exact")
		shows(t, db, "b", "x | max | 2 | exact")
	}
	run("no table", 0, func(_ *testing.T, db *sqltest.DB) { db.Must("SELECT 1") })
	if _, err := os.Stat(filepath.Join(dir, "stats")); !os.IsNotExist(err) {
		t.Errorf("a store was opened for nothing: %v", err)
	}
	run("first", 3, func(t *testing.T, db *sqltest.DB) {
		db.Must("CREATE TABLE a AS SELECT 1 AS x; CREATE TABLE b AS SELECT 2 AS x; CREATE TEMP TABLE c AS SELECT 3 AS x")
		both(t, db)
		shows(t, db, "c", "x | max | 3 | exact")
	})
	run("restart", 0, both)
	if err := os.WriteFile(filepath.Join(dir, "stats", store.FileName), []byte(strings.Repeat("garbage", 999)), 0o666); err != nil {
		t.Fatal(err)
	}
	run("garbage", 2, both)
	run("drop", 0, func(_ *testing.T, db *sqltest.DB) { db.Must("CREATE TEMP TABLE c AS SELECT 3 AS x; DROP TABLE b") })
	left, err := store.OpenSQLite(filepath.Join(dir, "stats"))
	if err != nil {
		t.Fatal(err)
	}
	defer left.Close()
	if tables, err := left.Tables(); !slices.Equal(tables, []string{"a"}) {
		t.Errorf("the store has %q, %v", tables, err)
	}
}

func setStream(t *testing.T, db *sqltest.DB, name string, state consuming.State) {
	t.Helper()
	snapshot := db.Catalog.Snapshot()
	defer snapshot.Close()
	table, _ := snapshot.Lookup(name)
	w := db.Catalog.Change(table, table.Part())
	defer w.Close()
	w.Attach("stream", func(*catalog.Relation, catalog.Attachment) (a catalog.Attachment, err error) {
		a.Value, err = json.Marshal(state)
		return a, err
	})
	if err := w.Commit(); err != nil {
		t.Fatal(err)
	}
}

func TestAStreamsStateDecidesTheConfidence(t *testing.T) {
	db := sqltest.Start(t, sqltest.Setup{})
	db.Must("CREATE TABLE t AS SELECT 1 AS x")
	for _, c := range []struct {
		mode consuming.Mode
		want string
		consuming.Partition
	}{
		{consuming.Append, "estimated", consuming.Partition{Fence: 1}},
		{consuming.Append, "exact", consuming.Partition{Fence: 1, Settled: 1}},
		{consuming.Upsert, "low", consuming.Partition{}},
		{consuming.Dedup, "low", consuming.Partition{}},
	} {
		setStream(t, db, "t", consuming.State{Mode: c.mode, Partitions: []consuming.Partition{c.Partition}})
		shows(t, db, "t", "NULL | rows | 1 | "+c.want, "x | max | 1 | "+c.want)
		if plan := strings.Join(db.Must("EXPLAIN FROM t").Lines(), "\n"); strings.Contains(plan, "estimate=1 ") == (c.want == "low") {
			t.Errorf("with %s confidence, the plan is\n%s", c.want, plan)
		}
	}
}

func TestOnlyATableWithoutAStreamIsPlannedAsEmpty(t *testing.T) {
	db := sqltest.Start(t, sqltest.Setup{})
	db.Must("CREATE TABLE none (k LONG); CREATE TABLE few AS SELECT i AS k FROM range(1000) r(i)")
	plan := db.Must("EXPLAIN SELECT count(*) FROM none JOIN few USING (k)").Lines()
	if built := plan[len(plan)-1]; !strings.Contains(built, "Scan none") || !strings.Contains(built, "estimate=0 (exact)") {
		t.Errorf("the empty table must be the one that is built:\n%s", strings.Join(plan, "\n"))
	}
	shows(t, db, "none", "!")
	setStream(t, db, "none", consuming.State{Partitions: []consuming.Partition{{Fence: 1}}})
	if plan := strings.Join(db.Must("EXPLAIN FROM none").Lines(), "\n"); !strings.Contains(plan, "(low)") {
		t.Errorf("rows that are not sealed yet were taken for none:\n%s", plan)
	}
}

func TestANewTimeFormatIsFollowedAtOnce(t *testing.T) {
	db := sqltest.Start(t, sqltest.Setup{Shared: true})
	db.Must("CREATE TABLE t AS SELECT 2::LONG AS at")
	formats := map[string]string{"1:DAYS:EPOCH": "1970-01-03 00:00:00", "1:HOURS:EPOCH": "1970-01-01 02:00:00"}
	for range 2 {
		for format, want := range formats {
			snapshot := db.Catalog.Snapshot()
			table, _ := snapshot.Lookup("t")
			err := db.Catalog.Redefine(table, catalog.Redefinition{
				Schema: table.Schema, PinotConfig: `{"segmentsConfig": {"timeColumnName": "at"}}`,
				PinotSchema: &catalog.PinotSchema{Name: "t", JSON: `{"dateTimeFieldSpecs": [{"name": "at", "format": "` + format + `"}]}`},
			})
			if snapshot.Close(); err != nil {
				t.Fatal(err)
			}
			shows(t, db, "t", "NULL | first_time | "+want)
		}
	}
}
