package upsert

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/scratch"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// owner does for a keeper what a partition's consumer does.
type owner struct {
	t      testing.TB
	tables *catalog.Catalog
	keys   *consuming.Keys
	gov    *memory.Governor
	mem    *memory.Account
	budget int64

	consuming.Keeper
	cut     consuming.Cut
	commits int64
	refused []string
}

func newOwner(t testing.TB, fields []types.Field, keys *consuming.Keys, budget int64) *owner {
	o := &owner{t: t, keys: keys, budget: budget}
	var err error
	o.tables, err = catalog.Open("", func() (string, error) { return t.TempDir(), nil })
	check(t, err)
	o.gov = memory.NewGovernor(memory.Config{Pool: 2*budget + 2<<20})
	store := scratch.Open(scratch.Config{Root: t.TempDir(), QueryBytes: 1 << 32, ProcessBytes: 1 << 32})
	grant, err := o.gov.Admit(t.Context(), memory.Request{Scratch: store.NewBudget(scratch.NoLimit)})
	check(t, err)
	t.Cleanup(func() { o.Close(); grant.Close(); o.gov.Close(); check(t, store.Close()); check(t, o.tables.Close()) })
	o.mem = grant.Account("test", &opstats.Node{})
	var schema segment.Schema
	for _, f := range fields {
		schema.Columns = append(schema.Columns, segment.Column{Field: f})
	}
	w, err := o.tables.CreateTable(catalog.Creation{Name: "t"}, schema)
	check(t, err)
	defer w.Close()
	consuming.Begin(w, keys.Mode)
	check(t, w.Commit())
	o.open()
	return o
}

func (o *owner) table() (_ *catalog.Relation, release func()) {
	snapshot := o.tables.Snapshot()
	table, _ := snapshot.Lookup("t")
	return table, snapshot.Close
}

func (o *owner) open() {
	table, release := o.table()
	defer release()
	var err error
	o.cut = nil
	o.Keeper, err = Open(consuming.Site{
		Spec: &consuming.Spec{Keys: o.keys}, Catalog: o.tables, Table: table, Mem: o.mem.Child(), Budget: o.budget,
		Refuse: func(why error) { o.refused = append(o.refused, why.Error()) },
	})
	check(o.t, err)
}

func (o *owner) startSeal() {
	var err error
	o.cut, err = o.Cut()
	check(o.t, err)
}

// finishSeal commits the cut, and calls between before the keeper learns of that.
func (o *owner) finishSeal(between func()) {
	table, release := o.table()
	defer release()
	w := o.tables.Change(table, table.Part(table.Segments()...))
	defer w.Close()
	o.commits++
	w.Origin = &segment.Origin{Commit: o.commits}
	to := consuming.Sealing{Write: w, Schema: &table.Schema, Table: table, Sealed: table.Segments(), Mem: o.mem, Budget: max(o.budget/2, 1<<20)}
	check(o.t, o.cut.Write(context.Background(), to))
	check(o.t, w.Commit())
	release()
	between()
	now, done := o.table()
	defer done()
	check(o.t, o.cut.Committed(now))
	o.cut = nil
}

func (o *owner) seal() {
	o.startSeal()
	o.finishSeal(func() {})
}

// view returns what reads the rows as they are now, once.
func (o *owner) view() func() []string {
	check(o.t, o.Flush())
	table, done := o.table()
	rows, release, err := o.View(table, table.Segments())
	check(o.t, err)
	return func() []string {
		defer done()
		defer release()
		return o.read(rows)
	}
}

func (o *owner) read(table format.Table) (rows []string) {
	check(o.t, scan(table, allOf(table.Fields()), o.mem, 1<<20, func(w *window) (bool, error) {
		b, err := w.read(nil)
		for row := 0; err == nil && row < b.Rows; row++ {
			var values []string
			for _, column := range b.Cols {
				values = append(values, column.Value(row).String())
			}
			rows = append(rows, strings.Join(values, " "))
		}
		return true, err
	}))
	slices.Sort(rows)
	return rows
}

// add takes rows of int, float64, bool, string, []string and nil.
func (o *owner) add(rows ...[]any) {
	table, release := o.table()
	defer release()
	b := vector.NewBatch(typesOf(table.Fields()), nil)
	b.Reset(len(rows))
	for i, row := range rows {
		for c, value := range row {
			switch column := b.Cols[c]; value := value.(type) {
			case nil:
				column.SetNull(i)
			case int:
				column.SetRaw(i, types.RawOf(new(int64(value))))
			case float64:
				column.SetRaw(i, types.RawOf(&value))
			case bool:
				column.SetValue(i, types.BoolValue(value))
			case string:
				column.SetRaw(i, []byte(value))
			case []string:
				var items types.ItemsBuilder
				for _, item := range value {
					items.Add([]byte(item), false)
				}
				column.SetRaw(i, items.Finish())
			}
		}
	}
	check(o.t, o.Add(b))
}

