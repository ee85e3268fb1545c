package optimize

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/types"
)

// simplify returns an expression of the same value, NULL included, in a normal
// form: constants folded and on the right, NOT at the leaves, AND and OR flat.
func simplify(e expr.Expr) expr.Expr {
	switch e.(type) {
	case *expr.Column, *expr.Const:
		return e
	}
	return expr.Rewrite(expr.Fold(e), func(e expr.Expr) expr.Expr {
		switch e := e.(type) {
		case *expr.Not:
			return negate(e.Arg)
		case *expr.And:
			return simplifyAnd(e.Args)
		case *expr.Or:
			return simplifyOr(e.Args)
		case *expr.Compare:
			return simplifyCompare(e)
		case *expr.In:
			if len(e.Values) == 1 {
				return simplifyCompare(&expr.Compare{Op: expr.Eq, Left: e.Arg, Right: &expr.Const{Value: e.Values[0]}})
			}
		}
		return e
	})
}

// simplifyConditions returns conditions that keep the same rows: each a single
// conjunct, or else just FALSE.
func simplifyConditions(conditions []expr.Expr) []expr.Expr {
	var flat []expr.Expr
	for _, c := range conditions {
		flat = append(flat, conjuncts(simplify(c))...)
	}
	if slices.ContainsFunc(flat, isNeverTrue) {
		return []expr.Expr{expr.Bool(false)}
	}
	return distinct(slices.DeleteFunc(flat, isTrue))
}

func negate(e expr.Expr) expr.Expr {
	negateAll := func(es []expr.Expr) []expr.Expr {
		all := make([]expr.Expr, len(es))
		for i, e := range es {
			all[i] = negate(e)
		}
		return all
	}
	switch e := e.(type) {
	case *expr.Const:
		if e.Value.Null {
			return e
		}
		return expr.Bool(!e.Value.Bool())
	case *expr.Not:
		return e.Arg
	case *expr.IsNull:
		return &expr.IsNull{Arg: e.Arg, Negated: !e.Negated}
	case *expr.Compare:
		return compare(e.Op.Negate(), e.Left, e.Right)
	case *expr.And:
		return simplifyOr(negateAll(e.Args))
	case *expr.Or:
		return simplifyAnd(negateAll(e.Args))
	}
	return &expr.Not{Arg: e}
}

func isFalse(e expr.Expr) bool {
	c, ok := e.(*expr.Const)
	return ok && !c.Value.Null && !c.Value.Bool()
}

func simplifyAnd(args []expr.Expr) expr.Expr {
	var flat []expr.Expr
	for _, arg := range args {
		flat = append(flat, conjuncts(arg)...)
	}
	if slices.ContainsFunc(flat, isFalse) {
		return expr.Bool(false)
	}
	return allOf(distinct(slices.DeleteFunc(flat, isTrue)))
}

func simplifyOr(args []expr.Expr) expr.Expr {
	var flat []expr.Expr
	for _, arg := range args {
		if or, ok := arg.(*expr.Or); ok {
			flat = append(flat, or.Args...)
		} else {
			flat = append(flat, arg)
		}
	}
	if slices.ContainsFunc(flat, isTrue) {
		return expr.Bool(true)
	}
	flat = distinct(slices.DeleteFunc(flat, isFalse))
	if len(flat) < 2 {
		return anyOf(flat)
	}
	if common, rest := commonFactors(flat); len(common) > 0 {
		return simplifyAnd(append(common, simplifyOr(rest)))
	}
	if in := asInList(flat); in != nil {
		return in
	}
	return anyOf(flat)
}

