package meta

import "github.com/spillway-db/spillway/internal/format/parquet/damage"

// Limits on what a footer may hold.
const (
	MaxElements   = 100_000 // Columns and groups in a schema.
	MaxNameBytes  = 64 << 10
	MaxBoundBytes = 256 // A longer minimum or maximum is ignored.
)

// Footer reads a footer into out. It calls groups, with the schema set, to read
// each of that many row groups through RowGroup.
func (d *Decoder) Footer(out *Footer, groups func(count int)) {
	var groupsAt int64
	var groupsField field
	for f := (field{}); d.step(&f); {
		switch f.id {
		case 2:
			if groupsAt != 0 && out.Schema != nil {
				damage.Fail("the footer has two schemas")
			}
			d.schema(f, out)
		case 4:
			if groupsAt != 0 {
				damage.Fail("the footer has two lists of row groups")
			}
			if groupsAt = d.Offset(); out.Schema != nil {
				groups(d.structs(f))
			} else {
				groupsField = f
				d.skip(f)
			}
		case 5:
			for range d.structs(f) {
				d.keyValue(out)
			}
		case 6:
			name, _ := d.binary(f, nil, MaxNameBytes)
			out.CreatedBy = string(name)
		case 7:
			for range d.structs(f) {
				id := d.union(field{kind: tStruct})
				out.Orders = append(out.Orders, Order(min(uint(id), uint(OtherOrder))))
			}
		default:
			d.skip(f)
		}
	}
	if out.Schema == nil || groupsAt == 0 {
		damage.Fail("the footer lacks its schema or its row groups")
	}
	if groupsField.kind != 0 {
		d.Open(d.file, groupsAt, d.end)
		groups(d.structs(groupsField))
	}
}

func (d *Decoder) keyValue(out *Footer) {
	var key []byte
	for f := (field{}); d.step(&f); {
		switch {
		case f.id == 1:
			key, _ = d.binary(f, nil, len(TypesKey))
		case f.id == 2 && string(key) == TypesKey:
			value, _ := d.binary(f, nil, 32*MaxElements)
			out.Types = string(value)
		default:
			d.skip(f)
		}
	}
}

func (d *Decoder) schema(f field, out *Footer) {
	n := d.structs(f)
	if n > MaxElements {
		damage.Refuse("the schema has %d columns and groups; the limit is %d", n, MaxElements)
	}
	for range n {
		out.Schema = append(out.Schema, d.element())
	}
}

func (d *Decoder) element() Element {
	e, converted := Element{Physical: Group}, -1
	for f := (field{}); d.step(&f); {
		switch f.id {
		case 1:
			e.Physical = Physical(d.int(f))
		case 2:
			e.Length = d.int(f)
		case 3:
			e.Repetition = Repetition(d.int(f))
		case 4:
			var small [64]byte
			name, ok := d.binary(f, small[:0], MaxNameBytes)
			if e.Name = string(name); !ok {
				damage.Refuse("a column's name is longer than %d bytes", MaxNameBytes)
			}
		case 5:
			e.Children = d.int(f)
		case 6:
			converted = d.int(f)
		case 7:
			e.Scale = d.int(f)
		case 8:
			e.Precision = d.int(f)
		case 10:
			for member := enter(f); d.step(&member); {
				d.logical(member, &e)
			}
		default:
			d.skip(f)
		}
	}
	if (e.Logical == None || e.Logical == Null) && converted >= 0 && converted < len(convertedTypes) {
		e.Annotation = convertedTypes[converted]
	}
	if e.Children > 0 {
		e.Physical = Group
	}
	return e
}

func (d *Decoder) logical(member field, e *Element) {
	e.Logical = Logical(max(member.id, 0))
	for f := enter(member); d.step(&f); {
		switch {
		case e.Logical == Decimal && f.id == 1:
			e.Scale = d.int(f)
		case e.Logical == Decimal && f.id == 2:
			e.Precision = d.int(f)
		case (e.Logical == Time || e.Logical == Timestamp) && f.id == 2:
			e.Unit = Unit(d.union(f))
		case e.Logical == Integer && f.id == 1:
			e.Bits = d.int(f)
		case e.Logical == Integer && f.id == 2 && f.kind <= tFalse:
			e.Unsigned = f.kind == tFalse
		default:
			d.skip(f)
		}
	}
}

// RowGroup reads a row group of that many leaf columns and returns its rows. For
// each column in turn, visit must call Chunk or SkipChunk.
func (d *Decoder) RowGroup(leaves int, visit func(leaf int)) (rows int64) {
	rows, found := Unknown, false
	for f := (field{}); d.step(&f); {
		switch f.id {
		case 1:
			if n := d.structs(f); n != leaves {
				damage.Fail("a row group has %d columns, but the schema has %d", n, leaves)
			}
			for leaf := range leaves {
				visit(leaf)
			}
			found = true
		case 3:
			rows = d.long(f)
		default:
			d.skip(f)
		}
	}
	if !found || rows < 0 {
		damage.Fail("a row group lacks its columns or its number of rows")
	}
	return rows
}

