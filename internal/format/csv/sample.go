package csv

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/lazy"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
)

// The default sample is the start of a few files, and probes spread through the rest of each.
const (
	sampleFiles  = 8
	sampleBytes  = 2 << 20
	sampleProbes = 32
	probeBytes   = 16 << 10
	sampleBudget = 1 << 20
)

// declareColumns names the columns, and gives them the types that the options state.
func (t *table) declareColumns() error {
	o := t.opts
	if n := max(len(o.names), len(o.types)); n > t.width {
		return fault.New(fault.Validation, "read_csv was given %d names or types, but %s has %d columns", n, t.first, t.width)
	}
	if len(t.header) > t.width {
		return fault.New(fault.Validation, "read_csv was given %d columns, but the header of %s has %d", t.width, t.first, len(t.header))
	}
	names := columnNames(slices.Concat(o.names, t.header[min(len(o.names), len(t.header)):]), t.width)
	t.columns = make([]column, t.width)
	for i, name := range names {
		if t.columns[i].Name = name; o.allText || !o.detect {
			t.columns[i].Type = types.String
		}
	}
	for i, f := range o.types {
		if f.Name != "" && !o.allColumns {
			if i = slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, f.Name) }); i < 0 {
				return fault.New(fault.UnknownColumn, "read_csv option types names the column %q, which %s does not have%s",
					f.Name, t.first, fault.DidYouMean(f.Name, names))
			}
		}
		t.columns[i].Type = f.Type
	}
	return nil
}

// evidence is what the sample shows of a column.
type evidence struct {
	fit           fit
	values, bytes int
	first         byte // The first value's first byte.
	varied        bool // Some value is more than that byte.
	pointsGroup   bool // A value like 1.234,5 made it text.
}

type sample struct {
	*table
	seen        []evidence
	rows, bytes int64
}

func (t *table) detectTypes(mem *memory.Account) error {
	s := &sample{table: t, seen: make([]evidence, len(t.columns))}
	for i, c := range t.columns {
		if c.Type.Kind != types.KindString {
			s.seen[i].fit = fitAll
		}
	}
	files, ratio := len(t.files), 1.0
	if t.opts.sampleRows != math.MaxInt {
		files = min(files, sampleFiles)
	}
	for _, file := range source.Spread(t.files, files) {
		var err error
		if ratio, err = s.readFile(file, files, mem); err != nil {
			return err
		}
	}
	for _, file := range t.files {
		t.bytes += int64(float64(file.Size) * ratio)
	}
	t.rows = int64(math.Round(float64(t.bytes) * float64(s.rows) / float64(max(s.bytes, 1))))
	s.chooseTypes()
	return nil
}

// readFile samples one of that many files, and returns its bytes of text for each byte on disk.
func (s *sample) readFile(file blob.Object, files int, mem *memory.Account) (ratio float64, err error) {
	pass := &scan{table: s.table, left: []blob.Object{file}, mem: mem.Child()}
	defer pass.Close()
	r, err := pass.newReader(pass.mem, sampleBudget)
	if err != nil {
		return 0, err
	}
	rowLimit, byteLimit := int64(math.MaxInt64), s.bytes+int64(sampleBytes/files)
	if s.opts.sampleRows > 0 {
		rowLimit, byteLimit = int64(s.opts.sampleRows), math.MaxInt64
	}
	for start := s.rows; s.rows-start < rowLimit && s.bytes < byteLimit; {
		done := r.block.Offset
		if _, _, err := r.Claim(); err != nil {
			return 0, err
		}
		s.bytes += r.block.Offset - done // Titles and the header.
		if err := s.readBlock(r); err != nil {
			return 0, err
		}
		if pass.stream == nil {
			return float64(r.block.Offset) / float64(max(file.Size, 1)), nil
		}
	}
	if !pass.stream.Plain {
		return source.PackedRatio, nil
	}
	from, size, probes := r.block.Offset, file.Size, int64(sampleProbes/files)
	for i := int64(1); i <= probes; i++ {
		s.probe(r, pass.stream, max(from, from+(size-from)*i/probes-probeBytes))
	}
	return 1, nil
}

func (s *sample) readBlock(r *reader) error {
	for {
		rows, err := r.advance()
		if rows == 0 || err != nil {
			return err
		}
		s.rows, s.bytes = s.rows+int64(rows), s.bytes+int64(r.window)
		for i := range s.seen {
			s.seen[i].add(s.opts, r.data, r.gather(i, nil))
		}
	}
}

