// Package simd holds the loops that are worth writing in assembly.
//
// Each has a portable form with the same results, which also finishes the
// values that do not fill a register. None reads or writes outside its slices, unless it says so.
package simd

import (
	"bytes"
	"unsafe"
)

// SelectRange32 fills a prefix of dst, which is at least as long as values, with
// the places of the values from lo up to lo + width, wrapping around.
func SelectRange32(dst, values []uint32, lo, width uint32) []uint32 {
	dst = dst[:len(values)]
	done, n := selectRange32(dst, values, lo, width)
	return selectRangeFrom(dst, values, lo, width, done, n)
}

// SelectRange64 is SelectRange32 for wider values.
func SelectRange64(dst []uint32, values []uint64, lo, width uint64) []uint32 {
	dst = dst[:len(values)]
	done, n := selectRange64(dst, values, lo, width)
	return selectRangeFrom(dst, values, lo, width, done, n)
}

func selectRangeFrom[T uint32 | uint64](dst []uint32, values []T, lo, width T, from, n int) []uint32 {
	for i := from; i < len(values); i++ {
		dst[n] = uint32(i) // Always store, so that only the count depends on the data.
		if values[i]-lo <= width {
			n++
		}
	}
	return dst[:n]
}

// SelectOnes fills a prefix of dst, which is at least as long as flags, with the places of the flags that are 1 and not 0.
func SelectOnes(dst []uint32, flags []uint8) []uint32 {
	dst = dst[:len(flags)]
	done, n := selectOnes(dst, flags)
	for i := done; i < len(flags); i++ {
		dst[n] = uint32(i)
		n += int(flags[i])
	}
	return dst[:n]
}

// Furthest32 returns the largest of the values less base, wrapping around, or zero.
func Furthest32(values []uint32, base uint32) uint32 {
	done, most := furthest32(values, base)
	for _, value := range values[done:] {
		most = max(most, value-base)
	}
	return most
}

// SelectBits fills a prefix of dst, which is at least as long as values, with the places of the
// values v for which bit v - least of words is set. No bit may stand for a value that T cannot hold.
func SelectBits[T int32 | int64](dst []uint32, values []T, least T, words []uint64) []uint32 {
	dst = dst[:len(values)]
	done, n := selectBits(dst, values, least, words)
	for i := done; i < len(values); i++ {
		dst[n] = uint32(i)
		if bit := uint64(int64(values[i]) - int64(least)); bit>>6 < uint64(len(words)) {
			n += int(words[bit>>6] >> (bit & 63) & 1)
		}
	}
	return dst[:n]
}

// Gather stores the elements sel of src in dst. It checks all the places at once, and panics if one is outside src.
//
//go:nocheckptr
func Gather[T any](dst, src []T, sel []uint32) {
	const leastRows = 32
	dst = dst[:len(sel)]
	if len(sel) >= leastRows && int(Furthest32(sel, 0)) < len(src) {
		first, size := unsafe.Pointer(&src[0]), unsafe.Sizeof(src[0])
		if size == 4 && len(src) <= 16 { // They fit two registers.
			var table [16]uint32
			copy(table[:], unsafe.Slice((*uint32)(first), len(src)))
			done := lookUp(unsafe.Pointer(&dst[0]), sel, &table)
			dst, sel = dst[done:], sel[done:]
		}
		for ; len(sel) >= 8 && len(dst) >= 8; dst, sel = dst[8:], sel[8:] {
			dst[0] = *(*T)(unsafe.Add(first, uintptr(sel[0])*size))
			dst[1] = *(*T)(unsafe.Add(first, uintptr(sel[1])*size))
			dst[2] = *(*T)(unsafe.Add(first, uintptr(sel[2])*size))
			dst[3] = *(*T)(unsafe.Add(first, uintptr(sel[3])*size))
			dst[4] = *(*T)(unsafe.Add(first, uintptr(sel[4])*size))
			dst[5] = *(*T)(unsafe.Add(first, uintptr(sel[5])*size))
			dst[6] = *(*T)(unsafe.Add(first, uintptr(sel[6])*size))
			dst[7] = *(*T)(unsafe.Add(first, uintptr(sel[7])*size))
		}
	}
	for i, at := range sel {
		dst[i] = src[at]
	}
}

// AppendDigits multiplies each number by radix, and adds its digit less zero, wrapping around.
func AppendDigits(numbers, digits []uint32, radix, zero uint32) {
	digits = digits[:len(numbers)]
	for i := appendDigits(numbers, digits, radix, zero); i < len(numbers); i++ {
		numbers[i] = numbers[i]*radix + digits[i] - zero
	}
}

// Widen stores base plus each offset in dst, whose values must be the wider.
func Widen[T int32 | int64, N uint8 | uint16 | uint32](dst []T, offsets []N, base T) {
	dst = dst[:len(offsets)]
	done := widen(unsafe.Pointer(unsafe.SliceData(dst)), unsafe.Pointer(unsafe.SliceData(offsets)), len(dst),
		unsafe.Sizeof(base), unsafe.Sizeof(N(0)), int64(base))
	for i := done; i < len(dst); i++ {
		dst[i] = base + T(offsets[i])
	}
}

// Index is bytes.Index, and quicker on text of a few dozen bytes.
func Index(text, part []byte) int {
	// Text that is full of near misses is left to the library, whose worst case is better.
	const mostMisses = 4
	from := 0
	for range mostMisses {
		at, ok := indexEnds(text[from:], part)
		if !ok {
			break
		}
		if at < 0 {
			return -1
		}
		if from += at; bytes.HasPrefix(text[from:], part) {
			return from
		}
		from++
	}
	if at := bytes.Index(text[from:], part); at >= 0 {
		return from + at
	}
	return -1
}
