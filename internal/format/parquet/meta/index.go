package meta

import (
	"encoding/binary"
	"unsafe"
)

// Extent is a part of a file. The zero Extent is none.
type Extent struct{ Offset, Size int64 }

// IndexedPage is what a page index says of one data page.
type IndexedPage struct {
	StoredSize         int64 // With its header.
	Rows, Nulls        int32
	MinBytes, MaxBytes int32
}

// IndexedPageBytes is the size of an IndexedPage in memory.
const IndexedPageBytes = int(unsafe.Sizeof(IndexedPage{}))

// AppendOffsetIndex appends the places of pages that follow one another from offset on.
func AppendOffsetIndex(dst []byte, pages []IndexedPage, offset int64) []byte {
	e, row := encoder{buf: dst}, int64(0)
	e.list(1, tStruct, len(pages))
	for _, p := range pages {
		e.item(func() {
			e.count(1, offset)
			e.int(2, int(p.StoredSize))
			e.count(3, row)
		})
		offset, row = offset+p.StoredSize, row+int64(p.Rows)
	}
	return append(e.buf, 0)
}

// AppendColumnIndex appends the statistics of pages. bounds holds each one's minimum and then its maximum.
func AppendColumnIndex(dst []byte, pages []IndexedPage, bounds []byte) []byte {
	const unordered = 0
	e := encoder{buf: dst}
	e.list(1, tTrue, len(pages))
	for _, p := range pages {
		if p.Nulls == p.Rows {
			e.buf = append(e.buf, tTrue)
		} else {
			e.buf = append(e.buf, tFalse)
		}
	}
	for side := range 2 {
		e.list(2+side, tBinary, len(pages))
		rest := bounds
		for _, p := range pages {
			both := [2][]byte{rest[:p.MinBytes], rest[p.MinBytes:][:p.MaxBytes]}
			e.bytes(string(both[side]))
			rest = rest[p.MinBytes+p.MaxBytes:]
		}
	}
	e.int(4, unordered)
	e.list(5, tI64, len(pages))
	for _, p := range pages {
		e.buf = binary.AppendVarint(e.buf, int64(p.Nulls))
	}
	return append(e.buf, 0)
}

// AppendBloomHeader appends the header of an uncompressed split-block filter of XXH64 hashes.
func AppendBloomHeader(dst []byte, size int) []byte {
	e := encoder{buf: dst}
	e.int(1, size)
	for id := 2; id <= 4; id++ {
		e.nested(id, func() { e.nested(1, nil) })
	}
	return append(e.buf, 0)
}

// extent writes an offset and a size as two fields.
func (e *encoder) extent(id int, x Extent) {
	if x.Size > 0 {
		e.count(id, x.Offset)
		e.int(id+1, int(x.Size))
	}
}
