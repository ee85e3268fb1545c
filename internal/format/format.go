// Package format is the contract between scans and everything that has rows:
// files of each format, stored tables and generated series.
//
// A table is read in morsels, which workers claim one at a time, and a morsel
// in windows of one batch each. Columns are decoded on demand, so a scan can
// filter on some and decode the rest only where rows remain.
package format

import (
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Table is a source of rows with a known schema. It holds no open file and
// nothing that needs closing, and is safe for concurrent use.
type Table interface {
	Fields() []types.Field

	// Rows estimates the number of rows. It is advice, and never shapes an answer.
	Rows() int64

	// Estimate describes a field over the whole table. It is advice too.
	Estimate(field int) Estimate

	// Scan starts one pass over the table. Shared state is drawn from mem.
	Scan(spec ScanSpec, mem *memory.Account) (Scan, error)
}

// Estimate is what the planner may assume about a column.
type Estimate struct {
	Bounds
	Distinct int64 // Zero if unknown.
	Width    int   // Average bytes of a value; zero if unknown.
}

// Bounds is what is certain about a column within some rows.
type Bounds = types.Bounds

// ScanSpec says what a pass reads.
type ScanSpec struct {
	// Fields are the fields to read. Readers number their columns by place in this list.
	Fields []int

	// BatchRows is the most rows in a window.
	BatchRows int

	// Skip, if set, reports whether no row within the given bounds is wanted. Ask as
	// late as possible, because filters tighten while the scan runs. It is safe
	// for concurrent use.
	Skip func(bounds func(column int) Bounds) bool

	// Skipped, which goes with Skip, is told of each further block that one answer of it has ruled out.
	Skipped func()
}

// Scan is one pass over a table. It is safe for concurrent use.
type Scan interface {
	// Morsels returns the most readers that can usefully work at once.
	Morsels() int

	// NewReader returns a reader for one worker. It draws its buffers from mem, and
	// keeps them within about budget bytes, however large the table's blocks are.
	NewReader(mem *memory.Account, budget int64) (Reader, error)

	Close() error
}

// Reader reads the morsels that one worker claims.
type Reader interface {
	// Claim moves to the next morsel that nobody has taken. Morsels are numbered
	// from zero in the table's order, without gaps, and one may have no rows.
	Claim() (morsel int, ok bool, err error)

	// Advance moves to the morsel's next window and returns its rows, or zero at the
	// morsel's end. A window's strings total about vector.MaxBytes at most.
	Advance() (rows int, err error)

	// Column returns a column of the window, good until Advance: all its rows if sel
	// is nil, or else only those in sel, which ascends and stays unchanged until
	// Advance. Each column is asked for at most once in a window, in any order.
	Column(column int, sel []uint32) (*vector.Vector, error)

	Close() error
}
