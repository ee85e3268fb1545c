package aggregate

import (
	"slices"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/vector"
)

// inOrder turns a Folder whose result depends on the order of its rows into a
// Gatherer, if the call asks for an order.
func (c *call) inOrder(b *Bound, keepsNulls bool) *Bound {
	if !c.ordered {
		return b
	}
	return gathered(Gatherer{KeepsNulls: keepsNulls, New: b.newFolding}, b.Result, b.Args...)
}

// foldChunk is how many rows a Folder is given at a time by the adapters here.
const foldChunk = 256

// folding is a Collector that feeds one state of a Folder.
type folding struct {
	folder Folder
	state  []byte
	groups []rows.Ref // The state's address, foldChunk times.
	arena  memory.Arena
	slices []*vector.Vector
	flat   []*vector.Vector
	result *vector.Vector
}

func (b *Bound) newFolding(mem *memory.Account) Collector {
	size := 0
	for _, t := range b.Folder.State() {
		size += t.Width()
	}
	f := &folding{folder: b.Folder, state: mem.Must(size), arena: memory.NewArena(mem), result: vector.New(b.Result, mem)}
	f.groups = slices.Repeat([]rows.Ref{rows.RefOf(f.state)}, foldChunk)
	for _, t := range b.Args {
		f.slices, f.flat = append(f.slices, vector.New(t, mem)), append(f.flat, nil)
	}
	return f
}

func (f *folding) Begin(int64) {
	clear(f.state)
	f.arena.Reset()
}

func (f *folding) Add(args []*vector.Vector, from, to int) error {
	for ; from < to; from += foldChunk {
		count := min(foldChunk, to-from)
		for i, arg := range args {
			f.slices[i].Slice(arg, from, from+count)
			f.flat[i] = f.slices[i].Flat()
		}
		if err := f.folder.Update(f.groups[:count], 0, f.flat, &f.arena); err != nil {
			return err
		}
	}
	return nil
}

func (f *folding) End(out *vector.Vector, row int) error {
	f.result.Reset(1)
	if err := f.folder.Finish(f.groups[:1], 0, f.result); err != nil {
		return err
	}
	if f.result.IsNull(0) {
		out.SetNull(row)
	} else {
		out.SetRaw(row, f.result.Raw(0))
	}
	return nil
}
