// Statistics measures what a table of very many segments costs the planner and the broker's memory.
//
// It links the engine, because a client cannot tell planning from listing a table's segments.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"github.com/spillway-db/spillway/internal/bind"
	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/engine"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/optimize"
	"github.com/spillway-db/spillway/internal/server"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/tablestats"
	"github.com/spillway-db/spillway/internal/tablestats/served"
	"github.com/spillway-db/spillway/internal/tablestats/store"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/stats"
)

// The sizes and the targets.
const (
	fewSegments = 200
	segmentRows = 3600
	samples     = 301
	mostRatio   = 2
	mostBytes   = 20e6

	facts = `CREATE TABLE %s WITH (sort_key = 'ts') AS SELECT TIMESTAMP '1970-01-01' + i * INTERVAL 1 SECOND AS ts,
		i %% 500 AS shop, i * i %% 2000 AS item, 'kind ' || i %% 7 AS kind FROM range(%d) r(i)`
	query = `SELECT region, brand, count(*) FROM shops JOIN %s USING (shop) JOIN items USING (item)
		WHERE ts >= TIMESTAMP '1970-01-03' AND kind = 'kind 3' AND brand < 10 GROUP BY region, brand`
)

func main() {
	many := flag.Int("segments", 200_000, "in the larger table")
	flag.Parse()
	dir, err := os.MkdirTemp("", "spillway-statistics")
	if err == nil {
		err = errors.Join(run(context.Background(), dir, *many), os.RemoveAll(dir))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func execute(ctx context.Context, e *engine.Engine, text string) error {
	r := e.Execute(ctx, new(session.Session), text)
	for r.Next(ctx) != nil {
	}
	return r.Err()
}

// create makes a database with the tables few and many.
func create(ctx context.Context, cfg config.Config, many int) error {
	e, err := engine.New(cfg, engine.Hooks{})
	if err != nil {
		return err
	}
	for _, text := range []string{
		fmt.Sprintf(facts, "few", segmentRows), fmt.Sprintf(facts, "many", segmentRows),
		"CREATE TABLE shops AS SELECT i AS shop, 'r' || i % 5 AS region FROM range(500) r(i)",
		"CREATE TABLE items AS SELECT i AS item, i % 40 AS brand FROM range(2000) r(i)",
	} {
		err = errors.Join(err, execute(ctx, e, text))
	}
	tables := relations(e)
	if err := errors.Join(err, e.Close()); err != nil {
		return err
	}
	return errors.Join(multiply(cfg.Database, tables["few"].ID(), fewSegments), multiply(cfg.Database, tables["many"].ID(), many))
}

func relations(e *engine.Engine) map[string]*catalog.Relation {
	snapshot := e.Catalog.Snapshot()
	defer snapshot.Close()
	tables := map[string]*catalog.Relation{}
	for _, name := range snapshot.Names() {
		tables[name], _ = snapshot.Lookup(name)
	}
	return tables
}

// collect starts statistics, and returns once all are current, with the time that took.
func collect(ctx context.Context, cfg config.Config, e *engine.Engine, many int) (time.Duration, error) {
	started := time.Now()
	e.Statistics.Close()
	e.Statistics = served.Start(cfg, e.Catalog, e.Store.TempDir, func(message string) { log.Print(message) })
	for name, table := range relations(e) {
		report, err := e.Statistics.Report(ctx, table, nil)
		if err != nil {
			return 0, err
		}
		if want := (tablestats.Stat[int64]{Value: int64(many) * segmentRows, Confidence: tablestats.Exact}); name == "many" && report.Rows != want {
			return 0, fmt.Errorf("the rows are %v, not %v", report.Rows, want)
		}
	}
	return time.Since(started), nil
}

func run(ctx context.Context, dir string, many int) (err error) {
	cfg := config.Default()
	cfg.Statistics.Off = true
	cfg.UseDatabase(dir)
	if err := create(ctx, cfg, many); err != nil {
		return err
	}
	e, err := engine.New(cfg, engine.Hooks{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.Close()) }()

	probe := &probed{every: max(many/3, 1)}
	stats.Register("probed", func(settings map[string]string) (_ stats.Store, err error) {
		probe.Store, err = store.OpenSQLite(settings[config.KeyStatsDir])
		return probe, err
	})
	for range samples { // The Go runtime's own records grow with the heap of any broker at work.
		if err := execute(ctx, e, "EXPLAIN "+fmt.Sprintf(query, "many")); err != nil {
			return err
		}
	}
	before := resident()
	cfg.Statistics = config.Statistics{Store: "probed"}
	if _, err := collect(ctx, cfg, e, many); err != nil {
		return err
	}
	settled := resident() - before
	peak := max(probe.peak-before, settled)

	cfg.Statistics.Store = store.SQLite
	restart, err := collect(ctx, cfg, e, many)
	if err != nil {
		return err
	}
	again := e.Statistics.Collected()
	planning, err := timePlanning(ctx, cfg, e)
	if err != nil {
		return err
	}
	ratio := float64(planning["many"]) / float64(planning["few"])
	fmt.Printf("| Measure | %d segments | %d segments |\n| --- | ---: | ---: |\n", fewSegments, many)
	fmt.Printf("| Planning, beyond listing the segments | %v | %v (%.2f×; at most %d×) |\n", planning["few"], planning["many"], ratio, mostRatio)
	fmt.Printf("| The whole EXPLAIN | %v | %v |\n", planning["explain few"], planning["explain many"])
	fmt.Printf("| RSS that statistics add | | %.1f MB, and at most %.1f MB while collecting (under %.0f MB) |\n", float64(settled)/1e6, float64(peak)/1e6, mostBytes/1e6)
	fmt.Printf("| From a restart until every roll-up is current | | %v, with %d segments collected |\n", restart.Round(time.Millisecond), again)
	if ratio > mostRatio || peak >= mostBytes || again > 0 {
		return errors.New("a target is missed")
	}
	return nil
}

// listed is a statement's catalog in which each table's segments have been listed already.
type listed struct {
	relations map[string]*catalog.Relation
	tables    map[string]format.Table
	stats     *served.Inquiry
}

func (l listed) Lookup(name string) (bind.Relation, bool) {
	return bind.Relation{Name: name, Table: l.tables[name], Stats: l.stats.Of(l.relations[name])}, true
}

func (listed) Names() []string { return nil }

func (listed) OpenFiles(string, []string, map[string]types.Value) (format.Table, error) {
	return nil, errors.ErrUnsupported
}

// timePlanning returns median times, from a query's text to its operators.
func timePlanning(ctx context.Context, cfg config.Config, e *engine.Engine) (map[string]time.Duration, error) {
	names, operators := listed{relations: relations(e), tables: map[string]format.Table{}}, server.New(cfg, e.Governor, e.Store)
	for name, table := range names.relations {
		names.tables[name] = table.Part(table.Segments()...)
	}
	plan := func(text string) error {
		names.stats = e.Statistics.ForPlanning(ctx, 0)
		parsed, err := sql.Parse(text)
		if err != nil {
			return err
		}
		bound, err := bind.Query(parsed.(*sql.Query), names, function.Env{})
		if err != nil {
			return err
		}
		if _, err := optimize.Query(bound); err != nil {
			return err
		}
		_, err = operators.Explain(bound, new(session.Session).Options())
		return err
	}
	explain := func(text string) error { return execute(ctx, e, "EXPLAIN "+text) }
	medians := map[string]time.Duration{}
	for prefix, work := range map[string]func(string) error{"": plan, "explain ": explain} {
		times := map[string][]time.Duration{}
		for range samples {
			for _, table := range []string{"few", "many"} {
				text, started := fmt.Sprintf(query, table), time.Now()
				if err := work(text); err != nil {
					return nil, err
				}
				times[table] = append(times[table], time.Since(started))
			}
		}
		for table, all := range times {
			slices.Sort(all)
			medians[prefix+table] = all[len(all)/2].Round(time.Microsecond)
		}
	}
	return medians, nil
}
