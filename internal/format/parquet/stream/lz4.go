package stream

import (
	"encoding/binary"

	"github.com/pierrec/lz4/v4"

	"github.com/spillway-db/spillway/internal/format/parquet/damage"
	"github.com/spillway-db/spillway/internal/format/parquet/meta"
)

const maxLZ4Ratio = 256

// lz4Phase is the part of a sequence that comes next.
type lz4Phase uint8

const (
	lz4Token lz4Phase = iota
	lz4LiteralLength
	lz4Literal
	lz4Offset
	lz4MatchLength
	lz4Match
)

func badLZ4() { damage.Fail("a page is not valid LZ4 data") }

func (in *Input) openLZ4() {
	e := in.extent
	if e.Size/maxLZ4Ratio > e.StoredSize {
		badLZ4()
	}
	if e.Codec == meta.RawLZ4 && e.Size > in.window {
		in.history, in.lz = usualHistory, lzState{}
		return
	}
	in.resize(e.Size)
	src, dst := in.source.read(e.Offset, e.StoredSize), in.buf[:e.Size]
	// Some writers put a bare block under Hadoop's codec number.
	if (e.Codec == meta.RawLZ4 || !decodeHadoopLZ4(dst, src)) && !decodeLZ4(dst, src) {
		badLZ4()
	}
	in.arrive(e.Size)
}

func decodeLZ4(dst, src []byte) bool {
	n, err := lz4.UncompressBlock(src, dst[:len(dst):len(dst)])
	return err == nil && n == len(dst)
}

// decodeHadoopLZ4 decodes blocks that each follow their two sizes.
func decodeHadoopLZ4(dst, src []byte) bool {
	for len(src) >= 8 {
		size, stored := int(binary.BigEndian.Uint32(src)), int(binary.BigEndian.Uint32(src[4:]))
		if src = src[8:]; size > len(dst) || stored > len(src) || !decodeLZ4(dst[:size], src[:stored]) {
			return false
		}
		dst, src = dst[size:], src[stored:]
	}
	return len(dst) == 0
}

// fillLZ4 streams a block that is too large for the library, which wants all of it at once.
func (in *Input) fillLZ4(limit int) {
	src, _ := in.nextStored(limit)
	z, buf, d, s := &in.lz, in.buf, in.end, 0
	for d < limit && (s < len(src) && (z.phase != lz4Offset || s+1 < len(src)) || z.phase == lz4Match) {
		switch z.phase {
		case lz4Token:
			z.token, z.literal, z.phase = src[s], int(src[s]>>4), lz4Literal
			if s++; z.literal == 15 {
				z.phase = lz4LiteralLength
			}
		case lz4LiteralLength:
			if z.literal += int(src[s]); src[s] < 255 {
				z.phase = lz4Literal
			}
			s++
		case lz4Literal:
			n := copy(buf[d:min(limit, d+z.literal)], src[s:])
			if d, s, z.literal = d+n, s+n, z.literal-n; z.literal == 0 {
				z.phase = lz4Offset
			}
		case lz4Offset:
			z.offset, z.match, z.phase = int(binary.LittleEndian.Uint16(src[s:])), 4+int(z.token&15), lz4Match
			if s += 2; z.token&15 == 15 {
				z.phase = lz4MatchLength
			}
		case lz4MatchLength:
			if z.match += int(src[s]); src[s] < 255 {
				z.phase = lz4Match
			}
			s++
		case lz4Match:
			if z.offset == 0 || z.offset > d {
				badLZ4()
			}
			n := min(z.match, limit-d)
			if d, z.match = repeat(buf, d, z.offset, n), z.match-n; z.match == 0 {
				z.phase = lz4Token
			}
		}
	}
	if s == 0 && d == in.end {
		badLZ4()
	}
	in.next += int64(s)
	in.arrive(d)
}
