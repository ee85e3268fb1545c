package hashagg_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/sqltest"
)

func TestPickedQuantilesAreThoseOfASort(t *testing.T) {
	const (
		// Group 0 is too large for the tight limit, 1 has only NULL, and the rest are small.
		rows = `SELECT CASE WHEN i %% 10 > 0 THEN 0 ELSE 1 + i %% 7 END AS g, CASE WHEN i %% 70 > 0 THEN %s END AS x
			FROM (SELECT i, i * 2654435761 %% 1000003 - 500000 AS n FROM range(400000) r(i)) AS numbers`
		picks = "SELECT g, quantile_disc(x, [0, 0.001, 0.5, 0.5, 0.93, 1]), median(x), quantile_cont(x, -0.25)%s FROM v GROUP BY ROLLUP (g) ORDER BY g"
	)
	// So many more ranks of the same values make the operator sort them.
	many := ", quantile_disc(x, [" + strings.Repeat("0.5, ", 20) + "1]), quantile_cont(x, [" + strings.Repeat("0.5, ", 20) + "1])"
	roomy, tight := sqltest.Start(t, sqltest.Roomy), sqltest.Start(t, sqltest.Setup{SQL: "SET queryMemoryLimit = 12MB"})
	for _, value := range []string{
		"n::INT",
		"(n % 3)::DECIMAL(9, 2)",
		"CASE i % 1000 WHEN 1 THEN 9223372036854775807 WHEN 2 THEN -9223372036854775807 - 1 ELSE n % 100 END",
		"CASE i % 50 WHEN 1 THEN 'NaN'::DOUBLE WHEN 2 THEN -'NaN'::DOUBLE WHEN 3 THEN '-Infinity'::DOUBLE ELSE n / 7 END",
		"(n / 3)::FLOAT",
	} {
		view := "CREATE OR REPLACE VIEW v AS " + fmt.Sprintf(rows, value) + "; "
		want := roomy.Must(view + fmt.Sprintf(picks, many)).Lines()
		for i, line := range want {
			want[i] = strings.Join(strings.Split(line, " | ")[:4], " | ")
		}
		for _, db := range []*sqltest.DB{roomy, tight} {
			if got := db.Must(view + fmt.Sprintf(picks, "")).Lines(); len(got) != 9 || !slices.Equal(got, want) {
				t.Errorf("%s: got %q, want %q", value, got, want)
			}
		}
		if testing.Short() {
			break
		}
	}
}
