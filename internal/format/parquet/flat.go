package parquet

import (
	"math/bits"

	"github.com/spillway-db/spillway/internal/format/parquet/meta"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
	"github.com/spillway-db/spillway/internal/vector/simd"
)

// flatColumn reads a scalar field, whose entries are its rows.
type flatColumn struct {
	pages
	stage
	typ      types.Type
	position int64 // The next row of the started page.
	nullable bool

	piece  *vector.Vector // Rows of one page.
	joined *vector.Vector // Rows of several.
}

func newFlatColumn(w *workspace, t types.Type) *flatColumn {
	return &flatColumn{typ: t, piece: vector.New(t, w.mem), joined: vector.New(t, w.mem), pages: pages{workspace: w}}
}

func (c *flatColumn) open(g *rowGroup, n *node, chunks []meta.Chunk) {
	c.pages.open(c.workspace, g, g.file.schema.leaves[n.from], &chunks[0])
	c.stage.to, c.nullable = 0, n.defined > 0 && c.chunk.Nulls != 0
}

// moveTo makes row the next that the decoders give.
func (c *flatColumn) moveTo(row int64) {
	if c.seek(row); !c.started {
		c.start()
		c.position = c.pages.from
	}
	if n := int(row - c.position); n > 0 {
		if c.leaf.levels.definition > 0 {
			n = c.definitions.Skip(n)
		}
		c.skipValues(n)
		c.position = row
	}
}

func (c *flatColumn) prepare(row int64, rows, limit int) int {
	if c.prepared(row) == 0 {
		var measured bool
		if rows, measured = c.plan(row, rows, limit); !measured {
			return rows
		}
		if c.moveTo(row); !c.coded() {
			rows = c.values.Fit(rows, limit)
		}
		c.hold(c.decode(rows, nil), row)
	}
	if rows = min(rows, c.prepared(row)); c.stage.rows.Form() != vector.Dictionary {
		return rows
	}
	codes, entries := c.stage.rows.Codes()
	views := vector.Values[vector.View](entries)
	for i, code := range codes[row-c.stage.from:][:rows] {
		if limit -= views[code].Len(); limit < 0 {
			return max(i, 1)
		}
	}
	return rows
}

// plan returns how many of the rows may share a window, and whether they must be
// decoded and measured first. Otherwise they can do little harm, however skewed they are.
func (c *flatColumn) plan(row int64, rows, limit int) (_ int, measure bool) {
	c.seek(row)
	inPage := int(min(int64(rows), c.pages.to-row))
	if c.leaf.Physical == meta.FixedBytes {
		return min(rows, max(limit/c.leaf.width, 1)), false
	}
	if c.coded() {
		if c.entries(c.nullable); c.dictionary.longest*rows > limit {
			return inPage, true
		}
	} else {
		average := c.page.Size / c.page.Values
		if c.page.Encoding == meta.DeltaBytes || int64(c.page.Size) > c.slack || average*rows > limit/2 {
			return inPage, true
		}
	}
	if c.unvisited > c.slack {
		return inPage, false
	}
	return rows, false
}

func (c *flatColumn) read(row int64, rows int, sel []uint32) *vector.Vector {
	switch {
	case sel != nil && len(sel) == 0:
		c.joined.Reset(0)
		return c.joined
	case c.prepared(row) > 0:
		return c.show(c.mem, row, rows, sel)
	}
	if c.seek(row); row+int64(rows) > c.pages.to {
		return c.join(row, rows, sel)
	}
	c.moveTo(row)
	return c.decode(rows, sel)
}

// decode reads the next n rows of the page, or those of them at sel, into piece.
func (c *flatColumn) decode(n int, sel []uint32) *vector.Vector {
	c.position += int64(n)
	rows, present := n, n
	var valid vector.Bitmap
	if c.leaf.levels.definition > 0 && !c.definitions.SkipRun(n, 1) {
		valid = c.valid.Resize(c.mem, vector.BitmapWords(n)+1)
		if present = c.definitions.Bits(valid, n); present == n {
			valid = nil
		}
	}
	count := present
	if sel != nil {
		if rows = len(sel); valid != nil {
			valid, sel = c.selectPresent(valid, sel)
		}
		if count = len(sel); count == rows {
			valid = nil
		}
	}
	if c.coded() {
		c.decodeCodes(rows, valid, present, count, sel)
		return c.piece
	}
	data := c.convert(c.values.Next(present, sel), count)
	if valid == nil {
		c.piece.Wrap(data, nil)
		return c.piece
	}
	c.piece.Reset(rows)
	copy(c.piece.WritableValidity(), valid)
	switch c.piece.Width() {
	case 1:
		spread(c.piece.Data(), data, valid, 0)
	case 4:
		copy(c.piece.Data(), data)
		simd.Spread(vector.Values[uint32](c.piece), valid, 0)
	case 8:
		spread(vector.Values[uint64](c.piece), memory.As[uint64](data), valid, 0)
	default:
		spread(vector.Values[vector.View](c.piece), memory.As[vector.View](data), valid, vector.View{})
	}
	return c.piece
}

