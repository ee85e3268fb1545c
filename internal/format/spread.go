package format

import "context"

// Spread is a table whose parts other processes can read. A cluster scans such a
// table on its servers, and any other where the statement was planned.
type Spread interface {
	Table

	// Parts divides the table's rows, in their order. A table without parts is read where it was planned.
	Parts() []Part

	// Share describes some of the parts, in ascending order, to the Opener of that kind in another process.
	Share(parts []int) (kind string, description []byte, err error)
}

// Part is rows that one server reads.
type Part struct {
	Table string // The ID of the stored table that it belongs to...
	Name  string // ...and what tells it from that table's other parts, in every process and for as long as it exists.
	Rows  int64  // An estimate.

	// Owner, if set, is the ID of the only server that can read it.
	Owner string

	// Bounds, if set, says what is certain about a field.
	Bounds func(field int) Bounds
}

// Opener returns the table that Share described, with the same fields. It stays readable until ctx ends.
type Opener func(ctx context.Context, description []byte) (Table, error)

// Numbered is a Spread whose order must outlast the spreading.
type Numbered interface {
	// WithPositions returns the table with a last field, a LONG that rises with the order of its rows.
	WithPositions() Spread
}
