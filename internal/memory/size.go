package memory

import (
	"math/bits"
	"os"
)

var systemPage = os.Getpagesize()

// BlockSize returns what a request for n bytes is charged. Sizes come in four
// steps for each doubling, so that freed blocks are likely to fit again.
func BlockSize(n int) int {
	step := max(1<<max(bits.Len(uint(max(n, 1)-1))-3, 0), systemPage)
	return (max(n, 1) + step - 1) &^ (step - 1)
}

// FloorPow2 returns the largest power of two that is at most n, kept within
// the powers of two least and most. Operators size pages and fan-out with it.
func FloorPow2(n int64, least, most int) int {
	return min(max(1<<(bits.Len64(uint64(max(n, 1)))-1), least), most)
}
