package window

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/runs"
	"github.com/spillway-db/spillway/internal/vector"
	"github.com/spillway-db/spillway/internal/vector/simd"
)

// cutoffs is one worker's table of the N best first sort keys that it has seen
// in each partition. A row that is worse than all N cannot be among the top N.
// The table is bounded: rows of partitions that it has no room for all pass.
//
// A slot is the partition's key, its hash (zero if the slot is free), and a
// heap of N scores with the worst on top.
type cutoffs struct {
	*Window
	mem       *memory.Account
	layout    *rows.Layout
	hashAt    int
	width     int
	dropsTies bool // Any N rows of a partition will do.

	table       []byte
	mask, count int
	room        int
	strings     memory.Arena // Of the keys.
	seen, kept  int64

	stage          *rows.Stage
	keys           vector.Batch
	out            *vector.Batch
	hashes, scores memory.Buffer[uint64]
	sel            memory.Buffer[uint32]
	slots          [rows.FetchStep]rows.Ref
	flags          [rows.FetchStep]uint8
	picked         [rows.FetchStep]uint32
}

// newCutoffs returns nil unless there is a top N that is small enough.
func (r *run) newCutoffs(t *exec.Task) *cutoffs {
	const leastRoom, mostRoom, firstSlots = 32 << 10, 64 << 20, 4
	room := clamp(t.Budget/4, leastRoom, mostRoom)
	if r.TopN <= 0 || r.TopN > room/8/firstSlots {
		return nil
	}
	c := &cutoffs{
		Window: r.Window, mem: t.Mem, layout: rows.NewLayout(exec.Pick(r.Types, r.Partition), nil, nil), room: int(room),
		dropsTies: len(r.Order) == 0 && r.Calls[0].Func == plan.RowNumber,
		strings:   memory.NewArena(t.Mem), stage: rows.NewStage(t.Mem), out: vector.NewBatch(r.Types, t.Mem),
	}
	last, _ := c.layout.LastKeyWord()
	c.hashAt = last + 8
	c.width = c.hashAt + 8 + 8*int(r.TopN)
	c.resize(firstSlots)
	return c
}

func (c *cutoffs) slot(i int) rows.Ref { return rows.RefOf(c.table) + rows.Ref(i&c.mask*c.width) }

func (c *cutoffs) hashOf(slot rows.Ref) uint64 { return *rows.At[uint64](slot, c.hashAt) }

func (c *cutoffs) resize(slots int) {
	old := c.table
	c.table, c.mask = c.mem.Must(slots*c.width), slots-1
	clear(c.table)
	for rest := old; len(rest) > 0; rest = rest[c.width:] {
		if hash := c.hashOf(rows.RefOf(rest)); hash != 0 {
			i := int(hash >> 1)
			for c.hashOf(c.slot(i)) != 0 {
				i++
			}
			copy(c.slot(i).Bytes(0, c.width), rest)
		}
	}
	c.mem.Free(old)
}

// sift returns the rows of b that may be among the top N.
func (c *cutoffs) sift(b *vector.Batch) *vector.Batch {
	const trial = 1 << 20
	if c.seen > trial && c.kept > c.seen/16*15 && !c.hasRoom() {
		return b
	}
	keys := c.stage.Load(c.layout, c.keys.Pick(b, c.Partition).Cols, b.Rows)
	hashes, scores, sel := c.hashes.Resize(c.mem, b.Rows), c.scores.Resize(c.mem, b.Rows), c.sel.Resize(c.mem, b.Rows)[:0]
	c.layout.Hash(keys, 0, hashes)
	if clear(scores); len(c.Order) > 0 {
		runs.Score(scores, b.Cols[c.Order[0].Column].Flat(), c.Order[0])
	}
	for from := 0; from < b.Rows; from += rows.FetchStep {
		to := min(from+rows.FetchStep, b.Rows)
		for _, i := range c.contenders(keys[from:to], hashes[from:to], scores[from:to]) {
			if i += uint32(from); c.admit(keys[i], hashes[i], scores[i]) {
				sel = append(sel, i)
			}
		}
	}
	c.seen, c.kept = c.seen+int64(b.Rows), c.kept+int64(len(sel))
	return c.out.Select(b, sel)
}

