package sql

import (
	"reflect"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/fault"
)

// In each text, ‸ marks where the error must point.
var syntaxErrors = [][2]string{
	{`SELECT a ‸FORM t`, `did you mean FROM?`},
	{`SELECT * ‸form 'x.csv'`, `did you mean FROM?`},
	{`SELECT a FROM t ‸WERE a = 1`, `did you mean WHERE?`},
	{`SELECT a FROM t ‸GRUOP BY a`, `did you mean GROUP?`},
	{`‸SELCT 1`, `did you mean SELECT?`},
	{`SELECT ‸'abc`, `unterminated string`},
	{`SELECT ‸"abc`, `unterminated quoted name`},
	{`SELECT 1 ‸/* abc`, `unterminated comment`},
	{`SELECT ‸‘a’`, `typographic quote`},
	{"SELECT '‸\xff'", `not valid UTF-8`},
	{`SELECT ‸E'\xff'`, `does not spell a character`},
	{`SELECT ‸U&'\D800'`, `bad escape`},
	{`SELECT ‸X'abc'`, `pairs of hexadecimal digits`},
	{`SELECT ‸""`, `cannot be empty`},
	{`SELECT ‸10k`, `neither a number nor a name`},
	{`SELECT a, ‸group FROM t`, `needs double quotes`},
	{`SELECT a AS ‸FROM t`, `expected a name after AS`},
	{`SELECT (1‸`, `expected ")", found end of input`},
	{`SELECT ‸TOP 5 a`, `LIMIT 5`},
	{`SELECT 1 + t.‸*`, `whole select item`},
	{`SELECT ?, ‸$1`, `cannot mix`},
	{`SELECT ‸$0`, `numbered from $1`},
	{`SELECT f() OVER (‸ROWS 1 FOLLOWING)`, `cannot end before it starts`},
	{`FROM a JOIN b ‸WHERE c`, `expected ON or USING`},
	{`VALUES (1), ‸(2, 3)`, `differ in length`},
	{`SET a = 1 ‸SELECT 1`, `unexpected "SELECT"`},
	{`SELECT 1; ‸SELECT 2`, `found a second`},
	{`‸`, `expected a statement`},
}

var unsupportedErrors = [][2]string{
	{`UPDATE t SET ‸(a, b) = (1, 2)`, `list of columns`},
	{`‸vacuum t`, `VACUUM`},
	{`WITH a AS (FROM t) ‸DELETE FROM t`, `DELETE`},
	{`CREATE ‸INDEX i ON t (a)`, `CREATE INDEX`},
	{`CREATE TABLE t (a INT DEFAULT 1 ‸UNIQUE)`, `UNIQUE`},
	{`CREATE TABLE t (a INT, ‸PRIMARY KEY (a))`, `constraint`},
	{`INSERT INTO t VALUES (1) ‸ON CONFLICT DO NOTHING`, `ON CONFLICT`},
	{`COPY t (a) ‸FROM stdin`, `FROM STDIN`},
	{`COPY (FROM t) ‸TO STDOUT (FORMAT csv)`, `TO STDOUT`},
	{`FROM t ‸UNPIVOT (a FOR b IN (c))`, `UNPIVOT`},
	{`FROM (‸UNPIVOT t ON a)`, `UNPIVOT`},
	{`FROM t USING SAMPLE 10 ‸REPEATABLE (1)`, `a sample with a seed`},
	{`FROM t TABLESAMPLE 10% (system‸, 1)`, `a sample with a seed`},
	{`FROM t LIMIT ‸10%`, `percent`},
	{`FROM t FETCH FIRST 1 ROW ‸WITH TIES`, `WITH TIES`},
	{`FROM a UNION ALL ‸BY NAME FROM b`, `BY NAME`},
	{`FROM a ‸POSITIONAL JOIN b`, `POSITIONAL`},
	{`SELECT f(l, x -> ‸x + 1)`, `lambda`},
	{`SELECT f(l, ‸(x, y) -> 1)`, `lambda`},
	{`SELECT f(l, ‸lambda x: 1)`, `lambda`},
	{`SELECT s.‸concat('a')`, `with a dot`},
	{`SELECT a ‸COLLATE nocase`, `COLLATE`},
}

func TestErrors(t *testing.T) {
	for code, cases := range map[fault.Code][][2]string{fault.Syntax: syntaxErrors, fault.Unsupported: unsupportedErrors} {
		for _, c := range cases {
			before, after, _ := strings.Cut(c[0], "‸")
			_, err := Parse(before + after)
			if err == nil || fault.CodeOf(err) != code || fault.PosOf(err) != len(before) || !strings.Contains(err.Error(), c[1]) {
				t.Errorf("%s: got %v (code %d at %d), want %q (code %d)", c[0], err, fault.CodeOf(err), fault.PosOf(err), c[1], code)
			}
		}
	}
}

