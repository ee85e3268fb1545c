package sqltest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/scratch"
)

const (
	manyGroups = "SELECT count(*), sum(n), max(n) FROM (SELECT i % 5000, count(*) AS n FROM range(20000) r(i) GROUP BY 1)"

	// tooLarge does not fit in the least memory.
	tooLarge = "SELECT count(*), max(n) FROM (SELECT i, count(*) AS n FROM range(2500000) r(i) GROUP BY i)"
)

func wantLines(t *testing.T, o Outcome, want ...string) {
	t.Helper()
	if o.Err != nil || !slices.Equal(o.Lines(), want) {
		t.Fatalf("got %v, %v; want %v", o.Lines(), o.Err, want)
	}
}

func wantFailure(t *testing.T, db *DB, query string, parts ...string) Outcome {
	t.Helper()
	o := db.Run(patience(t), query)
	for _, part := range parts {
		if o.Err == nil || !strings.Contains(o.Err.Error(), part) {
			t.Fatalf("got %v, want an error with %q", o.Err, part)
		}
	}
	wantLines(t, db.Must("SELECT 1"), "1")
	return o
}

// operator returns the first operator of that name, from the top.
func operator(n *opstats.Node, name string) *opstats.Node {
	if n.Name == name {
		return n
	}
	for _, child := range n.Children {
		if found := operator(child, name); found != nil {
			return found
		}
	}
	return nil
}

func TestAGroupCountTriggersSpillWithAnyPartitions(t *testing.T) {
	db := Start(t, Roomy)
	if o := db.Must(manyGroups); o.Stats.Total(opstats.SpillCount) != 0 {
		t.Error("it spilled with room to spare")
	}
	for _, partitions := range []int{1, 8, 64} {
		o := db.Must(fmt.Sprintf("%s OPTION(mseAggregationSpillMaxGroups = 100, mseAggregationSpillPartitions = %d)", manyGroups, partitions))
		wantLines(t, o, "5000 | 20000 | 4")
		inner := operator(operator(o.Stats, "Aggregate").Children[0], "Aggregate")
		pages, rows, bytes := inner.Get(opstats.SpillCount), inner.Get(opstats.SpilledRows), inner.Get(opstats.SpilledBytes)
		if pages < int64(partitions+1)/2 || rows < 100 || bytes < 8*rows || inner.Get(opstats.EmittedRows) != 5000 || inner.Get(opstats.NumGroups) != 5000 {
			t.Errorf("%d partitions: spilled %d pages, %d rows, %d bytes, and emitted %d", partitions, pages, rows, bytes, inner.Get(opstats.EmittedRows))
		}
	}
}

func TestMalformedSpillOptionsFailEvenWhereUnused(t *testing.T) {
	db := Start(t, Setup{Settings: map[string]string{scratch.KeyEnabled: "false"}})
	for _, option := range []string{
		"mseAggregationSpillMaxGroups = 0", "mseAggregationSpillMaxGroups = -1", "mseAggregationSpillMaxGroups = 'many'",
		"mseAggregationSpillPartitions = 0", "mseAggregationSpillPartitions = 65", "mseAggregationSpillPartitions = 1.5",
		"numGroupsLimit = 'x'", "errorOnNumGroupsLimit = 7", "scratchLimit = -2",
	} {
		name, _, _ := strings.Cut(option, " ")
		wantFailure(t, db, "SELECT 1 OPTION("+option+")", name)
	}
}

func TestTheGate(t *testing.T) {
	db := Start(t, Setup{Memory: config.LeastMemory, Settings: map[string]string{scratch.KeyEnabled: "false"}})
	db.Must("SET mseAggregationSpillEnabled = true")
	o := db.Must(manyGroups + " OPTION(mseAggregationSpillMaxGroups = 100)")
	if wantLines(t, o, "5000 | 20000 | 4"); o.Stats.Total(opstats.SpillCount) != 0 || o.Stats.Total(opstats.SpillSkipped) == 0 {
		t.Error("it spilled, or did not say that it skipped that")
	}
	if o := wantFailure(t, db, tooLarge, scratch.KeyEnabled); o.Stats.Total(opstats.SpillSkipped) == 0 {
		t.Error("the stats do not say that spill was skipped")
	}
}

func TestBytesTriggerSpill(t *testing.T) {
	o := Start(t, Setup{Memory: config.LeastMemory}).Must(tooLarge)
	if wantLines(t, o, "2500000 | 1"); o.Stats.Total(opstats.SpilledBytes) == 0 {
		t.Error("it did not spill")
	}
}

