package parquet

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

const testBudget = 4 << 20

// newAccount returns an account that refuses to hold more than limit bytes.
func newAccount(t testing.TB, limit int64) *memory.Account {
	governor := memory.NewGovernor(memory.Config{Pool: limit})
	grant, err := governor.Admit(context.Background(), memory.Request{Floor: limit, Want: limit})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		grant.Close()
		governor.Close()
	})
	return grant.Account("test", nil)
}

func conformanceDir(t testing.TB) string {
	dir := filepath.Join("..", "..", "..", "..", "shared", "conformance", "parquet")
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("the Apache Parquet test files are not in %s", dir)
	}
	return dir
}

func allFields(table format.Table) (fields []int) {
	for i := range table.Fields() {
		fields = append(fields, i)
	}
	return fields
}

// eachWindow calls visit with the reader at every window of a scan, and the window's first row.
func eachWindow(table format.Table, spec format.ScanSpec, mem *memory.Account, budget int64, visit func(r format.Reader, row, rows int) error) error {
	scan, err := table.Scan(spec, mem)
	if err != nil {
		return err
	}
	defer scan.Close()
	r, err := scan.NewReader(mem, budget)
	if err != nil {
		return err
	}
	defer r.Close()
	for row := 0; ; {
		rows, err := r.Advance()
		if err != nil {
			return err
		}
		if rows == 0 {
			if _, ok, err := r.Claim(); !ok || err != nil {
				return err
			}
			continue
		}
		if err := visit(r, row, rows); err != nil {
			return err
		}
		row += rows
	}
}

// readAll returns every value, by column.
func readAll(table format.Table, mem *memory.Account) ([][]types.Value, error) {
	columns := make([][]types.Value, len(table.Fields()))
	return columns, eachWindow(table, format.ScanSpec{Fields: allFields(table)}, mem, testBudget, func(r format.Reader, _, rows int) error {
		for c := range columns {
			v, err := r.Column(c, nil)
			if err != nil {
				return err
			}
			for i := range rows {
				columns[c] = append(columns[c], v.Value(i))
			}
		}
		return nil
	})
}

func mustOpen(t testing.TB, paths ...string) format.Table {
	t.Helper()
	table, err := Open(paths, nil)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func sameValue(v *vector.Vector, i int, want types.Value) bool {
	if want.Null {
		return v.IsNull(i) && !hasBits(v.Flat().Data()[i*v.Width():][:v.Width()])
	}
	return !v.IsNull(i) && string(v.Raw(i)) == string(want.Raw)
}

func hasBits(b []byte) bool { return string(b) != string(make([]byte, len(b))) }

// checkScans compares with want some scans that vary the budget and the window, skip windows and select rows.
func checkScans(t *testing.T, table format.Table, want [][]types.Value) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	for _, pass := range []struct {
		rows   int
		budget int64
		skip   float64
	}{{2048, 64 << 20, 0}, {333, 1 << 10, 0.3}, {61, testBudget, 0.95}} {
		total := 0
		spec := format.ScanSpec{Fields: allFields(table), BatchRows: pass.rows}
		err := eachWindow(table, spec, newAccount(t, 256<<20), pass.budget, func(r format.Reader, row, rows int) error {
			total += rows
			got, sels := make([]*vector.Vector, len(want)), make([][]uint32, len(want))
			for _, c := range random.Perm(len(want)) {
				if random.Float64() < pass.skip {
					continue
				}
				density := []float64{1, 0.9, 0.3, 0.02}[random.IntN(4)]
				sels[c] = []uint32{}
				for i := range rows {
					if random.Float64() < density {
						sels[c] = append(sels[c], uint32(i))
					}
				}
				var err error
				if got[c], err = r.Column(c, sels[c]); err != nil {
					return err
				}
			}
			for c, v := range got {
				if v != nil && v.Len() != len(sels[c]) {
					t.Fatalf("column %d has %d rows, want %d", c, v.Len(), len(sels[c]))
				}
				for i, at := range sels[c] {
					if value := want[c][row+int(at)]; !sameValue(v, i, value) {
						t.Fatalf("%s, row %d: got %.80s, want %.80s", table.Fields()[c].Name, row+int(at), v.Value(i), value)
					}
				}
			}
			return nil
		})
		if err != nil || total != len(want[0]) {
			t.Fatalf("read %d of %d rows: %v", total, len(want[0]), err)
		}
	}
}
