package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/format/parquet/meta"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

func duckFiles(t testing.TB) []string {
	paths, err := filepath.Glob(filepath.Join("testdata", "*.parquet"))
	if err != nil || len(paths) == 0 {
		t.Fatal("no test files", err)
	}
	return paths
}

func TestDuckDBFiles(t *testing.T) {
	paths := duckFiles(t)
	table := mustOpen(t, paths[0])
	columns, err := readAll(table, nil)
	if err != nil {
		t.Fatal(err)
	}
	for c, want := range []string{
		"INT 9", "LONG 9000027", "DOUBLE 1.125", "STRING value number 9", "STRING tag0", "BOOLEAN true",
		"LONG 4294967286", "DECIMAL(20,0) 18446744073709551606", "DECIMAL(9,2) -91.25", "DECIMAL(30,2) -91.25",
		"STRING 00112233-4455-6677-8899-aabbccdd0009", "TIMESTAMP 1969-12-31 23:59:09", "TIMESTAMP 1969-12-31 23:59:09",
		"INTERVAL 2 months 3 days 00:00:00.009", "STRUCT(k LONG, v MAP(STRING, LONG[]))[] [{'k': 9, 'v': {a=[9, NULL]}}, NULL]",
	} {
		if got := table.Fields()[c].Type.String() + " " + columns[c][9].String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		columns[c] = slices.Repeat(columns[c], len(paths))
	}
	table = mustOpen(t, paths...)
	checkScans(t, table, columns)
	checkBounds(t, table, columns)
	if e := table.Estimate(0); e.Distinct != 200 || e.Min.Int64() != 0 || e.Max.Int64() != 199 || !e.NoNulls {
		t.Errorf("id: %+v", e)
	}
	if e := table.Estimate(4); e.Distinct != 3 || e.Width != 4 {
		t.Errorf("tag: %+v", e)
	}
}

func TestFilesMustAgree(t *testing.T) {
	one, two := types.FixedValue(types.Int, int32(1)), types.StringValue("two")
	save := func(names string, values ...types.Value) string {
		var fields []types.Field
		var columns [][]types.Value
		for i, v := range values {
			fields, columns = append(fields, types.Field{Name: names[i : i+1], Type: v.Type}), append(columns, []types.Value{v})
		}
		return saveColumns(t, fields, columns, testBudget)
	}
	first := save("ab", one, two)
	checkScans(t, mustOpen(t, first, save("Ba", two, one)), [][]types.Value{{one, one}, {two, two}})
	for want, other := range map[string]string{
		`has no column "b"`: save("a", one), `has a column "c"`: save("abc", one, two, two), `"b" is INT, but`: save("ab", one, one),
	} {
		_, err := Open([]string{first, other}, nil)
		checkError(t, err, other, want)
	}
}

func TestSkippedGroupsAndDictionaries(t *testing.T) {
	kinds, columns := []types.Type{types.Long, types.String}, make([][]types.Value, 2)
	for i := range 2*groupRows + 10 {
		columns[0] = append(columns[0], types.FixedValue(types.Long, int64(i)))
		columns[1] = append(columns[1], types.StringValue("abc"[i%3:]))
	}
	table, total := mustOpen(t, saveColumns(t, fieldsOf(kinds), columns, testBudget)), 0
	spec := format.ScanSpec{Fields: []int{1, 0}, Skip: func(bounds func(int) format.Bounds) bool { return bounds(1).Min.Int64() != groupRows }}
	err := eachWindow(table, spec, nil, testBudget, func(r format.Reader, _, rows int) error {
		total += rows
		v, err := r.Column(0, nil)
		if _, entries := v.Codes(); entries == nil || entries.Len() != 3 || entries.ID() == 0 || v.MayHaveNulls() {
			t.Fatal("want codes into three frozen entries")
		}
		return err
	})
	if err != nil || total != groupRows {
		t.Fatalf("read %d rows: %v", total, err)
	}
}

