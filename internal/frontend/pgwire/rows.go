package pgwire

import (
	"encoding/hex"
	"strconv"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// maxRowBytes is the longest message that PostgreSQL's clients take.
const maxRowBytes = 1<<30 - 2

// A rowWriter turns batches into DataRow messages. It settles each column's type and format once for a batch.
type rowWriter struct {
	out     *output
	formats formats
	columns []column
	long    []longValue
}

type column struct {
	valid vector.Bitmap
	write func(dst []byte, row int) []byte // Appends the length too.
}

// A longValue is a string that goes out in pieces, so that it is never copied whole.
type longValue struct {
	at  int // Its place in the buffer.
	raw []byte
	hex bool
}

func (v longValue) size() int {
	if v.hex {
		return 2 * len(v.raw)
	}
	return len(v.raw)
}

func (w *rowWriter) bind(b *vector.Batch) {
	w.columns = w.columns[:0]
	for i, col := range b.Cols {
		flat := col.Flat()
		w.columns = append(w.columns, column{flat.Validity(), w.cells(flat, w.formats.binary(i))})
	}
}

func (w *rowWriter) cells(flat *vector.Vector, binary bool) func([]byte, int) []byte {
	switch kind := flat.Type().Kind; {
	case kind == types.KindNull:
		return func(dst []byte, _ int) []byte { return be.AppendUint32(dst, nullLength) }
	case binary && (kind == types.KindInt || kind == types.KindFloat):
		values := vector.Values[uint32](flat)
		return func(dst []byte, row int) []byte { return be.AppendUint64(dst, 4<<32|uint64(values[row])) }
	case binary && (kind == types.KindLong || kind == types.KindDouble):
		values := vector.Values[uint64](flat)
		return func(dst []byte, row int) []byte { return be.AppendUint64(append(dst, 0, 0, 0, 8), values[row]) }
	case kind == types.KindInt:
		return integerCells(vector.Values[int32](flat))
	case kind == types.KindLong:
		return integerCells(vector.Values[int64](flat))
	case kind == types.KindString || kind == types.KindJSON || kind == types.KindBytes:
		return w.stringCells(vector.Values[vector.View](flat), kind == types.KindBytes && !binary)
	}
	encode := encoderOf(flat.Type(), binary)
	if flat.HasViews() {
		views := vector.Values[vector.View](flat)
		return func(dst []byte, row int) []byte { return appendSized(dst, views[row].Bytes(), encode) }
	}
	data, width := flat.Data(), flat.Width()
	return func(dst []byte, row int) []byte { return appendSized(dst, data[row*width:][:width], encode) }
}

func integerCells[T int32 | int64](values []T) func([]byte, int) []byte {
	return func(dst []byte, row int) []byte {
		start := len(dst) + 4
		dst = strconv.AppendInt(append(dst, 0, 0, 0, 0), int64(values[row]), 10)
		dst[start-1] = byte(len(dst) - start)
		return dst
	}
}

func (w *rowWriter) stringCells(views []vector.View, asHex bool) func([]byte, int) []byte {
	return func(dst []byte, row int) []byte {
		raw := views[row].Bytes()
		if asHex {
			dst = append(be.AppendUint32(dst, uint32(2+2*len(raw))), `\x`...)
		} else {
			dst = be.AppendUint32(dst, uint32(len(raw)))
		}
		if len(dst)+2*len(raw) > bufferBytes {
			w.long = append(w.long, longValue{len(dst), raw, asHex})
			return dst
		}
		return appendPiece(dst, raw, asHex)
	}
}

func appendPiece(dst, raw []byte, asHex bool) []byte {
	if asHex {
		return hex.AppendEncode(dst, raw)
	}
	return append(dst, raw...)
}

// write sends the rows of the bound batch from row from up to row to.
func (w *rowWriter) write(from, to int) error {
	out := w.out
	out.open()
	for row := from; row < to && out.err == nil; row++ {
		start := len(out.buf)
		buf := be.AppendUint16(append(out.buf, 'D', 0, 0, 0, 0), uint16(len(w.columns)))
		for _, col := range w.columns {
			if col.valid == nil || col.valid.Has(row) {
				buf = col.write(buf, row)
			} else {
				buf = be.AppendUint32(buf, nullLength)
			}
		}
		size := len(buf) - start - 1
		for _, value := range w.long {
			size += value.size()
		}
		if size > maxRowBytes {
			return fault.New(fault.ResourceLimit, "a row takes %d bytes, and PostgreSQL's protocol carries at most 1 GiB", size)
		}
		be.PutUint32(buf[start+1:], uint32(size))
		if out.buf = buf; len(w.long) > 0 {
			w.sendLong()
		} else if len(buf) >= flushBytes {
			out.drain()
		}
	}
	return out.err
}

// sendLong writes the buffer out with the long values in their places.
func (w *rowWriter) sendLong() {
	out, done := w.out, 0
	pieces := output{conn: out.conn, clock: out.clock}
	pieces.open()
	put := func(raw []byte, asHex bool) {
		for len(raw) > 0 && pieces.err == nil {
			n := min(len(raw), (bufferBytes-flushBytes)/2)
			if pieces.buf, raw = appendPiece(pieces.buf, raw[:n], asHex), raw[n:]; len(pieces.buf) >= flushBytes {
				pieces.drain()
			}
		}
	}
	for _, value := range w.long {
		put(out.buf[done:value.at], false)
		put(value.raw, value.hex)
		done = value.at
	}
	put(out.buf[done:], false)
	out.buf, out.err, w.long = out.buf[:0], pieces.flush(), w.long[:0]
}
