package runs

import (
	"encoding/binary"
	"math/bits"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// encoder turns batches into records, a column at a time.
type encoder struct {
	*format
	mem             *memory.Account
	stage           *rows.Stage
	picked          vector.Batch
	sizes, keySizes memory.Buffer[int]
	cursors         memory.Buffer[rows.Ref]
	escapes         []bool // For each key: some string in this batch has bytes to escape.
}

// encode writes a record for each row of b into arena, and their addresses into records.
func (e *encoder) encode(b *vector.Batch, arena *memory.Arena, records []entry) {
	keySizes, sizes, cursors := e.measureKeys(b), e.sizes.Resize(e.mem, b.Rows), e.cursors.Resize(e.mem, b.Rows)
	copy(sizes, keySizes)
	var payload []rows.Ref
	if e.layout != nil {
		payload = e.stage.Load(e.layout, e.picked.Pick(b, e.payload).Cols, b.Rows)
		e.layout.AddSizes(payload, sizes)
	}
	records = records[:len(sizes)]
	for i, size := range sizes {
		record := rows.RefOf(arena.AllocSpare(headerSize+size, rows.Slack))
		records[i].record, cursors[i] = record, record+rows.Ref(headerSize+keySizes[i])
	}
	if payload != nil {
		e.layout.Pack(cursors, payload) // First, as it may overwrite the start of the next record.
	}
	for i, r := range records {
		*rows.At[uint32](r.record, 0), *rows.At[uint32](r.record, 4) = uint32(headerSize+sizes[i]), uint32(keySizes[i])
		cursors[i] = r.record + headerSize
	}
	for k, key := range e.Keys {
		encodeKey(cursors, key, b.Cols[key.Column].Flat(), e.escapes[k])
	}
	for i := range records {
		records[i].word = keyWord(records[i].record, 0)
	}
}

func (e *encoder) measureKeys(b *vector.Batch) []int {
	fixed := 0
	for _, key := range e.Keys {
		if col := b.Cols[key.Column]; col.HasViews() {
			fixed += 2
		} else {
			fixed += 1 + keyWidth(col.Type())
		}
	}
	sizes := e.keySizes.Resize(e.mem, b.Rows)
	for i := range sizes {
		sizes[i] = fixed
	}
	for k, key := range e.Keys {
		if col := b.Cols[key.Column]; col.HasViews() {
			views, escapes := vector.Values[vector.View](col.Flat()), 0
			for i := range views {
				n := countEscapes(views[i].Bytes())
				sizes[i] += views[i].Len() + n
				escapes |= n
			}
			if e.escapes[k] = escapes != 0; e.escapes[k] {
				e.escaped.Store(true)
			}
		}
	}
	return sizes
}

// countEscapes counts the bytes that types.AppendTextKey doubles.
func countEscapes(text []byte) (n int) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for len(text) >= 8 {
		if word := binary.LittleEndian.Uint64(text); (word-2*ones)&^word&highs != 0 {
			break
		}
		text = text[8:]
	}
	for _, c := range text {
		if c < 2 {
			n++
		}
	}
	return n
}

// encodeKey writes one key of each record at its cursor, and advances that.
func encodeKey(cursors []rows.Ref, key Key, col *vector.Vector, escapes bool) {
	valid, flip := col.Validity(), key.flip()
	for i, at := range cursors {
		marker := byte(valueByte)
		if valid != nil && !valid.Has(i) {
			marker = key.nullByte()
		}
		*rows.At[byte](at, 0) = marker
	}
	switch col.Type().Storage() {
	case types.StoreUint8:
		for i, x := range vector.Values[uint8](col) {
			*rows.At[byte](cursors[i], 1) = x ^ byte(flip)
		}
	case types.StoreInt32:
		for i, x := range vector.Values[uint32](col) {
			*rows.At[uint32](cursors[i], 1) = bits.ReverseBytes32(x ^ 1<<31 ^ uint32(flip))
		}
	case types.StoreInt64:
		for i, x := range vector.Values[uint64](col) {
			*rows.At[uint64](cursors[i], 1) = bits.ReverseBytes64(x ^ 1<<63 ^ flip)
		}
	case types.StoreInt128:
		for i, x := range vector.Values[types.Int128](col) {
			*rows.At[uint64](cursors[i], 1) = bits.ReverseBytes64(uint64(x.Hi) ^ 1<<63 ^ flip)
			*rows.At[uint64](cursors[i], 9) = bits.ReverseBytes64(x.Lo ^ flip)
		}
	case types.StoreFloat32:
		encodeFloats(cursors, vector.Values[float32](col), flip)
	case types.StoreFloat64:
		encodeFloats(cursors, vector.Values[float64](col), flip)
	case types.StoreView:
		encodeStrings(cursors, vector.Values[vector.View](col), key.Descending, escapes)
		return
	case types.StoreSpan:
		panic("runs: an INTERVAL sorts only through its key form")
	}
	advance(cursors, 1+keyWidth(col.Type()))
}

func advance(cursors []rows.Ref, n int) {
	for i := range cursors {
		cursors[i] += rows.Ref(n)
	}
}

func encodeFloats[T float32 | float64](cursors []rows.Ref, values []T, flip uint64) {
	for i, x := range values {
		*rows.At[uint64](cursors[i], 1) = bits.ReverseBytes64(types.FloatKey(float64(x)) ^ flip)
	}
}

func encodeStrings(cursors []rows.Ref, views []vector.View, descending, escapes bool) {
	for i := range views {
		text := views[i].Bytes()
		var key []byte
		if escapes {
			key = types.AppendTextKey(cursors[i].Bytes(1, len(text)+countEscapes(text)+1)[:0], text)
		} else {
			key = cursors[i].Bytes(1, len(text)+1)
			key[copy(key, text)] = 0
		}
		if descending {
			invert(key, key)
		}
		cursors[i] += rows.Ref(1 + len(key))
	}
}

func invert(to, from []byte) {
	for ; len(from) >= 8; to, from = to[8:], from[8:] {
		binary.LittleEndian.PutUint64(to, ^binary.LittleEndian.Uint64(from))
	}
	for i, c := range from {
		to[i] = ^c
	}
}
