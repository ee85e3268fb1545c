package sql

// Piece is one statement of a script, from its first token to its last.
type Piece struct {
	Text   string
	Offset int // Where Text begins in the script.
}

// Split cuts a script at each semicolon outside strings, quoted names and
// comments, and drops the empty pieces. It never fails: an unterminated string
// runs to the end, and is reported when its piece is parsed.
func Split(text string) []Piece {
	var pieces []Piece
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
			pieces = append(pieces, Piece{Text: text[piece.pos:piece.end], Offset: piece.pos})
			piece = span{}
		}
		if t.kind == tokEnd {
			return pieces
		}
	}
}

// IsBareName reports whether name can be written without quotes.
func IsBareName(name string) bool {
	l := lexer{src: name}
	t := l.scan()
	return t.kind == tokWord && t.text == name && !reserved[t.key] && !niladic[t.key]
}
