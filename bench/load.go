package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// loadSuite names the suite that writes tables. It borrows the data of tpch.
const loadSuite = "load"

// everyColumn needs each of lineitem's columns to be read.
const everyColumn = `SELECT l_returnflag, l_linestatus, count(*), sum(l_orderkey), sum(l_partkey), sum(l_suppkey), sum(l_linenumber),
	sum(l_quantity), sum(l_extendedprice), sum(l_discount), sum(l_tax), min(l_shipdate), max(l_commitdate), max(l_receiptdate),
	sum(length(l_shipinstruct)), sum(length(l_shipmode)), sum(length(l_comment)) FROM %s GROUP BY 1, 2`

// runLoad times lineitem's way from Parquet into a database on disk and its
// reading as CSV, and has DuckDB read back the segments that Spillway wrote.
func (r *runner) runLoad(ctx context.Context, cache string, scale float64, noPeer bool) error {
	tpch, err := findSuite("tpch")
	if err != nil {
		return err
	}
	dir, err := tpch.ensure(ctx, cache, scale)
	if err != nil {
		return err
	}
	r.suite, r.memory = suite{name: loadSuite, scaled: true}, cmp.Or(r.memory, roomyMemory)
	limit, err := r.limit()
	if err != nil {
		return err
	}
	if err := r.prepare(ctx, cache); err != nil {
		return err
	}
	defer r.close()
	r.oracle = &oracle{dir: r.work, work: r.work}
	source, text := sqlString(filepath.Join(dir, "lineitem.parquet")), filepath.Join(r.work, "lineitem.csv")
	if err := r.oracle.withDuck(ctx, func(db *sql.DB) error { return execAll(ctx, db, copyAsCSV("FROM "+source, text)) }); err != nil {
		return err
	}
	stored, fromCSV := query{"parquet-to-table", fmt.Sprintf(everyColumn, source)}, query{"read-csv", fmt.Sprintf(everyColumn, sqlString(text))}
	wantStored, storedErr := r.oracle.answer(ctx, stored)
	wantCSV, csvErr := r.oracle.answer(ctx, fromCSV)
	if err := errors.Join(storedErr, csvErr); err != nil {
		return err
	}

	table := report{out: os.Stdout, limit: limit}
	table.begin(r.caption(scale))
	var loaded, read measurement
	if !noPeer {
		attach := "ATTACH " + sqlString(filepath.Join(r.database(), "peer.duckdb")) + " AS stored"
		loaded = r.timeLoad(ctx, r.self, []string{attach, "CREATE TABLE stored.t AS FROM " + source})
		read = r.measurePeer(ctx, fromCSV, wantCSV)
	}
	own := r.timeLoad(ctx, r.spillway, []string{"CREATE TABLE t AS FROM " + source}, "--db", r.database())
	if own.failure == nil {
		own.failure = errors.Join(r.checkStored(ctx, stored, wantStored), r.checkSegments(ctx, "FROM "+source))
	}
	table.add(stored.name, own, loaded)
	table.add(fromCSV.name, r.measureSpillway(ctx, fromCSV, wantCSV), read)
	table.add("every-type-read-back", r.checkEveryType(ctx), measurement{})
	return errors.Join(ctx.Err(), table.end())
}

func (r *runner) database() string { return filepath.Join(r.work, "database") }

// timeLoad times the last of the statements, each time in a fresh process and an empty database, which it leaves.
func (r *runner) timeLoad(ctx context.Context, binary string, statements []string, options ...string) (m measurement) {
	var times []float64
	for range 1 + r.runs {
		if m.failure = errors.Join(os.RemoveAll(r.database()), os.Mkdir(r.database(), 0o700)); m.failure != nil {
			return m
		}
		e, err := r.execute(ctx, binary, statements, append([]string{"--format", "none", "--timer"}, options...)...)
		if err == nil && len(e.times) != len(statements) {
			err = fmt.Errorf("printed %d times for %d statements", len(e.times), len(statements))
		}
		if m.peakRSS, m.failure = max(m.peakRSS, e.peakRSS), err; err != nil {
			return m
		}
		times = append(times, e.times[len(e.times)-1])
	}
	m.ms = median(times[min(r.runs, 1):])
	return m
}

