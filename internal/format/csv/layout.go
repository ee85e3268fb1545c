package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/memory"
)

const (
	minHead     = 64 << 10
	headRecords = 256
	maxTitles   = 64

	// trialHeap is how many copies of the head the trials hold at once, besides their lists of at most 2*MaxColumns fields.
	trialHeap = 3

	delimiters = ",;\t|"
)

// layout is where a file's rows are and how they are written.
type layout struct {
	dialect
	skip          int      // Lines above the header, or above the first row.
	header        []string // Nil if there is none.
	width         int
	trailingDelim bool // Rows end with a delimiter, though the header does not.
	spaced        bool // Every delimiter before bare text has a space after it, which belongs to no value.
}

// head is the start of a file.
type head struct {
	splitter
	opts  *options
	text  []byte
	ended bool
}

// trial is the first records of a file under one dialect.
type trial struct {
	dialect
	rows      [][][]byte
	starts    []int
	width     int // The commonest number of fields above one.
	agreeing  int // Records of that width.
	suspect   int // Fields that hold another delimiter, and are not numbers.
	spaced    bool
	quoted    bool
	malformed bool
	unclosed  bool
}

func (t *table) detectLayout(parent *memory.Account) (layout, error) {
	path, o, mem := t.first, t.opts, parent.Child()
	defer mem.Close()
	s, sep, err := t.open(t.files[0], mem)
	if err != nil {
		return layout{}, err
	}
	defer s.Close()
	if o.skip != nil {
		s.SkipLines(*o.skip)
	}
	h := &head{opts: o}
	var best trial
	var buffer memory.Buffer[byte]
	for size := minHead; !h.ended && len(best.rows) < 4 && len(h.text) <= o.maxRecord && (len(best.rows) == 0 || size <= 64*minHead); size *= 4 {
		have := len(h.text)
		text := buffer.Grow(mem, min(size, o.maxRecord+minHead)+1)
		n, ended, err := s.Fill(text[have : len(text)-1])
		if err != nil {
			return layout{}, err
		}
		if h.text, h.ended = text[:have+n], ended; ended {
			h.text = endLine(h.text)
		}
		if kind := binaryKind(h.text); kind != "" {
			return layout{}, fault.New(fault.Execution, "%s is not CSV text but %s", path, kind)
		}
		if err := mem.Reserve(trialHeap * int64(n)); err != nil {
			return layout{}, err
		}
		best = h.bestTrial(sep)
	}
	switch d := best.dialect; {
	case d.delim == d.quote || d.delim == d.escape:
		return layout{}, fault.New(fault.Validation, "read_csv option delim must differ from quote and escape")
	case len(bytes.TrimSpace(h.text)) == 0 && !o.allColumns && o.skip != nil && *o.skip > 0:
		return layout{}, fault.New(fault.Execution, "%s is empty after the %d lines of skip", path, *o.skip)
	case len(bytes.TrimSpace(h.text)) == 0 && !o.allColumns:
		return layout{}, fault.New(fault.Execution, "%s is empty", path)
	}
	l := h.findRows(best)
	if l.width > MaxColumns || len(best.rows) == 0 && h.full {
		return layout{}, fault.New(fault.ResourceLimit, "%s has more than %d columns", path, MaxColumns)
	}
	return l, nil
}

func binaryKind(text []byte) string {
	has := func(magic string) bool { return bytes.HasPrefix(text, []byte(magic)) }
	switch {
	case has("PAR1\x15"):
		return "Parquet; use read_parquet"
	case has("PK\x03\x04"), has("\xd0\xcf\x11\xe0"):
		return "a zip archive or a spreadsheet; unpack it or save it as CSV"
	case has("BZh91AY"), has("\xfd7zXZ"):
		return "compressed with bzip2 or xz; use gzip or zstd"
	case bytes.IndexByte(firstLine(text), 0) >= 0:
		return "binary data; if it is UTF-16, set encoding='utf-16'"
	}
	return ""
}

