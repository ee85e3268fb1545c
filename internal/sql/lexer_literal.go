package sql

import (
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// number reads 12, 1_000, 1.5, .5, 1e-3, 0xFF or 0b101, and returns it in decimal.
func (l *lexer) number() (tokenKind, string) {
	start := l.off
	if base := l.byteAt(1) | 0x20; l.byteAt(0) == '0' && (base == 'x' || base == 'b') {
		n, err := strconv.ParseUint(l.take(isLetterOrDigit), 0, 64)
		if err != nil {
			return tokBad, brief(l.src[start:l.off]) + " is not a number of at most 64 bits"
		}
		return tokNumber, strconv.FormatUint(n, 10)
	}
	l.skipDigits()
	if l.byteAt(0) == '.' {
		l.off++
		l.skipDigits()
	}
	if l.byteAt(0)|0x20 == 'e' {
		n := 1
		if sign := l.byteAt(1); sign == '+' || sign == '-' {
			n++
		}
		if isDigit(l.byteAt(n)) {
			l.off += n
			l.skipDigits()
		}
	}
	return tokNumber, strings.ReplaceAll(l.src[start:l.off], "_", "")
}

func (l *lexer) skipDigits() {
	for isDigit(l.byteAt(0)) {
		l.off++
		if l.byteAt(0) == '_' && isDigit(l.byteAt(1)) {
			l.off++
		}
	}
}

// quoted reads from a quote to its partner. A doubled quote stands for one.
func (l *lexer) quoted() (text string, closed bool) {
	quote := l.src[l.off : l.off+1]
	l.off++
	for start := l.off; ; l.off++ {
		n := strings.Index(l.src[l.off:], quote)
		if n < 0 {
			return "", false
		}
		l.off += n + 1
		if l.byteAt(0) != quote[0] {
			return strings.ReplaceAll(l.src[start:l.off-1], quote+quote, quote), true
		}
	}
}

func (l *lexer) quotedName() (tokenKind, string) {
	quote := l.src[l.off : l.off+1]
	name, closed := l.quoted()
	switch {
	case !closed:
		return l.unterminated("quoted name", quote)
	case name == "":
		return tokBad, "a quoted name cannot be empty; an empty string is ''"
	}
	return tokQuoted, name
}

func (l *lexer) stringLiteral() (tokenKind, string) {
	text, closed := l.quoted()
	if !closed {
		return l.unterminated("string", "'")
	}
	return tokString, text
}

func (l *lexer) hexString() (tokenKind, string) {
	kind, text := l.stringLiteral()
	if kind == tokBad {
		return kind, text
	}
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		return tokBad, "X'...' must hold pairs of hexadecimal digits"
	}
	return tokBytes, string(data)
}

// unicodeString reads the quoted part of U&'d\0061t\+000061'.
func (l *lexer) unicodeString() (tokenKind, string) {
	kind, text := l.stringLiteral()
	if kind == tokBad {
		return kind, text
	}
	var out []byte
	for {
		plain, rest, escaped := strings.Cut(text, `\`)
		out = append(out, plain...)
		if !escaped {
			return tokString, string(out)
		}
		if text, escaped = strings.CutPrefix(rest, `\`); escaped {
			out = append(out, '\\')
			continue
		}
		width := 4
		if rest, escaped = strings.CutPrefix(rest, "+"); escaped {
			width = 6
		}
		r, n := codePoint(rest, width, `\`)
		if n == 0 {
			return tokBad, `bad escape in U&'...': write a character as \XXXX or \+XXXXXX`
		}
		out, text = utf8.AppendRune(out, r), rest[n:]
	}
}

// codePoint reads width hexadecimal digits and, after half of a surrogate pair,
// lead and the other half. It returns the bytes read, or 0 if they are no character.
func codePoint(s string, width int, lead string) (rune, int) {
	digits := func(s string, width int) rune {
		if len(s) >= width {
			if n, err := strconv.ParseUint(s[:width], 16, 31); err == nil {
				return rune(n)
			}
		}
		return -1
	}
	r := digits(s, width)
	if utf8.ValidRune(r) {
		return r, width
	}
	if utf16.IsSurrogate(r) && strings.HasPrefix(s[width:], lead) {
		if r = utf16.DecodeRune(r, digits(s[width+len(lead):], 4)); r != utf8.RuneError {
			return r, width + len(lead) + 4
		}
	}
	return 0, 0
}

// escapeString reads the quoted part of E'a\tb'.
func (l *lexer) escapeString() (tokenKind, string) {
	var out []byte
	valid := true
	for l.off++; l.off < len(l.src); {
		c := l.src[l.off]
		l.off++
		switch {
		case c == '\\' && l.off < len(l.src):
			var n int
			out, n = appendEscape(out, l.src[l.off:])
			l.off += n
			valid = valid && n > 0
		case c != '\'':
			out = append(out, c)
		case l.byteAt(0) == '\'':
			out = append(out, c)
			l.off++
		case valid && utf8.Valid(out):
			return tokString, string(out)
		default:
			return tokBad, "an escape in E'...' does not spell a character"
		}
	}
	return l.unterminated("string", "'")
}

// appendEscape resolves the escape that s holds after a backslash, and returns its
// length, or 0 if it is malformed.
func appendEscape(out []byte, s string) ([]byte, int) {
	// One byte, written as the digits in s[from:to] or as many as there are.
	numeric := func(from, to, base int) ([]byte, int) {
		for end := min(to, len(s)); end > from; end-- {
			if n, err := strconv.ParseUint(s[from:end], base, 8); err == nil {
				return append(out, byte(n)), end
			}
		}
		return out, 0
	}
	switch c := s[0]; {
	case c == 'u' || c == 'U':
		width := 4
		if c == 'U' {
			width = 8
		}
		if r, n := codePoint(s[1:], width, `\u`); n > 0 {
			return utf8.AppendRune(out, r), n + 1
		}
		return out, 0
	case c == 'x':
		return numeric(1, 3, 16)
	case '0' <= c && c <= '7':
		return numeric(0, 3, 8)
	}
	if i := strings.IndexByte("bfnrt", s[0]); i >= 0 {
		return append(out, "\b\f\n\r\t"[i]), 1
	}
	return append(out, s[0]), 1
}
