package runs

import (
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/vector"
)

// maxBuffer is where a longer run stops paying: past it, sorting misses the cache more than merging does.
const maxBuffer = 48 << 20

// Runs is the sorted runs of one sort, which any number of Sorters add to.
type Runs struct {
	*format
	mem *memory.Account

	mu   sync.Mutex
	list []*run
	team team

	fences   atomic.Int64
	unfenced atomic.Bool // Some run lacks its fences.

	// Fenced keeps what Helpers needs to share the merge.
	Fenced bool

	// Spill sends each page to disk as soon as it is finished.
	Spill bool
}

// New returns a sort with no rows yet, whose pages belong to mem.
func New(spec Spec, mem *memory.Account) *Runs {
	return &Runs{format: newFormat(spec), mem: mem}
}

// Sorter is one worker's part in a sort.
type Sorter struct {
	runs    *Runs
	mem     *memory.Account
	budget  int64
	encoder encoder
	part    *vector.Batch
	reader  *Reader

	arena           memory.Arena
	entries         []entry
	buffer, spare   memory.Buffer[entry]
	counts          memory.Buffer[uint32]
	cutoff          []byte // Under a Limit, a copy of the last record that is still wanted.
	cutoffIsChanged bool
}

// NewSorter returns a sorter that pins about budget bytes in mem.
func (r *Runs) NewSorter(mem *memory.Account, budget int64) *Sorter {
	return &Sorter{
		runs: r, mem: mem, budget: budget, arena: memory.NewArena(mem),
		encoder: encoder{format: r.format, mem: mem, stage: rows.NewStage(mem), escapes: make([]bool, len(r.Keys))},
	}
}

// Add copies the rows of b.
func (s *Sorter) Add(b *vector.Batch) error {
	if b.LongBytes() <= vector.MaxBytes {
		return s.add(b)
	}
	// Long strings come a few at a time, so that the budget holds between them.
	if s.part == nil {
		s.part = vector.NewBatch(s.runs.Types, s.mem)
	}
	for from := 0; from < b.Rows; from += s.part.Rows {
		if err := s.add(s.part.Slice(b, from, b.EndWithin(from, vector.MaxBytes))); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sorter) add(b *vector.Batch) error {
	start := len(s.entries)
	s.entries = s.buffer.Grow(s.mem, start+b.Rows)
	s.encoder.encode(b, &s.arena, s.entries[start:])
	if s.cutoff != nil {
		kept, cutoff := s.entries[:start], rows.RefOf(s.cutoff)
		for _, e := range s.entries[start:] {
			if compareFrom(e.record, cutoff, 0) < 0 {
				kept = append(kept, e)
			}
		}
		s.setLen(len(kept))
	}
	limit, room := s.runs.Limit, min(s.budget, maxBuffer)
	if limit > 0 && int64(len(s.entries))/2 >= limit && s.size() < room/2 {
		s.compact()
	}
	if s.size() >= room {
		return s.Flush()
	}
	return nil
}

func (s *Sorter) setLen(n int) { s.entries = s.buffer.Grow(s.mem, n) }

// size returns the bytes that sorting the collected records takes, with room for the buffer to grow.
func (s *Sorter) size() int64 {
	return int64(s.arena.Size() + len(s.entries)*int(unsafe.Sizeof(entry{}))*11/4)
}

// sort sorts the collected records and drops those past the limit.
func (s *Sorter) sort() {
	radixSort(s.entries, s.spare.Resize(s.mem, len(s.entries)), s.counts.Resize(s.mem, countsFor(len(s.entries))), 0)
	if limit := s.runs.Limit; limit > 0 && int64(len(s.entries)) >= limit {
		s.setLen(int(limit))
		last := s.entries[limit-1].record
		s.mem.Free(s.cutoff)
		s.cutoff = nil
		s.cutoff, s.cutoffIsChanged = s.mem.Must(sizeOf(last)+rows.Slack), true
		copy(s.cutoff, last.Bytes(0, sizeOf(last)))
	}
}

// compact keeps only the records within the limit.
func (s *Sorter) compact() {
	s.sort()
	kept := memory.NewArena(s.mem)
	for i, e := range s.entries {
		record := kept.AllocSpare(sizeOf(e.record), rows.Slack)
		copy(record, e.record.Bytes(0, len(record)))
		s.entries[i] = entry{keyWord(e.record, 0), rows.RefOf(record)}
	}
	s.arena.Free()
	s.arena = kept
}

// Cutoff returns, once each time that it tightens, a batch of the last row that
// the Limit still wants. Rows that sort after it need not be added.
func (s *Sorter) Cutoff() *vector.Batch {
	if !s.cutoffIsChanged {
		return nil
	}
	s.cutoffIsChanged = false
	return s.ownReader().decoder.decode([]rows.Ref{rows.RefOf(s.cutoff)})
}

// Flush writes the collected records out as a run.
func (s *Sorter) Flush() error {
	defer s.clear()
	if len(s.entries) == 0 {
		return nil
	}
	s.sort()
	w := s.newRunWriter()
	var records [1024]rows.Ref
	for entries := range slices.Chunk(s.entries, len(records)) {
		if err := w.add(recordsOf(records[:], entries)); err != nil {
			return err
		}
	}
	s.runs.mu.Lock()
	s.runs.list = append(s.runs.list, w.run)
	s.runs.mu.Unlock()
	return w.seal()
}

// recordsOf lists the records of as many first entries as there is room for.
func recordsOf(records []rows.Ref, entries []entry) []rows.Ref {
	records = records[:min(len(records), len(entries))]
	for i := range records {
		records[i] = entries[i].record
	}
	return records
}

// Free gives back the buffers of a sorter that has no rows. It stays usable.
func (s *Sorter) Free() {
	s.entries = nil
	s.buffer.Free(s.mem)
	s.spare.Free(s.mem)
	s.counts.Free(s.mem)
}

func (s *Sorter) clear() {
	s.setLen(0)
	s.arena.Reset()
}
