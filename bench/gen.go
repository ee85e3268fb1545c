package main

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	viewsFile   = "views.sql"
	queriesFile = "queries.sql"
	smallScale  = 0.01

	generatorMemory = 6e9
)

func genCommand(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("gen", flag.ContinueOnError)
	cache := cacheFlag(flags)
	scale := flags.Float64("sf", 0, "scale `factor` of tpch and tpcds (default: 0.01 and 1)")
	names, err := parseFlags(flags, args)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		for _, s := range suites {
			names = append(names, s.name)
		}
	}
	for _, name := range names {
		s, err := findSuite(name)
		if err != nil {
			return err
		}
		if s.generate == nil {
			continue
		}
		scales := []float64{1}
		if s.scaled && *scale != 0 {
			scales = []float64{*scale}
		} else if s.scaled {
			scales = []float64{smallScale, 1}
		}
		for _, scale := range scales {
			dir, err := s.ensure(ctx, *cache, scale)
			if err != nil {
				return err
			}
			fmt.Println(dir)
		}
	}
	return nil
}

// ensure returns the directory of the suite's data. The data is made under
// another name and renamed, so a directory that exists is whole.
func (s suite) ensure(ctx context.Context, cache string, scale float64) (string, error) {
	if cache == "" {
		return "", errors.New("there is no cache directory: name one with --data")
	}
	name := s.name
	if scale != 1 {
		if !s.scaled || !(scale > 0) {
			return "", fmt.Errorf("suite %s has no scale factor %g", s.name, scale)
		}
		name = fmt.Sprintf("%s-sf%g", s.name, scale)
	}
	dir, err := filepath.Abs(filepath.Join(cache, name))
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(dir); err != nil {
		fmt.Fprintf(os.Stderr, "generating %s\n", name)
		if err := s.create(ctx, dir, scale); err != nil {
			return "", fmt.Errorf("generate %s: %w", name, err)
		}
	}
	if s.queries != nil {
		// The checkout's queries may be newer than the cached data.
		path := filepath.Join(dir, queriesFile)
		if cached, _ := os.ReadFile(path); string(cached) != s.queries() {
			return dir, os.WriteFile(path, []byte(s.queries()), 0o644)
		}
	}
	return dir, nil
}

func (s suite) create(ctx context.Context, dir string, scale float64) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(filepath.Dir(dir), ".staging-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	db, err := openDuck(duckConfig{memory: generatorMemory, spillDir: filepath.Join(staging, ".spill")})
	if err != nil {
		return err
	}
	tables, err := s.generate(ctx, db, staging, scale)
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	var views []string
	for _, table := range slices.Sorted(maps.Keys(tables)) {
		views = append(views, createView(table, filepath.Join(dir, tables[table])))
	}
	if err := os.WriteFile(filepath.Join(staging, viewsFile), []byte(joinStatements(views)), 0o644); err != nil {
		return err
	}
	if err := os.Rename(staging, dir); err != nil && !errors.Is(err, os.ErrExist) {
		return err // It exists if another process made the same data meanwhile.
	}
	return nil
}

type generator = func(ctx context.Context, db *sql.DB, dir string, scale float64) (map[string]string, error)

// generateCopy runs the statement of gen.sql that writes file.
func generateCopy(table, file string) generator {
	return func(ctx context.Context, db *sql.DB, dir string, _ float64) (map[string]string, error) {
		for _, statement := range splitStatements(embeddedSQL("gen.sql")) {
			if head, ok := strings.CutSuffix(statement, sqlString(file)); ok {
				return map[string]string{table: file}, execAll(ctx, db, head+sqlString(filepath.Join(dir, file)))
			}
		}
		return nil, fmt.Errorf("gen.sql does not write %s", file)
	}
}

func copyTo(source, dir, file string) string {
	return fmt.Sprintf("COPY %s TO %s", source, sqlString(filepath.Join(dir, file)))
}

// generateTPC takes both the data and the queries from one of DuckDB's built-in extensions.
func generateTPC(extension, procedure string) generator {
	return func(ctx context.Context, db *sql.DB, dir string, scale float64) (map[string]string, error) {
		if err := execAll(ctx, db, fmt.Sprintf("CALL %s(sf = %g)", procedure, scale)); err != nil {
			return nil, err
		}
		names, err := queryDuck(ctx, db, "SHOW TABLES")
		if err != nil {
			return nil, err
		}
		tables := map[string]string{}
		for _, row := range names.rows {
			table := fmt.Sprint(row[0])
			tables[table] = table + ".parquet"
			if err := execAll(ctx, db, copyTo(table, dir, tables[table])); err != nil {
				return nil, err
			}
		}
		queries, err := queryDuck(ctx, db, "SELECT query_nr, query FROM "+extension+"_queries() ORDER BY 1")
		if err != nil {
			return nil, err
		}
		var text strings.Builder
		for _, row := range queries.rows {
			fmt.Fprintf(&text, "%sq%v\n%s\n", namePrefix, row[0], joinStatements(splitStatements(fmt.Sprint(row[1]))))
		}
		return tables, os.WriteFile(filepath.Join(dir, queriesFile), []byte(text.String()), 0o644)
	}
}

