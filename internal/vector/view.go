package vector

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// MaxInline is the length of the longest string that a View holds in itself.
const MaxInline = 12

// View is a string in 16 bytes. Head has its length and first four bytes. Tail
// has the next eight, zero-padded, or if it is longer than MaxInline, the
// address of the whole. The zero View is the empty string.
//
// The garbage collector does not see that address: a View keeps nothing alive.
type View struct {
	Head, Tail uint64
}

// escape makes the compiler keep borrowed bytes off the stack, which moves.
var escape struct {
	never bool
	bytes *byte
}

// Borrow returns a view of b without copying it. b must outlive the view and
// not change: it lies in a pinned block, an arena, or an input vector.
func Borrow(b []byte) View {
	if len(b) <= MaxInline {
		return inline(b)
	}
	if escape.never {
		escape.bytes = &b[0]
	}
	return View{uint64(len(b)) | uint64(binary.LittleEndian.Uint32(b))<<32, uint64(uintptr(unsafe.Pointer(&b[0])))}
}

// inline packs at most MaxInline bytes with overlapping loads.
func inline(b []byte) View {
	n := uint(len(b))
	switch {
	case n >= 8:
		return View{uint64(n) | uint64(binary.LittleEndian.Uint32(b))<<32, binary.LittleEndian.Uint64(b[n-8:]) >> (8 * (12 - n))}
	case n >= 4:
		return View{uint64(n) | uint64(binary.LittleEndian.Uint32(b))<<32, uint64(binary.LittleEndian.Uint32(b[n-4:])) >> (8 * (8 - n))}
	case n > 0:
		prefix := uint64(b[0]) | uint64(b[n/2])<<(8*(n/2)) | uint64(b[n-1])<<(8*(n-1))
		return View{Head: uint64(n) | prefix<<32}
	}
	return View{}
}

// Len returns the string's length in bytes.
func (v *View) Len() int { return int(uint32(v.Head)) }

// Bytes returns the string. A short one lies inside *v, so call this on the
// view in its slice (views[i].Bytes()), not on a copy that will be overwritten.
//
//go:nocheckptr
func (v *View) Bytes() []byte {
	start := unsafe.Add(unsafe.Pointer(v), 4)
	if v.Len() > MaxInline {
		start = unsafe.Add(nil, v.Tail)
	}
	return unsafe.Slice((*byte)(start), v.Len())
}

// Equal reports whether two views hold the same bytes.
func (v *View) Equal(w *View) bool {
	return v.Head == w.Head && (v.Tail == w.Tail || v.Len() > MaxInline && bytes.Equal(v.Bytes(), w.Bytes()))
}

// Compare orders two views bytewise.
func (v *View) Compare(w *View) int {
	a, b := bits.ReverseBytes32(uint32(v.Head>>32)), bits.ReverseBytes32(uint32(w.Head>>32))
	switch {
	case a < b:
		return -1
	case a > b:
		return 1
	}
	return bytes.Compare(v.Bytes(), w.Bytes())
}

// LongBytes returns the total length of v's strings that are not inline.
func (v *Vector) LongBytes() (size int) {
	if !v.views {
		return 0
	}
	views := Values[View](v.Flat())
	for i := range views {
		if n := views[i].Len(); n > MaxInline {
			size += n
		}
	}
	return size
}
