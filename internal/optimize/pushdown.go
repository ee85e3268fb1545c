package optimize

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
)

// pushConditions moves every condition as far down as it can go.
//
// Conditions travel in the order in which they were to be tested, as each may
// guard those after it. A column that a node's inputs lack belongs to a lateral
// join above, and is as good as a constant.
func (o *optimizer) pushConditions(root plan.Node) plan.Node {
	p := pusher{optimizer: o, wanted: map[*plan.Shared]*sharedDemand{}}
	return p.push(root, nil)
}

type pusher struct {
	*optimizer
	wanted map[*plan.Shared]*sharedDemand
}

// sharedDemand is what the readers of a With keep of its rows.
type sharedDemand struct {
	columns   []*expr.Column // The definition's.
	byReaders []expr.Expr
}

// push returns a plan for the rows of n that pass the conditions.
func (p pusher) push(n plan.Node, conditions []expr.Expr) plan.Node {
	switch n := n.(type) {
	case *plan.Filter:
		return p.push(n.Input, distinct(slices.Concat(n.Conditions, conditions)))
	case *plan.Join:
		if _, ok := asInner(n); ok {
			return p.pushIntoInnerJoins(n, conditions)
		}
		return p.pushIntoJoin(n, conditions)
	case *plan.SetOp:
		below, above := split(conditions, func(expr.Expr) bool { return true })
		for _, b := range plan.Branches(n) {
			b.Input = p.push(b.Input, simplifyConditions(renaming(n.Output, b.Columns).applyAll(below)))
		}
		return filter(n, above)
	case *plan.With:
		demand := &sharedDemand{columns: n.Definition.Columns}
		p.wanted[n.Shared] = demand
		n.Body = p.push(n.Body, conditions)
		n.Definition.Input = p.push(n.Definition.Input, simplifyConditions([]expr.Expr{anyOf(demand.byReaders)}))
		return n
	case *plan.SharedScan:
		if demand := p.wanted[n.Shared]; demand != nil {
			own := outputOf(n)
			usable := keep(conditions, func(c expr.Expr) bool { return isSafe(c) && own.covers(c) && sizeOf(c) <= maxInlinedSize })
			source := renaming(n.Output, pick(demand.columns, n.Fields))
			demand.byReaders = append(demand.byReaders, source.apply(allOf(usable)))
		}
		return filter(n, conditions)
	}
	below, above := splitAt(n, conditions)
	for _, input := range n.Inputs() {
		*input = p.push(*input, below)
	}
	return filter(n, above)
}

// split parts conditions into those that can go below a node and those that stay
// above. One that can fail does not overtake one that stays.
func split(conditions []expr.Expr, passes func(expr.Expr) bool) (below, above []expr.Expr) {
	for _, c := range conditions {
		if !expr.IsVolatile(c) && (len(above) == 0 || !expr.CanFail(c)) && passes(c) {
			below = append(below, c)
		} else {
			above = append(above, c)
		}
	}
	return below, above
}

// splitAvoiding sends below the conditions that use none of the blocked columns,
// and whatever the others imply without them.
func splitAvoiding(conditions []expr.Expr, blocked columnSet) (below, above []expr.Expr) {
	below, above = split(conditions, func(c expr.Expr) bool { return !blocked.usedBy(c) })
	return append(below, impliedWithout(above, blocked)...), above
}

// splitAt splits conditions at a node of one input, in whose terms it puts those that go below.
func splitAt(n plan.Node, conditions []expr.Expr) (below, above []expr.Expr) {
	if len(conditions) == 0 {
		return nil, nil
	}
	switch n := n.(type) {
	case *plan.Sort:
		if n.Limit == plan.NoLimit {
			return splitAvoiding(conditions, nil)
		}
	case *plan.Project:
		return splitThrough(conditions, n.Defines, columnSet{})
	case *plan.Aggregate:
		if hasGrandTotal(n) {
			break
		}
		blocked := outputOf(n)
		for i, k := range n.Keys {
			if every(n.Sets, func(set []int) bool { return slices.Contains(set, i) }) {
				delete(blocked, k.Column.ID)
			}
		}
		return splitThrough(conditions, n.Keys, blockInexact(conditions, blocked))
	case *plan.Window:
		blocked := outputOf(n)
		for _, e := range n.PartitionBy {
			if c, ok := e.(*expr.Column); ok {
				delete(blocked, c.ID)
			}
		}
		return splitAvoiding(conditions, blockInexact(conditions, blocked))
	case *plan.Unnest:
		// A row whose arrays are empty never reaches a condition above.
		own := setOf(n.Columns()[len(n.Input.Columns()):]...)
		return split(conditions, func(c expr.Expr) bool { return isSafe(c) && !own.usedBy(c) })
	}
	return nil, conditions
}

// blockInexact adds the keys whose equal values a condition might tell apart, as
// a cast to text does 0.0 and -0.0. Below the grouping, it would split a group.
func blockInexact(conditions []expr.Expr, blocked columnSet) columnSet {
	for _, c := range expr.Columns(keep(conditions, func(c expr.Expr) bool { return !isFact(c) })...) {
		if c.Of.IsFloating() || c.Of.ComparesByKey() {
			blocked.add(c)
		}
	}
	return blocked
}

// splitThrough is splitAvoiding for a node that defines columns by expressions. It adds to blocked.
func splitThrough(conditions []expr.Expr, defines []plan.Define, blocked columnSet) (below, above []expr.Expr) {
	uses := map[expr.ColumnID]int{}
	for _, c := range conditions {
		countUses(c, uses)
	}
	for _, d := range defines {
		if used := uses[d.Column.ID]; used > 0 && (expr.IsVolatile(d.Expr) || used*(sizeOf(d.Expr)-1) > maxInlinedSize) {
			blocked.add(d.Column)
		}
	}
	below, above = splitAvoiding(conditions, blocked)
	return simplifyConditions(definitions(defines).applyAll(below)), above
}
