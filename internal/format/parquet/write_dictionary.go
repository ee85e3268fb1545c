package parquet

import (
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/spillway-db/spillway/internal/format/parquet/meta"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

const (
	maxDictionaryValues = 1 << 14
	restingChunks       = 16 // Chunks written plain after a dictionary grew too large.
)

// dictionaryBuilder gives codes to a chunk's values until they prove too many.
type dictionaryBuilder struct {
	plain     growing // The dictionary page.
	count     int
	abandoned bool
	resting   int

	keys  growing // A vector.View for each value, but a long string's Tail is its offset in plain.
	block memory.Buffer[uint16]
	slots []uint16 // Open addressing. A code plus one, or zero.

	vacant uint64 // The slot for the value that was last not found.
}

func (d *dictionaryBuilder) reset(mem *memory.Account) {
	if d.resting = max(d.resting-1, 0); d.abandoned {
		d.resting = restingChunks
	}
	d.plain.free(mem)
	d.keys.free(mem)
	d.block.Free(mem)
	d.count, d.abandoned, d.slots = 0, false, nil
}

// encode adds the values' codes to the leaf's page, or adds nothing and reports false.
func (d *dictionaryBuilder) encode(l *leafWriter, raws []byte) bool {
	if d.abandoned || d.resting > 0 {
		return false
	}
	mem, width := l.w.mem, l.typ.Width()
	most := min(maxDictionaryValues, l.w.pageBytes/32)
	if d.slots == nil {
		d.slots = d.block.Resize(mem, 4*most)
		clear(d.slots)
	}
	before, countBefore, plainBefore := len(l.codes.bytes), d.count, len(d.plain.bytes)
	codes := memory.As[uint16](l.codes.extend(mem, len(raws)/width*2))
	for done := 0; ; done++ {
		rest := raws[done*width:]
		switch {
		case width == 4:
			done += findNumbers(d, memory.As[uint32](rest), codes[done:])
		case width == 8:
			done += findNumbers(d, memory.As[uint64](rest), codes[done:])
		default:
			done += d.findWide(memory.As[vector.View](rest), codes[done:], l.physical == meta.ByteArray)
		}
		if done == len(codes) {
			return true
		}
		raw := raws[done*width:][:width]
		key, long := keyOf(raw, l.physical == meta.ByteArray)
		if d.count == most || len(d.plain.bytes)+len(long) > l.w.pageBytes {
			d.abandoned, d.count = true, countBefore
			d.plain.truncate(plainBefore)
			l.codes.truncate(before)
			return false
		}
		if long != nil {
			key.Tail = uint64(len(d.plain.bytes) + 4)
		}
		l.appendPlain(&d.plain, raw)
		memory.As[vector.View](d.keys.extend(mem, 16))[0] = key
		codes[done] = uint16(d.count)
		d.count++
		d.slots[d.vacant] = uint16(d.count)
	}
}

func slotOf(x uint64) uint64 {
	x *= 0x9e3779b97f4a7c15
	return (x ^ x>>29) * 0xff51afd7ed558ccd >> 48
}

// findNumbers stores the codes of values up to the first that has none, notes its slot as vacant, and returns how many it stored.
func findNumbers[T uint32 | uint64](d *dictionaryBuilder, values []T, codes []uint16) int {
	slots, keys, mask := d.slots, memory.As[vector.View](d.keys.bytes), uint64(len(d.slots)-1)
	for i, value := range values {
		for at := slotOf(uint64(value)) & mask; ; at = (at + 1) & mask {
			code := slots[at] - 1
			if int(code) >= len(keys) {
				d.vacant = at
				return i
			}
			if keys[code].Head == uint64(value) {
				codes[i] = code
				break
			}
		}
	}
	return len(values)
}

// findWide is findNumbers for values of 16 bytes, which may be views.
func (d *dictionaryBuilder) findWide(values []vector.View, codes []uint16, areViews bool) int {
	slots, keys, mask := d.slots, memory.As[vector.View](d.keys.bytes), uint64(len(d.slots)-1)
	for i := range values {
		value := &values[i]
		var long []byte
		at := slotOf(value.Head ^ bits.RotateLeft64(value.Tail*0xff51afd7ed558ccd, 32))
		if areViews && value.Len() > vector.MaxInline {
			long = value.Bytes()
			at = xxh3.Hash(long)
		}
		for at &= mask; ; at = (at + 1) & mask {
			code := slots[at] - 1
			if int(code) >= len(keys) {
				d.vacant = at
				return i
			}
			key := &keys[code]
			if key.Head == value.Head && (long == nil && key.Tail == value.Tail || long != nil && string(d.plain.bytes[key.Tail:][:len(long)]) == string(long)) {
				codes[i] = code
				break
			}
		}
	}
	return len(values)
}

// valuesOf returns the raw forms of the values that codes stand for, each once, good until the writer's next use of its scratch.
func (d *dictionaryBuilder) valuesOf(l *leafWriter, codes []uint16) []byte {
	w, width := l.w, l.typ.Width()
	used := w.used.Resize(w.mem, d.count)
	clear(used)
	for _, code := range codes {
		used[code] = true
	}
	raws := w.distinct.Resize(w.mem, min(d.count, len(codes))*width)[:0]
	for code, key := range memory.As[vector.View](d.keys.bytes)[:d.count] {
		if !used[code] {
			continue
		}
		raws = append(raws, d.keys.bytes[16*code:][:width]...)
		if l.physical == meta.ByteArray && key.Len() > vector.MaxInline {
			memory.As[vector.View](raws[len(raws)-width:])[0] = vector.Borrow(d.plain.bytes[key.Tail:][:key.Len()])
		}
	}
	return raws
}

func (d *dictionaryBuilder) countNaNs(t types.Type, codes []uint16) (nans int64) {
	for _, code := range codes {
		if isNaN(types.Value{Type: t, Raw: d.keys.bytes[16*int(code):]}) {
			nans++
		}
	}
	return nans
}

// keyOf widens a raw form to 16 bytes. It also returns the string of a view that does not hold it.
func keyOf(raw []byte, isView bool) (key vector.View, long []byte) {
	switch len(raw) {
	case 4:
		return vector.View{Head: uint64(binary.LittleEndian.Uint32(raw))}, nil
	case 8:
		return vector.View{Head: binary.LittleEndian.Uint64(raw)}, nil
	}
	view := &memory.As[vector.View](raw)[0]
	if isView && view.Len() > vector.MaxInline {
		long = view.Bytes()
	}
	return *view, long
}
