package optimize

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/plan"
)

func shop() catalog {
	return catalog{
		"sales":     newTable(10_000_000, "customer LONG 100000", "item LONG 20000", "day DATE", "units INT 50", "note STRING"),
		"customers": newTable(100_000, "id LONG 100000", "country LONG 50", "name STRING", "tags LONG[]"),
		"items":     newTable(20_000, "id LONG 20000", "brand LONG 1000", "size INT 10"),
		"countries": newTable(50, "id LONG 50", "name STRING"),
		"uncounted": newTable(0, "id LONG"),
	}
}

func mustOptimize(t *testing.T, c catalog, text string) (*plan.Query, *Estimates) {
	t.Helper()
	q, err := bindText(c, text)
	if err != nil {
		t.Fatal(err)
	}
	estimates, err := optimizeChecked(q)
	if err != nil {
		t.Fatal(err)
	}
	return q, estimates
}

// TestPlans compares plans with those in testdata. The -rewrite flag updates them.
func TestPlans(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			q, estimates := mustOptimize(t, shop(), d.Input)
			if d.Cmd == "rows" {
				return fmt.Sprintf("%.0f", estimates.Rows(q.Root))
			}
			return plan.Format(q.Root)
		})
	})
}

func TestWideJoinsHaveNoCrossProduct(t *testing.T) {
	shapes := map[string]func(i int) string{
		"chain":   func(i int) string { return fmt.Sprintf("t%d.next = t%d.id", i-1, i) },
		"star":    func(i int) string { return fmt.Sprintf("t0.next + %d = t%d.id", i, i) },
		"one key": func(i int) string { return fmt.Sprintf("t0.id = t%d.id", i) },
	}
	for name, condition := range shapes {
		for _, count := range []int{maxExhaustive, maxRelations, maxRelations + 9} {
			c := catalog{"t0": newTable(1_000_000, "id LONG", "next LONG")}
			tables, conditions := []string{"t0"}, []string{}
			for i := 1; i < count; i++ {
				tables, conditions = append(tables, fmt.Sprint("t", i)), append(conditions, condition(i))
				c[tables[i]] = newTable(int64(1+i*7919%100)*1000, "id LONG", "next LONG")
			}
			q, estimates := mustOptimize(t, c, "SELECT count(*) FROM "+strings.Join(tables, ", ")+" WHERE "+strings.Join(conditions, " AND "))
			joins := 0
			plan.Walk(q.Root, func(n plan.Node) {
				if j, ok := n.(*plan.Join); ok && len(keyPairs(j.On, outputOf(j.Left), outputOf(j.Right))) > 0 {
					joins++
				}
				if rows := estimates.Rows(n); !(rows >= 1 && rows <= maxRows) {
					t.Errorf("%s of %d: a node expects %g rows", name, count, rows)
				}
			})
			if joins != count-1 {
				t.Errorf("%s of %d: %d joins have keys", name, count, joins)
			}
		}
	}
}

func TestTooManyJoinsAreRefused(t *testing.T) {
	q, err := bindText(shop(), "SELECT id"+strings.Repeat(", (SELECT id)", MaxJoinDepth+1)+" FROM items")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Query(q); fault.CodeOf(err) != fault.ResourceLimit {
		t.Errorf("got %v, want the limit's error", err)
	}
}

func TestNestedProjectionsDoNotMultiply(t *testing.T) {
	const depth = 60
	query := "SELECT id AS x FROM items"
	for range depth {
		query = "SELECT CASE WHEN x > 5 THEN x ELSE x + x END AS x FROM (" + query + ")"
	}
	q, _ := mustOptimize(t, shop(), "SELECT * FROM ("+query+") WHERE x > 1")
	size := 0
	plan.Walk(q.Root, func(n plan.Node) {
		for _, e := range plan.Exprs(n) {
			size += sizeOf(e)
		}
	})
	if size > depth*maxInlinedSize {
		t.Errorf("the plan's expressions have %d nodes", size)
	}
}