func (c *flatColumn) decodeCodes(rows int, valid vector.Bitmap, present, count int, sel []uint32) {
	if count == 0 && !c.dictionary.found {
		c.piece.SetConstant(types.NullOf(c.typ), rows)
		return
	}
	// Statistics that deny a NULL are overruled by one.
	codes := c.piece.SetDictionary(c.entries(c.nullable || valid != nil), rows)
	if c.readCodes(codes[:count], present, sel); valid != nil {
		simd.Spread(codes, valid, uint32(c.dictionary.page.Values))
	}
}

// selectPresent returns the validity of the rows sel, and the places among the values of those that are not NULL.
func (c *flatColumn) selectPresent(valid vector.Bitmap, sel []uint32) (vector.Bitmap, []uint32) {
	var before [vector.MaxRows/64 + 1]uint32
	for w, word := range valid[:len(valid)-1] {
		before[w+1] = before[w] + uint32(bits.OnesCount64(word))
	}
	picked, places := c.picked.Resize(c.mem, vector.BitmapWords(len(sel))), c.places.Resize(c.mem, len(sel))
	clear(picked)
	count := uint64(0)
	for i, row := range sel {
		word := valid[row>>6]
		places[count] = before[row>>6] + uint32(bits.OnesCount64(word&(1<<(row&63)-1)))
		bit := word >> (row & 63) & 1
		picked[i>>6] |= bit << (i & 63)
		count += bit
	}
	return picked, places[:count]
}

// spread puts the values in the valid rows of dst, and null in the others.
func spread[T any](dst, values []T, valid vector.Bitmap, null T) {
	next := len(values)
	for end := len(dst); end > 0; {
		start := (end - 1) &^ 63
		part, word := dst[start:end], valid[start>>6]&(1<<(end-start)-1)
		nulls := ^word & (1<<(end-start) - 1)
		if end = start; nulls == 0 {
			next -= len(part)
			copy(part, values[next:])
			continue
		}
		for word != 0 {
			i := bits.Len64(word) - 1
			word ^= 1 << (i & 63)
			next--
			part[i] = values[next]
		}
		for ; nulls != 0; nulls &= nulls - 1 {
			part[bits.TrailingZeros64(nulls)] = null
		}
	}
}

// join reads rows that lie in several pages. They keep their codes if all the pages have them.
func (c *flatColumn) join(row int64, rows int, sel []uint32) *vector.Vector {
	total := rows
	if sel != nil {
		total = len(sel)
	}
	for done, filled := 0, 0; filled < total; {
		c.seek(row + int64(done))
		n := int(min(int64(rows-done), c.pages.to-row-int64(done)))
		var part []uint32
		if sel != nil {
			part = c.sel.Resize(c.mem, len(sel))[:0]
			for _, at := range sel[filled:] {
				if int(at) >= done+n {
					break
				}
				part = append(part, at-uint32(done))
			}
		}
		if sel == nil || len(part) > 0 {
			c.moveTo(row + int64(done))
			c.appendPiece(c.decode(n, part), filled, total)
			filled += c.piece.Len()
		}
		done += n
	}
	return c.joined
}

func (c *flatColumn) appendPiece(piece *vector.Vector, at, total int) {
	out := c.joined
	switch codes, entries := piece.Codes(); {
	case entries != nil && at == 0:
		copy(out.SetDictionary(entries, total), codes)
		return
	case entries != nil && out.Form() == vector.Dictionary:
		all, _ := out.Codes()
		copy(all[at:], codes)
		return
	case at == 0:
		out.Reset(total)
	case out.Form() == vector.Dictionary:
		// The chunk has gone over to plain pages. Reset leaves the codes as they are.
		codes, entries = out.Codes()
		out.Reset(total)
		for i, code := range codes[:at] {
			copyRow(out, i, entries, int(code))
		}
	}
	if piece = piece.Flat(); out.HasViews() || piece.MayHaveNulls() {
		for i := range piece.Len() {
			copyRow(out, at+i, piece, i)
		}
	} else {
		copy(out.Data()[at*out.Width():], piece.Data())
	}
}

func copyRow(dst *vector.Vector, to int, src *vector.Vector, from int) {
	if src.IsNull(from) {
		dst.SetNull(to)
	} else {
		dst.SetRaw(to, src.Raw(from))
	}
}
