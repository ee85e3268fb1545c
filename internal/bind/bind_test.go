package bind

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

var standard, pinot = function.Env{}, function.Env{Pinot: true, IntegerDivision: true}

func TestOutputs(t *testing.T) {
	for _, c := range []struct {
		env        function.Env
		text, want string
	}{
		{standard, "SELECT * FROM T", "k INT, a LONG, Name STRING"},
		{pinot, "SELECT * FROM t", "Name STRING, a LONG, k INT"},
		{standard, "SELECT NAME, main.t.K, a  +  1 FROM main.t", "Name STRING, k INT, a  +  1 LONG"},
		{pinot, "SELECT k, a + 1, 1.5 FROM t", "k INT, EXPR$1 LONG, EXPR$2 DOUBLE"},
		{standard, "SELECT -2147483648 a, 2147483648 b, 9223372036854775808 c, 0.05 d, 1e1 e", "a INT, b LONG, c DECIMAL(38,0), d DECIMAL(3,2), e DOUBLE"},
		{standard, "SELECT * EXCLUDE (a) REPLACE (k > 1 AS k) FROM t", "k BOOLEAN, Name STRING"},
		{standard, "SELECT * FROM t JOIN u USING (k)", "k INT, a LONG, Name STRING, b DOUBLE"},
		{standard, "SELECT k, u.* FROM t NATURAL FULL JOIN u", "k LONG, k LONG, b DOUBLE"},
		{pinot, "SELECT * FROM t JOIN u USING (k)", "k INT, Name STRING, a LONG, b DOUBLE"},
		{standard, "SELECT * FROM t SEMI JOIN u USING (k)", "k INT, a LONG, Name STRING"},
		{standard, "SELECT * FROM (SELECT 1 a, 2 a, 3 b) x(c)", "c INT, a INT, b INT"},
		{standard, "SELECT * FROM (SELECT 1 a, 2 a)", "a INT, a_1 INT"},
		{standard, "SELECT s.p.q, n.s.p.q, s.* FROM n", "q INT, q INT, p STRUCT(q INT)"},
		{standard, "SELECT u FROM u", "u STRUCT(k LONG, b DOUBLE)"},
		{standard, "SELECT tag FROM n, unnest(tags) tag", "tag STRING"},
		{standard, "SELECT * FROM v", "id INT, next LONG"},
		{standard, "VALUES (1, NULL), (2.5, 'x')", "col0 DECIMAL(11,1), col1 STRING"},
		{standard, "SELECT k, NULL x FROM t UNION SELECT * FROM u", "k LONG, x DOUBLE"},
		{standard, "SELECT * FROM generate_series(DATE '2024-01-01', DATE '2024-02-01', INTERVAL 1 DAY)", "generate_series TIMESTAMP"},
		{pinot, "SELECT arrayToMV(tags) tag, count(*) c FROM n GROUP BY arrayToMV(tags)", "tag STRING, c LONG"},
	} {
		if got := schema(mustBind(t, newCatalog(), c.env, c.text)); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.text, got, c.want)
		}
	}
}

