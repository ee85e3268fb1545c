package optimize

import (
	"math"
	"testing"

	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/tablestats"
	"github.com/spillway-db/spillway/internal/types"
)

// statistics is a stored table's. Its first column is its time, in seconds, and nine in ten rows have the last second.
type statistics struct {
	rows    tablestats.Stat[int64]
	columns [2]tablestats.Column
}

func (s statistics) Summary() tablestats.Summary        { return tablestats.Summary{Rows: s.rows} }
func (s statistics) Column(field int) tablestats.Column { return s.columns[field] }

func (statistics) TimeField() (int, func(types.Value) (int64, bool), bool) {
	return 0, func(v types.Value) (int64, bool) { return v.Int64() * 1000, true }, true
}

func (s statistics) RowsIn(r tablestats.Range) tablestats.Stat[int64] {
	if r.Last < 100_000 {
		return estimated(s.rows.Value / 10).AtMost(s.rows.Confidence)
	}
	return estimated(s.rows.Value * 9 / 10).AtMost(s.rows.Confidence)
}

// stored returns a table whose key k has a thousand values, of which 7 is in half the rows, and NULL in a fifth.
// It has no estimates as a file would, so asking for them panics.
func stored(rows int64, c tablestats.Confidence) *table {
	stat := func(n int64) tablestats.Stat[int64] { return tablestats.Stat[int64]{Value: n, Confidence: c} }
	t := newTable(5, "second LONG", "k LONG")
	t.estimates, t.stats = nil, statistics{stat(rows), [2]tablestats.Column{
		{Min: estimated(long(1)).AtMost(c), Max: estimated(long(100)).AtMost(c)},
		{Nulls: stat(rows / 5), Distinct: stat(1000), Frequent: estimated([]tablestats.Frequency{{Value: long(7), Rows: rows / 2}}).AtMost(c)},
	}}
	return t
}

func storedTables() catalog {
	return catalog{
		"big": stored(10_000_000, tablestats.Exact), "small": stored(10_000, tablestats.Exact), "growing": stored(10_000, tablestats.Estimated),
		"biased": stored(10_000, tablestats.Low), "unknown": stored(0, tablestats.Absent), "empty": stored(0, tablestats.Exact),
	}
}

func TestEstimatesFollowStatistics(t *testing.T) {
	const exact, near, low = tablestats.Exact, tablestats.Estimated, tablestats.Low
	for _, c := range []struct {
		query      string
		rows       float64
		confidence tablestats.Confidence
	}{
		{"FROM small", 10_000, exact},
		{"FROM growing", 10_000, near},
		{"FROM empty", 0, exact},
		{"FROM unknown", unknownTableRows, low},
		{"FROM biased", unknownTableRows, low},
		{"FROM biased WHERE k = 7", unknownTableRows * equalShare, low},
		{"FROM small UNION ALL FROM empty", 10_000, exact},
		{"FROM small ORDER BY k LIMIT 5", 5, exact},
		{"SELECT count(*) FROM unknown", 1, exact},
		{"FROM small WHERE k = 7", 5000, near},
		{"FROM small WHERE k = 8", 3, near},
		{"FROM small WHERE k IN (7, 8, 9)", 5006, near},
		{"FROM small WHERE k <> 7", 3000, near},
		{"FROM small WHERE k IS NULL", 2000, near},
		{"FROM small WHERE second > 98", 9000, near},
		{"FROM small WHERE second < 100", 1000, near},
		{"FROM small WHERE second < 100 OR second IS NULL", 1000, near},
		{"FROM small WHERE CAST(k AS TEXT) LIKE '%1%'", 1000, low},
		{"SELECT DISTINCT k FROM big", 1000, near},
		{"SELECT DISTINCT k % 10 FROM big", 10, low},
		{"FROM small a JOIN small b USING (k)", 5000*5000 + 3000*3000/999, near},
		{"FROM small a JOIN small b USING (k) WHERE a.k <> 7", 3000 * 3000 / 999, near},
	} {
		q, _ := mustOptimize(t, storedTables(), c.query)
		if rows, confidence := q.Rows(q.Root), q.Confidence(q.Root); math.Abs(rows-c.rows) > c.rows/50 || confidence != c.confidence {
			t.Errorf("%s: got %g rows (%s), want %g (%s)", c.query, rows, confidence, c.rows, c.confidence)
		}
	}
}

func TestATableOfUnknownSizeIsNotBuilt(t *testing.T) {
	for _, c := range [][2]string{{"small", "big"}, {"growing", "big"}, {"small", "unknown"}, {"small", "biased"}, {"empty", "small"}} {
		for _, from := range []string{c[0] + " a, " + c[1] + " b", c[1] + " a, " + c[0] + " b"} {
			q, _ := mustOptimize(t, storedTables(), "FROM "+from+" WHERE a.k = b.k")
			if built := q.Root.(*plan.Join).Right.(*plan.Scan).Name; built != c[0] {
				t.Errorf("FROM %s builds %s", from, built)
			}
		}
	}
}
