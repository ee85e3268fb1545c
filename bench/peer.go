package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// tableFormat makes the peer store each result in a temporary table.
const tableFormat = "temp-table"

// peerCommand puts DuckDB behind the part of "spillway query" that a suite
// uses, so that one driver measures both engines.
func peerCommand(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("query", flag.ContinueOnError)
	var config duckConfig
	flags.IntVar(&config.threads, "threads", 0, "number of threads")
	memory := flags.String("memory", "", "memory limit")
	flags.StringVar(&config.database, "db", "", "directory of the database")
	flags.StringVar(&config.spillDir, "spill-dir", "", "directory for spill files")
	format := flags.String("format", "csv", "csv; none, which leaves the rows in DuckDB's result buffers; or "+tableFormat)
	timer := flags.Bool("timer", false, "print each statement's time")
	file := flags.String("f", "", "file of statements")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *format != "csv" && *format != "none" && *format != tableFormat {
		return fmt.Errorf("the peer has no format %q", *format)
	}
	script, err := os.ReadFile(*file)
	if err != nil {
		return err
	}
	if *memory != "" {
		if config.memory, err = parseSize(*memory); err != nil {
			return err
		}
	}
	db, err := openDuck(config)
	if err != nil {
		return err
	}
	defer db.Close()
	output := filepath.Join(filepath.Dir(*file), "peer.csv")
	for _, statement := range splitStatements(string(script)) {
		isQuery := !strings.HasPrefix(statement, "CREATE ")
		prints := isQuery && *format == "csv"
		if prints {
			statement = copyAsCSV(statement, output)
		} else if isQuery && *format == tableFormat {
			statement = "CREATE TEMP TABLE answer AS " + statement
		}
		if err := execAll(ctx, db, "DROP TABLE IF EXISTS answer"); err != nil {
			return err
		}
		start := time.Now()
		// Exec produces every row, and converts none to Go values.
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return err
		}
		if *timer {
			fmt.Fprintf(os.Stderr, "Time: %.3f ms\n", time.Since(start).Seconds()*1000)
		}
		if prints {
			if err := printAndRemove(output); err != nil {
				return err
			}
		}
	}
	return nil
}

func copyAsCSV(statement, path string) string {
	return fmt.Sprintf("COPY (%s) TO %s (FORMAT csv, HEADER)", statement, sqlString(path))
}

func printAndRemove(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(os.Stdout, file); err != nil {
		return err
	}
	return os.Remove(path)
}
