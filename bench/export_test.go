package main

import (
	"fmt"
	"strings"
	"testing"
)

// exportedColumns have a type that both engines name alike, and values that both read alike from text.
var exportedColumns = []struct {
	name, sqlType string
	values        []string
}{
	{"flag", "BOOLEAN", []string{"true", "false"}},
	{"small", "INTEGER", []string{"-2147483648", "2147483647", "0"}},
	{"large", "BIGINT", []string{"-9223372036854775808", "9007199254740993"}},
	{"single", "FLOAT", []string{"0.1", "3.4028235e38", "nan", "-inf", "1e-45"}},
	{"wide", "DOUBLE", []string{"0.1", "1.7976931348623157e308", "5e-324", "nan", "inf", "-0.0"}},
	{"price", "DECIMAL(9,2)", []string{"-9999999.99", "0.01"}},
	{"narrow", "DECIMAL(18,4)", []string{"99999999999999.9999", "-0.0001"}},
	{"huge", "DECIMAL(38,10)", []string{"-9999999999999999999999999999.9999999999", "1.5"}},
	{"words", "VARCHAR", []string{"", "NULL", " padded ", "a,b\t\"c\"\r\nd", "日本語 é 🙂", `back\slash`, "#1", "=1+1", strings.Repeat("long ", 500)}},
	{"raw", "BLOB", []string{"", `\x00\xFF`, `a\x22\x5C,`}},
	{"document", "JSON", []string{`{"a":[1,null,"x"]}`, `"text"`, "1.5"}},
	{"calendar", "DATE", []string{"1969-12-31", "0001-01-01", "9999-12-31"}},
	{"clock", "TIME", []string{"00:00:00", "23:59:59.999999"}},
	{"moment", "TIMESTAMP", []string{"1969-12-31 23:59:59.999999", "2024-02-29 12:00:00"}},
	{"span", "INTERVAL", []string{"1 year 2 months 3 days 04:05:06.007", "00:00:00"}},
	{"numbers", "INTEGER[][]", []string{"[[1, NULL], NULL, []]", "[]"}},
	{"spans", "INTERVAL[]", []string{"[1 day, NULL]"}},
	{"texts", "VARCHAR[]", []string{`['a, b', '', 'NULL', NULL, '[x]']`}},
	{"member", "STRUCT(a INTEGER, b DATE[])", []string{"{'a': 1, 'b': [2024-02-29]}", "{'a': NULL, 'b': NULL}"}},
	{"lookup", "MAP(VARCHAR, DOUBLE)", []string{"{k=1.5, n=NULL}", "{}"}},
}

// exportedView defines rows that take every value of each column, and NULL, in turn.
func exportedView() (view, types string) {
	items, columns := []string{"i", "['a/b', 'NULL', NULL][i % 3 + 1] AS part"}, []string{"i: 'BIGINT'", "part: 'VARCHAR'"}
	for _, c := range exportedColumns {
		item := fmt.Sprintf("CASE i %% %d", len(c.values)+1)
		for i, value := range c.values {
			item += fmt.Sprintf(" WHEN %d THEN CAST('%s' AS %s)", i, strings.ReplaceAll(value, "'", "''"), c.sqlType)
		}
		items, columns = append(items, item+" END AS "+c.name), append(columns, fmt.Sprintf("%s: '%s'", c.name, c.sqlType))
	}
	return "CREATE VIEW source AS SELECT " + strings.Join(items, ", ") + " FROM range(130000) t(i)", "{" + strings.Join(columns, ", ") + "}"
}

