package aggregate

import (
	"bytes"
	"cmp"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// cell is the part of a state that holds one replaceable value of any type: a
// tag, then the value.
//
// A variable-width value lies at the start of a buffer that is reused and grows
// geometrically, so that replacing it on every row wastes no more than a few times its size.
type cell struct {
	typ    types.Type
	offset int // From the start of the state.
	width  int
	views  bool
}

// A cell's tag is one of these, or tagValue plus the value's length.
const (
	tagEmpty = iota
	tagNull
	tagValue

	tagBytes = 4
)

func newCell(t types.Type, offset int) cell {
	return cell{t, offset, t.Width(), t.Storage() == types.StoreView}
}

func (c *cell) end() int { return c.offset + tagBytes + c.width }

func (c *cell) state() []types.Type {
	if c.views {
		return []types.Type{types.Int, types.Bytes}
	}
	if c.typ.Kind == types.KindNull {
		return []types.Type{types.Int, types.Boolean}
	}
	return []types.Type{types.Int, c.typ}
}

func (c *cell) tag(g rows.Ref, offset int) *uint32 { return rows.At[uint32](g, offset+c.offset) }

// stringAt reads a state's string. The row may be in a page, as Merge's sources
// are, where a view holds a distance instead of an address.
func stringAt(g rows.Ref, offset int) []byte {
	if view := rows.At[vector.View](g, offset); view.Len() <= vector.MaxInline {
		return view.Bytes()
	}
	return g.Long(offset)
}

// get returns the raw form of the value, which must be there.
func (c *cell) get(g rows.Ref, offset int) []byte {
	at := offset + c.offset + tagBytes
	if c.views {
		return stringAt(g, at)[:*c.tag(g, offset)-tagValue]
	}
	return g.Bytes(at, c.width)
}

func (c *cell) set(g rows.Ref, offset int, raw []byte, arena *memory.Arena) {
	*c.tag(g, offset) = tagValue + uint32(len(raw))
	at := offset + c.offset + tagBytes
	if !c.views {
		copy(g.Bytes(at, c.width), raw)
		return
	}
	view := rows.At[vector.View](g, at)
	if max(view.Len(), len(raw)) <= vector.MaxInline {
		*view = vector.Borrow(raw)
		return
	}
	buffer := view.Bytes()
	if len(raw) > len(buffer) {
		const doublesUpTo = 64 << 10
		grown := len(buffer) + max(min(len(buffer), doublesUpTo), len(buffer)/8)
		buffer = arena.Alloc(min(max(len(raw), grown), types.MaxValueBytes))
		clear(buffer[len(raw):])
	}
	copy(buffer, raw)
	*view = vector.Borrow(buffer)
}

// copyFrom gives g the content of the cell of from.
func (c *cell) copyFrom(g, from rows.Ref, offset int, arena *memory.Arena) {
	if tag := *c.tag(from, offset); tag < tagValue {
		*c.tag(g, offset) = tag
	} else {
		c.set(g, offset, c.get(from, offset), arena)
	}
}

// finish copies the values to out: a later update may overwrite their buffers.
func (c *cell) finish(groups []rows.Ref, offset int, out *vector.Vector) {
	for i, g := range groups {
		if *c.tag(g, offset) < tagValue {
			out.SetNull(i)
		} else {
			out.SetRaw(i, c.get(g, offset))
		}
	}
}

// comparer returns a function that orders raw forms of t. It is for one goroutine.
func comparer(t types.Type) func(a, b []byte) int {
	switch storage := t.Storage(); {
	case t.ComparesByKey():
		var keyA, keyB []byte
		return func(a, b []byte) int {
			keyA, keyB = types.AppendKey(keyA[:0], t, a), types.AppendKey(keyB[:0], t, b)
			return bytes.Compare(keyA, keyB)
		}
	case storage == types.StoreInt32:
		return func(a, b []byte) int { return cmp.Compare(types.Load[int32](a), types.Load[int32](b)) }
	case storage == types.StoreInt64:
		return func(a, b []byte) int { return cmp.Compare(types.Load[int64](a), types.Load[int64](b)) }
	case storage == types.StoreInt128:
		return func(a, b []byte) int { return types.Load[types.Int128](a).Cmp(types.Load[types.Int128](b)) }
	case storage == types.StoreFloat32:
		return func(a, b []byte) int {
			return compareFloats(float64(types.Load[float32](a)), float64(types.Load[float32](b)))
		}
	case storage == types.StoreFloat64:
		return func(a, b []byte) int { return compareFloats(types.Load[float64](a), types.Load[float64](b)) }
	}
	return bytes.Compare
}

func compareFloats(a, b float64) int { return cmp.Compare(types.FloatKey(a), types.FloatKey(b)) }
