package hashagg

import (
	"unsafe"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/vector"
)

// find writes each key's group to groups, adding those that are new. It stops
// at the first key that the table has no room for, and returns how many it did.
func (t *table) find(keys []rows.Ref, hashes []uint64, groups []rows.Ref) int {
	t.reserve(len(keys))
	t.index(len(keys))
	before, todo := t.count, t.misses.Resize(t.mem, len(keys))
	far := t.far()
	if far {
		t.prefetchSlots(hashes, groups)
	}
	if t.inserting || t.count == 0 || t.layout.KeyWidth == 0 {
		for i := range todo {
			todo[i] = uint32(i)
		}
	} else {
		// Short loops without dependent loads let the cache misses of many rows overlap.
		if t.guess(hashes, groups); far {
			rows.Fetch(groups[:len(keys)], t.layout.Width)
		}
		todo = t.layout.AppendDifferent(todo[:0], keys, groups)
	}
	if len(todo) >= minClaims && !t.inOrder && t.hasRoomFor(todo, keys) {
		todo = t.claim(todo, keys, hashes, groups)
	}
	done := t.findEach(todo, keys, hashes, groups)
	t.inserting = t.count-before > len(keys)/4
	return done
}

func (t *table) prefetchSlots(hashes []uint64, scratch []rows.Ref) {
	first, mask := rows.Ref(unsafe.Pointer(&t.slots[0])), uint64(len(t.slots)-1)
	scratch = scratch[:len(hashes)]
	for i, hash := range hashes {
		scratch[i] = first + rows.Ref(4*(hash&mask))
	}
	rows.Fetch(scratch, 1)
}

// guess writes the first group whose salt matches. Where none does, it writes
// group zero, after giving that a key that no row can have.
func (t *table) guess(hashes []uint64, groups []rows.Ref) {
	slots, mask, base, width := t.slots, uint64(len(t.slots)-1), t.base, rows.Ref(t.layout.Width)
	t.layout.SetImpossibleKey(base)
	groups = groups[:len(hashes)]
	for i, hash := range hashes {
		salt := saltOf(hash)
		hash += isOthers(slots[hash&mask], salt) // The first step is a coin toss, so it is taken without a branch.
		slot := slots[hash&mask]
		for isOthers(slot, salt) != 0 {
			hash++
			slot = slots[hash&mask]
		}
		groups[i] = base + rows.Ref(slot&numberMask)*width
	}
}

// isOthers returns one if a slot is neither empty nor has the salt, and else zero.
func isOthers(slot, salt uint32) uint64 {
	return -uint64(slot) & (numberMask - uint64(slot^salt)) >> 63
}

// minClaims is the fewest rows that repay the passes of claim.
const minClaims = 16

// claims is the buffers of claim.
type claims struct {
	makers, finders memory.Buffer[uint32]
	keys, groups    memory.Buffer[rows.Ref]
}

func (t *table) hasRoomFor(todo []uint32, keys []rows.Ref) bool {
	size := t.arena.Size()
	for _, offset := range t.layout.KeyViews() {
		for _, i := range todo {
			size += rows.At[vector.View](keys[i], offset).Len()
		}
	}
	return t.count+len(todo) <= t.maxGroups && size <= t.maxArena
}

// claim is findEach without a branch on whether a key is new. It trusts the salts, compares
// the keys afterwards, and returns the few rows whose salt was another key's.
func (t *table) claim(todo []uint32, keys []rows.Ref, hashes []uint64, groups []rows.Ref) []uint32 {
	l, c, first := t.layout, &t.claims, t.count
	numbers := c.finders.Resize(t.mem, len(todo))
	t.count = int(claimSlots(t.slots, uint32(t.count), todo, hashes, numbers))

	makers, made, base, width := c.makers.Resize(t.mem, len(todo)), 0, t.base, rows.Ref(l.Width)
	finders := numbers
	for j, i := range todo {
		number := numbers[j]
		groups[i], makers[made], finders[j-made] = base+rows.Ref(number)*width, i, i
		made += int(uint64(first+made-int(number)) >> 63)
	}
	makers, finders = makers[:made], finders[:len(todo)-made]

	theirKeys, theirGroups := c.keys.Resize(t.mem, len(finders)), c.groups.Resize(t.mem, len(finders))
	for j, i := range finders {
		theirKeys[j], theirGroups[j] = keys[i], groups[i]
	}
	if t.far() {
		rows.Fetch(theirGroups, l.Width)
	}

	fresh := base + rows.Ref(first+1)*width
	clear(fresh.Bytes(0, made*l.Width))
	l.CopyKeys(fresh, keys, makers)
	if offsets := l.KeyViews(); len(offsets) > 0 {
		for _, i := range makers {
			adoptStrings(groups[i], keys[i], offsets, &t.arena)
		}
	}

	todo = l.AppendDifferent(todo[:0], theirKeys, theirGroups)
	for n, j := range todo {
		todo[n] = finders[j]
	}
	return todo
}

// claimSlots writes for each row the number in the first slot that has its salt, or
// else gives it an empty slot and the next number after count. It returns the last number given.
func claimSlots(slots []uint32, count uint32, todo []uint32, hashes []uint64, numbers []uint32) uint32 {
	mask := uint64(len(slots) - 1)
	numbers = numbers[:len(todo)]
	for j, i := range todo {
		hash := hashes[i]
		salt := saltOf(hash)
		hash += isOthers(slots[hash&mask], salt)
		for isOthers(slots[hash&mask], salt) != 0 {
			hash++
		}
		slot := slots[hash&mask]
		empty := uint32((int64(slot) - 1) >> 63)
		count -= empty
		slot |= (salt | count) & empty
		slots[hash&mask], numbers[j] = slot, slot&numberMask
	}
	return count
}

func (t *table) findEach(todo []uint32, keys []rows.Ref, hashes []uint64, groups []rows.Ref) int {
	l, slots, mask, width := t.layout, t.slots, uint64(len(t.slots)-1), t.layout.Width
	cleared := t.count
	for n, i := range todo {
		key, salt := keys[i], saltOf(hashes[i])
		for at := hashes[i] & mask; ; at = (at + 1) & mask {
			if slot := slots[at]; slot != 0 {
				group := t.base + rows.Ref(int(slot&numberMask)*width)
				if slot&^numberMask != salt || !l.SameKey(key, group) {
					continue
				}
				groups[i] = group
				break
			}
			if t.full() {
				return int(i)
			}
			t.count++
			group := t.base + rows.Ref(t.count*width)
			if t.count > cleared {
				more := min(len(todo)-n, t.capacity-cleared, 256)
				clear(group.Bytes(0, more*width))
				cleared += more
			}
			l.CopyKeys(group, keys, todo[n:n+1])
			if len(l.KeyViews()) > 0 {
				adoptStrings(group, key, l.KeyViews(), &t.arena)
			}
			slots[at], groups[i] = salt|uint32(t.count), group
			break
		}
	}
	return len(keys)
}

// adoptStrings points the long strings of row at copies, in arena, of those of from.
func adoptStrings(row, from rows.Ref, offsets []int, arena *memory.Arena) {
	for _, offset := range offsets {
		if view := rows.At[vector.View](row, offset); view.Len() > vector.MaxInline {
			kept := arena.Alloc(view.Len())
			rows.CopyLong(rows.RefOf(kept), from, offset)
			view.Tail = uint64(rows.RefOf(kept))
		}
	}
}
