package json

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/spillway-db/spillway/internal/format/source"
)

// failed is the offset that a method returns once it has noted what is wrong.
const failed = -1

// parser checks and walks JSON text. Beyond the standard, it takes NaN, Infinity
// and a comma before a closing bracket, which real writers produce.
type parser struct {
	text []byte

	badAt     int
	why       string
	malformed bool // The syntax is at fault, rather than a key or a type.
}

func (p *parser) fail(at int, format string, args ...any) int {
	p.badAt, p.why, p.malformed = at, fmt.Sprintf(format, args...), false
	return failed
}

func (p *parser) expected(at int, what string) int {
	if at >= len(p.text) {
		p.fail(max(len(bytes.TrimRight(p.text, " \t\r\n"))-1, 0), "malformed JSON: expected %s, but the text ends", what)
	} else {
		found := p.text[at:min(len(p.text), at+source.MaxShown/2)]
		if end := bytes.IndexAny(found, "\r\n"); end > 0 {
			found = found[:end]
		}
		p.fail(at, "malformed JSON: expected %s, but found %s", what, source.Show(found))
	}
	p.malformed = true
	return failed
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }
func isDigit(c byte) bool { return c-'0' <= 9 }

// next returns the first byte from i on that is not white space, or zero at the end, and its offset.
func (p *parser) next(i int) (byte, int) {
	for text := p.text; i < len(text); i++ {
		if c := text[i]; !isSpace(c) {
			return c, i
		}
	}
	return 0, i
}

