package expr

import (
	"fmt"
	"strings"

	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/types"
)

var compareSymbols = [...]string{"=", "<>", "<", "<=", ">", ">=", "IS NOT DISTINCT FROM", "IS DISTINCT FROM"}

func (op CompareOp) String() string { return compareSymbols[op] }

// String writes e much as SQL would, for plans and messages.
func String(e Expr) string {
	switch e := e.(type) {
	case *Column:
		if e.Name == "" {
			return fmt.Sprintf("#%d", e.ID)
		}
		return e.Name
	case *Const:
		return literal(e.Value)
	case *Call:
		switch {
		case !function.IsOperator(e.Fn.Name):
			return e.Fn.Name + "(" + join(e.Args, String, ", ") + ")"
		case len(e.Args) == 1:
			return e.Fn.Name + operand(e.Args[0])
		}
		return join(e.Args, operand, " "+e.Fn.Name+" ")
	case *Cast:
		return fmt.Sprintf("%s(%s AS %s)", either(e.Try, "TRY_CAST", "CAST"), String(e.Arg), e.Type())
	case *Compare:
		return join(Children(e), operand, " "+e.Op.String()+" ")
	case *And:
		return join(e.Args, condition, " AND ")
	case *Or:
		return join(e.Args, condition, " OR ")
	case *Not:
		return "NOT " + operand(e.Arg)
	case *IsNull:
		return operand(e.Arg) + either(e.Negated, " IS NOT NULL", " IS NULL")
	case *In:
		return operand(e.Arg) + " IN (" + join(e.Values, literal, ", ") + ")"
	case *Case:
		when := func(w When) string { return "WHEN " + String(w.If) + " THEN " + String(w.Then) }
		return "CASE " + join(e.Whens, when, " ") + " ELSE " + String(e.Else) + " END"
	case *Coalesce:
		return "coalesce(" + join(e.Args, String, ", ") + ")"
	}
	return fmt.Sprint(e)
}

func literal(v types.Value) string {
	if v.Null || v.Type.IsNumeric() || v.Type.IsNested() || v.Type.Kind == types.KindBoolean {
		return v.String()
	}
	quoted := "'" + strings.ReplaceAll(v.String(), "'", "''") + "'"
	return either(v.Type.Kind == types.KindString, quoted, v.Type.String()+" "+quoted)
}

// operand writes e, in brackets if it has an operator of its own.
func operand(e Expr) string {
	switch e := e.(type) {
	case *Column, *Const, *Cast, *Case, *Coalesce:
		return String(e)
	case *Call:
		if !function.IsOperator(e.Fn.Name) {
			return String(e)
		}
	}
	return "(" + String(e) + ")"
}

// condition writes an operand of AND or OR.
func condition(e Expr) string {
	switch e.(type) {
	case *And, *Or:
		return operand(e)
	}
	return String(e)
}

func join[T any](items []T, text func(T) string, separator string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, separator)
}

func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}
