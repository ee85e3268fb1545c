package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestKernelsAgreeWithPlainLoops(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// Values lie near the points where signed and unsigned numbers wrap.
	awkward := func() uint64 { return []uint64{0, 1 << 31, 1 << 32, 1 << 63}[random.IntN(4)] + random.Uint64N(7) - 3 }
	for n := range 3000 {
		n %= 70
		lo, width := awkward(), awkward()
		wide, narrow, flags := make([]uint64, n), make([]uint32, n), make([]uint8, n)
		var inWide, inNarrow, ones []uint32
		var furthest uint32
		for i := range wide {
			wide[i], narrow[i], flags[i] = awkward(), uint32(awkward()), uint8(random.IntN(2))
			if wide[i]-lo <= width {
				inWide = append(inWide, uint32(i))
			}
			if furthest = max(furthest, narrow[i]-uint32(lo)); narrow[i]-uint32(lo) <= uint32(width) {
				inNarrow = append(inNarrow, uint32(i))
			}
			if flags[i] == 1 {
				ones = append(ones, uint32(i))
			}
		}
		const guard = 12345
		dst := append(make([]uint32, n), guard)
		if got := SelectRange64(dst, wide, lo, width); !slices.Equal(got, inWide) {
			t.Fatalf("%x within %x of %x: got %v, want %v", wide, width, lo, got, inWide)
		}
		if got := SelectRange32(dst, narrow, uint32(lo), uint32(width)); !slices.Equal(got, inNarrow) {
			t.Fatalf("%x within %x of %x: got %v, want %v", narrow, width, lo, got, inNarrow)
		}
		if got := SelectOnes(dst, flags); !slices.Equal(got, ones) || dst[n] != guard {
			t.Fatalf("%v: got %v, and %d after the end", flags, got, dst[n])
		}
		if got := Furthest32(narrow, uint32(lo)); got != furthest {
			t.Fatalf("%x from %x: got %x, want %x", narrow, lo, got, furthest)
		}
	}
}
