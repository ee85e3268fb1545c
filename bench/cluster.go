package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// clusterSuite names the suite that runs TPC-H on clusters of this machine's processes.
const clusterSuite = "cluster"

// clusterFactor is the most that two servers of one thread may take, over one process of two.
const clusterFactor = 2

// A deployment is a way to serve the tables. With no servers, it is `spillway serve`.
type deployment struct {
	name             string
	servers, threads int
	memory           string
	timed            bool
}

// showing is what a deployment did.
type showing struct {
	queries []measurement
	peaks   map[string]int64 // By process.
}

// runCluster checks the answers of every deployment, and compares the times of the first two.
func (r *runner) runCluster(ctx context.Context, cache string, scale float64, only string) error {
	load, err := loadTPCH(ctx, cache, scale, only)
	if err != nil {
		return err
	}
	if err := r.prepare(ctx, cache); err != nil {
		return err
	}
	defer r.close()
	tight := cmp.Or(r.memory, "256MB")
	r.memory, r.oracle = roomyMemory, &oracle{views: load.views, dir: load.dir, work: r.work}
	// The clusters share their directories, so each has the tables of the one before, and a third server joins.
	deployments := []deployment{
		{"One process, 2 threads", 0, 2, roomyMemory, true},
		{"2 servers, 1 thread each", 2, 1, roomyMemory, true},
		{"3 servers", 3, 2, roomyMemory, false},
		{"3 servers, " + tight + " each", 3, 2, tight, false},
	}
	showings := make([]showing, len(deployments))
	for i, d := range deployments {
		s := &showings[i]
		s.peaks, err = r.deploy(ctx, d, load.dir, func(ctx context.Context, broker string) (err error) {
			if i < 2 {
				err = r.storeTables(ctx, broker, load.views)
			}
			for _, q := range load.queries {
				if err == nil {
					s.queries = append(s.queries, r.measureOn(ctx, broker, q, d.timed))
				}
			}
			return cmp.Or(err, ctx.Err())
		})
		if err != nil {
			return fmt.Errorf("%s: %w", d.name, err)
		}
	}
	fmt.Printf("tpch at scale factor %g on stored tables, in ms. The first two are the median of %d after a warm-up; the others ran once.\n\n", scale, r.runs)
	return reportCluster(load.queries, deployments, showings)
}

// deploy lends the address of a broker that may read dir, and returns each process's peak RSS.
func (r *runner) deploy(ctx context.Context, d deployment, dir string, use func(ctx context.Context, broker string) error) (map[string]int64, error) {
	const anyPort = "127.0.0.1:0"
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	broker := []string{"--http", anyPort, "--pg=off", "--flight=off", "--set", "spillway.files.allow=" + dir}
	type node struct {
		id   string
		args []string
	}
	nodes := []node{{"serve", append([]string{"serve", "--controller-http=off", "--db", filepath.Join(r.work, "db")}, broker...)}}
	if d.servers > 0 {
		role := func(role, id string, args ...string) node {
			return node{id, append([]string{role, "--id", id, "--data-dir", filepath.Join(r.work, id)}, args...)}
		}
		nodes = []node{role("controller", "controller", "--controller-http=off", "--etcd-listen", anyPort)}
		for i := range d.servers {
			nodes = append(nodes, role("server", "server-"+strconv.Itoa(i+1), "--http=off"))
		}
		nodes = append(nodes, role("broker", "broker", broker...))
	}
	peaks, shared := map[string]int64{}, []string{"--threads", strconv.Itoa(d.threads), "--memory", d.memory}
	var start func(ctx context.Context, nodes []node) error
	start = func(ctx context.Context, nodes []node) (err error) {
		peaks[nodes[0].id], err = r.withProcess(ctx, slices.Concat(nodes[0].args, shared), func(ctx context.Context, s *server) error {
			if s.etcd != "" {
				shared = append(shared, "--etcd", s.etcd)
			}
			if len(nodes) == 1 {
				return use(ctx, s.addresses["http"])
			}
			return start(ctx, nodes[1:])
		})
		return err
	}
	err = start(ctx, nodes)
	return peaks, err
}

func (r *runner) storeTables(ctx context.Context, broker string, views []string) error {
	var statements []string
	for _, view := range views {
		statements = append(statements, strings.Replace(view, "CREATE VIEW", "CREATE TABLE", 1))
	}
	_, err := r.execute(ctx, r.spillway, statements, "--connect", broker, "--format", "none")
	return err
}

// measureOn checks a query's answer on a broker, and then perhaps times it.
func (r *runner) measureOn(ctx context.Context, broker string, q query, timed bool) measurement {
	want, err := r.oracle.answer(ctx, q)
	if err != nil {
		return measurement{failure: err}
	}
	e, err := r.execute(ctx, r.spillway, []string{q.sql}, "--connect", broker, "--format", "csv", "--timer")
	if err != nil {
		return measurement{failure: err}
	}
	if err := r.oracle.check(ctx, q, e.output, want); err != nil {
		return measurement{failure: fmt.Errorf("%w: %w", errWrongAnswer, err)}
	}
	if timed && r.runs > 0 {
		e, err = r.execute(ctx, r.spillway, slices.Repeat([]string{q.sql}, r.runs), "--connect", broker, "--format", "none", "--timer")
	}
	if err != nil || len(e.times) == 0 {
		return measurement{failure: cmp.Or(err, errors.New("no time was printed"))}
	}
	return measurement{ms: median(e.times)}
}

func reportCluster(queries []query, deployments []deployment, showings []showing) (missed error) {
	row := func(first string, cell func(i int) string, ratio string) {
		cells := []string{first}
		for i := range deployments {
			cells = append(cells, cell(i))
		}
		fmt.Printf("| %s | %s |\n", strings.Join(cells, " | "), ratio)
	}
	row("Query", func(i int) string { return deployments[i].name }, "Ratio of the first two")
	row("---", func(int) string { return "---:" }, "---:")
	totals := make([]float64, len(deployments))
	var ratios []float64
	for place, q := range queries {
		for i, s := range showings {
			if totals[i] += s.queries[place].ms; s.queries[place].failure != nil {
				missed = errors.Join(missed, fmt.Errorf("%s, %s: %w", q.name, deployments[i].name, s.queries[place].failure))
			}
		}
		ratios = append(ratios, showings[1].queries[place].ms/showings[0].queries[place].ms)
		row(q.name, func(i int) string { return showings[i].queries[place].time() }, fmt.Sprintf("%.2f", ratios[place]))
	}
	ratio := totals[1] / totals[0]
	row("**total**", func(i int) string { return fmt.Sprintf("**%.0f**", totals[i]) }, fmt.Sprintf("**%.2f**", ratio))
	fmt.Printf("\nThe geometric mean of the ratios is %.2f. Peak RSS, MB:\n\n", geometricMean(ratios))
	if ratio > clusterFactor {
		missed = errors.Join(missed, fmt.Errorf("two servers took %.2f times as long as one process, and the target is %d", ratio, clusterFactor))
	}
	for i, d := range deployments {
		limit, err := parseSize(d.memory)
		var peaks []string
		for id, peak := range showings[i].peaks {
			if peaks = append(peaks, id+" "+megabytes(peak)); peak > limit {
				missed = errors.Join(missed, err, fmt.Errorf("%s: the peak RSS of %s passes the limit", d.name, id))
			}
		}
		slices.Sort(peaks)
		fmt.Printf("- %s: %s\n", d.name, strings.Join(peaks, ", "))
	}
	return missed
}
