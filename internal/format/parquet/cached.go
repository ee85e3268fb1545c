package parquet

import (
	"cmp"

	"github.com/spillway-db/spillway/internal/format/parquet/meta"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/vector"
)

// textBlock is how many bytes a decoded chunk takes at a time for its long strings.
const textBlock = 256 << 10

// decodedChunk is a column chunk as a vector holds it, in the blocks of an entry of the cache.
type decodedChunk struct {
	values  []byte // Of the rows, or of the dictionary if there are codes.
	valid   vector.Bitmap
	codes   []uint32
	longest int // Bytes of the longest string.
	narrow  narrowing
}

// cachedColumn reads a scalar field of a stored file: from the cache if it can, and else from its pages.
type cachedColumn struct {
	*flatColumn
	reader *reader

	group   *rowGroup
	node    *node
	chunks  []meta.Chunk
	settled bool // It has looked for the chunk in the cache.

	entry         *memory.Cached
	decoded       *decodedChunk // Nil if the rows come from pages.
	values, coded *vector.Vector
}

func (c *cachedColumn) open(g *rowGroup, n *node, chunks []meta.Chunk) {
	c.mem.ReleaseCached(c.entry)
	c.group, c.node, c.chunks, c.settled, c.entry, c.decoded, c.stage.to = g, n, chunks, false, nil, nil, 0
}

// settle waits for a chunk's first use, so that one whose rows are all filtered out is left alone.
func (c *cachedColumn) settle() {
	if c.settled {
		return
	}
	c.settled = true
	slot, _ := c.reader.storedChunk(c.node.from)
	size := c.group.rows * int64(c.typ.Width())
	if c.piece.HasViews() {
		size += c.chunks[0].Size
	}
	if c.entry = slot.Load().values.find(c.mem, size); c.entry != nil && c.entry.Value == nil {
		c.fill(narrowingOf(c.typ, slot.Load().bounds))
	}
	if c.entry == nil {
		c.flatColumn.open(c.group, c.node, c.chunks)
		return
	}
	if c.values == nil {
		c.values, c.coded = vector.New(c.typ, c.mem), vector.New(c.typ, c.mem)
	}
	if c.decoded = c.entry.Value.(*decodedChunk); c.decoded.narrow.width > 0 {
		return
	}
	if c.values.Wrap(c.decoded.values, c.decoded.valid); c.decoded.codes == nil {
		c.hold(c.values, 0)
		return
	}
	c.values.Freeze()
	c.coded.Select(c.values, c.decoded.codes)
	c.hold(c.coded, 0)
}

func (c *cachedColumn) prepare(row int64, rows, limit int) int {
	if c.settle(); c.decoded == nil {
		return c.flatColumn.prepare(row, rows, limit)
	}
	if c.decoded.longest <= vector.MaxInline || c.decoded.longest*rows <= limit {
		return rows
	}
	views := vector.Values[vector.View](c.values)
	for i := range rows {
		at := int(row) + i
		if c.decoded.codes != nil {
			at = int(c.decoded.codes[at])
		}
		if limit -= views[at].Len(); limit < 0 {
			return max(i, 1)
		}
	}
	return rows
}

func (c *cachedColumn) read(row int64, rows int, sel []uint32) *vector.Vector {
	if c.settle(); c.decoded == nil || c.decoded.narrow.width == 0 {
		return c.flatColumn.read(row, rows, sel)
	}
	if sel != nil {
		rows = len(sel)
	}
	c.values.Reset(rows)
	c.decoded.narrow.unpack(c.values, c.decoded.values, int(row), sel)
	c.values.CopyValidity(c.decoded.valid, int(row), sel)
	return c.values
}

