package optimize

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/types"
)

// puller lifts correlated conditions out of a subquery. It builds new nodes, so
// the subquery is unchanged if it fails.
type puller struct {
	*optimizer
	outer columnSet
}

// pulled is an uncorrelated plan, and the conditions on its rows that make it the subquery again.
type pulled struct {
	node       plan.Node
	conditions []expr.Expr
}

func (p puller) pull(n plan.Node) (pulled, bool) {
	if !isCorrelated(n, p.outer) {
		return pulled{node: n}, true
	}
	switch n := n.(type) {
	case *plan.Filter:
		below, ok := p.pull(n.Input)
		if !ok {
			return below, false
		}
		lifted, local := p.lift(below.conditions, n.Conditions)
		return pulled{filter(below.node, local), lifted}, true
	case *plan.Join:
		return p.pullThroughJoin(n)
	case *plan.Aggregate:
		if len(n.Keys) == 0 {
			return pulled{}, false
		}
		return p.pullThroughAggregate(n)
	case *plan.Project, *plan.Sort, *plan.Unnest, *plan.Window, *plan.Limit:
		return p.pullThrough(n)
	}
	return pulled{}, false
}

// lift adds to lifted the conditions that are correlated, or that a lifted one may guard.
func (p puller) lift(lifted, conditions []expr.Expr) (_, local []expr.Expr) {
	for _, c := range conditions {
		if p.outer.usedBy(c) || len(lifted) > 0 && !isSafe(c) {
			lifted = append(lifted, c)
		} else {
			local = append(local, c)
		}
	}
	return lifted, local
}

// pullInput pulls from the input of n, provided that n can bear to see the rows that were filtered out.
func (p puller) pullInput(n plan.Node) (pulled, bool) {
	if usesAny(n, p.outer) || !allSafe(plan.Exprs(n)) {
		return pulled{}, false
	}
	return p.pull(*n.Inputs()[0])
}

func (p puller) pullThrough(n plan.Node) (pulled, bool) {
	below, ok := p.pullInput(n)
	if !ok {
		return below, false
	}
	n = plan.Copy(n)
	*n.Inputs()[0] = below.node
	switch n := n.(type) {
	case *plan.Project:
		has, local := outputOf(n), outputOf(below.node)
		missing := keep(expr.Columns(below.conditions...), func(c *expr.Column) bool { return local[c.ID] && !has[c.ID] })
		n.Defines = slices.Concat(n.Defines, passThrough(missing))
	case *plan.Sort:
		ok = n.Limit == plan.NoLimit
	case *plan.Window:
		var keys []expr.Expr
		keys, ok = p.partitionKeys(below)
		n.PartitionBy = slices.Concat(keys, n.PartitionBy)
	case *plan.Limit:
		keys, ok := p.partitionKeys(below)
		return pulled{p.limitEach(n, keys), below.conditions}, ok
	}
	return pulled{n, below.conditions}, ok
}

// correlationKey takes apart a pulled condition that picks the rows with one value of
// an expression. The key is nil, and ok true, for one that picks all rows or none.
func (p puller) correlationKey(c expr.Expr, local columnSet) (key expr.Expr, with func(expr.Expr) expr.Expr, ok bool) {
	if !local.usedBy(c) {
		return nil, nil, true
	}
	eq, ok := asEquality(c)
	if !ok || expr.IsVolatile(c) {
		return nil, nil, false
	}
	key, other := eq.Left, eq.Right
	if local.usedBy(other) {
		key, other = other, key
	}
	with = func(key expr.Expr) expr.Expr { return compare(eq.Op, other, key) }
	return key, with, !local.usedBy(other) && !p.outer.usedBy(key) && isSafe(key)
}

// partitionKeys returns expressions whose value settles which outer rows a row belongs to.
func (p puller) partitionKeys(below pulled) (keys []expr.Expr, ok bool) {
	local := outputOf(below.node)
	for _, c := range below.conditions {
		key, _, ok := p.correlationKey(c, local)
		if !ok {
			return nil, false
		}
		if key != nil {
			keys = append(keys, key)
		}
	}
	return keys, true
}

