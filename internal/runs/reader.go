package runs

import (
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/vector"
	"github.com/spillway-db/spillway/internal/vector/simd"
)

// Reader returns a sort's rows in order.
type Reader struct {
	sorter  *Sorter
	decoder *decoder
	records memory.Buffer[rows.Ref]
	copies  memory.Buffer[byte]
	entries []entry     // What is left of a sort that fitted the sorter's buffer.
	merger  interface { // Or the merge of its runs.
		next(records []rows.Ref) ([]rows.Ref, error)
		close()
	}
}

func (s *Sorter) ownReader() *Reader {
	if s.reader == nil {
		s.reader = &Reader{sorter: s, decoder: newDecoder(s.runs.format, s.mem)}
	}
	return s.reader
}

// Read takes every row of the sort: the sorter's own, and all runs, so every
// other sorter must have flushed. It calls check now and then, and stops if that
// fails. Once the reader has returned nil, or is closed, the sorter can start afresh.
func (s *Sorter) Read(check func() error) (*Reader, error) {
	r := s.ownReader()
	if len(s.runs.list) == 0 {
		s.sort()
		r.entries = s.entries
		return r, nil
	}
	err := s.Flush()
	if err != nil {
		return nil, err
	}
	s.Free()
	list := s.runs.list
	s.runs.list = nil
	if list, err = s.reduce(list, check); err != nil {
		return nil, err
	}
	m, err := newMerger(list, everything, s.mem, s.runs.Limit)
	if err != nil {
		return nil, err
	}
	r.merger = m
	return r, nil
}

// reduce merges neighbouring runs, which keeps the sort stable, until the
// budget holds a page of each that is left. It merges no more than that takes.
func (s *Sorter) reduce(list []*run, check func() error) ([]*run, error) {
	room, total := int(s.budget/4*3), 0
	for _, r := range list {
		total += r.largest
	}
	var done []*run
	for total > room && len(done)+len(list) > 2 {
		if len(list) < 2 {
			list, done = append(done, list...), nil
		}
		count, size := 2, list[0].largest+list[1].largest
		for count < len(list) && size+list[count].largest <= room && total-size+list[0].largest > room {
			size += list[count].largest
			count++
		}
		merged, err := s.mergeToRun(list[:count], everything, check)
		if err != nil {
			return nil, err
		}
		total += merged.largest - size
		list, done = list[count:], append(done, merged)
	}
	return append(done, list...), nil
}

func (s *Sorter) mergeToRun(list []*run, keys keyRange, check func() error) (*run, error) {
	m, err := newMerger(list, keys, s.mem, s.runs.Limit)
	if err != nil {
		return nil, err
	}
	defer m.close()
	w := s.newRunWriter()
	w.fenced = w.fenced && keys == everything
	var buffer memory.Buffer[rows.Ref]
	defer buffer.Free(s.mem)
	for {
		records, err := m.next(buffer.Resize(s.mem, vector.MaxRows))
		if err != nil {
			return nil, err
		}
		if len(records) == 0 {
			return w.run, w.seal()
		}
		if err := w.add(records); err != nil {
			return nil, err
		}
		if err := check(); err != nil {
			return nil, err
		}
	}
}

// Next returns up to maxRows more rows, lent until the call after, or nil at the end.
func (r *Reader) Next(maxRows int) (*vector.Batch, error) {
	records := r.records.Resize(r.sorter.mem, maxRows)
	if r.merger != nil {
		var err error
		if records, err = r.merger.next(records); err != nil {
			return nil, err
		}
	} else {
		records = r.bringTogether(recordsOf(records, r.entries))
		r.entries = r.entries[len(records):]
	}
	if len(records) == 0 {
		r.Close()
		return nil, nil
	}
	return r.decoder.decode(records), nil
}

// bringTogether returns some first records, which decoding then finds in the cache.
func (r *Reader) bringTogether(records []rows.Ref) []rows.Ref {
	const cachedBytes, batchBytes = 512 << 10, 128 << 10
	if r.sorter.arena.Size() > cachedBytes {
		record := rows.RefOf(r.copies.Resize(r.sorter.mem, batchBytes))
		count, _ := simd.GatherRecords(record, batchBytes-rows.Slack, records)
		for i := range records[:count] {
			records[i] = record
			record += rows.Ref(sizeOf(record))
		}
		return records[:min(max(count, 1), len(records))]
	}
	return records
}

// Close drops the rows that are left.
func (r *Reader) Close() {
	if r.merger != nil {
		r.merger.close()
	}
	r.merger, r.entries = nil, nil
	s := r.sorter
	s.clear()
	s.mem.Free(s.cutoff)
	s.cutoff, s.cutoffIsChanged = nil, false
}
