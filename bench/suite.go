package main

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

//go:embed sql
var sqlFiles embed.FS

func embeddedSQL(name string) string {
	text, err := sqlFiles.ReadFile("sql/" + name)
	if err != nil {
		panic(err) // The names are constants.
	}
	return string(text)
}

// A suite is a set of files and the queries over them.
type suite struct {
	name string
	// generate writes the suite's files to dir, and returns each table's file name.
	// It is nil for a suite over files that exist already.
	generate func(ctx context.Context, db *sql.DB, dir string, scale float64) (map[string]string, error)
	// queries returns the text of the queries. It is nil where generate writes it.
	queries func() string
	scaled  bool   // The data has a scale factor.
	memory  string // The default limit; roomyMemory if empty.
	// checksums names a file of expected answers.
	checksums string
	// cold marks a test of finishing inside the limit: each query runs once,
	// with no warm-up.
	cold bool
}

func embedded(name string) func() string {
	return func() string { return embeddedSQL(name) }
}

var suites = []suite{
	{name: "h2o", generate: generateCopy("x", "h2o_1e7.parquet"), queries: embedded("h2o.sql")},
	{name: "tpch", generate: generateTPC("tpch", "dbgen"), scaled: true},
	{name: "tpcds", generate: generateTPC("tpcds", "dsdgen"), scaled: true},
	{name: "pressure", generate: generateCopy("t", "pressure_30m.parquet"), queries: embedded("pressure.sql"),
		memory: "256MB", checksums: "pressure-checksums.txt", cold: true},
	{name: "wide", generate: generateWide, queries: embedded("wide.sql"), memory: "128MB", cold: true},
	{name: "widejoin", generate: generateWideJoin, queries: wideJoinQuery, memory: "128MB", cold: true},
	{name: "csv", queries: embedded("csv.sql")},
	{name: "files", queries: embedded("files.sql")},
	{name: "json", generate: generateJSON, queries: embedded("json.sql")},
}

func findSuite(name string) (suite, error) {
	var names []string
	for _, s := range suites {
		if s.name == name {
			return s, nil
		}
		names = append(names, s.name)
	}
	return suite{}, fmt.Errorf("no suite %q; there are %s", name, strings.Join(append(names, loadSuite, serveSuite, clusterSuite, dashboardSuite, plannerSuite, startupSuite, growthSuite, streamSuite), ", "))
}

// loadTPCH returns TPC-H with the queries in a comma-separated list, or all if it is empty.
func loadTPCH(ctx context.Context, cache string, scale float64, only string) (workload, error) {
	tpch, err := findSuite("tpch")
	if err != nil {
		return workload{}, err
	}
	load, err := tpch.load(ctx, cache, scale)
	if err == nil {
		load.queries, err = selectQueries(load.queries, only)
	}
	return load, err
}

func cacheFlag(flags *flag.FlagSet) *string {
	dir := os.Getenv("SPILLWAY_BENCH_DATA")
	if dir == "" {
		if cache, err := os.UserCacheDir(); err == nil {
			dir = filepath.Join(cache, "spillway-bench")
		}
	}
	return flags.String("data", dir, "`directory` of the generated data; also $SPILLWAY_BENCH_DATA")
}

// A workload is a suite whose files exist.
type workload struct {
	dir     string // Empty unless the files are generated.
	views   []string
	queries []query
}

// load generates the suite's data if the cache lacks it.
func (s suite) load(ctx context.Context, cache string, scale float64) (workload, error) {
	if s.generate == nil {
		views, err := publicViews()
		return workload{views: views, queries: parseQueries(s.queries())}, err
	}
	dir, err := s.ensure(ctx, cache, scale)
	if err != nil {
		return workload{}, err
	}
	views, viewErr := os.ReadFile(filepath.Join(dir, viewsFile))
	queries, queryErr := os.ReadFile(filepath.Join(dir, queriesFile))
	return workload{dir, splitStatements(string(views)), parseQueries(string(queries))}, errors.Join(viewErr, queryErr)
}

// publicViews names the public files that lie beside the checkout.
func publicViews() ([]string, error) {
	root, err := checkoutRoot()
	if err != nil {
		return nil, err
	}
	var views []string
	for _, name := range []string{"birdstrikes.csv", "airports.csv", "seattle-weather.csv", "flights-20k.json", "earthquakes.json"} {
		path := filepath.Join(root, "..", "shared", "data", "public", name)
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("this suite needs files of vega-datasets: %w", err)
		}
		views = append(views, createView(strings.ReplaceAll(strings.TrimSuffix(name, filepath.Ext(name)), "-", "_"), path))
	}
	return views, nil
}

// checkoutRoot finds the checkout that holds the working directory.
func checkoutRoot() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "bench", "sql", "gen.sql")); err == nil {
			return dir, nil
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", errors.New("run this inside a checkout of Spillway")
		}
		dir = parent
	}
}
