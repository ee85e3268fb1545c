package parquet

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/types"
)

type expectation struct {
	File    string
	Rows    int
	Columns []string
	NonNull map[string]int    `json:"non_null"`
	MinMax  map[string][2]any `json:"min_max"`
}

func TestApacheFiles(t *testing.T) {
	dir := conformanceDir(t)
	list, err := os.Open(filepath.Join(dir, "expected.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	defer list.Close()
	decoder := json.NewDecoder(list)
	for decoder.UseNumber(); decoder.More(); {
		var want expectation
		if err := decoder.Decode(&want); err != nil {
			t.Fatal(err)
		}
		t.Run(want.File, func(t *testing.T) { checkFile(t, mustOpen(t, filepath.Join(dir, want.File)), want) })
	}
}

func checkFile(t *testing.T, table format.Table, want expectation) {
	columns, err := readAll(table, newAccount(t, 64<<20))
	if err != nil {
		t.Fatal(err)
	}
	if len(columns) != len(want.Columns) || table.Rows() != int64(want.Rows) {
		t.Fatalf("%d columns and %d rows, want %d and %d", len(columns), table.Rows(), len(want.Columns), want.Rows)
	}
	for c, field := range table.Fields() {
		present := slices.DeleteFunc(slices.Clone(columns[c]), func(v types.Value) bool { return v.Null })
		if field.Name != want.Columns[c] || len(present) != want.NonNull[field.Name] {
			t.Errorf("%s has %d values, want %s with %d", field.Name, len(present), want.Columns[c], want.NonNull[field.Name])
		}
		if ends, ok := want.MinMax[field.Name]; ok {
			for i, got := range []types.Value{slices.MinFunc(present, types.Compare), slices.MaxFunc(present, types.Compare)} {
				if !matches(got, ends[i]) {
					t.Errorf("%s ends at %s, want %v", field.Name, got, ends[i])
				}
			}
		}
	}
	checkScans(t, table, columns)
	checkBounds(t, table, columns)
}

func matches(got types.Value, want any) bool {
	number, _ := want.(json.Number)
	x, _ := strconv.ParseFloat(string(number), 64)
	switch got.Type.Kind {
	case types.KindFloat:
		return float64(types.Load[float32](got.Raw)) == x
	case types.KindDouble:
		return types.Load[float64](got.Raw) == x
	case types.KindString:
		return string(got.Raw) == want
	}
	return got.String() == string(number)
}

// checkBounds checks that every value lies within the bounds of its row group and of the table.
func checkBounds(t *testing.T, table format.Table, columns [][]types.Value) {
	t.Helper()
	group := make([]format.Bounds, len(columns))
	spec := format.ScanSpec{Fields: allFields(table), Skip: func(bounds func(int) format.Bounds) bool {
		for c := range group {
			group[c] = bounds(c)
		}
		return false
	}}
	err := eachWindow(table, spec, nil, testBudget, func(_ format.Reader, row, rows int) error {
		for c := range columns {
			for _, b := range []format.Bounds{group[c], table.Estimate(c).Bounds} {
				for _, v := range columns[c][row : row+rows] {
					outside := !v.Null && (b.Min != nil && types.Compare(v, *b.Min) < 0 || b.Max != nil && types.Compare(v, *b.Max) > 0)
					if outside || v.Null && b.NoNulls || !v.Null && b.AllNulls {
						t.Fatalf("%s: %s is outside %+v", table.Fields()[c].Name, v, b)
					}
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
