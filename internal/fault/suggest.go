package fault

import (
	"fmt"
	"strings"
)

// maxEdits is the most edits that can separate a mistyped name from the real one.
const maxEdits = 3

// Nearest returns the first of the candidates that name most resembles, if any is
// close enough to be what was meant. Case is ignored, and swapping two
// neighbouring letters is one edit.
func Nearest(name string, candidates []string) (string, bool) {
	typed := []rune(strings.ToLower(name))
	// Allow one edit, or one for every three letters, but never replace the whole name.
	limit := min(maxEdits, max(1, len(typed)/3), max(0, len(typed)-1))
	best, found := "", false
	for _, c := range candidates {
		if d := editDistance(typed, []rune(strings.ToLower(c)), limit); d <= limit {
			best, found, limit = c, true, d-1
		}
	}
	return best, found
}

// DidYouMean returns the end of a message that suggests the nearest candidate,
// or "" if none is near.
func DidYouMean(name string, candidates []string) string {
	if c, ok := Nearest(name, candidates); ok {
		return fmt.Sprintf("; did you mean %q?", c)
	}
	return ""
}

// editDistance counts the insertions, deletions, replacements and swaps that turn
// a into b, or returns more than limit. The limit bounds the branching, so the
// time is linear in the names' length.
func editDistance(a, b []rune, limit int) int {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if len(a) == 0 || len(b) == 0 {
		return len(a) + len(b)
	}
	if limit <= 0 || max(len(a)-len(b), len(b)-len(a)) > limit {
		return limit + 1
	}
	limit--
	rest := min(editDistance(a[1:], b[1:], limit), editDistance(a[1:], b, limit), editDistance(a, b[1:], limit))
	if len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] {
		rest = min(rest, editDistance(a[2:], b[2:], limit))
	}
	return rest + 1
}
