package optimize

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/types"
)

var generatedQueries = flag.Int("queries", 300, "how many generated queries to check")

// smallTables returns tables of two LONG columns, with NULLs and repeated rows.
func smallTables() catalog {
	const null = -1
	c := catalog{}
	for name, rows := range map[string][][2]int{
		"t": {{1, 1}, {1, 2}, {2, null}, {null, 0}, {1, 2}},
		"u": {{0, 1}, {2, 2}, {null, null}, {2, 1}},
		"v": {{1, 0}, {3, 2}, {2, null}},
		"e": {},
	} {
		t := newTable(int64(len(rows)), "a LONG", "b LONG")
		for _, r := range rows {
			t.rows = append(t.rows, mapped(r[:], func(n int) types.Value {
				if n == null {
					return types.NullOf(types.Long)
				}
				return long(n)
			}))
		}
		c[name] = t
	}
	// Only the texts of kind 1 are numbers.
	texts := newTable(3, "kind LONG", "s STRING")
	texts.rows = [][]types.Value{{long(1), types.StringValue("2")}, {long(7), types.StringValue("x")}, {long(1), types.StringValue("0")}}
	c["texts"] = texts
	return c
}

// checkEquivalent returns the query's rows, after checking that they are the same once it is optimized.
func checkEquivalent(t *testing.T, c catalog, query string) ([]string, error) {
	t.Helper()
	q, err := bindText(c, query)
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	want, wantErr := interpret(q)
	if _, err := optimizeChecked(q); err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	if wantErr != nil {
		return nil, wantErr
	}
	got, err := interpret(q)
	slices.Sort(got)
	slices.Sort(want)
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("%s\ngot  %v, %v\nwant %v\n%s", query, got, err, want, plan.Format(q.Root))
	}
	return got, nil
}

func TestGuardsKeepFailingExpressionsFromRows(t *testing.T) {
	const number = "CAST(s AS BIGINT)"
	for _, query := range []string{
		"SELECT * FROM (SELECT * FROM texts WHERE kind = 1) WHERE # > 0",
		"SELECT * FROM texts JOIN t ON kind = a WHERE # > 0",
		"SELECT * FROM texts, t WHERE kind = a AND # > 0",
		"SELECT * FROM t LEFT JOIN texts ON kind = a AND # > 0",
		"SELECT * FROM (SELECT * FROM texts WHERE kind IN (SELECT a FROM t)) WHERE # > 0",
		"SELECT * FROM texts WHERE (kind = 1 AND # > 0) OR (kind < 2 AND # > 0)",
		"SELECT * FROM (SELECT s, min(kind) AS k FROM texts GROUP BY s) WHERE k = 1 AND # > 0",
		"SELECT * FROM (SELECT * FROM texts ORDER BY kind LIMIT 2) WHERE # > 0",
		"SELECT (SELECT max(#) FROM texts WHERE kind = a) FROM t",
		"SELECT (SELECT count(*) FROM texts WHERE kind = a AND # > 0) FROM t",
		"SELECT (SELECT # FROM texts WHERE kind = a ORDER BY # LIMIT 1) FROM t",
		"SELECT * FROM t, LATERAL (SELECT # FROM texts WHERE kind = a)",
		"SELECT * FROM t LEFT JOIN LATERAL (SELECT # FROM texts WHERE kind = a) ON true",
		"SELECT * FROM t WHERE EXISTS (SELECT 1 FROM texts WHERE kind = a AND # > b)",
		"WITH c AS (SELECT * FROM texts WHERE s <> '') SELECT s FROM c WHERE kind = 1 AND # > 0 UNION ALL SELECT s FROM c WHERE kind = 7",
	} {
		query = strings.ReplaceAll(query, "#", number)
		if rows, err := checkEquivalent(t, smallTables(), query); err != nil || len(rows) == 0 {
			t.Errorf("%s: %d rows, %v", query, len(rows), err)
		}
	}
}

