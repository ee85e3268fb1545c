package bind

import (
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/sql"
)

var comparisons = map[string]expr.CompareOp{
	"=": expr.Eq, "<>": expr.Ne, "<": expr.Lt, "<=": expr.Le, ">": expr.Gt, ">=": expr.Ge,
	"IS DISTINCT FROM": expr.Distinct, "IS NOT DISTINCT FROM": expr.NotDistinct,
}

// orders reports whether op is one of <, <=, > and >=.
func orders(op expr.CompareOp) bool { return op.Mirror() != op }

func negatedIf(negate bool, e expr.Expr) expr.Expr {
	if negate {
		return &expr.Not{Arg: e}
	}
	return e
}

func (f *frame) compare(op expr.CompareOp, l, r expr.Expr, pos int) expr.Expr {
	f.wantAlike(l, r)
	return must(expr.NewCompare(f.env, op, l, r, f.at(pos)))
}

// operand binds one side of a comparison: a row's items, or one value.
func (f *frame) operand(e sql.Expr) []expr.Expr {
	if row, ok := e.(*sql.Row); ok && len(row.Items) > 1 {
		return f.exprs(row.Items)
	}
	return []expr.Expr{f.expr(e)}
}

func (f *frame) comparison(e *sql.Binary, op expr.CompareOp) expr.Expr {
	left, right, pos := f.operand(e.L), f.operand(e.R), e.Pos()
	if orders(op) && len(left) > 1 {
		left, right = mapped(left, f.once), mapped(right, f.once)
	}
	if len(left) > 1 || len(right) > 1 || op == expr.Distinct || op == expr.NotDistinct {
		return f.compareRows(op, left, right, pos)
	}
	l, r := left[0], right[0]
	switch {
	case f.multiValued(e.L, l, r):
	case f.multiValued(e.R, r, l):
		l, r, op = r, l, op.Mirror()
	default:
		return f.compare(op, l, r, pos)
	}
	if op == expr.Eq || op == expr.Ne {
		return negatedIf(op == expr.Ne, f.containsAny(l, []expr.Expr{r}, pos))
	}
	return f.anyElement(l, pos, func(element expr.Expr) expr.Expr { return f.compare(op, element, r, pos) })
}

// compareRows compares item by item, as the standard says: a NULL item makes
// the result unknown only if the other items do not decide it.
func (f *frame) compareRows(op expr.CompareOp, left, right []expr.Expr, pos int) expr.Expr {
	switch {
	case len(left) == len(right):
	case len(left) == 1:
		return f.compare(op, left[0], f.call("row", pos, right...), pos)
	case len(right) == 1:
		return f.compare(op, f.call("row", pos, left...), right[0], pos)
	default:
		f.invalid(pos, "a row of %d values cannot be compared with one of %d", len(left), len(right))
	}
	last := len(left) - 1
	if orders(op) || last == 0 {
		strict := expr.Lt
		if op == expr.Gt || op == expr.Ge {
			strict = expr.Gt
		}
		result := f.compare(op, left[last], right[last], pos)
		for i := last - 1; i >= 0; i-- {
			l, r := left[i], right[i]
			result = expr.NewOr(f.compare(strict, l, r, pos), expr.NewAnd(f.compare(expr.Eq, l, r, pos), result))
		}
		return result
	}
	pairs := mapped(upTo(len(left)), func(i int) expr.Expr { return f.compare(op, left[i], right[i], pos) })
	if op == expr.Eq || op == expr.NotDistinct {
		return expr.NewAnd(pairs...)
	}
	return expr.NewOr(pairs...)
}

// membership binds IN, less any NOT.
func (f *frame) membership(e *sql.In) expr.Expr {
	pos := e.Pos()
	if e.Query != nil {
		return f.anyRow(e.X, expr.Eq, e.Query, pos)
	}
	left := f.operand(e.X)
	if len(e.List) == 0 {
		return expr.Bool(false)
	}
	if len(left) > 1 {
		left = mapped(left, f.once)
		return expr.NewOr(mapped(e.List, func(row sql.Expr) expr.Expr { return f.compareRows(expr.Eq, left, f.operand(row), pos) })...)
	}
	x, list := left[0], f.exprs(e.List)
	if f.multiValued(e.X, x, list...) {
		return f.containsAny(x, list, pos)
	}
	if len(list) > 1 && usesColumns(list...) {
		x = f.once(x)
	}
	f.wantAlike(append([]expr.Expr{x}, list...)...)
	return must(expr.NewIn(f.env, x, list, f.at(pos)))
}

// between binds BETWEEN, less any NOT.
func (f *frame) between(e *sql.Between) expr.Expr {
	x, low, high, pos := mapped(f.operand(e.X), f.once), f.operand(e.Low), f.operand(e.High), e.Pos()
	if e.Symmetric || len(x) > 1 {
		low, high = mapped(low, f.once), mapped(high, f.once)
	}
	test := func(x ...expr.Expr) expr.Expr {
		within := func(low, high []expr.Expr) expr.Expr {
			return expr.NewAnd(f.compareRows(expr.Ge, x, low, pos), f.compareRows(expr.Le, x, high, pos))
		}
		if e.Symmetric {
			return expr.NewOr(within(low, high), within(high, low))
		}
		return within(low, high)
	}
	if len(x) == 1 && f.multiValued(e.X, x[0], low[0], high[0]) {
		return f.anyElement(x[0], pos, func(element expr.Expr) expr.Expr { return test(element) })
	}
	return test(x...)
}

// like binds LIKE, ILIKE and SIMILAR TO, less any NOT.
func (f *frame) like(e *sql.Like) expr.Expr {
	name, x, rest := fold(e.Op), f.expr(e.X), []expr.Expr{f.expr(e.Pattern)}
	if e.Escape != nil {
		rest = append(rest, f.expr(e.Escape))
	}
	if e.Op == "SIMILAR TO" {
		if name = "regexp_full_match"; e.Escape != nil || f.env.Pinot {
			f.unsupported(e.Pos(), "SIMILAR TO with ESCAPE or in the pinot dialect")
		}
	}
	test := func(x expr.Expr) expr.Expr { return f.call(name, e.Pos(), append([]expr.Expr{x}, rest...)...) }
	if f.multiValued(e.X, x) {
		return f.anyElement(x, e.Pos(), test)
	}
	return test(x)
}
