package optimize

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
)

// relaxSubqueryJoins replaces Single and Mark joins with cheaper ones that give the same rows.
func (o *optimizer) relaxSubqueryJoins(root plan.Node) plan.Node {
	threeValued := o.usedAsValues(root)
	return bottomUp(root, func(n plan.Node) plan.Node {
		j, ok := n.(*plan.Join)
		if !ok {
			return n
		}
		relaxSingle(j)
		switch {
		case j.Kind == plan.Single && len(j.On) == 0 && !hasOneRow(j.Left):
			// The value is the same for every left row, so it is found once and can join early.
			j.Right = &plan.Join{Kind: plan.Single, Left: oneRow(), Right: &plan.Limit{Input: j.Right, Count: 2}, Pos: j.Pos}
			j.Kind = plan.Inner
		case j.Kind == plan.Mark && j.Test != nil && !threeValued[j.Mark.ID]:
			j.On, j.Test = simplifyConditions(append(slices.Clip(j.On), j.Test)), nil
		}
		return j
	})
}

func isDistinct(a *plan.Aggregate) bool {
	return len(a.Calls) == 0 && a.Sets == nil && a.SetColumn == nil && len(a.Keys) > 0
}

// relaxSingle drops the check for a second match, and the padding for none, where they cannot happen.
func relaxSingle(j *plan.Join) {
	if j.Kind == plan.Single && hasUniqueKeys(j) {
		j.Kind = plan.Left
	}
	if j.Kind == plan.Left && len(j.On) == 0 && j.AsOf == nil && hasOneRow(j.Right) {
		j.Kind = plan.Inner
	}
}

// usedAsValues returns the columns that are used somewhere that tells NULL from false.
func (o *optimizer) usedAsValues(root plan.Node) columnSet {
	used := setOf(o.Output...)
	var visit func(e expr.Expr, asCondition bool)
	visit = func(e expr.Expr, asCondition bool) {
		switch e := e.(type) {
		case *expr.Column:
			if !asCondition {
				used.add(e)
			}
			return
		case *expr.Case:
			for _, w := range e.Whens {
				visit(w.If, true)
				visit(w.Then, asCondition)
			}
			visit(e.Else, asCondition)
			return
		case *expr.And, *expr.Or:
		default:
			asCondition = false
		}
		for _, child := range expr.Children(e) {
			visit(child, asCondition)
		}
	}
	plan.Walk(root, func(n plan.Node) {
		exprs := plan.Exprs(n)
		if p, ok := n.(*plan.Project); ok {
			exprs = plan.Exprs(&plan.Project{Defines: keep(p.Defines, func(d plan.Define) bool { return !d.PassesThrough() })})
		}
		_, isFilter := n.(*plan.Filter)
		for _, e := range exprs {
			visit(e, isFilter)
		}
		for _, b := range plan.Branches(n) {
			used.add(b.Columns...)
		}
	})
	return used
}