func TestScalarSubqueryStillFailsOnASecondRow(t *testing.T) {
	for _, query := range []string{
		"SELECT (SELECT a FROM u) FROM t",
		"SELECT (SELECT b FROM u WHERE u.a = t.a) FROM t",
		"SELECT (SELECT b + 1 FROM u WHERE u.a >= t.a) FROM t",
		"SELECT (SELECT count(*) FROM u WHERE u.a = t.a GROUP BY u.b) FROM t",
		"SELECT * FROM t WHERE b = (SELECT b FROM u WHERE u.a = t.a LIMIT 2)",
	} {
		q, err := bindText(smallTables(), query)
		if err == nil {
			_, err = optimizeChecked(q)
		}
		if err != nil {
			t.Fatalf("%s: %v", query, err)
		}
		if rows, err := interpret(q); err == nil {
			t.Errorf("%s: got %v, want an error", query, rows)
		}
	}
}

func TestRepeatsAreCutIntoPieces(t *testing.T) {
	defer func(steps []int64) { repeatSteps = steps }(repeatSteps)
	repeatSteps = []int64{6, 4}
	rows, err := checkEquivalent(t, smallTables(), "SELECT 1 FROM t, u EXCEPT ALL SELECT 1 FROM v")
	if err != nil || len(rows) != 17 {
		t.Errorf("got %d rows, %v; want 17", len(rows), err)
	}
}

func TestGeneratedQueriesKeepTheirAnswers(t *testing.T) {
	c, withRows := smallTables(), 0
	for seed := range *generatedQueries {
		g := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
		query := g.statement()
		if rows, err := checkEquivalent(t, c, query); err != nil {
			t.Fatalf("%s: %v", query, err)
		} else if len(rows) > 0 {
			withRows++
		}
	}
	if withRows < *generatedQueries/2 {
		t.Errorf("only %d of %d queries returned rows", withRows, *generatedQueries)
	}
}

// generator writes queries with one answer. Every relation has the LONG columns a and b.
type generator struct {
	*rand.Rand
	aliases int
	shared  bool
}

func (g *generator) one(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) statement() string {
	if g.IntN(5) > 0 {
		return g.query(nil, 2)
	}
	definition := g.query(nil, 0)
	g.shared = true
	return "WITH w AS (" + definition + ") SELECT * FROM (" + g.query(nil, 2) + ")"
}

func (g *generator) column(scope []string) string {
	// The nearest relations are the likeliest.
	return scope[len(scope)-1-min(g.IntN(len(scope)), g.IntN(len(scope)+1))] + g.one(".a", ".b")
}

func (g *generator) value(scope []string, depth int) string {
	switch n := g.IntN(12); {
	case n == 0:
		return "CAST(" + g.one("0", "1", "2", "NULL") + " AS BIGINT)"
	case n == 1:
		return g.column(scope) + " + 1"
	case n == 2:
		return "coalesce(" + g.column(scope) + ", 1)"
	case n == 3 && depth > 0:
		return "CASE WHEN " + g.condition(scope, depth) + " THEN " + g.column(scope) + g.one(" END", " ELSE 2 END")
	case n == 4 && depth > 0:
		return fmt.Sprintf(g.one("(SELECT count(*) FROM (%s))", "(SELECT max(a) FROM (%s))", "(SELECT min(a) + count(b) FROM (%s))",
			"(SELECT b FROM (%s) ORDER BY a, b LIMIT 1)", "(SELECT count(*) FROM (%s) HAVING count(*) < 2)",
			"(SELECT max(b) FROM (%s) WHERE a = 1 GROUP BY a)"),
			g.query(scope, depth-1))
	}
	return g.column(scope)
}

