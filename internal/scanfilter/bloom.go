package scanfilter

import (
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
	"github.com/spillway-db/spillway/internal/vector/simd"
)

// bitsPerValue gives a few false positives in a hundred, at the least.
const bitsPerValue = 12

// Bloom is a set of integers or strings that may claim a few too many. Integers
// in a narrow range get a bit each instead, which is exact and keeps their locality.
type Bloom struct {
	words []uint64
	exact bool
	least int64
}

// BloomTakes reports whether a Bloom can hold values of type t.
func BloomTakes(t types.Type) bool {
	s := t.Storage()
	return s == types.StoreInt32 || s == types.StoreInt64 || s == types.StoreView && !t.ComparesByKey()
}

// BloomBytes returns the size of a set of count values. least and most are the bounds of integers, and nil for strings.
func BloomBytes(count int64, least, most *types.Value) int64 {
	size, _ := bloomShape(count, least, most)
	return size / 8
}

func bloomShape(count int64, least, most *types.Value) (bits int64, exact bool) {
	const cachedBits = 8 << 20
	bits = int64(memory.FloorPow2(2*count*bitsPerValue, 512, 1<<40))
	if least != nil {
		if span := uint64(most.Int64() - least.Int64()); span < uint64(max(2*bits, cachedBits)) {
			return int64(span&^63) + 64, true
		}
	}
	return bits, false
}

// NewBloom returns an empty set in block, which has BloomBytes for the same arguments.
func NewBloom(block []byte, count int64, least, most *types.Value) *Bloom {
	clear(block)
	b := &Bloom{words: memory.As[uint64](block)}
	if _, b.exact = bloomShape(count, least, most); b.exact {
		b.least = least.Int64()
	}
	return b
}

// locate returns the word of a hash, and its three bits there.
func (b *Bloom) locate(hash uint64) (*uint64, uint64) {
	return &b.words[hash>>18&uint64(len(b.words)-1)], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63)
}

func hashInteger(x int64) uint64 {
	hi, lo := bits.Mul64(uint64(x)^0x2545F4914F6CDD1D, 0x9E3779B97F4A7C15)
	return hi ^ lo
}

// Add adds the values of the flat vector v. A NULL may add a zero. It is not safe for concurrent use.
func (b *Bloom) Add(v *vector.Vector) {
	switch {
	case v.HasViews():
		views := vector.Values[vector.View](v)
		for i := range views {
			word, mask := b.locate(xxh3.Hash(views[i].Bytes()))
			*word |= mask
		}
	case v.Width() == 4:
		addIntegers(b, vector.Values[int32](v))
	default:
		addIntegers(b, vector.Values[int64](v))
	}
}

func addIntegers[T int32 | int64](b *Bloom, values []T) {
	for _, value := range values {
		if !b.exact {
			word, mask := b.locate(hashInteger(int64(value)))
			*word |= mask
		} else if bit := uint64(int64(value) - b.least); bit>>6 < uint64(len(b.words)) {
			b.words[bit>>6] |= 1 << (bit & 63)
		}
	}
}

// Select fills a prefix of sel, which is as long as the flat vector v, with the rows that may be members.
func (b *Bloom) Select(sel []uint32, v *vector.Vector) []uint32 {
	n := 0
	switch {
	case v.HasViews():
		views := vector.Values[vector.View](v)
		for i := range views {
			sel[n] = uint32(i)
			if word, mask := b.locate(xxh3.Hash(views[i].Bytes())); *word&mask == mask {
				n++
			}
		}
	case v.Width() == 4:
		n = selectIntegers(b, sel, vector.Values[int32](v))
	default:
		n = selectIntegers(b, sel, vector.Values[int64](v))
	}
	if valid := v.Validity(); valid != nil {
		return valid.Keep(sel[:n])
	}
	return sel[:n]
}

func selectIntegers[T int32 | int64](b *Bloom, sel []uint32, values []T) (n int) {
	if b.exact {
		return len(simd.SelectBits(sel, values, T(b.least), b.words))
	}
	for i, value := range values {
		sel[n] = uint32(i)
		word, mask := b.locate(hashInteger(int64(value)))
		_, hit := bits.Sub64(mask&^*word, 1, 0)
		n += int(hit)
	}
	return n
}