// sorted spills about 450 KB, all of which is on disk at once.
const sorted = "(SELECT i FROM range(25000) r(i) ORDER BY i DESC OFFSET 1)"

func budgetOf(key string, bytes string) Setup {
	return Setup{Threads: 1, Settings: map[string]string{"spillway.debug.spill.always": "true", key: bytes}}
}

func TestSiblingsShareTheQuerysBudget(t *testing.T) {
	db := Start(t, budgetOf(scratch.KeyQueryBytes, "1500000"))
	db.Must("SET scratchLimit = '1GB'") // It can only lower the budget.
	one := "SELECT count(*) AS n FROM " + sorted
	// Bytes return as files go, so operators that run in turn may spill more than the budget between them.
	o := db.Must("SELECT sum(n) FROM (" + strings.Repeat(one+" UNION ALL ", 5) + one + ")")
	if wantLines(t, o, "149994"); o.Stats.Total(opstats.SpilledBytes) < 1500000 {
		t.Errorf("spilled only %d bytes", o.Stats.Total(opstats.SpilledBytes))
	}
	together := "SELECT count(*) FROM " + sorted + " a JOIN " + sorted + " b USING (i) JOIN " + sorted + " c USING (i) JOIN " + sorted + " d USING (i)"
	wantFailure(t, db, together, "disk", "1500000", scratch.KeyQueryBytes)
	wantFailure(t, db, one+" OPTION(scratchLimit = 1000)", "disk", "1000", "scratchLimit")
}

func TestQueriesShareTheProcesssBudget(t *testing.T) {
	setup := budgetOf(scratch.KeyProcessBytes, "1500000")
	setup.Settings[scratch.KeyQueryBytes] = "1500000"
	db := Start(t, setup)
	// A result that nobody reads keeps its pages, which here are on disk.
	stalled := db.Execute(t.Context(), &db.Session, "SELECT * FROM range(100000000) OPTION(maxSpilledResultSpoolingMem = '1GB')")
	for db.Store.Used() < 1_100_000 {
		if stalled.Stats.Get(opstats.EmittedRows) != 0 || t.Context().Err() != nil {
			t.Fatal("the result did not stall")
		}
	}
	second := db.Execute(t.Context(), &db.Session, "SELECT count(*) FROM "+sorted)
	if second.Next(t.Context()); second.Err() == nil || !strings.Contains(second.Err().Error(), scratch.KeyProcessBytes) {
		t.Errorf("beside another query, got %v", second.Err())
	}
	second.Close()
	stalled.Close()
	wantLines(t, db.Must("SELECT count(*) FROM "+sorted), "24999")
}

func TestASharedSpoolFailsRatherThanStalls(t *testing.T) {
	db := Start(t, Setup{Memory: config.LeastMemory, SQL: "SET scratchLimit = '100KB'"})
	wantFailure(t, db, "WITH c AS (SELECT i, i * 2 AS j FROM range(5000000) r(i)) SELECT sum(a.j + b.j) FROM c a JOIN c b USING (i)", "disk", "scratchLimit")
}

func TestNumGroupsLimitHoldsAcrossSpills(t *testing.T) {
	const hashed, ordered = "range(6000) r(i)", "(SELECT i FROM range(6000) r(i) ORDER BY i % 300 % 2)"
	for _, from := range []string{hashed, ordered} {
		for _, spill := range []string{"", "SET mseAggregationSpillMaxGroups = 7", "SET mseAggregationSpillMaxGroups = 1000; SET mseAggregationSpillPartitions = 1"} {
			t.Run("", func(t *testing.T) {
				db := Start(t, Setup{SQL: spill + "; SET numGroupsLimit = 40"})
				query := "SELECT i % 300 AS k, count(*), sum(i) - 20 * k FROM " + from + " GROUP BY i % 300 % 2, k"
				o, keys := db.Must(query), map[string]bool{}
				for _, line := range o.Lines() {
					key, values, _ := strings.Cut(line, " | ")
					if keys[key] = true; values != "20 | 57000" {
						t.Errorf("a group is incomplete: %s", line)
					}
				}
				if len(o.Rows) != 40 || len(keys) != 40 || o.Stats.Total(opstats.NumGroupsLimitReached) == 0 || o.Stats.Total(opstats.SpillCount) == 0 {
					t.Errorf("%d rows, %d keys, %d spills", len(o.Rows), len(keys), o.Stats.Total(opstats.SpillCount))
				}
				if text, _ := db.Print(t.Context(), "response", query); !strings.Contains(text, `"partialResult":true`) || !strings.Contains(text, `"numGroupsLimitReached":true`) {
					t.Errorf("the response hides the truncation: %s", text)
				}
				wantFailure(t, db, query+" OPTION(errorOnNumGroupsLimit = true)", "numGroupsLimit", "40")
				if o := db.Must(query + " OPTION(numGroupsLimit = 300, errorOnNumGroupsLimit = true)"); len(o.Rows) != 300 {
					t.Errorf("within the limit, got %d rows", len(o.Rows))
				}
			})
		}
	}
}

