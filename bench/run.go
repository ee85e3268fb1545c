package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// A measurement is one engine's showing on one query.
type measurement struct {
	ms      float64 // Zero unless the query finished.
	peakRSS int64
	failure error
}

type runner struct {
	driver
	suite  suite
	views  []string
	runs   int
	oracle *oracle
	// databases holds the directory of each engine's own tables, by its binary, if the queries read those.
	databases map[string]string
}

func runCommand(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("run", flag.ContinueOnError)
	var r runner
	r.register(flags, 5*time.Minute)
	cache := cacheFlag(flags)
	scale := flags.Float64("sf", 1, "scale `factor` of tpch and tpcds; below 1, it shrinks serve and dashboard")
	only := flags.String("queries", "", "comma-separated `names` (default: all)")
	flags.IntVar(&r.runs, "runs", 3, "timed runs after the warm-up; with 0, the run that is checked is the one timed")
	noPeer := flags.Bool("no-peer", false, "do not time DuckDB; answers are still checked")
	tables := flags.Bool("tables", false, "query each engine's own tables, which are loaded once and cached, and not the files")
	names, err := parseFlags(flags, args)
	if err != nil {
		return err
	}
	if len(names) != 1 || r.runs < 0 || r.threads < 1 {
		return errors.New("run takes one suite, 0 or more runs and at least one thread")
	}
	switch names[0] {
	case serveSuite:
		return r.runServe(ctx, *cache, *scale, *only)
	case loadSuite:
		return r.runLoad(ctx, *cache, *scale, *noPeer)
	case dashboardSuite:
		return r.runDashboard(ctx, *cache, *scale, *only)
	case startupSuite:
		return r.runStartup(ctx, *cache)
	case plannerSuite:
		return r.runPlanner(ctx, *cache, *scale, *only)
	case clusterSuite:
		return r.runCluster(ctx, *cache, *scale, *only)
	case streamSuite:
		return r.runStream(ctx, *cache, *scale, *only)
	case growthSuite:
		return r.runGrowth(ctx, *cache, *scale, *only)
	}
	if r.suite, err = findSuite(names[0]); err != nil {
		return err
	}
	if r.suite.cold {
		r.runs = 0
	}
	r.memory = cmp.Or(r.memory, r.suite.memory, roomyMemory)
	limit, err := r.limit()
	if err != nil {
		return err
	}
	load, err := r.suite.load(ctx, *cache, *scale)
	if err != nil {
		return err
	}
	queries, err := selectQueries(load.queries, *only)
	if err != nil {
		return err
	}
	if err := r.prepare(ctx, *cache); err != nil {
		return err
	}
	defer r.close()
	r.views = load.views
	r.oracle = &oracle{views: load.views, dir: cmp.Or(load.dir, r.work), work: r.work, checksums: r.suite.checksums}
	if *tables {
		if err := r.useTables(ctx, load); err != nil {
			return err
		}
	}

	table := report{out: os.Stdout, limit: limit}
	table.begin(r.caption(*scale))
	for _, q := range queries {
		want, err := r.oracle.answer(ctx, q)
		if err != nil {
			return fmt.Errorf("the expected answer of %s: %w", q.name, err)
		}
		var peer measurement
		if !*noPeer {
			peer = r.measurePeer(ctx, q, want)
		}
		own := r.measureSpillway(ctx, q, want)
		if err := ctx.Err(); err != nil {
			return err
		}
		table.add(q.name, own, peer)
	}
	return table.end()
}

func (r *runner) caption(scale float64) string {
	parts := []string{r.suite.name}
	if r.suite.scaled {
		parts[0] += fmt.Sprintf(" at scale factor %g", scale)
	}
	if r.databases != nil {
		parts = append(parts, "each engine's own tables")
	}
	parts = append(parts, fmt.Sprintf("%d threads", r.threads), "memory limit "+r.memory)
	if r.openFiles > 0 {
		parts = append(parts, fmt.Sprintf("%d open files", r.openFiles))
	}
	if r.runs == 0 {
		return strings.Join(append(parts, "one run in a fresh process"), ", ")
	}
	return strings.Join(append(parts, fmt.Sprintf("%d to warm up, then the median of %d runs", r.warmUps(), r.runs)), ", ")
}

// warmUps counts the runs before those that are timed. Spillway caches a table's columns at their second use.
func (r *runner) warmUps() int {
	if r.databases != nil && r.runs > 0 {
		return 2
	}
	return 1
}

// measureSpillway checks the answer in one process, and times the query in another.
func (r *runner) measureSpillway(ctx context.Context, q query, want answer) measurement {
	if r.warmUps() > 1 {
		return r.measureWarm(ctx, q, want)
	}
	checked := r.check(ctx, r.spillway, q, want)
	if r.runs == 0 || checked.failure != nil {
		return checked
	}
	timed, _ := r.measure(ctx, r.spillway, q, "none", r.runs)
	timed.peakRSS = max(timed.peakRSS, checked.peakRSS)
	return timed
}

// measurePeer gives DuckDB the better of its two ways to hold a large result.
// Neither is always the faster.
func (r *runner) measurePeer(ctx context.Context, q query, want answer) measurement {
	const largeAnswer = 100_000 // Bytes of CSV.
	if r.runs == 0 {
		return r.check(ctx, r.self, q, want)
	}
	buffered, _ := r.measure(ctx, r.self, q, "none", r.runs)
	if info, err := os.Stat(want.path); err == nil && info.Size() < largeAnswer {
		return buffered
	}
	stored, _ := r.measure(ctx, r.self, q, tableFormat, r.runs)
	if stored.failure == nil && (buffered.failure != nil || stored.ms < buffered.ms) {
		return stored
	}
	return buffered
}

func (r *runner) check(ctx context.Context, binary string, q query, want answer) measurement {
	m, output := r.measure(ctx, binary, q, "csv", 0)
	if m.failure != nil {
		return m
	}
	if err := r.oracle.check(ctx, q, output, want); err != nil {
		return measurement{peakRSS: m.peakRSS, failure: fmt.Errorf("%w: %w", errWrongAnswer, err)}
	}
	return m
}

// measure warms a fresh process up with q, repeats it, and runs the statements after.
// The first run is timed only if there are no repeats.
func (r *runner) measure(ctx context.Context, binary string, q query, format string, repeats int, after ...string) (_ measurement, output string) {
	statements := slices.Concat(r.views, slices.Repeat([]string{q.sql}, r.warmUps()+repeats), after)
	options := []string{"--format", format, "--timer"}
	if database, ok := r.databases[binary]; ok {
		options = append(options, "--db", database)
	}
	e, err := r.execute(ctx, binary, statements, options...)
	if err == nil && len(e.times) != len(statements) {
		err = fmt.Errorf("printed %d times for %d statements", len(e.times), len(statements))
	}
	if err != nil {
		return measurement{peakRSS: e.peakRSS, failure: err}, e.output
	}
	times := e.times[:len(e.times)-len(after)]
	return measurement{ms: median(times[len(times)-max(repeats, 1):]), peakRSS: e.peakRSS}, e.output
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
