package spool

import (
	"context"
	"encoding/binary"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// A page is a series of chunks, one for each batch, with every part padded to 8 bytes:
//
//	rows uint64
//	for each column:
//	    long<<1 | hasNulls uint64
//	    the validity bitmap, if hasNulls
//	    the values; a long string's view has its offset among the strings
//	    the long strings, long bytes in all
const (
	minPage = 4 << 10
	MaxPage = 256 << 10 // But for a page with one larger row.
)

func pad(n int) int { return (n + 7) &^ 7 }

// Writer adds batches to a spool. Readers see them when a page fills, or at Flush.
type Writer struct {
	columns  []types.Type
	deliver  func(page []byte, rows int) error
	mem      *memory.Account
	page     []byte
	rows     int
	pageSize int // Doubles, so that a small spool stays small.
	largest  int
	long     []int
	part     *vector.Batch

	// Block is how the writer of a result waits for room. It calls wait, and returns its error.
	Block func(wait func(context.Context) error) error
}

// NewWriter returns a writer that pins one page in mem.
func (s *Spool) NewWriter(mem *memory.Account) *Writer {
	w := NewPageWriter(s.columns, mem, MaxPage, nil)
	w.deliver = func(page []byte, rows int) error {
		if s.tiers != nil {
			return s.tiers.add(w, page, rows)
		}
		return s.Append(mem, page, rows)
	}
	return w
}

// NewPageWriter returns a writer of pages of up to about size bytes that belong to no spool yet.
// deliver takes each over: it frees the page in mem, or appends it to a spool, here or in another process.
func NewPageWriter(columns []types.Type, mem *memory.Account, size int64, deliver func(page []byte, rows int) error) *Writer {
	return &Writer{
		columns: columns, deliver: deliver, mem: mem, long: make([]int, len(columns)),
		pageSize: minPage, largest: memory.FloorPow2(size, minPage, MaxPage),
	}
}

// Write copies b. Rows larger than a page get a page of their own.
func (w *Writer) Write(b *vector.Batch) error {
	size := w.measure(b)
	if size <= w.largest-memory.PageOverhead || b.Rows == 1 {
		return w.put(b, size)
	}
	if w.part == nil {
		w.part = vector.NewBatch(w.columns, w.mem)
	}
	for from, step := 0, max(b.Rows/(size/w.largest+1), 1); from < b.Rows; {
		w.part.Slice(b, from, min(from+step, b.Rows))
		if size = w.measure(w.part); size > w.largest-memory.PageOverhead && w.part.Rows > 1 {
			step = w.part.Rows / 2
			continue
		}
		if err := w.put(w.part, size); err != nil {
			return err
		}
		from += w.part.Rows
	}
	return nil
}

// measure returns the size of b's chunk, and notes each column's long bytes.
func (w *Writer) measure(b *vector.Batch) int {
	size := 8
	for c, col := range b.Cols {
		w.long[c] = col.LongBytes()
		size += 8 + pad(b.Rows*col.Width()) + pad(w.long[c])
		if col.Flat().Validity() != nil {
			size += 8 * vector.BitmapWords(b.Rows)
		}
	}
	return size
}

func (w *Writer) put(b *vector.Batch, size int) error {
	if b.Rows == 0 {
		return nil
	}
	// A batch without columns takes no room, but a page's row count has 32 bits.
	if size > cap(w.page)-len(w.page) || w.rows >= 1<<30 {
		err := w.Flush()
		if err != nil {
			return err
		}
		for w.pageSize < min(size+memory.PageOverhead, w.largest) {
			w.pageSize *= 2
		}
		if w.page, err = w.mem.NewPage(max(w.pageSize, size+memory.PageOverhead)); err != nil {
			return err
		}
		w.pageSize = min(2*w.pageSize, w.largest)
	}
	binary.LittleEndian.PutUint64(w.extend(8), uint64(b.Rows))
	for c, col := range b.Cols {
		w.putColumn(col.Flat(), w.long[c])
	}
	w.rows += b.Rows
	return nil
}

func (w *Writer) extend(n int) []byte {
	start := len(w.page)
	w.page = w.page[:start+pad(n)]
	return w.page[start : start+n]
}

func (w *Writer) putColumn(col *vector.Vector, long int) {
	header := w.extend(8)
	binary.LittleEndian.PutUint64(header, uint64(long)<<1)
	if valid := col.Validity(); valid != nil {
		header[0] |= 1
		copy(memory.As[uint64](w.extend(8*vector.BitmapWords(col.Len()))), valid)
	}
	values := w.extend(len(col.Data()))
	copy(values, col.Data())
	if long == 0 {
		return
	}
	views, strings, at := memory.As[vector.View](values), w.extend(long), 0
	for i := range views {
		if view := &views[i]; view.Len() > vector.MaxInline {
			n := copy(strings[at:], view.Bytes())
			view.Tail = uint64(at)
			at += n
		}
	}
}

// Flush hands the page that is being written to the spool.
func (w *Writer) Flush() error {
	page, rows := w.page, w.rows
	if w.page, w.rows = nil, 0; page == nil {
		return nil
	}
	return w.deliver(page, rows)
}

// Close flushes, and closes the writer's account, which must be its alone.
func (w *Writer) Close() error {
	defer w.mem.Close()
	return w.Flush()
}
