package expr_test

import (
	"os"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/bind"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/sql"
)

func TestAnswers(t *testing.T) {
	for file, env := range map[string]function.Env{
		"standard.txt": {},
		"exact.txt":    {},
		"pinot.txt":    {Pinot: true, IntegerDivision: true},
	} {
		text, err := os.ReadFile("testdata/" + file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				checkAnswer(t, env, line)
			}
		}
	}
}

func checkAnswer(t *testing.T, env function.Env, line string) {
	t.Helper()
	text, want, _ := strings.Cut(line, " => ")
	parsed, err := sql.ParseExpr(text)
	if err != nil {
		t.Errorf("%s: %v", text, err)
		return
	}
	value, err := bind.Constant(parsed, env)
	message, wantError := strings.CutPrefix(want, "error")
	switch {
	case err != nil && (!wantError || !strings.Contains(err.Error(), strings.TrimSpace(message))):
		t.Errorf("%s failed with %q; want %s", text, err, want)
	case err == nil && value.Type.Kind.String()+" "+value.String() != want:
		t.Errorf("%s is %s %s; want %s", text, value.Type, value, want)
	}
}
