// Package rows stores rows side by side, and splits them by hash into
// partitions that spill.
//
// A row is a fixed-width record, which starts with its key. A long string's
// view either has the string's address, as in a vector, or in a page, its
// distance from the view itself, with the string right behind the record. So a
// page goes to disk and comes back unchanged, and one accessor reads both kinds.
//
// Keys are compared by content: NULL equals NULL, NaN equals NaN and -0.0 equals
// 0.0. A type that ComparesByKey must be turned into its key form first.
package rows

import (
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Slack is how far past a row's end a copy may read and write. Every buffer of rows has that much to spare.
const Slack = 16

const (
	viewWidth = 16
	relative  = 1 << 63 // Marks a view's Tail as a distance.
)

type field struct {
	offset  int
	nullAt  int  // The byte that has its NULL bit.
	nullBit byte // Zero if it is never NULL.
}

// Layout places the fields of a row: the keys (strings first) and their NULL
// bits, then the payload and its NULL bits, then the state, which has none.
// Layouts with the same key types lay their keys out alike.
type Layout struct {
	Types       []types.Type // Keys, payload and state: the row's columns, in that order.
	Width       int
	KeyWidth    int
	StateOffset int

	keys     int
	keyViews int
	fields   []field
	views    []int // The offsets of all views.
}

// NewLayout returns the layout of rows with the given columns.
func NewLayout(keys, payload, state []types.Type) *Layout { return newLayout(keys, payload, state, 1) }

// NewAlignedLayout is for states that change often. No word of theirs then straddles two cache lines.
func NewAlignedLayout(keys, state []types.Type) *Layout { return newLayout(keys, nil, state, 8) }

func newLayout(keys, payload, state []types.Type, alignment int) *Layout {
	if len(state) == 0 {
		alignment = 1
	}
	l := &Layout{keys: len(keys)}
	l.addNullable(keys)
	l.KeyWidth, l.keyViews = l.Width, len(l.views)
	l.addNullable(payload)
	l.Width += -l.Width & (alignment - 1)
	l.StateOffset = l.Width
	for _, t := range state {
		l.Types, l.fields = append(l.Types, t), append(l.fields, field{offset: l.place(t)})
	}
	l.Width = max(l.Width+-l.Width&(alignment-1), 1)
	return l
}

func (l *Layout) addNullable(columns []types.Type) {
	fields := make([]field, len(columns))
	for _, views := range []bool{true, false} {
		for i, t := range columns {
			if (t.Storage() == types.StoreView) == views {
				fields[i].offset = l.place(t)
			}
		}
	}
	for i := range fields {
		fields[i].nullAt, fields[i].nullBit = l.Width+i/8, 1<<(i%8)
	}
	l.Width += (len(columns) + 7) / 8
	l.Types, l.fields = append(l.Types, columns...), append(l.fields, fields...)
}

func (l *Layout) place(t types.Type) int {
	offset := l.Width
	if l.Width += t.Width(); t.Storage() == types.StoreView {
		l.views = append(l.views, offset)
	}
	return offset
}

// Step returns how many rows stay in the nearest cache while passes over their columns follow each other.
func (l *Layout) Step() int { return max(16<<10/l.Width&^63, FetchStep) }

// Offset returns where a column lies in a row.
func (l *Layout) Offset(column int) int { return l.fields[column].offset }

// IsNull reports whether a column of a row is NULL.
func (l *Layout) IsNull(row Ref, column int) bool {
	f := &l.fields[column]
	return *At[byte](row, f.nullAt)&f.nullBit != 0
}

// Views returns the offsets of the row's views. The caller must not change them.
func (l *Layout) Views() []int { return l.views }

// KeyViews returns the offsets of the key's views.
func (l *Layout) KeyViews() []int { return l.views[:l.keyViews] }

// View returns the string at offset in a row, as a vector would hold it.
func (r Ref) View(offset int) vector.View {
	view := *At[vector.View](r, offset)
	if uint32(view.Head) > vector.MaxInline && view.Tail >= relative {
		view.Tail += uint64(r) + uint64(offset) - relative
	}
	return view
}

// Long returns the string at offset in a row, which must not be inline.
func (r Ref) Long(offset int) []byte { return r.longAt(offset).Bytes(0, int(*At[uint32](r, offset))) }

func (r Ref) longAt(offset int) Ref {
	tail := *At[int64](r, offset+8)
	return Ref(uint64(tail)&^relative) + (r+Ref(offset))&Ref(tail>>63)
}

// Size returns the bytes that a row takes with its long strings.
func (l *Layout) Size(row Ref) int {
	size := l.Width
	for _, offset := range l.views {
		size += longSize(row, offset)
	}
	return size
}

func longSize(row Ref, offset int) int {
	n := int(*At[uint32](row, offset))
	if n <= vector.MaxInline {
		n = 0
	}
	return n
}

// AddSizes adds the Size of each row to sizes.
func (l *Layout) AddSizes(rows []Ref, sizes []int) {
	sizes = sizes[:len(rows)]
	width := l.Width
	for i := range sizes {
		sizes[i] += width
	}
	for _, offset := range l.views {
		for i, row := range rows {
			sizes[i] += longSize(row, offset)
		}
	}
}
