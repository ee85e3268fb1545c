package bind

import (
	"slices"

	"github.com/spillway-db/spillway/internal/aggregate"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// subquery defers the join that build makes, and returns the column that it yields.
func (f *frame) subquery(build func() (*plan.Join, *expr.Column)) *expr.Column {
	before := len(f.captured)
	join, result := build()
	d := &deferred{join: join, captured: slices.Clone(f.captured[before:])}
	join.Lateral = len(d.captured) > 0
	d.rebind = func() *expr.Column { return f.subquery(build) }
	return f.block.postpone(result, d)
}

func (f *frame) markJoin(right plan.Node, test expr.Expr) (*plan.Join, *expr.Column) {
	mark := f.ids.NewColumn("mark", types.Boolean)
	return &plan.Join{Kind: plan.Mark, Right: right, Mark: mark, Test: test, Pos: fault.NoPos}, mark
}

func (f *frame) exists(q *sql.Query) expr.Expr {
	return f.subquery(func() (*plan.Join, *expr.Column) { return f.markJoin(f.query(q).node, nil) })
}

func (f *frame) oneColumn(q *sql.Query) relation {
	rel := f.query(q)
	if len(rel.columns) != 1 {
		f.invalid(q.Pos(), "a subquery used as a value must have one column, not %d", len(rel.columns))
	}
	return rel
}

func (f *frame) scalarSubquery(e *sql.Subquery) expr.Expr {
	return f.subquery(func() (*plan.Join, *expr.Column) {
		rel := f.oneColumn(e.Query)
		return &plan.Join{Kind: plan.Single, Right: rel.node, Pos: f.at(e.Pos())}, rel.columns[0]
	})
}

// arraySubquery binds ARRAY(query).
func (f *frame) arraySubquery(e *sql.Array) expr.Expr {
	array := f.subquery(func() (*plan.Join, *expr.Column) {
		rel := f.oneColumn(e.Query)
		fn, err := aggregate.Bind(f.env, "array_agg", []function.Arg{{Type: rel.columns[0].Of}}, rel.order != nil)
		f.check(e.Pos(), err)
		call := plan.AggregateCall{
			Column: f.ids.NewColumn("array", fn.Result), Fn: fn, OrderBy: rel.order, Pos: f.at(e.Pos()),
			Args: []expr.Expr{f.cast(rel.columns[0], fn.Args[0], e.Pos())},
		}
		return &plan.Join{Kind: plan.Single, Right: &plan.Aggregate{Input: rel.node, Calls: []plan.AggregateCall{call}}, Pos: call.Pos}, call.Column
	})
	empty := &expr.Const{Value: types.Value{Type: array.Of, Raw: new(types.ItemsBuilder).Finish()}}
	return &expr.Coalesce{Args: []expr.Expr{array, empty}}
}

// anyRow binds x op ANY (q).
func (f *frame) anyRow(x sql.Expr, op expr.CompareOp, q *sql.Query, pos int) expr.Expr {
	left := mapped(f.operand(x), f.once)
	return f.subquery(func() (*plan.Join, *expr.Column) {
		rel := f.query(q)
		if len(rel.columns) != len(left) && (len(rel.columns) != 1 || rel.columns[0].Of.Kind != types.KindStruct) {
			f.invalid(q.Pos(), "the subquery has %s, but is compared with %d", plural(len(rel.columns), "column"), len(left))
		}
		right := mapped(rel.columns, func(c *expr.Column) expr.Expr { return c })
		return f.markJoin(rel.node, f.compareRows(op, left, right, pos))
	})
}

// quantified binds ANY and ALL. ALL is true where no row makes the comparison false.
func (f *frame) quantified(e *sql.Quantified) expr.Expr {
	op, pos := comparisons[e.Op], e.Pos()
	if e.All {
		op = op.Negate()
	}
	if e.Query != nil {
		return negatedIf(e.All, f.anyRow(e.X, op, e.Query, pos))
	}
	x := f.once(f.expr(e.X))
	if list, ok := e.Array.(*sql.Array); ok && len(list.Items) > 0 {
		items := f.exprs(list.Items)
		if op == expr.Eq {
			return negatedIf(e.All, must(expr.NewIn(f.env, x, items, f.at(pos))))
		}
		return negatedIf(e.All, expr.NewOr(mapped(items, func(it expr.Expr) expr.Expr { return f.compare(op, x, it, pos) })...))
	}
	return negatedIf(e.All, f.anyElement(f.want(f.expr(e.Array), types.Array(x.Type())), pos, func(element expr.Expr) expr.Expr { return f.compare(op, x, element, pos) }))
}

func isSubquery(e sql.Expr) bool {
	switch e := e.(type) {
	case *sql.Subquery, *sql.Exists:
		return true
	case *sql.In:
		return e.Query != nil
	case *sql.Quantified:
		return e.Query != nil
	}
	return false
}

// groupedSubquery binds a subquery in a block with GROUP BY. One that is written in
// a key and again after the grouping is one value, or it could not match the key.
func (f *frame) groupedSubquery(e sql.Expr) expr.Expr {
	blk, key := f.block, sql.Key(e)
	f.spend(0, len(key)/keyBytesPerTerm)
	if f.clause == groupClause {
		if blk.selected[key] == nil {
			put(&blk.selected, key, f.node(e))
		}
		put(&blk.inKeys, key, blk.selected[key])
		return blk.inKeys[key]
	}
	if f.allows&aggregates == 0 {
		return f.node(e)
	}
	if blk.inKeys[key] != nil {
		return blk.inKeys[key]
	}
	bound := f.node(e)
	if blk.kindOf(expr.Columns(bound)) == 0 {
		put(&blk.selected, key, bound)
	}
	return bound
}

// keyBytesPerTerm is about how long the sql.Key of one term is.
const keyBytesPerTerm = 50
