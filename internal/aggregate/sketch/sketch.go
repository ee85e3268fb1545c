// Package sketch summarizes many values in few bytes: distinct counts with
// HyperLogLog and theta sketches, and quantiles with t-digests.
//
// A sketch is a byte string with no pointers, and no bytes are the empty sketch.
// A method that adds to one changes it in place and returns it. If it outgrew
// its bytes, the result is a new string of twice the room, from the arena, up to
// a bound that the parameters set. Until that bound a sketch is exact, short of
// two values sharing a 64-bit hash.
package sketch

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/spillway-db/spillway/internal/memory"
)

// split views a sketch as a header H followed by entries E.
func split[H, E any](b []byte) (*H, []E) {
	head := (*H)(unsafe.Pointer(&b[0]))
	rest := b[unsafe.Sizeof(*head):]
	return head, unsafe.Slice((*E)(unsafe.Pointer(&rest[0])), len(rest)/int(unsafe.Sizeof(*new(E))))
}

// create returns a zeroed sketch of a header H and n entries E.
func create[H, E any](n int, arena *memory.Arena) []byte {
	b := arena.Alloc(int(unsafe.Sizeof(*new(H))) + n*int(unsafe.Sizeof(*new(E))))
	clear(b)
	return b
}

// HashBytes hashes a value for a distinct count. The hash is the same in every
// process, and is never zero, which marks an empty slot.
func HashBytes(b []byte) uint64 { return max(xxh3.Hash(b), 1) }

// HashWord is HashBytes of a number's eight bytes.
func HashWord(x uint64) uint64 {
	var b [8]byte
	binary.LittleEndian.PutUint64(b[:], x)
	return HashBytes(b[:])
}

// setHead starts an open-addressed set of hashes, at most half full.
type setHead struct {
	dense uint32 // HyperLogLog registers follow instead of slots.
	count uint32
	limit uint64 // A theta sketch holds only hashes below this; zero is no limit.
}

func openSet(b []byte) (*setHead, []uint64) { return split[setHead, uint64](b) }

// find returns the slot that holds hash, or the empty one where it belongs.
func find(slots []uint64, hash uint64) *uint64 {
	// The home slot comes from a mix with the size, so that copying one set to
	// another in slot order does not pile up its hashes.
	size := uint64(len(slots))
	i, _ := bits.Mul64(bits.RotateLeft64(hash, bits.TrailingZeros64(size))*0x9e3779b97f4a7c15, size)
	for slots[i] != 0 && slots[i] != hash {
		i = (i + 1) & (size - 1)
	}
	return &slots[i]
}

// insert adds hash to the set b, unless it is new and the set has maxCount already.
func insert(b []byte, hash uint64, maxCount int, arena *memory.Arena) (_ []byte, ok bool) {
	const minSlots = 4
	if len(b) == 0 {
		b = create[setHead, uint64](minSlots, arena)
	}
	head, slots := openSet(b)
	slot := find(slots, hash)
	switch {
	case *slot == hash:
		return b, true
	case int(head.count) >= maxCount:
		return b, false
	case int(head.count) >= len(slots)/2:
		b = create[setHead, uint64](2*len(slots), arena)
		grownHead, grown := openSet(b)
		for _, h := range slots {
			if h != 0 {
				*find(grown, h) = h
			}
		}
		*grownHead = *head
		head, slot = grownHead, find(grown, hash)
	}
	*slot = hash
	head.count++
	return b, true
}