// pullThroughAggregate groups by the correlated keys too. That loses the row
// which an aggregate without keys gives for no input.
func (p puller) pullThroughAggregate(a *plan.Aggregate) (pulled, bool) {
	below, ok := p.pullInput(a)
	if !ok || a.Sets != nil {
		return below, false
	}
	grouped := &plan.Aggregate{Input: below.node, Keys: slices.Clone(a.Keys), Calls: a.Calls, SetColumn: a.SetColumn}
	local := outputOf(below.node)
	var conditions []expr.Expr
	for _, c := range below.conditions {
		key, with, ok := p.correlationKey(c, local)
		if !ok {
			return below, false
		}
		if key != nil {
			define := p.define(expr.String(key), key)
			grouped.Keys, c = append(grouped.Keys, define), with(define.Column)
		}
		conditions = append(conditions, c)
	}
	return pulled{grouped, conditions}, true
}

func (p puller) pullThroughJoin(j *plan.Join) (pulled, bool) {
	j = new(*j)
	if _, ok := asInner(j); ok {
		left, leftOK := p.pull(j.Left)
		right, rightOK := p.pull(j.Right)
		var lifted []expr.Expr
		lifted, j.On = p.lift(slices.Concat(left.conditions, right.conditions), j.On)
		j.Left, j.Right = left.node, right.node
		return pulled{j, lifted}, leftOK && rightOK
	}
	// A Single join could fail on left rows that no outer row wants.
	if j.Kind == plan.Full || j.Kind == plan.Right || j.Kind == plan.Single || isCorrelated(j.Right, p.outer) {
		return pulled{}, false
	}
	left, ok := p.pullInput(j)
	j.Left = left.node
	return pulled{j, left.conditions}, ok
}

// limitEach applies the limit to each group of rows that agree on keys, and keeps their order.
func (o *optimizer) limitEach(l *plan.Limit, keys []expr.Expr) plan.Node {
	input, order := o.takeOrder(l.Input)
	number := o.IDs.NewColumn("row_number", types.Long)
	numbered := &plan.Window{Input: input, PartitionBy: keys, OrderBy: order, Calls: []plan.WindowCall{{
		Column: number, Func: plan.RowNumber, Pos: fault.NoPos,
		Frame: plan.Frame{Unit: plan.Range, End: plan.FrameBound{Kind: plan.CurrentRow}},
	}}}
	var conditions []expr.Expr
	if l.Offset > 0 {
		conditions = append(conditions, compare(expr.Gt, number, expr.Long(l.Offset)))
	}
	if last := lastRow(l); last != plan.NoLimit {
		conditions = append(conditions, compare(expr.Le, number, expr.Long(last)))
	}
	kept := filter(numbered, conditions)
	if order == nil {
		return kept
	}
	return &plan.Sort{Input: kept, Keys: []plan.SortKey{{Expr: number}}, Limit: plan.NoLimit}
}

// takeOrder returns a plan like n without the sort that orders its rows, and that sort's keys.
func (o *optimizer) takeOrder(n plan.Node) (plan.Node, []plan.SortKey) {
	switch n := n.(type) {
	case *plan.Sort:
		if n.Limit == plan.NoLimit {
			return n.Input, n.Keys
		}
		return n, n.Keys
	case *plan.Filter:
		input, keys := o.takeOrder(n.Input)
		return filter(input, n.Conditions), keys
	case *plan.Project:
		input, keys := o.takeOrder(n.Input)
		p := &plan.Project{Input: input, Defines: slices.Clone(n.Defines)}
		keys = slices.Clone(keys)
		for i, k := range keys {
			d := o.define("order", k.Expr)
			p.Defines, keys[i].Expr = append(p.Defines, d), d.Column
		}
		return p, keys
	}
	return n, nil
}
