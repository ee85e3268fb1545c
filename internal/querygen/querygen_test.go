package querygen

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestSeedFixesTheText(t *testing.T) {
	a, b, other := New(7, Options{All: true}), New(7, Options{All: true}), New(8, Options{All: true})
	if !slices.Equal(a.Views(), b.Views()) || slices.Equal(a.Views(), other.Views()) {
		t.Fatal("the views do not follow the seed")
	}
	for range 200 {
		if x, y := a.Next(), b.Next(); !reflect.DeepEqual(x, y) {
			t.Fatalf("one seed gave both\n%s\nand\n%s", x.SQL, y.SQL)
		}
	}
}

func TestQueriesUseEveryFeatureOfferedAndNoOther(t *testing.T) {
	for _, options := range []Options{{}, {All: true}} {
		g := New(1, options)
		var coverage Coverage
		for range FeatureSample {
			coverage.Add(g.Next(), 1, false)
		}
		if err := coverage.Check(options, 0); err != nil {
			t.Errorf("%+v: %v", options, err)
		}
		for f := range coverage.Features {
			if !slices.Contains(options.Features(), f) {
				t.Errorf("%+v: a query used %s", options, f)
			}
		}
	}
}

func TestWithoutRemovesTheSyntax(t *testing.T) {
	g := New(1, Options{All: true, Without: []Feature{Structs, Blobs, Doubles, AsofJoin, GroupingSets}})
	for range 500 {
		script := g.Next().Script()
		for _, word := range []string{"STRUCT", "BLOB", "'-0.0'", "ASOF", "ROLLUP"} {
			if strings.Contains(script, word) {
				t.Fatalf("%s in\n%s", word, script)
			}
		}
	}
}

func TestScriptDefinesTheViewsThatItReads(t *testing.T) {
	g := New(3, Options{All: true})
	for range 500 {
		q := g.Next()
		for _, table := range g.tables {
			if strings.Contains(q.SQL, " "+table.name+" AS ") && !strings.Contains(q.Script(), table.view) {
				t.Fatalf("%s is missing for %s", table.name, q.SQL)
			}
		}
	}
}

func TestCoverageFailsBelowEachFloor(t *testing.T) {
	var coverage Coverage
	for range FeatureSample {
		coverage.Add(Query{}, 0, false)
	}
	err := coverage.Check(Options{}, 0.5)
	for _, want := range []string{"returned rows", "spilled", "used having"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want it to say %q", err, want)
		}
	}
}
