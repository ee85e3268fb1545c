package sql

import (
	"iter"
	"slices"
)

// Piece is one statement of a script, from its first token to its last.
type Piece struct {
	Text   string
	Offset int // Where Text begins in the script.
}

// Split cuts a script at each semicolon outside strings, quoted names and
// comments, and drops the empty pieces. It never fails: an unterminated string
// runs to the end, and is reported when its piece is parsed.
func Split(text string) []Piece { return slices.Collect(Pieces(text)) }

// Pieces is Split, one piece at a time.
func Pieces(text string) iter.Seq[Piece] {
	return func(yield func(Piece) bool) { split(text, yield) }
}

func split(text string, yield func(Piece) bool) {
	var piece span
	for l := (lexer{src: text}); ; {
		t := l.scan()
		if t.kind != tokEnd && t.key != ";" {
			if piece.end == 0 {
				piece.pos = t.pos
			}
			piece.end = t.end
			continue
		}
		if piece.end > 0 {
			if !yield(Piece{Text: text[piece.pos:piece.end], Offset: piece.pos}) {
				return
			}
			piece = span{}
		}
		if t.kind == tokEnd {
			return
		}
	}
}

// IsBareName reports whether name can be written without quotes.
func IsBareName(name string) bool {
	l := lexer{src: name}
	t := l.scan()
	return t.kind == tokWord && t.text == name && !reserved[t.key] && !niladic[t.key]
}