// checkStored asks another process for what the loaded table holds.
func (r *runner) checkStored(ctx context.Context, q query, want answer) error {
	e, err := r.execute(ctx, r.spillway, []string{fmt.Sprintf(everyColumn, "t")}, "--db", r.database(), "--format", "csv")
	if err != nil {
		return err
	}
	if err := r.oracle.check(ctx, q, e.output, want); err != nil {
		return fmt.Errorf("%w: %w", errWrongAnswer, err)
	}
	return nil
}

// checkSegments has DuckDB compare the segments of the database's one table with a query of its own.
func (r *runner) checkSegments(ctx context.Context, want string, setup ...string) error {
	got := "FROM " + sqlString(filepath.Join(r.database(), "tables", "*", "*.parquet"))
	return r.oracle.withDuck(ctx, func(db *sql.DB) error {
		if err := execAll(ctx, db, setup...); err != nil {
			return err
		}
		for _, difference := range []string{
			"SELECT column_name, column_type FROM (DESCRIBE %s) EXCEPT ALL SELECT column_name, column_type FROM (DESCRIBE %s)",
			"(%s) EXCEPT ALL (%s)",
			"SELECT count(*) FROM (%s) EXCEPT ALL SELECT count(*) FROM (%s)",
		} {
			extra, err := queryDuck(ctx, db, fmt.Sprintf(difference, got, want)+" LIMIT 1")
			if err != nil {
				return err
			}
			if len(extra.rows) > 0 {
				return fmt.Errorf("%w: DuckDB finds %v in the segments", errWrongAnswer, extra.rows[0])
			}
		}
		return nil
	})
}

// everyType gives a value of each type from an integer n, and what DuckDB should find if that is not the same.
var everyType = [][2]string{
	{"n % 3 = 0"},
	{"n::INT"},
	{"n * 9007199254741"},
	{"(n / 4)::FLOAT"},
	{"CASE n % 50 WHEN 1 THEN 'NaN'::DOUBLE WHEN 2 THEN '-Infinity'::DOUBLE ELSE n / 7 END"},
	{"((n % 1000) || '.5')::DECIMAL(4, 1)"},
	{"(n || '123456.789')::DECIMAL(18, 3)"},
	{"(n || '123456789012345678.0123456789')::DECIMAL(38, 10)"},
	{"(n || '.25')::BIG_DECIMAL", "n || '.25'"},
	{"repeat('é' || n, (abs(n) % 20)::INT)"},
	{`('\x00\xFF' || n)::BLOB`},
	{`('{"n":' || n || '}')::JSON`},
	{"DATE '1970-01-01' + n::INT"},
	{"TIME '00:00:00' + INTERVAL (abs(n) * 70001) MICROSECOND"},
	{"TIMESTAMP '1970-01-01' + INTERVAL (n * 1001) SECOND + INTERVAL (n) MICROSECOND"},
	{"INTERVAL (n) MONTH + INTERVAL (-n) DAY + INTERVAL (n * 3) MICROSECOND", "unhex(bytes_of(n, 4) || bytes_of(-n, 4) || bytes_of(n * 3, 8))"},
	{"[[n, NULL], NULL, []]"},
	{"{'a': n, 'b': ['x' || n]}"},
	{"MAP {'k': n, 'l': NULL}"},
}

// bytesOf writes an integer's lowest bytes in hexadecimal, least first.
const bytesOf = "CREATE MACRO bytes_of(x, width) AS array_to_string([printf('%02X', (x >> (8 * k)) & 255) FOR k IN range(width)], '')"

// checkEveryType loads a table of all the types, with few values and with many, and with runs of NULL.
func (r *runner) checkEveryType(ctx context.Context) measurement {
	var written, read []string
	for i, value := range everyType {
		column := func(e string) string {
			return fmt.Sprintf("CASE WHEN (i + %d) %% 11 > 0 AND i // 20000 <> 3 THEN %s END AS c%[1]d", i, e)
		}
		written, read = append(written, column(value[0])), append(read, column(cmp.Or(value[1], value[0])))
	}
	const from = " FROM (SELECT i, CASE WHEN i < 130000 THEN i % 99 - 49 ELSE i - 200000 END AS n FROM range(270000) r(i)) AS numbers"
	once := *r
	once.runs = 0
	create := "CREATE TABLE t WITH (bloom_filter = 'c1, c7, c9') AS SELECT " + strings.Join(written, ", ") + from
	m := once.timeLoad(ctx, r.spillway, []string{create}, "--db", r.database())
	if m.ms = 0; m.failure == nil {
		m.failure = r.checkSegments(ctx, "SELECT "+strings.Join(read, ", ")+from, bytesOf)
	}
	return m
}
