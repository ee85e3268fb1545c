package encoding

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack"

	"github.com/spillway-db/spillway/internal/format/parquet/damage"
	"github.com/spillway-db/spillway/internal/format/parquet/meta"
	"github.com/spillway-db/spillway/internal/format/parquet/stream"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/vector"
)

const (
	maxMiniblocks = 1 << 12
	maxBlockSize  = 1 << 30
	deltaStep     = 128 // Values unpacked at a time.
)

func zigzag(x uint64) int64 { return int64(x>>1) ^ -int64(x&1) }

// deltaHeader starts a sequence of delta-coded integers.
type deltaHeader struct {
	miniblocks, miniSize int
	count                int
	first                int64
}

func readDeltaHeader(next func() uint64, most int) deltaHeader {
	block, miniblocks, count, first := next(), next(), next(), next()
	if block == 0 || block > maxBlockSize || miniblocks == 0 || miniblocks > maxMiniblocks || block%(8*miniblocks) != 0 || count > uint64(most) {
		damage.Fail("a delta-coded page has a bad header")
	}
	return deltaHeader{int(miniblocks), int(block / miniblocks), int(count), zigzag(first)}
}

// deltaSize returns the bytes of the delta-coded integers at the start of in.
func deltaSize(in *stream.Input, most int) (size int) {
	next := func() uint64 {
		in.Need(size + 1)
		x, n := binary.Uvarint(in.Peek(size + binary.MaxVarintLen64)[size:])
		if n <= 0 {
			damage.Fail("a page ends before its values do")
		}
		size += n
		return x
	}
	h := readDeltaHeader(next, most)
	for left := h.count - 1; left > 0; {
		next()
		widths := in.Need(size + h.miniblocks)[size:][:h.miniblocks]
		size += h.miniblocks
		for i := 0; i < len(widths) && left > 0; i, left = i+1, left-h.miniSize {
			size += int(widths[i]) * h.miniSize / 8
		}
	}
	return size
}

// deltaInts decodes DELTA_BINARY_PACKED. Narrow integers are the low bits of wide ones.
type deltaInts struct {
	in *stream.Input
	deltaHeader
	left     int // Values that are not yet unpacked.
	last     int64
	minDelta int64
	widths   []byte
	mini     int // The next miniblock.
	miniLeft int
	ready    []int64
	unpacked [deltaStep]int64
}

func (d *deltaInts) open(in *stream.Input, most int) {
	d.in, d.deltaHeader, d.ready, d.left = in, deltaHeader{}, nil, 0
	if in.Len() == 0 {
		return
	}
	d.deltaHeader = readDeltaHeader(func() uint64 { return uvarint(in) }, most)
	d.last, d.unpacked[0], d.mini, d.miniLeft = d.first, d.first, d.miniblocks, 0
	if d.count > 0 {
		d.left, d.ready = d.count-1, d.unpacked[:1]
	}
}

func (d *deltaInts) remaining() int { return d.left + len(d.ready) }

// take consumes and returns at least one and at most n values.
func (d *deltaInts) take(n int) []int64 {
	if len(d.ready) == 0 {
		d.unpack()
	}
	values := d.ready[:min(n, len(d.ready))]
	d.ready = d.ready[len(values):]
	return values
}

func (d *deltaInts) unpack() {
	if d.left == 0 {
		damage.Fail("a page ends before its values do")
	}
	if d.miniLeft == 0 {
		if d.mini == d.miniblocks {
			d.minDelta = zigzag(uvarint(d.in))
			d.widths, d.mini = append(d.widths[:0], d.in.Take(d.miniblocks)...), 0
		}
		d.mini, d.miniLeft = d.mini+1, d.miniSize
	}
	n, width := min(d.miniLeft, d.left, deltaStep), int(d.widths[d.mini-1])
	d.ready, d.left, d.miniLeft = d.unpacked[:n], d.left-n, d.miniLeft-n
	switch {
	case width > 64:
		damage.Fail("a delta-coded page has values of %d bits", width)
	case width == 0:
		clear(d.ready)
	default:
		src := d.in.Take((n*width + 7) / 8)
		bitpack.Unpack(d.ready, src[:cap(src)], uint(width))
	}
	last, minDelta, ready := d.last, d.minDelta, d.ready
	for i, delta := range ready {
		last += delta + minDelta
		ready[i] = last
	}
	d.last = last
}

func readDeltas[T int32 | int64](d *deltaInts, dst []T) {
	for len(dst) > 0 {
		values := d.take(len(dst))
		for i, x := range values {
			dst[i] = T(x)
		}
		dst = dst[len(values):]
	}
}

// deltaDecoders are the three delta encodings, of which a page uses one.
type deltaDecoders struct {
	numbers deltaNumbers
	arrays  deltaArrays
}

func (d *deltaDecoders) open(v *Values, encoding meta.Encoding, count int) decoder {
	if encoding == meta.DeltaInts {
		d.numbers.Values = v
		d.numbers.ints.open(v.in, count)
		return &d.numbers
	}
	a := &d.arrays
	a.Values, a.prefixed, a.previous = v, encoding == meta.DeltaBytes, nil
	if a.prefixed {
		a.prefixes.open(v, count)
	}
	a.suffixes.open(v, count)
	return a
}

