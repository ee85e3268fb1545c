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
