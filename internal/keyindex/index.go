// Package keyindex maps the primary keys of one partition to a few words each.
//
// An index is a stack of immutable sorted runs, in which the newest entry of a key
// counts. Runs that are not saved yet lie in unpinned pages, and the others in files.
// Both are merged by tiers, and probed a sorted batch at a time.
//
// Keys are spread evenly, so arithmetic finds the section of a run that may hold
// one, and each section carries its own fence keys and bloom filter. Nothing stays
// in memory for a run but its size: an index pins the same few buffers however many
// keys it has. Methods fail as memory.Must does. docs/upsert.md has the format.
package keyindex

import (
	"context"
	"io"
	"slices"

	"github.com/spillway-db/spillway/internal/memory"
)

// growth is how many times the entries of its oldest input a merge must take in, so an entry is rewritten only a few times.
const growth = 3

// Entries is keys in ascending order, each once and each followed by its values.
type Entries struct {
	Words  []uint64
	Stride int // KeyWords and the number of values.
}

// KeyWords is the words at the start of an entry that are its Key.
const KeyWords = 2

// Len returns the number of entries.
func (e Entries) Len() int { return len(e.Words) / e.Stride }

// Key returns the key of entry i.
func (e Entries) Key(i int) Key { return Key{e.Words[i*e.Stride], e.Words[i*e.Stride+1]} }

// Values returns the values of entry i, to read or to change.
func (e Entries) Values(i int) []uint64 { return e.Words[i*e.Stride+KeyWords : (i+1)*e.Stride] }

// Index is for one goroutine at a time. Several indexes may share a base.
type Index struct {
	stride int
	mem    *memory.Account

	base []*Run // Somebody else's, oldest first: those in files, and then any in pages.
	own  []*Run // Newer, and in pages.

	finder
}

// New returns an index whose entries have that many values, over runs that must outlast their use by it.
func New(values int, base []*Run, mem *memory.Account) *Index {
	return &Index{stride: KeyWords + values, mem: mem, base: base}
}

// Stride returns the words of an entry.
func (x *Index) Stride() int { return x.stride }

// Find gives each entry the values that the index has for its key. It leaves the others as they are.
func (x *Index) Find(e Entries) error {
	wanted := x.wanted.Resize(x.mem, e.Len())
	for i := range wanted {
		wanted[i] = uint32(i)
	}
	for _, run := range slices.Backward(slices.Concat(x.base, x.own)) {
		var err error
		if wanted, err = x.findIn(run, e, wanted, x.mem); err != nil {
			return err
		}
	}
	return nil
}

// Put makes e the newest entries of their keys.
func (x *Index) Put(e Entries) error {
	if e.Len() == 0 {
		return nil
	}
	from := tier(x.own, int64(e.Len()))
	pages := newPaged(x.mem)
	merged, err := merge(context.Background(), x.own[from:], e, nil, pages, x.mem)
	if err != nil {
		_ = pages.Close() // It cannot fail.
		return err
	}
	merged.source = pages
	CloseAll(x.own[from:])
	x.own = append(x.own[:from], merged)
	return nil
}

// tier returns the first of the runs that should be merged with so many newer entries, or their number.
func tier(runs []*Run, entries int64) int {
	from := len(runs)
	for i, run := range slices.Backward(runs) {
		if entries += run.count; entries >= growth*run.count {
			from = i
		}
	}
	return from
}

// Freeze moves all that was put into the base, and returns that. The caller now owns all its runs.
func (x *Index) Freeze() []*Run {
	x.base, x.own = slices.Concat(x.base, x.own), nil
	return x.base
}

// Rebase replaces the base with runs that say the same.
func (x *Index) Rebase(base []*Run) { x.base = base }

// Unsaved reports whether any entry is in no file.
func (x *Index) Unsaved() bool { return len(x.own) > 0 || slices.ContainsFunc(x.base, (*Run).paged) }

// Save writes a file for Open that stands for all but the first kept runs of the base. It merges
// what no file has with the newest files, as their sizes ask. Entries that are not needed may be left out.
func (x *Index) Save(ctx context.Context, file io.Writer, needed func(values []uint64) bool) (kept int, _ error) {
	runs, unsaved := slices.Concat(x.base, x.own), int64(0)
	for kept = len(runs); kept > 0 && runs[kept-1].paged(); kept-- {
		unsaved += runs[kept-1].count
	}
	if kept = tier(runs[:kept], unsaved); kept > 0 {
		needed = nil // An older entry of the key would come to light.
	}
	merged, err := merge(ctx, runs[kept:], Entries{Stride: x.stride}, needed, file, x.mem)
	if err == nil {
		_, err = file.Write(merged.trailer())
	}
	return kept, err
}
