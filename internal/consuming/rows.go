package consuming

import (
	"sort"
	"sync"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// pageBytes is about the size of a page, unless one row is larger.
const pageBytes = 128 << 10

// Rows is a consuming segment: rows that are only appended, and can be read meanwhile.
// All but its last page are unpinned, so the governor may write them out. It is safe for concurrent use.
//
// A page has a place for so many rows of each column, as a validity bitmap and then
// values, and ends with the long strings, to which views refer by offset. It is
// filled in place, so rows that come one by one are read in whole batches.
type Rows struct {
	fields   []types.Field
	rowBytes int
	mem      *memory.Account

	mu      sync.Mutex // Also lets only one reader pin a page at a time.
	pages   *memory.Pages
	layouts []layout
	open    []byte // The last page, while it takes rows.
	rows    int
	bytes   int64
	holders int
}

type layout struct {
	first, rows, room int
	strings, end      int // Where the long strings lie.
}

// NewRows returns an empty segment in a child of mem.
func NewRows(fields []types.Field, mem *memory.Account) *Rows {
	r := &Rows{fields: fields, mem: mem.Child(), holders: 1}
	r.pages = r.mem.NewPages()
	for _, f := range fields {
		r.rowBytes += f.Type.Width()
	}
	return r
}

// Len returns the number of rows.
func (r *Rows) Len() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.rows
}

// Bytes returns the size of the rows' values.
func (r *Rows) Bytes() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.bytes
}

// Close frees the rows once every Table of them has been released.
func (r *Rows) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.holders--; r.holders == 0 {
		r.mem.Close()
	}
}

func pad(n int) int { return (n + 15) &^ 15 }

// columnBytes returns the sizes of a column's two parts in a page.
func columnBytes(t types.Type, room int) (valid, values int) {
	return pad(8 * vector.BitmapWords(room)), pad(room * t.Width())
}

