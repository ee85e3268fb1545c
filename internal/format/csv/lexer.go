package csv

import (
	"bytes"
	"math/bits"
)

// dialect is how a file parts its fields. A quote opens a field only as its
// first byte after any spaces; anywhere else in an unquoted field it is text.
type dialect struct {
	delim  byte
	quote  byte // Zero if nothing is quoted.
	escape byte // The quote itself, unless another byte escapes too.
}

func isNewline(c byte) bool { return c == '\n' || c == '\r' }

// inQuotes returns a field's text, and whether it was quoted.
func (d dialect) inQuotes(field []byte) (from, to int, quoted bool) {
	to = len(field)
	for from < to && field[from] == ' ' {
		from++
	}
	for from < to && field[to-1] == ' ' {
		to--
	}
	if to-from < 2 || d.quote == 0 || field[from] != d.quote || field[to-1] != d.quote {
		return 0, len(field), false
	}
	return from + 1, to - 1, true
}

// unescape removes the escapes from quoted text, in place, and returns its new length.
func (d dialect) unescape(text []byte) (n int) {
	if bytes.IndexByte(text, d.escape) < 0 && (d.escape == d.quote || bytes.IndexByte(text, d.quote) < 0) {
		return len(text)
	}
	for i := 0; i < len(text); i, n = i+1, n+1 {
		if c := text[i]; (c == d.quote || c == d.escape) && i+1 < len(text) && (text[i+1] == d.quote || text[i+1] == c) {
			i++
		}
		text[n] = text[i]
	}
	return n
}

// lexer finds the delimiters and newlines that lie outside quotes, a word at a
// time. Cutting blocks and splitting fields both use it, so they cannot disagree.
type lexer struct {
	dialect
	data   []byte // Starts at a record's start.
	at     int
	inside uint64 // All ones within quotes.
	closed uint64 // One if the byte before at is a closing quote.
	quoted bool   // Some field was quoted.
	broken int    // The first closing quote that text follows, or len(data).
	words  [32]marks
}

func (l *lexer) start(d dialect, data []byte) {
	l.dialect, l.data, l.at, l.inside, l.closed, l.quoted, l.broken = d, data, 0, 0, 0, false, len(data)
}

// next returns the marks of the next words and the offset of the first, or none at the end.
func (l *lexer) next() (base int, words []marks) {
	base, rest := l.at, l.data[min(l.at, len(l.data)):]
	words = l.words[:min(len(rest)/wordBytes, len(l.words))]
	if len(words) > 0 {
		mark(words, rest, l.delim, l.quote)
	} else if len(rest) > 0 {
		var padded [wordBytes]byte
		copy(padded[:], rest)
		words = l.words[:1]
		mark(words, padded[:], l.delim, l.quote)
	}
	l.at += len(words) * wordBytes
	if l.quote == 0 {
		return base, words
	}
	for i := range words {
		if words[i].quote|l.inside == 0 {
			l.closed = 0
		} else {
			l.hideQuoted(&words[i], base+i*wordBytes)
		}
	}
	return base, words
}

// hideQuoted clears the delimiters and newlines that lie within quotes. It
// takes quotes to open and close in turn, and strikes out, lowest first, those
// that prove to be text.
func (l *lexer) hideQuoted(m *marks, base int) {
	separators, quotes := m.delim|m.newline, m.quote
	var inside, closing, checked uint64
	for {
		inside = runningParity(quotes) ^ l.inside
		closing = quotes &^ inside
		doubtful := quotes & inside &^ ((separators|closing)<<1 | l.closed)
		if l.escape != l.quote {
			doubtful |= closing
		}
		if doubtful &^= checked; doubtful == 0 {
			break
		}
		bit, at := doubtful&-doubtful, base+bits.TrailingZeros64(doubtful)
		if checked |= bit; bit&closing != 0 && l.isEscaped(at) || bit&closing == 0 && !l.bordersField(at, -1) {
			quotes &^= bit
		}
	}
	for doubtful := closing &^ ((separators | quotes) >> 1); doubtful != 0; doubtful &= doubtful - 1 {
		if at := base + bits.TrailingZeros64(doubtful); !l.bordersField(at, 1) && l.data[at+1] != l.quote {
			l.broken = min(l.broken, at)
		}
	}
	m.delim &^= inside
	m.newline &^= inside
	l.inside, l.closed, l.quoted = uint64(int64(inside)>>63), closing>>63, l.quoted || quotes != 0
}

// runningParity sets each bit at or below which x has an odd number of bits.
func runningParity(x uint64) uint64 {
	x ^= x << 1
	x ^= x << 2
	x ^= x << 4
	x ^= x << 8
	x ^= x << 16
	return x ^ x<<32
}

// bordersField reports whether only spaces lie between at and its field's start (step -1) or end (step 1).
func (l *lexer) bordersField(at, step int) bool {
	for at += step; at >= 0 && at < len(l.data); at += step {
		if c := l.data[at]; c != ' ' || c == l.delim {
			return c == l.delim || isNewline(c)
		}
	}
	return true
}

