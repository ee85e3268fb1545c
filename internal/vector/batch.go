package vector

import (
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
)

const (
	// MaxRows is the most rows in a batch. A dictionary's entries may be more.
	MaxRows = 2048

	// MaxBytes is where a producer of long strings ends a batch early. One row may pass it.
	MaxBytes = 1 << 20
)

// Batch is some rows of a table, by column. It may have no columns.
type Batch struct {
	Cols []*Vector
	Rows int
}

// NewBatch returns an empty batch with a vector of each type, in mem.
func NewBatch(columns []types.Type, mem *memory.Account) *Batch {
	b := &Batch{Cols: make([]*Vector, len(columns))}
	for i, t := range columns {
		b.Cols[i] = New(t, mem)
	}
	return b
}

// Reset resets every column to that many rows.
func (b *Batch) Reset(rows int) {
	b.Rows = rows
	for _, col := range b.Cols {
		col.Reset(rows)
	}
}

// Truncate keeps only the first rows of a batch that is being written.
func (b *Batch) Truncate(rows int) {
	b.Rows = rows
	for _, col := range b.Cols {
		col.Truncate(rows)
	}
}

// Select makes b show the rows sel of src, as Vector.Select does, and returns b.
func (b *Batch) Select(src *Batch, sel []uint32) *Batch {
	b.Rows = len(sel)
	for i, col := range b.Cols {
		col.Select(src.Cols[i], sel)
	}
	return b
}

// Slice makes b show the rows of src from row from up to row to, and returns b.
func (b *Batch) Slice(src *Batch, from, to int) *Batch {
	b.Rows = to - from
	for i, col := range b.Cols {
		col.Slice(src.Cols[i], from, to)
	}
	return b
}

// Pick makes b the given columns of src, sharing their vectors, and returns b.
func (b *Batch) Pick(src *Batch, columns []int) *Batch {
	b.Cols, b.Rows = b.Cols[:0], src.Rows
	for _, c := range columns {
		b.Cols = append(b.Cols, src.Cols[c])
	}
	return b
}

// CopiedBytes sums the columns' CopiedBytes.
func (b *Batch) CopiedBytes() (size int) {
	for _, col := range b.Cols {
		size += col.CopiedBytes()
	}
	return size
}

// LongBytes sums the columns' LongBytes.
func (b *Batch) LongBytes() (size int) {
	for _, col := range b.Cols {
		size += col.LongBytes()
	}
	return size
}

// EndWithin returns the end of the rows from row from on whose long strings take at most size bytes. It takes one row at least.
func (b *Batch) EndWithin(from, size int) int {
	for row := from; row < b.Rows; row++ {
		for _, col := range b.Cols {
			if col.views {
				if n := Values[View](col.Flat())[row].Len(); n > MaxInline {
					size -= n
				}
			}
		}
		if size < 0 {
			return max(row, from+1)
		}
	}
	return b.Rows
}

// Types returns the type of each column.
func (b *Batch) Types() []types.Type {
	columns := make([]types.Type, len(b.Cols))
	for i, col := range b.Cols {
		columns[i] = col.typ
	}
	return columns
}