func TestShapes(t *testing.T) {
	for _, c := range [][2]string{
		{"SELECT sum(a), sum(a) + 1 FROM t HAVING sum(A) > 0", "Filter(Aggregate[0 keys, 1 calls](t))"},
		{"SELECT k + 1, 2, count(*) FROM t GROUP BY ALL", "Aggregate[1 keys, 1 calls](t)"},
		{"SELECT a + 1 AS a FROM t GROUP BY a + 1 HAVING a > 2", "Filter(Aggregate[1 keys, 0 calls](t))"},
		{"SELECT grouping(a) FROM t GROUP BY name, ROLLUP (k, a)", "Aggregate[3 keys, 0 calls][[0 1 2] [0 1] [0]](t)"},
		{"SELECT 1 FROM t GROUP BY ()", "Values"},
		{"SELECT DISTINCT k FROM t ORDER BY t.k LIMIT 1 + 1", "Limit(Sort(Aggregate[1 keys, 0 calls](t)))"},
		{"SELECT DISTINCT ON (k) a FROM t ORDER BY name", "Sort(Filter(Window[1](t)))"},
		{"SELECT rank() OVER w, sum(a) OVER (w ROWS 1 PRECEDING), max(a) OVER () FROM t WINDOW w AS (ORDER BY k)", "Window[1](Window[2](t))"},
		{"SELECT k, rank() OVER (ORDER BY sum(a)) r FROM t GROUP BY k QUALIFY r = 1", "Filter(Window[1](Aggregate[1 keys, 1 calls](t)))"},
		{"SELECT unnest(tags), unnest([1, 2]), unnest(unnest([[1]])) FROM n", "Unnest(Unnest(n))"},
		{"SELECT * FROM n, unnest(tags)", "Unnest(n)"},
		{"SELECT * FROM n LEFT JOIN unnest(tags) ON true", "LeftLateral(n, Unnest(Values))"},
		{"SELECT * FROM t, (SELECT a + b FROM u)", "InnerLateral(t, u)"},
		{"SELECT * FROM t WHERE k IN (SELECT k FROM u) AND a > 1", "Filter(Mark(Filter(t), u))"},
		{"SELECT EXISTS (FROM u WHERE EXISTS (FROM n WHERE a = 1)) FROM t", "MarkLateral(t, Filter(Mark(u, Filter(n))))"},
		{"SELECT sum((SELECT b FROM u WHERE u.k = t.k)) FROM t", "Aggregate[0 keys, 1 calls](SingleLateral(t, Filter(u)))"},
		{"SELECT (SELECT b FROM u WHERE u.k = t.k) FROM t GROUP BY ROLLUP (k)", "SingleLateral(Aggregate[1 keys, 0 calls][[0] []](t), Filter(u))"},
		{"SELECT (SELECT max(a) FROM u) FROM t", "SingleLateral(Aggregate[0 keys, 1 calls](t), u)"},
		{"SELECT (SELECT 1) s, sum(s) FROM t", "Single(Aggregate[0 keys, 1 calls](Single(t, Values)), Values)"},
		{"SELECT sum(a) > ALL (SELECT b FROM u) FROM t", "Mark(Aggregate[0 keys, 1 calls](t), u)"},
		{"SELECT * FROM t LEFT JOIN u ON u.k IN (SELECT 1)", "Left(t, Mark(u, Values))"},
		{"SELECT * FROM t RIGHT JOIN u ON (SELECT a + b) > 0", "LeftLateral(u, Filter(SingleLateral(t, Values)))"},
		{"SELECT * FROM t ASOF JOIN u ON t.k = u.k AND u.k < a", "Inner[a > k](t, u)"},
		{"WITH x AS (FROM t), unused AS (FROM nowhere) FROM x", "t"},
		{"WITH x AS (FROM t), y AS (FROM x, x z) FROM y, y z", "With(t, With(Inner(SharedScan, SharedScan), Inner(SharedScan, SharedScan)))"},
		{"WITH x AS NOT MATERIALIZED (FROM t) FROM x, x y", "Inner(t, t)"},
		{"SELECT (WITH x AS (SELECT a) SELECT 1 FROM x, x y) FROM t", "SingleLateral(t, Inner(Values, Values))"},
		{"WITH RECURSIVE r(i) AS (SELECT 1 UNION SELECT i + 1 FROM r) FROM r", "Recursive(Values, SharedScan)"},
		{"WITH RECURSIVE r(i) AS (SELECT 1 UNION SELECT 2) FROM r", "SetOp(Values, Values)"},
		{"SELECT k FROM t EXCEPT SELECT k FROM u EXCEPT VALUES (1) ORDER BY t.k", "Sort(SetOp(t, u, Values))"},
		{"VALUES (1), ((SELECT k FROM t))", "SetOp(Values, Single(Values, t))"},
	} {
		if got := shape(mustBind(t, newCatalog(), standard, c[0]).Root); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

// In each query, » marks where the error points.
func TestErrors(t *testing.T) {
	for _, c := range []struct {
		text string
		code fault.Code
		want string
	}{
		{"SELECT »nmae FROM t", fault.UnknownColumn, `did you mean "Name"`},
		{`SELECT * FROM t WHERE name = »"Texas"`, fault.UnknownColumn, "single quotes: 'Texas'"},
		{"SELECT t.»b FROM t", fault.UnknownColumn, `"t" has no column "b"`},
		{"SELECT »u.b FROM t", fault.UnknownColumn, `no table "u"`},
		{"SELECT * EXCLUDE (»b) FROM t", fault.UnknownColumn, `no column "b"`},
		{"SELECT * FROM t JOIN u USING (»a)", fault.UnknownColumn, "right side"},
		{"FROM »brokn", fault.NoTable, `did you mean "broken"`},
		{"FROM »broken", fault.UnknownColumn, `in view "broken": unknown column "missing"`},
		{"FROM »loop", fault.Validation, "in terms of itself"},
		{"SELECT »cuont(*) FROM t", fault.Validation, `did you mean "count"`},
		{"SELECT »k FROM t, u", fault.Validation, "write t.k or u.k"},
		{"SELECT sum(a) + »a FROM t", fault.Validation, `"a" must be in GROUP BY`},
		{"SELECT »(SELECT a) FROM t GROUP BY k", fault.Validation, `"a" must be in GROUP BY`},
		{"SELECT rank() OVER (ORDER BY »a) FROM t GROUP BY k", fault.Validation, `"a" must be in GROUP BY`},
		{"SELECT max(»min(a)) FROM t", fault.Validation, "an aggregate is not allowed in an aggregate"},
		{"SELECT 1 FROM t WHERE »count(*) > 0", fault.Validation, "not allowed in WHERE"},
		{"SELECT count(*) c FROM t GROUP BY »c", fault.Validation, "holds an aggregate"},
		{"SELECT sum(»rank() OVER ()) FROM t", fault.Validation, "a window function is not allowed"},
		{"SELECT »rank() FROM t", fault.Validation, "needs OVER"},
		{"SELECT grouping(»a) FROM t GROUP BY k", fault.Validation, "must be in GROUP BY"},
		{"SELECT k FROM t ORDER BY »2", fault.Validation, "out of range"},
		{"SELECT 1 UNION »SELECT 1, 2", fault.Validation, "has 2 columns"},
		{"SELECT 1 IN (»SELECT 1, 2)", fault.Validation, "has 2 columns"},
		{"FROM u x(a, b, »c)", fault.Validation, "3 names"},
		{"FROM t WHERE »name", fault.Validation, "needs a BOOLEAN"},
		{"FROM t LIMIT »-1", fault.Validation, "negative"},
		{"FROM t FULL JOIN »(SELECT a) ON true", fault.Validation, "cannot use the columns"},
		{"FROM »range(1, 5, 0)", fault.Validation, "zero"},
		{"FROM »range(1.5)", fault.Validation, "whole numbers"},
		{"WITH RECURSIVE r AS (FROM »r) FROM r", fault.Validation, "refer to itself"},
		{"SELECT sum(a) OVER (ORDER BY k RANGE »-1 PRECEDING) FROM t", fault.Validation, "negative"},
		{"SELECT sum(a) OVER (ROWS »k PRECEDING) FROM t", fault.Unsupported, "not constant"},
		{"FROM t FULL JOIN u ON »EXISTS (SELECT a + b)", fault.Unsupported, "FULL join"},
		{"FROM t GROUP BY »CUBE (k, k, k, k, k, k, k, k, k, k, k, k, k)", fault.ResourceLimit, "4096 grouping sets"},
	} {
		before, after, _ := strings.Cut(c.text, "»")
		_, err := bindText(t, newCatalog(), standard, before+after)
		if err == nil || fault.CodeOf(err) != c.code || fault.PosOf(err) != len(before) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v (code %d, at %d), want %q", c.text, err, fault.CodeOf(err), fault.PosOf(err), c.want)
		}
	}
}

func TestViewsLeaveNoPositions(t *testing.T) {
	calls := 0
	plan.Walk(mustBind(t, newCatalog(), standard, "FROM v").Root, func(n plan.Node) {
		for _, e := range plan.Exprs(n) {
			if call, ok := e.(*expr.Call); ok && call.Pos == fault.NoPos {
				calls++
			}
		}
	})
	if calls != 1 {
		t.Errorf("%d calls have no position, want the view's one", calls)
	}
}

func TestFiles(t *testing.T) {
	cat := newCatalog()
	cat.addView("file", "FROM parquet_scan('p')")
	mustBind(t, cat, standard, "SELECT trips.k FROM 'dir/trips.csv.gz', data.csv, read_csv_auto(['a', 'b'], Header = true, compression = gzip), file, file f")
	want := []string{`"" ["dir/trips.csv.gz"] map[]`, `"" ["data.csv"] map[]`, `"csv" ["a" "b"] map[compression:gzip header:true]`, `"parquet" ["p"] map[]`}
	if !slices.Equal(cat.opened, want) {
		t.Errorf("opened %q, want %q", cat.opened, want)
	}
}

func TestConstants(t *testing.T) {
	for text, want := range map[string]string{
		"INTERVAL '1-6' YEAR TO MONTH":     "1 year 6 months",
		"INTERVAL '1 02:30' DAY TO MINUTE": "1 day 02:30:00",
		"INTERVAL (1 + 2) HOUR":            "03:00:00",
		"(1, NULL) = (1, 2)":               "NULL",
		"(1, NULL) = (2, 2)":               "false",
		"(1, 2) <= (1, 2)":                 "true",
		"(1, 2) IN ((2, 1), (1, 2))":       "true",
		"2 BETWEEN SYMMETRIC 3 AND 1":      "true",
		"2 > ALL ([1, NULL])":              "NULL",
		"NULL IS NOT TRUE":                 "true",
		"{'a': [1, 2]}.a[2:]":              "[2]",
	} {
		if got, err := Constant(must(sql.ParseExpr(text)), standard); err != nil || got.String() != want {
			t.Errorf("%s = %v, %v; want %s", text, got, err, want)
		}
	}
}

func repeat(n int, separator string, part func(i int) string) string {
	return strings.Join(mapped(upTo(n), part), separator)
}

func TestCopiesDoNotMultiply(t *testing.T) {
	chain := "SELECT a AS c0, " + repeat(200, ", ", func(i int) string { return fmt.Sprintf("c%d + c%d AS c%d", i, i, i+1) })
	for _, text := range []string{
		chain + " FROM t WHERE c200 > 0",
		chain + " FROM t WHERE c100 > 0 GROUP BY a",
		"SELECT " + strings.Repeat("(", 100) + "k > 0" + strings.Repeat(" BETWEEN false AND true)", 100) + " FROM t",
		"SELECT " + strings.Repeat("nullif(", 100) + "k" + strings.Repeat(", 1)", 100) + " FROM t",
	} {
		terms := 0
		plan.Walk(mustBind(t, newCatalog(), standard, text).Root, func(n plan.Node) {
			for _, e := range plan.Exprs(n) {
				expr.Walk(e, func(expr.Expr) bool { terms++; return true })
			}
		})
		if terms > 100_000 {
			t.Errorf("%.60s: the plan has %d terms", text, terms)
		}
	}
}

func TestExpansionIsBounded(t *testing.T) {
	cat := newCatalog()
	cat.addView("twice0", "SELECT 1")
	cat.addView("deep0", "SELECT 1")
	for i := range MaxViewDepth {
		cat.addView(fmt.Sprint("twice", i+1), fmt.Sprintf("FROM twice%d UNION FROM twice%d", i, i))
		cat.addView(fmt.Sprint("deep", i+1), fmt.Sprint("FROM deep", i))
	}
	mustBind(t, cat, standard, "FROM deep99")
	for _, text := range []string{"FROM twice60", "FROM deep100"} {
		if _, err := bindText(t, cat, standard, text); fault.CodeOf(err) != fault.ResourceLimit {
			t.Errorf("%s: got %v, want a limit", text, err)
		}
	}
}

func TestLargeStatements(t *testing.T) {
	cat := newCatalog()
	cat.addTable("wide", mapped(upTo(1000), func(i int) types.Field { return types.Field{Name: fmt.Sprint("c", i), Type: types.Int} })...)
	for text, columns := range map[string]int{
		"FROM wide " + repeat(63, " ", func(i int) string { return fmt.Sprintf("JOIN wide w%d USING (c0)", i) }): 64*999 + 1,
		"SELECT *, count(*) FROM wide GROUP BY ALL ORDER BY ALL":                                                 1001,
		"VALUES " + repeat(50_000, ", ", func(i int) string { return fmt.Sprintf("(%d, 'x')", i) }):              2,
		"FROM u WHERE k IN (" + repeat(50_000, ", ", strconv.Itoa) + ")":                                         2,
	} {
		if q, err := Query(must(sql.Parse(text)).(*sql.Query), cat, standard); err != nil || len(q.Output) != columns {
			t.Errorf("%.60s: %v; want %d columns", text, err, columns)
		}
	}
}
