package bind

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// Pinot treats an array column as having several values at once. A filter holds
// if any of them passes.

// arrayToMV puts a row in the group of each of its elements. Elsewhere it is the array itself.
func (f *frame) arrayToMV(call *sql.Call) expr.Expr {
	if len(call.Args) != 1 {
		f.invalid(call.Pos(), "%s takes one array", call.Name)
	}
	array := f.expr(call.Args[0])
	element := f.elementType(array, call.Name, call.Pos())
	if !f.block.explicit || f.clause != groupClause && f.allows&aggregates == 0 {
		return array
	}
	key := "values " + expr.Key(array)
	if f.block.known[key] == nil {
		c := f.ids.NewColumn(expr.String(array), element)
		put(&f.block.known, key, f.block.postpone(c, &deferred{value: array, elements: true}))
	}
	return f.block.known[key]
}

// multiValued reports whether x, written as written, is to be compared element by element with others.
func (f *frame) multiValued(written sql.Expr, x expr.Expr, others ...expr.Expr) bool {
	if x.Type().Kind != types.KindArray || x.Type().Item(0).IsNested() {
		return false
	}
	if call, ok := written.(*sql.Call); !f.env.Pinot && (!ok || function.FoldName(call.Name) != "arraytomv") {
		return false
	}
	return !slices.ContainsFunc(others, func(e expr.Expr) bool { return e.Type().IsNested() })
}

// containsAny tests whether an array holds any of the values.
func (f *frame) containsAny(array expr.Expr, values []expr.Expr, pos int) expr.Expr {
	if len(values) == 1 {
		return f.call("array_contains", pos, array, values[0])
	}
	return f.call("array_has_any", pos, array, f.call("array_value", pos, values...))
}

// anyElement is the three-valued OR of a test over an array's elements, or NULL for a NULL array.
func (f *frame) anyElement(array expr.Expr, pos int, test func(element expr.Expr) expr.Expr) expr.Expr {
	array = f.once(array)
	t := f.elementType(array, "ANY or ALL", pos)
	mark := f.subquery(func() (*plan.Join, *expr.Column) {
		element := plan.Define{Column: f.ids.NewColumn("element", t), Expr: f.lend(array)}
		return f.markJoin(&plan.Unnest{Input: oneRow(), Arrays: []plan.Define{element}}, test(element.Column))
	})
	return &expr.Case{Whens: []expr.When{{If: notNull(array), Then: mark}}, Else: expr.Null(types.Boolean)}
}

func (f *frame) elementType(array expr.Expr, user string, pos int) types.Type {
	if array.Type().Kind != types.KindArray {
		f.invalid(pos, "%s needs an array, not %s", user, array.Type())
	}
	return array.Type().Item(0)
}
