package optimize

import (
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
)

// dropSorts removes the sorts whose order nothing can observe.
func (o *optimizer) dropSorts(root plan.Node) plan.Node { return dropUnobserved(root, true) }

func dropUnobserved(n plan.Node, observed bool) plan.Node {
	if s, ok := n.(*plan.Sort); ok && !observed && s.Limit == plan.NoLimit {
		return dropUnobserved(s.Input, false)
	}
	for i, input := range n.Inputs() {
		*input = dropUnobserved(*input, observesOrder(n, i, observed))
	}
	return n
}

// observesOrder reports whether the order of n's input matters, given whether that of its output does.
func observesOrder(n plan.Node, input int, observed bool) bool {
	switch n := n.(type) {
	case *plan.Sort:
		return false
	case *plan.Limit, *plan.Aggregate, *plan.Recursive:
		return true
	case *plan.Window:
		return len(n.OrderBy) == 0
	case *plan.With:
		return observed || input == 0
	case *plan.Join:
		// A subquery in a SELECT list or WHERE clause is no reason to lose the order.
		return observed && input == 0 && matchesOnce(n)
	}
	return observed
}

// pushLimits tells sorts, windows, unions and existence tests how few rows are wanted of them.
func (o *optimizer) pushLimits(root plan.Node) plan.Node {
	plan.Walk(root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Limit:
			if rows := lastRow(n); rows != plan.NoLimit {
				wantOnly(n.Input, rows)
			}
		case *plan.Filter:
			if w, ok := n.Input.(*plan.Window); ok {
				w.TopN = topN(w, n.Conditions)
			}
		case *plan.Join:
			testsExistence := n.Kind == plan.Semi || n.Kind == plan.Anti || n.Kind == plan.Mark
			if testsExistence && len(n.On) == 0 && n.Test == nil && !isUnique(n.Right, nil) {
				n.Right = &plan.Limit{Input: n.Right, Count: 1}
			}
		}
	})
	return root
}

// wantOnly tells n that only its first rows will be read.
func wantOnly(n plan.Node, rows int64) {
	switch n := n.(type) {
	case *plan.Project:
		wantOnly(n.Input, rows)
	case *plan.With:
		wantOnly(n.Body, rows)
	case *plan.Sort:
		if n.Limit == plan.NoLimit || rows < n.Limit {
			n.Limit = rows
		}
	case *plan.SetOp:
		for _, b := range n.Branches {
			wantOnly(b.Input, rows)
		}
	}
}

// topN returns the highest rank that can pass the conditions, or zero if any can.
func topN(w *plan.Window, conditions []expr.Expr) (top int64) {
	if len(w.Calls) != 1 || w.Calls[0].Func != plan.RowNumber && w.Calls[0].Func != plan.Rank {
		return 0
	}
	for _, c := range conditions {
		cmp, ok := c.(*expr.Compare)
		if !ok || !isColumn(cmp.Left, w.Calls[0].Column) {
			continue
		}
		bound, ok := cmp.Right.(*expr.Const)
		if !ok || bound.Value.Null || cmp.Op != expr.Eq && cmp.Op != expr.Le && cmp.Op != expr.Lt {
			continue
		}
		last := max(bound.Value.Int64(), 1)
		if cmp.Op == expr.Lt && last > 1 {
			last--
		}
		if top == 0 || last < top {
			top = last
		}
	}
	return top
}