// Append copies the rows of b.
func (r *Rows) Append(b *vector.Batch) (err error) {
	defer memory.Catch(&err)
	var long [][]vector.View
	longBytes := 0
	for _, col := range b.Cols {
		if n := col.LongBytes(); n > 0 {
			long, longBytes = append(long, vector.Values[vector.View](col.Flat())), longBytes+n
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for from := 0; from < b.Rows; {
		if r.open == nil {
			if err := r.startPage(longBytes/b.Rows, longBytesOf(long, from)); err != nil {
				return err
			}
		}
		l := &r.layouts[len(r.layouts)-1]
		to := min(b.Rows, from+l.room-l.rows)
		if free := len(r.open) - l.end; longBytes > free {
			to = fitting(long, from, to, free)
		}
		r.put(l, b, from, to)
		if from = to; from < b.Rows || l.rows == l.room {
			if err := r.endPage(); err != nil {
				return err
			}
		}
	}
	return nil
}

func longBytesOf(columns [][]vector.View, row int) (size int) {
	for _, views := range columns {
		if n := views[row].Len(); n > vector.MaxInline {
			size += n
		}
	}
	return size
}

// fitting returns the end of the rows in a range whose long strings take at most free bytes.
func fitting(columns [][]vector.View, from, to, free int) int {
	for ; from < to; from++ {
		if free -= longBytesOf(columns, from); free < 0 {
			break
		}
	}
	return from
}

// startPage opens a page for rows with so many long bytes on average, and in the first.
func (r *Rows) startPage(average, first int) error {
	average += average/16 + min(r.rowBytes/8, 4) // A batch's strings say little about the next one's.
	l := layout{first: r.rows, room: min(max(pageBytes/(r.rowBytes+average+1), 1), vector.MaxRows)}
	for _, f := range r.fields {
		valid, values := columnBytes(f.Type, l.room)
		l.strings += valid + values
	}
	page, err := r.mem.NewPage(memory.PageOverhead + l.strings + max(l.room*average, first))
	if err != nil {
		return err
	}
	l.end = l.strings
	r.open, r.layouts = page[:cap(page)], append(r.layouts, l)
	return nil
}

// endPage unpins the last page.
func (r *Rows) endPage() error {
	l := &r.layouts[len(r.layouts)-1]
	err := r.pages.Append(r.mem, r.open[:l.end], l.rows)
	if r.pages.Len() == len(r.layouts) {
		r.open = nil
	}
	return err
}

func (r *Rows) put(l *layout, b *vector.Batch, from, to int) {
	at, stringsBefore := 0, l.end
	for c, col := range b.Cols {
		col = col.Flat()
		validBytes, valueBytes := columnBytes(r.fields[c].Type, l.room)
		valid, width := vector.Bitmap(memory.As[uint64](r.open[at:at+validBytes])), col.Width()
		values := r.open[at+validBytes+l.rows*width:][:(to-from)*width]
		at += validBytes + valueBytes
		if l.rows == 0 {
			for i := range valid {
				valid[i] = ^uint64(0)
			}
		}
		if given := col.Validity(); given != nil {
			for row := from; row < to; row++ {
				if !given.Has(row) {
					valid.Clear(l.rows + row - from)
				}
			}
		}
		if copy(values, col.Data()[from*width:]); !col.HasViews() {
			continue
		}
		views := memory.As[vector.View](values)
		for i := range views {
			if view := &views[i]; view.Len() > vector.MaxInline {
				n := copy(r.open[l.end:], view.Bytes())
				view.Tail = uint64(l.end - l.strings)
				l.end += n
			}
		}
	}
	l.rows, r.rows = l.rows+to-from, r.rows+to-from
	r.bytes += int64((to-from)*r.rowBytes + l.end - stringsBefore)
}

// PageOf returns the number of the page that has a row.
func (r *Rows) PageOf(row int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return sort.Search(len(r.layouts), func(i int) bool { return r.layouts[i].first > row }) - 1
}

// PageReader copies pages of a consuming segment into vectors.
type PageReader struct {
	from    *Rows
	fields  []int
	mem     *memory.Account
	batch   *vector.Batch
	starts  []int
	strings memory.Buffer[byte]
}

// NewReader returns a reader of some fields, which draws on mem.
func (r *Rows) NewReader(fields []int, mem *memory.Account) *PageReader {
	columns := make([]types.Type, len(fields))
	for i, field := range fields {
		columns[i] = r.fields[field].Type
	}
	return &PageReader{from: r, fields: fields, mem: mem, batch: vector.NewBatch(columns, mem), starts: make([]int, len(r.fields))}
}

// Read returns the rows that a page has now, lent until the next call, and the number of the first.
func (p *PageReader) Read(number int) (_ *vector.Batch, first int, err error) {
	defer memory.Catch(&err)
	r := p.from
	r.mu.Lock()
	defer r.mu.Unlock()
	l, page := r.layouts[number], r.open
	if p.batch.Reset(l.rows); len(p.fields) == 0 {
		return p.batch, l.first, nil
	}
	if page == nil || number < len(r.layouts)-1 {
		if page, _, err = r.pages.Pin(number); err != nil {
			return nil, 0, err
		}
		defer r.pages.Unpin(number, false)
	}
	at := 0
	for field, f := range r.fields {
		valid, values := columnBytes(f.Type, l.room)
		p.starts[field], at = at, at+valid+values
	}
	var strings []byte
	for c, col := range p.batch.Cols {
		start := p.starts[p.fields[c]]
		validBytes, _ := columnBytes(col.Type(), l.room)
		copy(col.Data(), page[start+validBytes:])
		if valid := memory.As[uint64](page[start : start+8*vector.BitmapWords(l.rows)]); hasNulls(valid) {
			copy(col.WritableValidity(), valid)
		}
		if !col.HasViews() || l.end == l.strings {
			continue
		}
		if strings == nil {
			strings = p.strings.Resize(p.mem, l.end-l.strings)
			copy(strings, page[l.strings:])
		}
		views := vector.Values[vector.View](col)
		for i := range views {
			if n := views[i].Len(); n > vector.MaxInline {
				views[i] = vector.Borrow(strings[views[i].Tail:][:n])
			}
		}
	}
	return p.batch, l.first, nil
}

func hasNulls(valid []uint64) bool {
	all := ^uint64(0)
	for _, word := range valid {
		all &= word
	}
	return all != ^uint64(0)
}
