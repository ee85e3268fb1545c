package parquet

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
)

func checkError(t *testing.T, err error, path, want string) {
	t.Helper()
	if err == nil || fault.CodeOf(err) != fault.Execution || !strings.Contains(err.Error(), filepath.Base(path)) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an execution error with the file's name and %q", err, want)
	}
}

func TestBadFiles(t *testing.T) {
	kinds := []types.Type{types.Long}
	good, _ := os.ReadFile(saveColumns(t, fieldsOf(kinds), randomColumns(kinds, 100, 1<<40, 0), testBudget))
	flipped := bytes.Clone(good)
	flipped[100]++
	missing := filepath.Join(t.TempDir(), "missing")
	for want, path := range map[string]string{
		"does not exist":       missing,
		"is a directory":       t.TempDir(),
		"empty":                saveBytes(t, nil),
		"not a Parquet file":   saveBytes(t, []byte("a,b\n")),
		"truncated":            saveBytes(t, good[:len(good)-1]),
		"encrypted":            saveBytes(t, []byte("PARE\x00\x00\x00\x00\x00PARE")),
		"larger than the file": saveBytes(t, []byte("PAR1\xff\xff\xff\x7fPAR1")),
		"checksum":             saveBytes(t, flipped),
	} {
		checkError(t, touchAll(path, nil), path, want)
	}
}

// touchAll reads every byte of every value in a file, up to a million rows.
func touchAll(path string, mem *memory.Account) error {
	table, err := Open([]string{path}, nil)
	if err != nil {
		return err
	}
	spec := format.ScanSpec{Fields: allFields(table), BatchRows: 150, Skip: func(bounds func(int) format.Bounds) bool {
		for c := range table.Fields() {
			bounds(c)
			table.Estimate(c)
		}
		return table.Rows() > 1e6
	}}
	var key []byte
	return eachWindow(table, spec, mem, 1<<10, func(r format.Reader, _, rows int) error {
		for c, field := range table.Fields() {
			v, err := r.Column(c, nil)
			if err != nil {
				return err
			}
			for i := range rows {
				if field.Type.IsNested() && !v.IsNull(i) {
					key = types.AppendKey(key[:0], field.Type, v.Raw(i))
				} else {
					key = append(key[:0], v.Raw(i)...)
				}
			}
		}
		return nil
	})
}

// checkDamaged demands that a read succeeds, or else fails by one of the reader's own checks.
func checkDamaged(t *testing.T, path string, mem *memory.Account) (failed bool) {
	err := touchAll(path, mem)
	if _, crashed := errors.AsType[runtime.Error](err); crashed {
		t.Errorf("no check caught it: %v", err)
	} else if err != nil {
		checkError(t, err, path, "")
	}
	return err != nil
}

func TestDamagedCopies(t *testing.T) {
	paths := duckFiles(t)
	t.Run("DuckDB", func(t *testing.T) { damageCopies(t, paths, 500) })
	t.Run("Apache", func(t *testing.T) {
		paths = nil
		for _, name := range []string{
			"alltypes_plain", "datapage_v2.snappy", "nullable.impala", "delta_length_byte_array", "rle_boolean_encoding",
			"delta_encoding_optional_column", "byte_array_decimal", "float16_nonzeros_and_nans", "old_list_structure",
		} {
			paths = append(paths, filepath.Join(conformanceDir(t), name+".parquet"))
		}
		damageCopies(t, paths, 500)
	})
}

func damageCopies(t *testing.T, paths []string, copies int) {
	random, mem := rand.New(rand.NewPCG(3, 4)), newAccount(t, 32<<20)
	for _, source := range paths {
		good, err := os.ReadFile(source)
		if err != nil {
			t.Fatal(err)
		}
		path, failures := saveBytes(t, good), 0
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			t.Fatal(err)
		}
		for range copies {
			bad, at := bytes.Clone(good), random.IntN(len(good))
			switch random.IntN(3) {
			case 0:
				bad[at] ^= 1 << random.IntN(8)
			case 1:
				bad[at] = byte(random.Uint32())
			default:
				copy(bad[at:], "\xfe\xff\xff\xff\x07"[random.IntN(4):])
			}
			if _, err := file.WriteAt(bad, 0); err != nil {
				t.Fatal(err)
			}
			if checkDamaged(t, path, mem) {
				failures++
			}
		}
		if err := file.Close(); err != nil || failures == 0 {
			t.Errorf("%s: %d copies failed: %v", source, failures, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, path := range duckFiles(f) {
		content, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) { checkDamaged(t, saveBytes(t, content), newAccount(t, 512<<20)) })
}
