package json

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Converter appends to dst the raw form of a JSON value that is not null.
type Converter func(dst, value []byte) (raw []byte, null bool, err error)

// Records decodes objects that come one at a time, as a stream's do, into columns of
// stated types. Keys match in any case, the exact one first, and other keys are passed over.
type Records struct {
	decoder
	row     *reading
	convert []Converter
	batch   *vector.Batch
	spans   memory.Buffer[span]
	raw     []byte

	// A producer keeps its own order of keys, so each is guessed: the field that last came first, then the one that last followed each.
	follows []int
}

// NewRecords returns a decoder that draws on mem. It reads plain strings, numbers and truth values
// itself, a TIMESTAMP's as milliseconds, and leaves the rest of each field to its converter.
// A JSON field needs none: it gets the value as it is, without white space.
func NewRecords(fields []types.Field, convert []Converter, mem *memory.Account) *Records {
	r, columns := &Records{convert: convert, follows: make([]int, len(fields)+1)}, make([]types.Type, len(fields))
	keys := make([]types.Field, len(fields))
	for i, f := range fields {
		keys[i], columns[i] = types.Field{Name: f.Name, Type: types.JSON}, f.Type
	}
	r.row, r.batch, r.out.Mem = statedReading(types.Struct(keys...), new(options)), vector.NewBatch(columns, mem), mem
	return r
}

// Decode returns a row for each record, lent until the next call, or why one of them makes none.
// The rows may point into the records. It fails as memory.Must does too.
func (r *Records) Decode(records [][]byte) (*vector.Batch, error) {
	width := len(r.batch.Cols)
	spans := r.spans.Resize(r.out.Mem, width*len(records))
	clear(spans)
	for row, record := range records {
		if r.text = record; r.split(spans[row*width:][:width]) == failed {
			return nil, errors.New(r.why)
		}
	}
	r.batch.Reset(len(records))
	for c, v := range r.batch.Cols {
		if err := r.fill(v, c, records, spans[c:]); err != nil {
			return nil, fmt.Errorf("column %q: %w", r.row.items[c].key, err)
		}
	}
	return r.batch, nil
}

// split checks a record, and notes where its values are.
func (r *Records) split(spans []span) int {
	c, i := r.next(len(r.text) - len(bytes.TrimPrefix(r.text, []byte("\uFEFF"))))
	switch {
	case i == len(r.text):
		return r.fail(0, "the record has no value")
	case !utf8.Valid(r.text):
		return r.fail(0, "the record is not UTF-8")
	case c != '{':
		return r.fail(i, "the record %s is not a JSON object", source.Show(r.text))
	}
	i, more := r.enter(i, '}')
	for guess := &r.follows[0]; more; {
		key := i
		field, from := r.findKey(r.row, key, *guess)
		if from == failed {
			return failed
		}
		if field >= 0 {
			*guess, guess = field, &r.follows[field+1]
		}
		to := r.skipValue(from, 1)
		if to != failed && field >= 0 && (spans[field].to == 0 || r.spells(key, field)) {
			spans[field] = span{int32(from), int32(to)}
		}
		i, more = r.onward(to, '}')
	}
	if i == failed {
		return failed
	}
	if _, i = r.next(i); i < len(r.text) {
		return r.expected(i, "the end of the record")
	}
	return i
}

// spells reports whether the key at i is exactly a field's.
func (r *Records) spells(i, field int) bool {
	quoted, _ := r.skipKey(i)
	return string(r.content(quoted)) == r.row.items[field].key
}

func (r *Records) fill(v *vector.Vector, c int, records [][]byte, spans []span) error {
	const mostMillis = 253402300799999 // The end of the year 9999.
	kind, width := v.Type().Kind, len(r.batch.Cols)
	for row, record := range records {
		text := record[spans[row*width].from:spans[row*width].to]
		if len(text) == 0 || text[0] == 'n' {
			v.SetNull(row)
			continue
		}
		switch kind {
		case types.KindString:
			if text[0] == '"' && bytes.IndexByte(text, '\\') < 0 {
				vector.Values[vector.View](v)[row] = vector.Borrow(text[1 : len(text)-1])
				continue
			}
		case types.KindLong:
			if n, ok := shortInteger(text); ok {
				vector.Values[int64](v)[row] = n
				continue
			}
		case types.KindInt:
			if n, ok := shortInteger(text); ok && n == int64(int32(n)) {
				vector.Values[int32](v)[row] = int32(n)
				continue
			}
		case types.KindTimestamp:
			if n, ok := shortInteger(text); ok && 0 <= n && n <= mostMillis {
				vector.Values[int64](v)[row] = n * 1000
				continue
			}
		case types.KindDouble:
			if x, ok := types.ParseFloat64(text); ok && x-x == 0 {
				vector.Values[float64](v)[row] = x
				continue
			}
		case types.KindFloat:
			if x, ok := types.ParseFloat32(text); ok && x-x == 0 {
				vector.Values[float32](v)[row] = x
				continue
			}
		case types.KindBoolean:
			if text[0] == 't' || text[0] == 'f' {
				vector.Values[bool](v)[row] = text[0] == 't'
				continue
			}
		default:
		}
		r.out.Reset()
		if text = compact(r.out.Extend(len(text)), text); kind == types.KindJSON {
			v.SetRaw(row, text)
			continue
		}
		raw, null, err := r.convert[c](r.raw[:0], text)
		switch {
		case err != nil:
			return err
		case null:
			v.SetNull(row)
		default:
			v.SetRaw(row, raw)
			r.raw = raw
		}
	}
	return nil
}
