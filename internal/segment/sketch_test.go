package segment

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"testing"

	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

func long(i int) types.Value { return types.FixedValue(types.Long, int64(i)) }

// sketchRows returns the sketch of the values for from <= i < to.
func sketchRows(from, to int, value func(i int) types.Value) []byte {
	var group tally
	var all total
	v := vector.New(value(from).Type, nil)
	for ; from < to; from += v.Len() {
		v.Reset(min(to-from, 1000))
		for row := range v.Len() {
			v.SetValue(row, value(from+row))
		}
		group.add(v)
	}
	all.take(&group)
	return all.encode()
}

// merged cuts rows into segments, and merges their sketches.
func merged(t *testing.T, rows, segments int, value func(i int) types.Value) *Sketches {
	t.Helper()
	var m Sketches
	for from, step := 0, rows/segments; from < rows; from += step {
		encoded := sketchRows(from, from+step, value)
		if err := m.Add(encoded, int64(step)); err != nil || len(encoded) > 700 {
			t.Fatalf("a sketch of %d bytes: %v", len(encoded), err)
		}
	}
	return &m
}

func TestDistinctCountsMerge(t *testing.T) {
	shapes := map[string]func(i int) types.Value{
		"dense":   long,
		"strided": func(i int) types.Value { return long(i << 20) },
		"int":     func(i int) types.Value { return types.FixedValue(types.Int, int32(-i)) },
		"short":   func(i int) types.Value { return types.StringValue(fmt.Sprintf("id%08d", i)) },
		"long":    func(i int) types.Value { return types.StringValue(fmt.Sprintf("Customer#%09d", i)) },
	}
	for name, shape := range shapes {
		for _, distinct := range []int{1, maxListed, maxListed + 1, 3000, 60_000} {
			m := merged(t, 60_000, 4, func(i int) types.Value { return shape(i % distinct) })
			n, exact, ok := m.Distinct()
			if !ok || exact != (distinct <= maxListed) || exact && n != int64(distinct) || math.Abs(float64(n)/float64(distinct)-1) > 0.15 {
				t.Errorf("%s: counted %d of %d values (exact: %t, known: %t)", name, n, distinct, exact, ok)
			}
		}
	}
	if n, exact, _ := merged(t, 1000, 100, long).Distinct(); n != 1000 || !exact {
		t.Errorf("small segments hold %d values (exact: %t)", n, exact)
	}
}

func TestFrequentValues(t *testing.T) {
	const rows = 128_000
	got := merged(t, rows, 4, func(i int) types.Value {
		switch {
		case i%4 == 0:
			return long(-1)
		case i%32 == 1:
			return long(-2)
		case i%4 == 2:
			return types.NullOf(types.Long)
		}
		return long(i)
	}).Frequent()
	if len(got) != 2 {
		t.Fatalf("got %v", got)
	}
	for i, want := range []float64{rows / 4, rows / 32} {
		if types.Load[int64](got[i].Raw) != int64(-1-i) || math.Abs(float64(got[i].Rows)/want-1) > 0.25 {
			t.Errorf("got %v, want %d in %g rows", got[i], -1-i, want)
		}
	}
	if even := merged(t, rows, 4, func(i int) types.Value { return long(i % 40) }).Frequent(); len(even) > 0 {
		t.Errorf("values of one frequency gave %v", even)
	}
}

func TestSketchBytesNeverChange(t *testing.T) {
	words := []string{"a", "a", "a string of many bytes"}
	got := hex.EncodeToString(sketchRows(0, 3, func(i int) types.Value { return types.StringValue(words[i]) })) + " " + hex.EncodeToString(sketchRows(7, 8, long))
	if want := "0102c061c5863f0134b7016102 010141be51f9"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBadSketchesLeaveTheCountUnknown(t *testing.T) {
	whole := sketchRows(0, 500, func(i int) types.Value { return long(i % 2 * i) })
	for _, bad := range [][]byte{nil, {9, 0}, whole[:1], whole[:100], whole[:len(whole)-1], {listSketch, 2, 1, 2, 3, 4}} {
		var m Sketches
		good, err := m.Add(whole, 500), m.Add(bad, 500)
		if _, _, ok := m.Distinct(); ok || good != nil || (err == nil) != (bad == nil) {
			t.Errorf("%x: known: %t, errors: %v, %v", bad, ok, good, err)
		}
	}
}

func TestColumnsWithoutSketches(t *testing.T) {
	var s Segment
	if err := json.Unmarshal([]byte(`{"rows":9,"columns":[[1,2]],"stats":[{"column":1,"distinct":5,"width":8}]}`), &s); err != nil {
		t.Fatal(err)
	}
	column := func(id int, fill []byte) *Column {
		return &Column{Field: types.Field{Type: types.Long}, ID: id, Fill: fill}
	}
	if got, ok := s.ColumnStats(column(1, nil)); !ok || got.Nulls != -1 || got.Sketch != nil || got.Width != 8 {
		t.Errorf("a column that was not tallied: %+v", got)
	}
	if _, ok := s.ColumnStats(column(2, nil)); ok {
		t.Error("a column without stats is known")
	}
	for distinct, fill := range [][]byte{nil, long(7).Raw} {
		got, _ := s.ColumnStats(column(3, fill))
		var m Sketches
		err := m.Add(got.Sketch, s.Rows)
		if n, exact, _ := m.Distinct(); err != nil || !exact || n != int64(distinct) || got.Nulls != 9-9*n || len(m.Frequent()) != distinct {
			t.Errorf("a column that was added with %v: %+v has %d values, %v", fill, got, n, err)
		}
	}
}
