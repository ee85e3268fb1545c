package expr

import (
	"context"
	"slices"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Limits on the memory for computing a constant, which no query's grant covers.
const (
	maxFoldBytes = 1 << 20 // A larger value is left for the query to compute.
	maxEvalBytes = 16 << 20
)

// Eval computes an expression that reads no column.
func Eval(e Expr) (types.Value, error) {
	if c, ok := e.(*Const); ok {
		return c.Value, nil
	}
	if columns := Columns(e); len(columns) > 0 {
		return types.Value{}, fault.New(fault.Validation, "a constant is needed here, but this reads the column %s", String(columns[0]))
	}
	return evalWithin(e, maxEvalBytes)
}

func evalWithin(e Expr, limit int64) (value types.Value, err error) {
	var mem *memory.Account
	if contains(e, mayGrow) {
		governor := memory.NewGovernor(memory.Config{Pool: limit})
		defer governor.Close()
		grant, err := governor.Admit(context.Background(), memory.Request{Floor: limit, Want: limit})
		if err != nil {
			return value, err
		}
		defer grant.Close()
		mem = grant.Account("a constant expression", nil)
	}
	defer memory.Catch(&err)
	out, err := NewProgram([]Expr{e}, nil, mem).Eval(&vector.Batch{Rows: 1})
	if err != nil {
		return value, err
	}
	value = out.Cols[0].Value(0)
	value.Type = e.Type()
	return value, nil
}

// mayGrow reports whether e's value may be far larger than its operands'.
func mayGrow(e Expr) bool {
	_, isCall := e.(*Call)
	return isCall && e.Type().Storage() == types.StoreView
}

// Fold computes the parts of e that are the same for every row. It leaves a part
// that fails, since no row may reach it. If nothing changes, it returns e itself.
func Fold(e Expr) Expr { return Rewrite(e, simplify) }

func isConst(e Expr) bool {
	_, ok := e.(*Const)
	return ok
}

func isNullConst(e Expr) bool {
	c, ok := e.(*Const)
	return ok && c.Value.Null
}

func allConst(es []Expr) bool {
	return !slices.ContainsFunc(es, func(e Expr) bool { return !isConst(e) })
}

// simplify folds one node, whose operands are folded already.
func simplify(e Expr) Expr {
	children := Children(e)
	hasConst := slices.ContainsFunc(children, isConst)
	strict := true
	switch e := e.(type) {
	case *Column, *Const:
		return e
	case *And:
		return unlessSame(e, NewAnd(e.Args...))
	case *Or:
		return unlessSame(e, NewOr(e.Args...))
	case *Case:
		return simplifyCase(e)
	case *Coalesce:
		return simplifyCoalesce(e)
	case *Call:
		strict = e.Fn.Nulls != function.SeesNulls
	case *Compare:
		strict = e.Op < NotDistinct
	case *IsNull:
		strict = false
	}
	switch {
	case hasConst && strict && slices.ContainsFunc(children, isNullConst):
		return Null(e.Type())
	case allConst(children) && !isVolatileCall(e):
		if value, err := evalWithin(e, maxFoldBytes); err == nil {
			return &Const{Value: value}
		}
	}
	return e
}

// unlessSame returns rebuilt, or e if that has the same operands.
func unlessSame(e, rebuilt Expr) Expr {
	same := func(a, b Expr) bool { return a == b || isNullConst(a) && isNullConst(b) }
	if slices.EqualFunc(Children(e), Children(rebuilt), same) && len(Children(e)) > 0 {
		return e
	}
	return rebuilt
}

func simplifyCase(e *Case) Expr {
	kept := &Case{Else: e.Else}
	for _, w := range e.Whens {
		if c, ok := w.If.(*Const); !ok {
			kept.Whens = append(kept.Whens, w)
		} else if c.Value.Bool() {
			kept.Else = w.Then
			break
		}
	}
	if len(kept.Whens) == 0 {
		return kept.Else
	}
	return unlessSame(e, kept)
}

func simplifyCoalesce(e *Coalesce) Expr {
	kept := slices.DeleteFunc(slices.Clone(e.Args), isNullConst)
	if last := slices.IndexFunc(kept, isConst); last >= 0 {
		kept = kept[:last+1]
	}
	switch len(kept) {
	case 0:
		return Null(e.Type())
	case 1:
		return kept[0]
	}
	return unlessSame(e, &Coalesce{Args: kept})
}
