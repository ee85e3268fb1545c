package stream

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/spillway-db/spillway/internal/format/parquet/damage"
	"github.com/spillway-db/spillway/internal/format/parquet/meta"
)

// sample mixes noise, short and long repeats, and numbers.
func sample(random *rand.Rand, size, reach int) (b []byte) {
	for len(b) < size {
		n := 1 + random.IntN(1<<random.IntN(11))
		switch kind := random.IntN(3); {
		case kind == 0 || len(b) == 0 || reach == 0:
			for range n {
				b = append(b, byte(random.Uint32()))
			}
		case kind == 1:
			for offset := 1 + random.IntN(min(len(b), reach, 1<<random.IntN(22))); n > 0; n-- {
				b = append(b, b[len(b)-offset])
			}
		default:
			for range n / 8 {
				b = binary.LittleEndian.AppendUint64(b, random.Uint64N(5000))
			}
		}
	}
	return b[:size]
}

func snappyBlocks(b []byte) []byte {
	out := binary.AppendUvarint(nil, uint64(len(b)))
	for block := range slices.Chunk(b, usualHistory) {
		encoded := s2.EncodeSnappyBetter(nil, block)
		_, n := binary.Uvarint(encoded)
		out = append(out, encoded[n:]...)
	}
	return out
}

func through(b []byte, open func(io.Writer) io.WriteCloser) []byte {
	var out bytes.Buffer
	w := open(&out)
	_, _ = w.Write(b)
	_ = w.Close()
	return out.Bytes()
}

func lz4Block(b []byte) []byte {
	out := make([]byte, lz4.CompressBlockBound(len(b)))
	n, _ := lz4.CompressBlock(b, out, nil)
	return out[:n]
}

// readBack takes and skips its way through a page, and returns the largest window that it used.
func readBack(codec meta.Codec, stored, want []byte, window int) (largest int, err error) {
	defer new(damage.Place).Catch(&err)
	random := rand.New(rand.NewPCG(5, 6))
	var in Input
	in.Init(&Source{File: bytes.NewReader(stored)}, window)
	defer in.Free()
	for in.Open(Extent{codec, 0, len(stored), len(want)}); len(want) > 0; {
		n := min(len(want), random.IntN(1<<random.IntN(15)))
		if random.IntN(4) == 0 {
			in.Skip(n)
		} else if !bytes.Equal(in.Take(n), want[:n]) {
			return 0, fmt.Errorf("wrong bytes %d from the end", len(want))
		}
		want, largest = want[n:], max(largest, len(in.buf))
	}
	return largest, nil
}

func TestCodecs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	noise := sample(random, 300_000, 0)
	pages := [][]byte{{7}, sample(random, 5000, 1<<20), sample(random, 3<<20, 2<<20), noise, append(noise, noise[299_000:299_012]...)}
	for name, c := range map[string]struct {
		codec    meta.Codec
		compress func([]byte) []byte
		streams  bool
	}{
		"none":                   {meta.Uncompressed, bytes.Clone, true},
		"snappy":                 {meta.Snappy, snappyBlocks, true},
		"snappy with long reach": {meta.Snappy, func(b []byte) []byte { return s2.EncodeSnappyBetter(nil, b) }, false},
		"lz4":                    {meta.RawLZ4, lz4Block, true},
		"bare lz4":               {meta.HadoopLZ4, lz4Block, false},
		"hadoop lz4": {meta.HadoopLZ4, func(b []byte) (out []byte) {
			for block := range slices.Chunk(b, 100_000) {
				stored := lz4Block(block)
				out = append(binary.BigEndian.AppendUint64(out, uint64(len(block))<<32|uint64(len(stored))), stored...)
			}
			return out
		}, false},
		"gzip": {meta.Gzip, func(b []byte) []byte {
			return through(b, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
		}, true},
		"brotli": {meta.Brotli, func(b []byte) []byte {
			return through(b, func(w io.Writer) io.WriteCloser {
				return brotli.NewWriterOptions(w, brotli.WriterOptions{Quality: 2, LGWin: 18})
			})
		}, true},
		"zstd": {meta.Zstd, func(b []byte) []byte {
			w, _ := zstd.NewWriter(nil, zstd.WithWindowSize(1<<18), zstd.WithEncoderConcurrency(1))
			return w.EncodeAll(b, nil)
		}, true},
	} {
		for _, page := range pages {
			stored := c.compress(page)
			for _, window := range []int{4 << 10, 256 << 10} {
				largest, err := readBack(c.codec, stored, page, window)
				if err != nil || c.streams && len(page) > 1<<20 && largest > max(window, 128<<10) {
					t.Errorf("%s, %d bytes through %d: used %d: %v", name, len(page), window, largest, err)
				}
			}
			if _, err := readBack(c.codec, stored[:len(stored)*9/10], page, 4<<10); err == nil {
				t.Errorf("%s: a cut page of %d bytes was read", name, len(page))
			}
		}
	}
}

// The fast loop may stop anywhere, but what it wrote must be what the portable one writes, on bad data too.
func TestFastSnappyAgreesWithPortable(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for round := range 2000 {
		page := sample(random, 4000, 4000)
		src := snappyBlocks(page)[2:]
		if round%2 == 1 {
			src[random.IntN(len(src))] = byte(random.Uint32())
		}
		want, err := s2.Decode(nil, append(binary.AppendUvarint(nil, 4000), src...))
		for _, decode := range []func([]byte, int, []byte, int) (int, int){decodeSnappy, decodeSnappyPortable} {
			out := make([]byte, len(page)+Padding)
			d, s := decode(out[:len(page)], 0, src, 0)
			if d > len(page) || s > len(src) || slices.Max(out[len(page):]) != 0 || err == nil && !bytes.Equal(out[:d], want[:d]) {
				t.Fatalf("round %d went wrong by byte %d", round, d)
			}
		}
	}
}
