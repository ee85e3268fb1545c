// Package encoding decodes and encodes Parquet's layouts of levels and values.
//
// Decoders read a stream.Input a batch at a time. Bad bytes end the read through
// package damage, and allocations fail as memory.Account.Must does.
package encoding

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/parquet-go/bitpack"

	"github.com/spillway-db/spillway/internal/format/parquet/damage"
	"github.com/spillway-db/spillway/internal/format/parquet/stream"
	"github.com/spillway-db/spillway/internal/vector"
)

// Hybrid decodes the mix of repeated and bit-packed runs that holds levels, codes and booleans.
type Hybrid struct {
	in     *stream.Input
	width  int
	left   int // Values left in the run.
	packed bool
	value  uint32 // Of a repeated run.
	phase  int    // Values read from a packed run's group of eight, at whose start the input stands.
}

// Open starts on runs of values that are width bits wide.
func (h *Hybrid) Open(in *stream.Input, width int) {
	if width > 32 {
		damage.Fail("a page has codes of %d bits", width)
	}
	*h = Hybrid{in: in, width: width}
}

// OpenPacked starts on n values that are one packed run with no header.
func (h *Hybrid) OpenPacked(in *stream.Input, width, n int) {
	*h = Hybrid{in: in, width: width, left: n, packed: true}
}

// Width returns the bits of a value.
func (h *Hybrid) Width() int { return h.width }

// load returns the 8 bytes at b[i:], which may reach into an input's padding.
func load(b []byte, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), i))[:])
}

func uvarint(in *stream.Input) uint64 {
	x, n := binary.Uvarint(in.Peek(binary.MaxVarintLen64))
	if n <= 0 {
		damage.Fail("a page ends before its values do")
	}
	in.Consume(n)
	return x
}

// run returns how many of the next n values lie in one run: at least one.
func (h *Hybrid) run(n int) int {
	if h.left == 0 {
		h.nextRun()
	}
	return min(n, h.left)
}

func (h *Hybrid) nextRun() {
	for h.left == 0 {
		header := uvarint(h.in)
		if header>>33 != 0 {
			damage.Fail("a run of values is too long")
		}
		if h.left, h.packed = int(header>>1), header&1 != 0; h.packed {
			h.left *= 8
		} else if h.value = 0; h.width > 0 {
			size := (h.width + 7) / 8
			h.value = uint32(load(h.in.Take(size), 0) & (1<<(8*size) - 1))
			if uint64(h.value)>>h.width != 0 {
				damage.Fail("a repeated value has more bits than its page allows")
			}
		}
		if h.width == 0 {
			h.packed, h.value = false, 0
		}
	}
}

// take consumes n values of a packed run, and returns their bytes and the place of the first among them.
func (h *Hybrid) take(n int) (src []byte, first int) {
	first = h.phase
	src = h.in.Need(((first+n)*h.width + 7) >> 3)
	h.in.Consume((first + n) >> 3 * h.width)
	h.left, h.phase = h.left-n, (first+n)&7
	return src, first
}

func extract(src []byte, i, width int) uint32 {
	bit := i * width
	return uint32(load(src, bit>>3) >> (bit & 7) & (1<<(width&63) - 1))
}

// Read fills dst with the next values.
func (h *Hybrid) Read(dst []uint32) {
	for len(dst) > 0 {
		n := h.run(len(dst))
		part := dst[:n]
		if dst = dst[n:]; !h.packed {
			fill(part, h.value)
			h.left -= n
			continue
		}
		src, first := h.take(n)
		if first > 0 {
			head := min(8-first, n)
			for i := range head {
				part[i] = extract(src, first+i, h.width)
			}
			if head == n {
				continue
			}
			part, src = part[head:], src[h.width:]
		}
		bitpack.Unpack(part, src[:cap(src)], uint(h.width))
	}
}

func fill(dst []uint32, value uint32) {
	for eight := [8]uint32{value, value, value, value, value, value, value, value}; len(dst) >= 8; dst = dst[8:] {
		*(*[8]uint32)(dst) = eight
	}
	for i := range dst {
		dst[i] = value
	}
}

// Pick consumes n values, and stores those at the ascending places sel in dst.
func (h *Hybrid) Pick(dst []uint32, n int, sel []uint32) {
	dst = dst[:len(sel)]
	for done, i := 0, 0; done < n; {
		count := h.run(n - done)
		end := uint32(done + count)
		if h.packed {
			src, first := h.take(count)
			for shift, width := first-done, h.width; i < len(sel) && sel[i] < end; i++ {
				dst[i] = extract(src, int(sel[i])+shift, width)
			}
		} else {
			for h.left -= count; i < len(sel) && sel[i] < end; i++ {
				dst[i] = h.value
			}
		}
		done += count
	}
}

// Skip passes over n values, and returns how many are not zero if they are one bit wide.
func (h *Hybrid) Skip(n int) (ones int) {
	const most = 4096 // Keeps a long run from widening the input's window.
	for n > 0 {
		count := h.run(n)
		if !h.packed {
			h.left, n, ones = h.left-count, n-count, ones+count*int(h.value&1)
			continue
		}
		count = min(count, most)
		src, first := h.take(count)
		for i := 0; i < count && h.width == 1; i += 56 {
			ones += bits.OnesCount64(bitsAt(src, first+i, min(56, count-i)))
		}
		n -= count
	}
	return ones
}

func bitsAt(src []byte, bit, n int) uint64 { return load(src, bit>>3) >> (bit & 7) & (1<<n - 1) }

// SkipRun passes over the next n values only if they are one run of value.
func (h *Hybrid) SkipRun(n int, value uint32) bool {
	if h.run(n) < n || h.packed || h.value != value {
		return false
	}
	h.left -= n
	return true
}

// Bits reads n values of one bit into dst, which has a spare word, and returns how many are set.
func (h *Hybrid) Bits(dst vector.Bitmap, n int) (ones int) {
	clear(dst[:vector.BitmapWords(n)+1])
	for done := 0; done < n; {
		count := h.run(n - done)
		var src []byte
		var first int
		if h.packed {
			src, first = h.take(count)
		} else {
			h.left -= count
		}
		for i := 0; i < count; i += 56 {
			word := uint64(h.value) * (1<<min(56, count-i) - 1)
			if h.packed {
				word = bitsAt(src, first+i, min(56, count-i))
			}
			at := uint(done + i)
			dst[at>>6] |= word << (at & 63)
			dst[at>>6+1] |= word >> (64 - at&63)
			ones += bits.OnesCount64(word)
		}
		done += count
	}
	return ones
}

// ReverseBitOrder turns values packed from the highest bit down, as the oldest
// writers packed levels, into values packed from the lowest up.
func ReverseBitOrder(b []byte, width int) {
	for ; len(b) > 0; b = b[min(width, len(b)):] {
		var group [8]byte // Eight values of at most eight bits.
		copy(group[:width], b)
		var word uint64
		for i, old := 0, binary.BigEndian.Uint64(group[:]); i < 8; i, old = i+1, old<<width {
			word |= old >> (64 - width) << (i * width)
		}
		binary.LittleEndian.PutUint64(group[:], word)
		copy(b, group[:width])
	}
}
