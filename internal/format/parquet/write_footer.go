package parquet

import (
	"encoding/binary"

	"github.com/spillway-db/spillway/internal/format/parquet/meta"
)

// trailer is what the finished row groups leave for the end of the file. Readers
// expect all column indexes together, then all offset indexes, then the footer.
type trailer struct {
	columnIndexes, offsetIndexes gathered

	// groups is the row groups' metadata in pieces, each after a pieceHeader. It
	// breaks off wherever the places of a chunk's indexes belong.
	groups gathered
}

// A pieceHeader is the sizes of a piece and of its chunk's two indexes, and whether it ends in a chunk.
type pieceHeader [4]uint32

const pieceHeaderBytes = 16

// gathered stages small pieces in large pages, and splits none.
type gathered struct {
	staged
	recent []byte
}

func (w *Writer) gather(g *gathered, more []byte) {
	const enough = 32 << 10
	if g.recent = append(g.recent, more...); len(g.recent) >= enough {
		w.stagePage(&g.staged, g.recent)
		g.recent = g.recent[:0]
	}
}

func (w *Writer) eachGathered(g *gathered, visit func([]byte)) {
	w.eachStaged(&g.staged, visit)
	visit(g.recent)
}

func (w *Writer) addPiece(piece []byte, h pieceHeader) {
	h[0] = uint32(len(piece))
	framed := make([]byte, 0, pieceHeaderBytes+len(piece))
	for _, x := range h {
		framed = binary.LittleEndian.AppendUint32(framed, x)
	}
	w.gather(&w.trailer.groups, append(framed, piece...))
}

// addChunk notes a chunk whose pages are in the file.
func (w *Writer) addChunk(chunk *meta.Chunk, l *leafWriter) {
	columnIndex, offsetIndex := l.index.finish(chunk.DataOffset)
	w.gather(&w.trailer.columnIndexes, columnIndex)
	w.gather(&w.trailer.offsetIndexes, offsetIndex)
	w.addPiece(meta.AppendChunkStart(nil, chunk, l.path), pieceHeader{0, uint32(len(columnIndex)), uint32(len(offsetIndex)), 1})
}

// emitTrailer writes the indexes and the footer, and returns where the footer starts.
func (w *Writer) emitTrailer() int64 {
	columnIndex := meta.Extent{Offset: w.offset}
	w.eachGathered(&w.trailer.columnIndexes, w.emit)
	offsetIndex := meta.Extent{Offset: w.offset}
	w.eachGathered(&w.trailer.offsetIndexes, w.emit)
	start := w.offset
	out := meta.AppendFooterStart(nil, &w.footer, w.rows, w.groupCount)
	w.eachGathered(&w.trailer.groups, func(pieces []byte) {
		for len(pieces) > 0 {
			var h pieceHeader
			for i := range h {
				h[i] = binary.LittleEndian.Uint32(pieces[4*i:])
			}
			pieces = pieces[pieceHeaderBytes:]
			if out, pieces = append(out, pieces[:h[0]]...), pieces[h[0]:]; h[3] != 0 {
				columnIndex = meta.Extent{Offset: columnIndex.Offset + columnIndex.Size, Size: int64(h[1])}
				offsetIndex = meta.Extent{Offset: offsetIndex.Offset + offsetIndex.Size, Size: int64(h[2])}
				out = meta.AppendChunkEnd(out, offsetIndex, columnIndex)
			}
		}
		w.emit(out)
		out = out[:0]
	})
	w.emit(meta.AppendFooterEnd(out, &w.footer))
	return start
}
