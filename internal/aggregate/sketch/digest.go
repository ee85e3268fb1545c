package sketch

import (
	"math"
	"slices"

	"github.com/spillway-db/spillway/internal/memory"
)

// Bounds of a digest's compression.
const (
	MinCompression = 10
	MaxCompression = 10_000
)

// Digest is a merging t-digest (Dunning and Ertl, 2019). It keeps eight times
// Compression values as they are. Then it merges neighbours into at most about
// half as many centroids, which stay small near the ends of the range.
type Digest struct{ Compression int }

type digestHead struct {
	_         uint64 // The start of a state's string must not change.
	count     int64  // Entries in use.
	low, high float64
}

type centroid struct{ mean, weight float64 }

func openDigest(b []byte) (*digestHead, []centroid) { return split[digestHead, centroid](b) }

// Add adds a finite number.
func (d Digest) Add(b []byte, x float64, arena *memory.Arena) []byte {
	return d.add(b, centroid{x, 1}, x, x, arena)
}

func (d Digest) add(b []byte, c centroid, low, high float64, arena *memory.Arena) []byte {
	if len(b) == 0 {
		b = create[digestHead, centroid](2, arena)
		head, _ := openDigest(b)
		head.low, head.high = low, high
	}
	head, entries := openDigest(b)
	if full := 8 * d.Compression; int(head.count) == full {
		head.count = int64(d.compress(entries))
	} else if int(head.count) == len(entries) {
		grown := create[digestHead, centroid](min(2*len(entries), full), arena)
		copy(grown, b)
		b = grown
		head, entries = openDigest(b)
	}
	entries[head.count] = c
	head.count++
	head.low, head.high = min(head.low, low), max(head.high, high)
	return b
}

// sortCentroids sorts by mean, and returns the total weight.
func sortCentroids(entries []centroid) (total float64) {
	slices.SortFunc(entries, func(a, b centroid) int {
		switch {
		case a.mean < b.mean:
			return -1
		case a.mean > b.mean:
			return 1
		}
		return 0
	})
	for _, c := range entries {
		total += c.weight
	}
	return total
}

// compress merges entries in place and returns how many are left. A centroid may
// span one step of the angle whose sine runs from -1 to 1 over the ranks.
func (d Digest) compress(entries []centroid) (count int) {
	total, step := sortCentroids(entries), math.Pi/float64(2*d.Compression)
	var seen, limit float64
	for _, c := range entries {
		if seen+c.weight <= limit {
			last := &entries[count-1]
			last.weight += c.weight
			last.mean = Between(last.mean, c.mean, c.weight/last.weight)
		} else {
			angle := min(math.Asin(2*seen/total-1)+step, math.Pi/2)
			limit = total * (math.Sin(angle) + 1) / 2
			entries[count] = c
			count++
		}
		seen += c.weight
	}
	return count
}

// Between returns the point that share of the way from low to high.
func Between(low, high, share float64) float64 {
	if low == high || share == 0 {
		return low
	}
	if distance := high - low; !math.IsInf(distance, 0) {
		return low + distance*share
	}
	return low*(1-share) + high*share
}

// Merge adds the sketch from.
func (d Digest) Merge(b, from []byte, arena *memory.Arena) []byte {
	if len(from) > 0 {
		head, entries := openDigest(from)
		for _, c := range entries[:head.count] {
			b = d.add(b, c, head.low, head.high, arena)
		}
	}
	return b
}

// Ranks reads values from a digest by their place in order. It can be reused.
type Ranks struct {
	Count     int64
	entries   []centroid
	low, high float64
}

// Load copies a digest that is not empty.
func (r *Ranks) Load(b []byte) {
	head, entries := openDigest(b)
	r.entries, r.low, r.high = append(r.entries[:0], entries[:head.count]...), head.low, head.high
	r.Count = int64(sortCentroids(r.entries))
}

// At returns the value at a rank from 0 to Count-1, interpolating between the centroids' middles.
func (r *Ranks) At(rank float64) float64 {
	last := float64(r.Count - 1)
	if rank <= 0 {
		return r.low
	} else if rank >= last {
		return r.high
	}
	seen, leftRank, left := 0.0, 0.0, r.low
	for _, c := range r.entries {
		middle := seen + (c.weight-1)/2
		if rank < middle {
			return Between(left, c.mean, (rank-leftRank)/(middle-leftRank))
		}
		seen, leftRank, left = seen+c.weight, middle, c.mean
	}
	return Between(left, r.high, (rank-leftRank)/(last-leftRank))
}
