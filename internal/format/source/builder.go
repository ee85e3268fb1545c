package source

import (
	"encoding/binary"

	"github.com/spillway-db/spillway/internal/memory"
)

// nullItem marks a NULL among the ends of types.Items.
const nullItem = 1 << 31

// Builder assembles the raw form of one value, nested to any depth, in an
// account's memory. It fails as memory.Must does.
type Builder struct {
	Mem *memory.Account

	data    []byte
	stack   []uint32 // Where the items of the open values lie.
	dataBuf memory.Buffer[byte]
	slotBuf memory.Buffer[uint32]
}

// Mark is where an open nested value starts.
type Mark struct{ data, stack int }

// Reset starts another value.
func (b *Builder) Reset() { b.data, b.stack = b.data[:0], b.stack[:0] }

// Bytes returns what has been built, good until the next call.
func (b *Builder) Bytes() []byte { return b.data }

// Len returns the length of Bytes.
func (b *Builder) Len() int { return len(b.data) }

// Extend appends n bytes for the caller to fill.
func (b *Builder) Extend(n int) []byte {
	at := len(b.data)
	if at+n > cap(b.data) {
		b.data = b.dataBuf.Grow(b.Mem, max(at+n, 2*cap(b.data)))
		b.data = b.dataBuf.Grow(b.Mem, cap(b.data))
	}
	b.data = b.data[:at+n]
	return b.data[at:]
}

// Append appends raw bytes.
func (b *Builder) Append(raw []byte) { copy(b.Extend(len(raw)), raw) }

// Truncate keeps the first n bytes.
func (b *Builder) Truncate(n int) { b.data = b.data[:n] }

func (b *Builder) push(n int) []uint32 {
	at := len(b.stack)
	if at+n > cap(b.stack) {
		b.stack = b.slotBuf.Grow(b.Mem, max(at+n, 2*cap(b.stack)))
		b.stack = b.slotBuf.Grow(b.Mem, cap(b.stack))
	}
	b.stack = b.stack[:at+n]
	return b.stack[at:]
}

// Begin opens a value whose items come in order.
func (b *Builder) Begin() Mark { return Mark{len(b.data), len(b.stack)} }

// Item ends an item of the innermost open value. A NULL has appended nothing.
func (b *Builder) Item(m Mark, null bool) {
	end := uint32(len(b.data) - m.data)
	if null {
		end |= nullItem
	}
	b.push(1)[0] = end
}

// End closes the value that Begin opened.
func (b *Builder) End(m Mark) {
	ends := b.stack[m.stack:]
	tail := b.Extend(4*len(ends) + 4)
	for i, end := range ends {
		binary.LittleEndian.PutUint32(tail[4*i:], end)
	}
	binary.LittleEndian.PutUint32(tail[4*len(ends):], uint32(len(ends)))
	b.stack = b.stack[:m.stack]
}

// BeginFields opens a value of n items that may come in any order, or not at all.
func (b *Builder) BeginFields(n int) Mark {
	m := b.Begin()
	clear(b.push(2 * n))
	return m
}

// Field ends item i, which began when Len was from. It returns false if the item came before.
func (b *Builder) Field(m Mark, i, from int, null bool) bool {
	slot := b.stack[m.stack+2*i:][:2]
	fresh := slot[0] == 0
	if slot[0], slot[1] = uint32(from+1), uint32(len(b.data)+1); null {
		slot[1] = 0
	}
	return fresh
}

// EndFields closes the value that BeginFields opened.
func (b *Builder) EndFields(m Mark, inOrder bool) {
	size, slots := len(b.data)-m.data, b.stack[m.stack:]
	var sorted []byte
	if !inOrder {
		sorted = b.Extend(size)
	}
	end := uint32(0)
	for i := range len(slots) / 2 {
		from, to := slots[2*i], slots[2*i+1]
		if to == 0 {
			slots[i] = end | nullItem
			continue
		}
		if !inOrder {
			copy(sorted[end:], b.data[from-1:to-1])
		}
		end += to - from
		slots[i] = end
	}
	copy(b.data[m.data:], sorted)
	b.data, b.stack = b.data[:m.data+size], b.stack[:m.stack+len(slots)/2]
	b.End(m)
}
