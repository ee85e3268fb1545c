package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// serveSuite names the suite that drives `spillway serve`. It borrows the data of pressure.
const serveSuite = "serve"

// The sizes at scale factor 1, and the targets.
const (
	pressureRows     = 30_000_000
	latencySamples   = 2000
	concurrentFactor = 1.5 // The most that eight queries at once may take, over their times alone.
	latencyMargin    = 50 * time.Millisecond
)

type serveRun struct {
	*driver
	scale   float64
	dir     string
	view    string
	queries []query // The first four of pressure.
	oracle  *oracle
}

// A serveCheck runs against a server of its own. It returns its figures even if they miss.
type serveCheck struct {
	name, memory string
	run          func(context.Context, *server) (figures string, err error)
}

// runServe runs the checks whose names begin with one of those in only, or all.
func (r *runner) runServe(ctx context.Context, cache string, scale float64, only string) error {
	if scale <= 0 || scale > 1 {
		return errors.New("the serve suite takes a scale factor above 0 and at most 1")
	}
	pressure, err := findSuite("pressure")
	if err != nil {
		return err
	}
	load, err := pressure.load(ctx, cache, 1)
	if err != nil {
		return err
	}
	if err := r.prepare(ctx, cache); err != nil {
		return err
	}
	defer r.close()
	s := &serveRun{driver: &r.driver, scale: scale, view: load.views[0], queries: load.queries[:4]}
	if s.dir, err = filepath.Abs(load.dir); err != nil {
		return err
	}
	if scale < 1 {
		s.view += fmt.Sprintf(" WHERE id < %d", s.scaled(pressureRows))
	}
	s.oracle = &oracle{views: []string{s.view}, work: r.work}

	checks := slices.DeleteFunc(s.checks(), func(c serveCheck) bool {
		return !slices.ContainsFunc(strings.Split(only, ","), func(prefix string) bool { return strings.HasPrefix(c.name, prefix) })
	})
	if len(checks) == 0 {
		return fmt.Errorf("no check is named %q; there are read, concurrent_8, latency and soak", only)
	}
	fmt.Printf("serve at scale factor %g, %d threads, a fresh server for each check.\n\n", scale, r.threads)
	fmt.Println("| Check | Memory limit | Peak RSS, MB | Figures | Outcome |\n| --- | ---: | ---: | --- | --- |")
	var failed []string
	for _, check := range checks {
		if !s.report(ctx, check) {
			failed = append(failed, check.name)
		}
	}
	if len(failed) > 0 {
		return cmp.Or(ctx.Err(), fmt.Errorf("missed: %s", strings.Join(failed, ", ")))
	}
	return nil
}

func (s *serveRun) scaled(count int) int { return max(int(float64(count)*s.scale), 1) }

func (s *serveRun) checks() (checks []serveCheck) {
	roomier := cmp.Or(s.memory, "256MB")
	for _, protocol := range protocols {
		checks = append(checks, serveCheck{"read_" + protocol, roomier, s.read(protocol)})
	}
	checks = append(checks, serveCheck{"concurrent_8", roomier, s.concurrent(true)})
	if s.memory == "" {
		checks = append(checks, serveCheck{"concurrent_8_tight", "128MB", s.concurrent(false)})
	}
	return append(checks, serveCheck{"latency", roomier, s.latency}, serveCheck{"soak", roomier, s.soak})
}

