package csv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
)

type opts = map[string]any

func valueOf(x any) types.Value {
	var items types.ItemsBuilder
	switch x := x.(type) {
	case []string:
		for _, s := range x {
			items.Add([]byte(s), false)
		}
		return types.Value{Type: types.Array(types.String), Raw: items.Finish()}
	case [][2]string:
		var fields []types.Field
		for _, pair := range x {
			fields = append(fields, types.Field{Name: pair[0], Type: types.String})
			items.Add([]byte(pair[1]), false)
		}
		return types.Value{Type: types.Struct(fields...), Raw: items.Finish()}
	}
	return types.StringValue(fmt.Sprint(x))
}

func openTexts(t testing.TB, o opts, texts ...string) (format.Table, error) {
	t.Helper()
	dir, given := t.TempDir(), map[string]types.Value{}
	var paths []string
	for i, text := range texts {
		paths = append(paths, filepath.Join(dir, fmt.Sprintf("f%d.csv", i)))
		if err := os.WriteFile(paths[i], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for name, x := range o {
		given[name] = valueOf(x)
	}
	return Open(paths, given)
}

func newAccount(t testing.TB, pool int64) (*memory.Governor, *memory.Account) {
	t.Helper()
	gov := memory.NewGovernor(memory.Config{Pool: pool})
	grant, err := gov.Admit(context.Background(), memory.Request{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { grant.Close(); gov.Close() })
	return gov, grant.Account("scan", nil)
}

func allFields(table format.Table) format.ScanSpec {
	spec := format.ScanSpec{BatchRows: 100}
	for i := range table.Fields() {
		spec.Fields = append(spec.Fields, i)
	}
	return spec
}

func schema(table format.Table) string {
	var fields []string
	for _, f := range table.Fields() {
		fields = append(fields, f.Name+" "+f.Type.String())
	}
	return strings.Join(fields, ", ")
}

// readRows reads a table with three workers and the smallest blocks, and returns its rows in order.
func readRows(table format.Table, mem *memory.Account) ([]string, error) {
	spec := allFields(table)
	scan, err := table.Scan(spec, mem)
	if err != nil {
		return nil, err
	}
	var morsels sync.Map
	var workers sync.WaitGroup
	errs := make([]error, 4)
	for w := range 3 {
		workers.Go(func() { errs[w] = work(scan, len(spec.Fields), mem, &morsels) })
	}
	workers.Wait()
	errs[3] = scan.Close()
	var all []string
	for i := 0; ; i++ {
		rows, ok := morsels.Load(i)
		if !ok {
			return all, errors.Join(errs...)
		}
		all = append(all, rows.([]string)...)
	}
}

func work(scan format.Scan, columns int, mem *memory.Account, morsels *sync.Map) (err error) {
	r, err := scan.NewReader(mem, 64<<10)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	for {
		morsel, ok, err := r.Claim()
		if !ok {
			return err
		}
		var rows []string
		for {
			n, err := r.Advance()
			if err != nil {
				return err
			} else if n == 0 {
				break
			}
			cells := make([][]string, n)
			for c := range columns {
				v, err := r.Column(c, nil)
				if err != nil {
					return err
				}
				for i := range cells {
					cells[i] = append(cells[i], v.Value(i).String())
				}
			}
			for _, row := range cells {
				rows = append(rows, strings.Join(row, "|"))
			}
		}
		morsels.Store(morsel, rows)
	}
}

// dump returns the schema and then the rows of some files, parted by " / ".
func dump(t testing.TB, o opts, texts ...string) (string, error) {
	t.Helper()
	table, err := openTexts(t, o, texts...)
	if err != nil {
		return "", err
	}
	rows, err := readRows(table, nil)
	return strings.Join(append([]string{schema(table)}, rows...), " / "), err
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}
