package segment

import (
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Frequent values are sought among all of a group's first rows, and then one row in each stride.
const (
	unsampledRows = 1024
	sampleStride  = 64
)

// tally is what an encoder has seen of one column in its row group. It holds no pointers, and starts as zeros.
type tally struct {
	rows, nulls, bytes int64

	registers registers             // In use once more than maxListed hashes...
	slots     [4 * maxListed]uint32 // ...have had their upper halves put in this open-addressed set.
	listed    int

	random     uint64
	candidates [16][4]candidate
}

// candidate is a value that may be frequent. Others of its bucket wear down its votes, and then take its place.
type candidate struct {
	hash        uint64
	votes, rows int32
	size        uint8
	raw         [maxFrequentBytes]byte
}

// isTallied reports whether equal values of t have equal raw forms, or nearly always do.
func isTallied(t types.Type) bool { return !t.ComparesByKey() }

// The hashes are part of the format on disk: sketches of other hashes would not merge with those in manifests.

func hashWord(x uint64) uint64 {
	x = (x ^ 0x9e3779b97f4a7c15) * 0xff51afd7ed558ccd
	x = (x ^ x>>32) * 0xc4ceb9fe1a85ec53
	return (x ^ x>>29) * 0xbf58476d1ce4e5b9
}

func hashWords[T uint8 | uint32 | uint64](hashes []uint64, values []T) {
	for i, x := range values[:len(hashes)] {
		hashes[i] = hashWord(uint64(x))
	}
}

// hashWide hashes values of 16 bytes, and if they are views, returns the length of their strings.
func hashWide(hashes []uint64, values []vector.View, areViews bool) (bytes int64) {
	for i := range hashes {
		v := &values[i]
		if bytes += int64(v.Len()); areViews && v.Len() > vector.MaxInline {
			hashes[i] = xxh3.Hash(v.Bytes())
		} else {
			hashes[i] = hashWord(v.Head ^ bits.RotateLeft64(v.Tail*0x94d049bb133111eb, 32))
		}
	}
	return bytes
}

func (t *tally) add(v *vector.Vector) {
	v = v.Flat()
	if v.Type().IsFloating() { // Zeros and NaNs have several forms, so no count of them is exact.
		t.listed = maxListed + 1
	}
	var buffer [4 * sampleStride]uint64
	for from := 0; from < v.Len(); from += len(buffer) {
		hashes := buffer[:min(len(buffer), v.Len()-from)]
		t.hash(hashes, v, from)
		t.sample(hashes, v, from)
		t.rows += int64(len(hashes))
		if valid := v.Validity(); valid != nil {
			n := 0
			for i, hash := range hashes {
				hashes[n] = hash
				n += int(valid.Bit(from + i))
			}
			t.nulls, hashes = t.nulls+int64(len(hashes)-n), hashes[:n]
		}
		for _, hash := range t.list(hashes) {
			t.registers.record(hash)
		}
	}
}

func (t *tally) hash(hashes []uint64, v *vector.Vector, from int) {
	switch v.Width() {
	case 1:
		hashWords(hashes, vector.Values[uint8](v)[from:])
	case 4:
		hashWords(hashes, vector.Values[uint32](v)[from:])
	case 8:
		hashWords(hashes, vector.Values[uint64](v)[from:])
	default:
		t.bytes += hashWide(hashes, vector.Values[vector.View](v)[from:], v.HasViews())
	}
}

// list puts hashes in the set, and returns those that came once it was full.
func (t *tally) list(hashes []uint64) (rest []uint64) {
	if t.listed > maxListed {
		return hashes
	}
	for i, hash := range hashes {
		half := max(uint32(hash>>32), 1)
		at := uint8(half)
		for t.slots[at] != half && t.slots[at] != 0 {
			at++
		}
		if t.slots[at] == 0 {
			t.slots[at] = half
			if t.listed++; t.listed > maxListed {
				return hashes[i+1:]
			}
		}
	}
	return nil
}

func (t *tally) sample(hashes []uint64, v *vector.Vector, from int) {
	stride := sampleStride
	if t.rows < unsampledRows {
		stride = 1
	}
	for start := 0; start < len(hashes); start += stride {
		// A random row of the stride, so that data with a period is not misjudged.
		t.random = t.random*6364136223846793005 + 1442695040888963407
		weight := min(stride, len(hashes)-start)
		if i := start + int(t.random>>32*uint64(weight)>>32); !v.IsNull(from + i) {
			t.vote(hashes[i], v.Raw(from+i), int32(weight))
		}
	}
}

func (t *tally) vote(hash uint64, raw []byte, weight int32) {
	if len(raw) > maxFrequentBytes {
		return
	}
	bucket := &t.candidates[hash>>32%uint64(len(t.candidates))]
	weakest := &bucket[0]
	for i := range bucket {
		if c := &bucket[i]; c.hash == hash && c.rows > 0 {
			c.votes, c.rows = c.votes+weight, c.rows+weight
			return
		} else if c.votes < weakest.votes {
			weakest = c
		}
	}
	if weakest.votes -= weight; weakest.votes < 0 {
		weakest.hash, weakest.votes, weakest.rows = hash, -weakest.votes, weight
		weakest.size = uint8(copy(weakest.raw[:], raw))
	}
}

// total is the tallies of one column over a segment's row groups.
type total struct {
	Sketches
	nulls, bytes int64
}

// take adds t to the total, and empties it.
func (m *total) take(t *tally) {
	m.rows, m.nulls, m.bytes = m.rows+t.rows, m.nulls+t.nulls, m.bytes+t.bytes
	if t.listed > maxListed {
		m.inexact, m.listed = true, nil
	}
	for _, half := range t.slots {
		if half != 0 {
			m.addListed(half)
		}
	}
	for i, rank := range t.registers {
		m.registers[i] = max(m.registers[i], rank)
	}
	for b := range t.candidates {
		for _, c := range t.candidates[b] {
			if int64(c.rows) > t.rows/(2*rarestFrequent) {
				m.addFrequent(c.raw[:c.size], int64(c.rows))
			}
		}
	}
	*t = tally{}
}

// sketchOf returns the sketch of rows that all hold one value.
func sketchOf(value types.Value, rows int64) []byte {
	v := vector.New(value.Type, nil)
	v.SetConstant(value, 1)
	var one tally
	var all total
	one.add(v)
	all.take(&one)
	all.rows = rows
	for raw := range all.candidates {
		all.candidates[raw] = rows
	}
	return all.encode()
}
