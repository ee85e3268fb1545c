package parquet

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format/parquet/meta"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// A row group ends with the batch that takes it to either size.
const (
	groupRows  = 120 << 10
	groupBytes = 128 << 20
)

// Limits on the values that a page holds.
const (
	maxPageEntries = 16 << 10
	minPageBytes   = 1 << 10
	maxPageBytes   = 1 << 20
)

// Writer writes batches as a Parquet file. Finished pages wait for the end of
// their row group in page lists, which the governor may spill, so the size of a
// row group does not depend on the budget. It is not safe for concurrent use.
type Writer struct {
	out    io.Writer // Nil for a group writer.
	offset int64
	err    error // The first failure, or that the writer is closed.

	codec      meta.Codec
	compressor Compressor
	deltas     bool // Integers may be delta-coded, which is quick to read but not known to every old reader.

	mem       *memory.Account
	pageBytes int
	footer    meta.Footer
	columns   []*shape
	leaves    []*leafWriter
	trailer   trailer

	rows, groupRows int64
	groupCount      int
	stagedBytes     int64

	// Scratch, good for the length of one call.
	dense, body, compressed memory.Buffer[byte]
	distinct                memory.Buffer[byte]
	used                    memory.Buffer[bool]
	levels                  memory.Buffer[uint8]
	sel                     memory.Buffer[uint32]
	header                  []byte
}

// NewWriter starts a file of the given columns. It keeps about budget bytes
// pinned in mem, which must not be nil, and never closes w.
func NewWriter(w io.Writer, fields []types.Field, mem *memory.Account, budget int64) (*Writer, error) {
	writer := &Writer{out: w, codec: meta.Snappy, footer: meta.Footer{CreatedBy: "Spillway"}}
	if err := writer.describe(fields); err != nil {
		return nil, err
	}
	writer.mem = mem.Child()
	if err := writer.mem.Reserve(int64(len(writer.leaves)) * leafWriterHeapBytes); err != nil {
		writer.mem.Close()
		return nil, err
	}
	// A column holds a page, its levels and a dictionary with its index; two more pages are in transit.
	writer.pageBytes = memory.FloorPow2(budget/int64(4*len(writer.leaves)+4), minPageBytes, maxPageBytes)
	return writer, nil
}

// Write adds the rows of b, whose columns have the writer's types.
func (w *Writer) Write(b *vector.Batch) error {
	if w.err == nil && b.Rows > 0 {
		w.err = w.write(b)
	}
	return w.err
}

func (w *Writer) write(b *vector.Batch) (err error) {
	defer memory.Catch(&err)
	for i, column := range w.columns {
		if column.children == nil {
			column.leaves[0].addColumn(b.Cols[i])
		} else {
			column.addColumn(b.Cols[i])
		}
	}
	if w.groupRows += int64(b.Rows); w.out != nil && (w.groupRows >= groupRows || w.stagedBytes >= groupBytes) {
		w.endGroup(w)
	}
	return w.err
}

// Close finishes the file, unless a Write failed, and gives the writer's memory back.
func (w *Writer) Close() error {
	err := w.err
	if err == nil {
		err = w.finish()
	}
	w.mem.Close()
	w.err = fault.New(fault.Internal, "the Parquet writer is closed")
	return err
}

func (w *Writer) finish() (err error) {
	defer memory.Catch(&err)
	w.endGroup(w)
	start := w.emitTrailer()
	if w.offset-start > types.MaxValueBytes {
		w.fail(fault.New(fault.ResourceLimit, "a Parquet footer cannot pass %d bytes", types.MaxValueBytes))
	}
	w.emit(append(binary.LittleEndian.AppendUint32(nil, uint32(w.offset-start)), meta.Magic...))
	return w.err
}

func (w *Writer) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *Writer) emit(b []byte) {
	if w.err != nil {
		return
	}
	if _, err := w.out.Write(b); err != nil {
		w.fail(fault.New(fault.Execution, "cannot write the Parquet file: %w", err))
	}
	w.offset += int64(len(b))
}

// endGroup writes the rows that from holds, which may be w itself.
func (w *Writer) endGroup(from *Writer) {
	if w.offset == 0 {
		w.emit([]byte(meta.Magic))
	}
	if from.groupRows == 0 {
		return
	}
	w.addPiece(meta.AppendGroupStart(nil, len(w.leaves)), pieceHeader{})
	size := int64(0)
	for _, l := range from.leaves {
		chunk := l.endChunk(w)
		w.addChunk(&chunk, l)
		size += chunk.Size
	}
	w.fail(from.err)
	w.addPiece(meta.AppendGroupEnd(nil, from.groupRows, size), pieceHeader{})
	w.rows, w.groupCount = w.rows+from.groupRows, w.groupCount+1
	from.groupRows, from.stagedBytes = 0, 0
}

// staged is bytes that wait for their place in the file.
type staged struct{ pages *memory.Pages }

func (w *Writer) stage(s *staged, b []byte) {
	const blockBytes = 256 << 10
	for block := range slices.Chunk(b, blockBytes-memory.PageOverhead) {
		w.stagePage(s, block)
	}
}

func (w *Writer) stagePage(s *staged, b []byte) {
	if w.stagedBytes += int64(len(b)); w.err != nil {
		return
	}
	if s.pages == nil {
		s.pages = w.mem.NewPages()
	}
	page, err := w.mem.NewPage(len(b) + memory.PageOverhead)
	if err == nil {
		err = s.pages.Append(w.mem, append(page, b...), 0)
	}
	w.fail(err)
}

// eachStaged lends visit each page, and drops it.
func (w *Writer) eachStaged(s *staged, visit func([]byte)) {
	if s.pages == nil {
		return
	}
	for i := 0; i < s.pages.Len() && w.err == nil; i++ {
		page, _, err := s.pages.Pin(i)
		w.fail(err)
		visit(page)
		s.pages.Drop(i)
	}
	s.pages.Release()
	s.pages = nil
}
