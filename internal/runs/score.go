package runs

import (
	"encoding/binary"
	"math"

	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Score gives each row of a flat column a number that is less only where the row sorts earlier under key.
// Different rows may tie, but only if one is NULL or the values are wider than eight bytes.
func Score(scores []uint64, col *vector.Vector, key Key) {
	switch col.Type().Storage() {
	case types.StoreUint8:
		scoreIntegers(scores, vector.Values[uint8](col))
	case types.StoreInt32:
		scoreIntegers(scores, vector.Values[int32](col))
	case types.StoreInt64:
		scoreIntegers(scores, vector.Values[int64](col))
	case types.StoreFloat32:
		scoreFloats(scores, vector.Values[float32](col))
	case types.StoreFloat64:
		scoreFloats(scores, vector.Values[float64](col))
	case types.StoreInt128:
		for i, x := range vector.Values[types.Int128](col) {
			if scores[i] = x.Lo ^ 1<<63; x.Hi != int64(x.Lo)>>63 {
				scores[i] = ^uint64(x.Hi >> 63)
			}
		}
	case types.StoreView:
		views := vector.Values[vector.View](col)
		for i := range views {
			var prefix [8]byte
			copy(prefix[:], views[i].Bytes())
			scores[i] = binary.BigEndian.Uint64(prefix[:])
		}
	case types.StoreSpan:
		panic("runs: an INTERVAL sorts only through its key form")
	}
	if key.Descending {
		for i := range scores {
			scores[i] = ^scores[i]
		}
	}
	if valid := col.Validity(); valid != nil {
		null := uint64(math.MaxUint64)
		if key.NullsFirst {
			null = 0
		}
		for i := range scores {
			if !valid.Has(i) {
				scores[i] = null
			}
		}
	}
}

func scoreIntegers[T uint8 | int32 | int64](scores []uint64, values []T) {
	for i, x := range values {
		scores[i] = uint64(int64(x)) ^ 1<<63
	}
}

func scoreFloats[T float32 | float64](scores []uint64, values []T) {
	for i, x := range values {
		scores[i] = types.FloatKey(float64(x))
	}
}
