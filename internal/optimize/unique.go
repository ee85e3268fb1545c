package optimize

import (
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
)

// isUnique reports whether it is certain that no two rows of n agree on all the given columns.
func isUnique(n plan.Node, on columnSet) bool {
	switch n := n.(type) {
	case *plan.Values:
		return len(n.Rows) <= 1
	case *plan.Aggregate:
		return n.Sets == nil && every(n.Keys, func(k plan.Define) bool { return on[k.Column.ID] || isConst(k.Expr) })
	case *plan.Project:
		below := columnSet{}
		for _, d := range n.Defines {
			if c, ok := d.Expr.(*expr.Column); ok && on[d.Column.ID] {
				below.add(c)
			}
		}
		return isUnique(n.Input, below)
	case *plan.Limit:
		return n.Count == 1 || isUnique(n.Input, on)
	case *plan.Filter, *plan.Sort, *plan.Window:
		return isUnique(*n.Inputs()[0], on)
	case *plan.With:
		return isUnique(n.Body, on)
	case *plan.Join:
		return n.Kind != plan.Full && matchesOnce(n) && isUnique(n.Left, on)
	}
	return false
}

// matchesOnce reports whether j outputs each left row at most once.
func matchesOnce(j *plan.Join) bool {
	switch j.Kind {
	case plan.Single, plan.Semi, plan.Anti, plan.Mark:
		return true
	case plan.Inner, plan.Left:
		return j.AsOf != nil || hasUniqueKeys(j)
	}
	return false
}

// hasUniqueKeys reports whether at most one right row of j can match a left row.
func hasUniqueKeys(j *plan.Join) bool {
	keys := columnSet{}
	for _, pair := range keyPairs(j.On, outputOf(j.Left), outputOf(j.Right)) {
		if c, ok := pair.right.(*expr.Column); ok {
			keys.add(c)
		}
	}
	return isUnique(j.Right, keys)
}

// hasOneRow reports whether n certainly outputs exactly one row.
func hasOneRow(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Values:
		return len(n.Rows) == 1
	case *plan.Aggregate:
		return isGlobal(n)
	case *plan.Project, *plan.Window:
		return hasOneRow(*n.Inputs()[0])
	case *plan.Sort:
		return n.Limit != 0 && hasOneRow(n.Input)
	case *plan.Limit:
		return n.Offset == 0 && n.Count != 0 && hasOneRow(n.Input)
	case *plan.With:
		return hasOneRow(n.Body)
	case *plan.Join:
		switch n.Kind {
		case plan.Single, plan.Mark:
			return hasOneRow(n.Left)
		case plan.Left:
			return hasOneRow(n.Left) && hasUniqueKeys(n)
		case plan.Inner:
			return len(n.On) == 0 && n.AsOf == nil && hasOneRow(n.Left) && hasOneRow(n.Right)
		}
	}
	return false
}
