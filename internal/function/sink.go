package function

import (
	"unicode/utf8"
	"unsafe"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// smallResult is the size up to which a result is built in a worker's own buffer.
const smallResult = 4 << 10

// sink takes the result of one row: bytes, the items of a nested value, or a
// borrowed part of an argument. What outgrows its buffer is only measured. The
// row is then computed again, into memory of that size from the query's account.
type sink struct {
	buf      []byte
	size     int
	count    int // Of items.
	items    types.ItemsBuilder
	large    *types.ItemsWriter
	borrowed []byte
	borrows  bool

	scratch []byte // For the function's own use within a row.
}

func (w *sink) write(b []byte) {
	if w.size+len(b) <= len(w.buf) {
		copy(w.buf[w.size:], b)
	}
	w.size += len(b)
}

func (w *sink) writeString(s string) { w.write(unsafe.Slice(unsafe.StringData(s), len(s))) }

func (w *sink) writeByte(c byte) {
	if w.size < len(w.buf) {
		w.buf[w.size] = c
	}
	w.size++
}

func (w *sink) writeRune(c rune) {
	var buf [utf8.UTFMax]byte
	w.write(utf8.AppendRune(buf[:0], c))
}

// writeScratch writes b, which was appended to w.scratch[:0], and keeps its memory.
func (w *sink) writeScratch(b []byte) error {
	w.scratch = b
	w.write(b)
	return nil
}

// reserve returns the next n bytes to fill, or nil while the result is only being measured.
func (w *sink) reserve(n int) []byte {
	if w.size += n; w.size > len(w.buf) {
		return nil
	}
	return w.buf[w.size-n : w.size]
}

func (w *sink) repeat(b []byte, times int64) {
	space := w.reserve(len(b) * int(min(max(times, 0), types.MaxValueBytes+1)))
	for n := copy(space, b); n < len(space); {
		n += copy(space[n:], space[:n])
	}
}

func (w *sink) item(raw []byte, null bool) {
	if w.large != nil {
		w.large.Add(raw, null)
		return
	}
	if w.count++; !null {
		w.size += len(raw)
	}
	if types.ItemsSize(w.count, w.size) <= smallResult {
		w.items.Add(raw, null)
	}
}

// itemsOf adds the items of a nested value from from up to to.
func (w *sink) itemsOf(items types.Items, from, to int) {
	for i := from; i < to; i++ {
		w.item(items.At(i))
	}
}

// The methods below set the whole result. They return nil, so that a function may end with them.

func (w *sink) borrow(raw []byte) error { w.borrowed, w.borrows = raw, true; return nil }
func (w *sink) long(x int64) error      { w.write(types.RawOf(&x)); return nil }
func (w *sink) int(x int32) error       { w.write(types.RawOf(&x)); return nil }
func (w *sink) double(x float64) error  { w.write(types.RawOf(&x)); return nil }
func (w *sink) bool(x bool) error       { w.writeByte(bit(x)); return nil }

func (w *sink) borrowItem(raw []byte, null bool) error {
	if null {
		return errNull
	}
	return w.borrow(raw)
}

// row is one row of a call's arguments.
type row struct {
	args []*vector.Vector
	i    int
}

func (r row) has(k int) bool          { return k < len(r.args) }
func (r row) isNull(k int) bool       { return r.args[k].IsNull(r.i) }
func (r row) raw(k int) []byte        { return r.args[k].Raw(r.i) }
func (r row) items(k int) types.Items { return r.raw(k) }
func (r row) long(k int) int64        { return types.Load[int64](r.raw(k)) }
func (r row) typeOf(k int) types.Type { return r.args[k].Type() }

func (r row) longOr(k int, absent int64) int64 {
	if r.has(k) {
		return r.long(k)
	}
	return absent
}

// rowWriter computes one row, or returns errNull. It may be called twice for the row.
type rowWriter func(w *sink, r row) error

// perRow declares an overload that is computed a row at a time.
func perRow(signature string, f rowWriter) Overload {
	return onNew(signature, func() Kernel { return sinkKernel(f) })
}

// useRows is use for a function of one row.
func (b *Bound) useRows(f rowWriter) error {
	b.New = func() Kernel { return sinkKernel(f) }
	return nil
}

func sinkKernel(f rowWriter) Kernel {
	w, small := new(sink), make([]byte, smallResult)
	return func(out *vector.Vector, args []*vector.Vector) error {
		nested := out.Type().IsNested()
		for i := range out.Len() {
			w.buf, w.size, w.count, w.large, w.borrows = small, 0, 0, nil, false
			if err := w.fill(out, nested, f, row{args, i}); err != nil {
				if err = nullOr(err, out, i); err != nil {
					return err
				}
			}
		}
		if cap(w.scratch) > smallResult {
			w.scratch = nil
		}
		return nil
	}
}

func (w *sink) fill(out *vector.Vector, nested bool, f rowWriter, r row) error {
	err := f(w, r)
	size, result := w.size, w.buf[:min(w.size, smallResult)]
	if nested {
		size, result = types.ItemsSize(w.count, w.size), w.items.Finish()
	}
	switch {
	case err != nil:
		return err
	case w.borrows && out.HasViews():
		vector.Values[vector.View](out)[r.i] = vector.Borrow(w.borrowed)
	case w.borrows:
		out.SetRaw(r.i, w.borrowed)
	case size <= smallResult:
		out.SetRaw(r.i, result)
	case size > types.MaxValueBytes:
		return errTooLarge()
	default:
		if w.buf, w.size = out.Alloc(size), 0; nested {
			w.large = new(types.WriteItems(w.buf, w.count))
		}
		err = f(w, r)
		vector.Values[vector.View](out)[r.i] = vector.Borrow(w.buf)
	}
	return err
}

func errTooLarge() error {
	return fault.New(fault.Runtime, "the result would be larger than the %d bytes that one value may take", types.MaxValueBytes)
}

// badValue returns the error of a function that cannot work with a value.
func badValue(format string, args ...any) error { return fault.New(fault.Runtime, format, args...) }

// badCall returns the error of a call that means nothing, whatever the rows.
func badCall(format string, args ...any) error { return fault.New(fault.Validation, format, args...) }

// quoted returns text as an error shows it.
func quoted[T string | []byte](text T) string { return shown(types.String, []byte(text)) }

// asString returns b as a string without copying it. The string must not outlast b.
func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// asBytes returns s as bytes that must not be changed.
func asBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
