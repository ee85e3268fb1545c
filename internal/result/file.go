package result

import (
	"io"
	"strings"
	"unicode/utf8"

	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// FileWriter writes batches as one CSV or JSON file. It never closes its output.
type FileWriter struct {
	printer *Printer
	encoder encoder
}

// CSVStyle is how a CSV file is spelled.
type CSVStyle struct {
	Delimiter byte
	Header    bool
	Null      string // A value with this text is quoted.

	// EscapeFormulas puts an apostrophe before text that a spreadsheet would compute.
	EscapeFormulas bool
}

// NewCSVWriter starts a CSV file.
func NewCSVWriter(out io.Writer, columns []types.Field, style CSVStyle) *FileWriter {
	p := &Printer{out: out, result: &Result{Columns: columns}}
	e := &styledCSV{delimited: newDelimited(p, style.Delimiter).(*delimited), style: style}
	e.null, e.newCell, e.checksIntegers = style.Null, e.cell, style.Null != ""
	e.special['#'] = true // Some readers would see a comment.
	if style.EscapeFormulas {
		// A spreadsheet may split at another separator, and find a formula after it.
		e.special[','], e.special[';'], e.special['\t'] = true, true, true
	}
	if style.Header {
		for i, name := range p.names() {
			e.put(e.before[i])
			e.words([]byte(name))
		}
		e.put(e.after)
	}
	return &FileWriter{p, e}
}

// NewJSONWriter starts a file with an object for each row: in one array, or a line each.
func NewJSONWriter(out io.Writer, columns []types.Field, array bool) *FileWriter {
	p := &Printer{out: out, result: &Result{Columns: columns}}
	e := newObjects(p, array)
	e.begin()
	return &FileWriter{p, e}
}

// Write adds the rows of b.
func (w *FileWriter) Write(b *vector.Batch) error {
	w.encoder.rows(b)
	return w.printer.err
}

// Close ends the file.
func (w *FileWriter) Close() error {
	w.encoder.end()
	w.printer.flush()
	return w.printer.err
}

type styledCSV struct {
	*delimited
	style CSVStyle
}

func (e *styledCSV) cell(flat *vector.Vector) cell {
	switch t := flat.Type(); {
	case t.Kind == types.KindString:
		views := vector.Values[vector.View](flat)
		return func(row int) { e.words(views[row].Bytes()) }
	case t.IsNumeric() && flat.HasViews():
		return func(row int) { e.value(flat.Raw(row)) }
	case flat.HasViews() || t.Kind == types.KindInterval:
		return func(row int) { e.words(e.textOf(t, flat.Raw(row))) }
	case e.style.Null != "" || strings.IndexByte(",;|\t", e.style.Delimiter) < 0:
		return func(row int) { e.value(e.textOf(t, flat.Raw(row))) }
	}
	return e.delimited.cell(flat)
}

// words writes text that is neither a number nor a date.
func (e *styledCSV) words(text []byte) {
	if e.style.EscapeFormulas && isFormula(text) {
		e.quoted("'", text)
	} else {
		e.value(text)
	}
}

func (e *styledCSV) value(text []byte) {
	if string(text) == e.style.Null {
		e.quoted("", text)
	} else {
		e.field(text)
	}
}

func (e *styledCSV) quoted(prefix string, text []byte) {
	e.put(`"`)
	e.put(prefix)
	e.putEscaped(text, doubleQuotes)
	e.put(`"`)
}

// isFormula reports whether a spreadsheet might compute text. Some skip spaces, and take full-width signs.
func isFormula(text []byte) bool {
	for len(text) > 0 && text[0] == ' ' {
		text = text[1:]
	}
	first, _ := utf8.DecodeRune(text)
	return strings.ContainsRune("=+-@\t\r\n＝＋－＠", first)
}
