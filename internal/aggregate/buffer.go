package aggregate

import (
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

func gathered(g Gatherer, result types.Type, args ...types.Type) *Bound {
	return &Bound{Args: args, Result: result, Gatherer: &g}
}

// keptValue is a collector's copy of a raw form. A long one lies in its account.
type keptValue struct {
	raw   []byte
	short [16]byte
	long  memory.Buffer[byte]
}

func (k *keptValue) set(raw []byte, mem *memory.Account) {
	if len(raw) <= len(k.short) {
		k.raw = k.short[:len(raw)]
	} else {
		k.raw = k.long.Resize(mem, len(raw))
	}
	copy(k.raw, raw)
}

// pile is a slice that grows in an account.
type pile[T any] struct {
	items  []T
	buffer memory.Buffer[T]
}

// extend adds n items of arbitrary content, and returns them.
func (p *pile[T]) extend(mem *memory.Account, n int) []T {
	used := len(p.items)
	if used+n > cap(p.items) {
		p.buffer.Grow(mem, used) // Tells the buffer how much to keep.
		p.items = p.buffer.Grow(mem, used+n)
	}
	p.items = p.items[:used+n]
	return p.items[used:]
}

// reset empties the pile, and gives back the memory that one large group took.
func (p *pile[T]) reset(mem *memory.Account) {
	const maxKept = 256 << 10
	if p.items = p.items[:0]; p.buffer.Size() > maxKept {
		p.buffer.Free(mem)
		p.items = nil
	}
}

var errTooLarge = fault.New(fault.ResourceLimit, "an aggregate's result is larger than the limit of %d bytes for one value", types.MaxValueBytes)

// listBuffer builds one nested value after another in an account.
type listBuffer struct {
	mem  *memory.Account
	data pile[byte]
	ends pile[uint32] // Of each item in data, with nullEnd set for a NULL.
}

const nullEnd = 1 << 31

func (l *listBuffer) count() int { return len(l.ends.items) }

func (l *listBuffer) add(raw []byte, null bool) error {
	flag := uint32(0)
	if null {
		raw, flag = nil, nullEnd
	}
	if types.ItemsSize(l.count()+1, len(l.data.items)+len(raw)) > types.MaxValueBytes {
		return errTooLarge
	}
	copy(l.data.extend(l.mem, len(raw)), raw)
	l.ends.extend(l.mem, 1)[0] = uint32(len(l.data.items)) | flag
	return nil
}

func (l *listBuffer) at(i int) (raw []byte, null bool) {
	start, end := uint32(0), l.ends.items[i]
	if i > 0 {
		start = l.ends.items[i-1] &^ nullEnd
	}
	return l.data.items[start : end&^nullEnd], end&nullEnd != 0
}

func (l *listBuffer) reset() {
	l.data.reset(l.mem)
	l.ends.reset(l.mem)
}

// finish moves the items to a row of out, which is NULL if there are none.
func (l *listBuffer) finish(out *vector.Vector, row int) { l.finishAs(out, row, false) }

func (l *listBuffer) finishAs(out *vector.Vector, row int, reversed bool) {
	count := l.count()
	if count == 0 {
		out.SetNull(row)
		return
	}
	value := out.Alloc(types.ItemsSize(count, len(l.data.items)))
	w := types.WriteItems(value, count)
	for i := range count {
		if reversed {
			i = count - 1 - i
		}
		w.Add(l.at(i))
	}
	vector.Values[vector.View](out)[row] = vector.Borrow(value)
	l.reset()
}
