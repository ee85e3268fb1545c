package parquet

import (
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
	"github.com/spillway-db/spillway/internal/vector/simd"
)

// narrowing holds integers as offsets from a base, in fewer bytes. Widening them takes less time than memory does.
type narrowing struct {
	base  int64
	width int // Of an offset; zero if the values stay as they are.
}

func narrowingOf(t types.Type, b types.Bounds) narrowing {
	if s := t.Storage(); s != types.StoreInt32 && s != types.StoreInt64 || b.Min == nil || b.Max == nil {
		return narrowing{}
	}
	least, most := b.Min.Int64(), b.Max.Int64()
	if !b.NoNulls {
		least, most = min(least, 0), max(most, 0) // A NULL row holds zero.
	}
	for width := 1; width < t.Width(); width *= 2 {
		if uint64(most-least)>>(8*width) == 0 {
			return narrowing{least, width}
		}
	}
	return narrowing{}
}

// pack stores the flat vector v among the offsets from row at on, and reports whether every value fitted.
func (n narrowing) pack(offsets []byte, at int, v *vector.Vector) bool {
	if v.Width() == 4 {
		return packAny(n, offsets[at*n.width:], vector.Values[int32](v))
	}
	return packAny(n, offsets[at*n.width:], vector.Values[int64](v))
}

func packAny[T int32 | int64](n narrowing, offsets []byte, values []T) bool {
	var all uint64
	switch n.width {
	case 1:
		all = packOffsets(offsets, values, n.base)
	case 2:
		all = packOffsets(memory.As[uint16](offsets), values, n.base)
	default:
		all = packOffsets(memory.As[uint32](offsets), values, n.base)
	}
	return all>>(8*n.width) == 0
}

func packOffsets[N uint8 | uint16 | uint32, T int32 | int64](offsets []N, values []T, base int64) (all uint64) {
	offsets = offsets[:len(values)]
	for i, value := range values {
		offset := uint64(int64(value) - base)
		offsets[i], all = N(offset), all|offset
	}
	return all
}

// unpack fills out, which was Reset, from the offsets from row on: those at sel, or all if sel is nil.
func (n narrowing) unpack(out *vector.Vector, offsets []byte, row int, sel []uint32) {
	if out.Width() == 4 {
		unpackAny(n, vector.Values[int32](out), offsets[row*n.width:], sel)
	} else {
		unpackAny(n, vector.Values[int64](out), offsets[row*n.width:], sel)
	}
}

func unpackAny[T int32 | int64](n narrowing, out []T, offsets []byte, sel []uint32) {
	switch n.width {
	case 1:
		unpackOffsets(out, offsets, T(n.base), sel)
	case 2:
		unpackOffsets(out, memory.As[uint16](offsets), T(n.base), sel)
	default:
		unpackOffsets(out, memory.As[uint32](offsets), T(n.base), sel)
	}
}

func unpackOffsets[T int32 | int64, N uint8 | uint16 | uint32](out []T, offsets []N, base T, sel []uint32) {
	if sel == nil {
		simd.Widen(out, offsets[:len(out)], base)
		return
	}
	out = out[:len(sel)]
	for i, row := range sel {
		out[i] = base + T(offsets[row])
	}
}
