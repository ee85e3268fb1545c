package exchange

import (
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// mix has constants of its own, so that the rows of one server still spread over its partitions.
func mix(hash, word uint64) uint64 {
	hi, lo := bits.Mul64(hash^word^0x8BB84B93962EACC9, 0xD6E8FEB86659FD93)
	hi, lo = bits.Mul64(hi^lo, 0xA0761D6478BD642F)
	return hi ^ lo
}

// mixIn adds a flat column to each row's hash, alike in every process. A NULL hashes as a zero does.
func mixIn(hashes []uint64, col *vector.Vector) {
	switch col.Type().Storage() {
	case types.StoreUint8:
		mixWords(hashes, vector.Values[uint8](col))
	case types.StoreInt32:
		mixWords(hashes, vector.Values[uint32](col))
	case types.StoreInt64:
		mixWords(hashes, vector.Values[uint64](col))
	case types.StoreInt128:
		for i, x := range vector.Values[types.Int128](col) {
			hashes[i] = mix(mix(hashes[i], uint64(x.Hi)), x.Lo)
		}
	case types.StoreFloat32:
		mixFloats(hashes, vector.Values[float32](col))
	case types.StoreFloat64:
		mixFloats(hashes, vector.Values[float64](col))
	case types.StoreView:
		views := vector.Values[vector.View](col)
		for i := range views {
			tail := views[i].Tail
			if views[i].Len() > vector.MaxInline {
				tail = xxh3.Hash(views[i].Bytes())
			}
			hashes[i] = mix(mix(hashes[i], views[i].Head), tail)
		}
	case types.StoreSpan:
		panic("exchange: an INTERVAL hashes only through its key form")
	}
}

func mixWords[T uint8 | uint32 | uint64](hashes []uint64, values []T) {
	for i, x := range values {
		hashes[i] = mix(hashes[i], uint64(x))
	}
}

func mixFloats[T float32 | float64](hashes []uint64, values []T) {
	for i, x := range values {
		hashes[i] = mix(hashes[i], types.FloatKey(float64(x)))
	}
}
