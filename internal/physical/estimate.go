package physical

import (
	"math"
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/tablestats"
)

// rowsOf returns the estimated rows of n, kept low enough to multiply by a width.
func rowsOf(q *plan.Query, n plan.Node) int64 {
	const most = 1 << 36
	if q.Rows == nil {
		return most
	}
	return int64(min(q.Rows(n), most))
}

// noteEstimate gives the operator that outputs the rows of n what the planner expects of them.
func (b *builder) noteEstimate(stats *opstats.Node, n plan.Node) {
	if b.query.Confidence == nil || b.query.Confidence(n) == tablestats.Absent {
		return
	}
	const most = 1 << 62
	for stats != nil && stats.Confidence == "" {
		stats.EstimatedRows, stats.Confidence = int64(min(math.Round(b.query.Rows(n)), most)), b.query.Confidence(n).String()
		if stats.Type != "TRANSFORM" {
			return
		}
		stats = stats.Children[0]
	}
}

// widthOf returns the estimated bytes of a row.
func widthOf(q *plan.Query, columns []*expr.Column) int64 {
	const widest = 1 << 20
	width := 0.0
	for _, c := range columns {
		if q.Width == nil {
			width += float64(c.Of.Width())
		} else {
			width += q.Width(c)
		}
	}
	return int64(min(max(width, 1), widest))
}

// stateBytes estimates all that the operators of q keep beyond a batch.
func stateBytes(q *plan.Query) (total int64) {
	bytesOf := func(n plan.Node) int64 { return rowsOf(q, n) * widthOf(q, n.Columns()) }
	plan.Walk(q.Root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Aggregate:
			total += bytesOf(n)
			if slices.ContainsFunc(n.Calls, func(c plan.AggregateCall) bool { return c.Distinct || c.Fn.Gatherer != nil }) {
				total += bytesOf(n.Input)
			}
		case *plan.Join:
			total += bytesOf(n.Right)
		case *plan.With:
			total += bytesOf(n.Definition.Input)
		case *plan.Sort, *plan.Window, *plan.Recursive:
			total += bytesOf(n)
		}
		total = min(total, 1<<62)
	})
	return total
}
