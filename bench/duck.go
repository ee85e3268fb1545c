package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/duckdb/duckdb-go/v2"
)

// duckConfig leaves a setting at DuckDB's default where it is zero.
type duckConfig struct {
	threads  int
	memory   int64
	spillDir string
	database string // A directory for its file. Without one, it is in memory.
}

// openDuck opens a database with one session, which sorts NULL as
// the largest value, as Spillway does, and never fetches an extension.
func openDuck(config duckConfig) (*sql.DB, error) {
	options := url.Values{
		"autoinstall_known_extensions": {"false"},
		"autoload_known_extensions":    {"false"},
		"default_null_order":           {"nulls_last_on_asc_first_on_desc"},
	}
	if config.threads > 0 {
		options.Set("threads", strconv.Itoa(config.threads))
	}
	if config.memory > 0 {
		options.Set("memory_limit", fmt.Sprintf("%dB", config.memory))
	}
	if config.spillDir != "" {
		options.Set("temp_directory", config.spillDir)
	}
	file := ""
	if config.database != "" {
		file = filepath.Join(config.database, "peer.duckdb")
	}
	connector, err := duckdb.NewConnector(file+"?"+options.Encode(), nil)
	if err != nil {
		return nil, fmt.Errorf("open DuckDB: %w", err)
	}
	db := sql.OpenDB(connector)
	db.SetMaxOpenConns(1)
	return db, nil
}

func execAll(ctx context.Context, db *sql.DB, statements ...string) error {
	for _, statement := range statements {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("%.200s: %w", statement, err)
		}
	}
	return nil
}

// duckRows is a whole result, in the driver's own Go types.
type duckRows struct {
	names, types []string
	rows         [][]any
}

func queryDuck(ctx context.Context, db *sql.DB, statement string) (duckRows, error) {
	var result duckRows
	rows, err := db.QueryContext(ctx, statement)
	if err != nil {
		return result, err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return result, err
	}
	for _, column := range columns {
		result.names = append(result.names, column.Name())
		result.types = append(result.types, column.DatabaseTypeName())
	}
	targets := make([]any, len(columns))
	for rows.Next() {
		row := make([]any, len(columns))
		for i := range row {
			targets[i] = &row[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return result, err
		}
		result.rows = append(result.rows, row)
	}
	return result, rows.Err()
}

// duckCommand runs every statement, also after one has failed.
func duckCommand(ctx context.Context, args []string) error {
	script := strings.Join(args, " ")
	if script == "-h" || script == "--help" {
		fmt.Print(usage)
		return nil
	}
	if len(args) == 0 {
		text, err := io.ReadAll(os.Stdin)
		if err != nil {
			return err
		}
		script = string(text)
	}
	db, err := openDuck(duckConfig{})
	if err != nil {
		return err
	}
	defer db.Close()
	var failure error
	for _, statement := range splitStatements(script) {
		if err := printDuck(ctx, db, statement); err != nil {
			fmt.Fprintln(os.Stderr, err)
			failure = errors.New("a statement failed")
		}
	}
	return failure
}

// printDuck prints names, types and rows. Values are DuckDB's own text for
// them wherever the statement can stand as a subquery.
func printDuck(ctx context.Context, db *sql.DB, statement string) error {
	var result duckRows
	described, err := queryDuck(ctx, db, "DESCRIBE SELECT * FROM ("+statement+")")
	if err != nil {
		result, err = queryDuck(ctx, db, statement)
	} else {
		result, err = queryDuck(ctx, db, "SELECT CAST(COLUMNS(*) AS VARCHAR) FROM ("+statement+")")
		result.names, result.types = nil, nil
		for _, column := range described.rows {
			result.names = append(result.names, fmt.Sprint(column[0]))
			result.types = append(result.types, fmt.Sprint(column[1]))
		}
	}
	if err != nil || len(described.rows)+len(result.rows) == 0 {
		return err
	}
	fmt.Println(strings.Join(result.names, " | "))
	fmt.Println(strings.Join(result.types, " | "))
	for _, row := range result.rows {
		cells := make([]string, len(row))
		for i, value := range row {
			cells[i] = "NULL"
			if value != nil {
				cells[i] = fmt.Sprint(value)
			}
		}
		fmt.Println(strings.Join(cells, " | "))
	}
	fmt.Println()
	return nil
}
