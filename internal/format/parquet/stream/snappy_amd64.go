//go:build !purego

package stream

import (
	"math/bits"

	"golang.org/x/sys/cpu"
)

// A plain Snappy loop cannot load a tag until it has decoded the one before. This
// one first finds the tags of a span with vector instructions, then copies
// their elements in a loop whose rounds do not wait for each other.

const tagSpan = 1024

// tagList holds the places of tags within a span. An element takes at least two bytes.
type tagList [tagSpan/2 + 8]uint16

// snappyEntry is what a tag byte says, laid out for a loop that does not branch on the kind of tag.
type snappyEntry struct {
	offsetMask uint32 // Which bits after the tag belong to the offset.
	offsetHigh uint32 // The bits of the offset that the tag holds.
	minOffset  uint32 // An element with a smaller offset takes the slower path.
	length     uint32
}

var snappyTable = func() (table [256]snappyEntry) {
	const never = 1 << 30
	for tag := range table {
		_, length, offset := snappyTag([]byte{byte(tag), 0, 0, 0, 0})
		e := snappyEntry{length: uint32(length)}
		if offset >= 0 {
			e.offsetMask, e.offsetHigh, e.minOffset = 1<<(8*min(tag&3, 2))-1, uint32(offset), e.length
		}
		if length > 16 {
			e.minOffset = never
		}
		table[tag] = e
	}
	return table
}()

// bitPlaces lists the first four set bits of each byte.
var bitPlaces = func() (table [256][4]uint16) {
	for b := range table {
		for i, rest := 0, uint(b); i < 4 && rest != 0; i, rest = i+1, rest&(rest-1) {
			table[b][i] = uint16(bits.TrailingZeros(rest))
		}
	}
	return table
}()

// laneBias makes a place beyond a lane of 16 bytes negative, so that a shuffle finds zero there.
const laneBias = 0x70

// laneConstants are the vectors that findTags works with.
type laneConstants struct {
	places            [80]byte // Biased, as far as an element can reach from a lane.
	lowBits, highBits [16]byte // The bit of each place, in two halves.
	copySizes         [16]byte // By the tag's low bits, less the two bytes that any element takes.
	threes, twos      [16]byte
	sixBits           [16]byte
	longest           [16]byte // The longest literal's length that fits its tag.
}

var lanes = func() (c laneConstants) {
	for i := range c.places {
		c.places[i] = byte(laneBias + i)
	}
	for i := range 16 {
		c.lowBits[i], c.highBits[i] = byte(1<<i), byte(uint16(1)<<i>>8)
		c.threes[i], c.twos[i], c.sixBits[i], c.longest[i] = 3, 2, 63, 59
	}
	c.copySizes[2], c.copySizes[3] = 1, 255
	return c
}()

// Only the assembly reads these tables.
var _, _, _ = &snappyTable, &bitPlaces, &lanes

// decodeSnappy does the work of decodeSnappyPortable.
func decodeSnappy(dst []byte, d int, src []byte, s int) (int, int) {
	if !cpu.X86.HasAVX2 {
		return decodeSnappyPortable(dst, d, src, s)
	}
	var tags tagList
	for d < len(dst)-snappySlack && s < len(src)-snappySlack {
		span := min(tagSpan, len(src)-snappySlack-s)
		count := findTags(&src[s], span, &tags)
		var done int
		d, done = copyElements(dst, d, &src[s], &tags, count)
		if s += int(tags[done]); int(tags[done]) < span {
			break
		}
	}
	return d, s
}

// findTags lists the tags of about span bytes, up to the first long literal or
// four-byte offset. It returns their number, and lists one more: where it stopped.
//
//go:noescape
func findTags(src *byte, span int, tags *tagList) int

// copyElements decodes count elements, unless one is bad or dst is nearly full, and returns how many it did.
//
//go:noescape
func copyElements(dst []byte, d int, src *byte, tags *tagList, count int) (dEnd, done int)