// fill decodes the chunk into the new entry, or gives that up. Only strings keep their codes: numbers are quicker without.
func (c *cachedColumn) fill(narrow narrowing) {
	b := &chunkBuilder{decodedChunk: decodedChunk{narrow: narrow}, mem: c.mem, entry: c.entry}
	hasCodes := c.piece.HasViews() && c.chunks[0].Distinct > 0
	if !hasCodes || !c.fillCodes(b) {
		b.codes = nil
		c.eachWindow(func(v *vector.Vector, row int) bool { return b.addValues(v.Flat(), row, int(c.group.rows)) })
	}
	if b.refused {
		c.mem.ReleaseCached(c.entry)
		c.entry = nil
		return
	}
	c.entry.Value = &b.decodedChunk
	c.mem.KeepCached(c.entry)
}

// fillCodes reports false unless all the chunk's pages have codes of one dictionary.
func (c *cachedColumn) fillCodes(b *chunkBuilder) bool {
	var dictionary uint64
	b.codes = memory.As[uint32](b.alloc(4 * int(c.group.rows)))
	return !b.refused && c.eachWindow(func(v *vector.Vector, row int) bool {
		codes, entries := v.Codes()
		if entries == nil || entries.ID() == 0 || row > 0 && entries.ID() != dictionary {
			return false
		}
		dictionary = entries.ID()
		copy(b.codes[row:], codes)
		return true
	}) && b.addValues(c.dictionary.entries, 0, c.dictionary.entries.Len())
}

// eachWindow decodes the chunk from its start, for as long as visit returns true.
func (c *cachedColumn) eachWindow(visit func(v *vector.Vector, row int) bool) bool {
	c.flatColumn.open(c.group, c.node, c.chunks)
	for row, rows := int64(0), 0; row < c.group.rows; row += int64(rows) {
		if rows = int(min(c.group.rows-row, int64(c.reader.batchRows))); c.piece.HasViews() {
			rows = c.flatColumn.prepare(row, rows, c.reader.limit)
		}
		if !visit(c.flatColumn.read(row, rows, nil), int(row)) {
			return false
		}
	}
	return true
}

type chunkBuilder struct {
	decodedChunk
	mem     *memory.Account
	entry   *memory.Cached
	text    []byte // Free room for long strings.
	refused bool
}

func (b *chunkBuilder) alloc(n int) (block []byte) {
	if !b.refused {
		block = b.mem.AllocCached(b.entry, n)
		b.refused = block == nil
	}
	return block
}

// addValues copies a flat vector to its place among total values, and reports whether there was room.
func (b *chunkBuilder) addValues(v *vector.Vector, at, total int) bool {
	if at == 0 {
		b.values = b.alloc(total * cmp.Or(b.narrow.width, v.Width()))
	}
	valid := v.Validity()
	if valid != nil && b.valid == nil {
		b.valid = memory.As[uint64](b.alloc(8 * vector.BitmapWords(total)))
		for i := range b.valid {
			b.valid[i] = ^uint64(0)
		}
	}
	if b.refused {
		return false
	}
	for i := 0; valid != nil && i < v.Len(); i++ {
		b.valid[(at+i)>>6] &^= (valid.Bit(i) ^ 1) << ((at + i) & 63)
	}
	if b.narrow.width > 0 {
		b.refused = !b.narrow.pack(b.values, at, v)
		return !b.refused
	}
	if copy(b.values[at*v.Width():], v.Data()); !v.HasViews() {
		return true
	}
	views, left := memory.As[vector.View](b.values)[at:][:v.Len()], v.LongBytes()
	for i := range views {
		n := views[i].Len()
		if b.longest = max(b.longest, n); n <= vector.MaxInline {
			continue
		}
		if n > len(b.text) {
			expected := left * (total - at) / len(views)
			if b.text = b.alloc(max(n, min(expected, textBlock))); b.refused {
				return false
			}
			b.text = b.text[:cap(b.text)]
		}
		copy(b.text, views[i].Bytes())
		views[i], b.text, left = vector.Borrow(b.text[:n]), b.text[n:], left-n
	}
	return true
}
