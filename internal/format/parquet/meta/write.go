package meta

import (
	"encoding/binary"
	"slices"
)

// encoder appends one Thrift struct. Fields go in ascending order.
type encoder struct {
	buf  []byte
	last int // The id of the open struct's latest field.
}

func (e *encoder) header(id int, kind byte) {
	e.buf = append(e.buf, byte(id-e.last)<<4|kind) // No gap between ids passes 15.
	e.last = id
}

func (e *encoder) number(id int, kind byte, x int64) {
	e.header(id, kind)
	e.buf = binary.AppendVarint(e.buf, x)
}

func (e *encoder) int(id, x int) { e.number(id, tI32, int64(x)) }

func (e *encoder) count(id int, x int64) {
	if x != Unknown {
		e.number(id, tI64, x)
	}
}

func (e *encoder) bytes(b string) {
	e.buf = append(binary.AppendUvarint(e.buf, uint64(len(b))), b...)
}

func (e *encoder) binary(id int, b string) {
	e.header(id, tBinary)
	e.bytes(b)
}

func (e *encoder) list(id int, kind byte, n int) {
	if e.header(id, tList); n < 15 {
		e.buf = append(e.buf, byte(n)<<4|kind)
	} else {
		e.buf = binary.AppendUvarint(append(e.buf, 0xf0|kind), uint64(n))
	}
}

// item writes a struct that is an element of a list.
func (e *encoder) item(body func()) {
	outer := e.last
	if e.last = 0; body != nil {
		body()
	}
	e.buf, e.last = append(e.buf, 0), outer
}

func (e *encoder) nested(id int, body func()) {
	e.header(id, tStruct)
	e.item(body)
}

// AppendPage appends the header of a dictionary page or a version 1 data page.
func AppendPage(dst []byte, p *Page) []byte {
	e := encoder{buf: dst}
	e.int(1, int(p.Kind))
	e.int(2, p.Size)
	e.int(3, p.StoredSize)
	if p.HasCRC {
		e.int(4, int(int32(p.CRC)))
	}
	e.nested(5+int(p.Kind), func() {
		e.int(1, p.Values)
		if e.int(2, int(p.Encoding)); p.Kind == DataPage {
			e.int(3, int(RLE))
			e.int(4, int(RLE))
		}
	})
	return append(e.buf, 0)
}

// AppendGroupStart starts a row group. That many chunks follow, then AppendGroupEnd.
func AppendGroupStart(dst []byte, chunks int) []byte {
	e := encoder{buf: dst}
	e.list(1, tStruct, chunks)
	return e.buf
}

// AppendChunkStart starts the metadata of the column with that path in the schema.
func AppendChunkStart(dst []byte, c *Chunk, path []string) []byte {
	e := encoder{buf: dst}
	encodings := []Encoding{Plain, RLE, RLEDictionary}
	if c.DictionaryOffset == 0 {
		encodings = encodings[:2]
	}
	if c.Deltas {
		encodings = append(encodings, DeltaInts)
	}
	e.count(2, 0)
	e.nested(3, func() {
		e.int(1, int(c.Physical))
		e.list(2, tI32, len(encodings))
		for _, encoding := range encodings {
			e.buf = binary.AppendVarint(e.buf, int64(encoding))
		}
		e.list(3, tBinary, len(path))
		for _, name := range path {
			e.bytes(name)
		}
		e.int(4, int(c.Codec))
		e.count(5, c.Values)
		e.count(6, c.Size)
		e.count(7, c.StoredSize)
		if e.count(9, c.DataOffset); c.DictionaryOffset != 0 {
			e.count(11, c.DictionaryOffset)
		}
		e.nested(12, func() {
			e.count(3, c.Nulls)
			if e.count(4, c.Distinct); c.HasMin && c.HasMax {
				e.binary(5, string(c.Max))
				e.binary(6, string(c.Min))
			}
			e.count(9, c.NaNs)
		})
		e.extent(14, c.Bloom)
	})
	return e.buf
}

// AppendChunkEnd ends a chunk's metadata with the places of its indexes.
func AppendChunkEnd(dst []byte, offsetIndex, columnIndex Extent) []byte {
	e := encoder{buf: dst, last: 3}
	e.extent(4, offsetIndex)
	e.extent(6, columnIndex)
	return append(e.buf, 0)
}

// AppendGroupEnd ends a row group of that many rows and uncompressed bytes.
func AppendGroupEnd(dst []byte, rows, size int64) []byte {
	e := encoder{buf: dst, last: 1}
	e.count(2, size)
	e.count(3, rows)
	return append(e.buf, 0)
}

// AppendFooterStart starts a footer. That many row groups follow, then AppendFooterEnd.
func AppendFooterStart(dst []byte, f *Footer, rows int64, groups int) []byte {
	e := encoder{buf: dst}
	e.int(1, 1)
	e.list(2, tStruct, len(f.Schema))
	for i := range f.Schema {
		e.item(func() { e.element(&f.Schema[i]) })
	}
	e.count(3, rows)
	e.list(4, tStruct, groups)
	return e.buf
}

// AppendFooterEnd ends a footer.
func AppendFooterEnd(dst []byte, f *Footer) []byte {
	e := encoder{buf: dst, last: 4}
	if f.Types != "" {
		e.list(5, tStruct, 1)
		e.item(func() {
			e.binary(1, TypesKey)
			e.binary(2, f.Types)
		})
	}
	e.binary(6, f.CreatedBy)
	e.list(7, tStruct, len(f.Orders))
	for _, order := range f.Orders {
		e.item(func() { e.nested(int(order), nil) })
	}
	return append(e.buf, 0)
}

func (e *encoder) element(el *Element) {
	if el.Physical != Group {
		e.int(1, int(el.Physical))
	}
	if el.Physical == FixedBytes {
		e.int(2, el.Length)
	}
	e.int(3, int(el.Repetition))
	if e.binary(4, el.Name); el.Physical == Group {
		e.int(5, el.Children)
	}
	if el.Logical == None {
		return
	}
	if converted := slices.Index(convertedTypes[:], el.Annotation); converted >= 0 {
		e.int(6, converted)
	}
	if el.Logical == Decimal {
		e.int(7, el.Scale)
		e.int(8, el.Precision)
	}
	if el.Logical > None {
		e.nested(10, func() { e.nested(int(el.Logical), func() { e.logical(el) }) })
	}
}

func (e *encoder) logical(el *Element) {
	switch el.Logical {
	case Decimal:
		e.int(1, el.Scale)
		e.int(2, el.Precision)
	case Time, Timestamp:
		e.header(1, tFalse) // Not an instant, so other readers show it unshifted.
		e.nested(2, func() { e.nested(int(el.Unit), nil) })
	default:
	}
}
