package upsert

import (
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/vector"
)

// window is some rows of a table that are not decoded yet.
type window struct {
	first, rows int
	reader      format.Reader
	batch       vector.Batch
}

// read returns the rows in sel, or all if that is nil. It can be called once.
func (w *window) read(sel []uint32) (_ *vector.Batch, err error) {
	if w.batch.Rows = w.rows; sel != nil {
		w.batch.Rows = len(sel)
	}
	for c := 0; c < len(w.batch.Cols) && err == nil; c++ {
		w.batch.Cols[c], err = w.reader.Column(c, sel)
	}
	return &w.batch, err
}

// scan shows visit some fields of a table, in order, for as long as it wants more.
func scan(table format.Table, fields []int, mem *memory.Account, budget int64, visit func(*window) (more bool, _ error)) error {
	mem = mem.Child()
	defer mem.Close()
	pass, err := table.Scan(format.ScanSpec{Fields: fields, BatchRows: vector.MaxRows}, mem)
	if err != nil {
		return err
	}
	defer pass.Close()
	w := &window{batch: vector.Batch{Cols: make([]*vector.Vector, len(fields))}}
	if w.reader, err = pass.NewReader(mem, budget); err != nil {
		return err
	}
	defer w.reader.Close()
	for {
		if _, ok, err := w.reader.Claim(); !ok {
			return err
		}
		for w.rows, err = w.reader.Advance(); w.rows > 0 && err == nil; w.rows, err = w.reader.Advance() {
			if more, err := visit(w); !more || err != nil {
				return err
			}
			w.first += w.rows
		}
		if err != nil {
			return err
		}
	}
}
