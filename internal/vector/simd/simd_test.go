package simd

import (
	"bytes"
	"math"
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

func testSelectBits[T int32 | int64](t *testing.T, random *rand.Rand, least T) {
	words, values := []uint64{random.Uint64(), random.Uint64(), random.Uint64()}, make([]T, 101)
	var want []uint32
	for i := range values {
		values[i] = least + T(random.IntN(250)-20) + T([]int64{0, 0, 0, 1 << 31, 1 << 32, math.MinInt64}[random.IntN(6)])
		if x := values[i]; x >= least && x <= least+191 && words[(x-least)/64]>>((x-least)%64)&1 != 0 {
			want = append(want, uint32(i))
		}
	}
	if got := SelectBits(make([]uint32, len(values)), values, least, words); !slices.Equal(got, want) {
		t.Fatalf("%v from %d in %x: got %v, want %v", values, least, words, got, want)
	}
}

func TestSelectBits(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		for _, least := range []int32{0, -100, math.MinInt32, math.MaxInt32 - 191} {
			testSelectBits(t, random, least)
		}
		for _, least := range []int64{0, -100, 1<<32 - 7, math.MinInt64, math.MaxInt64 - 191} {
			testSelectBits(t, random, least)
		}
	}
}

func testWiden[T int32 | int64, N uint8 | uint16 | uint32](t *testing.T) {
	const base = -77
	for n := range 30 {
		offsets, got := make([]N, n), make([]T, n+1)
		for i := range offsets {
			offsets[i] = ^N(i * 11)
		}
		Widen(got, offsets, base)
		for i, offset := range offsets {
			if got[i] != T(offset)+base || got[n] != 0 {
				t.Fatalf("%v became %v", offsets, got)
			}
		}
	}
}

func TestWiden(t *testing.T) {
	testWiden[int32, uint8](t)
	testWiden[int32, uint16](t)
	testWiden[int64, uint8](t)
	testWiden[int64, uint16](t)
	testWiden[int64, uint32](t)
}

func TestIndex(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	word := func(n, letters int) []byte {
		b := make([]byte, n)
		for i := range b {
			b[i] = byte(0xfe + random.IntN(letters))
		}
		return b
	}
	for range 20_000 {
		letters := 2 + random.IntN(8)
		text, part := word(random.IntN(80), letters), word(random.IntN(6), letters)
		if got, want := Index(text, part), bytes.Index(text, part); got != want {
			t.Fatalf("%x in %x: got %d, want %d", part, text, got, want)
		}
	}
}

func TestGatherAndAppendDigits(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 2000 {
		src, sel := make([]uint32, 1+random.IntN(24)), make([]uint32, random.IntN(100))
		for i := range src {
			src[i] = random.Uint32()
		}
		want, got := make([]uint32, len(sel)), make([]uint32, len(sel))
		for i := range sel {
			sel[i] = random.Uint32N(uint32(len(src)))
			want[i] = src[sel[i]]
		}
		if Gather(got, src, sel); !slices.Equal(got, want) {
			t.Fatalf("gathered %v, want %v", got, want)
		}
		radix, zero := random.Uint32(), random.Uint32()
		for i := range want {
			want[i] = want[i]*radix + sel[i] - zero
		}
		if AppendDigits(got, sel, radix, zero); !slices.Equal(got, want) {
			t.Fatalf("made the numbers %v, want %v", got, want)
		}
	}
}

func TestGatherRefusesAPlaceOutside(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("it read past the end")
		}
	}()
	sel := make([]uint32, 64)
	sel[40] = 3
	Gather(make([]uint32, len(sel)), make([]uint32, 3, 100), sel)
}
