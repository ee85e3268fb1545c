package encoding

import (
	"math"
	"unsafe"

	"github.com/spillway-db/spillway/internal/format/parquet/damage"
	"github.com/spillway-db/spillway/internal/format/parquet/meta"
	"github.com/spillway-db/spillway/internal/format/parquet/stream"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/vector"
	"github.com/spillway-db/spillway/internal/vector/simd"
)

// ViewWidth is the size of a decoded byte array, which is a vector.View.
const ViewWidth = 16

// decoder is one encoding of the values that are not NULL.
type decoder interface {
	// next consumes n values and returns them, or those at sel if it also reports true.
	next(n int, sel []uint32) (values []byte, selected bool)
	skip(n int)
	fit(n, limit int) int
}

// Values decodes the values of one column's pages, in every encoding but the dictionary's.
type Values struct {
	source   *stream.Source
	physical meta.Physical
	width    int

	in       *stream.Input
	active   decoder
	decoded  memory.Buffer[byte]
	selected memory.Buffer[byte]
	deltas   *deltaDecoders // Large, and seldom needed.

	fixed    plainFixed
	arrays   plainArrays
	booleans booleans
	split    streamSplit
}

// Init sets the column's type. A decoded value takes width bytes: one for a boolean.
func (v *Values) Init(source *stream.Source, physical meta.Physical, width int) {
	v.source, v.physical, v.width = source, physical, width
}

// Open starts on the rest of in, which holds at most count values.
func (v *Values) Open(in *stream.Input, encoding meta.Encoding, count int) {
	v.in = in
	arrays := v.physical == meta.ByteArray
	switch {
	case v.physical == meta.Boolean && (encoding == meta.Plain || encoding == meta.RLE):
		v.booleans.open(v, encoding, count)
		v.active = &v.booleans
	case encoding == meta.Plain && arrays:
		v.arrays = plainArrays{Values: v, average: in.Len()/max(count, 1) + 1}
		v.active = &v.arrays
	case encoding == meta.Plain:
		v.fixed = plainFixed{v}
		v.active = &v.fixed
	case encoding == meta.StreamSplit && !arrays && v.physical != meta.Boolean:
		v.split.open(v)
		v.active = &v.split
	case encoding == meta.DeltaInts && (v.physical == meta.Int32 || v.physical == meta.Int64),
		encoding == meta.DeltaLengths && arrays,
		encoding == meta.DeltaBytes && (arrays || v.physical == meta.FixedBytes):
		if v.deltas == nil {
			v.deltas = new(deltaDecoders)
		}
		v.active = v.deltas.open(v, encoding, count)
	default:
		damage.Refuse("encoding %d is not supported for the column's type", encoding)
	}
}

// Next consumes n values, and returns those at the ascending places sel, or all
// if sel is nil. They are good until the next call on v or its input.
func (v *Values) Next(n int, sel []uint32) []byte {
	if n == 0 {
		return nil
	}
	values, selected := v.active.next(n, sel)
	if sel == nil || selected {
		return values
	}
	out := v.selected.Resize(v.source.Mem, len(sel)*v.width)
	GatherBytes(out, values, v.width, sel)
	return out
}

// GatherBytes is simd.Gather for elements of width bytes.
func GatherBytes(dst, src []byte, width int, sel []uint32) {
	switch width {
	case 1:
		simd.Gather(dst, src, sel)
	case 4:
		simd.Gather(memory.As[uint32](dst), memory.As[uint32](src), sel)
	case 8:
		simd.Gather(memory.As[uint64](dst), memory.As[uint64](src), sel)
	case 16:
		simd.Gather(memory.As[vector.View](dst), memory.As[vector.View](src), sel)
	default:
		for i, at := range sel {
			copy(dst[i*width:], src[int(at)*width:][:width])
		}
	}
}

// Skip passes over n values.
func (v *Values) Skip(n int) {
	if n > 0 {
		v.active.skip(n)
	}
}

// Fit returns how many of the next n values total about limit bytes at most: at
// least one, and n if the page runs out of values first.
func (v *Values) Fit(n, limit int) int { return max(v.active.fit(n, limit), 1) }

// Free gives the decoder's memory back.
func (v *Values) Free() {
	if v.source == nil {
		return
	}
	v.decoded.Free(v.source.Mem)
	v.selected.Free(v.source.Mem)
	if v.deltas != nil {
		v.deltas.free(v.source.Mem)
	}
}

