package keyindex

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Key stands for a primary key, and Hi is spread evenly. A primary key of up to 15 bytes
// is mapped one to one. A longer one gives 120 bits of its SHA-256.
type Key struct{ Hi, Lo uint64 }

func (k Key) less(other Key) bool { return k.Hi < other.Hi || k.Hi == other.Hi && k.Lo < other.Lo }

// Hasher makes keys. What it makes of a seed and a row is part of the format on disk.
type Hasher struct {
	Seed uint64 // Random, so that no choice of rows makes keys crowd together.

	encoded []byte
}

// mix is a bijection that spreads any bits over all.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
	x = (x ^ x>>27) * 0x94D049BB133111EB
	return x ^ x>>31
}

// Hash fills keys with those of the rows of some columns, which hold no NULL.
func (h *Hasher) Hash(keys []Key, columns []*vector.Vector) {
	if storage := columns[0].Type().Storage(); len(columns) == 1 && storage == types.StoreInt64 {
		hashIntegers(keys, vector.Values[int64](columns[0].Flat()), h.Seed)
		return
	} else if len(columns) == 1 && storage == types.StoreInt32 {
		hashIntegers(keys, vector.Values[int32](columns[0].Flat()), h.Seed)
		return
	} else if len(columns) == 1 && isText(columns[0].Type()) {
		views := vector.Values[vector.View](columns[0].Flat())
		for i := range keys {
			keys[i] = h.ofBytes(views[i].Bytes())
		}
		return
	}
	for i := range keys {
		h.encoded = h.encoded[:0]
		for _, column := range columns {
			h.encoded = types.AppendKey(h.encoded, column.Type(), column.Raw(i))
		}
		keys[i] = h.ofBytes(h.encoded)
	}
}

func isText(t types.Type) bool { return t.Storage() == types.StoreView && !t.ComparesByKey() }

func hashIntegers[T int32 | int64](keys []Key, values []T, seed uint64) {
	for i, value := range values[:len(keys)] {
		keys[i] = Key{Hi: mix(uint64(value) ^ seed)}
	}
}

func (h *Hasher) ofBytes(b []byte) Key {
	const lengthAt, long = 8, 0xFF
	var packed [16]byte
	if len(b) < len(packed) {
		copy(packed[lengthAt+1:], b[copy(packed[:lengthAt], b):])
		packed[lengthAt] = byte(len(b))
	} else {
		sum := sha256.Sum256(b)
		packed = [16]byte(sum[:16])
		packed[lengthAt] = long
	}
	lo := binary.LittleEndian.Uint64(packed[8:])
	return Key{mix(binary.LittleEndian.Uint64(packed[:]) ^ mix(lo^h.Seed)), lo}
}

// Sorter orders keys. The zero Sorter is ready.
type Sorter struct{ order, ends memory.Buffer[uint32] }

// SorterBytes is about what a Sorter pins for each key.
const SorterBytes = 8

// Sort returns the places of keys in ascending order, and those of equal keys in their own. It is good until the next call.
func (s *Sorter) Sort(keys []Key, mem *memory.Account) []uint32 {
	width := max(bits.Len(uint(len(keys)))-1, 1)
	shift := uint(64 - width)
	order, ends := s.order.Resize(mem, len(keys)), s.ends.Resize(mem, 1<<width)
	clear(ends)
	for i := range keys {
		ends[keys[i].Hi>>shift]++
	}
	var sum uint32
	for bucket, count := range ends {
		ends[bucket], sum = sum, sum+count
	}
	for i := range keys {
		end := &ends[keys[i].Hi>>shift]
		order[*end] = uint32(i)
		*end++
	}
	var start uint32
	for _, end := range ends {
		if end-start > 1 {
			sortBucket(order[start:end], keys)
		}
		start = end
	}
	return order
}

func sortBucket(places []uint32, keys []Key) {
	const few = 24 // More share a bucket only where a key repeats.
	if len(places) > few {
		slices.SortFunc(places, func(a, b uint32) int {
			return cmp.Or(cmp.Compare(keys[a].Hi, keys[b].Hi), cmp.Compare(keys[a].Lo, keys[b].Lo), cmp.Compare(a, b))
		})
		return
	}
	for i := 1; i < len(places); i++ {
		place, at := places[i], i
		for ; at > 0 && keys[place].less(keys[places[at-1]]); at-- {
			places[at] = places[at-1]
		}
		places[at] = place
	}
}
