package fault

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// How many characters of a long line are shown on each side of the caret.
const (
	shownBefore = 60
	shownAfter  = 40
)

// Describe returns err's message and, if err points into text, its line and
// column (in characters, from 1) and that line with a caret under the place.
func Describe(text string, err error) string {
	pos := PosOf(err)
	if pos < 0 || pos > len(text) {
		return err.Error()
	}
	before := text[strings.LastIndexByte(text[:pos], '\n')+1 : pos]
	after, _, _ := strings.Cut(text[pos:], "\n")
	after = strings.TrimSuffix(after, "\r")
	line := strings.Count(text[:pos], "\n") + 1
	column := utf8.RuneCountInString(before) + 1

	if column+utf8.RuneCountInString(after) > shownBefore+shownAfter {
		if column > shownBefore {
			before = "..." + before[skipRunes(before, column-shownBefore):]
		}
		if end := skipRunes(after, shownAfter); end < len(after) {
			after = after[:end] + "..."
		}
	}
	before, after = printable(before), printable(after)
	return fmt.Sprintf("%s\nline %d, column %d:\n  %s%s\n  %s^",
		err, line, column, before, after, strings.Repeat(" ", cellWidth(before)))
}

// skipRunes returns the offset in s that follows its first n characters.
func skipRunes(s string, n int) int {
	for i := range s {
		if n == 0 {
			return i
		}
		n--
	}
	return len(s)
}

// printable escapes whatever a terminal would obey or hide.
func printable(s string) string {
	var b strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == '\t':
			b.WriteByte(' ')
		case unicode.IsPrint(r) && (r != utf8.RuneError || size > 1):
			b.WriteRune(r)
		default:
			b.WriteString(strings.Trim(strconv.Quote(s[:size]), `"`))
		}
		s = s[size:]
	}
	return b.String()
}

// cellWidth estimates how many cells of a terminal s fills.
func cellWidth(s string) int {
	n := 0
	for _, r := range s {
		switch {
		case unicode.Is(unicode.Mn, r):
		case unicode.In(r, unicode.Han, unicode.Hangul, unicode.Hiragana, unicode.Katakana),
			r >= 0xFF01 && r <= 0xFF60,   // Full-width forms.
			r >= 0x1F300 && r <= 0x1FAFF: // Emoji.
			n += 2
		default:
			n++
		}
	}
	return n
}