func TestDuckDBReadsBackWhatCopyWrote(t *testing.T) {
	d := testDriver(t)
	d.memory = "128MB"
	if err := d.buildSpillway(t.Context()); err != nil {
		t.Fatal(err)
	}
	t.Chdir(d.work)
	view, columns := exportedView()
	asCSV := "header = true, auto_detect = false, allow_quoted_nulls = false, quote = '\"', escape = '\"', columns = " + columns
	// read_json takes numbers through a DOUBLE, so the long decimals are cut from each object's text.
	// It does not undo the escapes in bytes, which a cast does.
	asJSON := func(file string) string {
		exact := func(name, sqlType string) string {
			return fmt.Sprintf(`nullif(regexp_extract(o.json::VARCHAR, '"%s":([^,]*)', 1), 'null')::%s AS %[1]s`, name, sqlType)
		}
		return fmt.Sprintf("(SELECT r.* REPLACE (%s, %s, r.raw::BLOB AS raw) FROM read_json(%s, columns = %s) r POSITIONAL JOIN read_json_objects(%[3]s) o)",
			exact("narrow", "DECIMAL(18,4)"), exact("huge", "DECIMAL(38,10)"), file, strings.NewReplacer("DECIMAL(18,4)", "DOUBLE", "DECIMAL(38,10)", "DOUBLE", "BLOB", "VARCHAR").Replace(columns))
	}
	cases := []struct{ target, reader string }{
		{"'a.parquet'", "read_parquet('a.parquet')"},
		{"'b.parquet' (COMPRESSION zstd)", "read_parquet('b.parquet')"},
		{"'c.parquet' (COMPRESSION gzip)", "read_parquet('c.parquet')"},
		{"'d.parquet' (COMPRESSION uncompressed)", "read_parquet('d.parquet')"},
		{"'a.csv'", "read_csv('a.csv', " + asCSV + ")"},
		{"'a.tsv.gz' (NULL 'NULL')", "read_csv('a.tsv.gz', delim = '\t', nullstr = 'NULL', " + asCSV + ")"},
		{"'a.jsonl.zst'", asJSON("'a.jsonl.zst', format = 'newline_delimited'")},
		{"'a.json' (ARRAY)", asJSON("'a.json', format = 'array'")},
		{"'tree' (FORMAT parquet, PARTITION_BY part)", "(FROM read_parquet('tree/*/*.parquet', hive_partitioning = true) ORDER BY i)"},
	}
	statements := []string{view, "CREATE VIEW decimals AS SELECT '-1e40'::BIG_DECIMAL + 0.5 AS n", "COPY decimals TO 'big.parquet'"}
	for _, c := range cases {
		statements = append(statements, "COPY source TO "+c.target)
	}
	if _, err := d.execute(t.Context(), d.spillway, statements); err != nil {
		t.Fatal(err)
	}

	db, err := openDuck(duckConfig{})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if err := execAll(t.Context(), db, view, "CREATE TABLE want AS FROM source"); err != nil {
		t.Fatal(err)
	}
	// Each term counts the rows that differ, as values or as text. The join is by position, so order counts.
	names := []string{"i", "part"}
	for _, c := range exportedColumns {
		names = append(names, c.name)
	}
	var terms []string
	for _, name := range names {
		terms = append(terms, strings.ReplaceAll("count(*) FILTER (got.@ IS DISTINCT FROM want.@ OR got.@::VARCHAR <> want.@::VARCHAR OR typeof(got.@) <> typeof(want.@))", "@", name))
	}
	for _, c := range cases {
		differing, err := queryDuck(t.Context(), db, "SELECT "+strings.Join(terms, ", ")+" FROM "+c.reader+" got POSITIONAL JOIN want")
		if err != nil {
			t.Errorf("%s: %v", c.target, err)
			continue
		}
		for i, count := range differing.rows[0] {
			if count != int64(0) {
				t.Errorf("%s: %v rows differ in %s", c.target, count, names[i])
			}
		}
	}
	// DuckDB has no BIG_DECIMAL, and reads it as text.
	if got, err := queryDuck(t.Context(), db, "FROM 'big.parquet'"); err != nil || got.rows[0][0] != "-"+strings.Repeat("9", 40)+".5" {
		t.Errorf("got %v, %v", got.rows, err)
	}
}