// contenders returns the rows that are not plainly worse than all N of their partition. Most are, and this decides that without a branch.
func (c *cutoffs) contenders(keys []rows.Ref, hashes, scores []uint64) []uint32 {
	slots, flags := c.slots[:len(keys)], c.flags[:len(keys)]
	base, mask, width, hashAt := rows.RefOf(c.table), uint64(c.mask), rows.Ref(c.width), c.hashAt
	for i, hash := range hashes[:len(slots)] {
		slots[i] = base + rows.Ref(hash>>1&mask)*width
	}
	rows.Fetch(slots, hashAt+16)
	for i, hash := range hashes[:len(slots)] {
		differ := *rows.At[uint64](slots[i], hashAt) ^ (hash | 1)
		slots[i] = base + rows.Ref((hash>>1+(differ|-differ)>>63)&mask)*width
	}
	for i, slot := range slots {
		_, worse := bits.Sub64(*rows.At[uint64](slot, hashAt+8), scores[i], 0)
		flags[i] = uint8(worse^1) | uint8(^*rows.At[uint64](slot, hashAt)&1)
	}
	for _, i := range c.layout.AppendDifferent(c.picked[:0], keys, slots) {
		flags[i] = 1
	}
	return simd.SelectOnes(c.picked[:], flags)
}

// admit reports whether a row may be among the top N, and remembers its score.
func (c *cutoffs) admit(key rows.Ref, hash, score uint64) bool {
	slot := c.find(key, hash|1)
	if slot == 0 {
		return true
	}
	heap := unsafe.Slice(rows.At[uint64](slot, c.hashAt+8), c.TopN)
	if score < heap[0] {
		replaceWorst(heap, score)
		return true
	}
	return score == heap[0] && !c.dropsTies
}

// hasRoom reports whether one more partition can be added.
func (c *cutoffs) hasRoom() bool {
	size := len(c.table) + c.strings.Size()
	if 2*c.count > c.mask {
		size += len(c.table)
	}
	return size <= c.room
}

// find returns the slot of a key, adding it if there is room, or else zero.
func (c *cutoffs) find(key rows.Ref, hash uint64) rows.Ref {
	for i := int(hash >> 1); ; i++ {
		switch slot := c.slot(i); c.hashOf(slot) {
		case hash:
			if c.layout.SameKey(slot, key) {
				return slot
			}
		case 0:
			return c.add(slot, key, hash)
		}
	}
}

func (c *cutoffs) add(slot, key rows.Ref, hash uint64) rows.Ref {
	if !c.hasRoom() {
		return 0
	}
	if 2*c.count > c.mask {
		c.resize(2 * (c.mask + 1))
		return c.find(key, hash)
	}
	c.count++
	c.layout.CopyKeys(slot, []rows.Ref{key}, []uint32{0})
	for _, offset := range c.layout.KeyViews() {
		if view := rows.At[vector.View](slot, offset); view.Len() > vector.MaxInline {
			*view = vector.Borrow(append(c.strings.Alloc(view.Len())[:0], key.Long(offset)...))
		}
	}
	*rows.At[uint64](slot, c.hashAt) = hash
	for at := c.hashAt + 8; at < c.width; at += 8 {
		*rows.At[uint64](slot, at) = math.MaxUint64
	}
	return slot
}

func replaceWorst(heap []uint64, score uint64) {
	at := 0
	for child := 1; child < len(heap); at, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1] > heap[child] {
			child++
		}
		if heap[child] <= score {
			break
		}
		heap[at] = heap[child]
	}
	heap[at] = score
}
