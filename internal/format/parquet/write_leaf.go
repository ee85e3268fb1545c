package parquet

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/bits"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format/parquet/encoding"
	"github.com/spillway-db/spillway/internal/format/parquet/meta"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

const (
	leafWriterHeapBytes = 1 << 10

	// snappyBlock bounds how far back a reference reaches, and so the history that a reader keeps.
	snappyBlock = 64 << 10
)

var allDefined = bytes.Repeat([]byte{1}, vector.MaxRows)

// leafWriter encodes one stored column.
type leafWriter struct {
	w        *Writer
	typ      types.Type
	physical meta.Physical
	path     []string
	most     levels

	standardInterval bool

	// The page so far. It has values or codes, never both.
	defs, reps, values, codes growing
	pageNulls                 int
	pageExtremes              extremes

	// Entries of a nested field that wait to be added together.
	queuedDefs, queuedReps, queuedValues growing

	// The chunk so far.
	pages      staged
	chunk      meta.Chunk
	extremes   extremes
	dictionary dictionaryBuilder
	index      pageIndex
	bloom      *bloomBuilder // May be nil.
}

// step returns how many entries to add at a time, so that a page passes its size by little.
func (l *leafWriter) step() int { return min(l.w.pageBytes/32, vector.MaxRows) }

// addColumn adds the rows of a scalar field.
func (l *leafWriter) addColumn(v *vector.Vector) {
	v = v.Flat()
	w, width, valid := l.w, v.Width(), v.Validity()
	for from := 0; from < v.Len(); from += l.step() {
		defs := w.levels.Resize(w.mem, min(l.step(), v.Len()-from))
		raws := v.Data()[from*width:][:len(defs)*width]
		switch {
		case l.typ.Kind == types.KindNull:
			clear(defs)
			raws = nil
		case valid == nil:
			copy(defs, allDefined)
		default:
			sel, n := w.sel.Resize(w.mem, len(defs)), 0
			for i := range defs {
				defs[i], sel[n] = uint8(valid.Bit(from+i)), uint32(i)
				n += int(defs[i])
			}
			dense := w.dense.Resize(w.mem, n*width)
			encoding.GatherBytes(dense, raws, width, sel[:n])
			raws = dense
		}
		l.add(defs, nil, raws)
	}
}

// queue notes an entry of a nested field. raw must last until addQueued.
func (l *leafWriter) queue(definition, repetition uint8, raw []byte) {
	mem := l.w.mem
	l.queuedDefs.extend(mem, 1)[0], l.queuedReps.extend(mem, 1)[0] = definition, repetition
	switch {
	case uint32(definition) < l.most.definition:
	case l.physical == meta.ByteArray:
		memory.As[vector.View](l.queuedValues.extend(mem, encoding.ViewWidth))[0] = vector.Borrow(raw)
	default:
		l.queuedValues.add(mem, raw)
	}
	if len(l.queuedDefs.bytes) >= l.step() {
		l.addQueued()
	}
}

func (l *leafWriter) addQueued() {
	if len(l.queuedDefs.bytes) > 0 {
		l.add(l.queuedDefs.bytes, l.queuedReps.bytes, l.queuedValues.bytes)
	}
	l.queuedDefs.truncate(0)
	l.queuedReps.truncate(0)
	l.queuedValues.truncate(0)
}

// add appends entries, given the raw forms of those that are values.
func (l *leafWriter) add(defs, reps []uint8, raws []byte) {
	w := l.w
	if l.bloom != nil {
		l.bloom.add(w.mem, l.typ, raws)
	}
	if l.physical == meta.Boolean || l.standardInterval || !l.dictionary.encode(l, raws) {
		if len(l.codes.bytes) > 0 {
			l.endPage()
		}
		l.appendPlain(&l.values, raws)
		l.pageExtremes.add(l.typ, raws)
	}
	l.pageNulls += len(defs) - len(raws)/l.typ.Width()
	if l.defs.add(w.mem, defs); l.most.repetition > 0 {
		l.reps.add(w.mem, reps)
	}
	if len(l.values.bytes)+len(l.codes.bytes)+len(l.defs.bytes)+len(l.reps.bytes) >= w.pageBytes || len(l.defs.bytes) >= maxPageEntries {
		l.endPage()
	}
}

func (l *leafWriter) appendPlain(dst *growing, raws []byte) {
	mem := l.w.mem
	switch {
	case l.physical == meta.ByteArray:
		views, size := memory.As[vector.View](raws), 0
		for i := range views {
			size += 4 + views[i].Len()
		}
		out := dst.extend(mem, size)
		for i := range views {
			binary.LittleEndian.PutUint32(out, uint32(views[i].Len()))
			out = out[4+copy(out[4:], views[i].Bytes()):]
		}
	case l.standardInterval:
		l.appendStandardIntervals(dst, raws)
	case l.typ.Storage() == types.StoreInt128:
		out := dst.extend(mem, len(raws))[:0]
		for _, x := range memory.As[types.Int128](raws) {
			out = appendBigEndian(out, x)
		}
	default:
		dst.add(mem, raws)
	}
}

func appendBigEndian(dst []byte, x types.Int128) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(x.Hi)), x.Lo)
}