// commonFactors splits (a AND b) OR (a AND c) into a, and the branches b and c.
func commonFactors(branches []expr.Expr) (common, rest []expr.Expr) {
	has := func(es []expr.Expr, e expr.Expr) bool {
		return slices.ContainsFunc(es, func(other expr.Expr) bool { return expr.Equal(e, other) })
	}
	common = keep(conjuncts(branches[0]), func(e expr.Expr) bool {
		// What comes first in every branch has no guard to lose.
		leads := func(b expr.Expr) bool { return expr.Equal(e, conjuncts(b)[0]) }
		return every(branches[1:], func(b expr.Expr) bool { return has(conjuncts(b), e) }) &&
			!expr.IsVolatile(e) && (!expr.CanFail(e) || every(branches, leads))
	})
	if len(common) == 0 {
		return nil, nil
	}
	for _, b := range branches {
		rest = append(rest, allOf(keep(conjuncts(b), func(e expr.Expr) bool { return !has(common, e) })))
	}
	return common, rest
}

// asInList turns x = 1 OR x IN (2, 3) into one list, or returns nil.
func asInList(branches []expr.Expr) expr.Expr {
	in := &expr.In{}
	for _, b := range branches {
		arg, values := listedValues(b)
		if arg == nil || expr.IsVolatile(arg) || in.Arg != nil && !expr.Equal(in.Arg, arg) {
			return nil
		}
		in.Arg, in.Values = arg, append(in.Values, values...)
	}
	return in
}

// listedValues takes apart x = constant and x IN (constants).
func listedValues(e expr.Expr) (expr.Expr, []types.Value) {
	switch e := e.(type) {
	case *expr.In:
		return e.Arg, e.Values
	case *expr.Compare:
		if c, ok := e.Right.(*expr.Const); ok && e.Op == expr.Eq {
			return e.Left, []types.Value{c.Value}
		}
	}
	return nil, nil
}

func simplifyCompare(e *expr.Compare) expr.Expr {
	if isConst(e.Left) && !isConst(e.Right) {
		e = &expr.Compare{Op: e.Op.Mirror(), Left: e.Right, Right: e.Left}
	}
	c, ok := e.Right.(*expr.Const)
	switch {
	case !ok:
		return e
	case c.Value.Null && e.Op >= expr.NotDistinct:
		return &expr.IsNull{Arg: e.Left, Negated: e.Op == expr.Distinct}
	case c.Value.Null:
		return expr.Null(types.Boolean)
	}
	if cast, ok := e.Left.(*expr.Cast); ok && isWidening(cast) {
		if narrow := compareUncast(e.Op, cast, c); narrow != nil {
			return simplifyCompare(narrow)
		}
	}
	return e
}

// isWidening reports whether the cast keeps all values apart and in order.
func isWidening(cast *expr.Cast) bool {
	from, to := cast.Arg.Type(), cast.Type()
	switch {
	case cast.Try:
		return false
	case from.Kind == types.KindDate:
		return to.Kind == types.KindTimestamp
	case to.Kind == types.KindDecimal:
		return !cast.Fn.CanFail && (from.IsInteger() || from.Kind == types.KindDecimal && from.Scale <= to.Scale)
	}
	return from.Kind == types.KindInt && (to.Kind == types.KindLong || to.Kind == types.KindDouble)
}

// compareUncast compares what is under a widening cast instead, so that a scan can
// use its bounds. It returns nil if the constant has no counterpart in that type.
func compareUncast(op expr.CompareOp, cast *expr.Cast, c *expr.Const) *expr.Compare {
	back, err := expr.NewCast(function.Env{}, &expr.Const{Value: c.Value}, cast.Arg.Type(), false, fault.NoPos)
	if err != nil {
		return nil
	}
	nearest, ok := back.(*expr.Const)
	if !ok || nearest.Value.Null {
		return nil
	}
	widened, err := expr.Eval(&expr.Cast{Fn: cast.Fn, Arg: nearest, Pos: cast.Pos})
	if err != nil {
		return nil
	}
	below := op == expr.Lt || op == expr.Le
	switch order := types.Compare(widened, c.Value); {
	case order == 0:
	case !below && op != expr.Gt && op != expr.Ge:
		return nil
	case order < 0 && below:
		op = expr.Le
	case order < 0:
		op = expr.Gt
	case below:
		op = expr.Lt
	default:
		op = expr.Ge
	}
	return &expr.Compare{Op: op, Left: cast.Arg, Right: nearest}
}