// generateWide writes a million strings of 1,024 hexadecimal digits, of which 900,000 are distinct.
func generateWide(ctx context.Context, db *sql.DB, dir string, _ float64) (map[string]string, error) {
	const file, leastPage = "wide.parquet", 100_000_000
	parts := make([]string, 16)
	for i := range parts {
		parts[i] = fmt.Sprintf("sha256((i * 7919 %% 900000 * 16 + %d)::VARCHAR)", i)
	}
	source := `(SELECT i AS id, (hash(i*4+1) % 100)::INTEGER AS g, (hash(i*4+2) % 100000)::INTEGER AS m,
		(hash(i*4+3) % 1000000)::BIGINT AS v, concat(` + strings.Join(parts, ", ") + `) AS s FROM range(1000000) r(i))`
	if err := execAll(ctx, db, copyTo(source, dir, file)); err != nil {
		return nil, err
	}
	size, err := largestFirstPage(ctx, db, filepath.Join(dir, file))
	if err != nil {
		return nil, err
	}
	if size <= leastPage {
		return nil, fmt.Errorf("the largest page holds %d bytes; the suite needs more than %d", size, leastPage)
	}
	fmt.Fprintf(os.Stderr, "the largest page holds %d bytes\n", size)
	return map[string]string{"w": file}, nil
}

// largestFirstPage returns the greatest uncompressed size among the first data pages of a file's column chunks.
func largestFirstPage(ctx context.Context, db *sql.DB, path string) (int64, error) {
	offsets, err := queryDuck(ctx, db, "SELECT data_page_offset FROM parquet_metadata("+sqlString(path)+")")
	if err != nil {
		return 0, err
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var largest int64
	for _, row := range offsets.rows {
		// A page header opens with two Thrift i32 fields: the page type, in one byte, and the size.
		const nextI32Field = 0x15
		var header [8]byte
		offset, _ := row[0].(int64)
		if _, err := file.ReadAt(header[:], offset); err != nil {
			return 0, err
		}
		if header[0] != nextI32Field || header[2] != nextI32Field {
			return 0, fmt.Errorf("%s has no page header at offset %d", path, offset)
		}
		size, _ := binary.Varint(header[3:])
		largest = max(largest, size)
	}
	return largest, nil
}

// The wide join has one fact table and 63 dimensions. A dimension's row is 64
// bytes (8 + 4 + 52), so together they hold 1,008 MB.
const (
	dimensions    = 63
	dimensionRows = 250_000
	factRows      = 500_000
)

func generateWideJoin(ctx context.Context, db *sql.DB, dir string, _ float64) (map[string]string, error) {
	tables := map[string]string{"f": "f.parquet"}
	var statements, keys []string
	for d := 1; d <= dimensions; d++ {
		name := fmt.Sprintf("d%d", d)
		tables[name] = name + ".parquet"
		source := fmt.Sprintf(`(SELECT i * 1000003 + %[1]d AS k, (hash(i*64+%[1]d) %% 1000)::INTEGER AS v,
			sha256((i*64+%[1]d)::VARCHAR)[:52] AS s FROM range(%[2]d) r(i))`, d, dimensionRows)
		statements = append(statements, copyTo(source, dir, tables[name]))
		keys = append(keys, fmt.Sprintf("(hash(-i*64-%[1]d) %% %[2]d)::BIGINT * 1000003 + %[1]d AS k%[1]d", d, dimensionRows))
	}
	source := fmt.Sprintf("(SELECT i AS id, printf('00%%x', i %% 16) AS low, %s FROM range(%d) r(i))", strings.Join(keys, ", "), factRows)
	return tables, execAll(ctx, db, append(statements, copyTo(source, dir, tables["f"]))...)
}

// wideJoinQuery compares each dimension's string with a fact column, so that no
// plan can leave it out of the build side.
func wideJoinQuery() string {
	var values, joins []string
	for d := 1; d <= dimensions; d++ {
		values = append(values, fmt.Sprintf("d%d.v", d))
		joins = append(joins, fmt.Sprintf("JOIN d%[1]d ON f.k%[1]d = d%[1]d.k AND d%[1]d.s > f.low", d))
	}
	return fmt.Sprintf("%sjoin_64\nSELECT count(*), sum(f.id), sum((%s) %% 1009)\nFROM f\n%s;\n",
		namePrefix, strings.Join(values, " + "), strings.Join(joins, "\n"))
}
