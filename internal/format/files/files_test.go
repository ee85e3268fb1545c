package files

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/fault"
)

func enterTree(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, content := range map[string]string{
		"data/b.csv": "x\n2\n", "data/a.csv": "x\n1\n", "data/deep/er/c.csv": "x\n3\n", "data/dir.csv/d.txt": "x\n4\n",
		"odd[1].CSV": "x\n1\n", "plain": "x\n1\n", "empty.csv": "", "magic": "PAR1", "e.json.gz": "{}", "lines": `{"x": 1}`, "flights.tsv": "x\n1\n",
	} {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestExpand(t *testing.T) {
	enterTree(t)
	for patterns, want := range map[string]string{
		"data/*.csv":            "data/a.csv data/b.csv",
		"data/**/*.csv":         "data/a.csv data/b.csv data/deep/er/c.csv",
		"data/b.csv data/a.cs?": "data/b.csv data/a.csv",
		"odd[1].CSV":            "odd[1].CSV",
	} {
		if got, err := expand(strings.Fields(patterns)); !slices.Equal(got, strings.Fields(filepath.FromSlash(want))) || err != nil {
			t.Errorf("%s: got %v, %v", patterns, got, err)
		}
	}
}

func TestOpenPicksTheReader(t *testing.T) {
	enterTree(t)
	for pattern, rows := range map[string]int64{"data/**": 4, "plain": 1, "odd[1].CSV": 1} {
		if table, err := Open("", []string{pattern}, nil); err != nil || table.Fields()[0].Name != "x" || table.Rows() != rows {
			t.Errorf("%s: got %v, %v", pattern, table, err)
		}
	}
	if reader, err := readerOf("magic"); reader != "parquet" || err != nil {
		t.Errorf("got %q, %v", reader, err)
	}
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	enterTree(t)
	for _, c := range []struct {
		patterns string
		code     fault.Code
		want     string
	}{
		{"flihgts.tsv", fault.NoTable, `did you mean "flights.tsv"`},
		{"flights.parquet", fault.NoTable, `did you mean "flights.tsv"`},
		{"dta/a.csv", fault.NoTable, `did you mean "data/a.csv"`},
		{"no/such/place.csv", fault.NoTable, "does not exist"},
		{"*.parquet", fault.NoTable, "no file matches"},
		{"data", fault.NoTable, "is a directory"},
		{"data/[", fault.Validation, "valid glob"},
		{"empty.csv", fault.Execution, "empty.csv is empty"},
		{"plain/x.csv", fault.Execution, "cannot read"},
		{"e.json.gz", fault.Unsupported, "JSON"},
		{"lines", fault.Unsupported, "JSON"},
		{"s3://bucket/key.csv", fault.Unsupported, "local files"},
		{"plain magic", fault.Validation, "different formats"},
		{"", fault.Validation, "empty"},
	} {
		_, err := Open("", strings.Fields(c.patterns), nil)
		if err == nil || fault.CodeOf(err) != c.code || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want code %d and %q", c.patterns, err, c.code, c.want)
		}
	}
}
