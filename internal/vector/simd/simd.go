// Package simd holds the loops that are worth writing in assembly.
//
// Each has a portable form with the same results, which also finishes the
// values that do not fill a register. None reads or writes outside its slices.
package simd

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
