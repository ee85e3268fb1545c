package parquet

import (
	"context"
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/format/parquet/meta"
	"github.com/spillway-db/spillway/internal/memory"
)

// About what a storedFile takes on the Go heap for each column and each chunk, beside copies of its footer's bytes.
const (
	storedLeafBytes  = 1 << 10
	storedChunkBytes = 512
)

// storedFile is what queries share, through the governor's cache, about a file that never changes.
type storedFile struct {
	*table
	name   string
	chunks []atomic.Pointer[storedChunk] // By row group and then leaf; nil until a query needs it.
}

type storedChunk struct {
	meta.Chunk // Without Min and Max.
	bounds     format.Bounds
	// The cache's entries of its decoded values and of its bloom filter.
	values, filter storedPart
}

// storedPart is a part of a file that is cached once a second query wants it. The first may be the process's only one.
type storedPart struct {
	key    memory.CacheKey
	wanted atomic.Uint64 // The last query that did.
}

// find returns the part's entry, pinned in mem: one with a Value, or a new one for about size bytes, or nil.
func (p *storedPart) find(mem *memory.Account, size int64) *memory.Cached {
	before := p.wanted.Swap(mem.Tick())
	if entry := mem.FindCached(p.key); entry != nil || before == 0 || before == mem.Tick() {
		return entry
	}
	return mem.NewCached(p.key, 0, size, before)
}

// openStored returns a file's footer, and the cache's entry that holds it, pinned in mem, if there is room for one.
func openStored(name string, locate func() (string, error), mem *memory.Account) (*storedFile, *memory.Cached, error) {
	key := memory.CacheKey{Name: name}
	if entry := mem.FindCached(key); entry != nil {
		return entry.Value.(*storedFile), entry, nil
	}
	path, err := locate()
	if err != nil {
		return nil, nil, err
	}
	opened, err := Open([]string{path}, nil)
	if err != nil {
		return nil, nil, err
	}
	t := opened.(*table)
	leaves := len(t.first.schema.leaves)
	f := &storedFile{table: t, name: name, chunks: make([]atomic.Pointer[storedChunk], leaves*len(t.groups))}
	size := int64(leaves*storedLeafBytes+len(f.chunks)*storedChunkBytes) + t.first.Size - t.first.dataEnd
	entry := mem.NewCached(key, size, 0, mem.Tick())
	if entry != nil {
		entry.Value = f
		mem.KeepCached(entry)
	}
	return f, entry, nil
}

// storedChunk returns where the chunk of a leaf in the reader's row group is kept.
func (r *reader) storedChunk(leaf int) (_ *atomic.Pointer[storedChunk], place int) {
	place = r.group*len(r.byLeaf) + leaf
	return &r.stored.chunks[place], place
}

// recallChunks is readChunks without the file, and reports whether it could.
func (r *reader) recallChunks() bool {
	for column, chunks := range r.chunks {
		for k := range chunks {
			slot, _ := r.storedChunk(r.node(column).from + k)
			known := slot.Load()
			if known == nil {
				return false
			}
			chunks[k] = known.Chunk
		}
	}
	return true
}

// rememberChunks shares what readChunks found.
func (r *reader) rememberChunks() {
	for leaf, chunk := range r.byLeaf {
		slot, place := r.storedChunk(leaf)
		if chunk == nil || slot.Load() != nil {
			continue
		}
		known := &storedChunk{Chunk: *chunk, bounds: r.file.trust.bounds(r.file.schema.leaves[leaf], &chunk.Statistics, chunk.Values)}
		known.Min, known.Max, known.HasMin, known.HasMax = nil, nil, false, false // The decoder writes over them.
		known.values.key = memory.CacheKey{Name: r.stored.name, Part: 2*place + 1}
		known.filter.key = memory.CacheKey{Name: r.stored.name, Part: 2*place + 2}
		slot.CompareAndSwap(nil, known)
	}
}

// lazyFile opens a file when it is first read, which is never if all that is wanted of it is cached.
type lazyFile struct {
	locate func() (string, error)
	file   blob.File
}

func (f *lazyFile) ReadAt(p []byte, offset int64) (int, error) {
	if f.file == nil {
		path, err := f.locate()
		if err != nil {
			return 0, err
		}
		var local *blob.Store
		object, err := local.Stat(context.Background(), path)
		if err != nil {
			return 0, err
		}
		if f.file, err = object.Open(context.Background(), blob.Access{}); err != nil {
			return 0, err
		}
	}
	return f.file.ReadAt(p, offset)
}

func (f *lazyFile) Close() error {
	if f.file == nil {
		return nil
	}
	return f.file.Close()
}
