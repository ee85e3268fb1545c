// Package sourcetest lets the tests of readers save files and read tables whole.
package sourcetest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
)

// Find returns the local files at some paths.
func Find(t testing.TB, paths ...string) []blob.Object {
	t.Helper()
	files := make([]blob.Object, len(paths))
	for i, path := range paths {
		var local *blob.Store
		var err error
		if files[i], err = local.Stat(context.Background(), path); err != nil {
			t.Fatal(err)
		}
	}
	return files
}

// Save writes files named f0, f1 and so on, with an extension.
func Save(t testing.TB, extension string, contents ...string) []blob.Object {
	t.Helper()
	dir, paths := t.TempDir(), make([]string, len(contents))
	for i, content := range contents {
		paths[i] = filepath.Join(dir, fmt.Sprintf("f%d%s", i, extension))
		if err := os.WriteFile(paths[i], []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Find(t, paths...)
}

// Account returns an account in a pool of its own, which lasts until the test ends.
func Account(t testing.TB, pool int64) (*memory.Governor, *memory.Account) {
	t.Helper()
	gov := memory.NewGovernor(memory.Config{Pool: pool})
	grant, err := gov.Admit(context.Background(), memory.Request{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { grant.Close(); gov.Close() })
	return gov, grant.Account("scan", nil)
}

// Schema spells a table's fields.
func Schema(table format.Table) string {
	var fields []string
	for _, f := range table.Fields() {
		fields = append(fields, f.Name+" "+f.Type.String())
	}
	return strings.Join(fields, ", ")
}

// AllFields is the scan of a whole table.
func AllFields(table format.Table) format.ScanSpec {
	spec := format.ScanSpec{BatchRows: 100}
	for i := range table.Fields() {
		spec.Fields = append(spec.Fields, i)
	}
	return spec
}

// Rows reads a table with three workers and the smallest blocks, and returns its rows in order, with | between values.
func Rows(table format.Table, mem *memory.Account) ([]string, error) {
	spec := AllFields(table)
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
