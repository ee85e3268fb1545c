package optimize

import (
	"reflect"
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
)

// fusion is one plan that has the rows of two, a and b. It has a's columns, and others for b's.
type fusion struct {
	node     plan.Node
	forA     []expr.Expr // The conditions that pick a's rows among those of node...
	forB     []expr.Expr // ...and b's. Both are safe.
	narrowed bool        // There are such conditions.
}

// fuser fuses two plans, and changes neither.
type fuser struct {
	*optimizer
	columns substitution // From b's columns to the fusion's.
}

// fuse works on plans that differ in what they compute and in the conditions at one place.
// With conditions at one place only, the fusion has no more rows than the two had together.
func (f fuser) fuse(a, b plan.Node) (_ fusion, ok bool) {
	a, testsA := withoutFilter(a)
	b, testsB := withoutFilter(b)
	fused, ok := f.fuseUnfiltered(a, b)
	if !ok {
		return fused, false
	}
	testsB = f.columns.applyAll(testsB)
	if sameExprs(testsA, testsB) && (allSafe(testsA) || !fused.narrowed) {
		fused.node = filter(fused.node, testsA)
		return fused, true
	}
	if fused.narrowed || !allSafe(testsA) || !allSafe(testsB) {
		return fused, false
	}
	common := keep(testsA, func(e expr.Expr) bool { return hasExpr(testsB, e) })
	own := func(e expr.Expr) bool { return !hasExpr(common, e) }
	fused.forA, fused.forB, fused.narrowed = keep(testsA, own), keep(testsB, own), true
	if !isCheap(allOf(fused.forA)) || !isCheap(allOf(fused.forB)) {
		return fused, false
	}
	if fused.forA != nil && fused.forB != nil {
		common = append(common, simplifyOr([]expr.Expr{allOf(fused.forA), allOf(fused.forB)}))
	}
	fused.node = filter(fused.node, common)
	return fused, true
}

// isCheap reports whether a condition costs less to test on every row than a scan of its own would. A scan
// tests each part only on the rows that are left. The alternatives of an OR may be from earlier fusions.
func isCheap(condition expr.Expr) bool {
	const mostNodes = 10
	if or, ok := condition.(*expr.Or); ok {
		return every(or.Args, isCheap)
	}
	return sizeOf(condition) <= mostNodes
}

func withoutFilter(n plan.Node) (plan.Node, []expr.Expr) {
	if f, ok := n.(*plan.Filter); ok {
		return f.Input, f.Conditions
	}
	return n, nil
}

func hasExpr(es []expr.Expr, e expr.Expr) bool {
	return !expr.IsVolatile(e) && slices.ContainsFunc(es, func(other expr.Expr) bool { return expr.Equal(e, other) })
}

func sameExprs(a, b []expr.Expr) bool { return !anyVolatile(a) && slices.EqualFunc(a, b, expr.Equal) }

func (f fuser) fuseUnfiltered(a, b plan.Node) (_ fusion, ok bool) {
	if reflect.TypeOf(a) != reflect.TypeOf(b) {
		return fusion{}, false
	}
	switch a := a.(type) {
	case *plan.Scan:
		return f.fuseScans(a, b.(*plan.Scan))
	case *plan.Join:
		return f.fuseJoins(a, b.(*plan.Join))
	case *plan.Project:
		return f.fuseProjects(a, b.(*plan.Project))
	case *plan.Aggregate:
		return f.fuseAggregates(a, b.(*plan.Aggregate))
	}
	return fusion{}, false
}

func (f fuser) fuseScans(a, b *plan.Scan) (_ fusion, ok bool) {
	if !reflect.ValueOf(a.Table).Comparable() || a.Table != b.Table {
		return fusion{}, false
	}
	both := new(*a)
	for i, column := range b.Read {
		at := slices.Index(both.Fields, b.Fields[i])
		if at < 0 {
			at, both.Fields, both.Read = len(both.Read), append(slices.Clip(both.Fields), b.Fields[i]), appendColumns(both.Read, f.twin(column))
		}
		f.columns[column.ID] = both.Read[at]
	}
	both.Output = slices.Clone(both.Read)
	return fusion{node: both}, true
}

