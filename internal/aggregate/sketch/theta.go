package sketch

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
)

// Bounds of a theta sketch's size.
const (
	MinEntries = 16
	MaxEntries = 1 << 18
)

// Theta samples the Entries smallest hashes. It is exact up to that many values,
// and then has a standard error of 1 / sqrt(Entries).
type Theta struct{ Entries int }

// Add adds a hash.
func (s Theta) Add(b []byte, hash uint64, arena *memory.Arena) []byte {
	if len(b) > 0 {
		if head, _ := openSet(b); !below(hash, head.limit) {
			return b
		}
	}
	b, ok := insert(b, hash, 2*s.Entries, arena)
	if ok {
		return b
	}
	sample := s.Sample(b)
	head, slots := openSet(b)
	clear(slots)
	for _, h := range sample.hashes {
		*find(slots, h) = h
	}
	head.count, head.limit = uint32(len(sample.hashes)), sample.limit
	return s.Add(b, hash, arena)
}

// below reports whether a hash is under a limit, where zero is no limit.
func below(hash, limit uint64) bool { return hash <= limit-1 }

func lowerLimit(a, b uint64) uint64 { return min(a-1, b-1) + 1 }

// Merge adds the sketch from.
func (s Theta) Merge(b, from []byte, arena *memory.Arena) []byte {
	if len(from) == 0 {
		return b
	}
	head, slots := openSet(from)
	return s.AddSample(b, Sample{head.limit, slots}, arena)
}

// AddSample adds the values that a sample stands for.
func (s Theta) AddSample(b []byte, from Sample, arena *memory.Arena) []byte {
	if len(b) == 0 {
		b = create[setHead, uint64](2, arena)
	}
	head, _ := openSet(b)
	head.limit = lowerLimit(head.limit, from.limit)
	for _, hash := range from.hashes {
		if hash != 0 {
			b = s.Add(b, hash, arena)
		}
	}
	return b
}

// Sample returns a copy of a sketch's content, which does not depend on the order of its values.
func (s Theta) Sample(b []byte) Sample {
	if len(b) == 0 {
		return Sample{}
	}
	head, slots := openSet(b)
	sample := Sample{head.limit, make([]uint64, 0, head.count)}
	for _, hash := range slots {
		if hash != 0 && below(hash, head.limit) {
			sample.hashes = append(sample.hashes, hash)
		}
	}
	slices.Sort(sample.hashes)
	return sample.trim(s.Entries)
}

// Sample is a finished theta sketch: all of a set's hashes below a limit, ascending.
type Sample struct {
	limit  uint64
	hashes []uint64
}

func (s Sample) trim(entries int) Sample {
	if len(s.hashes) > entries {
		return Sample{s.hashes[entries], s.hashes[:entries]}
	}
	return s
}

// Count estimates the size of the set.
func (s Sample) Count() int64 {
	if s.limit == 0 {
		return int64(len(s.hashes))
	}
	return int64(math.Round(min(float64(len(s.hashes))*0x1p64/float64(s.limit), 0x1p62)))
}

// SetOp is an operation on two sets.
type SetOp uint8

// The operations.
const (
	Union SetOp = iota
	Intersect
	Difference
)

// Combine returns the sample of s op t.
func (s Sample) Combine(op SetOp, t Sample) Sample {
	result := Sample{limit: lowerLimit(s.limit, t.limit)}
	for a, b := s.hashes, t.hashes; len(a)+len(b) > 0; {
		inA := len(b) == 0 || len(a) > 0 && a[0] <= b[0]
		inB := len(a) == 0 || len(b) > 0 && b[0] <= a[0]
		var hash uint64
		if inA {
			hash, a = a[0], a[1:]
		}
		if inB {
			hash, b = b[0], b[1:]
		}
		if below(hash, result.limit) && (op == Union || inA && inB == (op == Intersect)) {
			result.hashes = append(result.hashes, hash)
		}
	}
	return result.trim(MaxEntries)
}

// sampleMagic starts the raw form of a sample. The limit and the hashes follow.
const sampleMagic = "SPTHETA1"

// Append appends the raw form of s.
func (s Sample) Append(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(append(dst, sampleMagic...), s.limit)
	for _, hash := range s.hashes {
		dst = binary.LittleEndian.AppendUint64(dst, hash)
	}
	return dst
}

// ParseSample reads a raw form. No bytes are the empty set.
func ParseSample(raw []byte) (Sample, error) {
	if len(raw) == 0 {
		return Sample{}, nil
	}
	words, ok := bytes.CutPrefix(raw, []byte(sampleMagic))
	if !ok || len(words) < 8 || len(words)%8 != 0 || len(words)/8-1 > MaxEntries {
		return Sample{}, errNotSample
	}
	s := Sample{binary.LittleEndian.Uint64(words), make([]uint64, len(words)/8-1)}
	previous := uint64(0)
	for i := range s.hashes {
		hash := binary.LittleEndian.Uint64(words[8+8*i:])
		if hash <= previous || !below(hash, s.limit) {
			return Sample{}, errNotSample
		}
		s.hashes[i], previous = hash, hash
	}
	return s, nil
}

var errNotSample = fault.New(fault.Runtime,
	"the bytes are not a theta sketch from Spillway's distinctCountRawThetaSketch; Apache DataSketches' format is not supported")
