package memory

import "unsafe"

// abort carries a failed allocation up the stack, past loops that have no error path.
type abort struct{ err error }

// Must is Alloc for kernels: on failure it panics, and Catch turns that back
// into the error. The pipeline driver catches for everything that it runs.
func (a *Account) Must(n int) []byte {
	b, err := a.Alloc(n)
	if err != nil {
		panic(abort{err})
	}
	return b
}

// Catch, when deferred, stores in *err the failure of a Must below it.
func Catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case abort:
		*err = cause.err
	default:
		panic(cause)
	}
}

// As views b as a slice of T, which must hold no pointers.
func As[T any](b []byte) []T {
	size := int(unsafe.Sizeof(*new(T)))
	if cap(b) < size {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), cap(b)/size)[:len(b)/size]
}

// Buffer is a reusable slice of pointer-free T in an account's memory. Its
// methods fail as Must does. The zero Buffer is empty.
type Buffer[T any] struct {
	block []byte
}

// Resize returns the buffer with n elements of arbitrary content.
func (b *Buffer[T]) Resize(mem *Account, n int) []T {
	size := n * int(unsafe.Sizeof(*new(T)))
	if size > cap(b.block) {
		b.Free(mem)
		b.block = mem.Must(size)
	}
	b.block = b.block[:size]
	return As[T](b.block)
}

// Grow returns the buffer with n elements, keeping those that it had.
func (b *Buffer[T]) Grow(mem *Account, n int) []T {
	size := n * int(unsafe.Sizeof(*new(T)))
	if size > cap(b.block) {
		grown := mem.Must(max(size, cap(b.block)*3/2))
		copy(grown, b.block)
		mem.Free(b.block)
		b.block = grown
	}
	b.block = b.block[:size]
	return As[T](b.block)
}

// Size returns the bytes that the buffer holds.
func (b *Buffer[T]) Size() int { return cap(b.block) }

// Free empties the buffer and gives its memory back.
func (b *Buffer[T]) Free(mem *Account) {
	mem.Free(b.block)
	b.block = nil
}

// Arena lends byte strings that all die together. It fails as Must does.
type Arena struct {
	mem    *Account
	chunks [][]byte
	free   []byte // The rest of the last chunk.
	size   int
}

// NewArena returns an empty arena in mem.
func NewArena(mem *Account) Arena { return Arena{mem: mem} }

// Alloc returns n bytes of arbitrary content and alignment, good until Reset.
func (a *Arena) Alloc(n int) []byte { return a.AllocSpare(n, 0) }

// AllocSpare is Alloc, followed by spare bytes that may be read, and written until the next Alloc.
func (a *Arena) AllocSpare(n, spare int) []byte {
	if n+spare > len(a.free) {
		a.grow(n + spare)
	}
	b := a.free[:n:n]
	a.free = a.free[n:]
	return b
}

func (a *Arena) grow(n int) {
	const minChunk, maxChunk = 1 << 10, 128 << 10
	chunk := a.mem.Must(max(n, min(max(a.size, minChunk), maxChunk)))
	a.free = chunk[:cap(chunk)]
	a.chunks = append(a.chunks, chunk)
	a.size += cap(chunk)
}

// Size returns the bytes that the arena holds, lent or not.
func (a *Arena) Size() int { return a.size }

// Used returns the bytes lent since Reset, with the gaps between them.
func (a *Arena) Used() int { return a.size - len(a.free) }

// Reset takes back all that was lent. It keeps one chunk, unless that is large.
func (a *Arena) Reset() {
	const maxKept = 128 << 10
	var kept []byte
	if last := len(a.chunks) - 1; last >= 0 && cap(a.chunks[last]) <= maxKept {
		kept, a.chunks = a.chunks[last], a.chunks[:last]
	}
	a.Free()
	if kept != nil {
		a.chunks, a.free, a.size = append(a.chunks, kept), kept[:cap(kept)], cap(kept)
	}
}

// Free takes back all that was lent, and gives the memory back.
func (a *Arena) Free() {
	for _, chunk := range a.chunks {
		a.mem.Free(chunk)
	}
	clear(a.chunks)
	a.chunks, a.free, a.size = a.chunks[:0], nil, 0
}
