package parquet

import (
	"encoding/binary"
	"math/bits"

	"github.com/spillway-db/spillway/internal/format/parquet/damage"
	"github.com/spillway-db/spillway/internal/format/parquet/encoding"
	"github.com/spillway-db/spillway/internal/format/parquet/meta"
	"github.com/spillway-db/spillway/internal/format/parquet/stream"
	"github.com/spillway-db/spillway/internal/vector"
	"github.com/spillway-db/spillway/internal/vector/simd"
)

// pages walks the pages of a column chunk. An entry is a value, a NULL or an empty list.
type pages struct {
	*workspace
	leaf    *leaf
	chunk   *meta.Chunk
	dataEnd int64

	next       int64 // The next header.
	unvisited  int64 // Bytes, uncompressed, of this page and those after it, as far as the footer tells.
	page       meta.Page
	from, to   int64 // The page's entries.
	started    bool  // The page's bytes are open.
	dictionary dictionary

	in          stream.Input
	definitions levelRuns
	repetitions levelRuns
	codes       encoding.Hybrid
	values      encoding.Values
	converted   *vector.Vector
}

// levelRuns are a page's levels, set aside so that they can be read in step with its values.
type levelRuns struct {
	encoding.Hybrid
	held stream.Input
}

// dictionary is a chunk's dictionary page, which is read when a data page first needs it.
type dictionary struct {
	page     meta.Page
	found    bool
	loaded   bool
	nullable bool // The entry after the last value is NULL.
	entries  *vector.Vector
	longest  int // Bytes of the longest string.
	in       stream.Input
}

func (p *pages) open(w *workspace, g *rowGroup, l *leaf, chunk *meta.Chunk) {
	p.workspace, p.leaf, p.chunk, p.dataEnd = w, l, chunk, g.file.dataEnd
	p.next, p.unvisited, p.page, p.from, p.to, p.started = chunk.Offset(), chunk.Size, meta.Page{}, 0, 0, false
	p.dictionary.found, p.dictionary.loaded, p.dictionary.nullable = false, false, false
	p.in.Init(&w.source, w.window)
	p.dictionary.in.Free()
	p.dictionary.in.Init(&w.source, w.window)
	p.definitions.held.Init(&w.source, 0)
	p.repetitions.held.Init(&w.source, 0)
	p.values.Init(&w.source, l.Physical, l.width)
}

// seek moves to the page that holds an entry, reading nothing but headers.
func (p *pages) seek(entry int64) {
	for entry >= p.to {
		if p.next < int64(len(meta.Magic)) || p.next >= p.dataEnd {
			damage.Fail("a column chunk lies outside the file's data")
		}
		p.headers.Open(p.source.File, p.next, p.dataEnd)
		p.unvisited -= int64(p.page.Size)
		p.page, p.started = p.headers.Page(), false
		p.next = p.page.Offset + int64(p.page.StoredSize)
		switch p.page.Kind {
		case meta.DictionaryPage:
			if p.dictionary.found {
				damage.Fail("a column chunk has more dictionaries than one, or fewer values than it should")
			}
			p.dictionary.page, p.dictionary.found = p.page, true
		case meta.DataPage, meta.DataPageV2:
			if p.from, p.to = p.to, p.to+int64(p.page.Values); p.to > p.chunk.Values {
				damage.Fail("a column chunk has more values than it should")
			}
		case meta.IndexPage:
		}
	}
}

func (p *pages) coded() bool {
	return p.page.Encoding == meta.RLEDictionary || p.page.Encoding == meta.PlainDictionary
}

func (p *pages) extent(page *meta.Page) stream.Extent {
	return stream.Extent{Codec: p.chunk.Codec, Offset: page.Offset, StoredSize: page.StoredSize, Size: page.Size}
}

// start opens the current page's levels and values.
func (p *pages) start() {
	page, most := &p.page, p.leaf.levels
	p.source.Verify(page)
	body := p.extent(page)
	if page.Kind == meta.DataPageV2 {
		p.openBareLevels(&p.repetitions, most.repetition, &body, page.RepetitionBytes)
		p.openBareLevels(&p.definitions, most.definition, &body, page.DefinitionBytes)
		if page.Uncompressed {
			body.Codec = meta.Uncompressed
		}
		p.in.Open(body)
	} else {
		p.in.Open(body)
		p.openLevels(&p.repetitions, most.repetition, page.RepetitionEncoding)
		p.openLevels(&p.definitions, most.definition, page.DefinitionEncoding)
	}
	if p.started = true; !p.coded() {
		p.values.Open(&p.in, page.Encoding, page.Values)
		return
	}
	width := 0
	if p.in.Len() > 0 {
		width = int(p.in.Take(1)[0])
	}
	p.codes.Open(&p.in, width)
}

