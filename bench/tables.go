package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// useTables makes the queries read each engine's own copy of the workload's views.
func (r *runner) useTables(ctx context.Context, load workload) error {
	if load.dir == "" {
		return errors.New("--tables needs a suite whose data is generated")
	}
	var statements []string
	for _, view := range load.views {
		statements = append(statements, strings.Replace(view, "CREATE VIEW", "CREATE TABLE", 1))
	}
	own, ownErr := r.ensureDatabase(ctx, r.spillway, filepath.Join(load.dir, ".tables-spillway"), statements)
	peer, peerErr := r.ensureDatabase(ctx, r.self, filepath.Join(load.dir, ".tables-duckdb"), statements)
	r.views, r.databases = nil, map[string]string{r.spillway: own, r.self: peer}
	return errors.Join(ownErr, peerErr)
}

// measureWarm checks the answer after the timed runs, in their process, so that it comes from the same caches.
func (r *runner) measureWarm(ctx context.Context, q query, want answer) measurement {
	path := filepath.Join(r.work, "warm.csv")
	defer os.Remove(path)
	m, _ := r.measure(ctx, r.spillway, q, "none", r.runs, copyAsCSV(q.sql, path))
	if m.failure != nil {
		return m
	}
	if err := r.oracle.check(ctx, q, path, want); err != nil {
		return measurement{peakRSS: m.peakRSS, failure: fmt.Errorf("%w: %w", errWrongAnswer, err)}
	}
	return m
}

// ensureDatabase returns dir, having had binary make a database there if the cache lacks it.
func (d *driver) ensureDatabase(ctx context.Context, binary, dir string, statements []string) (string, error) {
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	fmt.Fprintf(os.Stderr, "loading %s\n", dir)
	staging, err := os.MkdirTemp(d.work, "database")
	if err != nil {
		return "", err
	}
	loader := *d
	loader.memory, loader.timeout = roomyMemory, 4*d.timeout
	if _, err := loader.execute(ctx, binary, statements, "--format", "none", "--db", staging); err != nil {
		return "", fmt.Errorf("load %s: %w", dir, err)
	}
	return dir, os.Rename(staging, dir)
}
