package optimize

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/types"
)

// The widest rows of an IN that are worth a join for each subset of their items, and two for each item.
const (
	maxSubsetItems = 4
	maxHashedItems = 16
)

// hashQuantifiers rewrites the joins of IN, ANY, ALL and EXISTS that would try every pair of rows.
func (o *optimizer) hashQuantifiers(root plan.Node) plan.Node {
	return bottomUp(root, func(n plan.Node) plan.Node {
		j, ok := n.(*plan.Join)
		if !ok || j.Kind != plan.Mark && j.Kind != plan.Semi && j.Kind != plan.Anti || anyVolatile(plan.Exprs(j)) {
			return n
		}
		if j.Test == nil {
			if len(j.On) == 1 {
				j.On[0] = o.testExtremes(j, j.On[0], nil)
			}
			return j
		}
		if items := rowEqualities(j); len(items) > 1 || len(items) == 1 && len(j.On) > 0 {
			return o.splitByNulls(j, items)
		}
		j.Test = o.testExtremes(j, j.Test, j.On)
		return j
	})
}

// across returns e as a comparison of something that uses only j's left side with something that uses only its right.
func across(j *plan.Join, e expr.Expr) (expr.Compare, bool) {
	c, ok := e.(*expr.Compare)
	if !ok {
		return expr.Compare{}, false
	}
	right := outputOf(j.Right)
	for _, way := range []expr.Compare{*c, {Op: c.Op.Mirror(), Left: c.Right, Right: c.Left}} {
		if !right.usedBy(way.Left) && right.covers(way.Right) {
			return way, true
		}
	}
	return expr.Compare{}, false
}

// testExtremes cuts j's right side down to the least and greatest values that an inequality
// can meet under the equalities on, which it changes in place. It returns the test that then applies.
func (o *optimizer) testExtremes(j *plan.Join, test expr.Expr, on []expr.Expr) expr.Expr {
	c, ok := across(j, test)
	if !ok || c.Op == expr.Eq || c.Op >= expr.NotDistinct || expr.CanFail(c.Right) || c.Right.Type().ComparesByKey() || hasOneRow(j.Right) {
		return test
	}
	// NULLs are a group of their own, whose extremes are NULL too.
	extremes := &plan.Aggregate{Input: j.Right, Keys: []plan.Define{o.define("null", &expr.IsNull{Arg: c.Right})}}
	var keyed []expr.Expr
	for _, condition := range on {
		equality, ok := across(j, condition)
		if !ok || equality.Op != expr.Eq && equality.Op != expr.NotDistinct {
			return test
		}
		key := o.define("key", equality.Right)
		extremes.Keys, keyed = append(extremes.Keys, key), append(keyed, compare(equality.Op, equality.Left, key.Column))
	}
	names := []string{"min", "max"}
	switch c.Op {
	case expr.Gt, expr.Ge:
		names = names[:1]
	case expr.Lt, expr.Le:
		names = names[1:]
	}
	var tests []expr.Expr
	for _, name := range names {
		call := o.aggregateCall(name, c.Right)
		if !call.Column.Of.Equal(c.Right.Type()) {
			return test
		}
		extremes.Calls, tests = append(extremes.Calls, call), append(tests, compare(c.Op, c.Left, call.Column))
	}
	j.Right = extremes
	copy(on, keyed)
	return expr.NewOr(tests...)
}

// rowEqualities returns the items of a Mark join's test if that is an IN, and otherwise nil.
func rowEqualities(j *plan.Join) (items []expr.Compare) {
	for _, test := range conjuncts(j.Test) {
		if c, ok := test.(*expr.Const); ok && c.Value.Null { // What is left of an item that is always NULL.
			test = &expr.Compare{Op: expr.Eq, Left: expr.Null(types.Int), Right: expr.Null(types.Int)}
		}
		c, ok := across(j, test)
		if !ok || c.Op != expr.Eq || len(items) == maxHashedItems {
			return nil
		}
		items = append(items, c)
	}
	return items
}

