package export_test

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/engine"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/sqltest"
)

// start starts an engine in an empty working directory.
func start(t *testing.T, setup sqltest.Setup) *sqltest.DB {
	t.Chdir(t.TempDir())
	return sqltest.Start(t, setup)
}

// present returns every file and empty folder under the working directory, with its content.
func present(t *testing.T) map[string]string {
	t.Helper()
	found := map[string]string{}
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		delete(found, filepath.ToSlash(filepath.Dir(path))+"/")
		if entry.IsDir() {
			found[filepath.ToSlash(path)+"/"] = ""
			return nil
		}
		content, err := os.ReadFile(path)
		found[filepath.ToSlash(path)] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func expect(t *testing.T, want map[string]string) {
	t.Helper()
	if got := present(t); !maps.Equal(got, want) {
		t.Errorf("got %.300q\nwant %.300q", got, want)
	}
}

func TestTextAsItIsWritten(t *testing.T) {
	const rows = `(VALUES (-1, 'a,"b"', DATE '2024-02-29'), (2, '', NULL), (NULL, 'NA', NULL)) v(n, s, d)`
	const formulas = `(SELECT -1 AS "=n", -1.5 AS x, unnest(['=1+1', ' @a', '-"2"', e'\tx', '＋1', 'a;=b', 'plain']) AS s)`
	db := start(t, sqltest.Roomy)
	for _, c := range []struct{ from, to, want string }{
		{rows, "'out.csv'", "n,s,d\n-1,\"a,\"\"b\"\"\",2024-02-29\n2,\"\",\n,NA,\n"},
		{rows, "'out.TSV' (HEADER false)", "-1\t\"a,\"\"b\"\"\"\t2024-02-29\n2\t\"\"\t\n\tNA\t\n"},
		{rows, "'out' WITH (DELIMITER '|', NULL 'NA', HEADER 0)", "-1|\"a,\"\"b\"\"\"|2024-02-29\n2|\"\"|NA\nNA|\"NA\"|NA\n"},
		{"(SELECT TIME '01:02', -9 UNION ALL SELECT NULL, 9)", "'out' (SEP ':', HEADER false, NULL '-9')", "\"01:02:00\":\"-9\"\n-9:9\n"},
		{rows + " LIMIT 0", "'out.csv'", "n,s,d\n"},
		{rows + " LIMIT 0", "'out.json' (ARRAY)", "[]\n"},
		{rows + " OFFSET 1", "'out.jsonl'", `{"n":2,"s":"","d":null}` + "\n" + `{"n":null,"s":"NA","d":null}` + "\n"},
		{"(SELECT 1 a, [2] a)", "'out.csv' (FORMAT JSON, ARRAY true)", `[{"a":1,"a_1":[2]}]` + "\n"},
		{formulas + " LIMIT 1", "'out.csv'", "=n,x,s\n-1,-1.5,=1+1\n"},
		{formulas, "'out.csv' (ESCAPE_FORMULAS)", `"'=n",x,s` + "\n-1,-1.5," + strings.Join([]string{
			`"'=1+1"`, `"' @a"`, `"'-""2"""`, "\"'\tx\"", `"'＋1"`, `"a;=b"`, "plain\n"}, "\n-1,-1.5,")},
	} {
		db.Must("COPY (FROM " + c.from + ") TO " + c.to)
		name := strings.Split(c.to, "'")[1]
		expect(t, map[string]string{name: c.want})
		_ = os.Remove(name)
	}
}

func TestEveryFormatKeepsValuesAndOrder(t *testing.T) {
	for _, setup := range []sqltest.Setup{{Name: "least", Memory: config.LeastMemory, Threads: 4}, sqltest.ForcedSpill} {
		t.Run(setup.Name, func(t *testing.T) {
			db := start(t, setup)
			db.Must("CREATE TABLE t AS SELECT i * 7919 % 20011 AS n, CASE WHEN i % 5 > 0 THEN 'line\n\"' || i END AS s, 0 AS unused FROM range(20000) t(i)")
			want := db.Must("SELECT s, n FROM t").Lines()
			for _, c := range []struct{ file, options, magic string }{
				{"a.parquet", "", "PAR1"}, {"b.parquet", "(COMPRESSION zstd)", "PAR1"}, {"c.parquet", "(CODEC 'GZIP')", "PAR1"},
				{"d.parquet", "(COMPRESSION uncompressed)", "PAR1"}, {"a.csv", "", "s,n"}, {"a.tsv.gz", "", "\x1f\x8b"},
				{"a.csv.zst", "", "\x28\xb5"}, {"a.jsonl.gz", "", "\x1f\x8b"}, {"a.json", "(ARRAY)", "[{"},
			} {
				copied := db.Must("COPY t (s, n) TO '" + c.file + "' " + c.options)
				content, _ := os.ReadFile(c.file)
				if got := db.Must("FROM '" + c.file + "'").Lines(); !slices.Equal(got, want) || *copied.Affected != 20000 || !strings.HasPrefix(string(content), c.magic) {
					t.Errorf("%s: %d rows were written as %.8q, and %d read back differently", c.file, *copied.Affected, content, len(got))
				}
			}
		})
	}
}

func TestPartitionsStayInTheirFolder(t *testing.T) {
	db := start(t, sqltest.Roomy)
	db.Must(`COPY (FROM (VALUES (1, '../../x'), (2, NULL), (3, ''), (4, 'null'), (5, 'é\%'), (6, '../../x'), (7, '..')) v(n, "../k"))
		TO 'out/' (PARTITION_BY "../K", HEADER false)`)
	expect(t, map[string]string{
		"out/..%2Fk=..%2F..%2Fx/data_0.csv": "1\n6\n", "out/..%2Fk=__HIVE_DEFAULT_PARTITION__/data_0.csv": "2\n",
		"out/..%2Fk=/data_0.csv": "3\n", "out/..%2Fk=%6Eull/data_0.csv": "4\n", "out/..%2Fk=%C3%A9%5C%25/data_0.csv": "5\n",
		"out/..%2Fk=../data_0.csv": "7\n",
	})
	db.Must("COPY (SELECT 1 a, 2 b) TO 'out' (FORMAT json, PARTITION_BY (b, a), WRITE_PARTITION_COLUMNS, OVERWRITE)")
	expect(t, map[string]string{"out/b=2/a=1/data_0.json": `{"a":1,"b":2}` + "\n"})
	db.Must("COPY (SELECT 1 a, 2 b WHERE false) TO 'out' (PARTITION_BY a, OVERWRITE)")
	expect(t, map[string]string{"out/": ""})
}

func TestManyPartitionsSpillAndKeepTheirOrder(t *testing.T) {
	const rows, partitions = 300_000, 97
	db := start(t, sqltest.Setup{Memory: config.LeastMemory})
	copied := db.Must(fmt.Sprintf("COPY (SELECT i %% %d AS k, -i AS n, repeat('x', 60) AS s FROM range(%d) t(i)) TO 'out' (PARTITION_BY k, HEADER false)", partitions, rows))
	want := map[string]string{}
	for k := range partitions {
		var content strings.Builder
		for i := k; i < rows; i += partitions {
			fmt.Fprintf(&content, "%d,%s\n", -i, strings.Repeat("x", 60))
		}
		want[fmt.Sprintf("out/k=%d/data_0.csv", k)] = content.String()
	}
	if got := present(t); !maps.Equal(got, want) || copied.Stats.Total(opstats.SpilledBytes) == 0 {
		t.Errorf("got %d files, and %d bytes spilled", len(got), copied.Stats.Total(opstats.SpilledBytes))
	}
}

func TestAFailureKeepsWhatWasThere(t *testing.T) {
	db := start(t, sqltest.Roomy)
	db.Must("COPY (SELECT 1 a) TO 'a.csv'; COPY (SELECT 1 a) TO 'a.parquet'; COPY (SELECT 1 k, 2 a) TO 'tree' (PARTITION_BY k)")
	db.Must("COPY (SELECT 1 k, 2 a) TO 'mixed' (PARTITION_BY k); COPY (SELECT 1 a) TO 'mixed/notes.csv'")
	before := present(t)
	const late = "(SELECT i % 3 AS k, CAST(CASE WHEN i < 200000 THEN '1' ELSE 'late' END AS INT) AS a FROM range(200001) t(i))"
	for statement, says := range map[string]string{
		late + " TO 'a.csv'": "late", late + " TO 'a.parquet'": "late", late + " TO 'new.json.gz'": "late",
		late + " TO 'tree' (PARTITION_BY k, OVERWRITE)":                         "late",
		late + " TO 'new' (PARTITION_BY k)":                                     "late",
		late + " TO 'tree' (PARTITION_BY k)":                                    "add OVERWRITE",
		late + " TO 'mixed' (PARTITION_BY k, OVERWRITE)":                        `holds "notes.csv"`,
		late + " TO 'a.csv' (PARTITION_BY k, OVERWRITE)":                        "it is a file",
		late + " TO 'no/new' (PARTITION_BY k)":                                  "does not exist",
		late + " TO 'no/new.csv'":                                               "does not exist",
		late + " TO 'tree'":                                                     "directory",
		late + " TO ''":                                                         "empty",
		"(SELECT [INTERVAL '1 microsecond'] a) TO 'a.parquet'":                  "cast the column to STRING",
		"(SELECT INTERVAL '-1 day' a) TO 'a.parquet'":                           "cast the column to STRING",
		late + " TO 'a.xlsx'":                                                   "cannot write .xlsx",
		late + " TO 'a.csv' (FORMAT avro)":                                      "FORMAT must be",
		late + " TO 'a.csv' (HEADR)":                                            "HEADER",
		late + " TO 'a.csv' (HEADER maybe)":                                     "true or false",
		late + " TO 'a.csv' (HEADER, header)":                                   "twice",
		late + " TO 'a.csv' (DELIMITER '||')":                                   "one ASCII character",
		late + " TO 'a.csv' (NULL ',')":                                         "cannot hold the delimiter",
		late + " TO 'a.csv' (COMPRESSION snappy)":                               "gzip, zstd",
		late + " TO 'a.parquet' (ESCAPE_FORMULAS)":                              "for FORMAT csv",
		late + " TO 'new' (PARTITION_BY kk)":                                    `no column "kk"`,
		late + " TO 'new' (PARTITION_BY (k, a))":                                "leaves no column",
		"(SELECT 1 a, repeat('é', 50) k) TO 'tree' (PARTITION_BY k, OVERWRITE)": "longer than 255",
	} {
		if err := db.Run(t.Context(), "COPY "+statement).Err; err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v, want %q", statement, err, says)
		}
		expect(t, before)
	}
	for _, target := range []string{"'a.csv'", "'a.parquet'", "'tree' (PARTITION_BY k, OVERWRITE)"} {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		if db.Run(ctx, "COPY (SELECT i AS k, i FROM range(1000000000000) t(i)) TO "+target).Err == nil {
			t.Error("an endless COPY ended")
		}
		cancel()
		expect(t, before)
	}
}