func (g *generator) condition(scope []string, depth int) string {
	switch n := g.IntN(14); {
	case n < 3:
		return "(" + g.condition(scope, depth) + g.one(" AND ", " AND ", " OR ") + g.condition(scope, 0) + ")"
	case n == 3:
		return g.column(scope) + g.one(" IS NULL", " IS NOT NULL", " IN (1, 2)", " NOT IN (0, 3)")
	case n == 4:
		return g.column(scope) + g.one(" = 1", " > 0", " <= 1", " <> 2")
	case n == 5:
		return "(" + g.condition(scope, depth) + ")" + g.one(" IS NULL", " IS NOT TRUE", " = false")
	case n == 6 && depth > 0:
		return g.one("", "NOT ") + "EXISTS (" + g.query(scope, depth-1) + ")"
	case n == 7 && depth > 0:
		return g.column(scope) + g.one(" IN", " NOT IN", " < ANY", " >= ALL") + " (SELECT a FROM (" + g.query(scope, depth-1) + "))"
	}
	return g.column(scope) + g.one(" = ", " = ", " = ", " <= ", " <> ", " IS NOT DISTINCT FROM ") + g.value(scope, depth)
}

func (g *generator) relation(scope []string, depth int, lateral bool) (text, alias string) {
	g.aliases++
	alias = fmt.Sprint("r", g.aliases)
	switch n := g.IntN(24); {
	case n < 8 && depth > 0 && lateral:
		text = "LATERAL (" + g.query(scope, depth-1) + ")"
	case n < 8 && depth > 0:
		text = "(" + g.query(scope, depth-1) + ")"
	case n == 8 && lateral:
		text = "LATERAL (SELECT i AS a, i AS b FROM UNNEST(range(" + g.column(scope) + ")) AS x(i))"
	case n == 9 && lateral:
		text = "LATERAL (WITH RECURSIVE r(a, b) AS (SELECT " + g.column(scope) + ", CAST(0 AS BIGINT) UNION SELECT a, b + 1 FROM r WHERE b < " +
			g.column(scope) + ") SELECT * FROM r)"
	case n == 10:
		text = "e"
	case n > 16 && g.shared:
		text = "w"
	default:
		text = g.one("t", "u", "v")
	}
	return text + " " + alias, alias
}

func (g *generator) from(outer []string, depth int) (text string, scope []string) {
	text, alias := g.relation(outer, depth, false)
	scope = append(slices.Clone(outer), alias)
	for range g.IntN(depth + 2) {
		kind := g.one("JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")
		visible, lateral := outer, (kind == "JOIN" || kind == "LEFT JOIN") && g.IntN(2) == 0
		if lateral {
			visible = scope
		}
		right, alias := g.relation(visible, depth, lateral)
		scope = append(scope, alias)
		text += " " + kind + " " + right + " ON " + g.one("true", g.condition(scope, 0), alias+g.one(".a = ", ".b = ")+g.column(scope))
	}
	if g.IntN(4) > 0 {
		text += " WHERE " + g.condition(scope, depth)
	}
	return text, scope
}

func (g *generator) query(outer []string, depth int) string {
	from, scope := g.from(outer, depth)
	plain := "SELECT " + g.value(scope, depth) + " AS a, " + g.value(scope, 0) + " AS b FROM " + from
	switch g.IntN(14) {
	case 0:
		return "SELECT count(b) AS a, max(a) AS b FROM (" + plain + ")"
	case 1, 2:
		return "SELECT a, " + g.one("count(*)", "min(b)") + " AS b FROM (" + plain + ") GROUP BY " + g.one("a", "a", "ROLLUP (a)")
	case 3:
		return "SELECT DISTINCT * FROM (" + plain + ")"
	case 4:
		return plain + " ORDER BY 1 DESC, 2 LIMIT " + g.one("1", "2", "2 OFFSET 1")
	case 5:
		return "SELECT a, " + g.one("row_number() OVER (PARTITION BY a ORDER BY b)", "max(b) OVER (PARTITION BY a)", "count(*) OVER ()") +
			" AS b FROM (" + plain + ")"
	case 6:
		return "(" + plain + ") " + g.one("UNION", "INTERSECT", "EXCEPT") + g.one(" ", " ALL ") + "(" + g.query(outer, 0) + ")"
	}
	return plain
}
