// Package plan holds the nodes of a logical query plan.
//
// A plan is a tree. Each column is defined by exactly one node, and has an ID
// that is unique in the statement; nodes above refer to it by that ID. The
// binder makes a plan, the optimizer rewrites it in place, and package physical
// runs any plan that has no lateral join and only unions for set operations.
package plan

import (
	"github.com/spillway-db/spillway/internal/aggregate"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/tablestats"
	"github.com/spillway-db/spillway/internal/types"
)

// Node is a relational operator.
type Node interface {
	// Columns returns what the node outputs, in order. The caller must not change the slice.
	Columns() []*expr.Column

	// Inputs returns the places that hold the node's inputs, so that a rewrite can replace them.
	Inputs() []*Node
}

// Query is a whole plan.
type Query struct {
	Root   Node
	Output []*expr.Column // Columns of Root, in the result's order. One may repeat.
	Names  []string       // The result's name for each.
	Env    function.Env
	IDs    *IDs

	// LimitsGroups says that every aggregation may drop groups, so the optimizer must not split one in two.
	LimitsGroups bool

	// The rest is advice, and is set once the plan is optimized.
	Rows       func(Node) float64               // Of each node, before the filters that joins hand down to scans.
	Confidence func(Node) tablestats.Confidence // In Rows. It is Low for a guess, and Absent for a node of no plan.
	Width      func(*expr.Column) float64       // The bytes of a value in a batch.
	Cost       float64                          // Of the whole plan, in probes of a hash table.
}

// IDs gives out a statement's column IDs.
type IDs struct{ last expr.ColumnID }

// NewColumn returns a column with a fresh ID.
func (ids *IDs) NewColumn(name string, t types.Type) *expr.Column {
	ids.last++
	return &expr.Column{ID: ids.last, Name: name, Of: t}
}

// Last returns the latest ID that was given out.
func (ids *IDs) Last() expr.ColumnID { return ids.last }

// IDsAfter goes on where another process's IDs left off.
func IDsAfter(last expr.ColumnID) *IDs { return &IDs{last} }

// Define gives the value of an expression a column. If Expr is itself that
// column, the column passes through from the input.
type Define struct {
	Column *expr.Column
	Expr   expr.Expr
}

// SortKey is one term of an ordering.
type SortKey struct {
	Expr       expr.Expr
	Descending bool
	NullsFirst bool
}

// NoLimit is the count of a Limit or Sort that keeps every row.
const NoLimit = -1

// Scan reads a table, in its order, and keeps the rows that pass every filter.
type Scan struct {
	Name    string
	Table   format.Table
	Fields  []int          // The table's fields that are read...
	Read    []*expr.Column // ...and their columns.
	Filters []expr.Expr
	Output  []*expr.Column // Those of Read that are needed after the filters.

	// Stats is nil unless Table is a stored one. It stays with the broker.
	Stats tablestats.Table
}

// Values is rows of expressions that refer to no column. With one empty row, it
// is the input of a SELECT without FROM; with none, it is the empty relation.
type Values struct {
	Output []*expr.Column
	Rows   [][]expr.Expr
}

// Filter keeps the rows for which every condition is true.
type Filter struct {
	Input      Node
	Conditions []expr.Expr
}

// Project outputs exactly its definitions, which refer only to its input.
type Project struct {
	Input   Node
	Defines []Define
}

// AggregateCall is an aggregate function with its arguments.
type AggregateCall struct {
	Column   *expr.Column
	Fn       *aggregate.Bound
	Args     []expr.Expr // Of the types Fn.Args.
	Distinct bool        // Also set when Fn implies it.
	Filter   expr.Expr   // May be nil.
	OrderBy  []SortKey   // Only for a Gatherer that is not Sorted. With Distinct, only on Args.
	Pos      int
}

// Aggregate outputs its keys, then SetColumn if there is one, then its calls.
// With no keys and no sets it gives one row, whatever its input. With no calls it is DISTINCT.
type Aggregate struct {
	Input Node
	Keys  []Define // Never pass-through when there are Sets.
	Calls []AggregateCall

	// Sets are grouping sets, as indexes into Keys; nil means the one set of all
	// keys. SetColumn is an INT with the index of each row's set.
	Sets      [][]int
	SetColumn *expr.Column

	Phase  Phase
	States []*expr.Column // The fields of every call's state, unless the phase is Whole.
}

// Sort orders its input, and keeps the first Limit rows.
type Sort struct {
	Input Node
	Keys  []SortKey
	Limit int64
}

// Limit skips Offset rows and keeps the next Count.
type Limit struct {
	Input         Node
	Offset, Count int64
}

// Unnest outputs its input's columns, then its own. Each input row repeats once
// for each element of its longest array; shorter and NULL arrays give NULLs.
type Unnest struct {
	Input      Node
	Arrays     []Define     // Expr is an array, and Column has the type of its elements.
	Ordinality *expr.Column // If set, a LONG that counts from one within each input row.
}

// SetKind is a set operation.
type SetKind uint8

// The set operations.
const (
	Union SetKind = iota
	Intersect
	Except // The first branch less all the others.
)

// Branch is an input of a node that matches columns by position.
type Branch struct {
	Input   Node
	Columns []*expr.Column // Of Input, one for each of the node's, and of the same type.
}

// SetOp combines two or more branches. UNION ALL keeps their order.
type SetOp struct {
	Kind     SetKind
	All      bool
	Branches []Branch
	Output   []*expr.Column
}

// Shared is rows that are computed once and read by any number of SharedScans.
type Shared struct {
	Name string
}

// With computes Definition, then runs Body, whose rows it outputs.
type With struct {
	Shared     *Shared
	Definition Branch
	Body       Node
}

// Recursive outputs Seed's rows, then Step's again and again until it gives
// none. Within Step, Shared holds the rows that the round before added.
type Recursive struct {
	Shared     *Shared
	Seed, Step Branch
	All        bool // Otherwise a row that was already output is dropped.
	Output     []*expr.Column
}

// SharedScan reads the rows of a With or Recursive above it.
type SharedScan struct {
	Shared *Shared
	Fields []int // Places in the definition's Columns...
	Output []*expr.Column
}
