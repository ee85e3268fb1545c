package catalog_test

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/sqltest"
)

func TestListenersHearOfEachVersion(t *testing.T) {
	defer slog.SetLogLoggerLevel(slog.SetLogLoggerLevel(slog.LevelError + 1))
	c := newCluster(t)
	a, b, alone := c.start(), c.start(), sqltest.Start(t, sqltest.Roomy)
	for _, pair := range [][2]*sqltest.DB{{alone, alone}, {a.DB, b.DB}} {
		writer, listening := pair[0], pair[1].Catalog
		writer.Must("CREATE TABLE t AS SELECT 1 AS i")
		describe := func(r *catalog.Relation) string {
			if r == nil {
				return "nothing"
			}
			return fmt.Sprint(r.Name, r.Part(r.Segments()...).Rows())
		}
		heard, stuck := make(chan string, 16), make(chan struct{})
		stops := []func(){
			listening.Listen(func(_, _ *catalog.Relation) { panic("a fault") }),
			listening.Listen(func(_, _ *catalog.Relation) { <-stuck }),
			listening.Listen(func(old, now *catalog.Relation) { heard <- describe(old) + " > " + describe(now) }),
		}
		for _, step := range [][]string{
			{"SELECT 1", "nothing > t1"},
			{"INSERT INTO t VALUES (2)", "t1 > t2"},
			{"CREATE OR REPLACE TABLE t (j INT)", "t2 > nothing", "nothing > t0"},
			{"DROP TABLE t", "t0 > nothing"},
		} {
			writer.Must(step[0])
			for _, want := range step[1:] {
				select {
				case got := <-heard:
					if got != want {
						t.Errorf("after %s: heard %s, want %s", step[0], got, want)
					}
				case <-time.After(time.Minute):
					t.Fatalf("after %s: heard nothing", step[0])
				}
			}
		}
		close(stuck)
		for _, stop := range stops {
			stop()
		}
	}
}

func TestASchemaIsVisibleNoLaterThanItsTable(t *testing.T) {
	db := sqltest.Start(t, sqltest.Roomy)
	db.Must("CREATE TABLE t (i INT)")
	current := func() *catalog.Relation {
		snapshot := db.Catalog.Snapshot()
		defer snapshot.Close()
		table, _ := snapshot.Lookup("t")
		return table
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		for i := range 500 {
			table, text := current(), fmt.Sprintf(`"%04d"`, i)
			to := catalog.Redefinition{Schema: table.Schema, PinotConfig: text, PinotSchema: &catalog.PinotSchema{Name: "t", JSON: text}}
			if err := db.Catalog.Redefine(table, to); err != nil {
				t.Error(err)
			}
		}
	}()
	for {
		select {
		case <-done:
			return
		default:
		}
		config := current().PinotConfig
		if schema, _ := db.Catalog.PinotSchema("t"); schema.JSON < config {
			<-done
			t.Fatalf("the table of change %s has the schema %s", config, schema.JSON)
		}
	}
}

func TestAVersionListsItsSegmentsOnce(t *testing.T) {
	db := sqltest.Start(t, sqltest.Roomy)
	var versions []*catalog.Relation
	for _, change := range []string{"CREATE TABLE t AS SELECT 1 AS i", "INSERT INTO t VALUES (2)", "ALTER TABLE t ADD COLUMN j INT"} {
		db.Must(change)
		snapshot := db.Catalog.Snapshot()
		defer snapshot.Close()
		table, _ := snapshot.Lookup("t")
		versions = append(versions, table)
	}
	for range 2 {
		for i, want := range []string{"1 1", "2 1", "2 2"} {
			rows, _ := versions[i].Open()
			if again, _ := versions[i].Open(); again != rows || fmt.Sprint(rows.Rows(), len(rows.Fields())) != want {
				t.Errorf("version %d has %d rows of %v; listed again: %v", i, rows.Rows(), rows.Fields(), again != rows)
			}
		}
	}
}
