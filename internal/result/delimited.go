package result

import (
	"bytes"

	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// delimited writes CSV, or the same with tabs. NULL is an empty field, and the empty string is "".
type delimited struct {
	rowEncoder
	special [256]bool // The bytes that make a field need quotes.
}

func newDelimited(p *Printer, delimiter byte) encoder {
	e := &delimited{}
	e.rowEncoder = rowEncoder{Printer: p, before: separators(len(p.result.Columns), "", string(delimiter)), after: "\n", newCell: e.cell}
	for _, c := range []byte{delimiter, '"', '\n', '\r'} {
		e.special[c] = true
	}
	return e
}

func (e *delimited) begin() {
	for i, name := range e.names() {
		e.put(e.before[i])
		e.field([]byte(name))
	}
	e.put(e.after)
}

func (e *delimited) cell(flat *vector.Vector) cell {
	t := flat.Type()
	switch {
	case t.Kind == types.KindString:
		views := vector.Values[vector.View](flat)
		return func(row int) { e.field(views[row].Bytes()) }
	case flat.HasViews():
		return func(row int) { e.field(e.textOf(t, flat.Raw(row))) }
	}
	data, width := flat.Data(), flat.Width()
	return func(row int) { e.buf = types.AppendText(e.buf, t, data[row*width:][:width]) }
}

func (e *delimited) field(text []byte) {
	plain := len(text) > 0
	for _, c := range text {
		if e.special[c] {
			plain = false
			break
		}
	}
	switch {
	case plain && len(text) <= flushBytes:
		e.buf = append(e.buf, text...)
	case plain:
		e.putEscaped(text, doubleQuotes)
	default:
		e.put(`"`)
		e.putEscaped(text, doubleQuotes)
		e.put(`"`)
	}
}

func doubleQuotes(dst, text []byte) []byte {
	for {
		i := bytes.IndexByte(text, '"')
		if i < 0 {
			return append(dst, text...)
		}
		dst, text = append(append(dst, text[:i+1]...), '"'), text[i+1:]
	}
}
