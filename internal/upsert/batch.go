package upsert

import (
	"github.com/spillway-db/spillway/internal/keyindex"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/vector"
)

// batch gathers the keys of some rows for one probe of the index.
type batch struct {
	hasher keyindex.Hasher
	stride int

	keys  []keyindex.Key
	order []uint32 // The rows by key, after sort.

	keyRoom memory.Buffer[keyindex.Key]
	words   memory.Buffer[uint64]
	sorter  keyindex.Sorter
}

// batchBytes is what a batch and its probe pin for each row.
func batchBytes(stride int) int { return 16 + keyindex.SorterBytes + 8*stride + keyindex.FindBytes }

func (b *batch) len() int { return len(b.keys) }

// add takes rows of the key's columns.
func (b *batch) add(rows *vector.Batch, mem *memory.Account) {
	before := len(b.keys)
	b.keys = b.keyRoom.Grow(mem, before+rows.Rows)
	b.hasher.Hash(b.keys[before:], rows.Cols)
}

// sort returns an entry for each different key, with values that are zero.
func (b *batch) sort(mem *memory.Account) keyindex.Entries {
	b.order = b.sorter.Sort(b.keys, mem)
	words, end := b.words.Resize(mem, len(b.keys)*b.stride), 0
	clear(words)
	for i, row := range b.order {
		if key := b.keys[row]; i == 0 || key != b.keys[b.order[i-1]] {
			words[end], words[end+1] = key.Hi, key.Lo
			end += b.stride
		}
	}
	return keyindex.Entries{Words: words[:end], Stride: b.stride}
}
