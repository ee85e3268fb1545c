package join

import (
	"math/bits"
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/vector"
)

// A head is the address of its chain's first row. Above that is a bit for four bits
// of each row's hash, which turns most probes away without a visit to any row.
const addressMask = 1<<48 - 1

func tagOf(hash uint64) uint64 { return 1 << (48 + hash&15) }

// page is pinned build rows.
type page struct {
	rows  []byte
	count int
}

// index chains build rows, through a field in each, from an array of heads.
type index struct {
	layout *rows.Layout
	level  int // Of the hash function.
	heads  []uint64
	buffer memory.Buffer[uint64]

	// A hash's head is at its top bits, after rotating away those that chose the partition.
	rotate int
	shift  uint

	// A direct index is on one integer of a dense range. It needs no hash and no comparison.
	direct bool
	least  int64

	chained atomic.Bool // Some chain has more than one row.
}

func hashedHeads(count int64) int { return memory.FloorPow2(3*count, 256, 1<<40) }

// directHeads returns the heads of a direct index of the whole build side, or zero if that is not worth it.
func (r *run) directHeads(count int64) int {
	if len(r.Keys) != 1 || r.Keys[0].NullsEqual {
		return 0
	}
	s := r.built.ranges[0]
	if width := uint64(s.most - s.least); s.least <= s.most && width < uint64(4*count+1<<16) {
		return int(width) + 1
	}
	return 0
}

// indexBytes returns what an index of the whole build side takes.
func (r *run) indexBytes(count int64) int64 {
	heads := r.directHeads(count)
	if heads == 0 {
		heads = hashedHeads(count)
	}
	return int64(memory.BlockSize(8 * heads))
}

func (x *index) resize(mem *memory.Account, heads int) {
	x.heads, x.shift = x.buffer.Resize(mem, heads), uint(bits.LeadingZeros64(uint64(heads))+1)
	clear(x.heads)
	x.chained.Store(false)
}

func (x *index) next(row rows.Ref) rows.Ref { return *rows.At[rows.Ref](row, x.layout.StateOffset) }

// insert adds rows. Workers may insert side by side, if each has partitions of its own.
func (x *index) insert(input []rows.Ref, hashes []uint64) {
	heads, link := x.heads, x.layout.StateOffset
	var chained uint64
	if x.direct {
		narrow := x.layout.Types[0].Width() == 4
		for _, row := range input {
			if x.layout.IsNull(row, 0) {
				continue
			}
			key := *rows.At[int64](row, 0)
			if narrow {
				key = int64(*rows.At[int32](row, 0))
			}
			head := &heads[key-x.least]
			chained |= *head
			*rows.At[uint64](row, link), *head = *head, uint64(row)
		}
	} else {
		x.layout.Hash(input, x.level, hashes)
		for i, row := range input {
			head := &heads[bits.RotateLeft64(hashes[i], x.rotate)>>(x.shift&63)]
			chained |= *head
			*rows.At[uint64](row, link), *head = *head&addressMask, *head&^addressMask|tagOf(hashes[i])|uint64(row)
		}
	}
	if chained != 0 {
		x.chained.Store(true)
	}
}

// lookUp writes the rows that may have a match to active, with their chains, and returns how many there are.
func (x *index) lookUp(hashes []uint64, active []uint32, chains []rows.Ref) (n int) {
	heads, rotate, shift := x.heads, x.rotate, x.shift&63
	for i, hash := range hashes {
		chains[i] = rows.Ref(heads[bits.RotateLeft64(hash, rotate)>>shift])
	}
	for i, hash := range hashes {
		head := uint64(chains[i])
		active[n], chains[n] = uint32(i), rows.Ref(head&addressMask)
		n += int(head >> (48 + hash&15) & 1)
	}
	return n
}

// lookUpDirect is lookUp for a direct index.
func (x *index) lookUpDirect(key *vector.Vector, active []uint32, chains []rows.Ref) (n int) {
	if key.Width() == 4 {
		loadDirect(x, vector.Values[int32](key), chains)
	} else {
		loadDirect(x, vector.Values[int64](key), chains)
	}
	for i, chain := range chains[:key.Len()] {
		active[n], chains[n] = uint32(i), chain
		n += int(-uint64(chain) >> 63)
	}
	return n
}

func loadDirect[T int32 | int64](x *index, keys []T, chains []rows.Ref) {
	heads, least := x.heads, x.least
	chains = chains[:len(keys)]
	for i, key := range keys {
		chains[i] = 0
		if at := uint64(int64(key) - least); at < uint64(len(heads)) {
			chains[i] = rows.Ref(heads[at])
		}
	}
}

// Workers set and read build rows' marks without order. That is sound, because a mark only ever goes from zero to one.

//go:norace
func (x *index) isMarked(row rows.Ref) bool { return *x.mark(row) != 0 }

//go:norace
func (x *index) setMark(row rows.Ref) { *x.mark(row) = 1 }

func (x *index) mark(row rows.Ref) *byte { return rows.At[byte](row, x.layout.StateOffset+8) }