func TestEveryRefusedAllocationKeepsWhatWasThere(t *testing.T) {
	var left atomic.Int64
	db := start(t, sqltest.Setup{Threads: 1, Hooks: engine.Hooks{Refuse: func() bool { return left.Add(-1) == 0 }}})
	for _, target := range []string{"'a.csv.gz'", "'tree' (FORMAT parquet, COMPRESSION zstd, PARTITION_BY k, OVERWRITE)"} {
		db.Must("COPY (SELECT 0 k, 'old' s) TO " + target)
		for before, n := present(t), int64(1); ; n++ {
			left.Store(n)
			if db.Run(t.Context(), "COPY (SELECT i % 2 AS k, 'new' s FROM range(9) t(i)) TO "+target).Err == nil {
				if n == 1 || maps.Equal(before, present(t)) {
					t.Errorf("%s: refusal %d changed nothing", target, n)
				}
				left.Store(0)
				break
			}
			expect(t, before)
		}
	}
}

func TestTheNextExportTidiesUpAfterAKilledOne(t *testing.T) {
	db := start(t, sqltest.Roomy)
	for _, folder := range []string{".out.spillway-tmp/old/k=1", ".out.spillway-tmp/new/k=2"} {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			t.Fatal(err)
		}
	}
	if err := db.Run(t.Context(), "COPY (SELECT 3 k, 4 a) TO 'out' (PARTITION_BY k)").Err; err == nil {
		t.Error("the old partitions were replaced")
	}
	expect(t, map[string]string{"out/k=1/": ""})
}