// bestTrial picks the delimiter under which most records have the same width.
func (h *head) bestTrial(sep byte) trial {
	switch {
	case h.opts.delim != nil:
		return h.tryQuotes(*h.opts.delim)
	case sep != 0:
		return h.tryQuotes(sep)
	}
	best := h.tryQuotes(',')
	for _, delim := range []byte(delimiters[1:]) {
		if !h.opts.detect || bytes.IndexByte(h.text, delim) < 0 {
			continue
		}
		t := h.tryQuotes(delim)
		if cmp.Or(cmp.Compare(t.agreeing, best.agreeing), cmp.Compare(best.suspect, t.suspect)) > 0 && h.findRows(t).width > 1 {
			best = t
		}
	}
	return best
}

// tryQuotes keeps to doubled double quotes unless the text plainly uses another way.
func (h *head) tryQuotes(delim byte) trial {
	o, d := h.opts, dialect{delim, '"', '"'}
	if o.quote != nil {
		d.quote, d.escape = *o.quote, *o.quote
	}
	if o.escape != nil && *o.escape != 0 {
		d.escape = *o.escape
	}
	usual := h.try(d)
	var others []dialect
	if usual.malformed && o.escape == nil {
		others = append(others, dialect{delim, d.quote, '\\'})
	}
	if o.quote == nil && o.escape == nil {
		if !usual.quoted && bytes.IndexByte(h.text, '\'') >= 0 {
			others = append(others, dialect{delim, '\'', '\''})
		}
		if usual.malformed && !usual.unclosed && delim == '\t' && bytes.IndexByte(firstLine(h.text), '"') < 0 {
			others = append(others, dialect{delim: delim}) // Many writers of TSV never quote.
		}
	}
	for _, other := range others {
		t := h.try(other)
		if o.detect && !t.malformed && (t.quoted || other.quote == 0) && t.agreeing >= usual.agreeing && len(t.rows) >= len(usual.rows) {
			return t
		}
	}
	return usual
}

func (h *head) try(d dialect) trial {
	if room := min(len(h.text), 2*MaxColumns) + 2*wordBytes; len(h.ends) < room {
		h.ends, h.records = make([]int32, room), make([]record, 0, headRecords)
	}
	size := h.split(d, h.text, len(h.text))
	t := trial{dialect: d, quoted: h.quoted, spaced: true, width: 1}
	t.unclosed = h.ended && size < len(h.text) && !h.full && len(h.records) < headRecords
	t.malformed = t.unclosed || h.broken < len(h.text)
	counts := map[int]int{}
	for _, r := range h.records {
		row := h.texts(r)
		t.rows, t.starts = append(t.rows, row), append(t.starts, h.offset(r, 0))
		if n := len(row); n > 1 && filled(row) > 0 {
			if counts[n]++; counts[n] > t.agreeing || counts[n] == t.agreeing && n > t.width {
				t.width, t.agreeing = n, counts[n]
			}
		}
		for i, text := range row {
			t.spaced = t.spaced && (i == 0 || len(text) == 0 || h.field(r, i)[0] == ' ' || len(t.rows) > 1 && h.field(r, i)[0] == d.quote)
			if bytes.ContainsAny(text, delimiters) && fitOfNumber(text) == 0 {
				t.suspect++
			}
		}
	}
	return t
}

func filled(row [][]byte) (n int) {
	for _, text := range row {
		if len(text) > 0 {
			n++
		}
	}
	return n
}

