//go:build !purego

package simd

import (
	"math/bits"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// places holds, for each byte, the places of its set bits, one to a byte.
var places = func() (table [256]uint64) {
	for mask := 1; mask < len(table); mask++ {
		table[mask] = table[mask&(mask-1)]<<8 | uint64(bits.TrailingZeros(uint(mask)))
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

// PrefetchEach is Prefetch for the given offset from each address.
func PrefetchEach[T ~uintptr](addresses []T, offset int) {
	if len(addresses) > 0 {
		prefetchEach(unsafe.Pointer(&addresses[0]), len(addresses), offset)
	}
}

// Prefetch starts to bring an address, which need not be valid, into the cache.
func Prefetch(address uintptr)

//go:noescape
func prefetchEach(addresses unsafe.Pointer, count, offset int)

//go:noescape
func selectRange32AVX2(dst, values *uint32, count int, lo, width uint32) int

//go:noescape
func selectRange64AVX2(dst *uint32, values *uint64, count int, lo, width uint64) int

//go:noescape
func selectOnesAVX2(dst *uint32, flags *uint8, count int) int

//go:noescape
func furthest32AVX2(values *uint32, count int, base uint32) uint32
