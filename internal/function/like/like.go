// Package like matches text against the patterns of SQL's LIKE, in time at most
// proportional to the product of their lengths. Neither need be valid UTF-8.
package like

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/spillway-db/spillway/internal/vector"
	"github.com/spillway-db/spillway/internal/vector/simd"
)

// piece is some characters of any kind, and then literal text.
type piece struct {
	skip int
	text []byte
}

// segment is what lies between two % signs.
type segment struct {
	pieces []piece
	chars  int
}

// Pattern is a compiled pattern, which is safe for concurrent use.
type Pattern struct {
	segments []segment // The first is tied to the text's start, and the last to its end.
	literals [][]byte  // The segments' texts, or nil if the pattern has a _.
}

// Compile reads a pattern. escape is one character, or empty.
func Compile(pattern, escape string) (*Pattern, error) {
	if utf8.RuneCountInString(escape) > 1 {
		return nil, errors.New("the escape must be one character")
	}
	p, plain := &Pattern{segments: []segment{{pieces: []piece{{}}}}}, true
	for pattern != "" {
		s := &p.segments[len(p.segments)-1]
		last := &s.pieces[len(s.pieces)-1]
		escaped := escape != "" && strings.HasPrefix(pattern, escape)
		if escaped {
			if pattern = pattern[len(escape):]; pattern == "" {
				return nil, errors.New("it ends with the escape character")
			}
		}
		switch c := pattern[0]; {
		case escaped || c != '%' && c != '_':
			if last.text = append(last.text, c); utf8.RuneStart(c) {
				s.chars++
			}
		case c == '_':
			if plain, s.chars = false, s.chars+1; len(last.text) == 0 {
				last.skip++
			} else {
				s.pieces = append(s.pieces, piece{skip: 1})
			}
		case len(p.segments) == 1 || last.skip+len(last.text) > 0:
			p.segments = append(p.segments, segment{pieces: []piece{{}}})
		}
		pattern = pattern[1:]
	}
	if plain {
		for _, s := range p.segments {
			p.literals = append(p.literals, s.pieces[0].text)
		}
	}
	return p, nil
}

// Match reports whether the whole of text fits the pattern.
func (p *Pattern) Match(text []byte) bool {
	if len(p.literals) > 1 {
		return matchLiterals(text, p.literals)
	}
	text, ok := p.segments[0].cut(text)
	last := len(p.segments) - 1
	if !ok || last == 0 {
		return ok && len(text) == 0
	}
	// Taking each segment at its first occurrence leaves the most for those after it.
	for i := 1; i < last; i++ {
		if text, ok = p.segments[i].after(text); !ok {
			return false
		}
	}
	return p.segments[last].ends(text)
}

func matchLiterals(text []byte, literals [][]byte) bool {
	prefix, suffix := literals[0], literals[len(literals)-1]
	if len(text) < len(prefix)+len(suffix) ||
		len(prefix) > 0 && !bytes.HasPrefix(text, prefix) || len(suffix) > 0 && !bytes.HasSuffix(text, suffix) {
		return false
	}
	text = text[len(prefix) : len(text)-len(suffix)]
	for _, literal := range literals[1 : len(literals)-1] {
		at := simd.Index(text, literal)
		if at < 0 {
			return false
		}
		text = text[at+len(literal):]
	}
	return true
}

// MatchAll sets out[i] to whether texts[i] matches.
func (p *Pattern) MatchAll(out []bool, texts []vector.View) {
	texts = texts[:len(out)]
	switch literals := p.literals; {
	case len(literals) == 1:
		whole := vector.Borrow(literals[0])
		for i := range out {
			out[i] = texts[i].Equal(&whole)
		}
	case len(literals) == 2 && len(literals[1]) == 0:
		matchPrefix(out, texts, literals[0])
	case len(literals) == 2 && len(literals[0]) == 0:
		for i := range out {
			out[i] = bytes.HasSuffix(texts[i].Bytes(), literals[1])
		}
	case len(literals) == 3 && len(literals[0])+len(literals[2]) == 0:
		for i := range out {
			out[i] = simd.Index(texts[i].Bytes(), literals[1]) >= 0
		}
	default:
		for i := range out {
			out[i] = p.Match(texts[i].Bytes())
		}
	}
}

// matchPrefix turns most texts down on the bytes in the view's head.
func matchPrefix(out []bool, texts []vector.View, prefix []byte) {
	const headBytes = 4
	mask := (uint64(1)<<(8*min(len(prefix), headBytes)) - 1) << 32
	head := vector.Borrow(prefix).Head & mask
	for i := range out {
		v := &texts[i]
		out[i] = v.Head&mask == head && v.Len() >= len(prefix) && (len(prefix) <= headBytes || bytes.HasPrefix(v.Bytes(), prefix))
	}
}

// cut returns what follows s at the start of text.
func (s *segment) cut(text []byte) (rest []byte, ok bool) {
	for _, p := range s.pieces {
		for range p.skip {
			if len(text) == 0 {
				return nil, false
			}
			text = dropChar(text)
		}
		if text, ok = bytes.CutPrefix(text, p.text); !ok {
			return nil, false
		}
	}
	return text, true
}

// after returns what follows the first occurrence of s in text.
func (s *segment) after(text []byte) (rest []byte, ok bool) {
	for ; len(text) > 0; text = dropChar(text) {
		if first := s.pieces[0]; first.skip == 0 {
			at := bytes.Index(text, first.text)
			if at < 0 {
				break
			}
			text = text[at:]
		}
		if rest, ok = s.cut(text); ok {
			return rest, true
		}
	}
	return nil, false
}

func (s *segment) ends(text []byte) bool {
	at := len(text)
	for chars := 0; chars < s.chars && at > 0; {
		if at--; utf8.RuneStart(text[at]) {
			chars++
		}
	}
	rest, ok := s.cut(text[at:])
	return ok && len(rest) == 0
}

func dropChar(text []byte) []byte {
	n := 1
	for n < len(text) && !utf8.RuneStart(text[n]) {
		n++
	}
	return text[n:]
}
