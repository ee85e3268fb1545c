package window_test

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/engine"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/sqltest"
)

func expect(t *testing.T, db *sqltest.DB, query string, want ...string) *opstats.Node {
	t.Helper()
	got := db.Must(query)
	if !slices.Equal(got.Lines(), want) {
		t.Errorf("%s\ngave %q, want %q", query, got.Lines(), want)
	}
	return got.Stats
}

// Subtracting a month makes frames step back at the ends of months.
func TestFramesMatchAJoin(t *testing.T) {
	const view = `CREATE VIEW t AS SELECT i, i % 2 AS p, i * 31 % 101 AS v, TIMESTAMP '2021-02-24' + i * INTERVAL 41 MINUTE AS ts FROM range(1500) r(i)`
	for _, setup := range sqltest.Setups[:3] {
		t.Run(setup.Name, func(t *testing.T) {
			db := sqltest.Start(t, setup)
			db.Must(view)
			for _, fn := range []string{"sum(%s)", "count(DISTINCT %s)", "median(%s)", "max(repeat('x', 20) || CAST(%s AS VARCHAR))"} {
				for frame, on := range map[string]string{
					"INTERVAL 1 MONTH PRECEDING AND CURRENT ROW":         "b.ts BETWEEN a.ts - INTERVAL 1 MONTH AND a.ts",
					"UNBOUNDED PRECEDING AND INTERVAL 1 MONTH PRECEDING": "b.ts <= a.ts - INTERVAL 1 MONTH",
				} {
					joined := db.Must("SELECT a.i, " + fmt.Sprintf(fn, "b.v + b.i") + " FROM t a LEFT JOIN t b ON a.p = b.p AND " + on + " WHERE a.i > 1100 GROUP BY 1 ORDER BY 1")
					over := fmt.Sprintf(fn, "v + i") + " OVER (PARTITION BY p ORDER BY ts RANGE BETWEEN " + frame + ")"
					if got := db.Must("SELECT i, " + over + " AS w FROM t QUALIFY i > 1100 ORDER BY 1"); !slices.Equal(got.Lines(), joined.Lines()) {
						t.Errorf("%s differs from the join", over)
					}
				}
			}
		})
	}
}

// The frames hold many blocks of a sorted list. Values repeat, and drift so that blocks split, merge and empty.
func TestWideMovingQuantilesMatchASortedSlice(t *testing.T) {
	const count = 30000
	value := func(i int) int { return i*7919%3001 + i/10000*2000 }
	for over, bounds := range map[string]func(i int) (start, end int){
		"ORDER BY i":                     func(i int) (int, int) { return 0, i + 1 },
		"ORDER BY i ROWS 9000 PRECEDING": func(i int) (int, int) { return max(i-9000, 0), i + 1 },
		// The first frame is the widest, and is sorted into the list if that cannot pin it.
		"ORDER BY i ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING": func(i int) (int, int) { return i, count },
		// Leaps over many peers, for which a frame may be sorted afresh, come between single steps.
		"ORDER BY greatest(i, i // 3000 * 3000 + 2900)": func(i int) (int, int) { return 0, max(i, i/3000*3000+2900) + 1 },
	} {
		var want []string
		var frame []int
		for i, from, to := 0, 0, 0; i < count; i++ {
			start, end := bounds(i)
			for ; to < end; to++ {
				at, _ := slices.BinarySearch(frame, value(to))
				frame = slices.Insert(frame, at, value(to))
			}
			for ; from < start; from++ {
				at, _ := slices.BinarySearch(frame, value(from))
				frame = slices.Delete(frame, at, at+1)
			}
			n := len(frame)
			want = append(want, fmt.Sprintf("%d | [%d, %d]", frame[(n-1)/2]+frame[n/2], frame[n-1], frame[0]))
		}
		for _, setup := range []sqltest.Setup{sqltest.Roomy, sqltest.ForcedSpill} {
			t.Run(setup.Name+"/"+over, func(t *testing.T) {
				got := sqltest.Start(t, setup).Must(fmt.Sprintf(`SELECT CAST(2 * median(v) OVER w AS BIGINT), quantile_disc(v, [1, 0]) OVER w
					FROM (SELECT i, i * 7919 %% 3001 + i // 10000 * 2000 AS v FROM range(%d) r(i)) WINDOW w AS (%s) ORDER BY i`, count, over)).Lines()
				if len(got) != count {
					t.Fatalf("got %d rows, want %d", len(got), count)
				}
				for i, line := range got {
					if line != want[i] {
						t.Fatalf("row %d is %s, want %s", i, line, want[i])
					}
				}
			})
		}
	}
}

func TestAMovingMedianMayOutgrowMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("large inputs are slow under the race detector")
	}
	db := sqltest.Start(t, sqltest.Setup{Memory: config.LeastMemory})
	stats := expect(t, db, `SELECT count(*) FILTER (WHERE 2 * m = i + greatest(i - 1800000, 0))
		FROM (SELECT i, median(i) OVER (ROWS 1800000 PRECEDING) m FROM range(2200000) r(i))`, "2200000")
	if stats.Total(opstats.SpilledBytes) == 0 {
		t.Error("nothing spilled")
	}
}

func TestGiantPartitionSpills(t *testing.T) {
	db := sqltest.Start(t, sqltest.Setup{Memory: config.LeastMemory})
	stats := expect(t, db, `SELECT count(*) FILTER (WHERE total = 1999999000000 AND ahead IS NOT DISTINCT FROM CASE WHEN i < 1000000 THEN i + 1000000 END
			AND least = greatest(i - 1000000, 0))
		FROM (SELECT i, sum(i) OVER () total, lead(i, 1000000) OVER () ahead, min(i) OVER (ROWS 1000000 PRECEDING) least FROM range(2000000) r(i))`, "2000000")
	if stats.Total(opstats.SpilledBytes) == 0 {
		t.Error("nothing spilled")
	}
}

func TestLongStringsInAWideFrame(t *testing.T) {
	db := sqltest.Start(t, sqltest.Setup{Memory: config.LeastMemory})
	expect(t, db, `SELECT count(*) FILTER (WHERE most = s), count(ahead)
		FROM (SELECT s, max(s) OVER (ROWS 20000 PRECEDING) most, lead(s, 25000) OVER () ahead
			FROM (SELECT repeat('x', 1000) || CAST(100000 + i AS VARCHAR) s FROM range(30000) r(i)))`, "30000 | 5000")
}

func TestEveryRefusalOfMemoryCleansUp(t *testing.T) {
	const query = `SELECT sum(a), sum(b), count(c) FROM (SELECT sum(i) OVER w a, median(i) OVER w b, lag(repeat('x', 20 + i % 3)) OVER w c
		FROM range(1200) r(i) WINDOW w AS (PARTITION BY i % 2 ORDER BY i ROWS 550 PRECEDING))`
	var left atomic.Int64
	db := sqltest.Start(t, sqltest.Setup{Threads: 1, Hooks: engine.Hooks{Refuse: func() bool { return left.Add(-1) == 0 }}})
	want := db.Must(query).Lines()
	for n := int64(1); left.Load() <= 0; n++ {
		left.Store(n)
		if got := db.Run(t.Context(), query); got.Err == nil && !slices.Equal(got.Lines(), want) || got.Err != nil && fault.CodeOf(got.Err) != fault.ResourceLimit {
			t.Fatalf("refusal %d gave %q, %v", n, got.Lines(), got.Err)
		}
	}
}