func TestDepthIsBounded(t *testing.T) {
	// Each shape is a head, then n openers, a core and n closers.
	for _, shape := range [][4]string{
		{"SELECT ", "(", "1", ")"},
		{"SELECT ", "NOT ", "a", ""},
		{"SELECT ", "", "a", " + a"},
		{"SELECT ", "", "a", "::INT"},
		{"SELECT ", "", "a", " NOT IN b"},
		{"SELECT ", "f(", "a", ")"},
		{"SELECT ", "(SELECT ", "1", ")"},
		{"SELECT ", "(", "(SELECT 1)", " LIMIT 1)"},
		{"SELECT a::", "", "INT", "[]"},
		{"SELECT a::", "ARRAY(", "INT", ")"},
		{"SELECT 1 GROUP BY ", "GROUPING SETS (", "a", ")"},
		{"", "(", "SELECT 1", ")"},
		{"", "WITH a AS (", "SELECT 1", ") FROM a"},
		{"", "", "SELECT 1", " UNION SELECT 1 EXCEPT SELECT 1"},
		{"FROM ", "(", "a", ") b"},
		{"FROM ", "", "a", " JOIN a ON b"},
		{"FROM ", "a JOIN ", "a", " ON b"},
	} {
		build := func(n int) string {
			return shape[0] + strings.Repeat(shape[1], n) + shape[2] + strings.Repeat(shape[3], n)
		}
		if _, err := Parse(build(MaxDepth / 4)); err != nil {
			t.Errorf("%q: %v", shape, err)
		}
		if _, err := Parse(build(MaxDepth + 1)); err == nil || !strings.Contains(err.Error(), "levels deep") {
			t.Errorf("%q: got %v, want the depth limit", shape, err)
		}
	}
	chain := strings.Repeat(" + a", MaxDepth*2/3)
	if _, err := ParseExpr("f(a" + chain + ", a" + chain + ")"); err != nil {
		t.Errorf("chains side by side: %v", err)
	}
	if _, err := ParseExpr("f(a" + chain + ", a)" + chain); err == nil {
		t.Error("one chain on top of another passed the depth limit")
	}
}

func TestLongStatements(t *testing.T) {
	for _, text := range []string{
		"SELECT a" + strings.Repeat(" OR a = 1 AND b = 2", 5000),
		"SELECT 1" + strings.Repeat(" UNION ALL SELECT a + 1 FROM t", 5000),
		"SELECT a IN (1" + strings.Repeat(", 1", 100_000) + ")",
		"SELECT CASE" + strings.Repeat(" WHEN a = 1 THEN 2", 5000) + " END",
		"VALUES (1)" + strings.Repeat(", (1)", 100_000),
	} {
		s, err := Parse(text)
		if err != nil {
			t.Fatalf("%.40s: %v", text, err)
		}
		visitNodes(reflect.ValueOf(s), 0, func(_ interface{ Pos() int }, depth int) {
			if depth > 10 {
				t.Fatalf("%.40s: the tree is not flat", text)
			}
		})
	}
	if _, err := Parse("SELECT 1" + strings.Repeat(" ", MaxStatementBytes)); err == nil || !strings.Contains(err.Error(), "16 MiB") {
		t.Errorf("got %v, want the size limit", err)
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range exprTrees {
		f.Add("SELECT " + c[0])
	}
	for _, cases := range [][][2]string{statementTrees, syntaxErrors, unsupportedErrors} {
		for _, c := range cases {
			f.Add(strings.ReplaceAll(c[0], "‸", ""))
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		pieces := Split(text)
		for _, piece := range pieces {
			if piece.Text == "" || !strings.HasPrefix(text[piece.Offset:], piece.Text) {
				t.Fatalf("piece %v is not in the text", piece)
			}
		}
		s, err := Parse(text)
		if err != nil {
			code := fault.CodeOf(err)
			if code != fault.Syntax && code != fault.Unsupported || !strings.HasSuffix(fault.Describe(text, err), "^") {
				t.Fatalf("error %v has code %d at %d", err, code, fault.PosOf(err))
			}
			return
		}
		visitNodes(reflect.ValueOf(s), 0, func(node interface{ Pos() int }, _ int) {
			if node.Pos() < 0 || node.Pos() >= len(text) {
				t.Fatalf("%T is at %d", node, node.Pos())
			}
		})
		if len(pieces) != 1 {
			t.Fatalf("one statement was split into %d", len(pieces))
		}
		if _, err := Parse(pieces[0].Text); err != nil {
			t.Fatalf("the statement parses, but not its piece: %v", err)
		}
	})
}
