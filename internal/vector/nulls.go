package vector

import "math/bits"

// Bitmap has a bit for each row, lowest first, set where the row is not NULL.
// Bits past the last row mean nothing.
type Bitmap []uint64

// BitmapWords returns the length of a bitmap of that many rows.
func BitmapWords(rows int) int { return (rows + 63) / 64 }

// Has reports whether bit i is set.
func (b Bitmap) Has(i int) bool { return b[i>>6]>>(i&63)&1 != 0 }

// Bit returns bit i, for arithmetic that avoids a branch.
func (b Bitmap) Bit(i int) uint64 { return b[i>>6] >> (i & 63) & 1 }

// Clear clears bit i.
func (b Bitmap) Clear(i int) { b[i>>6] &^= 1 << (i & 63) }

func (b Bitmap) firstClear() int {
	for w, word := range b {
		if word != ^uint64(0) {
			return w*64 + bits.TrailingZeros64(^word)
		}
	}
	return 64 * len(b)
}

// AppendRows appends to sel, in order, the rows below n whose bit equals set.
func (b Bitmap) AppendRows(sel []uint32, n int, set bool) []uint32 {
	for w, word := range b[:BitmapWords(n)] {
		if !set {
			word = ^word
		}
		if rest := n - w*64; rest < 64 {
			word &= 1<<rest - 1
		}
		for ; word != 0; word &= word - 1 {
			sel = append(sel, uint32(w*64+bits.TrailingZeros64(word)))
		}
	}
	return sel
}

// Keep narrows sel, in place, to the rows whose bit is set.
func (b Bitmap) Keep(sel []uint32) []uint32 {
	n := 0
	for _, row := range sel {
		sel[n] = row
		n += int(b.Bit(int(row)))
	}
	return sel[:n]
}

// Validity returns the bitmap of a flat or constant vector, or nil if it has no NULLs.
func (v *Vector) Validity() Bitmap { return v.valid }

// MayHaveNulls is false only if no row is NULL.
func (v *Vector) MayHaveNulls() bool {
	return v.valid != nil || v.dict != nil && v.dict.valid != nil
}

// WritableValidity returns the bitmap of a vector that was Reset, making it
// with all bits set if there is none. After clearing bits, call ZeroNulls
// unless those rows' values are zero already.
func (v *Vector) WritableValidity() Bitmap {
	if v.valid == nil {
		v.valid = v.ownValid.Resize(v.mem, max(BitmapWords(v.rows), 1))
		for i := range v.valid {
			v.valid[i] = ^uint64(0)
		}
	}
	return v.valid
}

// SetNull makes row i of a vector that was Reset NULL.
func (v *Vector) SetNull(i int) {
	v.WritableValidity().Clear(i)
	clear(v.data[i*v.width:][:v.width])
}

// ZeroNulls zeroes the value of every NULL row of a vector that was Reset.
func (v *Vector) ZeroNulls() {
	switch {
	case v.valid == nil:
	case v.width == 1:
		zeroNulls(Values[uint8](v), v.valid)
	case v.width == 4:
		zeroNulls(Values[uint32](v), v.valid)
	case v.width == 8:
		zeroNulls(Values[uint64](v), v.valid)
	default:
		zeroNulls(Values[View](v), v.valid)
	}
}

func zeroNulls[T any](values []T, valid Bitmap) {
	var zero T
	for w, word := range valid[:BitmapWords(len(values))] {
		for word = ^word; word != 0; word &= word - 1 {
			if i := w*64 + bits.TrailingZeros64(word); i < len(values) {
				values[i] = zero
			}
		}
	}
}
