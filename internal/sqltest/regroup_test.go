package sqltest

import (
	"slices"
	"strings"
	"testing"
)

// A limit on groups, even one that is never reached, keeps every aggregation whole.
func TestSplitAggregationsAnswerAsWholeOnesDo(t *testing.T) {
	db := Start(t, Setup{})
	db.Must(`CREATE TABLE f AS SELECT nullif(i % 7, 6) AS k, i % 7 < 2 AS wanted, nullif(i % 5, 0)::INT AS n, (i % 8 / 4)::DOUBLE AS x,
			(i % 11 / 4)::DECIMAL(18, 2) AS price, 'v' || i % 13 AS s, (i % 3 || ' days')::INTERVAL AS span,
			CASE WHEN i % 7 = 0 THEN 9000000000000000000 WHEN i % 7 = 1 THEN -9000000000000000000 END AS huge FROM range(42000) r(i);
		CREATE TABLE d AS SELECT * FROM (VALUES (0, 'a', '1'), (1, 'a', '2'), (2, 'b', 'x'), (2, NULL, 'y'), (9, 'c', 'z')) v(k, g, code)`)
	for _, dialect := range []string{"standard", "pinot"} {
		db.Must("SET dialect = '" + dialect + "'")
		for _, query := range []string{
			"SELECT g, count(*), count(n), sum(n), avg(n), avg(x), sum(price), min(s), max(span), max(code) FROM f JOIN d USING (k) GROUP BY g",
			"SELECT g, count(n), sum(n), avg(n), min(s), count(DISTINCT code) FROM d LEFT JOIN f USING (k) GROUP BY ROLLUP (g)",
			"SELECT sum(huge), avg(huge) FROM f JOIN d USING (k)",
			"SELECT count(*), sum(n), avg(x) FROM f JOIN d ON f.k = d.k + 100",
			"SELECT avg(CASE WHEN g = 'a' THEN n END), count(CASE WHEN g = 'b' THEN s END), min(CASE WHEN g = 'c' THEN NULL ELSE s END) FROM f JOIN d USING (k)",
			"SELECT sum(n) FILTER (WHERE CAST(g AS STRING) = 'a'), count(*) FILTER (WHERE n > 9) FROM f LEFT JOIN d USING (k)",
			"SELECT count(*), sum(n) FROM f WHERE k NOT IN (SELECT k FROM d) OR wanted",
		} {
			const limit = " OPTION(numGroupsLimit = 1000000)"
			split, whole := db.Must(query).Lines(), db.Must(query+limit).Lines()
			slices.Sort(split)
			if slices.Sort(whole); !slices.Equal(split, whole) {
				t.Errorf("%s, %s: got %q, want %q", dialect, query, split, whole)
			}
			if plan := strings.Join(db.Must("EXPLAIN "+query).Lines(), "\n"); strings.Count(plan, "Aggregate") < 2 {
				t.Errorf("%s, %s is not split:\n%s", dialect, query, plan)
			}
		}
	}
}

func TestCascadedSetsAnswerAsWholeOnesDo(t *testing.T) {
	db := Start(t, Setup{})
	db.Must(`CREATE TABLE f AS SELECT i AS id, nullif(i % 7, 6)::INT AS k, [-0.0::DOUBLE, 0, 'nan'::DOUBLE][i % 3 + 1] AS x FROM range(200000) r(i)`)
	for _, sets := range []string{
		"SELECT grouping(id, k, x) g, k, count(k) a, min(k) b, avg(k) c FROM f GROUP BY CUBE (id, k, x)",
		"SELECT grouping(id, k) g, k, sum(n) a, min(n) b, max(k) c FROM (SELECT id, k, max(k) n FROM f GROUP BY id, k) GROUP BY CUBE (id, k)",
	} {
		query := "SELECT g, count(*), count(k), sum(a), sum(b), round(sum(c), 2) FROM (" + sets + ") GROUP BY g ORDER BY g"
		if split, whole := db.Must(query).Lines(), db.Must(query+" OPTION(numGroupsLimit = 100000000)").Lines(); !slices.Equal(split, whole) {
			t.Errorf("%s: got %q, want %q", sets, split, whole)
		}
		if plan := strings.Join(db.Must("EXPLAIN "+query).Lines(), "\n"); !strings.Contains(plan, "finer groups") {
			t.Errorf("%s does not cascade:\n%s", sets, plan)
		}
	}
}