func TestUntrustedStatistics(t *testing.T) {
	nan, low, high := types.FixedValue(types.Double, math.NaN()).Raw, types.FixedValue(types.Double, 1.0).Raw, types.FixedValue(types.Double, 2.0).Raw
	ordered := trust{orders: []meta.Order{meta.TypeOrder}}
	for name, c := range map[string]struct {
		physical meta.Physical
		trust    trust
		stats    meta.Statistics
		min, max bool
	}{
		"no NaN":             {meta.Double, ordered, meta.Statistics{Min: low, Max: high}, true, true},
		"NaNs not counted":   {meta.Double, ordered, meta.Statistics{Min: low, Max: high, NaNs: meta.Unknown}, true, false},
		"NaN as a bound":     {meta.Double, ordered, meta.Statistics{Min: low, Max: nan}, false, false},
		"legacy integers":    {meta.Int64, trust{}, meta.Statistics{Min: low, Max: high, Legacy: true}, true, true},
		"unknown order":      {meta.Int64, trust{orders: []meta.Order{meta.OtherOrder}}, meta.Statistics{Min: low, Max: high}, false, false},
		"reversed":           {meta.Int64, ordered, meta.Statistics{Min: high, Max: low}, false, false},
		"wrong width":        {meta.Int32, ordered, meta.Statistics{Min: low, Max: high}, false, false},
		"strings":            {meta.ByteArray, ordered, meta.Statistics{Min: []byte("a"), Max: []byte("b")}, true, true},
		"legacy strings":     {meta.ByteArray, ordered, meta.Statistics{Min: []byte("a"), Max: []byte("b"), Legacy: true}, false, false},
		"undeclared strings": {meta.ByteArray, trust{}, meta.Statistics{Min: []byte("a"), Max: []byte("b")}, false, false},
	} {
		l := &leaf{Element: meta.Element{Physical: c.physical}}
		l.resolve("", false)
		c.stats.HasMin, c.stats.HasMax = true, true
		if b := c.trust.bounds(l, &c.stats, 10); (b.Min != nil) != c.min || (b.Max != nil) != c.max {
			t.Errorf("%s: got %+v", name, b)
		}
	}
}

