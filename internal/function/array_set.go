package function

import (
	"bytes"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/spillway-db/spillway/internal/types"
)

// keyOf returns bytes that are equal exactly when values of type t are: raw itself, or its key after w.scratch.
func keyOf(w *sink, t types.Type, raw []byte) []byte {
	if !t.ComparesByKey() && !t.IsFloating() {
		return raw
	}
	start := len(w.scratch)
	w.scratch = types.AppendKey(w.scratch, t, raw)
	return w.scratch[start:]
}

// itemSource gives items by their place, as Items.At does.
type itemSource func(i int) (raw []byte, null bool)

// itemSet is a set of some of a row's items, without NULL. It holds only their
// places, so that it is never much larger than the items themselves.
type itemSet struct {
	w     *sink
	t     types.Type
	at    itemSource
	slots []uint32 // A place plus one, or zero.
}

func newItemSet(w *sink, t types.Type, count int, at itemSource) itemSet {
	return itemSet{w, t, at, make([]uint32, 1<<bits.Len(uint(count+count/4)))}
}

// slot returns where raw is, or where it would go.
func (s itemSet) slot(raw []byte) *uint32 {
	s.w.scratch = s.w.scratch[:0]
	key := keyOf(s.w, s.t, raw)
	kept := len(s.w.scratch)
	for h := xxh3.Hash(key); ; h++ {
		slot := &s.slots[h&uint64(len(s.slots)-1)]
		if *slot == 0 {
			return slot
		}
		other, _ := s.at(int(*slot - 1))
		if s.w.scratch = s.w.scratch[:kept]; bytes.Equal(key, keyOf(s.w, s.t, other)) {
			return slot
		}
	}
}

func (s itemSet) has(raw []byte) bool { return *s.slot(raw) != 0 }

// add reports whether item i is new and not NULL.
func (s itemSet) add(i int) bool {
	raw, null := s.at(i)
	if null {
		return false
	}
	slot := s.slot(raw)
	isNew := *slot == 0
	*slot = uint32(i + 1)
	return isNew
}

// setOfArray returns the items of argument k, and how many are distinct.
func setOfArray(w *sink, r row, k int) (set itemSet, distinct int64) {
	items := r.items(k)
	set = newItemSet(w, r.typeOf(k).Item(0), items.Len(), items.At)
	for i := range items.Len() {
		distinct += int64(bit(set.add(i)))
	}
	return set, distinct
}

func countDistinctItems(w *sink, r row) error {
	_, distinct := setOfArray(w, r, 0)
	return w.long(distinct)
}

// distinctItems takes one array or two.
func distinctItems(w *sink, r row) error {
	first, second := r.items(0), types.Items(nil)
	if r.has(1) {
		second = r.items(1)
	}
	count := first.Len() + second.Len()
	seen := newItemSet(w, r.typeOf(0).Item(0), count, func(i int) ([]byte, bool) {
		if i < first.Len() {
			return first.At(i)
		}
		return second.At(i - first.Len())
	})
	for i := range count {
		if seen.add(i) {
			w.item(seen.at(i))
		}
	}
	return nil
}

func sharedItems(w *sink, r row) error {
	items := r.items(0)
	other, _ := setOfArray(w, r, 1)
	seen := newItemSet(w, other.t, items.Len(), items.At)
	for i := range items.Len() {
		if raw, _ := items.At(i); seen.add(i) && other.has(raw) {
			w.item(raw, false)
		}
	}
	return nil
}

// anyItemOfSecond reports whether the second array has an item that is, or is not, in the first.
func anyItemOfSecond(w *sink, r row, inFirst bool) bool {
	first, _ := setOfArray(w, r, 0)
	for raw := range present(r.items(1)) {
		if first.has(raw) == inFirst {
			return true
		}
	}
	return false
}

func valuesIn(w *sink, r row) error {
	wanted := newItemSet(w, r.typeOf(1), len(r.args), func(k int) ([]byte, bool) { return r.raw(k), false })
	for k := 1; r.has(k); k++ {
		wanted.add(k)
	}
	for raw := range present(r.items(0)) {
		if wanted.has(raw) {
			w.item(raw, false)
		}
	}
	return nil
}
