package optimize

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/plan"
)

// strengthenJoins makes an outer join inner on each side whose padded rows a condition above would drop.
func (o *optimizer) strengthenJoins(root plan.Node) plan.Node {
	strengthen(root, nil)
	return root
}

// strengthen takes conditions without which a row of n cannot reach the result.
func strengthen(n plan.Node, required []expr.Expr) {
	switch n := n.(type) {
	case *plan.Filter:
		strengthen(n.Input, slices.Concat(required, n.Conditions))
	case *plan.Project:
		strengthen(n.Input, requiredThrough(n.Defines, required))
	case *plan.Aggregate:
		if n.Sets != nil {
			required = nil
		}
		strengthen(n.Input, requiredThrough(n.Keys, required))
	case *plan.Join:
		strengthenJoin(n, required)
	default:
		for _, input := range n.Inputs() {
			strengthen(*input, nil)
		}
	}
}

func requiredThrough(defines []plan.Define, required []expr.Expr) (below []expr.Expr) {
	if len(required) == 0 {
		return nil
	}
	for _, d := range defines {
		if anyRejectsNulls(required, setOf(d.Column)) {
			below = append(below, &expr.IsNull{Arg: d.Expr, Negated: true})
		}
	}
	return below
}

func strengthenJoin(j *plan.Join, required []expr.Expr) {
	if j.Kind == plan.Full {
		switch {
		case anyRejectsNulls(required, outputOf(j.Left)):
			j.Kind = plan.Left
		case anyRejectsNulls(required, outputOf(j.Right)):
			j.Kind, j.Left, j.Right = plan.Left, j.Right, j.Left
		}
	}
	if j.Kind == plan.Left && anyRejectsNulls(required, outputOf(j.Right)) {
		j.Kind = plan.Inner
	}
	toLeft, toRight := required, j.On
	switch {
	case j.Kind == plan.Full:
		toLeft, toRight = nil, nil
	case j.Kind == plan.Inner && j.AsOf == nil:
		toLeft = slices.Concat(required, j.On)
		toRight = toLeft
	case j.Kind == plan.Semi:
		toLeft = slices.Concat(required, j.On)
	}
	strengthen(j.Left, toLeft)
	strengthen(j.Right, toRight)
}

func anyRejectsNulls(conditions []expr.Expr, nulls columnSet) bool {
	return slices.ContainsFunc(conditions, func(c expr.Expr) bool { return rejectsNulls(c, nulls) })
}

// rejectsNulls reports whether c cannot be true when all the given columns are NULL.
func rejectsNulls(c expr.Expr, nulls columnSet) bool {
	switch c := c.(type) {
	case *expr.And:
		return anyRejectsNulls(c.Args, nulls)
	case *expr.Or:
		return every(c.Args, func(arg expr.Expr) bool { return rejectsNulls(arg, nulls) })
	case *expr.IsNull:
		return c.Negated && isNullWith(c.Arg, nulls)
	}
	return isNullWith(c, nulls)
}

// isNullWith reports whether e must be NULL when all the given columns are.
func isNullWith(e expr.Expr, nulls columnSet) bool {
	isNull := func(e expr.Expr) bool { return isNullWith(e, nulls) }
	switch e := e.(type) {
	case *expr.Column:
		return nulls[e.ID]
	case *expr.Const:
		return e.Value.Null
	case *expr.Call:
		return e.Fn.Nulls != function.SeesNulls && slices.ContainsFunc(e.Args, isNull)
	case *expr.Compare:
		return e.Op < expr.NotDistinct && (isNull(e.Left) || isNull(e.Right))
	case *expr.In:
		return len(e.Values) > 0 && isNull(e.Arg)
	case *expr.Cast, *expr.Not, *expr.And, *expr.Or, *expr.Coalesce:
		return every(expr.Children(e), isNull)
	case *expr.Case:
		return isNull(e.Else) && every(e.Whens, func(w expr.When) bool { return isNull(w.Then) || rejectsNulls(w.If, nulls) })
	}
	return false
}