func (f fuser) fuseJoins(a, b *plan.Join) (_ fusion, ok bool) {
	plain := func(j *plan.Join) bool { return j.AsOf == nil && j.Mark == nil && j.Kind != plan.Single }
	if a.Kind != b.Kind || !plain(a) || !plain(b) {
		return fusion{}, false
	}
	left, ok := f.fuse(a.Left, b.Left)
	if !ok || left.narrowed && (a.Kind == plan.Full || a.Kind == plan.Right) {
		return fusion{}, false
	}
	right, ok := f.fuse(a.Right, b.Right)
	if !ok || right.narrowed && (left.narrowed || a.Kind != plan.Inner) || !sameExprs(a.On, f.columns.applyAll(b.On)) {
		return fusion{}, false
	}
	both := new(*a)
	both.Left, both.Right = left.node, right.node
	if right.narrowed {
		left = right
	}
	left.node = both
	return left, !left.narrowed || allSafe(a.On)
}

func (f fuser) fuseProjects(a, b *plan.Project) (_ fusion, ok bool) {
	fused, ok := f.fuse(a.Input, b.Input)
	if computed := slices.Concat(plan.Exprs(a), plan.Exprs(b)); !ok || anyVolatile(computed) || fused.narrowed && !allSafe(computed) {
		return fused, false
	}
	both := extend(fused.node, a.Defines...)
	defines := slices.Clone(a.Defines)
	for _, d := range b.Defines {
		if !d.PassesThrough() {
			e := f.columns.apply(d.Expr)
			at := slices.IndexFunc(defines, func(other plan.Define) bool { return expr.Equal(e, other.Expr) })
			if at < 0 {
				at, defines = len(defines), append(defines, f.define(d.Column.Name, e))
				both = extend(fused.node, defines...)
			}
			f.columns[d.Column.ID] = defines[at].Column
		}
	}
	fused.node = both
	return fused, true
}

// fuseAggregates takes aggregations of the same rows by the same keys or, if they have no keys, of different rows.
func (f fuser) fuseAggregates(a, b *plan.Aggregate) (_ fusion, ok bool) {
	if a.Sets != nil || b.Sets != nil || a.SetColumn != nil || b.SetColumn != nil || len(a.Keys) != len(b.Keys) {
		return fusion{}, false
	}
	input, ok := f.fuse(a.Input, b.Input)
	exprs := slices.Concat(plan.Exprs(a), plan.Exprs(b))
	if !ok || anyVolatile(exprs) || input.narrowed && (!isGlobal(a) || !allSafe(exprs)) {
		return fusion{}, false
	}
	other := plan.Copy(b).(*plan.Aggregate)
	plan.MapExprs(other, f.columns.apply)
	for i, k := range other.Keys {
		if !expr.Equal(a.Keys[i].Expr, k.Expr) {
			return fusion{}, false
		}
		f.columns[k.Column.ID] = a.Keys[i].Column
	}
	both := &plan.Aggregate{Input: input.node, Keys: a.Keys}
	for _, call := range a.Calls {
		both.Calls = append(both.Calls, restricted(call, input.forA))
	}
	for _, call := range other.Calls {
		call, column := restricted(call, input.forB), call.Column
		at := slices.IndexFunc(both.Calls, func(known plan.AggregateCall) bool { return sameCall(known, call) })
		if at < 0 {
			call.Column = f.twin(column)
			at, both.Calls = len(both.Calls), append(both.Calls, call)
		}
		f.columns[column.ID] = both.Calls[at].Column
	}
	return fusion{node: both}, true
}

// restricted returns call for only the rows that pass the conditions.
func restricted(call plan.AggregateCall, conditions []expr.Expr) plan.AggregateCall {
	switch {
	case conditions == nil:
	case call.Filter == nil:
		call.Filter = allOf(conditions)
	default:
		// The filter of a call that was fused before picks fewer rows than the OR that it is part of.
		own := conjuncts(call.Filter)
		call.Filter = allOf(slices.Concat(own, keep(conditions, func(c expr.Expr) bool { return !impliesAny(own, c) })))
	}
	return call
}

// impliesAny reports whether c is among the known conditions, or is an OR of which one alternative is.
func impliesAny(known []expr.Expr, c expr.Expr) bool {
	or, ok := c.(*expr.Or)
	return hasExpr(known, c) || ok && slices.ContainsFunc(or.Args, func(arg expr.Expr) bool {
		return every(conjuncts(arg), func(e expr.Expr) bool { return impliesAny(known, e) })
	})
}