func (l *lexer) isEscaped(at int) (escaped bool) {
	for ; at > 0 && l.data[at-1] == l.escape; at-- {
		escaped = !escaped
	}
	return escaped
}

// wholeRecords returns the length of the complete records at the start of data, after which more will come.
func (l *lexer) wholeRecords(d dialect, data []byte) (n int) {
	data = bytes.TrimSuffix(data, []byte("\r")) // Its LF may be yet to come.
	if d.quote == 0 || bytes.IndexByte(data, d.quote) < 0 {
		return bytes.LastIndexAny(data, "\r\n") + 1
	}
	l.start(d, data)
	for base, words := l.next(); len(words) > 0; base, words = l.next() {
		for i := range words {
			if newlines := words[i].newline; newlines != 0 {
				n = base + i*wordBytes + bits.Len64(newlines)
			}
		}
	}
	return n
}

// firstRecord returns the length of the first record of data, or zero if it has no end.
func (l *lexer) firstRecord(d dialect, data []byte) int {
	l.start(d, data)
	for base, words := l.next(); len(words) > 0; base, words = l.next() {
		for i, m := range words {
			if m.newline != 0 {
				end := base + i*wordBytes + bits.TrailingZeros64(m.newline) + 1
				if end < len(data) && endsCRLF(data, end) {
					end++
				}
				return end
			}
		}
	}
	return 0
}

// fieldAt returns the start of the field that holds an offset in the lexer's data, and its place in its record.
func (l *lexer) fieldAt(offset int) (start, place int) {
	var again lexer
	again.start(l.dialect, l.data[:offset])
	for base, words := again.next(); len(words) > 0; base, words = again.next() {
		for i, m := range words {
			if m.newline != 0 {
				place = 0
			}
			place += bits.OnesCount64(m.delim >> bits.Len64(m.newline))
			if separators := m.delim | m.newline; separators != 0 {
				start = base + i*wordBytes + bits.Len64(separators)
			}
		}
	}
	return start, place
}

func firstLine(b []byte) []byte {
	if end := bytes.IndexAny(b, "\r\n"); end >= 0 {
		return b[:end]
	}
	return b
}

// record is a run of fields in a splitter's ends.
type record struct {
	first  int32 // The place in ends of what precedes its first field.
	fields int32
}

// splitter finds the fields of some records.
type splitter struct {
	lexer
	ends    []int32  // Offsets of the separators, after a -1. Its length bounds the fields.
	records []record // Its capacity bounds the records.
	full    bool     // It stopped because ends had no room.
}

// split finds the first complete records of data, until there is no room or
// they pass limit bytes, and returns their length.
func (s *splitter) split(d dialect, data []byte, limit int) int {
	s.start(d, data)
	ends, records, n, first := s.ends, s.records[:0], 1, 0
	ends[0], s.full = -1, false
scan:
	for base, words := s.next(); len(words) > 0; base, words = s.next() {
		for i := range words {
			if s.full = n+wordBytes > len(ends); s.full {
				break scan
			}
			separators, before := words[i].delim|words[i].newline, n
			for rest, at := separators, int32(base+i*wordBytes); rest != 0; rest &= rest - 1 {
				ends[n] = at + int32(bits.TrailingZeros64(rest))
				n++
			}
			for rest := words[i].newline; rest != 0; rest &= rest - 1 {
				last := before + bits.OnesCount64(separators&(rest&-rest-1))
				if last > first+1 || !endsCRLF(data, int(ends[last])) {
					if len(records) == cap(records) || int(ends[first]) >= limit {
						break scan
					}
					records = append(records, record{int32(first), int32(last - first)})
				}
				first = last
			}
		}
	}
	s.records = records
	size := int(ends[first]) + 1
	if size < len(data) && endsCRLF(data, size) {
		size++
	}
	return size
}

func endsCRLF(data []byte, at int) bool { return at > 0 && data[at] == '\n' && data[at-1] == '\r' }

// offset returns where field i of r starts.
func (s *splitter) offset(r record, i int) int { return int(s.ends[int(r.first)+i]) + 1 }

// field returns field i of r as it is written.
func (s *splitter) field(r record, i int) []byte { return s.data[s.offset(r, i) : s.offset(r, i+1)-1] }

// texts returns copies of the fields of r, without quotes or padding.
func (s *splitter) texts(r record) [][]byte {
	line, start := bytes.Clone(s.data[s.offset(r, 0):s.offset(r, int(r.fields))]), s.offset(r, 0)
	texts := make([][]byte, r.fields)
	for i := range texts {
		field := line[s.offset(r, i)-start : s.offset(r, i+1)-1-start]
		from, to, quoted := s.inQuotes(field)
		if quoted {
			to = from + s.unescape(field[from:to])
		}
		texts[i] = bytes.TrimSpace(field[from:to])
	}
	return texts
}

// blankFrom reports whether the fields of r from i on hold only white space.
func (s *splitter) blankFrom(r record, i int) bool {
	for ; i < int(r.fields); i++ {
		if len(bytes.TrimSpace(s.field(r, i))) > 0 {
			return false
		}
	}
	return true
}
