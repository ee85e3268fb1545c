// Package scanfilter holds the filters that a scan takes beyond plain
// predicates: proofs that a block of rows has no match, and conditions that
// another operator learns while the query runs.
package scanfilter

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/types"
)

// Excludes reports whether condition is certainly not true of any row within the bounds.
func Excludes(condition expr.Expr, bounds func(*expr.Column) types.Bounds) bool {
	excludes := func(e expr.Expr) bool { return Excludes(e, bounds) }
	switch e := condition.(type) {
	case *expr.And:
		return slices.ContainsFunc(e.Args, excludes)
	case *expr.Or:
		return !slices.ContainsFunc(e.Args, func(arg expr.Expr) bool { return !excludes(arg) })
	case *expr.IsNull:
		if column, ok := e.Arg.(*expr.Column); ok {
			b := bounds(column)
			return e.Negated && b.AllNulls || !e.Negated && b.NoNulls
		}
	case *expr.In:
		if column, ok := e.Arg.(*expr.Column); ok {
			b := bounds(column)
			return !slices.ContainsFunc(e.Values, func(value types.Value) bool { return !excludesComparison(b, expr.Eq, value) })
		}
	case *expr.Compare:
		if column, op, value, ok := columnWithConstant(e); ok {
			return excludesComparison(bounds(column), op, value)
		}
	}
	return false
}

func columnWithConstant(e *expr.Compare) (column *expr.Column, op expr.CompareOp, value types.Value, ok bool) {
	if e.Op == expr.Distinct || e.Op == expr.NotDistinct {
		return nil, 0, value, false
	}
	left, right, op := e.Left, e.Right, e.Op
	if _, isConst := left.(*expr.Const); isConst {
		left, right, op = right, left, op.Mirror()
	}
	column, isColumn := left.(*expr.Column)
	constant, isConst := right.(*expr.Const)
	if !isColumn || !isConst {
		return nil, 0, value, false
	}
	return column, op, constant.Value, true
}

func excludesComparison(b types.Bounds, op expr.CompareOp, value types.Value) bool {
	if b.AllNulls || value.Null {
		return true
	}
	least, most := -1, 1 // How the bounds compare with value.
	if b.Min != nil {
		least = types.Compare(*b.Min, value)
	}
	if b.Max != nil {
		most = types.Compare(*b.Max, value)
	}
	switch op {
	case expr.Eq:
		return least > 0 || most < 0 || b.Lacks != nil && b.Lacks(value)
	case expr.Ne:
		return least == 0 && most == 0
	case expr.Lt:
		return least >= 0
	case expr.Le:
		return least > 0
	case expr.Gt:
		return most <= 0
	}
	return most < 0
}