// findRows finds the header, if there is one, and the titles above it.
func (h *head) findRows(t trial) layout {
	o, l := h.opts, layout{dialect: t.dialect, width: 1}
	if o.skip != nil {
		l.skip = *o.skip
	}
	if first := slices.IndexFunc(t.rows, func(row [][]byte) bool { return filled(row) > 0 }); first >= 0 {
		hasHeader := o.header != nil && *o.header
		if o.detect && o.skip == nil && (o.header == nil || hasHeader) {
			if below := h.belowTitles(t, first); below > first {
				first, l.skip = below, source.CountLines(h.text[:t.starts[below]])
			}
		}
		row, rest := t.rows[first], t.rows[first+1:]
		if o.detect && o.header == nil {
			certain, possible := h.isHeader(row, rest)
			hasHeader = certain || possible && (!o.allColumns || strings.EqualFold(string(row[0]), o.names[0]))
		}
		if l.width, l.trailingDelim = len(row), endsInDelimiter(rest, len(row)); hasHeader {
			l.header = columnNames(row, len(row))
		}
	} else if len(t.rows) > 0 {
		l.width = len(t.rows[0])
	}
	l.spaced = t.spaced && l.header != nil && o.delim == nil && o.detect
	if o.allColumns {
		l.width, l.trailingDelim = len(o.names), endsInDelimiter(t.rows[min(1, len(t.rows)):], len(o.names))
	} else if o.nullPadding {
		l.width = max(l.width, len(o.names))
	}
	return l
}

// endsInDelimiter reports whether every row has one empty field beyond width.
func endsInDelimiter(rows [][][]byte, width int) bool {
	return len(rows) > 0 && !slices.ContainsFunc(rows, func(row [][]byte) bool {
		return filled(row) > 0 && (len(row) != width+1 || len(row[width]) > 0)
	})
}

// belowTitles returns the row of a header that lies under short or sparse rows. If there is none, it returns first.
func (h *head) belowTitles(t trial, first int) int {
	mostFilled, sawBlank := 0, false
	for i := first; i < min(len(t.rows), maxTitles) && t.width > 1; i++ {
		row, n := t.rows[i], filled(t.rows[i])
		short := len(row) < t.width && (len(row) == 1 || !endsInDelimiter(t.rows[i+1:], len(row)))
		sparse := len(row[0]) > 0 && (n == 1 || n == 2 && t.width > 4)
		if n == 0 || short || sparse {
			mostFilled, sawBlank = max(mostFilled, n), sawBlank || n == 0
			continue
		}
		certain, possible := h.isHeader(row, t.rows[i+1:])
		typed := slices.ContainsFunc(row, func(text []byte) bool { return len(text) > 0 && h.opts.fitOf(text, fitAll) != 0 })
		if certain && (!typed || mostFilled == 1) || possible && (sawBlank || mostFilled == 1 && t.width > 2) {
			return i
		}
		break
	}
	return first
}

// isHeader is certain if row has text above a column of another type. It finds
// a header possible if nothing in row looks like data.
func (h *head) isHeader(row [][]byte, below [][][]byte) (certain, possible bool) {
	possible = true
	for i, name := range row {
		common, values := fitAll, 0
		for _, other := range below {
			if len(other) >= len(row) && len(other[i]) > 0 && !h.opts.isNull(other[i]) && common != 0 {
				common, values = h.opts.fitOf(other[i], common), values+1
			}
		}
		switch typed := common != 0 && values > 0; {
		case len(name) == 0 || h.opts.isNull(name):
			possible = possible && (i == 0 || !typed) // Data frames leave their index unnamed.
		case h.opts.fitOf(name, fitAll&^fitBool|common) == 0:
			certain = certain || typed
		case typed || values == 0:
			possible = false
		}
	}
	return certain, possible
}

// columnNames returns width names that differ in more than case, from the given ones where there are any.
func columnNames[T string | []byte](given []T, width int) []string {
	names := make([]string, width)
	for i := range names {
		if i < len(given) {
			names[i] = string(given[i])
		}
		if names[i] == "" {
			names[i] = fmt.Sprintf("column%0*d", len(strconv.Itoa(width-1)), i)
		}
	}
	return source.UniqueNames(names)
}
