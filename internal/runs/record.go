// Package runs sorts any number of rows in bounded memory.
//
// A row becomes a record whose key sorts bytewise. A Sorter collects records,
// sorts them by radix, and when its budget is spent writes them out as a run of
// unpinned pages. Reading merges the runs, in several passes if there are more
// than the budget can hold a page of. Several workers can share the last pass, by
// ranges of keys. The sort is stable for any one Sorter.
package runs

import (
	"bytes"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
)

// Key is one term of an order. Its column's type must not be one that ComparesByKey.
type Key struct {
	Column     int
	Descending bool
	NullsFirst bool
}

// Spec describes a sort.
type Spec struct {
	Types  []types.Type // Of the input.
	Keys   []Key
	Output []int // The input columns that are read back.
	Limit  int64 // If above zero, only that many first rows are wanted.
}

// A record is its size and its key's size as uint32s, the key, and a packed row
// of the output columns that cannot be read back from the key.
const headerSize = 8

func sizeOf(record rows.Ref) int    { return int(*rows.At[uint32](record, 0)) }
func keySizeOf(record rows.Ref) int { return int(*rows.At[uint32](record, 4)) }
func keyOf(record rows.Ref) []byte  { return record.Bytes(headerSize, keySizeOf(record)) }

// keyWord returns 8 bytes of a record's key from depth on, zero-padded, as a number that sorts as they do.
func keyWord(record rows.Ref, depth int) uint64 {
	left := keySizeOf(record) - depth
	if left <= 0 {
		return 0
	}
	word := bits.ReverseBytes64(*rows.At[uint64](record, headerSize+depth))
	return word &^ (^uint64(0) >> (8 * uint(left)))
}

// compareFrom orders two records whose keys agree before depth.
func compareFrom(a, b rows.Ref, depth int) int {
	x, y := keyOf(a), keyOf(b)
	if depth >= len(x) {
		return 0 // No key is a prefix of another.
	}
	return bytes.Compare(x[depth:], y[depth:])
}

// format says where each output column is kept.
type format struct {
	Spec
	payload []int // Input columns.
	layout  *rows.Layout
	decoded int         // How many keys must be walked to reach the last that is output.
	escaped atomic.Bool // Some string key has had bytes to escape.
}

func newFormat(spec Spec) *format {
	f := &format{Spec: spec}
	var payload []types.Type
	for _, column := range spec.Output {
		// A number's key form loses the sign of a zero.
		if key := f.keyIndex(column); key >= 0 && !spec.Types[column].IsFloating() {
			f.decoded = max(f.decoded, key+1)
		} else if !slices.Contains(f.payload, column) {
			f.payload, payload = append(f.payload, column), append(payload, spec.Types[column])
		}
	}
	if len(payload) > 0 {
		f.layout = rows.NewLayout(nil, payload, nil)
	}
	return f
}

func (f *format) keyIndex(column int) int {
	return slices.IndexFunc(f.Keys, func(key Key) bool { return key.Column == column })
}

// sizeAfter returns the size of the keys after key k, or -1 if that varies.
func (f *format) sizeAfter(k int) (size int) {
	for _, key := range f.Keys[k+1:] {
		if f.Types[key.Column].Storage() == types.StoreView {
			return -1
		}
		size += 1 + keyWidth(f.Types[key.Column])
	}
	return size
}

// Each key is a byte that places NULLs, then the value (zero for NULL) with its
// bits flipped if it descends.
func (k Key) nullByte() byte {
	if k.NullsFirst {
		return 0
	}
	return 2
}

const valueByte = 1

func (k Key) flip() uint64 {
	if k.Descending {
		return ^uint64(0)
	}
	return 0
}

// keyWidth returns the size of a fixed-width value within a key.
func keyWidth(t types.Type) int {
	if t.IsFloating() {
		return 8
	}
	return t.Width()
}