// probe samples the lines at an offset. They may start within quotes, so it
// gives up at anything irregular; a wrong start can only make a type wider.
func (s *sample) probe(r *reader, text *source.Stream, offset int64) {
	if r.block, r.window = r.cutter.Probe(text, offset, probeBytes), 0; r.block.Last {
		r.block.Data = endLine(r.block.Data)
	} else {
		r.block.Data = r.block.Data[:r.wholeRecords(s.dialect, r.block.Data)]
	}
	_ = s.readBlock(r)
}

var groupedByPoints = lazy.Regexp(`^[-+]?[1-9]\d{0,2}(\.\d{3})+,\d+$`)

func (e *evidence) add(o *options, data []byte, spans []span) {
	for _, s := range spans {
		if e.bytes += int(s.to - s.from); e.fit == 0 {
			continue
		}
		if text := bytes.TrimSpace(data[s.from:s.to]); len(text) > 0 {
			e.first = cmp.Or(e.first, text[0])
			e.fit, e.values, e.varied = o.fitOf(text, e.fit), e.values+1, e.varied || len(text) > 1 || text[0] != e.first
			e.pointsGroup = e.fit == 0 && groupedByPoints().Match(text)
		}
	}
}

// chooseTypes settles each column. Where its own values leave the decimal
// separator or the order of day and month open, the other columns may settle it.
func (s *sample) chooseTypes() {
	var proved fit
	pointsMayGroup := s.delim == ';' // Semicolons come from countries where 1.234 is above a thousand.
	for _, e := range s.seen {
		pointsMayGroup = pointsMayGroup || e.pointsGroup
		if mark := e.fit & (fitPoint | fitComma | fitGrouped); mark == fitPoint || mark == fitComma && s.delim != ',' {
			proved |= mark
		}
		if order := e.fit & fitEitherOrder; order != fitEitherOrder {
			proved |= order
		}
	}
	for i, e := range s.seen {
		c := &s.columns[i]
		c.width, c.point = e.bytes/int(max(s.rows, 1)), cmp.Or(s.opts.decimalPoint, '.')
		number := s.numberFit(e.fit, proved)
		if number == fitComma {
			c.point = ','
		}
		if c.Type.Kind == types.KindNull {
			c.Type, c.guess = e.bestType(number)
			c.blank = e.values == 0
		}
		if c.guess == fitPoint && e.fit&fitGrouped != 0 && pointsMayGroup && proved&fitPoint == 0 && s.opts.decimalPoint|s.opts.thousands == 0 {
			c.guess, c.point = fitLong, 0
		}
		switch c.Type.Kind {
		case types.KindDate:
			c.layout = s.opts.dateLayout
		case types.KindTimestamp:
			c.layout = s.opts.timestampLayout
		default:
			continue
		}
		if c.guess == fitEitherOrder || e.fit&(fitDateLayout|fitTimestampLayout) == 0 && e.fit&fitEitherOrder != 0 {
			c.layout = "" // The stated layout is for other columns.
		}
		c.orders = cmp.Or(e.fit&proved&fitEitherOrder, e.fit&fitEitherOrder, fitEitherOrder)
	}
}

// numberFit returns the decimal separator by which a column reads as doubles, if there is one.
func (s *sample) numberFit(f, proved fit) fit {
	switch {
	case s.opts.decimalPoint == ',':
		return f & fitComma
	case s.opts.decimalPoint == '.':
		return f & fitPoint
	case proved&(fitPoint|fitComma) == fitComma:
		return f & fitComma // Here 1.234 may be above a thousand.
	}
	return f & fitPoint
}

func (e *evidence) bestType(number fit) (types.Type, fit) {
	switch f := e.fit; {
	case e.values == 0:
	case f&fitDateLayout != 0:
		return types.Date, fitDateLayout
	case f&fitTimestampLayout != 0:
		return types.Timestamp, fitTimestampLayout
	case f&fitBool != 0 && e.varied: // A column of nothing but F is seldom one of falsehoods.
		return types.Boolean, fitBool
	case f&fitLong != 0:
		return types.Long, fitLong
	case f&fitWide != 0:
		return wideInteger, fitWide
	case number != 0:
		return types.Double, number
	case f&fitTime != 0:
		return types.Time, fitTime
	case f&fitEitherOrder != 0 && f&fitDate != 0:
		return types.Date, fitEitherOrder
	case f&fitEitherOrder != 0:
		return types.Timestamp, fitEitherOrder
	}
	return types.String, 0
}
