// Package catalog knows which tables and views exist, and keeps tables' rows.
//
// Names match in any case and keep their spelling. Every change is atomic: a
// write is invisible until it commits, and leaves nothing if it does not. A
// statement reads through a Snapshot, whose tables stay readable until it is
// closed, even if they are dropped meanwhile.
package catalog

import (
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Catalog is a database's tables and views. It is safe for concurrent use.
type Catalog interface {
	Snapshot() Snapshot

	// CreateView fails if the name is taken, unless replace is set and a view has it.
	CreateView(name string, view View, replace bool) error

	// CreateTable starts a table, which exists once its write commits. It fails if
	// the name is taken, unless replace is set and a table has it.
	CreateTable(name string, columns []Column, replace bool) (Write, error)

	// Insert starts adding rows to a table that a snapshot returned. It does not
	// commit if the table has been dropped or replaced since.
	Insert(table *Relation) (Write, error)

	// Drop removes a table or a view, and reports whether there was one.
	Drop(name string, view bool) (bool, error)
}

// Snapshot is one statement's unchanging sight of the catalog. It is not safe for concurrent use.
type Snapshot interface {
	Lookup(name string) (*Relation, bool)
	Names() []string // Sorted.
	Close()
}

// Relation is a table, or if View is set, a view. It is immutable.
type Relation struct {
	Name    string
	View    *View
	Columns []Column

	// Open returns a table's rows as of the snapshot.
	Open func() (format.Table, error)

	id uint64 // The same for every version of one table.
}

// View is a named query.
type View struct {
	SQL     string
	Columns []string // Renames the query's first outputs.
}

// Column is a column of a table.
type Column struct {
	types.Field
	NotNull bool
}

// Sink takes the rows of a write, in order, from one goroutine at a time.
type Sink interface {
	// Begin lends the sink an account, from which it draws about budget bytes until Finish.
	Begin(mem *memory.Account, budget int64)
	Append(b *vector.Batch) error
	Finish() error
}

// Write is a change to a table that nobody sees yet.
type Write interface {
	Sink
	Commit() error

	// Close discards the write unless it has committed.
	Close()
}
