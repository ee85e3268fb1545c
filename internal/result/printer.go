package result

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Formats lists the names that NewPrinter takes.
var Formats = []string{"table", "csv", "tsv", "json", "jsonl", "markdown", "response", "none"}

// flushBytes is how much a Printer gathers before it writes.
const flushBytes = 128 << 10

// An encoder writes one result's table.
type encoder interface {
	begin()
	rows(b *vector.Batch)
	end()
}

// Printer writes results, one after another, in one format.
type Printer struct {
	// Width is the terminal's, which the table format tries to fit. Zero is no limit.
	Width int

	// Describe gives a failure's message in a response.
	Describe func(error) string

	// Detailed adds to each operator in a response its description, its memory now, and its time in microseconds.
	Detailed bool

	format     string
	chunkBytes int // If not zero, it stands for flushBytes.
	page       *PageFields
	out        io.Writer
	err        error // The first failure of out.

	result  *Result
	buf     []byte
	flushed bool   // Part of this result has left buf.
	text    []byte // Holds one value's text while it is escaped.
}

// NewPrinter returns a printer of the named format.
func NewPrinter(out io.Writer, format string) (*Printer, error) {
	if !slices.Contains(Formats, format) {
		return nil, fmt.Errorf("unknown format %q; the formats are %s", format, strings.Join(Formats, ", "))
	}
	return &Printer{Describe: error.Error, format: format, out: out}, nil
}

// NewResponder returns a printer of Pinot's response, which writes about chunkBytes at a time. page is nil but for a cursor.
func NewResponder(out io.Writer, chunkBytes int, page *PageFields) *Printer {
	return &Printer{Describe: error.Error, format: "response", out: out, chunkBytes: chunkBytes, page: page}
}

func (p *Printer) newEncoder() encoder {
	switch p.format {
	case transferFormat:
		return sender{p}
	case "table":
		if p.result.Prose {
			return proseEncoder{p}
		}
		return &tableEncoder{Printer: p}
	case "csv":
		return newDelimited(p, ',')
	case "tsv":
		return newDelimited(p, '\t')
	case "json":
		return newObjects(p, true)
	case "jsonl":
		return newObjects(p, false)
	case "markdown":
		return newMarkdown(p)
	case "response":
		return newResultTable(p)
	}
	return discard{}
}

// Print reads r to its end and writes it. A statement that fails leaves only the
// rows that had been written by then: none, unless they were many. The error is
// the output's; the statement's own is r.Err().
func (p *Printer) Print(ctx context.Context, r *Result) error {
	p.result, p.buf, p.flushed = r, p.buf[:0], false
	r.End(p.encode(ctx))
	if r.Err() != nil && !p.flushed {
		p.buf = p.buf[:0]
	}
	if p.format == "response" {
		p.appendOutcome()
	} else if p.format == transferFormat {
		sender{p}.outcome()
	} else if r.Err() != nil && p.flushed && p.format == "json" {
		p.buf = append(p.buf, '\n') // The array stays open, so that nobody takes it for whole.
	}
	p.flush()
	return p.err
}

func (p *Printer) encode(ctx context.Context) (err error) {
	defer Recover(&err)
	defer memory.Catch(&err)
	r := p.result
	if r.Columns == nil || r.Err() != nil {
		return nil
	}
	e := p.newEncoder()
	e.begin()
	for b := r.Next(ctx); b != nil; b = r.Next(ctx) {
		if e.rows(b); p.err != nil {
			return p.err
		}
	}
	if r.Err() == nil {
		e.end()
	}
	return nil
}

func (p *Printer) flush() {
	if p.err == nil && len(p.buf) > 0 {
		if clock := p.result.Clock; clock != nil {
			clock.Pause()
			defer clock.Resume()
		}
		_, p.err = p.out.Write(p.buf)
	}
	p.buf, p.flushed = p.buf[:0], true
}

func (p *Printer) chunk() int {
	if p.chunkBytes > 0 {
		return p.chunkBytes
	}
	return flushBytes
}

func (p *Printer) flushIfFull() {
	if len(p.buf) >= p.chunk() {
		p.flush()
	}
}

func (p *Printer) put(s string) { p.buf = append(p.buf, s...) }

// putEscaped writes text through escape, in pieces of whole characters so that a huge value is never copied whole.
func (p *Printer) putEscaped(text []byte, escape func(dst, text []byte) []byte) {
	for chunk := p.chunk(); len(text) > chunk; {
		cut := chunk
		for cut > chunk-utf8.UTFMax && !utf8.RuneStart(text[cut]) {
			cut--
		}
		p.buf, text = escape(p.buf, text[:cut]), text[cut:]
		p.flush()
	}
	p.buf = escape(p.buf, text)
}

// textOf returns a value as CAST to STRING writes it, good until the next call.
func (p *Printer) textOf(t types.Type, raw []byte) []byte {
	if t.Kind == types.KindString || t.Kind == types.KindJSON {
		return raw
	}
	p.text = types.AppendText(p.text[:0], t, raw)
	return p.text
}

// A cell writes one row of a column, which is not NULL there.
type cell func(row int)

// rowEncoder writes rows as cells between fixed pieces of text.
type rowEncoder struct {
	*Printer
	head, tail string   // Around the table.
	between    string   // Between rows.
	before     []string // Before each cell.
	after      string   // After a row's last cell.
	null       string
	newCell    func(flat *vector.Vector) cell // For all but integers, which every format writes alike.

	checksIntegers bool // newCell takes integers too, because one may be spelled like NULL.

	columns []boundColumn
	started bool
}

type boundColumn struct {
	valid vector.Bitmap
	write cell
}

func (e *rowEncoder) begin() { e.put(e.head) }
func (e *rowEncoder) end()   { e.put(e.tail) }

func (e *rowEncoder) rows(b *vector.Batch) {
	e.columns = e.columns[:0]
	for _, col := range b.Cols {
		flat := col.Flat()
		e.columns = append(e.columns, boundColumn{flat.Validity(), e.bind(flat)})
	}
	for row := range b.Rows {
		if e.started {
			e.put(e.between)
		}
		e.started = true
		for c, col := range e.columns {
			if before := e.before[c]; len(before) == 1 {
				e.buf = append(e.buf, before[0])
			} else {
				e.put(before)
			}
			if col.valid == nil || col.valid.Has(row) {
				col.write(row)
			} else {
				e.put(e.null)
			}
		}
		e.put(e.after)
		e.flushIfFull()
	}
}

func (e *rowEncoder) bind(flat *vector.Vector) cell {
	switch kind := flat.Type().Kind; {
	case kind == types.KindNull:
		return func(int) { e.put(e.null) }
	case e.checksIntegers:
	case kind == types.KindInt:
		return integerCell(e.Printer, vector.Values[int32](flat))
	case kind == types.KindLong:
		return integerCell(e.Printer, vector.Values[int64](flat))
	}
	return e.newCell(flat)
}

func integerCell[T int32 | int64](p *Printer, values []T) cell {
	return func(row int) { p.buf = strconv.AppendInt(p.buf, int64(values[row]), 10) }
}

// separators returns what goes before each of n cells.
func separators(n int, first, rest string) []string {
	before := slices.Repeat([]string{rest}, n)
	before[0] = first
	return before
}

func (p *Printer) names() []string {
	names := make([]string, len(p.result.Columns))
	for i, column := range p.result.Columns {
		names[i] = column.Name
	}
	return names
}

type discard struct{}

func (discard) begin()             {}
func (discard) rows(*vector.Batch) {}
func (discard) end()               {}
