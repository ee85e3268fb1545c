// Package aggregate is the registry of aggregate functions, with their kernels.
//
// An aggregate has one of two shapes. A Folder keeps a state of a few typed
// fields in its group's row; the state merges, and serializes as those fields.
// A Gatherer needs all of its group's values, so it keeps no state at all: the
// operator stores the values as rows, which spill, and feeds them to it in
// order, one group after another.
//
// FILTER and DISTINCT are the operator's work, and no kernel sees them.
package aggregate

import (
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Bound is an aggregate resolved for particular arguments.
type Bound struct {
	Name string // Canonical, with any constant parameters: quantile_cont[0.5].

	// Args are the types of the arguments that vary by row, which the caller casts
	// to. Inputs says which of the call's arguments each is; the rest were
	// constant parameters, and are already folded in.
	Args   []types.Type
	Inputs []int
	Result types.Type

	// Distinct says that the function implies DISTINCT, as distinctCount does.
	Distinct bool

	// IgnoresDuplicates says that DISTINCT changes nothing, as with min.
	IgnoresDuplicates bool

	// OfElements, if set, gives the same result from the elements of the one argument, an
	// array, taken as rows. Rows spill, so an operator that can unnest should use it.
	OfElements *Bound

	// Exactly one of these is set.
	Folder   Folder
	Gatherer *Gatherer

	// Origin and Ordered are what Bind was given.
	Origin  function.Origin
	Ordered bool
}

// Folder folds rows into fixed-size states. One Folder serves all workers at
// once, so it keeps nothing between calls.
//
// A state is its State fields end to end, unaligned and never NULL, at offset
// bytes into each row. All zero bytes are the empty state. A variable-width
// field is a vector.View whose bytes, if long, were taken from the arena that
// came with the call. Those bytes belong to that state alone, and it may change
// them in place as long as the first four stay the same.
type Folder interface {
	// State returns the types of the state's fields, which are also the columns
	// that partial aggregation hands on.
	State() []types.Type

	// Update folds row i of the flat args into the state of groups[i].
	Update(groups []rows.Ref, offset int, args []*vector.Vector, arena *memory.Arena) error

	// Merge folds the state of from[i] into that of groups[i], which may repeat.
	// It takes the pairs in order, and a source may be the target of an earlier
	// pair. from is borrowed and is left as it is.
	Merge(groups, from []rows.Ref, offset int, arena *memory.Arena) error

	// Finish writes the result of groups[i] to row i of out, which was Reset. It
	// leaves the states' meaning unchanged, and out may share their strings.
	Finish(groups []rows.Ref, offset int, out *vector.Vector) error
}

// SingleFolder is a Folder with a faster way to fold a whole batch into one state.
type SingleFolder interface {
	UpdateSingle(group rows.Ref, offset int, args []*vector.Vector, count int, arena *memory.Arena) error
}

// Gatherer describes an aggregate that needs all of a group's values.
type Gatherer struct {
	// Sorted says that values must come in ascending order of the first argument, as
	// for a quantile. Otherwise they come in the call's ORDER BY, if it has one.
	Sorted bool

	// KeepsNulls says that rows whose first argument is NULL count, as for array_agg.
	KeepsNulls bool

	// New returns one worker's collector, which draws any large buffer from mem.
	New func(mem *memory.Account) Collector
}

// Collector computes a Gatherer's result for one group after another.
type Collector interface {
	// Begin starts a group of count rows, which may be none.
	Begin(count int64)

	// Add takes the group's next rows from the flat args, which it only borrows.
	Add(args []*vector.Vector, from, to int) error

	// End copies the group's result to a row of out, which was Reset.
	End(out *vector.Vector, row int) error
}

// Ranker is the Collector of a sorted Gatherer that needs only the values at a few ranks.
// Where those are numbers of at most 8 bytes, an operator may pick them rather than sort.
type Ranker interface {
	Collector

	// AppendRanks appends, after Begin, the places from zero that it needs. They are as many for any count.
	AppendRanks(ranks []int64) []int64

	// SetRanked takes the place of Add. words[i] has in its low bytes the value at ranks[i], which include those it needs.
	SetRanked(ranks []int64, words []int64)
}
