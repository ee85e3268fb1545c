package sqltest

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/config"
)

// numbered joins n copies of a pattern, in which # stands for the copy's number.
func numbered(pattern string, n int, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.ReplaceAll(pattern, "#", fmt.Sprint(i))
	}
	return strings.Join(parts, separator)
}

func TestHardShapesRunInTheLeastMemory(t *testing.T) {
	db := Start(t, Setup{Memory: config.LeastMemory})
	for _, c := range []struct{ name, query, want string }{
		{"one long value in many states", `SELECT sum(length(m)) FROM (SELECT max(s) AS m
			FROM range(400) t(i), (SELECT repeat('x', 100000) || j AS s FROM range(1) u(j)) GROUP BY i)`, "40000400"},
		{"states of 3 MB", `SELECT sum(length(m)) FROM (SELECT max(repeat('x', 3000000) || i) AS m FROM range(20) t(i) GROUP BY i % 5)`, "15000005"},
		{"long values in a join's condition", `WITH t AS (SELECT repeat('x', 100000) || i AS s FROM range(20) t(i))
			SELECT count(*) FROM t a JOIN t b ON length(a.s || b.s) % 2 = 0`, "200"},
		{"long values in a scan's filter", `SELECT count(*) FROM range(1000) t(i) WHERE length(repeat('x', 50000 + i)) % 4 = 1`, "250"},
		{"long VALUES", "SELECT sum(length(s)) FROM (VALUES " + numbered("(repeat('x', 1000000 + #))", 30, ", ") + ") t(s)", "30000435"},
		{"200 medians", "SELECT sum(" + numbered("m#", 200, " + ") + ") FROM (SELECT " + numbered("median(i + #) AS m#", 200, ", ") +
			" FROM range(3000) t(i) GROUP BY i % 1000)", "319800000.0"},
		{"elements of one group", `SELECT distinctCountMV(a), percentileMV(a, 50) FROM (SELECT range(i * 100, i * 100 + 100) AS a FROM range(15000) t(i))`,
			"1500000 | 750000.0"},
		{"NOT IN of two columns", `SELECT count(*) FROM range(200000) a(i)
			WHERE (i, nullif(i % 9, 0)) NOT IN (SELECT j * 2, nullif(j * 2 % 9, 1) FROM range(200000) b(j))`, "100000"},
		{"NOT IN with NULLs and few values", `SELECT count(*) FROM range(100000) a(i)
			WHERE (i % 2, i, nullif(1, i // 100000 + 1)) NOT IN (SELECT j % 2, j + 99990, j FROM range(100000) b(j))`, "99990"},
		{"correlated NOT IN", `SELECT count(*) FROM range(200000) a(i) WHERE i NOT IN (SELECT j * 2 FROM range(200000) b(j) WHERE j % 3 = i % 3)`, "166666"},
		{"ALL", `SELECT count(*) FROM range(200000) a(i) WHERE i > ALL (SELECT j // 2 FROM range(200000) b(j))`, "100000"},
		{"a cycle of many rounds", `WITH RECURSIVE r(n, s) AS (SELECT 0, CAST(NULL AS STRING) UNION
			SELECT (n + 1) % 500, CASE WHEN n % 2 = 0 THEN 'a string past twelve bytes' END FROM r) SELECT count(*), count(s) FROM r`, "500 | 250"},
	} {
		t.Run(c.name, func(t *testing.T) { wantLines(t, db.Run(patience(t), c.query), c.want) })
	}
}

func TestAScanOfManyColumnsReadsThemInBands(t *testing.T) {
	db, path := Start(t, Setup{Memory: config.LeastMemory}), filepath.Join(t.TempDir(), "wide.parquet")
	db.Must(fmt.Sprintf("COPY (SELECT %s, nullif(i %% 3, 0) || ' and twelve more bytes' AS s FROM range(9000) t(i)) TO '%s'",
		numbered("i + # AS c#", 300, ", "), path))
	query := fmt.Sprintf("SELECT count(*), count(s), sum(%s) FROM '%s' WHERE c0 %% 2 = 0 AND c299 < 6299", numbered("c#", 300, " + "), path)
	wantLines(t, db.Run(patience(t), query), "3000 | 2000 | 2833650000")
}

func TestValuesTooLargeForManyWorkersAreLeftToOne(t *testing.T) {
	db := Start(t, Setup{Memory: config.LeastMemory, Threads: 16})
	query := "SELECT count(DISTINCT repeat('x', 3000000) || i) FROM range(3000000) t(i) WHERE i % 200000 = 0"
	wantLines(t, db.Run(patience(t), query), "15")
}