// splitByNulls answers an IN with hash joins. It is true where a row is equal. Otherwise it is
// NULL where some row is equal in a subset of the items, and has a NULL on either side in the rest.
// A wide row has too many subsets, so its pairs that have a NULL are hashed on one item at a time.
func (o *optimizer) splitByNulls(j *plan.Join, items []expr.Compare) plan.Node {
	var xs, ys []plan.Define
	for _, item := range items {
		xs, ys = append(xs, o.define("item", item.Left)), append(ys, o.define("item", item.Right))
	}
	right := extend(j.Right, ys...)
	with := &plan.With{Shared: &plan.Shared{Name: "IN"}, Definition: plan.Branch{Input: right, Columns: right.Columns()}}
	left := extend(j.Left, xs...)

	// mark adds a join with a copy of the right side, whose columns stand in conditions and filters for the original's.
	mark := func(conditions, filters []expr.Expr, reduce func(*plan.Join)) expr.Expr {
		scan, renamed := &plan.SharedScan{Shared: with.Shared}, substitution{}
		for i, column := range with.Definition.Columns {
			scan.Fields, scan.Output = append(scan.Fields, i), append(scan.Output, o.twin(column))
			renamed[column.ID] = scan.Output[i]
		}
		join := &plan.Join{
			Kind: plan.Mark, Left: left, Right: scan, On: slices.Concat(j.On, conditions),
			Mark: o.IDs.NewColumn("mark", types.Boolean), Pos: fault.NoPos,
		}
		if filters != nil {
			join.Right = filter(scan, slices.Clone(filters))
			plan.MapExprs(join.Right, renamed.apply)
		}
		if plan.MapExprs(join, renamed.apply); reduce != nil {
			reduce(join)
		}
		left = join
		return join.Mark
	}

	var equal, undecided, unknown, xNulls, yNulls []expr.Expr
	for i := range items {
		x, y := xs[i].Column, ys[i].Column
		equal = append(equal, compare(expr.Eq, x, y))
		xNulls, yNulls = append(xNulls, &expr.IsNull{Arg: x}), append(yNulls, &expr.IsNull{Arg: y})
		unknown, undecided = append(unknown, expr.NewOr(xNulls[i], yNulls[i])), append(undecided, expr.NewOr(xNulls[i], yNulls[i], equal[i]))
	}
	found, subsets, wide := mark(equal, nil, nil), 1, len(items) > maxSubsetItems
	if !wide {
		subsets = 1<<len(items) - 1
	}
	var maybes []expr.Expr
	for subset := range subsets {
		conditions := slices.Clone(unknown)
		for i := range items {
			if subset>>i&1 != 0 {
				conditions[i] = equal[i]
			}
		}
		maybes = append(maybes, mark(conditions, nil, o.keepNullPatterns))
	}
	for i := 0; wide && i < len(items); i++ {
		x, y := xs[i].Column, ys[i].Column
		others := slices.Delete(slices.Clone(undecided), i, i+1)
		xIfNulls := ifElse(expr.NewOr(xNulls...), x, expr.Null(x.Of))
		maybes = append(maybes,
			mark(append([]expr.Expr{equal[i]}, others...), []expr.Expr{expr.NewOr(yNulls...)}, nil),
			mark(append([]expr.Expr{compare(expr.Eq, xIfNulls, y)}, others...), nil, nil))
	}
	with.Body = &plan.Project{Input: left, Defines: append(passThrough(j.Left.Columns()), plan.Define{
		Column: j.Mark, Expr: expr.NewOr(found, expr.NewAnd(expr.NewOr(maybes...), expr.Null(types.Boolean))),
	})}
	return with
}

// keepNullPatterns leaves j's right side one row for each combination of what its conditions ask of it.
func (o *optimizer) keepNullPatterns(j *plan.Join) {
	right, patterns := outputOf(j.Right), &plan.Aggregate{Input: j.Right}
	key := func(e expr.Expr) expr.Expr {
		patterns.Keys = append(patterns.Keys, o.define("pattern", e))
		return patterns.Keys[len(patterns.Keys)-1].Column
	}
	exact := true // A key does not keep the sign of a zero, which only an equality cannot see.
	var replace func(e expr.Expr) expr.Expr
	replace = func(e expr.Expr) expr.Expr {
		if !right.usedBy(e) {
			return e
		}
		if right.covers(e) && isSafe(e) {
			exact = exact && !e.Type().IsFloating() && !e.Type().ComparesByKey()
			return key(e)
		}
		children := slices.Clone(expr.Children(e))
		for i, child := range children {
			children[i] = replace(child)
		}
		return expr.WithChildren(e, children)
	}
	on := make([]expr.Expr, len(j.On))
	for i, condition := range j.On {
		if c, ok := across(j, condition); ok && c.Op == expr.Eq {
			on[i] = compare(expr.Eq, c.Left, key(c.Right))
		} else {
			on[i] = replace(condition)
		}
	}
	if exact {
		j.Right, j.On = patterns, on
	}
}
