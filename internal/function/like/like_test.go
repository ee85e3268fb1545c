package like

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/vector"
)

// spellings returns every text of up to n letters.
func spellings(n int, letters ...string) []string {
	all := []string{""}
	if n > 0 {
		for _, rest := range spellings(n-1, letters...) {
			for _, letter := range letters {
				all = append(all, letter+rest)
			}
		}
	}
	return all
}

func TestAgreesWithRegularExpressions(t *testing.T) {
	texts := spellings(5, "a", "é", "bcdef")
	views, kept := make([]vector.View, len(texts)), make([][]byte, len(texts))
	for i, text := range texts {
		kept[i] = []byte(text)
		views[i] = vector.Borrow(kept[i])
	}
	got := make([]bool, len(texts))
	for _, pattern := range spellings(5, "a", "é", "bcdef", "%", "_") {
		p, err := Compile(pattern, "")
		if err != nil {
			t.Fatal(err)
		}
		oracle := regexp.MustCompile("^" + strings.NewReplacer("%", ".*", "_", ".").Replace(pattern) + "$")
		p.MatchAll(got, views)
		for i, text := range kept {
			if want := oracle.Match(text); got[i] != want || p.Match(text) != want {
				t.Fatalf("%q LIKE %q is not %v", text, pattern, want)
			}
		}
	}
}