func (d *deltaDecoders) free(mem *memory.Account) {
	d.arrays.prefixes.free(mem)
	d.arrays.suffixes.free(mem)
	d.arrays.joined.Free(mem)
	d.arrays.kept.Free(mem)
}

type deltaNumbers struct {
	*Values
	ints deltaInts
}

func (d *deltaNumbers) next(n int, _ []uint32) ([]byte, bool) {
	out := d.output(n)
	if d.width == 4 {
		readDeltas(&d.ints, memory.As[int32](out))
	} else {
		readDeltas(&d.ints, memory.As[int64](out))
	}
	return out, false
}

func (d *deltaNumbers) skip(n int) {
	for n > 0 {
		n -= len(d.ints.take(n))
	}
}

func (d *deltaNumbers) fit(n, _ int) int { return n }

// lengths are delta-coded lengths that are set aside from their page, so that
// they can be read in step with the bytes that follow them.
type lengths struct {
	held  stream.Input
	ints  deltaInts
	block memory.Buffer[int32]
	ahead []int32 // Decoded and not yet consumed.
}

func (l *lengths) open(v *Values, count int) {
	size := 0
	if v.in.Len() > 0 {
		size = deltaSize(v.in, count)
	}
	l.held.Init(v.source, 0)
	l.held.Hold(v.in, min(size, v.in.Len()))
	l.ints.open(&l.held, count)
	l.ahead = nil
}

// peek returns the next n lengths, or all that remain.
func (l *lengths) peek(mem *memory.Account, n int) []int32 {
	have := len(l.ahead)
	if n = min(n, have+l.ints.remaining()); have < n {
		copy(l.block.Grow(mem, have), l.ahead)
		l.ahead = l.block.Grow(mem, n)
		readDeltas(&l.ints, l.ahead[have:])
	}
	return l.ahead[:n]
}

// take consumes n lengths and returns them with their sum.
func (l *lengths) take(mem *memory.Account, n int) (values []int32, sum int) {
	if values = l.peek(mem, n); len(values) < n {
		damage.Fail("a page ends before its values do")
	}
	l.ahead = l.ahead[n:]
	for _, length := range values {
		if sum += int(length); length < 0 {
			damage.Fail("a value has a negative length")
		}
	}
	return values, sum
}

func (l *lengths) free(mem *memory.Account) {
	l.held.Free()
	l.block.Free(mem)
	l.ahead = nil
}

// deltaArrays decodes DELTA_LENGTH_BYTE_ARRAY and, if prefixed, DELTA_BYTE_ARRAY.
type deltaArrays struct {
	*Values
	prefixed           bool
	prefixes, suffixes lengths
	joined, kept       memory.Buffer[byte]
	previous           []byte // In kept.
}

func (d *deltaArrays) next(n int, _ []uint32) ([]byte, bool) {
	sizes, total := d.suffixes.take(d.source.Mem, n)
	src := d.in.Take(total)
	if d.prefixed {
		src = d.join(sizes, src)
	}
	if d.physical == meta.FixedBytes {
		for _, size := range sizes {
			if int(size) != d.width {
				damage.Fail("a value of %d bytes is in a column of %d", size, d.width)
			}
		}
		return src, false
	}
	out := d.output(n)
	views := memory.As[vector.View](out)
	for i, size := range sizes {
		views[i], src = vector.Borrow(src[:size]), src[size:]
	}
	return out, false
}

// join puts each suffix after its prefix of the value before, and turns sizes into the values' own.
func (d *deltaArrays) join(sizes []int32, suffixes []byte) []byte {
	mem := d.source.Mem
	prefixes, shared := d.prefixes.take(mem, len(sizes))
	before := len(d.previous)
	for i, prefix := range prefixes {
		if int(prefix) > before {
			damage.Fail("a value shares more bytes than the one before it has")
		}
		before = int(prefix) + int(sizes[i])
	}
	out := d.joined.Resize(mem, shared+len(suffixes))
	previous, rest := d.previous, out
	for i, prefix := range prefixes {
		copy(rest, previous[:prefix])
		copy(rest[prefix:], suffixes[:sizes[i]])
		suffixes = suffixes[sizes[i]:]
		sizes[i] += prefix
		previous, rest = rest[:sizes[i]], rest[sizes[i]:]
	}
	d.previous = d.kept.Resize(mem, len(previous))
	copy(d.previous, previous)
	return out
}

func (d *deltaArrays) skip(n int) {
	const stepBytes = 64 << 10
	for n > 0 {
		step := d.Fit(min(n, vector.MaxRows), stepBytes)
		if sizes, total := d.suffixes.take(d.source.Mem, step); d.prefixed {
			d.join(sizes, d.in.Take(total))
		} else {
			d.in.Skip(total)
		}
		n -= step
	}
}

func (d *deltaArrays) fit(n, limit int) int {
	var prefixes []int32
	if d.prefixed {
		prefixes = d.prefixes.peek(d.source.Mem, n)
	}
	for i, size := range d.suffixes.peek(d.source.Mem, n) {
		if limit -= int(size); i < len(prefixes) {
			limit -= int(prefixes[i])
		}
		if limit < 0 {
			return i
		}
	}
	return n
}
