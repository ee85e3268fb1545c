package optimize

import (
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/types"
)

// repeatSteps are the sizes of the pieces into which a row's repeats are cut, in
// turn, so that no step builds a long array.
var repeatSteps = []int64{1 << 14, 1 << 7}

// lowerSetOps expresses every set operation as a grouping of a UNION ALL.
func (o *optimizer) lowerSetOps(root plan.Node) plan.Node {
	return bottomUp(root, func(n plan.Node) plan.Node {
		s, ok := n.(*plan.SetOp)
		if !ok || s.Kind == plan.Union && s.All {
			return n
		}
		union := &plan.SetOp{Kind: plan.Union, All: true, Branches: s.Branches, Output: o.twins(s.Output)}
		groups := &plan.Aggregate{Input: union, Keys: assign(s.Output, union.Output)}
		if s.Kind == plan.Union {
			return groups
		}
		counts := o.countByBranch(s.Kind, union, groups)
		var conditions []expr.Expr
		switch {
		case s.Kind == plan.Intersect:
			for _, count := range counts {
				conditions = append(conditions, compare(expr.Gt, count, expr.Long(0)))
			}
		case s.All:
			conditions = []expr.Expr{compare(expr.Gt, counts[0], counts[1])}
		default:
			conditions = []expr.Expr{compare(expr.Eq, counts[1], expr.Long(0))}
		}
		kept := filter(groups, conditions)
		switch {
		case !s.All:
			return kept
		case s.Kind == plan.Intersect:
			return o.repeat(kept, o.call("least", counts...))
		}
		return o.repeat(kept, o.call("-", counts...))
	})
}

// countByBranch makes groups count its rows from each branch of union. For
// EXCEPT, all branches after the first count as one.
func (o *optimizer) countByBranch(kind plan.SetKind, union *plan.SetOp, groups *plan.Aggregate) (counts []expr.Expr) {
	tag := o.IDs.NewColumn("branch", types.Int)
	union.Output = append(union.Output, tag)
	for i, b := range plan.Branches(union) {
		number := i
		if kind == plan.Except {
			number = min(i, 1)
		}
		tagged := o.define(tag.Name, expr.Int(int32(number)))
		b.Input, b.Columns = extend(b.Input, tagged), appendColumns(b.Columns, tagged.Column)
		if number == i {
			count := o.countWhere(compare(expr.Eq, tag, tagged.Expr))
			groups.Calls, counts = append(groups.Calls, count), append(counts, count.Column)
		}
	}
	return counts
}

// appendColumns leaves the original slice alone, as another node may hold it.
func appendColumns(columns []*expr.Column, more ...*expr.Column) []*expr.Column {
	return append(columns[:len(columns):len(columns)], more...)
}

func (o *optimizer) countWhere(condition expr.Expr) plan.AggregateCall {
	count := o.aggregateCall("count")
	count.Filter = condition
	return count
}

// repeat outputs each row of n as many times as a positive LONG says.
func (o *optimizer) repeat(n plan.Node, times expr.Expr) plan.Node {
	unnestRange := func(length expr.Expr) *expr.Column {
		piece := o.IDs.NewColumn("piece", types.Long)
		n = &plan.Unnest{Input: n, Arrays: []plan.Define{{Column: piece, Expr: o.call("range", length)}}}
		return piece
	}
	for _, step := range repeatSteps {
		size := expr.Long(step)
		piece := unnestRange(o.call("//", o.call("+", times, expr.Long(step-1)), size))
		share := o.define("repeats", o.call("least", size, o.call("-", times, o.call("*", piece, size))))
		n, times = extend(n, share), share.Column
	}
	unnestRange(times)
	return n
}