func (v *Values) output(n int) []byte { return v.decoded.Resize(v.source.Mem, n*v.width) }

func (v *Values) fitFixed(n, limit int) int { return min(n, limit/v.width) }

type plainFixed struct{ *Values }

func (p *plainFixed) next(n int, _ []uint32) ([]byte, bool) { return p.in.Take(n * p.width), false }
func (p *plainFixed) skip(n int)                            { p.in.Skip(n * p.width) }
func (p *plainFixed) fit(n, limit int) int                  { return p.fitFixed(n, limit) }

// plainArrays are byte arrays that each follow their length.
type plainArrays struct {
	*Values
	average int  // Bytes for each value of the page.
	fitted  bool // The window already holds the next values.
}

func (p *plainArrays) next(n int, sel []uint32) ([]byte, bool) {
	if sel != nil && len(sel) > n/2 {
		sel = nil // Building every view is cheaper than a branch that cannot be predicted.
	}
	count := n
	if sel != nil {
		count = len(sel)
	}
	out := p.output(count)
	// The views point into the window, so it must hold them all at once.
	want := min(n*p.average*9/8, vector.MaxBytes)
	if p.fitted {
		want, p.fitted = 0, false
	}
	for {
		src := p.in.Peek(want)
		var size int
		if sel == nil {
			size = viewArrays(memory.As[vector.View](out), src)
		} else {
			size = pickArrays(memory.As[vector.View](out), src, n, sel)
		}
		if size <= len(src) {
			p.in.Consume(size)
			return out, sel != nil
		}
		p.in.Need(size)
		want = max(size, len(src)+len(src)/4)
	}
}

// inlineMasks keeps, for each length, the bytes of a view that belong to the string.
var inlineMasks = func() (masks [16]vector.View) {
	for n := range vector.MaxInline + 1 {
		masks[n] = vector.View{Head: 1<<(32+8*min(n, 4)) - 1, Tail: 1<<(8*max(n-4, 0)) - 1}
	}
	masks[vector.MaxInline+1].Head = ^uint64(0)
	return masks
}()

// viewAt returns the view of the array at src[at:], whose length and first bytes are laid out as a view's are.
func viewAt(src []byte, at int) vector.View {
	p := unsafe.Add(unsafe.Pointer(unsafe.SliceData(src)), at)
	v := *(*vector.View)(p)
	n := uint32(v.Head)
	mask := &inlineMasks[min(n, vector.MaxInline+1)]
	tail, address := v.Tail&mask.Tail, uint64(uintptr(p))+4
	if n > vector.MaxInline {
		tail = address
	}
	return vector.View{Head: v.Head & mask.Head, Tail: tail}
}

func lengthAt(src []byte, at int) int { return int(uint32(load(src, at))) }

// viewArrays fills dst and returns the bytes that it took, or else more than src has.
func viewArrays(dst []vector.View, src []byte) int {
	at := 0
	for i := 0; i < len(dst); {
		if at >= len(src) {
			return at + 4
		}
		first := viewAt(src, at)
		dst[i] = first
		size := 4 + first.Len()
		i, at = i+1, at+size
		// While the lengths stay equal, the next value's place does not wait for this one's length.
		if at < len(src) && lengthAt(src, at) == size-4 {
			count := viewEqualArrays(dst[i:], src[at:], size)
			i, at = i+count, at+count*size
		}
		if at > len(src) {
			return overrun(src, at, size)
		}
	}
	return at
}

// viewEqualArrays fills dst while the arrays that start in src take size bytes each, and returns how many did.
func viewEqualArrays(dst []vector.View, src []byte, size int) int {
	mask := inlineMasks[min(size-4, vector.MaxInline+1)]
	var address, stride uint64 // Zero for strings that a view holds itself.
	if size-4 > vector.MaxInline {
		address, stride = uint64(uintptr(unsafe.Pointer(&src[0])))+4, uint64(size)
	}
	for i, at := 0, 0; i < len(dst); i, at, address = i+1, at+size, address+stride {
		if at >= len(src) || lengthAt(src, at) != size-4 {
			return i
		}
		dst[i] = vector.View{Head: load(src, at) & mask.Head, Tail: load(src, at+8)&mask.Tail | address}
	}
	return len(dst)
}

