package json

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// span is a value's text in the block. The zero span is an absent key.
type span struct{ from, to int32 }

// reader splits a block into windows of records.
type reader struct {
	decoder
	scan   *scan
	mem    *memory.Account
	cutter source.Cutter

	block   source.Block
	framing framing
	at      int  // Where the next record is looked for.
	opening bool // The file's opening bracket is yet to come.
	closed  bool // Its closing bracket has come.
	checked int  // The text before this offset is UTF-8; negative until it is looked at.

	maxRows, maxBytes int
	rows              int
	places            []int32 // By field: its place among those that are read, or -1.
	seen              []int64 // By field: the last record that had it.
	serial            int64
	spans             []span // For each row of the window, one for each field that is read.
	vectors           []*vector.Vector
}

func (s *scan) newCutter(mem *memory.Account, budget int64) *reader {
	r := &reader{scan: s, mem: mem.Child()}
	r.cutter = source.Cutter{Mem: r.mem, Size: memory.FloorPow2(budget/4, minBlock, maxBlock), MaxRecord: s.opts.maxRecord}
	r.out.Mem = r.mem
	return r
}

func (s *scan) NewReader(mem *memory.Account, budget int64) (_ format.Reader, err error) {
	defer memory.Catch(&err)
	r, rowBytes := s.newCutter(mem, budget), 1
	r.places, r.seen = slices.Repeat([]int32{-1}, len(s.row.items)), make([]int64, len(s.row.items))
	for place, field := range s.spec.Fields {
		if r.places[field] < 0 {
			r.places[field] = int32(place)
		}
		r.vectors = append(r.vectors, vector.New(s.row.items[field].Type, r.mem))
		rowBytes += 24 + 4*len(s.row.items[field].items)
	}
	if r.maxRows = s.spec.BatchRows; r.maxRows <= 0 {
		r.maxRows = vector.MaxRows
	}
	r.maxRows, r.maxBytes = max(min(r.maxRows, int(budget/4)/rowBytes), 1), r.cutter.Size/2
	r.spans = memory.As[span](r.mem.Must(8 * r.maxRows * len(s.spec.Fields)))
	return r, nil
}

func (r *reader) Close() error {
	r.mem.Close()
	return nil
}

func (r *reader) Claim() (morsel int, ok bool, err error) {
	r.block = source.Block{}
	r.begin(byLine, false)
	return r.scan.claim(r)
}

// begin starts on the block, which is its file's first if fresh.
func (r *reader) begin(f framing, fresh bool) {
	r.framing, r.at, r.opening, r.closed, r.checked = f, 0, fresh && f == inArray, false, -1
}

func (r *reader) Advance() (rows int, err error) {
	defer source.Locate(r.scan.ctx, r.mem, &err)
	defer memory.Catch(&err)
	start, split := r.at, r.splitRecord
	for r.rows = 0; r.rows < r.maxRows && (r.rows == 0 || r.at-start < r.maxBytes); r.rows++ {
		if ok, err := r.nextRecord(split); !ok {
			return r.rows, err
		}
	}
	return r.rows, nil
}

// nextRecord gives take the block's next record, if there is one. take returns the record's end, or failed.
func (r *reader) nextRecord(take func(start int) int) (bool, error) {
	for {
		start, ok := r.findRecord()
		if start == failed {
			return false, r.flaw()
		} else if !ok {
			return false, nil
		}
		lineEnd := len(r.text)
		if r.framing == byLine {
			if n := bytes.IndexByte(r.text[start:], '\n'); n >= 0 {
				lineEnd = start + n
			}
			r.text = r.text[:lineEnd]
		}
		end := take(start)
		taken := end != failed
		if !taken && !r.malformed {
			end = r.skipValue(start, 0) // It keeps the reason unless the syntax is wrong too.
		}
		if end-start > r.scan.opts.maxRecord {
			return false, r.tooLong(start)
		}
		if end != failed {
			if r.at = r.endRecord(end); r.at == failed {
				end = failed
			}
		}
		if end == failed && r.framing == byLine {
			r.at = lineEnd
		}
		if bad := r.firstInvalid(start, max(r.at, start)); bad >= 0 {
			r.fail(bad, "the text %s %s", source.Show(r.text[max(start, bad-source.MaxShown/2):min(bad+source.MaxShown/2, len(r.text))]), r.block.Decoded.Invalid())
		} else if taken && end != failed {
			return true, nil
		}
		if !r.scan.opts.ignoreErrors || end == failed && r.framing != byLine {
			return false, r.flaw()
		}
		if r.scan.tally != nil {
			r.scan.tally.Add(r.flaw())
		}
	}
}

// findRecord returns where the next record starts, if the block has one, or failed.
func (r *reader) findRecord() (start int, ok bool) {
	r.text = r.block.Data
	c, i := r.next(r.at)
	if r.opening && (i < len(r.text) || !r.block.Last) {
		if r.opening = false; c != '[' {
			return r.expected(i, "[ (format='array')"), false
		}
		c, i = r.next(i + 1)
	}
	switch {
	case r.framing == adjacent && c == ',':
		_, i = r.next(i + 1)
	case r.framing == inArray && c == ']':
		r.closed = true
		if _, i = r.next(i + 1); i < len(r.text) {
			return r.expected(i, "nothing after the array (set format='unstructured' for several values)"), false
		}
	}
	if r.at = i; i == len(r.text) && r.framing == inArray && r.block.Last && !r.closed && !r.opening {
		return r.expected(i, "the array's ]"), false
	}
	return i, i < len(r.text)
}

