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
