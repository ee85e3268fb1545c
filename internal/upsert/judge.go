package upsert

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// textWords holds the start of a comparison value that is no number. The rest of it does not count.
const textWords = 5

// deleteFlag marks a deletion. The bits below it say which comparison columns are not NULL.
const deleteFlag = 1 << consuming.MaxComparisons

// judge knows of each pending record what decides whether it wins. Its
// comparison values are words that sort as they do, and part of the format on disk.
type judge struct {
	rules *consuming.Keys
	ends  []int // Of each comparison column's words.
	words int

	compared []uint64
	flags    []uint8

	comparedRoom memory.Buffer[uint64]
	flagRoom     memory.Buffer[uint8]
	text         []byte
}

func newJudge(keys *consuming.Keys, fields []types.Field) judge {
	j := judge{rules: keys}
	for _, place := range keys.Comparison {
		if j.words++; fields[place].Type.Width() > 8 {
			j.words += textWords - 1
		}
		j.ends = append(j.ends, j.words)
	}
	return j
}

func (j *judge) bytesEach() int { return 8*j.words + 1 }

// add takes the records from first on.
func (j *judge) add(b *vector.Batch, first int, mem *memory.Account) {
	j.compared, j.flags = j.comparedRoom.Grow(mem, (first+b.Rows)*j.words), j.flagRoom.Grow(mem, first+b.Rows)
	flags, start := j.flags[first:], 0
	for row := range flags {
		flags[row] = deleteFlag - 1
	}
	for i, place := range j.rules.Comparison {
		column := b.Cols[place].Flat()
		j.putWords(j.compared[first*j.words+start:], column)
		for row, valid := 0, column.Validity(); valid != nil && row < b.Rows; row++ {
			flags[row] &^= uint8(valid.Bit(row)^1) << i
		}
		start = j.ends[i]
	}
	if j.rules.Delete >= 0 {
		markDeletions(flags, b.Cols[j.rules.Delete].Flat())
	}
}

func (j *judge) putWords(words []uint64, column *vector.Vector) {
	switch t := column.Type(); t.Storage() {
	case types.StoreUint8:
		putIntegers(words, j.words, vector.Values[uint8](column))
	case types.StoreInt32:
		putIntegers(words, j.words, vector.Values[int32](column))
	case types.StoreInt64:
		putIntegers(words, j.words, vector.Values[int64](column))
	case types.StoreFloat32:
		putFloats(words, j.words, vector.Values[float32](column))
	case types.StoreFloat64:
		putFloats(words, j.words, vector.Values[float64](column))
	default:
		for row := range column.Len() {
			var start [8 * textWords]byte
			if !column.IsNull(row) {
				j.text = types.AppendKey(j.text[:0], t, column.Raw(row))
				copy(start[:], j.text)
			}
			for i := range textWords {
				words[row*j.words+i] = binary.BigEndian.Uint64(start[8*i:])
			}
		}
	}
}

func putIntegers[T uint8 | int32 | int64](words []uint64, stride int, values []T) {
	for row, value := range values {
		words[row*stride] = uint64(value) ^ 1<<63
	}
}

func putFloats[T float32 | float64](words []uint64, stride int, values []T) {
	for row, value := range values {
		words[row*stride] = types.FloatKey(float64(value))
	}
}

// markDeletions takes true, a number that is not zero, and the texts true and 1 for deletions.
func markDeletions(flags []uint8, column *vector.Vector) {
	switch column.Type().Storage() {
	case types.StoreUint8:
		markNonzero(flags, vector.Values[uint8](column))
	case types.StoreInt32:
		markNonzero(flags, vector.Values[int32](column))
	case types.StoreInt64:
		markNonzero(flags, vector.Values[int64](column))
	default:
		views := vector.Values[vector.View](column)
		for row := range views {
			if text := views[row].Bytes(); bytes.EqualFold(text, []byte("true")) || string(text) == "1" {
				flags[row] |= deleteFlag
			}
		}
	}
}

func markNonzero[T uint8 | int32 | int64](flags []uint8, values []T) {
	for row, value := range values {
		if value != 0 {
			flags[row] |= deleteFlag
		}
	}
}

func (j *judge) deletes(record uint32) bool { return j.flags[record]&deleteFlag != 0 }

// accepts reports whether a record is behind a key's latest values in none of the columns that it has. If so, they become its own.
func (j *judge) accepts(latest []uint64, record uint32) bool {
	own, has := j.compared[int(record)*j.words:][:j.words], j.flags[record]
	if j.words == 1 && has&1 != 0 { // The usual case, without its loops.
		latest[0] = max(latest[0], own[0])
		return latest[0] == own[0]
	}
	start := 0
	for i, end := range j.ends {
		if has>>i&1 != 0 && slices.Compare(own[start:end], latest[start:end]) < 0 {
			return false
		}
		start = end
	}
	start = 0
	for i, end := range j.ends {
		if has>>i&1 != 0 {
			copy(latest[start:end], own[start:end])
		}
		start = end
	}
	return true
}
