package csv

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// span is a field's text in the window.
type span struct{ from, to int32 }

// nullSpan is a NULL. It is empty, like the spans that only types other than STRING take for NULL.
var nullSpan = span{1, 1}

func (r *reader) Column(index int, sel []uint32) (_ *vector.Vector, err error) {
	defer source.Locate(r.scan.ctx, r.mem, &err)
	defer memory.Catch(&err)
	field, v := r.scan.spec.Fields[index], r.vectors[index]
	c, spans := &r.scan.columns[field], r.gather(field, sel)
	v.Reset(len(spans))
	if c.Type.Kind == types.KindString {
		views := vector.Values[vector.View](v)
		for i, s := range spans {
			if views[i] = vector.Borrow(r.data[s.from:s.to]); s == nullSpan {
				v.SetNull(i)
			}
		}
		return v, nil
	}
	if i, text := r.convert(c, v, spans, 0); i < len(spans) {
		return nil, r.misfit(c, int(spans[i].from), text)
	}
	return v, nil
}

// convert fills the rows of v from row on. It returns the first that c cannot hold, with its text, or else len(spans).
func (r *reader) convert(c *column, v *vector.Vector, spans []span, row int) (int, []byte) {
	data := r.data[:len(r.data)+source.Slack/2]
	for i := row; ; i++ {
		if i += c.readPlain(v, i, data, spans[i:]); i == len(spans) {
			return i, nil
		}
		text := bytes.TrimSpace(data[spans[i].from:spans[i].to])
		if len(text) == 0 {
			v.SetNull(i)
		} else if !c.parse(r.scan.opts, text, v.Raw(i)) {
			return i, text
		}
	}
}

// gather returns the text of a field in the selected rows. It removes escapes
// in place, so it serves each field once in a window.
func (r *reader) gather(field int, sel []uint32) []span {
	o, place, records := r.scan.opts, int32(r.places[field]), r.records
	if sel != nil {
		records = r.selected[:len(sel)]
		for i, row := range sel {
			records[i] = r.records[row]
		}
	}
	spans := r.spans[:len(records)]
	anyEmpty := findSpans(spans, records, r.ends, place)
	spaced := r.scan.spaced && place > 0
	plain := len(o.nulls) == 1 && o.nulls[0] == "" && !spaced
	if plain && !anyEmpty && !r.quoted {
		return spans
	}
	data, quote := r.data, r.quote
	for i, s := range spans {
		switch {
		case s == absent:
			spans[i] = nullSpan
		case !plain || s.from == s.to || data[s.from] == quote || data[s.from] == ' ':
			if spaced && data[s.from] == ' ' {
				s.from++
			}
			spans[i] = r.clean(s)
		}
	}
	return spans
}

// absent stands for the fields that a short record lacks.
var absent = span{-1, -1}

func findSpans(spans []span, records []record, ends []int32, place int32) (anyEmpty bool) {
	var sign int32 // An empty span makes it negative.
	for i, rec := range records[:len(spans)] {
		s := absent
		if place < rec.fields {
			s = span{ends[rec.first+place] + 1, ends[rec.first+place+1]}
		}
		spans[i] = s
		sign |= s.to - s.from - 1
	}
	return sign < 0
}

// clean takes a field out of its quotes, and recognises NULL.
func (r *reader) clean(s span) span {
	field := r.data[s.from:s.to]
	from, to, quoted := r.inQuotes(field)
	if quoted && !r.keepEscapes {
		to = from + r.unescape(field[from:to])
	}
	s = span{s.from + int32(from), s.from + int32(to)}
	switch o := r.scan.opts; {
	case (!quoted || o.quotedNulls) && o.isNull(r.data[s.from:s.to]):
		return nullSpan
	case from == to:
		return span{}
	}
	return s
}

func (o *options) isNull(text []byte) bool {
	return slices.ContainsFunc(o.nulls, func(null string) bool { return null == string(text) })
}

// readPlain converts, into the rows of v from row on, the leading spans that
// have their type's commonest spelling, and returns their number. It gives what
// parse would give.
func (c *column) readPlain(v *vector.Vector, row int, data []byte, spans []span) int {
	switch kind := c.Type.Kind; {
	case kind == types.KindLong:
		return readIntegers(vector.Values[int64](v)[row:], data, spans, 18)
	case kind == types.KindInt:
		return readIntegers(vector.Values[int32](v)[row:], data, spans, 9)
	case kind == types.KindDouble && c.point != 0:
		return readDoubles(vector.Values[float64](v)[row:], data, spans, c.point)
	case kind == types.KindDecimal && c.Type.Storage() == types.StoreInt64:
		return readDecimals(vector.Values[int64](v)[row:], data, spans, c.point, c.Type)
	case kind == types.KindDate && c.layout == "":
		return readDates(vector.Values[int32](v)[row:], data, spans)
	case kind == types.KindTimestamp && c.layout == "":
		return readTimestamps(vector.Values[int64](v)[row:], data, spans)
	}
	return 0
}

const (
	eachByte = 0x0101010101010101
	zeros    = '0' * eachByte
)

// load returns eight bytes, with each digit turned into its value.
func load(data []byte, at int32) uint64 { return binary.LittleEndian.Uint64(data[at:]) ^ zeros }

// nonDigits has the high bit set in the first byte of a load that is no digit.
func nonDigits(x uint64) uint64 { return (x + 0x76*eachByte | x) & (0x80 * eachByte) }

