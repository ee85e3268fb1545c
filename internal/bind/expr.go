package bind

import (
	"slices"

	"github.com/spillway-db/spillway/internal/aggregate"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

func (f *frame) exprs(list []sql.Expr) []expr.Expr { return mapped(list, f.expr) }

func (f *frame) expr(e sql.Expr) expr.Expr {
	f.spend(0, 1)
	if f.block.explicit && isSubquery(e) {
		return f.groupedSubquery(e)
	}
	return f.node(e)
}

func (f *frame) node(e sql.Expr) expr.Expr {
	pos := e.Pos()
	switch e := e.(type) {
	case *sql.Literal:
		return &expr.Const{Value: f.literal(e), Literal: true}
	case *sql.ColumnRef:
		return f.column(e)
	case *sql.Unary:
		if e.Op == "NOT" {
			return &expr.Not{Arg: f.condition(e.X, "NOT")}
		}
		return f.call(e.Op, pos, f.expr(e.X))
	case *sql.Binary:
		if op, ok := comparisons[e.Op]; ok {
			return f.comparison(e, op)
		}
		return f.call(e.Op, pos, f.expr(e.L), f.expr(e.R))
	case *sql.Logical:
		args := mapped(e.Args, func(arg sql.Expr) expr.Expr { return f.condition(arg, e.Op) })
		if e.Op == "AND" {
			return expr.NewAnd(args...)
		}
		return expr.NewOr(args...)
	case *sql.Is:
		return f.is(e)
	case *sql.Between:
		return negatedIf(e.Not, f.between(e))
	case *sql.In:
		return negatedIf(e.Not, f.membership(e))
	case *sql.Like:
		return negatedIf(e.Not, f.like(e))
	case *sql.Quantified:
		return f.quantified(e)
	case *sql.Exists:
		return f.exists(e.Query)
	case *sql.Subquery:
		return f.scalarSubquery(e)
	case *sql.Case:
		return f.caseExpr(e)
	case *sql.Cast:
		x, to := f.expr(e.X), f.typeOf(e.Type)
		return must(expr.NewCast(f.env, f.want(x, to), to, e.Try, f.at(pos)))
	case *sql.Interval:
		return f.interval(e)
	case *sql.Row:
		return f.call("row", pos, f.exprs(e.Items)...)
	case *sql.Array:
		if e.Query != nil {
			return f.arraySubquery(e)
		}
		return f.call("array_value", pos, f.exprs(e.Items)...)
	case *sql.Struct:
		return must(expr.NewCall(f.env, "struct_pack", f.exprs(e.Values), identNames(e.Names), f.at(pos)))
	case *sql.Map:
		return f.call("map", pos, f.call("array_value", pos, f.exprs(e.Keys)...), f.call("array_value", pos, f.exprs(e.Values)...))
	case *sql.Subscript:
		return f.subscript(f.expr(e.X), f.expr(e.Index), pos)
	case *sql.Slice:
		return f.call("slice", pos, f.expr(e.X), f.exprOr(e.Low, expr.Long(1)), f.exprOr(e.High, expr.Long(-1)))
	case *sql.Field:
		return f.member(f.expr(e.X), e.Name)
	case *sql.Call:
		return f.function(e)
	case *sql.Star:
		f.unsupported(pos, "* anywhere but in the select list or count(*)")
	case *sql.Param:
		if e.Value != nil {
			return f.parameter(e)
		}
		f.unsupported(pos, "a parameter")
	}
	f.unsupported(pos, "this kind of expression")
	return nil
}

func (f *frame) exprOr(e sql.Expr, absent expr.Expr) expr.Expr {
	if e == nil {
		return absent
	}
	return f.expr(e)
}

func identNames(idents []sql.Ident) []string {
	return mapped(idents, func(id sql.Ident) string { return id.Name })
}

func text(s string) expr.Expr { return &expr.Const{Value: types.StringValue(s), Literal: true} }

func (f *frame) call(name string, pos int, args ...expr.Expr) expr.Expr {
	f.wantArguments(name, args)
	return must(expr.NewCall(f.env, name, args, nil, f.at(pos)))
}

func (f *frame) cast(e expr.Expr, to types.Type, pos int) expr.Expr {
	return must(expr.NewCast(f.env, f.want(e, to), to, false, f.at(pos)))
}

func (f *frame) subscript(x, index expr.Expr, pos int) expr.Expr {
	if x.Type().Kind == types.KindStruct {
		return f.call("struct_extract", pos, x, index)
	}
	if x.Type().Kind == types.KindJSON {
		return f.call("->", pos, x, index)
	}
	return f.call("subscript", pos, x, index)
}

// condition binds e as the BOOLEAN that user needs.
func (f *frame) condition(e sql.Expr, user string) expr.Expr {
	return f.boolean(f.expr(e), e.Pos(), user)
}

func (f *frame) boolean(e expr.Expr, pos int, user string) expr.Expr {
	_, isConst := e.(*expr.Const)
	if t := e.Type(); t.Kind > types.KindBoolean && !t.IsNumeric() && (t.Kind != types.KindString || !isConst) {
		f.invalid(pos, "%s needs a BOOLEAN, not %s", user, t)
	}
	return f.cast(e, types.Boolean, pos)
}

func (f *frame) is(e *sql.Is) expr.Expr {
	if e.What == "NULL" {
		return &expr.IsNull{Arg: f.expr(e.X), Negated: e.Not}
	}
	op := expr.NotDistinct
	if e.Not {
		op = expr.Distinct
	}
	return &expr.Compare{Op: op, Left: f.condition(e.X, "IS "+e.What), Right: expr.Bool(e.What == "TRUE")}
}

func (f *frame) caseExpr(e *sql.Case) expr.Expr {
	var operand expr.Expr
	if e.Operand != nil {
		operand = f.once(f.expr(e.Operand))
	}
	whens := mapped(e.Whens, func(w sql.When) expr.When {
		if operand == nil {
			return expr.When{If: f.condition(w.Cond, "WHEN"), Then: f.expr(w.Then)}
		}
		return expr.When{If: f.compare(expr.Eq, operand, f.expr(w.Cond), w.Cond.Pos()), Then: f.expr(w.Then)}
	})
	otherwise := f.exprOr(e.Else, nil)
	f.wantAlike(append(mapped(whens, func(w expr.When) expr.Expr { return w.Then }), otherwise)...)
	return must(expr.NewCase(f.env, whens, otherwise, f.at(e.Pos())))
}

// function binds a call of any kind.
func (f *frame) function(call *sql.Call) expr.Expr {
	name := function.FoldName(call.Name)
	switch {
	case call.Over != nil:
		return f.windowCall(call)
	case f.isAggregate(call):
		return f.aggregateCall(call)
	}
	special := map[string]func(*sql.Call) expr.Expr{
		"grouping": f.groupingCall, "groupingid": f.groupingCall, "unnest": f.unnestCall, "arraytomv": f.arrayToMV,
	}[name]
	if special == nil {
		f.checkFunction(call)
	}
	if hasAggregateSyntax(call) || call.IgnoreNulls {
		f.invalid(call.Pos(), "%s is not an aggregate, so it takes no *, DISTINCT, ORDER BY, FILTER or IGNORE NULLS", call.Name)
	}
	if special != nil {
		return special(call)
	}
	args := f.exprs(call.Args)
	if name == "nullif" && len(args) > 0 {
		args[0] = f.once(args[0])
	}
	names := make([]string, len(args)+len(call.Named))
	for i, arg := range call.Args {
		if ref, ok := arg.(*sql.ColumnRef); ok && name == "structpack" {
			names[i] = ref.Parts[len(ref.Parts)-1].Name
		}
	}
	for _, arg := range call.Named {
		names[len(args)] = arg.Name.Name
		args = append(args, f.expr(arg.Value))
	}
	f.wantArguments(call.Name, args)
	return must(expr.NewCall(f.env, call.Name, args, names, f.at(call.Pos())))
}

// checkFunction fails unless the call names a scalar function.
func (f *frame) checkFunction(call *sql.Call) {
	name := function.FoldName(call.Name)
	if function.Exists(f.env, call.Name) {
		return
	}
	if _, ok := windowFunctions[name]; ok {
		f.invalid(call.Pos(), "%s is a window function, and needs OVER", call.Name)
	}
	known := slices.Concat(aggregate.Names(f.env), function.Names(f.env), windowNames, []string{"unnest", "grouping"})
	f.invalid(call.Pos(), "unknown function %q%s", call.Name, fault.DidYouMean(call.Name, known))
}

// constant binds and computes an expression that may use no column.
func (f *frame) constant(e sql.Expr, what string) types.Value {
	return f.evaluate(f.child(new(scope)).in(what, 0, noAliases).expr(e), e.Pos(), what)
}

func (f *frame) evaluate(e expr.Expr, pos int, what string) types.Value {
	if usesColumns(e) {
		f.unsupported(pos, "a column or subquery in %s", what)
	}
	v, err := expr.Eval(e)
	f.check(pos, err)
	return v
}

func (f *frame) convert(v types.Value, to types.Type, pos int) types.Value {
	return f.evaluate(f.cast(&expr.Const{Value: v}, to, pos), pos, "a constant")
}