func TestOrderedInputKeepsItsOrderAndEmitsEarly(t *testing.T) {
	const query = "SELECT p, k, count(*) FROM (SELECT i % 7 AS p, i % 500 AS k FROM range(35000) r(i) ORDER BY p DESC) GROUP BY k, p"
	for _, setup := range Setups {
		t.Run(setup.Name, func(t *testing.T) {
			o := Start(t, setup).Must(query + " OPTION(mseAggregationSpillMaxGroups = 200)")
			for i, row := range o.Rows {
				if row[0].Int64() != int64(6-i/500) || row[2].Int64() != 10 {
					t.Fatalf("row %d is %v", i, row)
				}
			}
			if stats := operator(o.Stats, "OrderedAggregate"); len(o.Rows) != 3500 || stats.Get(opstats.SpillCount) == 0 || stats.Get(opstats.EmittedRows) != 3500 {
				t.Errorf("%d rows, %d counted, %d spills", len(o.Rows), stats.Get(opstats.EmittedRows), stats.Get(opstats.SpillCount))
			}
		})
	}
	o := Start(t, Roomy).Must("SELECT i, count(*) FROM (SELECT i FROM range(200000) r(i) ORDER BY i DESC) GROUP BY i LIMIT 1")
	if wantLines(t, o, "199999 | 1"); operator(o.Stats, "Sort").Get(opstats.EmittedRows) > 10000 {
		t.Error("the first group waited for the whole input")
	}
}

func TestDistinctWithALimitStopsEarly(t *testing.T) {
	for _, setup := range Setups {
		t.Run(setup.Name, func(t *testing.T) {
			db := Start(t, setup)
			o := db.Run(patience(t), "SELECT count(*), count(DISTINCT k) FROM (SELECT DISTINCT i % 1000 AS k FROM range(1000000000000) r(i) LIMIT 5 OFFSET 2)")
			wantLines(t, o, "5 | 5")
		})
	}
}

// Each of these is far larger than the least memory in one group, one value of a key, or one batch.
func TestLargeThingsFitTheLeastMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("large inputs are slow under the race detector")
	}
	db := Start(t, Setup{Memory: config.LeastMemory})
	for query, want := range map[string]string{
		"SELECT median(i), count(DISTINCT i) FROM range(2000001) r(i)":                                                                      "1000000.0 | 2000001",
		"SELECT max(length(s)) FROM (SELECT repeat('x', 50000 + i) AS s FROM range(3000) r(i))":                                             "52999",
		"SELECT count(DISTINCT repeat('x', 30000) || i), length(max(repeat('y', 30000 + i))) FROM range(3000) r(i)":                         "3000 | 32999",
		"SELECT sum(length(s)) FROM (SELECT repeat('x', 30000) || i AS s FROM range(3000) r(i) ORDER BY s OFFSET 2999)":                     "30003",
		"SELECT sum(length(l)) FROM (SELECT string_agg(repeat('x', 999), ',') AS l FROM range(100000) r(i) GROUP BY i % 100)":               "99999900",
		"SELECT count(*) FROM (SELECT distinctCountSmartHLL(i) AS n FROM range(4000000) r(i) GROUP BY i % 100) WHERE n > 39000":             "100",
		"SELECT count(*), sum(b.j) FROM range(3000000) a(i) JOIN (SELECT if(j % 2 = 0, 7, -j) AS k, j FROM range(2000000) r(j)) b ON i = k": "1000000 | 999999000000",
	} {
		t.Run("", func(t *testing.T) { wantLines(t, db.Run(t.Context(), query), want) })
	}
	wantFailure(t, db, "SELECT length(string_agg(repeat('x', 1000), '')) FROM range(100000)", "out of memory", "value or row", "--memory")
}
