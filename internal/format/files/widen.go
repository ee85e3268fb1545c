package files

import (
	"cmp"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/types"
)

// widest returns the type that holds the values of both, which is STRING if they are of different sorts.
func widest(a, b types.Type) types.Type {
	dated := func(t types.Type) bool { return t.Kind == types.KindDate || t.Kind == types.KindTimestamp }
	switch {
	case a.Kind == types.KindNull:
		return b
	case b.Kind == types.KindNull, a.Equal(b):
		return a
	case a.IsNumeric() && b.IsNumeric() && (a.IsFloating() || b.IsFloating()):
		return types.Double
	case a.IsNumeric() && b.IsNumeric(), dated(a) && dated(b), a.IsNested() && a.Kind == b.Kind:
		if common, err := function.Common(function.Env{}, []function.Arg{{Type: a}, {Type: b}}); err == nil {
			return common
		}
	}
	return types.String
}

// widened returns a file's column in the type that all the files make it. It fails rather than round an integer.
func widened(stored *expr.Column, to types.Type) (expr.Expr, error) {
	var (
		env    function.Env
		failed error
	)
	noted := func(e expr.Expr, err error) expr.Expr {
		if err != nil {
			e, failed = stored, cmp.Or(failed, err)
		}
		return e
	}
	wide := noted(expr.NewCast(env, stored, to, false, fault.NoPos))
	if !mayRound(stored.Of, to) {
		return wide, failed
	}
	back := noted(expr.NewCast(env, wide, stored.Of, true, fault.NoPos))
	same := noted(expr.NewCompare(env, expr.NotDistinct, back, stored, fault.NoPos))
	text := noted(expr.NewCast(env, stored, types.String, false, fault.NoPos))
	why := noted(expr.NewCall(env, "||", []expr.Expr{text, &expr.Const{Value: types.StringValue(" would be rounded")}}, nil, fault.NoPos))
	refusal := noted(expr.NewCall(env, "error", []expr.Expr{why}, nil, fault.NoPos))
	return noted(expr.NewCase(env, []expr.When{{If: same, Then: wide}}, refusal, fault.NoPos)), failed
}

// mayRound reports whether a cast makes an integer floating, at any depth.
func mayRound(from, to types.Type) bool {
	for i, inner := range from.Fields {
		if inner.Name != "" {
			i = fieldNamed(to.Fields, inner.Name)
		}
		if i >= 0 && i < len(to.Fields) && mayRound(inner.Type, to.Fields[i].Type) {
			return true
		}
	}
	whole := from.IsInteger() || from.Kind == types.KindDecimal && from.Scale == 0
	return whole && to.IsFloating() && (from.Kind != types.KindInt || to.Kind != types.KindDouble)
}