func (s *serveRun) report(ctx context.Context, check serveCheck) (passed bool) {
	var figures string
	var peakRSS int64
	limit, err := parseSize(check.memory)
	if err == nil {
		peakRSS, err = s.withServer(ctx, check.memory, s.dir, func(ctx context.Context, server *server) (err error) {
			if _, err = server.run(ctx, s.view); err == nil {
				figures, err = check.run(ctx, server)
			}
			return err
		})
	}
	if peakRSS > limit {
		err = errors.Join(err, errors.New("peak RSS passes the limit"))
	}
	outcome := "ok"
	if err != nil {
		outcome = fmt.Sprintf("**%.600s**", strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	fmt.Printf("| %s | %s | %s | %s | %s |\n", check.name, check.memory, megabytes(peakRSS), figures, outcome)
	return err == nil
}

// run runs a statement on a connection of its own.
func (s *server) run(ctx context.Context, statement string) (string, error) {
	c, err := s.connectPG(ctx)
	if err != nil {
		return "", err
	}
	defer c.close()
	return c.text(ctx, statement)
}

// expect returns the one row of a query, with spaces between its values: as recorded, or else as DuckDB gives it.
func (s *serveRun) expect(ctx context.Context, q query) (want string, err error) {
	for line := range strings.Lines(embeddedSQL("pressure-checksums.txt")) {
		if row, ok := strings.CutPrefix(line, q.name+" "); ok && s.scale == 1 {
			return strings.TrimSpace(row), nil
		}
	}
	err = s.oracle.withDuck(ctx, func(db *sql.DB) error {
		answer, err := queryDuck(ctx, db, q.sql)
		if err == nil {
			want = strings.Trim(fmt.Sprint(answer.rows[0]), "[]")
		}
		return err
	})
	return want, err
}

func compareRow(name, got, want string) error {
	if got != want {
		return fmt.Errorf("%w to %s: got %s, want %s", errWrongAnswer, name, got, want)
	}
	return nil
}

func (s *serveRun) read(protocol string) func(context.Context, *server) (string, error) {
	return func(ctx context.Context, server *server) (string, error) {
		want, err := s.expect(ctx, query{"read", "SELECT count(*), sum(id), sum(v), sum(id % 1009 * v) FROM t"})
		if err != nil {
			return "", err
		}
		c, err := server.connect(ctx, protocol)
		if err != nil {
			return "", err
		}
		defer c.close()
		var rows, ids, values, mixed int64
		start := time.Now()
		err = c.query(ctx, "SELECT id, v FROM t", func(row []int64) {
			rows, ids, values, mixed = rows+1, ids+row[0], values+row[1], mixed+row[0]%1009*row[1]
		})
		seconds := time.Since(start).Seconds()
		return fmt.Sprintf("%d rows in %.2f s, %.1f million a second", rows, seconds, float64(rows)/seconds/1e6),
			cmp.Or(err, compareRow("the checksum", fmt.Sprint(rows, ids, values, mixed), want))
	}
}

// checked returns a function that runs each of the queries and compares its answer.
func (s *serveRun) checked(ctx context.Context, server *server, queries []query) (runs []func() error, err error) {
	for _, q := range queries {
		want, err := s.expect(ctx, q)
		if err != nil {
			return nil, err
		}
		runs = append(runs, func() error {
			got, err := server.run(ctx, q.sql)
			return cmp.Or(err, compareRow(q.name, got, want))
		})
	}
	return runs, nil
}

func together(runs ...func() error) error {
	failures := make([]error, len(runs))
	var running sync.WaitGroup
	for i, run := range runs {
		running.Go(func() { failures[i] = run() })
	}
	running.Wait()
	return errors.Join(failures...)
}

// concurrent runs four queries twice each, at once. Only the roomier server is held to the targets for speed.
func (s *serveRun) concurrent(targets bool) func(context.Context, *server) (string, error) {
	return func(ctx context.Context, server *server) (string, error) {
		runs, err := s.checked(ctx, server, s.queries)
		start := time.Now()
		for i := 0; i < len(runs) && err == nil; i++ {
			err = runs[i]()
		}
		if err != nil {
			return "", err
		}
		alone, start := 2*time.Since(start).Seconds(), time.Now()
		admitted, err := server.sampling(ctx, "spillway_admission_grants", func() error { return together(slices.Repeat(runs, 2)...) })
		if err != nil {
			return "", err
		}
		whole, most := time.Since(start).Seconds(), slices.Max(admitted)
		if targets && most < 2 {
			err = errors.New("no two ran at once")
		}
		if targets && whole > concurrentFactor*alone {
			err = errors.Join(err, fmt.Errorf("the ratio is above %g", concurrentFactor))
		}
		return fmt.Sprintf("8 right answers in %.1f s, %.1f s alone, ratio %.2f; up to %g at once", whole, alone, whole/alone, most), err
	}
}

// A dashboard's table and query.
const (
	smallTable = "CREATE TABLE small AS SELECT i AS id, i % 100 AS g FROM range(100000) r(i)"
	smallQuery = "SELECT count(*), max(id) FROM small WHERE g = %d"
)

func askSmall(ctx context.Context, c client, group int) error {
	got := ""
	err := c.query(ctx, fmt.Sprintf(smallQuery, group), func(row []int64) { got += fmt.Sprint(row) })
	return cmp.Or(err, compareRow("the small query", got, fmt.Sprint([]int{1000, 99900 + group})))
}

// timeSmall returns the median and the 99th percentile of a small query's time over HTTP.
func (s *serveRun) timeSmall(ctx context.Context, server *server) (p50, p99 time.Duration, err error) {
	c, err := server.connect(ctx, "http")
	if err != nil {
		return 0, 0, err
	}
	defer c.close()
	times := make([]time.Duration, s.scaled(latencySamples))
	for i := range times {
		time.Sleep(5 * time.Millisecond)
		start := time.Now()
		if err := askSmall(ctx, c, i%100); err != nil {
			return 0, 0, err
		}
		times[i] = time.Since(start).Round(10 * time.Microsecond)
	}
	slices.Sort(times)
	return times[len(times)/2], times[len(times)*99/100], nil
}

func (s *serveRun) latency(ctx context.Context, server *server) (string, error) {
	heavy, err := s.checked(ctx, server, s.queries[:2])
	if err == nil {
		_, err = server.run(ctx, smallTable)
	}
	if err != nil {
		return "", err
	}
	idle50, idle99, err := s.timeSmall(ctx, server)
	if err != nil {
		return "", err
	}
	var busy50, busy99 time.Duration
	measuring, measured := context.WithCancel(ctx)
	defer measured()
	repeat := func(run func() error) func() error {
		return func() (err error) {
			for err == nil && measuring.Err() == nil {
				err = run()
			}
			return err
		}
	}
	err = together(repeat(heavy[0]), repeat(heavy[1]), func() (err error) {
		defer measured()
		busy50, busy99, err = s.timeSmall(ctx, server)
		return err
	})
	spilled, spillErr := server.metrics(ctx, "spillway_spilled_bytes_total")
	switch err = cmp.Or(err, spillErr); {
	case err != nil:
		return "", err
	case spilled[0] == 0:
		err = errors.New("the large queries did not spill")
	case busy99 > idle99+latencyMargin:
		err = fmt.Errorf("p99 rose by more than %v", latencyMargin)
	}
	return fmt.Sprintf("p99 %v idle, %v beside two queries that spilled %.0f MB; median %v and %v", idle99, busy99, spilled[0]/1e6, idle50, busy50), err
}
