package rows

import "unsafe"

// Ref is the address of a row, or of a field in one. It keeps nothing alive: it
// is good while the block that it points into stays pinned.
type Ref uintptr

// RefOf returns the address of the start of block, which came from an account.
func RefOf(block []byte) Ref { return Ref(unsafe.Pointer(unsafe.SliceData(block))) }

// At returns the T at offset bytes past r. Fields are not aligned.
//
//go:nocheckptr
func At[T any](r Ref, offset int) *T { return (*T)(unsafe.Add(nil, uintptr(r)+uintptr(offset))) }

// Bytes returns the n bytes at offset bytes past r.
func (r Ref) Bytes(offset, n int) []byte { return unsafe.Slice(At[byte](r, offset), n) }

// FetchStep is how many scattered rows to Fetch and then use. Of many more, the
// first would have left the nearer caches, and the TLB, before their turn.
const FetchStep = 256

// Fetch brings the first and the last of size bytes at each address into the cache. It loads them, in
// a loop so short that the misses overlap, because a busy processor drops prefetches. Its result means nothing.
//
//go:noinline
//go:norace
func Fetch(refs []Ref, size int) (sum byte) {
	for _, r := range refs {
		sum += *At[byte](r, 0) + *At[byte](r, size-1)
	}
	return sum
}
