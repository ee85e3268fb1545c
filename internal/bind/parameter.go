package bind

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// parameter binds a parameter's value, which adapts as a literal does.
func (f *frame) parameter(p *sql.Param) expr.Expr {
	if f.forPivot { // A prepared statement's columns must not depend on its arguments.
		f.unsupported(p.Pos(), "a parameter in the rows that give a PIVOT its columns")
	}
	value := &expr.Const{Value: *p.Value, Literal: true}
	if p.Wanted != nil {
		if f.untyped == nil {
			f.untyped = map[*expr.Const]*types.Type{}
		}
		f.untyped[value] = p.Wanted
	}
	return value
}

// want notes that e, if it is a parameter without a type, should be a t. It returns e.
func (f *frame) want(e expr.Expr, t types.Type) expr.Expr {
	if value, ok := e.(*expr.Const); ok {
		settle(f.untyped[value], t)
	}
	return e
}

// wantOf is want for an expression that is not yet bound.
func wantOf(e sql.Expr, t types.Type) {
	if p, ok := e.(*sql.Param); ok {
		settle(p.Wanted, t)
	}
}

func settle(wanted *types.Type, t types.Type) {
	if wanted != nil && wanted.Kind == types.KindNull && !slices.ContainsFunc(t.Fields, func(f types.Field) bool { return f.Type.Kind == types.KindNull }) {
		*wanted = t
	}
}

// wantAlike gives the parameters among values, of which some may be nil, the type of the first that has one.
func (f *frame) wantAlike(values ...expr.Expr) {
	if f.untyped == nil {
		return
	}
	if i := slices.IndexFunc(values, func(e expr.Expr) bool { return e != nil && e.Type().Kind != types.KindNull }); i >= 0 {
		for _, e := range values {
			f.want(e, values[i].Type())
		}
	}
}

// wantArguments gives the parameters among args the types that the function takes.
func (f *frame) wantArguments(name string, args []expr.Expr) {
	if f.untyped == nil {
		return
	}
	if fn, err := function.Bind(f.env, name, mapped(args, expr.ArgOf)); err == nil {
		for i, arg := range args {
			f.want(arg, fn.Args[i])
		}
	}
}
