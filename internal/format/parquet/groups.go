package parquet

import (
	"sync"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
)

// GroupReader reads chosen row groups of a file that Spillway wrote, and prunes them by their bloom filters too.
type GroupReader struct {
	format.Reader
	scan   *scan
	mem    *memory.Account
	footer *memory.Cached
}

// OpenGroups opens a file that never changes, and whose name no other has. Its footer, and the chunks and
// filters that several queries read, stay in the governor's cache. locate returns its path, and is called only
// when the file must be read. The reader keeps about budget bytes in mem.
func OpenGroups(name string, locate func() (string, error), spec format.ScanSpec, mem *memory.Account, budget int64) (*GroupReader, error) {
	locate = sync.OnceValues(locate)
	stored, footer, err := openStored(name, locate, mem)
	if err != nil {
		return nil, err
	}
	g := &GroupReader{scan: stored.newScan(spec), mem: mem, footer: footer}
	g.scan.stored, g.scan.locate = stored, locate
	if g.Reader, err = g.scan.NewReader(mem, budget); err != nil {
		mem.ReleaseCached(footer)
		return nil, err
	}
	return g, nil
}

// Close implements format.Reader.
func (g *GroupReader) Close() error {
	g.mem.ReleaseCached(g.footer)
	g.footer = nil
	return g.Reader.Close()
}

// SeekGroup claims a row group, and returns how many rows come before it.
func (g *GroupReader) SeekGroup(group int) (first int64, err error) {
	if group >= len(g.scan.groups) {
		return 0, fault.New(fault.Execution, "Parquet file %q has no row group %d", g.scan.first.Path, group)
	}
	for _, before := range g.scan.groups[:group] {
		first += before.rows
	}
	g.scan.next.Store(int64(group))
	_, _, err = g.Claim()
	return first, err
}

// NewGroupWriter returns a writer with no file, whose rows AppendGroup moves to
// one. So several can encode for one file at once. The fields at the places in
// bloom, which must pass CanBloom, get bloom filters.
func NewGroupWriter(fields []types.Field, bloom []int, mem *memory.Account, budget int64) (*Writer, error) {
	w, err := NewWriter(nil, fields, mem, budget-int64(len(bloom))*maxBloomBytes)
	if err != nil {
		return nil, err
	}
	w.deltas = true
	for _, place := range bloom {
		w.columns[place].leaves[0].bloom = new(bloomBuilder)
	}
	return w, nil
}

// AppendGroup writes the rows of a group writer with the same fields as one row group, and empties it.
func (w *Writer) AppendGroup(group *Writer) (err error) {
	defer memory.Catch(&err)
	w.endGroup(group)
	return w.err
}

// Size returns the bytes written so far.
func (w *Writer) Size() int64 { return w.offset }

// Leaves returns the number of column chunks in a row group.
func (w *Writer) Leaves() int { return len(w.leaves) }
