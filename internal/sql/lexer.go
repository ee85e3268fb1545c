package sql

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokEnd    tokenKind = iota
	tokBad              // Its text says what is wrong.
	tokWord             // A keyword or a bare name.
	tokQuoted           // A quoted name.
	tokString
	tokBytes
	tokNumber
	tokParam
	tokSymbol
)

type token struct {
	kind     tokenKind
	pos, end int
	text     string // The value, with quotes and escapes resolved.
	key      string // A symbol, or a word in upper case; empty for other kinds.
	hint     span   // The inside of a /*+ */ comment just before the token.
}

type span struct{ pos, end int }

// symbols lists each symbol before those that it begins with.
var symbols = []string{
	"(", ")", ",", ".", ";", "[", "]", "{", "}", "+", "%",
	"==", "=>", "=", "**", "*", "->>", "->", "-", "//", "/", "::", ":=", ":", "||", "|",
	"<=>", "<->", "<=", "<>", "<<", "<@", "<", ">=", ">>", ">", "!=", "!~~", "!~*", "!~",
	"~~", "~*", "~", "&&", "&", "^@", "^", "@>",
}

// virtualColumns are Pinot's names that would otherwise read as parameters.
var virtualColumns = setOf("$DOCID $HOSTNAME $PARTITIONID $SEGMENTNAME")

// lexer yields tokens on demand. It never fails and always advances: what it
// cannot read is a tokBad. A copy scans ahead without disturbing the original.
type lexer struct {
	src string
	off int
}

func (l *lexer) scan() token {
	hint, closed := l.skipBlanks()
	t := token{pos: l.off, hint: hint}
	if closed {
		t.kind, t.text = l.read()
	} else {
		t.kind, t.text = l.unterminated("comment", "*/")
	}
	t.end = l.off
	switch t.kind {
	case tokWord:
		t.key = upperASCII(t.text)
	case tokSymbol:
		t.key = t.text
	default:
	}
	return t
}

// skipBlanks passes spaces and comments. It stops at a comment that is not closed.
func (l *lexer) skipBlanks() (hint span, closed bool) {
	for l.off < len(l.src) {
		rest := l.src[l.off:]
		r, size := utf8.DecodeRuneInString(rest)
		switch {
		case isBlank(r):
		case strings.HasPrefix(rest, "--"):
			if size = strings.IndexAny(rest, "\n\r"); size < 0 {
				size = len(rest)
			}
		case strings.HasPrefix(rest, "/*"):
			if size = commentLength(rest); size < 0 {
				return hint, false
			}
			if rest[2] == '+' {
				hint = span{l.off + len("/*+"), l.off + size - len("*/")}
			}
		default:
			return hint, true
		}
		l.off += size
	}
	return hint, true
}

// commentLength measures the comment that s begins with, or returns -1. Comments nest.
func commentLength(s string) int {
	depth := 0
	for i := 0; i+1 < len(s); i++ {
		switch s[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			i++
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

func (l *lexer) read() (tokenKind, string) {
	if l.off == len(l.src) {
		return tokEnd, ""
	}
	rest := l.src[l.off:]
	r, size := utf8.DecodeRuneInString(rest)
	switch {
	case r == '\'':
		return l.stringLiteral()
	case r == '"' || r == '`':
		return l.quotedName()
	case isDigit(rest[0]) || r == '.' && isDigit(l.byteAt(1)):
		return l.number()
	case r == '$':
		return l.dollar()
	case r == '?':
		l.off++
		return tokParam, ""
	case isCurlyQuote(r):
		l.off += size
		return tokBad, fmt.Sprintf(`%c is a typographic quote; write ' around a string and " around a name`, r)
	case isLetter(r):
		return l.wordOrPrefixedString()
	}
	for _, s := range symbols {
		if s[0] == rest[0] && strings.HasPrefix(rest, s) {
			l.off += len(s)
			return tokSymbol, s
		}
	}
	l.off += size
	return tokBad, fmt.Sprintf("unexpected character %q", r)
}

// byteAt returns the byte n places ahead, or 0 past the end.
func (l *lexer) byteAt(n int) byte {
	if l.off+n < len(l.src) {
		return l.src[l.off+n]
	}
	return 0
}

// take passes and returns the longest run of characters that satisfy ok.
func (l *lexer) take(ok func(rune) bool) string {
	start := l.off
	l.off = len(l.src) - len(strings.TrimLeftFunc(l.src[start:], ok))
	return l.src[start:l.off]
}

func (l *lexer) wordOrPrefixedString() (tokenKind, string) {
	word := l.take(func(r rune) bool { return isLetterOrDigit(r) || r == '$' })
	switch {
	case len(word) > 1:
	case l.byteAt(0) == '\'':
		switch upperASCII(word) {
		case "X":
			return l.hexString()
		case "E":
			return l.escapeString()
		case "N":
			return l.stringLiteral()
		}
	case upperASCII(word) == "U" && l.byteAt(0) == '&' && l.byteAt(1) == '\'':
		l.off++
		return l.unicodeString()
	}
	return tokWord, word
}

// dollar reads $1, $name or $tag$text$tag$.
func (l *lexer) dollar() (tokenKind, string) {
	start := l.off
	l.off++
	name := l.take(isLetterOrDigit)
	switch {
	case l.byteAt(0) == '$' && (name == "" || !isDigit(name[0])):
		l.off++
		quote := l.src[start:l.off]
		text, _, closed := strings.Cut(l.src[l.off:], quote)
		if !closed {
			return l.unterminated("string", brief(quote))
		}
		l.off += len(text) + len(quote)
		return tokString, text
	case name == "":
		return tokBad, "unexpected character '$'"
	case virtualColumns[upperASCII(l.src[start:l.off])]:
		return tokWord, l.src[start:l.off]
	}
	return tokParam, name
}

func (l *lexer) unterminated(what, closer string) (tokenKind, string) {
	l.off = len(l.src)
	return tokBad, fmt.Sprintf("unterminated %s: the closing %s is missing", what, closer)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || r == '\u200B' }

func isCurlyQuote(r rune) bool { return r == '‘' || r == '’' || r == '“' || r == '”' }

func isLetter(r rune) bool {
	if r < utf8.RuneSelf {
		return r == '_' || 'a' <= r|0x20 && r|0x20 <= 'z'
	}
	return unicode.In(r, unicode.Letter, unicode.Mark, unicode.Number, unicode.So, unicode.Sc)
}

func isLetterOrDigit(r rune) bool { return isLetter(r) || '0' <= r && r <= '9' }

// upperASCII leaves other letters alone, so that none of them can spell a keyword.
func upperASCII(s string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' {
			return r - 'a' + 'A'
		}
		return r
	}, s)
}
