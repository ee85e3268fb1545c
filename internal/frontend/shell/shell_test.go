package shell

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rivo/uniseg"

	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/sqltest"
)

func TestAStatementEndsAtASemicolonOfItsOwn(t *testing.T) {
	for text, want := range map[string]bool{
		"": true, "-- note\n": true, "SELECT 1;\n": true, "SELECT 1; -- note\n": true, "SELECT 1; /* a */\n": true,
		"SELECT 1\n": false, "SELECT ';\n": false, "SELECT 1 -- ;\n": false, "SELECT 1; SELECT\n": false, "SELECT 1; /* ;\n": false,
	} {
		if isWhole(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

func TestRecalledStatementsMeanTheSame(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT a,\n\t b \nFROM t;\n":      "SELECT a, b FROM t;",
		"SELECT 'a \n\n b' -- c\nFROM\nt;": "SELECT 'a ␤␤ b' -- c␤FROM t;",
		"-- a\nSELECT\n1;":                 "-- a␤SELECT 1;",
		"SELECT '\x1b[2J';":                "",
	} {
		if got := oneLine(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestHistoryIsPrivateAndBounded(t *testing.T) {
	h := history{path: filepath.Join(t.TempDir(), "history")}
	old := strings.Repeat("SELECT 'old';\n", 3*maxHistoryBytes/14) + "\x1b]0;title\a\n"
	if err := os.WriteFile(h.path, []byte(old), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, entry := range []string{"a", "b", "b"} {
		if err := h.add(entry); err != nil {
			t.Fatal(err)
		}
	}
	entries, err := h.load()
	if err != nil || entries[0] != "SELECT 'old';" || !slices.Equal(entries[len(entries)-3:], []string{"SELECT 'old';", "a", "b"}) {
		t.Errorf("got %d entries, %v", len(entries), err)
	}
	if info, _ := os.Stat(h.path); info.Size() > maxHistoryBytes || info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the file has %d bytes and the mode %v", info.Size(), info.Mode())
	}
}

func TestCompletion(t *testing.T) {
	t.Chdir(t.TempDir())
	db := sqltest.Start(t, sqltest.Setup{SQL: `CREATE TABLE sales (shop STRING, "Cost $" INT, "from" INT); CREATE VIEW staff AS SELECT 1 AS shift;
		COPY (SELECT 1 AS shoe) TO 'it''s.csv'; COPY (SELECT 1 k, 2 v) TO 'items' (PARTITION_BY k)`})
	for _, c := range []struct{ pending, line, want string }{
		{"", "sele|", "select"},
		{"", "SELECT 'é' FROM sales WHER| x", "SELECT 'é' FROM sales WHERE x"},
		{"", "SELECT 1 FROM s|", "SELECT 1 FROM sales ; SELECT 1 FROM staff"},
		{"", "FROM read_p|", "FROM read_parquet"},
		{"", "SELECT s.sh| FROM sales s", "SELECT s.shop FROM sales s"},
		{"FROM staff\n", "WHERE shi|", "WHERE shift"},
		{"", "SELECT shi|", "SELECT shift"},
		{"", "SELECT cos| FROM sales", `SELECT "Cost $" FROM sales`},
		{"", `SELECT "fr| FROM sales`, `SELECT "from" FROM sales`},
		{"", "SELECT t.sho| FROM 'it''s.csv' t", "SELECT t.shoe FROM 'it''s.csv' t"},
		{"", "SELECT date_tr|", "SELECT date_trunc"},
		{"", "FROM 'it|", "FROM 'it''s.csv' ; FROM 'items/"},
		{"", "FROM 'items/k=1/|'", "FROM 'items/k=1/data_0.csv'"},
		{"", ".mo|", ".mode"},
		{"", ".mode ma|", ".mode markdown"},
		{"SELECT\n", "|", "  "},
		{"SELECT 'a\n", "b|", ""},
	} {
		s := &Shell{Runner: &Runner{Executor: db}, pending: c.pending}
		before, after, _ := strings.Cut(c.line, "|")
		head, choices, tail := s.complete(t.Context(), before+after, len([]rune(before)))
		for i := range choices {
			choices[i] = head + choices[i] + tail
		}
		if got := strings.Join(choices, " ; "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.line, got, c.want)
		}
		db.CheckIdle()
	}
}

func TestProgressFitsAnyWidth(t *testing.T) {
	p := opstats.Progress{Stats: new(opstats.Node), Rows: 8e6}
	p.Stats.Add(opstats.ScannedRows, 2e6)
	p.Stats.Add(opstats.SpilledBytes, 35e6)
	if got, want := progressLine(p, 1500*time.Millisecond, 80), "[██████··················] 1.5s  35MB spilled  2.0M rows read (25%)"; got != want {
		t.Errorf("got %q", got)
	}
	p.Rows = 1 // An estimate may be far too low.
	for width := 1; width < 100; width++ {
		if line := progressLine(p, time.Second, width); uniseg.StringWidth(line) >= width {
			t.Errorf("%q does not fit %d columns", line, width)
		}
	}
}
