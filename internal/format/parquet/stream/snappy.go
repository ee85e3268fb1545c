package stream

import (
	"encoding/binary"

	"github.com/spillway-db/spillway/internal/format/parquet/damage"
)

const (
	// Common encoders compress blocks of this size one by one, and so never refer further back.
	usualHistory = 64 << 10

	maxTagBytes = 5

	// A literal this long is read from the file straight into the window.
	directLiteral = 8 << 10
)

// lzState is the element that a Snappy or LZ4 stream has stopped in.
type lzState struct {
	literal       int // Bytes of a literal that are still to come.
	match, offset int // LZ4 only, as is the rest.
	token         byte
	phase         lz4Phase
}

func (in *Input) openSnappy() {
	e := in.extent
	head := in.source.read(e.Offset, min(e.StoredSize, binary.MaxVarintLen32+maxTagBytes))
	size, n := binary.Uvarint(head)
	if n <= 0 || size != uint64(e.Size) {
		damage.Fail("a Snappy page does not have the size that its header gives")
	}
	in.next, in.lz = e.Offset+int64(n), lzState{}
	in.startLiteral(head[n:], in.pending)
	// A page that did not shrink at all is almost surely nothing but literals.
	if e.StoredSize < e.Size+n+3*(e.Size/usualHistory) {
		in.history = max(in.history, usualHistory)
	}
}

// startLiteral consumes the tag at the start of src if it is a literal's.
func (in *Input) startLiteral(src []byte, pending int) {
	if len(src) >= maxTagBytes && src[0]&3 == 0 {
		size, length, _ := snappyTag(src)
		if length > pending {
			badSnappy()
		}
		in.next, in.lz.literal = in.next+int64(size), length
	}
}

func badSnappy() { damage.Fail("a page is not valid Snappy data") }

// snappyTag parses the tag at the start of src, which has maxTagBytes bytes. A literal's offset is negative.
func snappyTag(src []byte) (size, length, offset int) {
	tag, extra := int(src[0]), int(binary.LittleEndian.Uint32(src[1:]))
	switch {
	case tag&3 == 1:
		return 2, 4 + tag>>2&7, tag>>5<<8 | extra&0xff
	case tag&3 == 2:
		return 3, 1 + tag>>2, extra & 0xffff
	case tag&3 == 3:
		return 5, 1 + tag>>2, extra
	case tag>>2 < 60:
		return 1, 1 + tag>>2, -1
	}
	bytes := tag>>2 - 59
	return 1 + bytes, 1 + extra&(1<<(8*bytes)-1), -1
}

func (in *Input) fillSnappy(limit int) {
	if in.lz.literal >= directLiteral {
		in.readLiteral(limit)
		return
	}
	src, last := in.nextStored(limit)
	buf, d, s, pageEnd := in.buf, in.end, 0, in.end+in.pending
	for d < limit {
		if in.lz.literal > 0 {
			n := copy(buf[d:min(limit, d+in.lz.literal)], src[s:])
			d, s, in.lz.literal = d+n, s+n, in.lz.literal-n
			if in.lz.literal > 0 || d == limit {
				break
			}
		}
		d, s = decodeSnappy(buf[:limit], d, src, s)
		var tag [maxTagBytes]byte
		got := copy(tag[:], src[s:])
		size, length, offset := snappyTag(tag[:])
		if size > got {
			break
		}
		if length > pageEnd-d || offset == 0 {
			badSnappy()
		}
		if offset < 0 {
			s, in.lz.literal = s+size, length
			continue
		}
		if offset > d {
			in.restartSnappy(offset, in.extent.Size-(pageEnd-d))
			return
		}
		if d+length > len(buf) {
			break
		}
		d, s = repeat(buf, d, offset, length), s+size
	}
	if s == 0 && last {
		badSnappy()
	}
	in.next += int64(s)
	in.arrive(d)
}

// repeat copies length bytes from offset bytes back, which may overlap them, and returns their end.
func repeat(buf []byte, d, offset, length int) int {
	for from, end := d-offset, d+length; d < end; {
		d += copy(buf[d:end], buf[from:d])
	}
	return d
}

// readLiteral reads part of a long literal, and with its last part the next tag, into the padding.
func (in *Input) readLiteral(limit int) {
	n, left := min(in.lz.literal, limit-in.end), int(in.extent.end()-in.next)
	if in.lz.literal > left {
		badSnappy()
	}
	b := in.buf[in.end : in.end+min(n+maxTagBytes, left)]
	damage.ReadAt(in.source.File, b, in.next)
	in.next, in.lz.literal = in.next+int64(n), in.lz.literal-n
	if in.arrive(in.end + n); in.lz.literal == 0 {
		in.startLiteral(b[n:], in.pending)
	}
}

// restartSnappy decompresses the page again, keeping enough history for a reference that long.
func (in *Input) restartSnappy(offset, produced int) {
	if offset > produced {
		badSnappy()
	}
	consumed := in.extent.Size - in.Len()
	in.pos, in.end, in.pending = 0, 0, in.extent.Size
	in.history = max(usualHistory, 2*in.history, offset)
	in.openSnappy()
	in.resize(min(in.pending, max(in.window-Padding, in.history+in.history/4)))
	in.Skip(consumed)
}

// The fast loops stop this far before the end of their buffers, so that they may copy in whole words.
const snappySlack = 96

// decodeSnappyPortable decodes elements from src[s:] to dst[d:] until it meets
// a rare or bad one, or nears the end of either, and returns where it stopped.
func decodeSnappyPortable(dst []byte, d int, src []byte, s int) (int, int) {
	for d < len(dst)-snappySlack && s < len(src)-snappySlack {
		tag := int(src[s])
		length, size, offset := 1+tag>>2, 3, int(binary.LittleEndian.Uint16(src[s+1:]))
		switch tag & 3 {
		case 0:
			if length > 60 {
				return d, s
			}
			if *(*[16]byte)(dst[d:]) = [16]byte(src[s+1:]); length > 16 {
				*(*[48]byte)(dst[d+16:]) = [48]byte(src[s+17:])
			}
			d, s = d+length, s+1+length
			continue
		case 1:
			length, size, offset = 4+tag>>2&7, 2, tag>>5<<8|offset&0xff
		case 3:
			return d, s
		}
		if offset == 0 || offset > d {
			break
		}
		if length <= min(offset, 16) {
			word := [16]byte(dst[d-offset:])
			*(*[16]byte)(dst[d:]) = word
		} else {
			repeat(dst, d, offset, length)
		}
		d, s = d+length, s+size
	}
	return d, s
}