func (o *owner) want(rows ...string) {
	o.t.Helper()
	if got := o.view()(); !slices.Equal(got, rows) {
		o.t.Fatalf("the rows are %q, not %q", got, rows)
	}
}

func fieldsOf(columns ...types.Type) (fields []types.Field) {
	for i, t := range columns {
		fields = append(fields, types.Field{Name: fmt.Sprint("c", i), Type: t})
	}
	return fields
}

// modelRow is what the model knows of a key.
type modelRow struct {
	time, sum int
	text      string
	gone      bool
}

type model map[int]modelRow

func (m model) apply(keys *consuming.Keys, key int, record modelRow) {
	old, known := m[key]
	switch {
	case known && (keys.Mode == consuming.Dedup || record.time < old.time):
		return
	case known && !old.gone && keys.Strategies != nil:
		record.sum += old.sum
	}
	m[key] = record
}

func keyText(key int) string { return fmt.Sprintf("%0*d", 1+key%20, key) }

func (m model) rows() (rows []string) {
	for key, row := range m {
		if !row.gone {
			rows = append(rows, fmt.Sprintf("%s %d %d %s false", keyText(key), row.time, row.sum, row.text))
		}
	}
	slices.Sort(rows)
	return rows
}

// Records, seals, views and crashes come in any order, and every view is the model at its instant.
func TestKeeperAgreesWithAModel(t *testing.T) {
	usual := consuming.Overwrite
	for name, keys := range map[string]*consuming.Keys{
		"full":    {Mode: consuming.Upsert, Primary: []int{0}, Comparison: []int{1}, Delete: 4},
		"partial": {Mode: consuming.Upsert, Primary: []int{0}, Comparison: []int{1}, Delete: 4, Strategies: []consuming.Strategy{usual, usual, consuming.Increment, usual, usual}},
		"dedup":   {Mode: consuming.Dedup, Primary: []int{0}, Delete: -1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := newOwner(t, fieldsOf(types.String, types.Long, types.Long, types.String, types.Boolean), keys, 3<<19)
			random, now, cut, committed := rand.New(rand.NewPCG(3, 4)), model{}, model{}, model{}
			verify, clock := func() {}, 0
			add := func() {
				rows, spread := make([][]any, 1+random.IntN(1<<random.IntN(12))), 1<<(3+random.IntN(11))
				for i := range rows {
					clock++
					key := random.IntN(spread)
					r := modelRow{(clock - random.IntN(3000)) / 10, random.IntN(9), strings.Repeat("x", random.IntN(30)), keys.Delete > 0 && random.IntN(12) == 0}
					rows[i] = []any{keyText(key), r.time, r.sum, r.text, r.gone}
					now.apply(keys, key, r)
				}
				o.add(rows...)
			}
			for step := range 400 {
				switch choice := random.IntN(20); {
				case choice < 12:
					add()
				case choice < 14:
					check(t, o.Flush())
				case choice < 15: // A view is read only at the next, after whatever has happened by then.
					verify()
					read, want := o.view(), now.rows()
					verify = func() {
						if got := read(); !slices.Equal(got, want) {
							t.Fatalf("the view of step %d has %d rows that differ from the model's %d", step, len(got), len(want))
						}
					}
				case choice < 19 && o.cut == nil:
					o.startSeal()
					cut = maps.Clone(now)
				case choice < 19:
					o.finishSeal(func() { add(); check(t, o.Flush()) })
					committed = cut
				case step%3 == 0:
					o.Close()
					o.open()
					now = maps.Clone(committed)
				}
			}
			if verify(); o.cut != nil {
				o.finishSeal(func() {})
			}
			o.seal()
			table, release := o.table()
			defer release()
			stored, want := int64(0), now.rows()
			for _, s := range table.Segments() {
				stored += s.Rows
			}
			if got := o.read(table.Part(table.Segments()...)); !slices.Equal(got, want) || len(want) < 1000 || stored > 2*int64(len(want)) {
				t.Errorf("%d rows are stored, and %d are live, for the model's %d", stored, len(got), len(want))
			}
		})
	}
}

