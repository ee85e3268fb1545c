package plan

import (
	"github.com/spillway-db/spillway/internal/aggregate"
	"github.com/spillway-db/spillway/internal/expr"
)

// Window outputs its input's columns, then one for each call, in no promised order.
type Window struct {
	Input       Node
	PartitionBy []expr.Expr
	OrderBy     []SortKey
	Calls       []WindowCall

	// TopN, if above zero, says that the one call is RowNumber or Rank, and that
	// rows where it passes TopN are not wanted. They may still be output.
	TopN int64
}

// WindowFunc is a window function.
type WindowFunc uint8

// The window functions, with their arguments.
const (
	RowNumber WindowFunc = iota
	Rank
	DenseRank
	PercentRank
	CumeDist
	Ntile      // buckets LONG
	Lag        // value, offset LONG, default of value's type
	Lead       // as Lag
	FirstValue // value
	LastValue  // value
	NthValue   // value, n LONG
	Aggregated // those of Aggregate
)

// WindowCall is a window function with its arguments and frame.
type WindowCall struct {
	Column      *expr.Column
	Func        WindowFunc
	Args        []expr.Expr
	IgnoreNulls bool
	Frame       Frame
	Pos         int

	// For Aggregated, as in AggregateCall.
	Aggregate *aggregate.Bound
	Distinct  bool
	Filter    expr.Expr
	OrderBy   []SortKey
}

// FrameUnit is what a frame's offsets count.
type FrameUnit uint8

// The units.
const (
	Rows FrameUnit = iota
	Range
	Groups
)

// BoundKind is where a frame starts or ends.
type BoundKind uint8

// The kinds of bound.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// FrameBound is one end of a frame.
type FrameBound struct {
	Kind BoundKind

	// Offset is the distance of Preceding or Following, in Rows or Groups.
	Offset int64

	// Edge takes its place in a Range frame: the one ORDER BY key plus or minus the
	// offset, as direction and kind require. The key has the same type as Edge.
	Edge expr.Expr
}

// Exclusion is the rows that EXCLUDE takes out of a frame.
type Exclusion uint8

// The exclusions.
const (
	ExcludeNone Exclusion = iota
	ExcludeCurrentRow
	ExcludeGroup
	ExcludeTies
)

// Frame is the rows that a window function sees. The binder fills in the default.
type Frame struct {
	Unit       FrameUnit
	Start, End FrameBound
	Exclude    Exclusion
}