func (l *leafWriter) endPage() {
	w, entries := l.w, len(l.defs.bytes)
	if entries == 0 {
		return
	}
	codes := memory.As[uint16](l.codes.bytes)
	slack := 0
	if w.deltas {
		slack = encoding.DeltaSlack
	}
	body := w.body.Resize(w.mem, 16+2*encoding.MaxHybridBytes(entries, bits.Len32(l.most.definition))+encoding.MaxHybridBytes(len(codes), 16)+len(l.values.bytes)+slack)[:0]
	body = appendLevels(body, l.reps.bytes, l.most.repetition)
	if l.pageNulls == 0 { // Every level is the highest.
		body = appendSameLevels(body, entries, l.defs.bytes[0])
	} else {
		body = appendLevels(body, l.defs.bytes, l.most.definition)
	}
	page := meta.Page{Kind: meta.DataPage, Values: entries}
	switch {
	case len(codes) > 0:
		l.pageExtremes.add(l.typ, l.dictionary.valuesOf(l, codes))
		if l.pageExtremes.nans > 0 {
			l.pageExtremes.nans = l.dictionary.countNaNs(l.typ, codes)
		}
		width := max(bits.Len(uint(l.dictionary.count-1)), 1)
		body, page.Encoding = encoding.AppendHybrid(append(body, byte(width)), codes, width), meta.RLEDictionary
	case l.physical == meta.Boolean:
		body = encoding.AppendPacked(body, l.values.bytes, 1)
	default:
		body, page.Encoding = l.appendValues(body)
	}
	sealed := l.seal(&page, body)
	w.stage(&l.pages, sealed)
	l.countPage(entries, len(sealed))
	for _, g := range [...]*growing{&l.defs, &l.reps, &l.values, &l.codes} {
		if g.truncate(0); g.block.Size() > 2*w.pageBytes {
			g.free(w.mem)
		}
	}
}

// appendValues appends the values of a page that has no codes.
func (l *leafWriter) appendValues(body []byte) ([]byte, meta.Encoding) {
	packed := false
	if l.w.deltas && l.physical == meta.Int32 {
		body, packed = encoding.AppendDeltas(body, memory.As[int32](l.values.bytes))
	} else if l.w.deltas && l.physical == meta.Int64 {
		body, packed = encoding.AppendDeltas(body, memory.As[int64](l.values.bytes))
	}
	if !packed {
		return append(body, l.values.bytes...), meta.Plain
	}
	l.chunk.Deltas = true
	return body, meta.DeltaInts
}

// countPage moves a page's statistics to its chunk and the index.
func (l *leafWriter) countPage(entries, storedSize int) {
	l.chunk.Values += int64(entries)
	l.chunk.Nulls += int64(l.pageNulls)
	l.extremes.include(l.typ, &l.pageExtremes)
	if l.most.repetition == 0 {
		var s meta.Statistics
		l.pageExtremes.store(l.typ, &s)
		l.index.add(l.w.mem, meta.IndexedPage{StoredSize: int64(storedSize), Rows: int32(entries), Nulls: int32(l.pageNulls)}, &s)
	}
	l.pageNulls, l.pageExtremes.seen, l.pageExtremes.nans = 0, false, 0
}

func appendSameLevels(dst []byte, count int, level uint8) []byte {
	start := len(dst) + 4
	dst = append(binary.AppendUvarint(append(dst, 0, 0, 0, 0), uint64(count)<<1), level)
	binary.LittleEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

func appendLevels(dst []byte, levels []uint8, most uint32) []byte {
	if most == 0 {
		return dst
	}
	start := len(dst) + 4
	dst = encoding.AppendHybrid(append(dst, 0, 0, 0, 0), levels, bits.Len32(most))
	binary.LittleEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

// seal returns a page, compressed and after its header, good until the next call.
func (l *leafWriter) seal(page *meta.Page, body []byte) []byte {
	const headerRoom = 64
	w := l.w
	out := w.compress(body, headerRoom)
	page.Size, page.StoredSize = len(body), len(out)-headerRoom
	if max(page.Size, page.StoredSize) > types.MaxValueBytes {
		w.fail(fault.New(fault.ResourceLimit, "column %q has values too large for a Parquet page", l.path[0]))
	}
	page.CRC, page.HasCRC = crc32.ChecksumIEEE(out[headerRoom:]), true
	w.header = meta.AppendPage(w.header[:0], page)
	l.chunk.Size += int64(len(w.header) + page.Size)
	l.chunk.StoredSize += int64(len(w.header) + page.StoredSize)
	out = out[headerRoom-len(w.header):]
	copy(out, w.header)
	return out
}

// endChunk writes the column's pages to a file, and returns their metadata.
func (l *leafWriter) endChunk(file *Writer) meta.Chunk {
	d := &l.dictionary
	l.endPage()
	l.chunk.Physical, l.chunk.Codec, l.chunk.Distinct = l.physical, l.w.codec, meta.Unknown
	if d.count > 0 {
		if l.chunk.DictionaryOffset = file.offset; !d.abandoned {
			l.chunk.Distinct = int64(d.count)
		}
		file.emit(l.seal(&meta.Page{Kind: meta.DictionaryPage, Values: d.count}, d.plain.bytes))
	}
	l.chunk.DataOffset = file.offset
	file.eachStaged(&l.pages, file.emit)
	chunk := l.chunk
	if l.bloom != nil {
		chunk.Bloom = l.bloom.emit(file)
	}
	l.extremes.store(l.typ, &chunk.Statistics)
	l.chunk, l.extremes = meta.Chunk{}, extremes{}
	d.reset(l.w.mem)
	return chunk
}
