// Package segment keeps a table's rows: immutable Parquet files, the bitmaps of
// their deleted rows, and the manifests that list both.
//
// No file is ever changed or named twice. A Change writes new files into a
// Draft; making them a table's is the catalog's work. The JSON forms of the
// types here are part of the format on disk (docs/tables.md).
package segment

import (
	"slices"

	"github.com/spillway-db/spillway/internal/types"
)

// MaxLayoutColumns is the most columns in a sort key, and the most with bloom filters.
const MaxLayoutColumns = 16

// Schema is a table's columns and the layout of its segments. It is immutable.
type Schema struct {
	Columns []Column
	SortKey []int // Places in Columns.

	// Replication is how many servers keep each segment. Zero leaves it to a table config or the cluster.
	Replication int
}

// Column is a column of a table.
type Column struct {
	types.Field
	ID      int // Names the column in manifests. It is positive, and never reused within a table.
	NotNull bool
	Bloom   bool
	Default string  // The SQL of the value that a row gets if it gives none, or "" for NULL.
	Dialect Dialect // Of Default.
	Fill    []byte  // The raw form of its value in segments that are older than it, or nil for NULL.
}

// Dialect is how stored SQL is read: as by the session that wrote it, whichever session uses it.
type Dialect struct {
	Pinot           bool `json:"pinot,omitzero"`
	IntegerDivision bool `json:"integerDivision,omitzero"`
}

// Fields returns the columns' names and types.
func (s *Schema) Fields() []types.Field {
	fields := make([]types.Field, len(s.Columns))
	for i := range s.Columns {
		fields[i] = s.Columns[i].Field
	}
	return fields
}

// Segment describes a Parquet file and which of its rows are deleted. It is immutable.
type Segment struct {
	File      string  `json:"file"`
	Bytes     int64   `json:"bytes"`
	CRC       uint32  `json:"crc,omitzero"` // Of the whole file, as in File.
	FooterCRC uint32  `json:"footerCrc"`    // Pages have checksums of their own.
	Rows      int64   `json:"rows"`         // With those that are deleted.
	Groups    int     `json:"groups"`
	Full      bool    `json:"full,omitzero"` // Its statement's rows went on in another segment.
	Columns   []idRun `json:"columns"`       // The IDs of the file's columns, in its order.
	Stats     []stats `json:"stats"`
	Deletes   Deletes `json:"deletes,omitzero"`
	Origin    *Origin `json:"origin,omitzero"`
}

// Origin says which seal of which partition of a stream wrote a segment.
type Origin struct {
	Partition int   `json:"partition"`
	Commit    int64 `json:"commit"`         // From 1.
	Row       int64 `json:"row,omitzero"`   // Where a key index knows the partition's rows by number, that of the first.
	First     int64 `json:"first,omitzero"` // If it is a merge of the seals up to Commit, the earliest of them.
}

// FirstCommit returns the earliest seal whose rows the segment may have.
func (o *Origin) FirstCommit() int64 {
	if o.First > 0 {
		return o.First
	}
	return o.Commit
}

// Deletes is one version of a segment's deleted rows. Version zero has none.
type Deletes struct {
	File    string `json:"file"`
	Version int64  `json:"version"`
	Rows    int64  `json:"rows"`
}

// Live returns the number of rows that are not deleted.
func (s *Segment) Live() int64 { return s.Rows - s.Deletes.Rows }

// version tells one version of a segment from every other, whichever process read it.
type version struct{ file, deletes string }

func (s *Segment) version() version { return version{s.File, s.Deletes.File} }

// idRun is a first ID and a count.
type idRun [2]int

func runsOf(columns []Column) (runs []idRun) {
	for _, c := range columns {
		if last := len(runs) - 1; last >= 0 && runs[last][0]+runs[last][1] == c.ID {
			runs[last][1]++
		} else {
			runs = append(runs, idRun{c.ID, 1})
		}
	}
	return runs
}

// place returns where a column is in the file, or -1.
func (s *Segment) place(id int) int {
	before := 0
	for _, run := range s.Columns {
		if run[0] <= id && id < run[0]+run[1] {
			return before + id - run[0]
		}
		before += run[1]
	}
	return -1
}

func (s *Segment) statsOf(id int) *stats {
	if i := slices.IndexFunc(s.Stats, func(st stats) bool { return st.Column == id }); i >= 0 {
		return &s.Stats[i]
	}
	return nil
}
