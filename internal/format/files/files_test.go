package files_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/scratch"
	"github.com/spillway-db/spillway/internal/sqltest"
)

func enterTree(t *testing.T, contents map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, content := range contents {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

// answer spells an outcome as its columns and then its rows.
func answer(o sqltest.Outcome) string {
	if o.Err != nil {
		return "error: " + o.Err.Error()
	}
	var columns, rows []string
	for _, c := range o.Columns {
		columns = append(columns, c.Name+" "+c.Type.String())
	}
	for _, row := range o.Rows {
		rows = append(rows, strings.Trim(fmt.Sprint(row), "[]"))
	}
	return strings.Join(columns, ", ") + ": " + strings.Join(rows, "; ")
}

// check compares each query's answer, or if an error is wanted, looks for its text.
func check(t *testing.T, db *sqltest.DB, wants map[string]string) {
	t.Helper()
	for query, want := range wants {
		got := answer(db.Run(t.Context(), query))
		if part, fails := strings.CutPrefix(want, "error: "); got != want && !(fails && strings.HasPrefix(got, "error: ") && strings.Contains(got, part)) {
			t.Errorf("%s\n got %s\nwant %s", query, got, want)
		}
	}
}

func TestFindingFiles(t *testing.T) {
	enterTree(t, map[string]string{
		"data/b.csv": "x\n2\n", "data/a.csv": "x\n1\n", "data/none.csv": "", "data/deep/er/c.csv": "x\n3\n", "data/dir.csv/d.txt": "x\n4\n",
		"data/.out.spillway-tmp/new/k=1/data_0.csv": "x\n8\n", "data/.A.spillway-tmp": "x\n9\n",
		"odd[1].CSV": "x\n1\n", "plain": "x\n1\n", "empty.csv": "", "magic": "PAR1", "e.json.gz": gzipped(`{"x":5}`), "lines": gzipped(`{"x": 1}`), "flights.tsv": "x\n1\n",
	})
	check(t, sqltest.Start(t, sqltest.Roomy), map[string]string{
		"FROM 'data/*.csv'": "x LONG: 1; 2",
		"FROM 'data/**'":    "x LONG: 1; 2; 3; 4",
		"FROM read_csv(['data/b.csv', 'data/a.cs?'])": "x LONG: 2; 1",
		"FROM 'odd[1].CSV'":                           "x LONG: 1",
		"FROM 'plain'":                                "x LONG: 1",
		"FROM 'lines'":                                "x LONG: 1",
		"FROM 'e.json.gz'":                            "x LONG: 5",
		"FROM read_ndjson_auto('lines')":              "x LONG: 1",
		"FROM read_json_objects('lines')":             `json JSON: {"x":1}`,
		"FROM 'magic'":                                "error: truncated",
		"FROM 'flihgts.tsv'":                          `error: did you mean "flights.tsv"`,
		"FROM 'flights.parquet'":                      `error: did you mean "flights.tsv"`,
		"FROM 'dta/a.csv'":                            `error: did you mean "data/a.csv"`,
		"FROM 'no/such/place.csv'":                    "error: does not exist",
		"FROM 'no/*.parquet'":                         "error: no file matches",
		"FROM 'data'":                                 "error: is a directory",
		"FROM 'data/['":                               "error: valid glob",
		"FROM 'empty.csv'":                            "error: empty.csv is empty",
		"FROM 'plain/x.csv'":                          "error: cannot read",
		"FROM 'ftp://host/key.csv'":                   "error: only local files and s3://",
		"FROM '{plain,magic}'":                        "error: different formats",
		"FROM read_xlsx('plain')":                     "error: unknown table function",
		"FROM read_csv('plain', filenme = true)":      `error: did you mean "filename"`,
	})
}

func TestHiveFolders(t *testing.T) {
	enterTree(t, map[string]string{
		"h/y=2020/m=01/d=2020-01-02/s=a%20b/f.csv":                      "a,Y\n1,x\n",
		"h/y=NULL/m=12/d=2020-01-03/s=__HIVE_DEFAULT_PARTITION__/f.csv": "a,Y\n2,x\n",
		"p/k=1/f.json": `{"a":1}`, "p/k=2/f.json": "{broken", "odd/k=1/f.csv": "a\n1\n", "odd/z/f.csv": "a\n2\n",
	})
	const pruned = "SELECT a, k FROM read_json('p/*/*', columns = {a: 'INT'}) "
	for _, setup := range sqltest.Setups[:5] {
		t.Run(setup.Name, func(t *testing.T) {
			check(t, sqltest.Start(t, setup), map[string]string{
				"FROM 'h/**'":                                                 "a LONG, Y LONG, d DATE, m STRING, s STRING: 1 2020 2020-01-02 01 a b; 2 NULL 2020-01-03 12 NULL",
				"SELECT m FROM 'h/**' WHERE y IS NULL":                        "m STRING: 12",
				"SELECT m FROM 'h/**' WHERE a = 2":                            "m STRING: 12",
				"SELECT count(*) n FROM 'h/**'":                               "n LONG: 2",
				"FROM 'odd/**'":                                               "a LONG: 1; 2",
				pruned + "WHERE k = 1":                                        "a INT, k LONG: 1 1",
				pruned:                                                        "error: malformed JSON",
				"FROM read_csv('odd/**', filename = 'f')":                     "a LONG, f STRING: 1 odd/k=1/f.csv; 2 odd/z/f.csv",
				"FROM read_csv('odd/**', filename = 'A')":                     "error: of its own",
				"FROM read_csv('odd/**', hive_partitioning = true)":           "error: different key=value folders",
				"FROM read_csv('h/**', hive_partitioning = false)":            "a LONG, Y STRING: 1 x; 2 x",
				"SELECT m FROM read_csv('h/**', hive_types = {m: 'INT'})":     "m INT: 1; 12",
				"SELECT d FROM read_csv('h/**', hive_types_autocast = false)": "d STRING: 2020-01-02; 2020-01-03",
				"FROM read_csv('h/**', hive_types = {s: 'INT'})":              "error: s=a b is not a valid INT",
			})
		})
	}
}

func TestUnionByName(t *testing.T) {
	enterTree(t, map[string]string{
		"1.csv": "n,code,gap\n1,1.50,\n", "2.csv": "extra;CODE;n;gap\nx;00501;2.5;7\n",
		"big/1.csv": "n\n9007199254740993\n", "big/2.csv": "n\n0.5\n", "1.json": `{"a":{"x":1}}`, "2.json": `[{"b":2,"a":{"y":"s"}}]`,
	})
	db := sqltest.Start(t, sqltest.Roomy)
	db.Must(`COPY (SELECT 1::INT a, 'x' b) TO '1.parquet'; COPY (SELECT [1] c, 9007199254740993 a) TO '2.parquet'; COPY (SELECT 1 c) TO 'c.pq' (FORMAT parquet)`)
	db.Must(`COPY (SELECT 9007199254740993 n, 2::LONG m, [9007199254740993] l, {a: 1, b: 2::LONG} s) TO 'w1.pq';
		COPY (SELECT 0.5e0 n, 0.5e0 m, [0.5e0] l, {b: 0.5e0, c: 4} s) TO 'w2.pq'`)
	const widened = " FROM read_parquet('w?.pq', union_by_name = true)"
	check(t, db, map[string]string{
		"SELECT n" + widened:    "error: 9007199254740993 would be rounded",
		"SELECT l" + widened:    "error: [9007199254740993] would be rounded",
		"SELECT m, s" + widened: "m DOUBLE, s STRUCT(a INT, b DOUBLE, c INT): 2.0 {'a': 1, 'b': 2.0, 'c': NULL}; 0.5 {'a': NULL, 'b': 0.5, 'c': 4}",

		"FROM '*.csv'":     "error: union_by_name",
		"FROM '*.parquet'": "error: union_by_name",
		"FROM read_csv('*.csv', union_by_name = true)":                                                "n DOUBLE, code STRING, gap LONG, extra STRING: 1.0 1.50 NULL NULL; 2.5 00501 7 x",
		"FROM read_csv('big/*', union_by_name = true)":                                                "error: 9007199254740993",
		"FROM read_json('*.json', union_by_name = true)":                                              "a STRUCT(x LONG, y STRING), b LONG: {'x': 1, 'y': NULL} NULL; {'x': NULL, 'y': s} 2",
		"SELECT a, c, b FROM read_parquet('*.parquet', union_by_name = true)":                         "a LONG, c INT[], b STRING: 1 NULL x; 9007199254740993 [1] NULL",
		"SELECT filename FROM read_parquet('*.parquet', union_by_name = 1, filename = 1) WHERE a < 2": "filename STRING: 1.parquet",
		"SELECT a FROM read_parquet('*.parquet', union_by_name = true) WHERE b IS NULL":               "a LONG: 9007199254740993",
		"FROM read_parquet(['2.parquet', 'c.pq'], union_by_name = true)":                              `error: the column "c" is INT`,
	})
}

func TestThousandsOfFilesInTheLeastMemory(t *testing.T) {
	const count = 2000
	contents := map[string]string{}
	for i := range count {
		contents[fmt.Sprintf("k=%d/%d.csv", i%10, i)] = fmt.Sprintf("n,c%d\n%d,1\n", i%3, i)
	}
	enterTree(t, contents)
	db := sqltest.Start(t, sqltest.Setup{Memory: config.LeastMemory, Threads: 4})
	const query = "SELECT sum(n)::LONG n, sum(k)::LONG k, count(c1) c FROM read_csv('*/*.csv', union_by_name = true)"
	check(t, db, map[string]string{query: "n LONG, k LONG, c LONG: 1999000 9000 667"})
	db.Broker.Files.ListBytes = 10_000
	check(t, db, map[string]string{query: "error: too many files for the memory limit"})
}

func TestIgnoreErrorsSkipsTheSameRowsAndSaysSo(t *testing.T) {
	enterTree(t, map[string]string{
		"f.csv":  "a,b,c\n1,2,\"x\"\"\"\nno,3,x\n4\n\"5\"x,6,x\n7,8,\xff\n9,\"n\"\"o\",x\n10,11,x\n12,13,\"cut",
		"f.json": "{\"a\":1,\"b\":2}\n{\"a\":\"no\"}\n{\"a\":4\n5\n{\"b\":1.5}\n{\"b\":[]}\n{\"a\":10,\"b\":11}\n{\"a",
	})
	db := sqltest.Start(t, sqltest.Roomy)
	for _, from := range []string{
		"read_csv('f.csv', ignore_errors = true, header = true, types = ['INT', 'INT'])", "read_json('f.json', ignore_errors = true, columns = {a: 'INT', b: 'INT'})",
	} {
		for query, want := range map[string]string{
			"SELECT count(*) FROM %s": "[[2]]", "SELECT a FROM %s": "[[1],[10]]", "SELECT b FROM %s WHERE a > 1": "[[11]]",
			"SELECT count(*) FROM %[1]s x JOIN %[1]s y USING (a)": "[[2]]",
		} {
			response, err := db.Print(t.Context(), "response", fmt.Sprintf(query, from))
			if !strings.Contains(response, `"rows":`+want) || !strings.Contains(response, `"warnings":["ignore_errors skipped 6 records; the first 5:\n  f.`) ||
				strings.Count(response, ", line ") != 5 || !strings.Contains(response, "line 3: ") || err != nil {
				t.Errorf("%s of %s: %.1200s, %v", query, from, response, err)
			}
		}
	}
	check(t, db, map[string]string{"SELECT c FROM read_csv('f.csv', ignore_errors = true, types = ['INT', 'INT'])": `c STRING: x"; x`})
}

func TestConfinedAsksFirst(t *testing.T) {
	enterTree(t, map[string]string{"open/a.csv": "x\n1\n", "open/secret.csv": "x\n2\n"})
	db := sqltest.Start(t, sqltest.Roomy)
	db.Broker.Files = db.Broker.Files.Confined(func(path string) error {
		if strings.Contains(path, "secret") || !strings.HasPrefix(path, "open/") {
			return fault.New(fault.Validation, "not allowed")
		}
		return nil
	})
	check(t, db, map[string]string{"FROM 'open/a.csv'": "x LONG: 1", "FROM 'open/*'": "error: not allowed", "FROM '-'": "error: not allowed"})
	if got := answer(db.Run(t.Context(), "FROM 'open/secrit.csv'")); !strings.HasSuffix(got, "does not exist") {
		t.Error(got)
	}
}

func TestStandardInput(t *testing.T) {
	db := sqltest.Start(t, sqltest.Roomy)
	pipe := func(text string, end bool) {
		r, w, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		old := os.Stdin
		os.Stdin = r
		t.Cleanup(func() { os.Stdin, _, _ = old, w.Close(), r.Close() })
		go func() {
			if _, _ = w.WriteString(text); end {
				_ = w.Close()
			}
		}()
	}
	pipe("n\n"+strings.Repeat("1\n", 300_000)+"2\n", true)
	check(t, db, map[string]string{"SELECT (SELECT max(n) FROM '-') a, count(*) b FROM '/dev/stdin'": "a LONG, b LONG: 2 300001"})
	check(t, db, map[string]string{"FROM '-'": "error: one statement only"})
	pipe(gzipped(`[{"n":1}]`), true)
	check(t, db, map[string]string{"FROM '-'": "n LONG: 1"})
	pipe("n\n1\n", true)
	check(t, db, map[string]string{"FROM '-' OPTION (scratchLimit = 1)": "error: out of spill disk"})

	pipe("n\n", false)
	ctx, cancel := context.WithCancel(t.Context())
	statement := db.Broker.Files.Begin(ctx, scratch.NoLimit)
	go cancel()
	if _, err := statement.Open("", []string{"-"}, nil); fault.CodeOf(err) != fault.Cancelled {
		t.Errorf("got %v", err)
	}
	if statement.Close(); len(db.Files()) > 0 {
		t.Errorf("left %v", db.Files())
	}
}

func TestS3(t *testing.T) {
	objects := s3mem.New()
	if err := objects.CreateBucket("lake"); err != nil {
		t.Fatal(err)
	}
	var gets atomic.Int64
	handler := gofakes3.New(objects).Server()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			gets.Add(1)
		}
		handler.ServeHTTP(w, r)
	}))
	db := sqltest.Start(t, sqltest.Setup{Settings: map[string]string{
		"spillway.s3.endpoint": server.URL, "spillway.s3.region": "test", "spillway.s3.access.key": "key", "spillway.s3.secret.key": "secret",
	}})
	defer server.Close()
	for _, name := range []string{"f.parquet", "f.csv", "f.json"} {
		for _, folder := range []string{"k=1", "k=2"} {
			db.Must(fmt.Sprintf("COPY (SELECT i, 'text ' || i s FROM range(50000) t(i)) TO 's3://lake/t/%s/%s'", folder, name))
		}
		gets.Store(0)
		check(t, db, map[string]string{
			"SELECT sum(i * k)::LONG n, max(s) s FROM 's3://lake/t/*/" + name + "'": "n LONG, s STRING: 3749925000 text 9999",
			"SELECT count(*) n FROM 's3://lake/t/k=1/" + name + "'":                 "n LONG: 50000",
		})
		if gets.Load() > 16 {
			t.Errorf("%s took %d requests", name, gets.Load())
		}
	}
	check(t, db, map[string]string{"FROM 's3://lake/none.csv'": "error: does not exist", "FROM 's3://lake/none/*'": "error: no file matches"})
}

func TestPinotExamples(t *testing.T) {
	pattern := filepath.Join(sqltest.Shared(t, "data/pinot-examples"), "*.avro")
	got := sqltest.Start(t, sqltest.Roomy).Must("SELECT count(*) FROM read_avro('" + pattern + "', filename = true) GROUP BY filename ORDER BY filename").Lines()
	if !slices.Equal(got, []string{"289", "403", "409"}) {
		t.Errorf("got %v", got)
	}
}