// plainEnd returns the offset of the first quote, backslash or control character from i on, or len(text).
func plainEnd(text []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(text); i += 8 {
		x := binary.LittleEndian.Uint64(text[i:])
		if found := ((x ^ '"'*ones - ones) | (x ^ '\\'*ones - ones) | (x - ' '*ones)) &^ x & highs; found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
	for i < len(text) && text[i] != '"' && text[i] != '\\' && text[i] >= ' ' {
		i++
	}
	return i
}

// skipString returns the end of the string that opens at i.
func (p *parser) skipString(i int) int {
	for i++; ; {
		switch i = plainEnd(p.text, i); {
		case i < len(p.text) && p.text[i] == '"':
			return i + 1
		case i == len(p.text) || p.text[i] != '\\':
			return p.expected(i, "a closing quote (a line break or a tab in a string must be escaped)")
		}
		_, size := escapeAt(p.text[i:])
		if size == 0 {
			return p.expected(i, `an escape such as \n, \\ or \u00e9, with surrogates in pairs`)
		}
		i += size
	}
}

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// escapeAt returns the character that b's first escape stands for, and the escape's length, or zero if it is invalid.
func escapeAt(b []byte) (rune, int) {
	if len(b) > 1 && escapes[b[1]] != 0 {
		return rune(escapes[b[1]]), 2
	}
	r := codeUnit(b)
	if r < 0 {
		return 0, 0
	}
	if !utf16.IsSurrogate(r) {
		return r, 6
	}
	if r = utf16.DecodeRune(r, codeUnit(b[6:])); r == utf8.RuneError {
		return 0, 0
	}
	return r, 12
}

func codeUnit(b []byte) rune {
	if len(b) >= 6 && b[0] == '\\' && b[1] == 'u' {
		if n, err := strconv.ParseUint(string(b[2:6]), 16, 16); err == nil {
			return rune(n)
		}
	}
	return -1
}

// unescape writes what is between a checked string's quotes to dst, which is as long, and returns what it filled.
func unescape(dst, quoted []byte) []byte {
	for n := 0; ; {
		plain := bytes.IndexByte(quoted, '\\')
		if plain < 0 {
			return dst[:n+copy(dst[n:], quoted)]
		}
		n += copy(dst[n:], quoted[:plain])
		r, size := escapeAt(quoted[plain:])
		n, quoted = n+utf8.EncodeRune(dst[n:], r), quoted[plain+size:]
	}
}

func skipDigits(text []byte, i int) int {
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return i
}

func (p *parser) skipNumber(start int) int {
	text, i := p.text, start
	if text[i] == '-' {
		i++
	}
	end := skipDigits(text, i)
	if end == i {
		return p.skipWord(i, "Infinity")
	}
	ok := text[i] != '0' || end == i+1
	if end < len(text) && text[end] == '.' {
		i = end + 1
		end = skipDigits(text, i)
		ok = ok && end > i
	}
	if end < len(text) && text[end]|0x20 == 'e' {
		if i = end + 1; i < len(text) && (text[i] == '+' || text[i] == '-') {
			i++
		}
		end = skipDigits(text, i)
		ok = ok && end > i
	}
	if !ok {
		return p.expected(start, "a number with no leading zero, and digits after its point or exponent")
	}
	return end
}

func (p *parser) skipWord(i int, word string) int {
	if end := i + len(word); end <= len(p.text) && string(p.text[i:end]) == word {
		return end
	}
	return p.expected(i, "a value")
}

// skipValue checks the value that starts at i, within depth others, and returns its end.
func (p *parser) skipValue(i, depth int) int {
	if i >= len(p.text) {
		return p.expected(i, "a value")
	}
	switch c := p.text[i]; c {
	case '"':
		return p.skipString(i)
	case '{', '[':
		return p.skipNested(i, depth, c+2) // Each bracket's partner is two above it.
	case 't':
		return p.skipWord(i, "true")
	case 'f':
		return p.skipWord(i, "false")
	case 'n':
		return p.skipWord(i, "null")
	case 'N':
		return p.skipWord(i, "NaN")
	}
	return p.skipNumber(i)
}

func (p *parser) skipNested(i, depth int, closer byte) int {
	if depth >= source.MaxDepth {
		p.fail(i, "values nest more than %d deep", source.MaxDepth)
		p.malformed = true
		return failed
	}
	i, more := p.enter(i, closer)
	for more {
		if closer == '}' {
			if _, i = p.skipKey(i); i == failed {
				break
			}
		}
		i, more = p.onward(p.skipValue(i, depth+1), closer)
	}
	return i
}

// enter moves from an opening bracket or a comma to the next item. If there is none, it moves past closer.
func (p *parser) enter(i int, closer byte) (_ int, more bool) {
	c, i := p.next(i + 1)
	if c == closer {
		return i + 1, false
	}
	return i, true
}

// onward is enter from the end of an item, which may be failed.
func (p *parser) onward(end int, closer byte) (_ int, more bool) {
	if end == failed {
		return failed, false
	}
	switch c, i := p.next(end); c {
	case ',':
		return p.enter(i, closer)
	case closer:
		return i + 1, false
	default:
		return p.expected(i, "a comma or "+string(closer)), false
	}
}

// skipKey returns what is between the quotes of the key at i, and where its value starts.
func (p *parser) skipKey(i int) (quoted []byte, value int) {
	if i >= len(p.text) || p.text[i] != '"' {
		return nil, p.expected(i, "a key in double quotes")
	}
	end := p.skipString(i)
	if end == failed {
		return nil, failed
	}
	c, colon := p.next(end)
	if c != ':' {
		return nil, p.expected(colon, "a colon")
	}
	_, value = p.next(colon + 1)
	return p.text[i+1 : end-1], value
}

// compact writes a checked value to dst, which is as long, without white space or spare commas, and returns what it filled.
func compact(dst, value []byte) []byte {
	p, n := parser{text: value}, 0
	for c, i := p.next(0); i < len(value); c, i = p.next(i) {
		end := i + 1
		if c == '"' {
			end = p.skipString(i)
		} else if (c == '}' || c == ']') && dst[n-1] == ',' {
			n--
		}
		n, i = n+copy(dst[n:], value[i:end]), end
	}
	return dst[:n]
}