func TestLongStringsShortenWindows(t *testing.T) {
	long := strings.Repeat("\xffnot UTF-8", 10_000)
	for name, text := range map[string]func(i int) string{
		"plain":      func(i int) string { return long[i%7:][:5000+i%1000] },
		"skewed":     func(i int) string { return long[i%7:][:i%1000+90_000*min(i/2800, 1)] },
		"dictionary": func(i int) string { return long[:len(long)*min(i/2000, 1)] },
	} {
		t.Run(name, func(t *testing.T) {
			kinds, columns := []types.Type{types.String, types.Array(types.String)}, make([][]types.Value, 2)
			for i := range 3000 {
				var items types.ItemsBuilder
				items.Add([]byte(text(2999 - i)[:min(len(text(2999-i)), 9000)]), false)
				columns[0] = append(columns[0], types.StringValue(text(i)))
				columns[1] = append(columns[1], types.Value{Type: kinds[1], Raw: items.Finish()})
			}
			table := mustOpen(t, saveColumns(t, fieldsOf(kinds), columns, 64<<20))
			// A dictionary comes on top of the budget.
			err := eachWindow(table, format.ScanSpec{Fields: []int{0, 1}}, newAccount(t, testBudget+maxPageBytes), testBudget, func(r format.Reader, row, rows int) error {
				batch := vector.Batch{Rows: rows}
				for c := range columns {
					v, err := r.Column(c, nil)
					if err != nil {
						return err
					}
					if batch.Cols = append(batch.Cols, v); !sameValue(v, rows-1, columns[c][row+rows-1]) {
						t.Fatalf("column %d, row %d is wrong", c, row+rows-1)
					}
				}
				if size := batch.LongBytes(); size > vector.MaxBytes*5/4 {
					t.Fatalf("a window has %d bytes", size)
				}
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestNoAllocationPerWindow(t *testing.T) {
	kinds := []types.Type{types.Int, types.String, types.Double}
	table := mustOpen(t, saveColumns(t, fieldsOf(kinds), randomColumns(kinds, 60_000, 30_000, 0.1), 64<<20))
	mem := newAccount(t, testBudget)
	scan, _ := table.Scan(format.ScanSpec{Fields: allFields(table), BatchRows: 256}, mem)
	r, _ := scan.NewReader(mem, testBudget)
	defer r.Close()
	if _, _, err := r.Claim(); err != nil {
		t.Fatal(err)
	}
	allocations := testing.AllocsPerRun(200, func() {
		rows, _ := r.Advance()
		for c := range kinds {
			if v, err := r.Column(c, nil); err != nil || rows == 0 || v.Len() != rows {
				t.Fatal(rows, err)
			}
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations for each window", allocations)
	}
}

func TestChangedFile(t *testing.T) {
	content, _ := os.ReadFile(duckFiles(t)[0])
	path := saveBytes(t, content)
	table := mustOpen(t, path)
	if err := os.Truncate(path, 100); err != nil {
		t.Fatal(err)
	}
	_, err := readAll(table, nil)
	checkError(t, err, path, "changed")
}

func TestLargeFooterIsNotKept(t *testing.T) {
	const columns, groups = 1000, 300
	footer := meta.Footer{Schema: []meta.Element{{Physical: meta.Group, Children: columns}}}
	group := meta.AppendGroupStart(nil, columns)
	for i := range columns {
		footer.Schema = append(footer.Schema, meta.Element{Name: fmt.Sprint("c", i), Physical: meta.Int32})
		bound := binary.LittleEndian.AppendUint32(nil, uint32(i))
		stats := meta.Statistics{Min: bound, Max: bound, HasMin: true, HasMax: true}
		group = meta.AppendChunkEnd(meta.AppendChunkStart(group, &meta.Chunk{Physical: meta.Int32, Values: 10, Statistics: stats}, []string{"c"}), meta.Extent{}, meta.Extent{})
	}
	content := meta.AppendFooterStart([]byte(meta.Magic), &footer, 10*groups, groups)
	content = meta.AppendFooterEnd(append(content, slices.Repeat(meta.AppendGroupEnd(group, 10, 0), groups)...), &footer)
	path := saveBytes(t, append(binary.LittleEndian.AppendUint32(content, uint32(len(content)-4)), meta.Magic...))

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	skipped := 0
	spec := format.ScanSpec{Fields: []int{777, 777}, Skip: func(bounds func(int) format.Bounds) bool {
		skipped += int(bounds(0).Max.Int64() + bounds(1).Min.Int64())
		return true
	}}
	err := eachWindow(mustOpen(t, path), spec, nil, testBudget, nil)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; err != nil || skipped != 2*777*groups || allocated > 3<<20 {
		t.Errorf("allocated %d bytes, and the bounds sum to %d: %v", allocated, skipped, err)
	}
}

func TestRareScalars(t *testing.T) {
	for _, c := range []struct {
		element      meta.Element
		stored, want string
	}{
		{meta.Element{Physical: meta.Int96}, "\x00\xca\x9a\x3b\x00\x00\x00\x00\x8d\x3d\x25\x00", "1970-01-02 00:00:01"},
		{meta.Element{Physical: meta.Int64, Annotation: meta.Annotation{Logical: meta.Timestamp, Unit: meta.Nanos}}, strings.Repeat("\xff", 8), "1969-12-31 23:59:59.999999"},
		{meta.Element{Physical: meta.Int32, Annotation: meta.Annotation{Logical: meta.Time, Unit: meta.Millis}}, "\xe9\x03\x00\x00", "00:00:01.001"},
		{meta.Element{Physical: meta.FixedBytes, Length: 2, Annotation: meta.Annotation{Logical: meta.Float16}}, "\x00\xc1", "-2.5"},
		{meta.Element{Physical: meta.FixedBytes, Length: 3, Annotation: meta.Annotation{Logical: meta.Decimal}, Precision: 6, Scale: 2}, "\xff\xff\x85", "-1.23"},
		{meta.Element{Physical: meta.ByteArray, Annotation: meta.Annotation{Logical: meta.Decimal}, Precision: 50, Scale: 4}, "\x85", "-0.0123"},
	} {
		l := &leaf{Element: c.element}
		l.resolve("", false)
		if got, err := l.boundValue([]byte(c.stored)); err != nil || got.String() != c.want {
			t.Errorf("got %s, want %s: %v", got, c.want, err)
		}
	}
}
