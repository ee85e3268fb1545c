// Package expr holds typed scalar expressions and evaluates them over batches.
//
// Expressions are immutable and may be shared. They name columns by ID, not by
// position, so a plan can be rearranged without rewriting them.
package expr

import (
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/types"
)

// Expr is a typed scalar expression.
type Expr interface {
	Type() types.Type
}

// ColumnID tells a column from every other in one statement's plan.
type ColumnID int

// Column is a column that some plan node defines, and a reference to it.
type Column struct {
	ID   ColumnID
	Name string
	Of   types.Type
}

// Const is a known value.
type Const struct {
	Value   types.Value
	Literal bool // See function.Arg.
}

// Call applies a function or an arithmetic operator. Its arguments have the types of Fn.Args.
type Call struct {
	Fn   *function.Bound
	Args []Expr
	Pos  int // Where a failure points in the SQL text, or fault.NoPos.
}

// Cast converts Arg to Fn.Result.
type Cast struct {
	Fn  *function.Bound
	Arg Expr
	Try bool // A value that does not convert gives NULL.
	Pos int
}

// CompareOp is a comparison operator.
type CompareOp uint8

// The comparisons. The last two treat NULL as a value.
const (
	Eq CompareOp = iota
	Ne
	Lt
	Le
	Gt
	Ge
	NotDistinct
	Distinct
)

// Compare compares two values of one type.
type Compare struct {
	Op          CompareOp
	Left, Right Expr
}

// And is true if all its arguments are, in three-valued logic.
type And struct{ Args []Expr }

// Or is true if any of its arguments is, in three-valued logic.
type Or struct{ Args []Expr }

// Not negates a BOOLEAN.
type Not struct{ Arg Expr }

// IsNull tests for NULL, or with Negated for its absence.
type IsNull struct {
	Arg     Expr
	Negated bool
}

// In tests Arg against constants of its own type, which may include NULL.
type In struct {
	Arg    Expr
	Values []types.Value
}

// When is one branch of a Case.
type When struct{ If, Then Expr }

// Case evaluates, for each row, only the first branch whose condition is true.
// All results have one type, and Else is never nil.
type Case struct {
	Whens []When
	Else  Expr
}

// Coalesce evaluates arguments of one type until one is not NULL.
type Coalesce struct{ Args []Expr }

// Type implements Expr.
func (e *Column) Type() types.Type   { return e.Of }
func (e *Const) Type() types.Type    { return e.Value.Type }
func (e *Call) Type() types.Type     { return e.Fn.Result }
func (e *Cast) Type() types.Type     { return e.Fn.Result }
func (*Compare) Type() types.Type    { return types.Boolean }
func (*And) Type() types.Type        { return types.Boolean }
func (*Or) Type() types.Type         { return types.Boolean }
func (*Not) Type() types.Type        { return types.Boolean }
func (*IsNull) Type() types.Type     { return types.Boolean }
func (*In) Type() types.Type         { return types.Boolean }
func (e *Case) Type() types.Type     { return e.Else.Type() }
func (e *Coalesce) Type() types.Type { return e.Args[0].Type() }