func TestStrategies(t *testing.T) {
	texts := types.Array(types.String)
	o := newOwner(t, fieldsOf(types.Long, types.String, types.String, types.String, types.Double, types.BigDecimal, texts, texts, types.String, types.Long),
		&consuming.Keys{Mode: consuming.Upsert, Primary: []int{0}, Delete: -1, Strategies: []consuming.Strategy{
			consuming.Overwrite, consuming.Overwrite, consuming.ForceOverwrite, consuming.Ignore, consuming.Increment, consuming.Increment,
			consuming.AppendItems, consuming.Union, consuming.Min, consuming.Max,
		}}, 1<<20)
	o.add([]any{1, "a", "a", nil, 1.5, "0.25", []string{"z", "b"}, []string{"z", "b"}, "m", 5})
	o.seal()
	o.add([]any{1, "b", "b", "b", 2.0, "10.1", []string{"b"}, []string{"b", "a"}, "n", 7}, []any{1, nil, "c", "c", nil, nil, nil, nil, "k", 6})
	o.want("1 b c b 3.5 10.35 [z, b, b] [a, b, z] k 7")
	o.add([]any{1, nil, nil, nil, nil, nil, nil, nil, nil, nil})
	o.want("1 b NULL b 3.5 10.35 [z, b, b] [a, b, z] k 7")
}

func TestAnOverflowRefusesOneRecord(t *testing.T) {
	o := newOwner(t, fieldsOf(types.Long, types.String, types.Long), &consuming.Keys{
		Mode: consuming.Upsert, Primary: []int{0}, Delete: -1, Strategies: []consuming.Strategy{consuming.Overwrite, consuming.Overwrite, consuming.Increment},
	}, 1<<20)
	o.add([]any{7, "first", math.MaxInt64}, []any{7, "second", 1}, []any{7, nil, -7})
	if o.want("7 first 9223372036854775800"); !slices.Equal(o.refused, []string{`INCREMENT would make column "c2" too large, for the key "7"`}) {
		t.Errorf("%q were refused", o.refused)
	}
}

func TestEachComparisonColumnIsComparedWithItself(t *testing.T) {
	o := newOwner(t, fieldsOf(types.Long, types.Double, types.String), &consuming.Keys{Mode: consuming.Upsert, Primary: []int{0}, Comparison: []int{1, 2}, Delete: -1}, 1<<20)
	o.add([]any{1, -1.5, nil}, []any{1, nil, "2024-02-29 10:00:00.5"}, []any{2, 0.0, nil}, []any{3, 0.0, nil})
	o.seal()
	o.add([]any{2, 1.0, nil}, []any{3, 1.0, nil})
	o.seal() // Compaction moves the row of key 1, which holds only one of its two values.
	o.add([]any{1, -2.0, nil}, []any{1, nil, "2024-02-29 10:00:00.25"})
	o.want("1 NULL 2024-02-29 10:00:00.5", "2 1.0 NULL", "3 1.0 NULL")
	o.add([]any{1, -1.0, nil})
	o.want("1 -1.0 NULL", "2 1.0 NULL", "3 1.0 NULL")
}

func TestADroppedSegmentTakesItsKeysAlong(t *testing.T) {
	for _, keys := range []*consuming.Keys{
		{Mode: consuming.Dedup, Primary: []int{0}, Delete: -1},
		{Mode: consuming.Upsert, Primary: []int{0}, Comparison: []int{1}, Delete: -1, Strategies: []consuming.Strategy{consuming.Overwrite, consuming.Overwrite}},
	} {
		o := newOwner(t, fieldsOf(types.Long, types.Long), keys, 1<<20)
		o.add([]any{1, 10})
		o.seal()
		o.add([]any{2, 10})
		o.seal()
		table, release := o.table()
		check(t, o.tables.DropSegments(t.Context(), table, func(now *catalog.Relation) ([]*segment.Segment, error) { return now.Segments()[:1], nil }))
		release()
		o.seal()
		o.add([]any{1, 5}, []any{2, 5})
		o.want("1 5", "2 10")
	}
}

// BenchmarkUpsert takes rows of which there are twice as many as keys, under one partition's share of 256 MB.
func BenchmarkUpsert(b *testing.B) {
	usual := consuming.Overwrite
	for name, strategies := range map[string][]consuming.Strategy{"full": nil, "partial": {usual, usual, consuming.Increment}} {
		b.Run(name, func(b *testing.B) {
			fields := fieldsOf(types.Long, types.Long, types.Long)
			o := newOwner(b, fields, &consuming.Keys{Mode: consuming.Upsert, Primary: []int{0}, Comparison: []int{1}, Delete: -1, Strategies: strategies}, 11<<20)
			rows := vector.NewBatch(typesOf(fields), nil)
			rows.Reset(vector.MaxRows)
			for done := int64(0); done < int64(b.N); done += vector.MaxRows {
				for i := range int64(vector.MaxRows) {
					for c, value := range [...]int64{rand.Int64N(int64(b.N)/2 + 1), done + i, i} {
						vector.Values[int64](rows.Cols[c])[i] = value
					}
				}
				check(b, o.Add(rows))
				if _, bytes, full := o.Size(); full || bytes > 15<<20 {
					o.seal()
				}
			}
		})
	}
}
