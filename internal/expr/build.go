package expr

import (
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/types"
)

// Bool returns a BOOLEAN constant.
func Bool(b bool) *Const { return &Const{Value: types.BoolValue(b)} }

// Int returns an INT constant.
func Int(n int32) *Const { return &Const{Value: types.FixedValue(types.Int, n)} }

// Long returns a LONG constant.
func Long(n int64) *Const { return &Const{Value: types.FixedValue(types.Long, n)} }

// Null returns the NULL of type t.
func Null(t types.Type) *Const { return &Const{Value: types.NullOf(t)} }

// ArgOf describes e for binding a function to it.
func ArgOf(e Expr) function.Arg {
	if c, ok := e.(*Const); ok {
		return function.Arg{Type: c.Type(), Const: &c.Value, Literal: c.Literal}
	}
	return function.Arg{Type: e.Type()}
}

func argsOf(es []Expr) []function.Arg {
	args := make([]function.Arg, len(es))
	for i, e := range es {
		args[i] = ArgOf(e)
	}
	return args
}

// NewCall binds a function or operator to args, which it converts as needed.
// names, if not nil, has the name of each argument or "". A call on constants is folded.
func NewCall(env function.Env, name string, args []Expr, names []string, pos int) (Expr, error) {
	described := argsOf(args)
	for i, argName := range names {
		described[i].Name = argName
	}
	fn, err := function.Bind(env, name, described)
	if err != nil {
		return nil, fault.Locate(err, pos)
	}
	if op, ok := comparisonFunctions[fn.Name]; ok {
		return NewCompare(env, op, args[0], args[1], pos)
	}
	converted := make([]Expr, len(args))
	for i, arg := range args {
		if converted[i], err = convert(env, arg, fn.Args[i], pos); err != nil {
			return nil, err
		}
	}
	switch fn.Name {
	case "coalesce":
		return simplify(&Coalesce{Args: converted}), nil
	case "if":
		return simplify(&Case{Whens: []When{{If: converted[0], Then: converted[1]}}, Else: converted[2]}), nil
	}
	e := simplify(&Call{Fn: fn, Args: converted, Pos: pos})
	if c, ok := e.(*Const); ok && fn.Name == "-" && len(args) == 1 && described[0].Literal {
		return &Const{Value: c.Value, Literal: true}, nil
	}
	return e, nil
}

var comparisonFunctions = map[string]CompareOp{
	"equals": Eq, "not_equals": Ne, "less_than": Lt, "less_than_or_equal": Le, "greater_than": Gt,
	"greater_than_or_equal": Ge, "is_not_distinct_from": NotDistinct, "is_distinct_from": Distinct,
}

// settled returns e with its type fixed: a literal no longer adapts.
func settled(e Expr) Expr {
	if c, ok := e.(*Const); ok && c.Literal {
		return &Const{Value: c.Value}
	}
	return e
}

// NewCast returns CAST(e AS to), or with try TRY_CAST. A constant is folded, unless that fails.
func NewCast(env function.Env, e Expr, to types.Type, try bool, pos int) (Expr, error) {
	if e.Type().Equal(to) {
		return settled(e), nil
	}
	fn, err := function.BindCast(env, e.Type(), to, try)
	if err != nil {
		return nil, fault.Locate(err, pos)
	}
	return simplify(&Cast{Fn: fn, Arg: e, Try: try, Pos: pos}), nil
}

// convert is NewCast for a conversion that nobody wrote. A literal that does not convert fails at once.
func convert(env function.Env, e Expr, to types.Type, pos int) (Expr, error) {
	cast, err := NewCast(env, e, to, false, pos)
	if _, folded := cast.(*Const); err == nil && !folded && ArgOf(e).Literal {
		_, err = Eval(cast)
	}
	return cast, err
}

// Unify converts es to their common type.
func Unify(env function.Env, es []Expr, pos int) ([]Expr, error) {
	common, err := function.Common(env, argsOf(es))
	if err != nil {
		return nil, fault.Locate(err, pos)
	}
	unified := make([]Expr, len(es))
	for i, e := range es {
		if unified[i], err = convert(env, e, common, pos); err != nil {
			return nil, err
		}
	}
	return unified, nil
}

// NewCase returns a searched CASE. A nil els means NULL.
func NewCase(env function.Env, whens []When, els Expr, pos int) (Expr, error) {
	if els == nil {
		els = Null(types.Null)
	}
	results := make([]Expr, 0, len(whens)+1)
	for _, w := range whens {
		results = append(results, w.Then)
	}
	results, err := Unify(env, append(results, els), pos)
	if err != nil {
		return nil, err
	}
	e := &Case{Whens: make([]When, len(whens)), Else: results[len(whens)]}
	for i, w := range whens {
		e.Whens[i].Then = results[i]
		if e.Whens[i].If, err = convert(env, w.If, types.Boolean, pos); err != nil {
			return nil, err
		}
	}
	return simplify(e), nil
}

// NewAnd returns the conjunction of BOOLEAN args, flattened. Of none it is true.
func NewAnd(args ...Expr) Expr {
	return connect(args, true, func(args []Expr) Expr { return &And{Args: args} })
}

// NewOr returns the disjunction of BOOLEAN args, flattened. Of none it is false.
func NewOr(args ...Expr) Expr {
	return connect(args, false, func(args []Expr) Expr { return &Or{Args: args} })
}

// connect builds AND or OR, whose result an argument equal to neutral does not change.
func connect(args []Expr, neutral bool, build func([]Expr) Expr) Expr {
	kept := make([]Expr, 0, len(args))
	for _, arg := range args {
		_, isAnd := arg.(*And)
		_, isOr := arg.(*Or)
		switch c, isConst := arg.(*Const); {
		case isAnd && neutral, isOr && !neutral:
			kept = append(kept, Children(arg)...)
		case !isConst:
			kept = append(kept, arg)
		case c.Value.Null:
			kept = append(kept, Null(types.Boolean))
		case c.Value.Bool() != neutral:
			return Bool(!neutral)
		}
	}
	switch {
	case len(kept) == 0:
		return Bool(neutral)
	case len(kept) == 1 || allConst(kept):
		return kept[0]
	}
	return build(kept)
}

// KeyOf returns an expression whose raw forms sort and tell equality as e's values do.
func KeyOf(e Expr) Expr {
	if !e.Type().ComparesByKey() {
		return e
	}
	return keyCall(e)
}

func keyCall(e Expr) Expr {
	return simplify(&Call{Fn: function.BindKey(e.Type()), Args: []Expr{e}, Pos: fault.NoPos})
}
