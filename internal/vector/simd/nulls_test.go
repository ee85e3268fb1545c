package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSpreadValuesAreMarkedAgain(t *testing.T) {
	const filler = 1 << 31
	random := rand.New(rand.NewPCG(1, 1))
	for n := range 1500 {
		n, odds := n/5, []int{0, 1, 10, 19, 20}[n%5]
		words, want, values := make([]uint64, (n+63)/64), make([]uint32, n), make([]uint32, 0, n)
		for i := range words {
			words[i] = ^uint64(0)
		}
		for i := range want {
			if want[i] = uint32(i); random.IntN(20) < odds {
				want[i] = filler
				words[i/64] &^= 1 << (i % 64)
			} else {
				values = append(values, want[i])
			}
		}
		if Spread(values[:n], words, filler); !slices.Equal(values[:n], want) {
			t.Fatalf("spread %v, want %v", values[:n], want)
		}
		marks := make([]uint64, len(words))
		if found := MarkOthers(marks, want, filler); found != slices.Contains(want, filler) || !slices.Equal(marks, words) {
			t.Fatalf("marked %x and %v, want %x", marks, found, words)
		}
	}
}
