// Package consuming is what the parts of a realtime table share, apart from Kafka:
// the table's settings, its committed state, and the rows that are not sealed yet.
//
// A partition has one owner, which hands its rows to a Keeper. The keeper's memory
// is never the truth: after any failure it is closed, and another one is opened on
// the last commit and given the same records again.
package consuming

import (
	"context"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/vector"
)

// Site is what a keeper is opened with.
type Site struct {
	Spec      *Spec
	Partition int
	Catalog   *catalog.Catalog

	// Refuse reports, from Add, Flush or Cut, that a record which was added lately has had no effect.
	Refuse func(why error)

	// Table is the version in which the partition was claimed. Its files can be read until the keeper is open.
	Table *catalog.Relation

	// Mem lasts until the keeper is closed and its views are released. The keeper
	// may pin about Budget bytes of it, and keep unpinned pages beyond that.
	Mem    *memory.Account
	Budget int64
}

// Keeper holds a partition's rows from their arrival until they are sealed. No two of its
// methods run at once, nor one beside Cut.Committed. They may fail as memory.Must does.
type Keeper interface {
	// Add takes rows that have the table's columns, in the order of their offsets.
	Add(b *vector.Batch) error

	// Flush makes View show all that was added. It follows soon after any Add.
	Flush() error

	// Size measures what was added since the last Cut. full asks for a Cut, whatever the thresholds are.
	Size() (rows, bytes int64, full bool)

	// Cut ends the consuming segment, which may be empty, with all that was added.
	// The cut before it has been committed.
	Cut() (Cut, error)

	// View returns the rows of sealed and then those that are not sealed, as they are at this
	// instant. now has exactly the cuts that are committed, and sealed are segments of the partition
	// in it: all of them, for an upsert table. release is called once, from any goroutine, perhaps after Close.
	View(now *catalog.Relation, sealed []*segment.Segment) (rows format.Table, release func(), err error)

	// Close comes after any Cut.Write has returned.
	Close()
}

// Cut is a consuming segment on its way into the catalog.
type Cut interface {
	// Write puts the segment, and whatever must commit with it, into a write that the caller commits
	// and closes, even after an error. It runs beside the keeper's methods, and pins about to.Budget bytes of to.Mem.
	Write(ctx context.Context, to Sealing) error

	// Committed says that the write is part of now.
	Committed(now *catalog.Relation) error
}

// Sealing is the write that seals a cut.
type Sealing struct {
	*catalog.Write // Its base is Sealed. It marks every segment that it adds as the partition's.

	Schema *segment.Schema // That of Site.Table, which the write has too. Table may have gained columns since.
	Table  *catalog.Relation
	Sealed []*segment.Segment // The partition's, in Table.
	Mem    *memory.Account
	Budget int64
}
