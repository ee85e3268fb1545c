package physical

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/types"
)

// rowsOf returns the estimated rows of n, kept low enough to multiply by a width.
func rowsOf(q *plan.Query, n plan.Node) int64 {
	const most = 1 << 36
	if q.Rows == nil {
		return most
	}
	return int64(min(q.Rows(n), most))
}

func widthOf(columns []*expr.Column) (width int64) {
	const usualString = 16
	for _, c := range columns {
		if width += int64(c.Of.Width()); c.Of.Storage() == types.StoreView {
			width += usualString
		}
	}
	return max(width, 1)
}

// stateBytes estimates all that the operators of q keep beyond a batch.
func stateBytes(q *plan.Query) (total int64) {
	bytesOf := func(n plan.Node) int64 { return rowsOf(q, n) * widthOf(n.Columns()) }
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
	})
	return total
}