// SkipChunk passes over a column chunk.
func (d *Decoder) SkipChunk() { d.skipValue(tStruct, 0) }

// Chunk reads a column chunk into c, reusing the memory of its bounds.
func (d *Decoder) Chunk(c *Chunk) {
	*c = Chunk{Physical: Group, Statistics: Statistics{Min: c.Min[:0], Max: c.Max[:0], Nulls: Unknown, Distinct: Unknown, NaNs: Unknown}}
	for f := (field{}); d.step(&f); {
		switch f.id {
		case 1:
			if _, empty := d.binary(f, nil, 0); !empty {
				damage.Refuse("its columns are kept in other files, which is not supported")
			}
		case 3:
			d.chunkDetails(f, c)
		case 8, 9:
			expect(f.kind, [...]byte{tStruct, tBinary}[f.id-8])
			damage.Refuse("the file has encrypted columns, which are not supported")
		default:
			d.skip(f)
		}
	}
	if c.Physical == Group || c.Values < 0 || c.Size < 0 || c.Offset() < 0 {
		damage.Fail("a column chunk's metadata is missing or out of range")
	}
}

func (d *Decoder) chunkDetails(outer field, c *Chunk) {
	for f := enter(outer); d.step(&f); {
		switch f.id {
		case 1:
			c.Physical = Physical(d.int(f))
		case 4:
			c.Codec = Codec(d.int(f))
		case 5:
			c.Values = d.long(f)
		case 6:
			c.Size = d.long(f)
		case 7:
			c.StoredSize = d.long(f)
		case 9:
			c.DataOffset = d.long(f)
		case 11:
			c.DictionaryOffset = d.long(f)
		case 12:
			d.statistics(f, &c.Statistics)
		case 14:
			c.Bloom.Offset = d.long(f)
		case 15:
			if f.kind == tI32 { // One writer has a list of its own here.
				c.Bloom.Size = d.long(f)
			} else {
				d.skip(f)
			}
		default:
			d.skip(f)
		}
	}
}

func (d *Decoder) statistics(outer field, s *Statistics) {
	modern := false
	for f := enter(outer); d.step(&f); {
		if (f.id == 5 || f.id == 6) && !modern {
			modern, s.HasMin, s.HasMax = true, false, false
		}
		switch {
		case f.id == 5 || f.id == 1 && !modern:
			s.Max, s.HasMax = d.binary(f, s.Max[:0], MaxBoundBytes)
		case f.id == 6 || f.id == 2 && !modern:
			s.Min, s.HasMin = d.binary(f, s.Min[:0], MaxBoundBytes)
		case f.id == 3:
			s.Nulls = d.long(f)
		case f.id == 4:
			s.Distinct = d.long(f)
		case f.id == 9:
			s.NaNs = d.long(f)
		default:
			d.skip(f)
		}
	}
	s.Legacy = !modern
}

// Page reads a page's header, and checks that the page lies within the decoder's range.
func (d *Decoder) Page() Page {
	p := Page{Kind: -1, Size: -1, StoredSize: -1}
	details := IndexPage
	for f := (field{}); d.step(&f); {
		switch f.id {
		case 1:
			p.Kind = PageKind(d.int(f))
		case 2:
			p.Size = d.int(f)
		case 3:
			p.StoredSize = d.int(f)
		case 4:
			p.CRC, p.HasCRC = uint32(d.long(f)), true
		case 5, 7, 8:
			details = PageKind(f.id - 5)
			d.pageDetails(f, details, &p)
		default:
			d.skip(f)
		}
	}
	p.Offset = d.Offset()
	levels := p.DefinitionBytes + p.RepetitionBytes
	switch {
	case p.Kind != details:
		damage.Fail("a page's header does not match its type")
	case min(p.Size, p.StoredSize, p.Values, p.DefinitionBytes, p.RepetitionBytes) < 0 || levels > min(p.Size, p.StoredSize):
		damage.Fail("a page's header has a size that is out of range")
	case int64(p.StoredSize) > d.end-p.Offset:
		damage.Fail("a page of %d bytes passes the end of the data", p.StoredSize)
	}
	return p
}

func (d *Decoder) pageDetails(outer field, kind PageKind, p *Page) {
	v1, v2 := kind == DataPage, kind == DataPageV2
	for f := enter(outer); d.step(&f); {
		switch {
		case f.id == 1:
			p.Values = d.int(f)
		case f.id == 2 && !v2, f.id == 4 && v2:
			p.Encoding = Encoding(d.int(f))
		case f.id == 3 && v1:
			p.DefinitionEncoding = Encoding(d.int(f))
		case f.id == 4 && v1:
			p.RepetitionEncoding = Encoding(d.int(f))
		case f.id == 5 && v2:
			p.DefinitionBytes = d.int(f)
		case f.id == 6 && v2:
			p.RepetitionBytes = d.int(f)
		case f.id == 7 && v2 && f.kind <= tFalse:
			p.Uncompressed = f.kind == tFalse
		default:
			d.skip(f)
		}
	}
}
