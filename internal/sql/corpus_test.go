package sql

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/fault"
)

// sharedFiles returns the contents of the outside files that match pattern.
func sharedFiles(t *testing.T, pattern string) [][]byte {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("../../../shared", pattern))
	if err != nil || len(paths) == 0 {
		t.Skipf("../shared/%s is absent", pattern)
	}
	files := make([][]byte, len(paths))
	for i, path := range paths {
		if files[i], err = os.ReadFile(path); err != nil {
			t.Fatal(err)
		}
	}
	return files
}

func checkScript(t *testing.T, script string) {
	t.Helper()
	pieces := Split(script)
	if len(pieces) == 0 {
		t.Errorf("no statement in %q", script)
	}
	for _, piece := range pieces {
		if _, err := Parse(piece.Text); err != nil {
			t.Error(fault.Describe(piece.Text, err))
		}
	}
}

func TestConformanceQueriesParse(t *testing.T) {
	type query struct {
		SQL   string
		Error bool
	}
	count := 0
	for _, file := range append(sharedFiles(t, "conformance/pinot/*.jsonl"), sharedFiles(t, "conformance/edge-cases.jsonl")...) {
		for lines := json.NewDecoder(bytes.NewReader(file)); lines.More(); {
			var line struct {
				query
				Queries []query
			}
			if err := lines.Decode(&line); err != nil {
				t.Fatal(err)
			}
			for _, q := range append(line.Queries, line.query) {
				if q.SQL != "" && !q.Error {
					checkScript(t, q.SQL)
					count++
				}
			}
		}
	}
	if count < 1000 {
		t.Errorf("found only %d queries", count)
	}
	t.Logf("%d queries", count)
}

func TestBenchmarkQueriesParse(t *testing.T) {
	for _, file := range sharedFiles(t, "bench/*.sql") {
		for _, piece := range Split(string(file)) {
			text := piece.Text
			if inner, ok := strings.CutPrefix(text, "COPY"); ok {
				text = inner[:strings.LastIndex(inner, " TO ")]
			}
			checkScript(t, text)
		}
	}
}
