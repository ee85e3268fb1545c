// Package meta reads and writes Parquet's Thrift metadata: footers and page headers.
//
// It streams through a fixed buffer and skips what nobody asks for, so a footer
// of any size costs no memory. Bad bytes end the read through package damage.
package meta

import (
	"io"

	"github.com/spillway-db/spillway/internal/format/parquet/damage"
)

// The types of Thrift's compact protocol.
const (
	tTrue = 1 + iota
	tFalse
	tByte
	tI16
	tI32
	tI64
	tDouble
	tBinary
	tList
	tSet
	tMap
	tStruct
	tUUID
)

const maxThriftDepth = 32

// Decoder reads Thrift's compact protocol from a range of a file.
type Decoder struct {
	size      int // Of buf, which the first Open makes.
	file      io.ReaderAt
	buf       []byte
	pos       int
	next, end int64 // The part of the range that is not yet in buf.
}

// NewDecoder returns a decoder that reads size bytes at a time.
func NewDecoder(size int) *Decoder { return &Decoder{size: size} }

// Open moves to the bytes of file from offset up to end.
func (d *Decoder) Open(file io.ReaderAt, offset, end int64) {
	if d.buf == nil {
		d.buf = make([]byte, 0, d.size)
	}
	d.file, d.buf, d.pos, d.next, d.end = file, d.buf[:0], 0, offset, end
}

// Offset returns the place in the file of the next byte.
func (d *Decoder) Offset() int64 { return d.next - int64(len(d.buf)-d.pos) }

func (d *Decoder) refill() {
	if d.next >= d.end {
		damage.Fail("metadata ends too soon")
	}
	d.buf, d.pos = d.buf[:min(int64(cap(d.buf)), d.end-d.next)], 0
	damage.ReadAt(d.file, d.buf, d.next)
	d.next += int64(len(d.buf))
}

func (d *Decoder) byte() byte {
	if d.pos == len(d.buf) {
		d.refill()
	}
	d.pos++
	return d.buf[d.pos-1]
}

func (d *Decoder) uvarint() (x uint64) {
	for shift := 0; shift < 64; shift += 7 {
		if d.pos == len(d.buf) {
			d.refill()
		}
		b := d.buf[d.pos]
		d.pos++
		if x |= uint64(b&0x7f) << shift; b < 0x80 {
			return x
		}
	}
	damage.Fail("a number in the metadata is too long")
	return 0
}

func (d *Decoder) varint() int64 {
	x := d.uvarint()
	return int64(x>>1) ^ -int64(x&1)
}

// length checks a count of things that take at least a byte each.
func (d *Decoder) length(n uint64) int {
	if n > uint64(d.end-d.Offset()) {
		damage.Fail("a length of %d passes the end of the metadata", n)
	}
	return int(n)
}

func (d *Decoder) discard(n int) {
	if n <= len(d.buf)-d.pos {
		d.pos += n
	} else {
		d.Open(d.file, d.Offset()+int64(n), d.end)
	}
}

// field is a member of a struct. Start a struct with the zero field.
type field struct {
	id   int
	kind byte
}

// step moves f to the struct's next field, and reports whether there is one.
func (d *Decoder) step(f *field) bool {
	b := d.byte()
	if f.kind = b & 15; f.kind == 0 {
		return false
	}
	if b >= 16 {
		f.id += int(b >> 4)
	} else {
		f.id = int(d.varint())
	}
	return true
}

func expect(got, want byte) {
	if got != want {
		damage.Fail("a field of the metadata has the wrong type")
	}
}

func (d *Decoder) long(f field) int64 {
	if f.kind == tByte {
		return int64(int8(d.byte()))
	}
	if f.kind < tI16 || f.kind > tI64 {
		expect(f.kind, tI64)
	}
	return d.varint()
}

func (d *Decoder) int(f field) int {
	x := d.long(f)
	if x != int64(int32(x)) {
		damage.Fail("the number %d in the metadata is out of range", x)
	}
	return int(x)
}

// binary appends a byte string to dst, or skips it and reports false if it is longer than limit.
func (d *Decoder) binary(f field, dst []byte, limit int) ([]byte, bool) {
	expect(f.kind, tBinary)
	n := d.length(d.uvarint())
	if n > limit {
		d.discard(n)
		return dst, false
	}
	for n > 0 {
		if d.pos == len(d.buf) {
			d.refill()
		}
		part := min(n, len(d.buf)-d.pos)
		dst = append(dst, d.buf[d.pos:][:part]...)
		d.pos, n = d.pos+part, n-part
	}
	return dst, true
}

func (d *Decoder) listHeader() (n int, kind byte) {
	b := d.byte()
	count := uint64(b >> 4)
	if count == 15 {
		count = d.uvarint()
	}
	return d.length(count), b & 15
}

// structs starts a list of structs, and returns their number.
func (d *Decoder) structs(f field) int {
	expect(f.kind, tList)
	n, kind := d.listHeader()
	if n > 0 {
		expect(kind, tStruct)
	}
	return n
}

// enter starts the struct that is the value of f.
func enter(f field) field {
	expect(f.kind, tStruct)
	return field{}
}

// union skips a union, and returns which of its members is set.
func (d *Decoder) union(outer field) (id int) {
	for f := enter(outer); d.step(&f); {
		id = f.id
		d.skip(f)
	}
	return id
}

func (d *Decoder) skip(f field) {
	if f.kind > tFalse { // A field's header holds a boolean's value.
		d.skipValue(f.kind, 0)
	}
}

func (d *Decoder) skipValue(kind byte, depth int) {
	if depth > maxThriftDepth {
		damage.Fail("the metadata nests too deeply")
	}
	switch kind {
	case tTrue, tFalse, tByte:
		d.byte()
	case tI16, tI32, tI64:
		d.uvarint()
	case tDouble:
		d.discard(d.length(8))
	case tUUID:
		d.discard(d.length(16))
	case tBinary:
		d.discard(d.length(d.uvarint()))
	case tList, tSet:
		n, item := d.listHeader()
		for range n {
			d.skipValue(item, depth+1)
		}
	case tMap:
		if n := d.length(d.uvarint()); n > 0 {
			kinds := d.byte()
			for range n {
				d.skipValue(kinds>>4, depth+1)
				d.skipValue(kinds&15, depth+1)
			}
		}
	case tStruct:
		for f := (field{}); d.step(&f); {
			if f.kind > tFalse {
				d.skipValue(f.kind, depth+1)
			}
		}
	default:
		damage.Fail("the metadata holds a value of unknown type %d", kind)
	}
}
