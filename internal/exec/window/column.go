package window

import (
	"bytes"
	"unsafe"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// maxCopied is where a reader of long strings ends a vector early.
const maxCopied = vector.MaxBytes / 4

// nowhere is the position of a row that does not exist, and reads as NULL.
const nowhere = -1

// workspace is what the parts of one worker's stream share.
type workspace struct {
	mem      *memory.Account
	pageSize int
	flags    memory.Buffer[uint8]
	views    memory.Buffer[vector.View]
	numbers  memory.Buffer[int64]
}

func (w *workspace) newTape(width int) *tape { return newTape(w.mem, w.pageSize, width) }

func bytesOf[T any](items []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*int(unsafe.Sizeof(*new(T))))
}

// column is values of one type on tapes. A long string's view has its page and
// offset in text, and textPages has for every row the page that text was on.
type column struct {
	*workspace
	typ             types.Type
	values, nulls   *tape
	text, textPages *tape
	hasNulls        bool
}

func (w *workspace) newColumn(t types.Type) *column {
	c := &column{workspace: w, typ: t, values: w.newTape(t.Width()), nulls: w.newTape(1)}
	if t.Storage() == types.StoreView {
		c.text, c.textPages = w.newTape(1), w.newTape(8)
	}
	return c
}

func (c *column) write(v *vector.Vector) {
	v = v.Flat()
	nulls := c.flags.Resize(c.mem, v.Len())
	clear(nulls)
	if valid := v.Validity(); valid != nil {
		c.hasNulls = true
		for i := range nulls {
			nulls[i] = uint8(valid.Bit(i) ^ 1)
		}
	}
	c.nulls.write(nulls)
	if c.text == nil {
		c.values.write(v.Data())
		return
	}
	views, pages := c.views.Resize(c.mem, v.Len()), c.numbers.Resize(c.mem, v.Len())
	copy(views, vector.Values[vector.View](v))
	for i := range views {
		if view := &views[i]; view.Len() > vector.MaxInline {
			page, offset := c.text.writeWhole(view.Bytes())
			view.Tail = uint64(page)<<32 | uint64(offset)
		}
		pages[i] = int64(c.text.sealed)
	}
	c.values.write(bytesOf(views))
	c.textPages.write(bytesOf(pages))
}

// reader reads a column by position.
type reader struct {
	column          *column
	values, nulls   *cursor
	text, textPages *cursor
	kept            int64
}

func (c *column) newReader() *reader {
	r := &reader{column: c, values: c.values.newCursor(), nulls: c.nulls.newCursor()}
	if c.text != nil {
		r.text, r.textPages = c.text.newCursor(), c.textPages.newCursor()
	}
	return r
}

// release promises to read no row before pos.
func (r *reader) release(pos int64) {
	if pos = min(pos, r.column.values.count); pos <= r.kept {
		return
	}
	r.kept = pos
	r.values.release(pos)
	r.nulls.release(pos)
	if r.text != nil {
		r.text.releasePages(int(r.textPages.int64At(pos - 1)))
		r.textPages.release(pos)
	}
}

func (r *reader) isNull(pos int64) bool {
	return r.column.hasNulls && *rows.At[uint8](r.nulls.place(pos), 0) != 0
}

// raw returns a row's raw form, good until the reader moves or the column is written.
func (r *reader) raw(pos int64) []byte {
	at := r.values.place(pos)
	if r.text == nil {
		return at.Bytes(0, r.values.tape.width)
	}
	view := rows.At[vector.View](at, 0)
	if view.Len() <= vector.MaxInline {
		return view.Bytes()
	}
	return r.long(view)
}

func (r *reader) long(view *vector.View) []byte {
	if page := int(view.Tail >> 32); page != r.text.page {
		r.text.turnTo(page)
	}
	return r.text.base.Bytes(int(uint32(view.Tail)), view.Len())
}

// read copies n rows from pos on to out, or fewer if their strings are long.
func (r *reader) read(out *vector.Vector, pos int64, n int) {
	out.Reset(n)
	r.values.read(out.Data(), pos)
	if c := r.column; c.hasNulls {
		nulls := c.flags.Resize(c.mem, n)
		if r.nulls.read(nulls, pos); bytes.IndexByte(nulls, 1) >= 0 {
			valid := out.WritableValidity()
			for i, null := range nulls {
				valid[i>>6] &^= uint64(null) << (i & 63)
			}
		}
	}
	r.copyStrings(out)
}

// gather copies the rows at positions to out, or only the first ones if their strings are long.
func (r *reader) gather(out *vector.Vector, positions []int64) {
	out.Reset(len(positions))
	switch out.Width() {
	case 1:
		gather(vector.Values[uint8](out), r.values, positions)
	case 4:
		gather(vector.Values[uint32](out), r.values, positions)
	case 8:
		gather(vector.Values[uint64](out), r.values, positions)
	default:
		gather(vector.Values[vector.View](out), r.values, positions)
	}
	for i, pos := range positions {
		if pos == nowhere || r.isNull(pos) {
			out.WritableValidity().Clear(i)
		}
	}
	r.copyStrings(out)
}

func gather[T any](out []T, from *cursor, positions []int64) {
	var zero T
	for i, pos := range positions {
		if pos == nowhere {
			out[i] = zero
		} else {
			out[i] = *rows.At[T](from.place(pos), 0)
		}
	}
}

// copyStrings gives the stored views in out their own strings, one for a run of the same.
func (r *reader) copyStrings(out *vector.Vector) {
	if r.text == nil {
		return
	}
	var stored, copied vector.View
	views := vector.Values[vector.View](out)
	for i := range views {
		view := &views[i]
		if view.Len() <= vector.MaxInline {
			continue
		}
		if *view != stored {
			if stored.Len() > 0 && out.CopiedBytes() > maxCopied {
				out.Truncate(i)
				return
			}
			stored, copied = *view, out.Copy(r.long(view))
		}
		*view = copied
	}
}

// readers read several columns side by side.
type readers []*reader

// read copies n rows from pos on to the first columns of out, or fewer if their strings are long.
func (rs readers) read(out []*vector.Vector, pos int64, n int) int {
	for c, r := range rs {
		r.read(out[c], pos, n)
		n = out[c].Len()
	}
	return truncate(out[:len(rs)], n)
}

// gather is read for the rows at positions.
func (rs readers) gather(out []*vector.Vector, positions []int64) int {
	for c, r := range rs {
		r.gather(out[c], positions)
		positions = positions[:out[c].Len()]
	}
	return truncate(out[:len(rs)], len(positions))
}

func truncate(cols []*vector.Vector, n int) int {
	for _, col := range cols {
		col.Truncate(n)
	}
	return n
}

func (rs readers) release(pos int64) {
	for _, r := range rs {
		r.release(pos)
	}
}
