package sketch

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/spillway-db/spillway/internal/memory"
)

// Bounds of an HLL's parameters.
const (
	MinLog2m = 4
	MaxLog2m = 18
	MaxExact = 1 << 18
)

// HLL counts up to Exact values exactly, and more with 2^Log2m HyperLogLog
// registers, to a standard error of 1.04 / sqrt(2^Log2m).
type HLL struct{ Log2m, Exact int }

// Add adds a hash.
func (s HLL) Add(b []byte, hash uint64, arena *memory.Arena) []byte {
	if !isDense(b) {
		var ok bool
		if b, ok = insert(b, hash, s.Exact, arena); ok {
			return b
		}
		b = s.densify(b, arena)
	}
	s.record(registersOf(b), hash)
	return b
}

// TryAdd is a quicker Add that works once the sketch has its registers.
func (s HLL) TryAdd(b []byte, hash uint64) bool {
	if !isDense(b) {
		return false
	}
	s.record(registersOf(b), hash)
	return true
}

func isDense(b []byte) bool { return len(b) > 0 && b[0] != 0 }

func registersOf(b []byte) []byte { return b[unsafe.Sizeof(setHead{}):] }

func (s HLL) record(registers []byte, hash uint64) {
	rank := uint8(min(bits.LeadingZeros64(hash<<s.Log2m), 64-s.Log2m) + 1)
	if r := &registers[hash>>(64-s.Log2m)]; rank > *r {
		*r = rank
	}
}

func (s HLL) densify(set []byte, arena *memory.Arena) []byte {
	b := create[setHead, byte](1<<s.Log2m, arena)
	head, registers := split[setHead, byte](b)
	head.dense = 1
	for _, hash := range slotsOf(set) {
		if hash != 0 {
			s.record(registers, hash)
		}
	}
	return b
}

func slotsOf(set []byte) []uint64 {
	if len(set) == 0 {
		return nil
	}
	_, slots := openSet(set)
	return slots
}

// Merge adds the sketch from.
func (s HLL) Merge(b, from []byte, arena *memory.Arena) []byte {
	if !isDense(from) {
		for _, hash := range slotsOf(from) {
			if hash != 0 {
				b = s.Add(b, hash, arena)
			}
		}
		return b
	}
	if !isDense(b) {
		b = s.densify(b, arena)
	}
	registers := registersOf(b)
	for i, rank := range registersOf(from) {
		registers[i] = max(registers[i], rank)
	}
	return b
}

// Count returns the number of different hashes.
func (s HLL) Count(b []byte) int64 {
	if len(b) == 0 {
		return 0
	}
	if head, _ := openSet(b); head.dense == 0 {
		return int64(head.count)
	}
	return max(CountRegisters(registersOf(b)), int64(s.Exact)+1)
}

// CountRegisters returns how many different hashes HyperLogLog registers have seen. It estimates as in
// Ertl, "New cardinality estimation algorithms for HyperLogLog sketches" (2017), which needs no table of biases.
func CountRegisters(registers []byte) int64 {
	var ranks [66]float64
	for _, rank := range registers {
		ranks[rank]++
	}
	m, z := float64(len(registers)), 0.0
	if ranks[0] == m {
		return 0
	}
	for rank := len(ranks) - 1; rank > 0; rank-- {
		z = (z + ranks[rank]) / 2
	}
	// The empty registers weigh x + x^2 + 2x^4 + 4x^8 + ..., where x is their share.
	x := ranks[0] / m
	z += m * x
	for weight := 1.0; x > 1e-18; weight *= 2 {
		x *= x
		z += m * x * weight
	}
	return int64(min(math.Round(m*m/(2*math.Ln2*z)), 1<<62))
}
