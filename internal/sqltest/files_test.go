package sqltest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/types"
)

type fileCase struct {
	line           int
	sql            string
	checked        bool // Rows are given.
	ordered, names bool
	failure        string
	changes        string
	rows           []string
}

func parseCases(text string) (cases []fileCase, err error) {
	var c fileCase
	var ended bool // The case's statements have ended.
	for i, line := range strings.Split(strings.ReplaceAll(text, "\r\n", "\n")+"\n", "\n") {
		directive, isRule := strings.CutPrefix(line, "----")
		switch {
		case line == "":
			if c.sql != "" {
				cases = append(cases, c)
			}
			c, ended = fileCase{}, false
		case ended:
			c.rows = append(c.rows, line)
		case isRule:
			ended = true
			if count, ok := strings.CutPrefix(directive, " changes: "); ok {
				c.changes = count
				continue
			}
			if c.failure, _ = strings.CutPrefix(directive, " error: "); c.failure != directive {
				continue
			}
			c.failure, c.checked = "", true
			for _, word := range strings.Fields(directive) {
				if c.ordered, c.names = c.ordered || word == "ordered", c.names || word == "names"; word != "ordered" && word != "names" {
					return nil, fmt.Errorf("line %d: unknown word %q", i+1, word)
				}
			}
		case !strings.HasPrefix(line, "--"):
			if c.sql == "" {
				c.line = i + 1
			}
			c.sql += line + "\n"
		}
	}
	return cases, nil
}

// complaint says how an outcome departs from the case, or is empty.
func (c fileCase) complaint(o Outcome) string {
	switch {
	case c.failure != "" && (o.Err == nil || !strings.Contains(o.Err.Error(), c.failure)):
		return fmt.Sprintf("want an error with %q, got %v", c.failure, o.Err)
	case c.failure == "" && o.Err != nil:
		return "failed: " + o.Err.Error()
	case c.changes != "" && o.Affected == nil:
		return "it reports no count of rows"
	case c.changes != "" && strconv.FormatInt(*o.Affected, 10) != c.changes:
		return fmt.Sprintf("it changed %d rows, not %s", *o.Affected, c.changes)
	case !c.checked:
		return ""
	}
	got, want := o.Lines(), c.rows
	if c.names {
		var names []string
		for _, column := range o.Columns {
			names = append(names, column.Name)
		}
		if header := strings.Join(names, " | "); header != want[0] {
			return fmt.Sprintf("got the names %s, want %s", header, want[0])
		}
		want = want[1:]
	}
	same := func(got, want string) bool {
		column := -1
		return got == want || slices.EqualFunc(strings.Split(got, " | "), strings.Split(want, " | "), func(got, want string) bool {
			column++
			a, errGot := strconv.ParseFloat(got, 64)
			b, errWant := strconv.ParseFloat(want, 64)
			if errGot != nil || errWant != nil || column >= len(o.Columns) {
				return got == want
			}
			t := o.Columns[column].Type // SUMMARIZE gives its statistics as text.
			return got == want || t.IsFloating() && near(a, b, 1e-9) || c.names && t.Equal(types.String) && len(want) > 17 && near(a, b, 1e-15)
		})
	}
	if !sameRows(got, want, c.ordered, same) {
		return fmt.Sprintf("got:\n%.2000s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	return ""
}

func TestFiles(t *testing.T) {
	t.Chdir("testdata")
	CheckGoroutines(t)
	paths, err := filepath.Glob("*.sql")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no test files: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(path, ".sql"), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			cases, err := parseCases(string(text))
			if err != nil {
				t.Fatal(err)
			}
			reported := map[int]bool{} // A case that fails everywhere is shown once.
			for _, setup := range sqlSetups {
				t.Run(setup.Name, func(t *testing.T) {
					db := Start(t, setup)
					for _, c := range cases {
						if complaint := c.complaint(db.Run(patience(t), c.sql)); complaint != "" && !reported[c.line] {
							reported[c.line] = true
							t.Errorf("%s:%d:\n%s%s", path, c.line, c.sql, complaint)
						}
					}
				})
			}
		})
	}
}

func TestRunnerNoticesWrongOutcomes(t *testing.T) {
	db := Start(t, Roomy)
	for _, text := range []string{
		"SELECT 1\n----\n2",
		"SELECT 1\n----",
		"SELECT 1\n----\n1\n1",
		"SELECT 1.5::DOUBLE\n----\n1.5001",
		"SELECT 1.50\n----\n1.5",
		"SELECT 1 AS a\n---- names\nb\n1",
		"VALUES (1), (1), (2)\n----\n1\n2\n2",
		"VALUES (1), (2)\n---- ordered\n2\n1",
		"SELECT 1\n---- error: anything",
		"SELECT nothing\n---- error: something else",
		"SELECT nothing",
	} {
		cases, err := parseCases(text)
		if err != nil || len(cases) != 1 || cases[0].complaint(db.Run(t.Context(), cases[0].sql)) == "" {
			t.Errorf("passed (%v):\n%s", err, text)
		}
	}
}
