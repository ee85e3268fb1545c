package expr

import (
	"github.com/spillway-db/spillway/internal/vector"
	"github.com/spillway-db/spillway/internal/vector/simd"
)

// The kernels here write to dst those of the rows sel that pass, and return them.
// dst has room for every row, and may be sel itself. Each always stores the row,
// so that only the count depends on the data.

type unsigned interface{ uint8 | uint32 | uint64 }

func selectInVector[T unsigned](dst, sel []uint32, v *vector.Vector, lo, hi T) []uint32 {
	if codes, entries := v.Codes(); entries != nil {
		return selectRangeByCode(dst, sel, vector.Values[T](entries), codes, lo, hi)
	}
	switch {
	case sel != nil || v.Width() == 1:
		return selectRange(dst, sel, vector.Values[T](v), lo, hi)
	case v.Width() == 4:
		return simd.SelectRange32(dst, vector.Values[uint32](v), uint32(lo), uint32(hi-lo))
	}
	return simd.SelectRange64(dst, vector.Values[uint64](v), uint64(lo), uint64(hi-lo))
}

// selectRange passes the values from lo up to hi, wrapping around.
func selectRange[T unsigned](dst, sel []uint32, values []T, lo, hi T) []uint32 {
	n, width := 0, hi-lo
	if sel == nil {
		for i, x := range values {
			dst[n] = uint32(i)
			n += int(bit(x-lo <= width))
		}
	}
	for _, row := range sel {
		dst[n] = row
		n += int(bit(values[row]-lo <= width))
	}
	return dst[:n]
}

func selectRangeByCode[T unsigned](dst, sel []uint32, entries []T, codes []uint32, lo, hi T) []uint32 {
	n, width := 0, hi-lo
	if sel == nil {
		for i, code := range codes {
			dst[n] = uint32(i)
			n += int(bit(entries[code]-lo <= width))
		}
	}
	for _, row := range sel {
		dst[n] = row
		n += int(bit(entries[codes[row]]-lo <= width))
	}
	return dst[:n]
}

// keepTrue takes a BOOLEAN for each row of sel, not for each row of the batch.
func keepTrue(dst, sel []uint32, passes []uint8) []uint32 {
	if sel == nil {
		return simd.SelectOnes(dst, passes)
	}
	n := 0
	for i, row := range sel {
		dst[n] = row
		n += int(passes[i])
	}
	return dst[:n]
}

func keepTrueByCode(dst, sel []uint32, passes []uint8, codes []uint32) []uint32 {
	n := 0
	if sel == nil {
		for i, code := range codes {
			dst[n] = uint32(i)
			n += int(passes[code])
		}
	}
	for i, row := range sel {
		pass := passes[codes[i]]
		dst[n] = row
		n += int(pass)
	}
	return dst[:n]
}

// dropNulls removes from sel, in place, the rows where the flat or dictionary vector v is NULL.
func dropNulls(sel []uint32, v *vector.Vector) []uint32 {
	n := 0
	if codes, entries := v.Codes(); entries != nil {
		valid := entries.Validity()
		for _, row := range sel {
			sel[n] = row
			n += int(valid.Bit(int(codes[row])))
		}
		return sel[:n]
	}
	valid := v.Validity()
	for _, row := range sel {
		sel[n] = row
		n += int(valid.Bit(int(row)))
	}
	return sel[:n]
}