// overrun returns how many bytes the array that ends at end is known to need.
func overrun(src []byte, end, size int) int {
	if start := end - size; start+4 > len(src) {
		return start + 4 // Part of its length was padding.
	}
	return end
}

// pickArrays is viewArrays for the values at sel among n.
func pickArrays(dst []vector.View, src []byte, n int, sel []uint32) int {
	at, size, done := 0, 0, 0
	for i := 0; i <= len(sel); i++ {
		stop := n
		if i < len(sel) {
			stop = int(sel[i])
		}
		for ; done < stop && at < len(src); done++ {
			size = 4 + lengthAt(src, at)
			at += size
		}
		switch {
		case at > len(src):
			return overrun(src, at, size)
		case at == len(src) && done < n:
			return at + 4
		case i < len(sel):
			dst[i] = viewAt(src, at)
		}
	}
	return at
}

func (p *plainArrays) skip(n int) {
	for n > 0 {
		count, size := passArrays(p.in.Need(4), 0, n, math.MaxInt)
		p.in.Skip(size)
		n -= count
	}
}

func (p *plainArrays) fit(n, limit int) int {
	p.fitted, limit = true, limit+4*n
	for i, at := 0, 0; ; {
		src := p.in.Peek(at + 4)
		if i == n || at+4 > len(src) {
			return n
		}
		count, end := passArrays(src, at, n-i, limit)
		if count == 0 {
			return i
		}
		i, at = i+count, end
	}
}

// passArrays passes at most n arrays from src[at:] that end by limit. Only their lengths need be in src.
func passArrays(src []byte, at, n, limit int) (count, end int) {
	for last := len(src) - 4; count < n && at <= last; {
		size := 4 + lengthAt(src, at)
		for {
			if at+size > limit {
				return count, at
			}
			// As in viewArrays, equal lengths do not wait for each other.
			if count, at = count+1, at+size; count == n || at > last || lengthAt(src, at) != size-4 {
				break
			}
		}
	}
	return count, at
}

type booleans struct {
	*Values
	runs Hybrid
}

func (b *booleans) open(v *Values, encoding meta.Encoding, count int) {
	if b.Values = v; encoding == meta.Plain {
		b.runs.OpenPacked(v.in, 1, count)
	} else {
		v.in.Skip(min(4, v.in.Len()))
		b.runs.Open(v.in, 1)
	}
}

func (b *booleans) next(n int, _ []uint32) ([]byte, bool) {
	const step = 512
	out := b.output(n)
	var words [step/64 + 1]uint64
	for done := 0; done < n; done += step {
		part := out[done:min(n, done+step)]
		b.runs.Bits(words[:], len(part))
		for i := range part {
			part[i] = byte(words[i>>6] >> (i & 63) & 1)
		}
	}
	return out, false
}

func (b *booleans) skip(n int)       { b.runs.Skip(n) }
func (b *booleans) fit(n, _ int) int { return n }

// streamSplit holds the first bytes of all values, then the second, and so needs its whole page.
type streamSplit struct {
	*Values
	count, done int
}

func (s *streamSplit) open(v *Values) {
	if v.in.Len()%v.width != 0 {
		damage.Fail("a page does not hold a whole number of values")
	}
	*s = streamSplit{Values: v, count: v.in.Len() / v.width}
}

func (s *streamSplit) next(n int, _ []uint32) ([]byte, bool) {
	s.skip(n)
	src, out := s.in.Need(s.count * s.width)[s.done-n:], s.output(n)
	k := 0
	for ; k+4 <= s.width; k += 4 {
		a, b, c, d := src[k*s.count:][:n], src[(k+1)*s.count:][:n], src[(k+2)*s.count:][:n], src[(k+3)*s.count:][:n]
		for i, at := 0, k; i < len(a); i, at = i+1, at+s.width {
			*(*uint32)(unsafe.Pointer(&out[at])) = uint32(a[i]) | uint32(b[i])<<8 | uint32(c[i])<<16 | uint32(d[i])<<24
		}
	}
	for ; k < s.width; k++ {
		for i, b := range src[k*s.count:][:n] {
			out[i*s.width+k] = b
		}
	}
	return out, false
}

func (s *streamSplit) skip(n int) {
	if s.done += n; s.done > s.count {
		damage.Fail("a page ends before its values do")
	}
}

func (s *streamSplit) fit(n, limit int) int { return s.fitFixed(n, limit) }
