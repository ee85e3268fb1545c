package hashagg

import (
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
)

// An ordinal is a number as a uint64 that sorts as it does. NaN is the largest, and -0.0 comes just before 0.0.

const signBit = 1 << 63

// toOrdinals reads the number of type t that is at offset in each row.
func toOrdinals(ordinals []uint64, input []rows.Ref, offset int, t types.Type) {
	switch t.Storage() {
	case types.StoreInt32:
		integerOrdinals[int32](ordinals, input, offset)
	case types.StoreInt64:
		integerOrdinals[int64](ordinals, input, offset)
	case types.StoreFloat32:
		floatOrdinals[float32](ordinals, input, offset)
	default:
		floatOrdinals[float64](ordinals, input, offset)
	}
}

func integerOrdinals[T int32 | int64](ordinals []uint64, input []rows.Ref, offset int) {
	for i, row := range input[:len(ordinals)] {
		ordinals[i] = uint64(*rows.At[T](row, offset)) ^ signBit
	}
}

func floatOrdinals[T float32 | float64](ordinals []uint64, input []rows.Ref, offset int) {
	nan := math.Float64bits(math.NaN())
	for i, row := range input[:len(ordinals)] {
		x := *rows.At[T](row, offset)
		word := math.Float64bits(float64(x))
		if x != x {
			word = nan
		}
		ordinals[i] = word ^ (uint64(int64(word)>>63) | signBit)
	}
}

// fromOrdinal returns the raw form of a value of type t, in the low bytes of a word.
func fromOrdinal(ordinal uint64, t types.Type) int64 {
	if !t.IsFloating() {
		return int64(ordinal ^ signBit)
	}
	word := ordinal ^ (uint64(int64(^ordinal)>>63) | signBit)
	if t.Storage() == types.StoreFloat32 {
		return int64(math.Float32bits(float32(math.Float64frombits(word))))
	}
	return int64(word)
}

// selectNth moves to place n the value that sorting would, with none larger before it and none smaller after.
func selectNth(values []uint64, n int) {
	for n > 0 {
		pivot := choosePivot(values)
		split := partitionBelow(values, pivot)
		if split == 0 { // The pivot is the least, so split those that equal it off.
			if split = partitionBelow(values, pivot+1); n < split || pivot == math.MaxUint64 {
				return
			}
		}
		if n < split {
			values = values[:split]
		} else {
			values, n = values[split:], n-split
		}
	}
	least, at := values[0], 0
	for i, x := range values {
		if x < least {
			least, at = x, i
		}
	}
	values[0], values[at] = least, values[0]
}

// choosePivot samples a long list at random, so that no order of the input is slow.
func choosePivot(values []uint64) uint64 {
	n := len(values)
	a, b, c := values[0], values[n/2], values[n-1]
	if n > 64 {
		a, b, c = values[rand.IntN(n)], values[rand.IntN(n)], values[rand.IntN(n)]
	}
	return max(min(a, b), min(max(a, b), c))
}

// partitionBelow moves the values below pivot to the front, without a branch, and returns how many they are.
func partitionBelow(values []uint64, pivot uint64) (n int) {
	for i, x := range values {
		values[i] = values[n]
		values[n] = x
		_, below := bits.Sub64(x, pivot, 0)
		n += int(below)
	}
	return n
}
