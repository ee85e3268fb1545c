package fault

import (
	"strings"
	"testing"
)

func TestDescribe(t *testing.T) {
	// In each text, ‸ marks the error's position.
	for text, want := range map[string]string{
		"a\r\nb ‸c\r\nd":      "line 2, column 3:\n  b c\n    ^",
		"a ‸":                 "line 1, column 3:\n  a \n    ^",
		"é\t日本‸x":             "line 1, column 5:\n  é 日本x\n        ^",
		"\x1b\xff‸\u202e\x00": "line 1, column 3:\n  " + `\x1b\xff\u202e\x00` + "\n          ^",
		strings.Repeat("é", 500) + "‸" + strings.Repeat("b", 500): "line 1, column 501:\n  ..." +
			strings.Repeat("é", 59) + strings.Repeat("b", 40) + "...\n" + strings.Repeat(" ", 64) + "^",
	} {
		before, after, _ := strings.Cut(text, "‸")
		if got := Describe(before+after, At(len(before), Syntax, "bad")); got != "bad\n"+want {
			t.Errorf("%q: got\n%s\nwant\nbad\n%s", text, got, want)
		}
	}
	for _, pos := range []int{NoPos, 99} {
		if got := Describe("abc", At(pos, Syntax, "bad")); got != "bad" {
			t.Errorf("position %d: got %q", pos, got)
		}
	}
}
