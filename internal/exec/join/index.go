package join

import (
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/spillway-db/spillway/internal/exec"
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

	far       bool        // It has left the nearer caches.
	contended bool        // Workers may insert at one head at once. Those with partitions of their own cannot.
	chained   atomic.Bool // Some chain has more than one row.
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
	x.far = heads*(8+x.layout.Width/2) > 512<<10
	clear(x.heads)
	x.chained.Store(false)
}

// inserter is one worker's buffers for adding rows to indexes.
type inserter struct {
	task        *exec.Task
	mem         *memory.Account
	refs, heads []rows.Ref
	tags        []uint64
}

func newInserter(t *exec.Task) *inserter {
	mem := t.Mem.Child()
	size := 8 * t.BatchRows
	return &inserter{t, mem, memory.As[rows.Ref](mem.Must(size)), memory.As[rows.Ref](mem.Must(size)), memory.As[uint64](mem.Must(size))}
}

func (in *inserter) insertPage(x *index, pg page) error {
	return x.layout.EachRows(pg.rows, pg.count, in.refs, func(input []rows.Ref) error {
		input = x.locate(input, in.heads, in.tags)
		for from := 0; from < len(input); from += rows.FetchStep {
			to := min(from+rows.FetchStep, len(input))
			x.link(input[from:to], in.heads[from:to], in.tags[from:to])
		}
		return in.task.Check()
	})
}

// locate returns the rows that belong in the index, in place, and writes the address of each one's head, and its tag.
func (x *index) locate(input, heads []rows.Ref, tags []uint64) []rows.Ref {
	if !x.direct {
		x.layout.Hash(input, x.level, tags)
		for i, hash := range tags[:len(input)] {
			heads[i], tags[i] = rows.Ref(unsafe.Pointer(&x.heads[bits.RotateLeft64(hash, x.rotate)>>(x.shift&63)])), tagOf(hash)
		}
		return input
	}
	narrow, n := x.layout.Types[0].Width() == 4, 0
	for _, row := range input {
		if x.layout.IsNull(row, 0) {
			continue
		}
		key := *rows.At[int64](row, 0)
		if narrow {
			key = int64(*rows.At[int32](row, 0))
		}
		input[n], heads[n], tags[n] = row, rows.Ref(unsafe.Pointer(&x.heads[key-x.least])), 0
		n++
	}
	return input[:n]
}

// link puts each row at the front of its chain.
func (x *index) link(input, heads []rows.Ref, tags []uint64) {
	rows.Fetch(heads, 1)
	var chained uint64
	for i, row := range input {
		head := rows.At[uint64](heads[i], 0)
		old := atomic.LoadUint64(head)
		if !x.contended {
			*head = old&^addressMask | tags[i] | uint64(row)
		}
		for x.contended && !atomic.CompareAndSwapUint64(head, old, old&^addressMask|tags[i]|uint64(row)) {
			old = atomic.LoadUint64(head)
		}
		chained |= old
		*rows.At[uint64](row, x.layout.StateOffset) = old & addressMask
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
