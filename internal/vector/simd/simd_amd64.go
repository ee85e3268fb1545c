//go:build !purego

package simd

import (
	"math/bits"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// places holds, for each byte, the places of its set bits, one to a byte.
//
//nolint:unused // The assembly reads it.
var places = func() (table [256]uint64) {
	for mask := 1; mask < len(table); mask++ {
		table[mask] = table[mask&(mask-1)]<<8 | uint64(bits.TrailingZeros(uint(mask)))
	}
	return table
}()

// sources holds, for each bit of each byte, how many lower bits are set, or -1 if it is clear.
//
//nolint:unused // The assembly reads it.
var sources = func() (table [256][8]int8) {
	for mask := range table {
		for bit := range 8 {
			table[mask][bit] = int8(bits.OnesCount(uint(mask)&(1<<bit-1))) | int8(mask>>bit&1-1)
		}
	}
	return table
}()

// inEights returns how many of n values the assembly takes.
func inEights(n int) int {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasPOPCNT {
		return 0
	}
	return n &^ 7
}

func selectRange32(dst, values []uint32, lo, width uint32) (done, n int) {
	if done = inEights(len(values)); done > 0 {
		n = selectRange32AVX2(&dst[0], &values[0], done, lo, width)
	}
	return done, n
}

func selectRange64(dst []uint32, values []uint64, lo, width uint64) (done, n int) {
	const sign = 1 << 63 // There is only a signed comparison.
	if done = inEights(len(values)); done > 0 {
		n = selectRange64AVX2(&dst[0], &values[0], done, lo^sign, width^sign)
	}
	return done, n
}

func selectOnes(dst []uint32, flags []uint8) (done, n int) {
	if done = inEights(len(flags)); done > 0 {
		n = selectOnesAVX2(&dst[0], &flags[0], done)
	}
	return done, n
}

func furthest32(values []uint32, base uint32) (done int, most uint32) {
	if done = inEights(len(values)); done > 0 {
		most = furthest32AVX2(&values[0], done, base)
	}
	return done, most
}

func selectBits[T int32 | int64](dst []uint32, values []T, least T, words []uint64) (done, n int) {
	if done = inEights(len(values)); done == 0 || len(words) == 0 || len(words) > 1<<31/64 {
		return 0, 0
	}
	first, last := unsafe.Pointer(&values[0]), uint32(64*len(words)-1)
	if unsafe.Sizeof(least) == 4 {
		return done, selectBits32AVX2(&dst[0], first, done, &words[0], int64(least), last)
	}
	return done, selectBits64AVX2(&dst[0], first, done, &words[0], int64(least), last)
}

func widen(dst, src unsafe.Pointer, count int, to, from uintptr, base int64) (done int) {
	switch done = inEights(count); {
	case done == 0:
	case to == 4 && from == 1:
		widen8To32AVX2(dst, src, done, base)
	case to == 4 && from == 2:
		widen16To32AVX2(dst, src, done, base)
	case to == 4:
		return 0
	case from == 1:
		widen8To64AVX2(dst, src, done, base)
	case from == 2:
		widen16To64AVX2(dst, src, done, base)
	default:
		widen32To64AVX2(dst, src, done, base)
	}
	return done
}

func appendDigits(numbers, digits []uint32, radix, zero uint32) (done int) {
	if done = inEights(len(numbers)); done > 0 {
		appendDigitsAVX2(&numbers[0], &digits[0], done, radix, zero)
	}
	return done
}

func lookUp(dst unsafe.Pointer, sel []uint32, table *[16]uint32) (done int) {
	if done = inEights(len(sel)); done > 0 {
		lookUpAVX2(dst, &sel[0], done, table)
	}
	return done
}

func markOthers(words []uint64, values []uint32, value uint32) (done int) {
	if done = inEights(len(values)); done > 0 {
		markOthersAVX2(&words[0], &values[0], done, value)
	}
	return done
}

func spread(values []uint32, words []uint64, marked int, filler uint32) {
	if len(values) > 0 {
		spreadAVX2(&values[0], len(values), &words[0], marked, filler)
	}
}

// indexEnds returns the first place at which text has both the first and the last byte of part, or -1. It declines short text.
func indexEnds(text, part []byte) (at int, ok bool) {
	starts := len(text) - len(part) + 1
	if len(part) < 2 || starts < 16 {
		return 0, false
	}
	return indexEndsSSE2(&text[0], starts, len(part)-1, part[0], part[len(part)-1]), true
}

//go:noescape
func scatterRows(to, from []uintptr, size int)

//go:noescape
func gatherRecords(to uintptr, room int, records []uintptr) (count, size int)

// Prefetch starts to bring an address, which need not be valid, into the cache.
func Prefetch(address uintptr)

//go:noescape
func selectRange32AVX2(dst, values *uint32, count int, lo, width uint32) int

//go:noescape
func selectRange64AVX2(dst *uint32, values *uint64, count int, lo, width uint64) int

//go:noescape
func selectOnesAVX2(dst *uint32, flags *uint8, count int) int

//go:noescape
func furthest32AVX2(values *uint32, count int, base uint32) uint32

//go:noescape
func selectBits32AVX2(dst *uint32, values unsafe.Pointer, count int, words *uint64, least int64, last uint32) int

//go:noescape
func selectBits64AVX2(dst *uint32, values unsafe.Pointer, count int, words *uint64, least int64, last uint32) int

//go:noescape
func widen8To32AVX2(dst, src unsafe.Pointer, count int, base int64)

//go:noescape
func widen16To32AVX2(dst, src unsafe.Pointer, count int, base int64)

//go:noescape
func widen8To64AVX2(dst, src unsafe.Pointer, count int, base int64)

//go:noescape
func widen16To64AVX2(dst, src unsafe.Pointer, count int, base int64)

//go:noescape
func widen32To64AVX2(dst, src unsafe.Pointer, count int, base int64)

//go:noescape
func indexEndsSSE2(text *byte, starts, gap int, first, last byte) int

//go:noescape
func markOthersAVX2(marks *uint64, values *uint32, count int, value uint32)

//go:noescape
func spreadAVX2(values *uint32, count int, marks *uint64, marked int, filler uint32)

//go:noescape
func appendDigitsAVX2(numbers, digits *uint32, count int, radix, zero uint32)

//go:noescape
func lookUpAVX2(dst unsafe.Pointer, sel *uint32, count int, table *[16]uint32)