func TestObjectStore(t *testing.T) {
	backend := s3mem.New()
	if err := backend.CreateBucket("bucket"); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(gofakes3.New(backend).Server())
	defer server.Close()
	db := start(t, sqltest.Setup{Settings: map[string]string{
		"spillway.s3.endpoint": server.URL, "spillway.s3.region": "us-east-1", "spillway.s3.access.key": "test", "spillway.s3.secret.key": "test",
	}})
	db.Must("COPY (SELECT 7 a) TO 's3://bucket/a.parquet'; COPY (SELECT i % 3 AS k, i FROM range(6) t(i)) TO 's3://bucket/tree' (FORMAT parquet, PARTITION_BY k)")
	const again = "COPY (SELECT 1 k, 9 i) TO 's3://bucket/tree' (FORMAT parquet, PARTITION_BY k"
	if err := db.Run(t.Context(), again+")").Err; err == nil || !strings.Contains(err.Error(), "add OVERWRITE") {
		t.Errorf("got %v", err)
	}
	const check = "SELECT a, sum(i), count(DISTINCT k) FROM 's3://bucket/a.parquet', 's3://bucket/tree/*/*.parquet' GROUP BY a"
	got := slices.Concat(db.Must(check).Lines(), db.Must(again+", OVERWRITE); "+check).Lines())
	if want := []string{"7 | 15 | 3", "7 | 9 | 1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
