package vector

import (
	"slices"

	"github.com/spillway-db/spillway/internal/vector/simd"
)

// Flat returns v's rows as a flat vector: v itself, or a copy that v keeps
// until it changes. Long strings are shared, not copied.
func (v *Vector) Flat() *Vector {
	if v.form == Flat {
		return v
	}
	if v.flat == nil {
		v.flat = New(v.typ, v.mem)
	}
	if !v.hasFlat {
		if v.form == Dictionary {
			v.flat.Gather(v.dict, v.codes)
		} else {
			v.flat.fill(v)
		}
		v.hasFlat = true
	}
	return v.flat
}

func (v *Vector) fill(constant *Vector) {
	v.Reset(constant.rows)
	for done := copy(v.data, constant.data); done < len(v.data); done *= 2 {
		copy(v.data[done:], v.data[:done])
	}
	if constant.IsNull(0) {
		clear(v.WritableValidity())
	}
}

// Share makes v show the same rows as src, which has the same storage.
func (v *Vector) Share(src *Vector) {
	v.become(src.form, src.rows)
	v.data, v.valid, v.codes, v.dict, v.id = src.data, src.valid, src.codes, src.dict, src.id
	v.lastIsOnlyNull = src.lastIsOnlyNull
}

// Select makes v show the rows sel of src, another vector, in that order. It
// copies no values, so src and sel must stay as they are while v is in use.
func (v *Vector) Select(src *Vector, sel []uint32) {
	switch src.form {
	case Constant:
		v.Share(src)
		v.rows = len(sel)
	case Flat:
		v.become(Dictionary, len(sel))
		v.dict, v.codes = src, sel
	case Dictionary:
		simd.Gather(v.SetDictionary(src.dict, len(sel)), src.codes, sel)
	}
}

// Slice makes v show the rows of src, another vector, from row from up to row to.
func (v *Vector) Slice(src *Vector, from, to int) {
	v.Share(src)
	v.rows, v.id = to-from, 0
	switch src.form {
	case Constant:
	case Dictionary:
		v.codes = src.codes[from:to]
	case Flat:
		v.data = src.data[from*v.width : to*v.width]
		if src.valid != nil {
			v.valid = v.ownValid.Resize(v.mem, max(BitmapWords(v.rows), 1))
			shiftBits(v.valid, src.valid[from/64:], uint(from%64))
		}
	}
}

func shiftBits(dst, src Bitmap, shift uint) {
	for w := range min(len(dst), len(src)) {
		if dst[w] = src[w] >> shift; w+1 < len(src) {
			dst[w] |= src[w+1] << (64 - shift)
		}
	}
}

// Gather makes v a flat copy of the rows sel of src, another vector. Long strings are shared.
func (v *Vector) Gather(src *Vector, sel []uint32) {
	src = src.Flat()
	v.Reset(len(sel))
	switch v.width {
	case 1:
		simd.Gather(Values[uint8](v), Values[uint8](src), sel)
	case 4:
		simd.Gather(Values[uint32](v), Values[uint32](src), sel)
	case 8:
		simd.Gather(Values[uint64](v), Values[uint64](src), sel)
	default:
		simd.Gather(Values[View](v), Values[View](src), sel)
	}
	if src.id == 0 || !src.lastIsOnlyNull {
		v.CopyValidity(src.valid, 0, sel)
	} else if !simd.MarkOthers(v.WritableValidity(), sel, uint32(src.rows-1)) {
		v.valid = nil
	}
}

// CopyValidity gives the rows of v, which was Reset, the bits of src from bit from on:
// those at sel, or all if sel is nil. A nil src has no NULLs.
func (v *Vector) CopyValidity(src Bitmap, from int, sel []uint32) {
	switch {
	case src == nil || v.rows == 0:
	case sel == nil:
		shiftBits(v.WritableValidity(), src[from/64:], uint(from%64))
	case !gatherBits(v.WritableValidity(), src, from, sel):
		v.valid = nil
	}
}

// gatherBits reports whether any gathered bit is clear.
func gatherBits(dst, src Bitmap, from int, sel []uint32) bool {
	w, anyNull := 0, uint64(0)
	for rows := range slices.Chunk(sel, 64) {
		var nulls uint64
		for i, row := range rows {
			nulls |= (src.Bit(from+int(row)) ^ 1) << (i & 63)
		}
		dst[w] = ^nulls
		anyNull |= nulls
		w++
	}
	return anyNull != 0
}

// Scatter copies row i of src to row sel[i] of v, which was Reset and has none
// of those rows set NULL. Long strings are shared.
func (v *Vector) Scatter(src *Vector, sel []uint32) {
	src = src.Flat()
	switch v.width {
	case 1:
		scatter(Values[uint8](v), Values[uint8](src), sel)
	case 4:
		scatter(Values[uint32](v), Values[uint32](src), sel)
	case 8:
		scatter(Values[uint64](v), Values[uint64](src), sel)
	default:
		scatter(Values[View](v), Values[View](src), sel)
	}
	if src.valid != nil {
		valid := v.WritableValidity()
		for i, row := range sel {
			valid[row>>6] &^= (src.valid.Bit(i) ^ 1) << (row & 63)
		}
	}
}

func scatter[T any](dst, src []T, sel []uint32) {
	src = src[:len(sel)]
	for i, row := range sel {
		dst[row] = src[i]
	}
}

// AppendTrue appends to sel the rows of the BOOLEAN vector v that are true.
func AppendTrue(sel []uint32, v *Vector) []uint32 {
	values := Values[uint8](v.Flat())
	sel = slices.Grow(sel, len(values))
	return sel[:len(sel)+len(simd.SelectOnes(sel[len(sel):cap(sel)], values))]
}
