package avro

import (
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// maxEmptyRows bounds the rows of a block that take no bytes, as rows of nothing but the type null do.
const maxEmptyRows = 1 << 16

// reader decompresses a few blocks at a time, so that small ones still fill a window.
type reader struct {
	cursor
	header
	scan     *scan
	mem      *memory.Account
	inflater inflater

	morselBytes int
	blocks      []block // Those of the morsel that are still compressed...
	stored      []byte  // ...and their bytes.
	storedBuf   memory.Buffer[byte]
	ready       []block // Those in the data with rows left. Their size is where they end.
	next        int     // Where the next window starts.

	maxRows, rows int
	places        []int   // By the file's column: its place among those that are read, or -1.
	starts        []int32 // For each row of the window, where each value that is read starts.
	vectors       []*vector.Vector
}

func (s *scan) NewReader(mem *memory.Account, budget int64) (_ format.Reader, err error) {
	defer memory.Catch(&err)
	r := &reader{scan: s, mem: mem.Child(), morselBytes: memory.FloorPow2(budget/8, minMorsel, maxMorsel)}
	r.out.Mem, r.inflater.data.Mem = r.mem, r.mem
	rowBytes := 1
	for _, field := range s.spec.Fields {
		of := s.layout.fields[field].Type
		r.vectors, rowBytes = append(r.vectors, vector.New(of, r.mem)), rowBytes+20+4*len(of.Fields)
	}
	if r.maxRows = s.spec.BatchRows; r.maxRows <= 0 {
		r.maxRows = vector.MaxRows
	}
	r.maxRows = max(min(r.maxRows, int(budget/4)/rowBytes), 1)
	r.starts = memory.As[int32](r.mem.Must(4 * r.maxRows * len(r.vectors)))
	return r, nil
}

func (r *reader) Close() error {
	r.inflater.close()
	r.mem.Close()
	return nil
}

func (r *reader) Claim() (morsel int, ok bool, err error) {
	r.blocks, r.ready, r.stored = nil, nil, nil
	return r.scan.claim(r)
}

// enter prepares for the blocks of a file.
func (r *reader) enter(h header) {
	if h.layout != r.header.layout {
		r.places = make([]int, len(h.layout.columns))
		for i := range r.places {
			r.places[i] = -1
		}
		for place, field := range r.scan.spec.Fields {
			r.places[h.layout.places[field]] = place
		}
	}
	r.header = h
}

func (r *reader) inflate() error {
	data := &r.inflater.data
	for data.Reset(); len(r.blocks) > 0 && data.Len() < r.morselBytes; r.blocks = r.blocks[1:] {
		b, start := r.blocks[0], data.Len()
		if err := codecs[r.codec](&r.inflater, r.stored[:b.size]); err != nil {
			return err
		}
		if b.rows > int64(data.Len()-start)+maxEmptyRows {
			return damage("a block claims %d rows in %d bytes", b.rows, data.Len()-start)
		}
		r.stored, r.ready = r.stored[b.size:], append(r.ready, block{rows: b.rows, size: data.Len()})
	}
	r.next = 0
	return nil
}

func (r *reader) Advance() (rows int, err error) {
	defer memory.Catch(&err)
	for r.rows = 0; r.rows == 0 && len(r.ready)+len(r.blocks) > 0 && err == nil; {
		if len(r.ready) == 0 {
			err = r.inflate()
		} else {
			err = r.split()
		}
	}
	return r.rows, named(r.path, err)
}

// split checks the window's records, and notes where their values are.
func (r *reader) split() error {
	all, width := r.inflater.data.Bytes(), len(r.vectors)
	for r.at = r.next; len(r.ready) > 0 && r.rows < r.maxRows && r.at-r.next < r.morselBytes && r.err == nil; {
		b := &r.ready[0]
		if r.data = all[:b.size]; b.rows == 0 {
			if r.ready = r.ready[1:]; r.at != len(r.data) {
				r.fail("a block holds more than the rows that it claims")
			}
			continue
		}
		starts := r.starts[r.rows*width:]
		for i, column := range r.header.layout.columns {
			if place := r.places[i]; place >= 0 {
				starts[place] = int32(r.at)
			}
			r.skip(column)
		}
		b.rows--
		r.rows++
	}
	r.next, r.data = r.at, all
	return r.err
}

func (r *reader) Column(column int, sel []uint32) (_ *vector.Vector, err error) {
	defer memory.Catch(&err)
	l, v, rows := r.header.layout, r.vectors[column], r.rows
	if sel != nil {
		rows = len(sel)
	}
	v.Reset(rows)
	stored := l.places[r.scan.spec.Fields[column]]
	of, starts, width := l.columns[stored], r.starts[r.places[stored]:], len(r.vectors)
	for i := 0; i < rows && r.err == nil; i++ {
		row := i
		if sel != nil {
			row = int(sel[i])
		}
		n := of
		if r.at = int(starts[row*width]); n.kind == union && !n.tagged {
			n = n.items[r.long()]
		}
		switch {
		case n.kind == integer && v.Width() == 8:
			vector.Values[int64](v)[i] = r.integer(n)
		case n.kind == integer:
			vector.Values[int32](v)[i] = int32(r.integer(n))
		case n.kind == counted && n.typ.Kind == types.KindString:
			vector.Values[vector.View](v)[i] = vector.Borrow(r.text(r.take(r.long())))
		default:
			if r.out.Reset(); r.decode(n) {
				v.SetNull(i)
			} else if r.out.Len() > types.MaxValueBytes {
				r.fail("a value takes more than 2 GiB")
			} else {
				v.SetRaw(i, r.out.Bytes())
			}
		}
	}
	if r.err != nil {
		return nil, named(r.path, refusal("%v, in the column %q", r.err, l.fields[stored].Name))
	}
	return v, nil
}
