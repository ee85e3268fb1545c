package hashagg

import (
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/vector"
)

// A slot is ten bits of its group's hash above the group's number, counted from one. Zero is empty.
const (
	numberBits = 22
	numberMask = 1<<numberBits - 1

	minGroups = 16
	minArena  = 64 << 10

	// A table of more bytes than this has left the nearer caches, and is worth prefetching.
	cachedBytes = 512 << 10
)

func saltOf(hash uint64) uint32 { return uint32(hash>>32) << numberBits }

// table is a hash table of groups. Each is a row with its key and state, and they lie end to end.
type table struct {
	layout *rows.Layout
	mem    *memory.Account
	level  int // Of the hash function.

	count, capacity int
	maxGroups       int
	maxArena        int
	inserting       bool // Many rows of the last batch began a group.
	inOrder         bool // Groups must be numbered as their keys first came. Otherwise they mostly are.

	base    rows.Ref // Group number zero, which no key has.
	slots   []uint32
	entries memory.Buffer[byte]
	slotBuf memory.Buffer[uint32]
	arena   memory.Arena // The long strings of keys and states.
	live    int          // Bytes in the arena after its last compaction.

	misses memory.Buffer[uint32]
	claims claims
	refs   memory.Buffer[rows.Ref]
	hashes memory.Buffer[uint64]
}

func newTable(layout *rows.Layout, mem *memory.Account) *table {
	return &table{layout: layout, mem: mem, arena: memory.NewArena(mem)}
}

// limit sets how far the table may grow: to about budget bytes, and at most that many groups.
func (t *table) limit(budget int64, groups int) {
	const slotBytes = 12 // On average, as the index is from a quarter to half full.
	t.maxArena = minArena
	if len(t.layout.Views()) > 0 {
		t.maxArena = max(int(budget/2), minArena)
		budget -= budget / 3
	}
	t.maxGroups = min(max(int(budget/int64(t.layout.Width+slotBytes)), minGroups), groups, numberMask-1)
}

func (t *table) far() bool { return t.count*t.layout.Width+4*len(t.slots) > cachedBytes }

// step returns how many of n rows to find and fold at once.
func (t *table) step(n int) int {
	if t.far() {
		return min(n, rows.FetchStep)
	}
	return n
}

// full reports whether there is no room for another group.
func (t *table) full() bool { return t.count >= t.maxGroups || t.overfull() }

// overfull reports whether strings have passed their limit. A lone group may, as no split would help it.
func (t *table) overfull() bool { return t.count > 1 && t.arena.Size() > t.maxArena }

// reserve makes room for n more groups, within the limit. It may move every group.
func (t *table) reserve(n int) {
	need := min(t.count+n, t.maxGroups)
	if need <= t.capacity {
		return
	}
	capacity := max(need, 2*t.capacity)
	if capacity > t.maxGroups/3 {
		capacity = t.maxGroups // The old and new groups then never take much more than the limit.
	}
	var grown memory.Buffer[byte]
	block := grown.Resize(t.mem, (capacity+1)*t.layout.Width+rows.Slack)
	if t.count > 0 {
		copy(block, t.base.Bytes(0, (t.count+1)*t.layout.Width))
	}
	t.entries.Free(t.mem)
	t.entries, t.base, t.capacity = grown, rows.RefOf(block), capacity
}

// slotsFor returns the size of an index for that many groups. A small one is made sparse, which spares it collisions and a rebuilding.
func (t *table) slotsFor(groups int) int {
	const fewGroups = 8 << 10
	if groups <= min(fewGroups, t.maxGroups/4) {
		groups *= 2
	}
	return memory.FloorPow2(int64(4*groups-1), 2*minGroups, 2<<numberBits)
}

// index makes the index at most half full with n more groups.
func (t *table) index(n int) {
	groups := min(t.count+n, t.maxGroups)
	if 2*groups <= len(t.slots) {
		return
	}
	t.slots = t.slotBuf.Resize(t.mem, t.slotsFor(groups))
	clear(t.slots)
	mask := uint64(len(t.slots) - 1)
	for from := 0; from < t.count; from += vector.MaxRows {
		_, hashes := t.hashed(from, min(from+vector.MaxRows, t.count))
		for i, hash := range hashes {
			at := hash & mask
			for t.slots[at] != 0 {
				at = (at + 1) & mask
			}
			t.slots[at] = saltOf(hash) | uint32(from+i+1)
		}
	}
}

// groups returns the groups from index from up to index to, lent until the next call.
func (t *table) groups(from, to int) []rows.Ref {
	refs, width := t.refs.Resize(t.mem, to-from), t.layout.Width
	for i := range refs {
		refs[i] = t.base + rows.Ref((from+i+1)*width)
	}
	return refs
}

// endWithin cuts a range of groups short where the strings of their states pass size bytes.
func (t *table) endWithin(from, to, size int) int {
	l := t.layout
	if t.arena.Size() <= size || len(l.Views()) == len(l.KeyViews()) {
		return to
	}
	for i, group := range t.groups(from, to) {
		if size -= l.Size(group) - l.Width; size < 0 {
			return from + max(i, 1)
		}
	}
	return to
}

// hashed is groups, with their hashes.
func (t *table) hashed(from, to int) ([]rows.Ref, []uint64) {
	groups, hashes := t.groups(from, to), t.hashes.Resize(t.mem, to-from)
	t.layout.Hash(groups, t.level, hashes)
	return groups, hashes
}

// compact drops the strings that states have replaced, once they may be most of an overfull arena.
func (t *table) compact() {
	l := t.layout
	if size := t.arena.Size(); size <= t.maxArena || size <= t.live+t.live/2 || len(l.Views()) == len(l.KeyViews()) {
		return
	}
	t.live = 0
	for n := 1; n <= t.count; n++ {
		t.live += l.Size(t.base+rows.Ref(n*l.Width)) - l.Width
	}
	if t.live > t.arena.Size()/2 {
		return
	}
	kept := memory.NewArena(t.mem)
	for n := 1; n <= t.count; n++ {
		group := t.base + rows.Ref(n*l.Width)
		adoptStrings(group, group, l.Views(), &kept)
	}
	t.arena.Free()
	t.arena = kept
}

// reset empties the table and keeps its memory.
func (t *table) reset() {
	// The next groups are likely to be as many, and a larger index would only miss the cache.
	t.slots = t.slots[:min(len(t.slots), t.slotsFor(t.count+rows.FetchStep))]
	clear(t.slots)
	t.count, t.live = 0, 0
	t.arena.Reset()
}

// free empties the table and gives its memory back.
func (t *table) free() {
	t.count, t.capacity, t.live, t.slots = 0, 0, 0, nil
	t.entries.Free(t.mem)
	t.slotBuf.Free(t.mem)
	t.arena.Free()
}
