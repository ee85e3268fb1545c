//go:build !purego

package stream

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
		if length > 16 || tag&3 == 3 || tag&3 == 0 && tag>>2 >= 60 {
			e.minOffset = never
		}
		table[tag] = e
	}
	return table
}()

// decodeSnappy is decodeSnappyPortable in assembly.
//
//go:noescape
func decodeSnappy(dst []byte, d int, src []byte, s int) (dEnd, sEnd int)
