package console

import (
	"bufio"
	"cmp"
	"encoding/json"
	"math"
	"net/http"
	"strings"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/frontend/httpapi"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// mostCellBytes is how much of a value a page of rows carries.
const mostCellBytes = 1000

// longCell stands for a value that is longer.
type longCell struct {
	Start string `json:"start"`
	Bytes int    `json:"bytes"`
}

// servePageOfRows writes rows as arrays of text, so that a browser rounds no number.
func servePageOfRows(w http.ResponseWriter, r *http.Request, cursor *result.Cursor) {
	offset, badOffset := httpapi.Count(r, "offset", 0, 0)
	rows, badRows := httpapi.Count(r, "rows", 1, 1)
	if err := cmp.Or(badOffset, badRows); err != nil {
		httpapi.FailWith(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	out := bufio.NewWriterSize(w, chunkBytes)
	put := func(s string) { _, _ = out.WriteString(s) } // The encoder and Flush report a failure.
	cells, text, before := json.NewEncoder(out), new(texts), "["
	put(`{"rows":[`)
	err := readRows(r, cursor, offset, rows, func(b *vector.Batch) error {
		for row := range b.Rows {
			for _, col := range b.Cols {
				put(before)
				if err := cells.Encode(text.cell(col, row)); err != nil {
					return err
				}
				before = ","
			}
			put("]")
			before = ",["
		}
		return nil
	})
	if put("]"); err != nil {
		put(`,"error":`)
		_ = cells.Encode(err.Error())
	}
	put("}")
	_ = out.Flush()
}

// serveValue writes the whole text of one value.
func serveValue(w http.ResponseWriter, r *http.Request, cursor *result.Cursor) {
	row, badRow := httpapi.Count(r, "row", 0, math.MaxInt64)
	column, badColumn := httpapi.Count(r, "column", 0, math.MaxInt64)
	err := cmp.Or(badRow, badColumn)
	if err == nil && (row >= cursor.Rows() || column >= int64(len(cursor.Columns()))) {
		err = fault.New(fault.Validation, "the result has no such row and column")
	}
	if err == nil {
		err = readRows(r, cursor, row, 1, func(b *vector.Batch) error {
			value, _ := new(texts).of(b.Cols[column], 0)
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			_, _ = w.Write(value) // It fails only if the client has gone.
			return nil
		})
	}
	if err != nil {
		httpapi.FailWith(w, err)
	}
}

// readRows lends take each batch of a page.
func readRows(r *http.Request, cursor *result.Cursor, offset, rows int64, take func(*vector.Batch) error) (err error) {
	defer memory.Catch(&err)
	page := cursor.Page(r.Context(), offset, rows)
	defer page.Close()
	for b := page.Next(r.Context()); b != nil; b = page.Next(r.Context()) {
		if err := take(b); err != nil {
			return err
		}
	}
	return page.Err()
}

// texts writes values as CAST to STRING does.
type texts struct{ buffer []byte }

// of returns a value's text, which is good until the next call.
func (t *texts) of(col *vector.Vector, row int) (text []byte, null bool) {
	col = col.Flat()
	switch kind, valid := col.Type().Kind, col.Validity(); {
	case kind == types.KindNull || valid != nil && !valid.Has(row):
		return nil, true
	case kind == types.KindString || kind == types.KindJSON:
		return col.Raw(row), false
	}
	t.buffer = types.AppendText(t.buffer[:0], col.Type(), col.Raw(row))
	return t.buffer, false
}

// cell returns nil, a string or a longCell.
func (t *texts) cell(col *vector.Vector, row int) any {
	switch text, null := t.of(col, row); {
	case null:
		return nil
	case len(text) > mostCellBytes:
		return longCell{strings.ToValidUTF8(string(text[:mostCellBytes]), ""), len(text)}
	default:
		return string(text)
	}
}