// openBareLevels takes levels that are not compressed off the front of a version 2 page.
func (p *pages) openBareLevels(runs *levelRuns, most uint32, body *stream.Extent, size int) {
	runs.held.Open(stream.Extent{Offset: body.Offset, StoredSize: size, Size: size})
	runs.Open(&runs.held, bits.Len32(most))
	body.Offset, body.StoredSize, body.Size = body.Offset+int64(size), body.StoredSize-size, body.Size-size
}

func (p *pages) openLevels(runs *levelRuns, most uint32, layout meta.Encoding) {
	width := bits.Len32(most)
	switch {
	case most == 0:
	case layout == meta.RLE:
		runs.held.Hold(&p.in, int(binary.LittleEndian.Uint32(p.in.Take(4))))
		runs.Open(&runs.held, width)
	case layout == meta.BitPacked:
		runs.held.Hold(&p.in, (p.page.Values*width+7)/8)
		encoding.ReverseBitOrder(runs.held.Peek(0), width)
		runs.OpenPacked(&runs.held, width, p.page.Values)
	default:
		damage.Refuse("encoding %d is not supported for levels", layout)
	}
}

// entries returns the chunk's dictionary, with a NULL after its values if nullable.
func (p *pages) entries(nullable bool) *vector.Vector {
	if d := &p.dictionary; !d.loaded || nullable && !d.nullable {
		d.nullable = nullable
		p.loadDictionary()
	}
	return p.dictionary.entries
}

func (p *pages) loadDictionary() {
	d, l := &p.dictionary, p.leaf
	if !d.found {
		damage.Fail("a page refers to a dictionary that is not there")
	}
	if d.page.Encoding != meta.Plain && d.page.Encoding != meta.PlainDictionary {
		damage.Refuse("encoding %d is not supported for dictionaries", d.page.Encoding)
	}
	p.source.Verify(&d.page)
	d.in.Open(p.extent(&d.page))
	n, leastBits := d.page.Values, 8*l.width
	switch l.Physical {
	case meta.ByteArray:
		leastBits = 32
	case meta.Boolean:
		leastBits = 1
	default:
	}
	// The values must be there before their count sizes anything.
	if size := len(d.in.Need(d.in.Len())); n > 8*size/leastBits {
		damage.Fail("a dictionary is too small for its %d values", n)
	}
	if d.entries == nil {
		d.entries = vector.New(l.typ, p.mem)
	}
	if d.nullable {
		d.entries.Reset(n + 1)
		d.entries.SetNull(n)
	} else {
		d.entries.Reset(n)
	}
	var values encoding.Values
	values.Init(&p.source, l.Physical, l.width)
	values.Open(&d.in, meta.Plain, n)
	d.longest = 0
	for done := 0; done < n; done += vector.MaxRows {
		p.addEntries(done, min(vector.MaxRows, n-done), &values)
	}
	if values.Free(); d.longest <= vector.MaxInline || l.convert != nil {
		d.in.Free()
	}
	d.entries.Freeze()
	d.loaded = true
}

func (p *pages) addEntries(at, n int, values *encoding.Values) {
	d := &p.dictionary
	copy(d.entries.Data()[at*d.entries.Width():], p.convert(values.Next(n, nil), n))
	if !d.entries.HasViews() {
		return
	}
	views := vector.Values[vector.View](d.entries)[at : at+n]
	for i := range views {
		if d.longest = max(d.longest, views[i].Len()); p.leaf.convert != nil {
			views[i] = d.entries.Copy(views[i].Bytes())
		}
	}
}

// convert returns the raw forms of n decoded values, good until its next call.
func (p *pages) convert(decoded []byte, n int) []byte {
	if p.leaf.convert == nil {
		return decoded
	}
	if p.converted == nil {
		p.converted = vector.New(p.leaf.typ, p.mem)
	}
	p.converted.Reset(n)
	p.leaf.convert(p.leaf, p.converted, decoded)
	return p.converted.Data()
}

// readCodes consumes n codes, and stores in dst those at sel, or all if sel is nil.
func (p *pages) readCodes(dst []uint32, n int, sel []uint32) {
	switch {
	case sel == nil:
		p.codes.Read(dst)
	case len(sel) < n/8:
		p.codes.Pick(dst, n, sel)
	default:
		all := p.workspace.codes.Resize(p.mem, n)
		p.codes.Read(all)
		simd.Gather(dst, all, sel)
	}
	size := p.dictionary.page.Values
	if len(dst) > 0 && size < 1<<p.codes.Width() && int(simd.Furthest32(dst, 0)) >= size {
		damage.Fail("a page has a code outside its dictionary of %d values", size)
	}
}

// skipValues passes over n values that are not NULL.
func (p *pages) skipValues(n int) {
	if p.coded() {
		p.codes.Skip(n)
	} else {
		p.values.Skip(n)
	}
}
