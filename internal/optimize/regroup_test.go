package optimize

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/types"
)

// inflatedTables has the rows of smallTables, and estimates under which it pays to group them early.
func inflatedTables() catalog {
	c := smallTables()
	for name, count := range map[string]int64{"t": 9_000_000, "u": 800_000, "v": 70_000, "e": 60_000} {
		t := newTable(count, "a LONG 4", "b LONG 4")
		t.rows, c[name] = c[name].(*table).rows, t
	}
	return c
}

func countNodes[N plan.Node](root plan.Node) (count int) {
	plan.Walk(root, func(n plan.Node) {
		if _, ok := n.(N); ok {
			count++
		}
	})
	return count
}

func (g *generator) call(scope []string) string {
	x, y, test := g.column(scope), g.column(scope), g.column(scope)+g.one(" = 1", " > 0", " IS NULL")
	arg := g.one(x, x, x, "coalesce("+x+", 3)", "CASE WHEN "+test+" THEN "+x+g.one("", " ELSE 0", " ELSE "+y)+" END")
	return g.one("count(*)", "count("+arg+")", "sum("+arg+")", "sum("+arg+")", "min("+arg+")", "count(DISTINCT "+x+")") +
		g.one("", "", "", " FILTER (WHERE "+test+")")
}

// checkRewrites checks generated queries, and that a good share of them gain or lose aggregations.
func checkRewrites(t *testing.T, c catalog, generate func(g *generator) string) {
	t.Helper()
	rewritten, queries := 0, *generatedQueries/2
	for seed := range queries {
		query := generate(&generator{Rand: rand.New(rand.NewPCG(uint64(seed), 1))})
		if _, err := checkEquivalent(t, c, query); err != nil {
			t.Fatalf("%s: %v", query, err)
		}
		bound, _ := bindText(c, query)
		if q, _ := mustOptimize(t, c, query); countNodes[*plan.Aggregate](q.Root) != countNodes[*plan.Aggregate](bound.Root) {
			rewritten++
		}
	}
	if rewritten < queries/5 {
		t.Errorf("only %d of %d queries were rewritten", rewritten, queries)
	}
}

func TestGroupingEarlyKeepsAnswers(t *testing.T) {
	checkRewrites(t, inflatedTables(), func(g *generator) string {
		from, scope := "t r0", []string{"r0"}
		for i := range 1 + g.IntN(2) {
			alias := fmt.Sprint("r", i+1)
			from += fmt.Sprintf(" %s JOIN %s %s ON %s.a = %s", g.one("", "", "", "LEFT", "RIGHT", "FULL"), g.one("t", "u", "u", "v", "v", "e"), alias, alias, g.column(scope))
			scope = append(scope, alias)
		}
		from += g.one("", "", " WHERE "+g.condition(scope, 0), " WHERE "+g.one("", "NOT ")+"EXISTS (SELECT 1 FROM u WHERE u.b = "+g.column(scope)+")")
		calls, key := g.call(scope)+g.one("", ", "+g.call(scope)), g.column(scope)
		return g.one("SELECT "+calls+" FROM "+from, "SELECT DISTINCT "+key+" FROM "+from,
			"SELECT "+key+", "+calls+" FROM "+from+" GROUP BY "+g.one(key, key, "ROLLUP ("+key+")"))
	})
}

func TestFusingRepeatsKeepsAnswers(t *testing.T) {
	checkRewrites(t, smallTables(), func(g *generator) string {
		from, scope := "t x", []string{"x"}
		if kind := g.one("", "JOIN", "JOIN", "LEFT JOIN", "FULL JOIN"); kind != "" {
			from, scope = from+" "+kind+" "+g.one("u", "(SELECT b AS a, coalesce(a, 1) AS b FROM u)")+" y ON x.a = y.a", []string{"x", "y"}
		}
		shared, key := g.one("true", g.condition(scope, 0)), g.column(scope)
		var totals, groups []string
		for i := range 2 + g.IntN(3) {
			rest := " FROM " + from + " WHERE " + shared + g.one("", " AND "+g.condition(scope, 0), " AND "+g.column(scope)+g.one(" = 1", " = 2"))
			totals = append(totals, "(SELECT "+g.call(scope)+rest+")")
			groups = append(groups, fmt.Sprintf("SELECT %d, %s, %s%s GROUP BY %[2]s", i, key, g.call(scope), rest))
		}
		return g.one("SELECT "+strings.Join(totals, ", "), "SELECT a, "+strings.Join(totals[1:], ", ")+" FROM v WHERE a <= "+totals[0], strings.Join(groups, " UNION ALL "))
	})
}

func TestRegroupingKeepsFailingExpressionsFromRows(t *testing.T) {
	c := inflatedTables()
	texts := newTable(5_000_000, "kind LONG 3", "s STRING")
	texts.rows, c["texts"] = c["texts"].(*table).rows, texts
	c["few"] = &table{fields: texts.fields[:1], count: 3, estimates: texts.estimates, rows: [][]types.Value{{long(1)}}}
	for _, query := range []string{
		"SELECT sum(CAST(s AS BIGINT)) FROM texts JOIN few USING (kind)",
		"SELECT count(*) FILTER (WHERE CAST(s AS BIGINT) > 0) FROM texts JOIN few USING (kind)",
		"SELECT (SELECT max(CAST(s AS BIGINT)) FROM texts WHERE kind = 1), (SELECT count(*) FROM texts WHERE kind = 7)",
		"SELECT (SELECT count(*) FROM texts WHERE kind = 1 AND CAST(s AS BIGINT) > 0), (SELECT count(*) FROM texts)",
	} {
		if rows, err := checkEquivalent(t, c, query); err != nil || len(rows) != 1 {
			t.Errorf("%s: %v, %v", query, rows, err)
		}
	}
}

func TestAGroupsLimitKeepsAggregationsWhole(t *testing.T) {
	for limited, want := range map[bool]int{false: 3, true: 1} {
		q, err := bindText(shop(), "SELECT brand, size, sum(units) FROM sales JOIN items ON item = id GROUP BY ROLLUP (brand, size)")
		if err != nil {
			t.Fatal(err)
		}
		q.LimitsGroups = limited
		if _, err := optimizeChecked(q); err != nil || countNodes[*plan.Aggregate](q.Root) != want {
			t.Errorf("want %d aggregations, got %v and\n%s", want, err, plan.Format(q.Root))
		}
	}
}

func TestCascadedSetsKeepAnswers(t *testing.T) {
	c := smallTables()
	for _, name := range []string{"t", "e"} {
		wide := newTable(9_000_000, "a LONG 3000", "b LONG 3000")
		wide.rows, c[name] = c[name].(*table).rows, wide
	}
	for _, query := range []string{
		"SELECT a, b, grouping(a, b), count(*), sum(a), min(b) FROM t GROUP BY CUBE (a, b)",
		"SELECT a, b, count(b) FILTER (WHERE a = 1) FROM t GROUP BY ROLLUP (a, b, a + b)",
		"SELECT a, b FROM t GROUP BY GROUPING SETS ((b), (a, b), (b), (), (b, a), ())",
		"SELECT a, b, count(*), max(a) FROM e GROUP BY CUBE (a, b)",
	} {
		if rows, err := checkEquivalent(t, c, query); err != nil || len(rows) == 0 {
			t.Errorf("%s: %v, %v", query, rows, err)
		}
		if q, _ := mustOptimize(t, c, query); countNodes[*plan.With](q.Root) < 3 {
			t.Errorf("%s does not cascade:\n%s", query, plan.Format(q.Root))
		}
	}
}
