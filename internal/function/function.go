// Package function is the registry of scalar functions and operators, with
// their kernels, the casts, and the rules that say which types convert to which.
//
// A function is a row in the registry. Binding it to the types of its
// arguments settles the result type and the kernel once, so that a kernel is a
// plain loop over dense slices.
package function

import (
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Env is what a statement's session decides about the meaning of functions.
type Env struct {
	Pinot           bool  // The pinot dialect, rather than standard.
	IntegerDivision bool  // Integer / integer is an integer.
	Now             int64 // The statement's start, in microseconds since the epoch.
}

// Arg describes an argument at bind time.
type Arg struct {
	Type    types.Type
	Const   *types.Value // Nil unless the value is the same for every row and known.
	Literal bool         // Written as a literal, so it may take on the type that is needed.
	Name    string       // For name := value.
}

// NullMode says what a function does with NULL arguments.
type NullMode uint8

// The modes.
const (
	// Strict gives NULL if any argument is NULL. The kernel never sees such rows.
	Strict NullMode = iota
	// StrictTotal is Strict for a kernel that is cheap and harmless on zero values:
	// it runs over NULL rows too, and the evaluator blanks them afterwards.
	StrictTotal
	// SeesNulls leaves NULLs to the kernel.
	SeesNulls
)

// Kernel computes out, which was Reset to the batch's rows, from flat or
// constant arguments, at least one of them flat unless out has one row.
type Kernel func(out *vector.Vector, args []*vector.Vector) error

// Bound is a function resolved for particular arguments.
type Bound struct {
	Name     string       // Canonical; with Args and Result it identifies the computation.
	Args     []types.Type // The caller casts each argument to its type here.
	Result   types.Type
	Nulls    NullMode
	Volatile bool          // May differ between calls, like random().
	CanFail  bool          // May return an error for some values, so it is not moved ahead of a filter.
	New      func() Kernel // Called once for each worker, so a kernel may keep buffers.
	Origin   Origin
}

// Origin is the call that a function was bound for. With it, another process can bind the same.
type Origin struct {
	Env  Env
	Name string // Empty for a cast and for a key form.
	Args []Arg

	Cast, Try bool
}

// Rebind returns the function of that origin and result.
func Rebind(o Origin, result types.Type) (*Bound, error) {
	switch {
	case o.Name != "":
		return Bind(o.Env, o.Name, o.Args)
	case o.Cast:
		return BindCast(o.Env, o.Args[0].Type, result, o.Try)
	}
	return BindKey(o.Args[0].Type), nil
}
