package consuming

import (
	"sync"
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Table returns the rows that r has now, less the hidden ones. It can be read until release.
func (r *Rows) Table(hidden segment.Hidden) (_ format.Table, release func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.holders++
	return &rowsTable{from: r, rows: r.rows, pages: len(r.layouts), hidden: hidden}, sync.OnceFunc(r.Close)
}

// rowsTable has a morsel for each page.
type rowsTable struct {
	from        *Rows
	rows, pages int
	hidden      segment.Hidden
}

func (t *rowsTable) Fields() []types.Field        { return t.from.fields }
func (t *rowsTable) Rows() int64                  { return int64(t.rows) - t.hidden.Len() }
func (t *rowsTable) Estimate(int) format.Estimate { return format.Estimate{} }

func (t *rowsTable) Scan(spec format.ScanSpec, mem *memory.Account) (_ format.Scan, err error) {
	defer memory.Catch(&err)
	if spec.BatchRows <= 0 {
		spec.BatchRows = vector.MaxRows
	}
	s := &rowsScan{rowsTable: t, spec: spec, mem: mem}
	if len(t.hidden) > 0 {
		s.deleted = s.bitmap.Resize(mem, vector.BitmapWords(t.rows))
		clear(s.deleted)
		t.hidden.Mark(s.deleted, 0, int64(t.rows))
	}
	return s, nil
}

type rowsScan struct {
	*rowsTable
	spec format.ScanSpec
	next atomic.Int64

	deleted vector.Bitmap // Nil if no row is.
	bitmap  memory.Buffer[uint64]
	mem     *memory.Account
}

func (s *rowsScan) Morsels() int { return s.pages }

func (s *rowsScan) Close() error {
	s.bitmap.Free(s.mem)
	return nil
}

func (s *rowsScan) NewReader(mem *memory.Account, _ int64) (format.Reader, error) {
	mem = mem.Child()
	pages := s.from.NewReader(s.spec.Fields, mem)
	columns := pages.batch.Types()
	return &rowsReader{scan: s, mem: mem, pages: pages, window: vector.NewBatch(columns, mem), picked: vector.NewBatch(columns, mem)}, nil
}

type rowsReader struct {
	scan  *rowsScan
	mem   *memory.Account
	pages *PageReader

	page           *vector.Batch
	first, at, end int // The page's first row in the segment, and what is left of the page.
	live           memory.Buffer[uint32]
	window, picked *vector.Batch
}

func (r *rowsReader) Claim() (morsel int, ok bool, err error) {
	if morsel = int(r.scan.next.Add(1) - 1); morsel >= r.scan.pages {
		return 0, false, nil
	}
	if r.page, r.first, err = r.pages.Read(morsel); err != nil {
		return 0, false, err
	}
	r.at, r.end = 0, min(r.page.Rows, r.scan.rows-r.first)
	return morsel, true, nil
}

func (r *rowsReader) Advance() (_ int, err error) {
	defer memory.Catch(&err)
	for deleted := r.scan.deleted; r.at < r.end; {
		from := r.at
		r.at = min(from+r.scan.spec.BatchRows, r.end)
		if deleted == nil {
			return r.window.Slice(r.page, from, r.at).Rows, nil
		}
		live := r.live.Resize(r.mem, r.at-from)[:0]
		for row := from; row < r.at; row++ {
			if !deleted.Has(r.first + row) {
				live = append(live, uint32(row))
			}
		}
		if len(live) > 0 {
			return r.window.Select(r.page, live).Rows, nil
		}
	}
	return 0, nil
}

func (r *rowsReader) Column(column int, sel []uint32) (_ *vector.Vector, err error) {
	defer memory.Catch(&err)
	if sel == nil {
		return r.window.Cols[column], nil
	}
	r.picked.Cols[column].Select(r.window.Cols[column], sel)
	return r.picked.Cols[column], nil
}

func (r *rowsReader) Close() error {
	r.mem.Close()
	return nil
}
