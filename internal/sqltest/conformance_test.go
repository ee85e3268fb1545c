package sqltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

type conformanceGroup struct {
	Tables map[string]struct {
		Columns []struct{ Name, Type string }
		Rows    [][]any
	}
	Queries []conformanceCase
}

type conformanceCase struct {
	ID, SQL        string
	Ordered, Error bool
	Expect         [][]any
}

func readLines[T any](t *testing.T, path string) (lines []T) {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	decoder := json.NewDecoder(file)
	decoder.UseNumber()
	for {
		var line T
		if err := decoder.Decode(&line); errors.Is(err, io.EOF) {
			return lines
		} else if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		lines = append(lines, line)
	}
}

// setupSQL returns the statements that make the group's tables, and those that drop them.
func (g conformanceGroup) setupSQL() (create, drop string) {
	for name, table := range g.Tables {
		var columns, rows []string
		for _, column := range table.Columns {
			columns = append(columns, fmt.Sprintf("%q %s", column.Name, strings.ReplaceAll(column.Type, "_ARRAY", "[]")))
		}
		for _, row := range table.Rows {
			var values []string
			for i, value := range row {
				values = append(values, literal(value, table.Columns[i].Type))
			}
			rows = append(rows, "("+strings.Join(values, ", ")+")")
		}
		create += fmt.Sprintf("CREATE TABLE %q (%s);", name, strings.Join(columns, ", "))
		if len(rows) > 0 {
			create += fmt.Sprintf("INSERT INTO %q VALUES %s;", name, strings.Join(rows, ", "))
		}
		drop += fmt.Sprintf("DROP TABLE IF EXISTS %q;", name)
	}
	return create, drop
}

func literal(value any, typeName string) string {
	switch value := value.(type) {
	case nil:
		return "NULL"
	case []any:
		var items []string
		for _, item := range value {
			items = append(items, literal(item, strings.TrimSuffix(typeName, "_ARRAY")))
		}
		return "ARRAY[" + strings.Join(items, ", ") + "]"
	}
	quoted := "'" + strings.ReplaceAll(fmt.Sprint(value), "'", "''") + "'"
	if typeName == "BYTES" {
		return "X" + quoted
	}
	return quoted
}

// An asker runs a script in a session of its own, and returns the response.
type asker func(t *testing.T, script string) (response string, failure error)

func (db *DB) ask(t *testing.T, script string) (string, error) {
	saved := db.Session.Clone()
	defer func() { db.Session = *saved }()
	return db.Print(patience(t), "response", script)
}

// complaint runs the case, and says how it fails or is empty.
func (c conformanceCase) complaint(t *testing.T, ask asker) (complaint string, refused bool) {
	text, failure := ask(t, c.SQL)
	switch {
	case c.Error && failure == nil:
		return "it should fail", false
	case c.Error:
		return "", false
	case failure != nil:
		return "failed: " + failure.Error(), true
	}
	var response struct {
		ResultTable struct {
			DataSchema struct{ ColumnDataTypes []string }
			Rows       [][]any
		}
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&response); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	got := response.ResultTable.Rows
	for _, row := range got {
		for i, value := range row {
			if text, ok := value.(string); ok && response.ResultTable.DataSchema.ColumnDataTypes[i] == "BIG_DECIMAL" {
				row[i] = json.Number(text)
			}
		}
	}
	if !sameRows(got, c.Expect, c.Ordered, func(got, want []any) bool { return sameValue(got, want) }) {
		return fmt.Sprintf("got  %.1000s %v\nwant %.1000s", fmt.Sprint(got), response.ResultTable.DataSchema.ColumnDataTypes, fmt.Sprint(c.Expect)), false
	}
	return "", false
}

// sameValue compares numbers by value however they are written, and exactly only if both are integers.
func sameValue(got, want any) bool {
	switch got := got.(type) {
	case []any:
		want, ok := want.([]any)
		return ok && slices.EqualFunc(got, want, sameValue)
	case json.Number:
		a, b := got.String(), fmt.Sprint(want)
		x, _, errGot := big.ParseFloat(a, 10, 4096, big.ToNearestEven)
		y, _, errWant := big.ParseFloat(b, 10, 4096, big.ToNearestEven)
		if errGot != nil || errWant != nil || x.IsInf() || y.IsInf() {
			return false
		}
		if x.Cmp(y) == 0 || !strings.ContainsAny(a+b, ".eE") {
			return x.Cmp(y) == 0
		}
		difference, _ := new(big.Float).Sub(x, y).Float64()
		ratio, _ := new(big.Float).Quo(x, y).Float64()
		return near(difference, 0, 1e-4) || near(ratio, 1, 1e-4)
	}
	return reflect.DeepEqual(got, want)
}

// knownFailures reads the cases that must fail with a clear error: a line each, with its id and the reason.
func knownFailures(t *testing.T) map[string]string {
	text, err := os.ReadFile(filepath.Join("testdata", "pinot-known-failures.txt"))
	if err != nil {
		t.Fatal(err)
	}
	known := map[string]string{}
	for line := range strings.Lines(string(text)) {
		id, reason, _ := strings.Cut(strings.TrimSpace(line), ": ")
		if id != "" && id[0] != '#' {
			if known[id] = reason; reason == "" {
				t.Fatalf("the known failure %q has no reason", id)
			}
		}
	}
	return known
}

func TestPinot(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(Shared(t, "conformance/pinot"), "*.jsonl"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	known, unseen := knownFailures(t), knownFailures(t)
	var groups []conformanceGroup
	for _, path := range paths {
		groups = append(groups, readLines[conformanceGroup](t, path)...)
	}
	for _, group := range groups {
		for _, c := range group.Queries {
			delete(unseen, c.ID)
		}
	}
	CheckGoroutines(t)
	for _, setup := range []Setup{scattered, Roomy, ForcedSpill, {Name: "http", Shared: true}} {
		t.Run(setup.Name, func(t *testing.T) {
			t.Parallel()
			db := Start(t, setup)
			db.Must("SET dialect = 'pinot'")
			ask := db.ask
			if setup.Shared {
				ask = overHTTP(t, db)
			}
			var ran, passed int
			for _, group := range groups {
				create, drop := group.setupSQL()
				created := false // Only if one of its cases is chosen.
				for _, c := range group.Queries {
					t.Run(c.ID, func(t *testing.T) {
						defer func(outer testing.TB) { db.t = outer }(db.t)
						if db.t, ran = t, ran+1; !created {
							db.Must(drop + create)
							created = true
						}
						switch complaint, refused := c.complaint(t, ask); {
						case complaint == "" && known[c.ID] != "":
							t.Error("it passes: take it off the list of known failures")
						case complaint == "":
							passed++
						case known[c.ID] == "" || !refused:
							t.Errorf("%s\n%s", c.SQL, complaint)
						}
					})
				}
				db.Must(drop)
			}
			t.Logf("%d of %d cases pass", passed, ran)
		})
	}
	if len(unseen) > 0 {
		t.Errorf("known failures that are not cases: %v", unseen)
	}
}

func TestEdgeCases(t *testing.T) {
	cases := readLines[conformanceCase](t, Shared(t, "conformance/edge-cases.jsonl"))
	CheckGoroutines(t)
	for _, setup := range sqlSetups {
		t.Run(setup.Name, func(t *testing.T) {
			t.Parallel()
			for _, c := range cases {
				t.Run(c.ID, func(t *testing.T) {
					if complaint, _ := c.complaint(t, Start(t, setup).ask); complaint != "" {
						t.Errorf("%s\n%s", c.SQL, complaint)
					}
				})
			}
		})
	}
}