// endRecord checks what follows a record, and returns where to look for the next.
func (r *reader) endRecord(end int) int {
	switch c, i := r.next(end); {
	case r.framing == inArray && c == ',':
		return i + 1
	case r.framing == inArray && c != ']':
		return r.expected(i, "a comma or ]")
	case r.framing == byLine:
		if c == ',' {
			_, i = r.next(i + 1)
		}
		if i < len(r.text) {
			return r.expected(i, "the end of the line")
		}
		return i
	case i == end && i < len(r.text) && (isDigit(c) || c >= 'A' && c <= 'z' && c != '[' && c != ']'):
		return r.expected(i, "the end of a value")
	}
	return end
}

// firstInvalid returns the offset of the first byte in a range that is not UTF-8, or -1.
func (r *reader) firstInvalid(from, to int) int {
	if r.checked < 0 {
		if r.checked = 0; utf8.Valid(r.block.Data) {
			r.checked = len(r.block.Data)
		}
	}
	if to <= r.checked || utf8.Valid(r.text[from:to]) {
		return -1
	}
	return from + source.FirstInvalid(r.text[from:to])
}

func (r *reader) flaw() *source.Flaw {
	advice := ""
	if r.malformed && r.framing == byLine && !r.scan.opts.ignoreErrors {
		advice = "; set ignore_errors=true to skip such lines, or format='unstructured' if records are not one to a line"
	}
	return r.block.Flaw(fault.Execution, r.badAt, "%s%s", r.why, advice)
}

func (r *reader) tooLong(at int) *source.Flaw {
	return r.block.Flaw(fault.ResourceLimit, at, "the record is longer than %d bytes; if no bracket or quote is left unclosed, raise maximum_object_size", r.scan.opts.maxRecord)
}

// splitRecord notes where the next row's values are.
func (r *reader) splitRecord(i int) int {
	row, width := r.scan.row, len(r.vectors)
	spans := r.spans[r.rows*width:][:width]
	clear(spans)
	switch {
	case !r.scan.records:
		return r.splitValue(0, i, 0, spans)
	case r.text[i] == 'n':
		return r.skipWord(i, "null")
	case r.text[i] != '{':
		return r.notObject(i)
	}
	r.serial++
	i, more := r.enter(i, '}')
	for field := -1; more; {
		key := i
		if field, i = r.findKey(row, i, field+1); i == failed {
			return failed
		}
		switch {
		case field < 0:
			i = r.skipValue(i, 1)
		case r.seen[field] == r.serial:
			return r.repeatedKey(key)
		default:
			r.seen[field], i = r.serial, r.splitValue(field, i, 1, spans)
		}
		i, more = r.onward(i, '}')
	}
	return i
}

func (r *reader) notObject(i int) int {
	end := r.skipValue(i, 0)
	if end == failed {
		return failed
	}
	return r.fail(i, "the record %s is not an object; set records=false to read each record as one value", source.Show(r.text[i:end]))
}

func (r *reader) splitValue(field, from, depth int, spans []span) int {
	to := r.skipValue(from, depth)
	if to == failed {
		return failed
	}
	if place := r.places[field]; place >= 0 {
		spans[place] = span{int32(from), int32(to)}
	}
	if r.scan.opts.ignoreErrors && !r.scan.row.items[field].takesAll() {
		r.out.Reset()
		return r.decode(r.scan.row.items[field], from)
	}
	return to
}

func (r *reader) Column(column int, sel []uint32) (_ *vector.Vector, err error) {
	defer source.Locate(r.scan.ctx, r.mem, &err)
	defer memory.Catch(&err)
	field, v, rows := r.scan.spec.Fields[column], r.vectors[column], r.rows
	if sel != nil {
		rows = len(sel)
	}
	v.Reset(rows)
	r.text = r.block.Data
	how, spans, width := r.scan.row.items[field], r.spans[r.places[field]:], len(r.vectors)
	for i := range rows {
		row := i
		if sel != nil {
			row = int(sel[i])
		}
		s := spans[row*width]
		text := r.text[s.from:s.to]
		if len(text) == 0 || text[0] == 'n' {
			v.SetNull(i)
			continue
		}
		switch kind := how.Kind; {
		case kind == types.KindString && text[0] == '"' && bytes.IndexByte(text, '\\') < 0:
			vector.Values[vector.View](v)[i] = vector.Borrow(text[1 : len(text)-1])
			continue
		case kind == types.KindLong:
			if n, ok := shortInteger(text); ok {
				vector.Values[int64](v)[i] = n
				continue
			}
		case kind == types.KindDate && how.layout == "" && len(text) == len(`"2006-01-02"`) && text[0] == '"' && isISO(text[1:11]):
			if days, ok := types.ParseDate(text[1:11]); ok {
				vector.Values[int32](v)[i] = days
				continue
			}
		case kind == types.KindDouble && len(text) <= maxExactDigits && isDigit(text[len(text)-1]):
			if x, ok := types.ParseFloat64(text); ok && x-x == 0 {
				vector.Values[float64](v)[i] = x
				continue
			}
		}
		if r.out.Reset(); r.decode(how, int(s.from)) == failed {
			return nil, r.flaw()
		}
		if r.out.Len() > types.MaxValueBytes {
			return nil, r.block.Flaw(fault.ResourceLimit, int(s.from), "the value of %q takes more than 2 GiB", how.path())
		}
		v.SetRaw(i, r.out.Bytes())
	}
	return v, nil
}

// shortInteger reads an integer of up to 18 digits.
func shortInteger(text []byte) (n int64, ok bool) {
	sign := int64(1)
	if text[0] == '-' {
		sign, text = -1, text[1:]
	}
	for _, c := range text {
		if !isDigit(c) {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	return sign * n, len(text) <= 18
}
