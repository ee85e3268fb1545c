package csv

import (
	"fmt"
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// reader splits a block into windows of records.
type reader struct {
	splitter
	scan        *scan
	mem         *memory.Account
	cutter      source.Cutter
	block       source.Block // Starts at the window.
	places      []int        // For each column of the table, its place in a record.
	window      int          // Its bytes.
	room        []record
	selected    []record
	spans       []span
	vectors     []*vector.Vector
	caution     int                              // Windows are halved this often, so that frequent flaws do not have the same text split again and again.
	keepEscapes bool                             // While set, gather leaves the text as it is, and so can be repeated.
	trials      map[types.Storage]*vector.Vector // Where ignore_errors tries the columns.
}

func (s *scan) NewReader(mem *memory.Account, budget int64) (format.Reader, error) {
	return s.newReader(mem, budget)
}

func (s *scan) newReader(mem *memory.Account, budget int64) (_ *reader, err error) {
	defer memory.Catch(&err)
	r := &reader{scan: s, mem: mem.Child()}
	r.cutter = source.Cutter{Mem: r.mem, Size: memory.FloorPow2(budget/4, minBlock, maxBlock), MaxRecord: s.opts.maxRecord}
	rows := s.spec.BatchRows
	if rows <= 0 {
		rows = vector.MaxRows
	}
	// A field takes 4 bytes here and up to 16 in a vector.
	perRow := len(s.columns) + 2
	rows = max(min(rows, int(budget/2)/(4*perRow+16*len(s.spec.Fields)+24)), 1)
	r.ends = memory.As[int32](r.mem.Must(4 * (rows*perRow + 4*wordBytes)))
	r.room = memory.As[record](r.mem.Must(8 * rows))
	r.selected = memory.As[record](r.mem.Must(8 * rows))
	r.spans = memory.As[span](r.mem.Must(8 * rows))
	for _, field := range s.spec.Fields {
		r.vectors = append(r.vectors, vector.New(s.columns[field].Type, r.mem))
	}
	return r, nil
}

func (r *reader) Close() error {
	r.mem.Close()
	return nil
}

func (r *reader) Claim() (morsel int, ok bool, err error) {
	r.block, r.window = source.Block{}, 0
	return r.scan.claim(r)
}

func (r *reader) Advance() (rows int, err error) {
	defer source.Locate(r.scan.ctx, r.mem, &err)
	defer memory.Catch(&err)
	return r.advance()
}

func (r *reader) advance() (rows int, err error) {
	lenient := r.scan.opts.ignoreErrors
	for {
		r.block.Drop(r.window)
		if r.window = 0; len(r.block.Data) == 0 {
			return 0, nil
		}
		if r.window, err = r.splitRecords(len(r.room)>>r.caution, lenient); err != nil {
			return 0, err
		}
		if err := r.keepRows(); err != nil {
			return 0, err
		}
		if lenient && r.scan.tally != nil {
			r.skipMisfits()
		}
		if len(r.records) > 0 {
			return len(r.records), nil
		}
	}
}

// splitRecords splits up to that many records at the block's start, checks their quotes and encoding, and returns their length.
func (r *reader) splitRecords(most int, lenient bool) (int, error) {
	r.records = r.room[:0:most]
	size := r.split(r.scan.dialect, r.block.Data, vector.MaxBytes)
	bad, flaw := r.firstFlaw(size)
	switch {
	case flaw == nil:
		r.caution = max(r.caution-1, 0)
		return size, nil
	case lenient:
		r.caution = max(bits.Len(uint(len(r.room)))-2, 0)
		return r.skipFlawed(bad, flaw)
	}
	return 0, flaw
}

// firstFlaw returns the first thing wrong with the text that was split into size bytes of records, and its offset.
func (r *reader) firstFlaw(size int) (int, *source.Flaw) {
	bad := size
	if !utf8.Valid(r.data[:size]) {
		bad = source.FirstInvalid(r.data)
	}
	switch {
	case r.broken < bad || size == 0 && r.broken < len(r.data) && !r.full:
		at, place := r.fieldAt(r.broken)
		return at, r.block.Flaw(fault.Execution, at, "field %d, %s, goes on after its closing quote; a quote may be missing, or one inside it "+
			`not doubled; set escape='\' if a backslash escapes quotes, or quote='' if they are plain text`, place+1, source.Show(r.data[at:r.broken+2]))
	case size == 0 && r.full:
		return 0, r.block.Flaw(fault.Execution, 0, "%s has far more than the %d fields expected; check delim and quote", source.Show(r.data), len(r.scan.columns))
	case size == 0:
		at, place := r.fieldAt(len(r.data))
		return at, r.block.Flaw(fault.Execution, at, "field %d, %s, opens a quote that is never closed; the file may be cut short; "+
			"set quote='' if quotes are plain text", place+1, source.Show(r.data[at:]))
	case bad < size:
		at, place := r.fieldAt(bad)
		return bad, r.block.Flaw(fault.Execution, bad, "field %d, %s, %s", place+1, source.Show(firstLine(r.data[max(at, bad-source.MaxShown/2):])), r.block.Decoded.Invalid())
	}
	return 0, nil
}

// keepRows drops the blank records, and checks the length of the others.
func (r *reader) keepRows() error {
	s, rows := r.scan, r.records[:0]
	width, mayBeLong := int32(len(s.columns)), r.window > s.opts.maxRecord
	for _, rec := range r.records {
		if mayBeLong && r.offset(rec, int(rec.fields))-1-r.offset(rec, 0) > s.opts.maxRecord {
			return r.tooLong(r.offset(rec, 0))
		}
		switch {
		case rec.fields == width:
		case r.blankFrom(rec, 0):
			continue
		case rec.fields < width && s.opts.nullPadding:
		case rec.fields == width+1 && s.trailingDelim && r.blankFrom(rec, int(width)):
		case s.opts.ignoreErrors:
			r.skip(r.wrongFieldCount(rec), r.data[r.offset(rec, 0):r.offset(rec, int(rec.fields))])
			continue
		default:
			return r.wrongFieldCount(rec)
		}
		rows = append(rows, rec)
	}
	r.records = rows
	return nil
}

func (r *reader) wrongFieldCount(rec record) *source.Flaw {
	advice := "set null_padding=true to fill short rows with NULL"
	if int(rec.fields) > len(r.scan.columns) {
		advice = "a value that holds the delimiter needs quotes; otherwise set delim, quote, or skip for lines above the header"
	}
	at := r.offset(rec, 0)
	return r.block.Flaw(fault.Execution, at, "expected %d fields parted by %q but found %d in %s; %s",
		len(r.scan.columns), r.delim, rec.fields, source.Show(r.data[at:r.offset(rec, int(rec.fields))-1]), advice)
}

func (r *reader) tooLong(at int) *source.Flaw {
	return r.block.Flaw(fault.ResourceLimit, at, "the record is longer than %d bytes; if no quote is left unclosed, raise max_line_size", r.scan.opts.maxRecord)
}

// misfit describes a value that its column's type cannot hold.
func (r *reader) misfit(c *column, at int, text []byte) *source.Flaw {
	retype := fmt.Sprintf("types={'%s': 'STRING'}", strings.ReplaceAll(c.Name, "'", "''"))
	cause := fmt.Sprintf("is not a valid %s; set nullstr if it stands for NULL, or %s", c.Type, retype)
	m, isMoment := parseMoment(text)
	switch option := strings.ToLower(c.Type.String()) + "format"; {
	case isMoment && c.layout == "" && c.orders != 0 && c.isAmbiguous(m):
		gap, clock := string(text[countDigits(text)]), ""
		if m.timed {
			clock = " %H:%M:%S"
		}
		cause = fmt.Sprintf("is in a column whose sampled dates do not show whether the day or the month comes first; "+
			"set %[1]s='%%d%[2]s%%m%[2]s%%Y%[3]s' or %[1]s='%%m%[2]s%%d%[2]s%%Y%[3]s', or %[4]s", option, gap, clock, retype)
	case c.point == 0 && fitOfNumber(text)&fitPoint != 0:
		cause = "is in a column whose sampled numbers do not show whether a point starts the fraction or parts thousands; " +
			"set decimal_separator='.', or decimal_separator=',' and thousands='.'"
	case c.guess != 0:
		cause = fmt.Sprintf("does not fit %s, the type detected from a sample; set sample_size=-1 to detect types from every row, "+
			"nullstr if it stands for NULL, or %s", c.Type, retype)
	case c.orders != 0:
		cause = fmt.Sprintf("is not a valid %s; set %s to its spelling, or %s", c.Type, option, retype)
	}
	return r.block.Flaw(fault.Execution, at, "the value %s of column %q %s", source.Show(text), c.Name, cause)
}
