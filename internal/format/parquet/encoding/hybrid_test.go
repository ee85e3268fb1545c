package encoding

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/spillway-db/spillway/internal/format/parquet/stream"
)

func inputOf(b []byte) *stream.Input {
	in := new(stream.Input)
	in.Init(&stream.Source{File: bytes.NewReader(b)}, 2<<10)
	in.Open(stream.Extent{StoredSize: len(b), Size: len(b)})
	return in
}

func TestHybridRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for width := 1; width <= 16; width++ {
		var values []uint16
		for len(values) < 50_000 {
			repeats := 1 + random.IntN(200)*(random.IntN(100)/99)
			values = append(values, slices.Repeat([]uint16{uint16(random.IntN(1 << width))}, repeats)...)
		}
		encoded := AppendHybrid(nil, values, width)
		if len(encoded) > MaxHybridBytes(len(values), width) {
			t.Errorf("width %d takes %d bytes", width, len(encoded))
		}
		var h Hybrid
		for h.Open(inputOf(encoded), width); len(values) > 0; {
			n := min(len(values), 1+random.IntN(700))
			var sel []uint32
			var want []uint32
			mode := random.IntN(3)
			for i, value := range values[:n] {
				if mode == 0 || mode == 1 && random.IntN(5) == 0 {
					sel, want = append(sel, uint32(i)), append(want, uint32(value))
				}
			}
			got := make([]uint32, len(want))
			switch mode {
			case 0:
				h.Read(got)
			case 1:
				h.Pick(got, n, sel)
			default:
				h.Skip(n)
			}
			if values = values[n:]; !slices.Equal(got, want) {
				t.Fatalf("width %d, mode %d: got %v, want %v", width, mode, got, want)
			}
		}
	}
}

func TestLevelsPackedFromTheHighestBit(t *testing.T) {
	b := []byte{0b00000101, 0b00111001, 0b01110111}
	ReverseBitOrder(b, 3)
	var h Hybrid
	h.OpenPacked(inputOf(b), 3, 8)
	got := make([]uint32, 8)
	if h.Read(got); !slices.Equal(got, []uint32{0, 1, 2, 3, 4, 5, 6, 7}) {
		t.Errorf("got %v", got)
	}
}
