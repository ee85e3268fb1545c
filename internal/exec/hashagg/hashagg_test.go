package hashagg_test

import (
	"slices"
	"testing"

	"github.com/spillway-db/spillway/internal/sqltest"
)

// Each query takes a path that needs many rows, and its answer is known by arithmetic.
func TestShortCutsOfLargeInputs(t *testing.T) {
	for _, setup := range []sqltest.Setup{{Threads: 4}, {SQL: "SET queryMemoryLimit = 12MB"}} {
		db := sqltest.Start(t, setup)
		for _, c := range []struct {
			name, query string
			want        []string
		}{
			{
				"runs of equal keys, through tables that fill",
				`SELECT count(*), min(n), max(n), count_if(total = 9 * (k // 1000003) + 3), max(length(s)) FROM (
				SELECT i // 3 * 1000003 AS k, 'a long string of ' || i // 6 AS s, count(*) AS n, sum(i) AS total FROM range(450000) r(i) GROUP BY 1, 2) AS g`,
				[]string{"150000 | 3 | 3 | 150000 | 22"},
			},
			{
				"few groups, folded one at a time",
				`SELECT nullif(i % 3, 2), count(*), sum(i), count(nullif(i % 2, 0)), min(i), avg(i), sum(1) FILTER (i < 30), max(i::STRING)
				FROM range(30000) r(i) GROUP BY 1 ORDER BY 1`,
				[]string{
					"0 | 10000 | 149985000 | 5000 | 0 | 14998.5 | 10 | 9999",
					"1 | 10000 | 149995000 | 5000 | 1 | 14999.5 | 10 | 9997",
					"NULL | 10000 | 150005000 | 5000 | 2 | 15000.5 | 10 | 9998",
				},
			},
			{
				"workers with few groups beside one with many",
				`SELECT count(*), sum(n), count_if(n = 2) FROM (
				SELECT i, count(*) AS n FROM (SELECT i * 500 AS i FROM range(100) r(i) UNION ALL SELECT i FROM range(100000) r(i)) AS both_sizes GROUP BY i) AS g`,
				[]string{"100000 | 100100 | 100"},
			},
			{
				"workers that index one partition together, directly and by hash",
				`SELECT count(*), sum(a.i) FROM range(300000) a(i) JOIN range(200000) b(i) ON a.i = b.i % 1000
				UNION ALL SELECT count(*), count(a.i) FROM range(300000) a(i) RIGHT JOIN range(200000) b(i) ON a.i * 2000006 = b.i % 1000 * 1000003 ORDER BY 2`,
				[]string{"200000 | 100000", "200000 | 99900000"},
			},
		} {
			if got := db.Must(c.query).Lines(); !slices.Equal(got, c.want) {
				t.Errorf("%s: got %q, want %q", c.name, got, c.want)
			}
		}
	}
}
