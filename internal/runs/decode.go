package runs

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// decoder turns records back into batches, which share the records' long strings.
type decoder struct {
	*format
	mem     *memory.Account
	keys    []*vector.Vector // The first format.decoded keys; nil for a number that is not output.
	rest    []*vector.Vector // The payload.
	out     vector.Batch
	cursors memory.Buffer[rows.Ref]
}

func newDecoder(f *format, mem *memory.Account) *decoder {
	d := &decoder{format: f, mem: mem, keys: make([]*vector.Vector, f.decoded)}
	for k, key := range f.Keys[:f.decoded] {
		if t := f.Types[key.Column]; t.Storage() == types.StoreView || slices.Contains(f.Output, key.Column) && !t.IsFloating() {
			d.keys[k] = vector.New(t, mem)
		}
	}
	for _, column := range f.payload {
		d.rest = append(d.rest, vector.New(f.Types[column], mem))
	}
	for _, column := range f.Output {
		if p := slices.Index(f.payload, column); p >= 0 {
			d.out.Cols = append(d.out.Cols, d.rest[p])
		} else {
			d.out.Cols = append(d.out.Cols, d.keys[f.keyIndex(column)])
		}
	}
	return d
}

func (d *decoder) decode(records []rows.Ref) *vector.Batch {
	cursors := d.cursors.Resize(d.mem, len(records))
	if d.layout != nil {
		for i, record := range records {
			cursors[i] = record + rows.Ref(headerSize+keySizeOf(record))
		}
		d.layout.GatherAll(cursors, 0, d.rest)
	}
	for i, record := range records {
		cursors[i] = record + headerSize
	}
	for k, out := range d.keys {
		key := d.Keys[k]
		if out != nil {
			d.decodeKey(out, k, cursors, records)
		}
		if t := d.Types[key.Column]; t.Storage() != types.StoreView {
			advance(cursors, 1+keyWidth(t))
		}
	}
	d.out.Rows = len(records)
	return &d.out
}

// decodeKey undoes encodeKey. It advances the cursors only past strings.
func (f *format) decodeKey(out *vector.Vector, k int, cursors, records []rows.Ref) {
	out.Reset(len(cursors))
	for i, at := range cursors {
		if *rows.At[byte](at, 0) != valueByte {
			out.WritableValidity().Clear(i)
		}
	}
	switch flip := f.Keys[k].flip(); {
	case out.HasViews():
		f.decodeStrings(out, k, cursors, records)
	case out.Width() == 1:
		values := vector.Values[uint8](out)
		for i, at := range cursors {
			values[i] = *rows.At[byte](at, 1) ^ byte(flip)
		}
	case out.Width() == 4:
		values := vector.Values[uint32](out)
		for i, at := range cursors {
			values[i] = bits.ReverseBytes32(*rows.At[uint32](at, 1)) ^ 1<<31 ^ uint32(flip)
		}
	case out.Width() == 8:
		values := vector.Values[uint64](out)
		for i, at := range cursors {
			values[i] = bits.ReverseBytes64(*rows.At[uint64](at, 1)) ^ 1<<63 ^ flip
		}
	default:
		values := vector.Values[types.Int128](out)
		for i, at := range cursors {
			values[i].Hi = int64(bits.ReverseBytes64(*rows.At[uint64](at, 1)) ^ 1<<63 ^ flip)
			values[i].Lo = bits.ReverseBytes64(*rows.At[uint64](at, 9)) ^ flip
		}
	}
}

func (f *format) decodeStrings(out *vector.Vector, k int, cursors, records []rows.Ref) {
	descending, escaped, after := f.Keys[k].Descending, f.escaped.Load(), f.sizeAfter(k)
	views, end := vector.Values[vector.View](out), byte(0)
	if descending {
		end = ^end
	}
	for i, at := range cursors {
		text := keyOf(records[i])[at-records[i]-headerSize+1:]
		if after >= 0 {
			text = text[:len(text)-after-1]
		} else {
			text = text[:bytes.IndexByte(text, end)]
		}
		cursors[i] += rows.Ref(len(text) + 2)
		if descending {
			plain := out.Alloc(len(text))
			invert(plain, text)
			text = plain
		}
		if escaped && bytes.IndexByte(text, 1) >= 0 {
			text = unescape(out.Alloc(len(text))[:0], text)
		}
		views[i] = vector.Borrow(text)
	}
}

func unescape(plain, text []byte) []byte {
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == 1 {
			i++
			c = text[i] - 1
		}
		plain = append(plain, c)
	}
	return plain
}
