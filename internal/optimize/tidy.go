package optimize

import (
	"math"
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
)

// tidy simplifies every expression, removes nodes that do nothing, and spreads
// empty relations upward. It also turns right joins into left ones, so that no
// rule meets them before the build sides are chosen.
func (o *optimizer) tidy(root plan.Node) plan.Node { return bottomUp(root, tidyNode) }

func tidyNode(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Filter:
		n.Conditions = simplifyConditions(n.Conditions)
		if isEmpty(n.Input) || slices.ContainsFunc(n.Conditions, isNeverTrue) {
			return noRows(n)
		}
		return filter(n.Input, n.Conditions)
	case *plan.Join:
		return tidyJoin(n)
	case *plan.SetOp:
		return tidyUnion(n)
	case *plan.With:
		if isEmpty(n.Body) {
			return n.Body
		}
		return n
	case *plan.Recursive:
		return n
	}
	plan.MapExprs(n, simplify)
	if a, ok := n.(*plan.Aggregate); ok {
		return tidyAggregate(a)
	}
	if inputs := n.Inputs(); len(inputs) == 1 && isEmpty(*inputs[0]) {
		return noRows(n)
	}
	switch n := n.(type) {
	case *plan.Sort:
		n.Keys = usefulKeys(n.Keys)
		if len(n.Keys) == 0 && n.Limit == plan.NoLimit {
			return n.Input
		}
	case *plan.Limit:
		return tidyLimit(n)
	}
	return n
}

// usefulKeys drops the sort keys that cannot break a tie.
func usefulKeys(keys []plan.SortKey) []plan.SortKey {
	seen := map[string]bool{}
	return keep(keys, func(k plan.SortKey) bool {
		key := expr.Key(k.Expr)
		repeated := seen[key] && !expr.IsVolatile(k.Expr)
		seen[key] = true
		return !repeated && !isConst(k.Expr)
	})
}

func tidyAggregate(a *plan.Aggregate) plan.Node {
	if isEmpty(a.Input) && !hasGrandTotal(a) {
		return noRows(a)
	}
	for i := range a.Calls {
		call := &a.Calls[i]
		call.Distinct = call.Distinct && !call.Fn.IgnoresDuplicates
		if call.Filter != nil && isTrue(call.Filter) {
			call.Filter = nil
		}
	}
	if len(a.Calls) > 0 || a.Sets != nil || a.SetColumn != nil {
		return a
	}
	if isGlobal(a) {
		return oneRow()
	}
	keys := columnSet{}
	for _, k := range a.Keys {
		if c, ok := k.Expr.(*expr.Column); ok {
			keys.add(c)
		}
	}
	if isUnique(a.Input, keys) {
		return &plan.Project{Input: a.Input, Defines: a.Keys}
	}
	return a
}

// lastRow returns how many of its input's rows the limit needs, or NoLimit.
func lastRow(l *plan.Limit) int64 {
	if l.Count == plan.NoLimit || l.Count > math.MaxInt64-l.Offset {
		return plan.NoLimit
	}
	return l.Offset + l.Count
}

// tidyLimit sinks a limit below projections, to where a sort may be.
func tidyLimit(l *plan.Limit) plan.Node {
	if l.Count == 0 {
		return noRows(l)
	}
	if l.Count == plan.NoLimit && l.Offset == 0 {
		return l.Input
	}
	if p, ok := l.Input.(*plan.Project); ok {
		l.Input = p.Input
		p.Input = tidyLimit(l)
		return p
	}
	return l
}

func tidyUnion(u *plan.SetOp) plan.Node {
	var branches []plan.Branch
	for _, b := range u.Branches {
		inner, nested := b.Input.(*plan.SetOp)
		switch {
		case isEmpty(b.Input):
		case nested:
			for _, innerBranch := range inner.Branches {
				source := renaming(inner.Output, innerBranch.Columns)
				flat := plan.Branch{Input: innerBranch.Input}
				for _, c := range b.Columns {
					flat.Columns = append(flat.Columns, source.column(c))
				}
				branches = append(branches, flat)
			}
		default:
			branches = append(branches, b)
		}
	}
	switch len(branches) {
	case 0:
		return noRows(u)
	case 1:
		return &plan.Project{Input: branches[0].Input, Defines: assign(u.Output, branches[0].Columns)}
	}
	u.Branches = branches
	return u
}

func tidyJoin(j *plan.Join) plan.Node {
	if j.Kind == plan.Right && !j.Lateral {
		j.Kind, j.Left, j.Right = plan.Left, j.Right, j.Left
	}
	j.On = simplifyConditions(j.On)
	if j.Test != nil {
		j.Test = simplify(j.Test)
	}
	if j.Kind == plan.Full {
		switch {
		case isEmpty(j.Left):
			return withNulls(j.Right, j.Left.Columns())
		case isEmpty(j.Right):
			return withNulls(j.Left, j.Right.Columns())
		}
		return j
	}
	switch {
	case j.Kind == plan.Right:
	case isEmpty(j.Left):
		return noRows(j)
	case isEmpty(j.Right) || slices.ContainsFunc(j.On, isNeverTrue):
		return withoutMatches(j)
	case j.Kind == plan.Inner && isUnit(j.Left) && j.AsOf == nil:
		return filter(j.Right, j.On)
	case j.Kind == plan.Inner && isUnit(j.Right) && j.AsOf == nil:
		return filter(j.Left, j.On)
	}
	return j
}

// isUnit reports whether n is one row of no columns.
func isUnit(n plan.Node) bool {
	v, ok := n.(*plan.Values)
	return ok && len(v.Rows) == 1 && len(v.Output) == 0
}

// withoutMatches returns what j outputs when no left row has a match.
func withoutMatches(j *plan.Join) plan.Node {
	switch j.Kind {
	case plan.Anti:
		return j.Left
	case plan.Left, plan.Single:
		return withNulls(j.Left, j.Right.Columns())
	case plan.Mark:
		return extend(j.Left, plan.Define{Column: j.Mark, Expr: expr.Bool(false)})
	}
	return noRows(j)
}