// eightDigits returns the number that a load of eight digits spells.
func eightDigits(x uint64) uint64 {
	x = (x * (10<<8 + 1) >> 8) & 0x00FF00FF00FF00FF
	x = (x * (100<<16 + 1) >> 16) & 0x0000FFFF0000FFFF
	return x * (10000<<32 + 1) >> 32
}

// readDigits appends to n the digits from at on, short of to, and returns where they stop. It may overflow.
func readDigits(n uint64, data []byte, at, to int32) (uint64, int32) {
	for {
		x := load(data, at)
		count := min(int32(bits.TrailingZeros64(nonDigits(x))>>3), to-at)
		n = n*types.Pow10[count].Lo + eightDigits(x<<uint(64-8*count))
		if at += count; count < 8 {
			return n, at
		}
	}
}

// skipMinus returns where a number's digits start, and -1 if it is negative or else 0.
func skipMinus(data []byte, at int32) (int32, int64) {
	if data[at] == '-' {
		return at + 1, -1
	}
	return at, 0
}

func readIntegers[T int32 | int64](dst []T, data []byte, spans []span, maxDigits int32) int {
	for i, s := range spans {
		from, sign := skipMinus(data, s.from)
		count := s.to - from
		if count <= 0 || count > maxDigits || data[from] == '0' && count > 1 {
			return i
		}
		var n uint64
		if count <= 8 {
			x := load(data, from) << (uint(64-8*count) & 63)
			if n = eightDigits(x); nonDigits(x) != 0 {
				return i
			}
		} else if n, from = readDigits(0, data, from, s.to); from != s.to {
			return i
		}
		dst[i] = T(int64(n) ^ sign - sign)
	}
	return len(spans)
}

// readFixed reads up to 18 digits with an optional point, and no needless leading zero.
func readFixed(data []byte, from, to int32, point byte) (n uint64, scale int32, ok bool) {
	if size := to - from; size <= 0 || size > 19 {
		return 0, 0, false
	}
	n, at := readDigits(0, data, from, to)
	whole := at - from
	if at < to && data[at] == point {
		scale = to - at - 1
		n, at = readDigits(n, data, at+1, to)
	}
	return n, scale, at == to && whole > 0 && whole+scale <= 18 && (data[from] != '0' || whole == 1)
}

func readDoubles(dst []float64, data []byte, spans []span, point byte) int {
	for i, s := range spans {
		from, sign := skipMinus(data, s.from)
		n, scale, ok := readFixed(data, from, s.to, point)
		switch {
		case ok && n <= 1<<53: // Both are exact, so the division rounds correctly.
			dst[i] = float64(int64(n)) / float64(int64(types.Pow10[scale].Lo)^sign-sign)
		case ok && scale > 0:
			dst[i], _ = parseDouble(data[s.from:s.to], point)
		default:
			return i
		}
	}
	return len(spans)
}

func readDecimals(dst []int64, data []byte, spans []span, point byte, t types.Type) int {
	for i, s := range spans {
		from, sign := skipMinus(data, s.from)
		n, scale, ok := readFixed(data, from, s.to, point)
		missing := t.Scale - int(scale)
		if !ok || missing < 0 || n >= types.Pow10[t.Precision-missing].Lo {
			return i
		}
		dst[i] = int64(n*types.Pow10[missing].Lo) ^ sign - sign
	}
	return len(spans)
}

// readPairs reads NN?NN?NN, where each ? is gap.
func readPairs(data []byte, at int32, gap byte) (a, b, c int, ok bool) {
	const gaps = 1<<16 | 1<<40
	x := load(data, at) ^ uint64(gap^'0')*gaps
	pairs := x*10 + x>>8
	return int(uint8(pairs)), int(uint8(pairs >> 24)), int(uint8(pairs >> 48)), nonDigits(x)|x&(0xFF*gaps) == 0
}

// readDate reads YYYY-MM-DD.
func readDate(data []byte, at int32) (int32, bool) {
	year, month, day, ok := readPairs(data, at+2, '-')
	thousands, hundreds := data[at]-'0', data[at+1]-'0'
	year += int(thousands)*1000 + int(hundreds)*100
	if !ok || thousands > 9 || hundreds > 9 || year == 0 {
		return 0, false
	}
	return types.MakeDate(year, month, day)
}

func readDates(dst []int32, data []byte, spans []span) int {
	for i, s := range spans {
		days, ok := readDate(data, s.from)
		if !ok || s.to-s.from != 10 {
			return i
		}
		dst[i] = days
	}
	return len(spans)
}

func readTimestamps(dst []int64, data []byte, spans []span) int {
	for i, s := range spans {
		if s.to-s.from < 19 || data[s.from+10] != ' ' && data[s.from+10] != 'T' {
			return i
		}
		days, isDate := readDate(data, s.from)
		hour, minute, second, isTime := readPairs(data, s.from+11, ':')
		fraction, at := uint64(0), s.from+19
		if at < s.to && data[at] == '.' {
			fraction, at = readDigits(0, data, at+1, min(s.to, at+7))
			fraction *= types.Pow10[s.from+26-at].Lo
		}
		if !isDate || !isTime || hour > 23 || minute > 59 || second > 59 || at != s.to && (at+1 != s.to || data[at] != 'Z') {
			return i
		}
		dst[i] = int64(days)*types.MicrosPerDay + int64(hour*3600+minute*60+second)*types.MicrosPerSecond + int64(fraction)
	}
	return len(spans)
}
