package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

var everyType = []types.Type{
	types.Null, types.Boolean, types.Int, types.Long, types.Float, types.Double, types.Decimal(4, 1), types.Decimal(18, 3),
	types.Decimal(38, 10), types.BigDecimal, types.String, types.Bytes, types.JSON, types.Date, types.Time, types.Timestamp,
	types.Interval, types.Array(types.Int), types.Array(types.Array(types.String)), types.Map(types.String, types.Array(types.Boolean)),
	types.Struct(types.Field{Name: "a", Type: types.Interval}, types.Field{Name: "b", Type: types.Array(types.Null)},
		types.Field{Name: "c", Type: types.Array(types.Struct(types.Field{Name: "d", Type: types.Decimal(30, 2)}))}),
}

// randomValue returns one of about variety values, or NULL at the given rate.
func randomValue(random *rand.Rand, t types.Type, variety int64, nulls float64) types.Value {
	if t.Kind == types.KindNull || random.Float64() < nulls {
		return types.NullOf(t)
	}
	x := random.Int64N(variety) - variety/2
	text := func(s string) types.Value { return types.Value{Type: t, Raw: []byte(s)} }
	switch t.Kind {
	case types.KindBoolean:
		return types.BoolValue(x&1 == 0)
	case types.KindInt, types.KindDate:
		return types.FixedValue(t, int32(x))
	case types.KindFloat:
		return types.FixedValue(t, float32(x)/4)
	case types.KindDouble:
		return types.FixedValue(t, float64(x)/float64(x%5000)) // Some are NaN or infinite.
	case types.KindTime:
		return types.FixedValue(t, x*x%types.MicrosPerDay)
	case types.KindInterval:
		return types.FixedValue(t, types.Span{Months: int32(x), Days: int32(-x), Micros: x * 1001})
	case types.KindBigDecimal, types.KindJSON:
		return text(fmt.Sprintf("%d.50", x))
	case types.KindString, types.KindBytes:
		return text(strings.Repeat(fmt.Sprint("é", x), int(x&15)))
	case types.KindArray, types.KindMap, types.KindStruct:
		var items types.ItemsBuilder
		count := len(t.Fields)
		if t.Kind != types.KindStruct {
			count *= random.IntN(4)
		}
		for i := range count {
			item := randomValue(random, t.Item(i), variety, nulls)
			if t.Kind == types.KindMap && i%2 == 0 {
				item = types.StringValue(fmt.Sprint("key", i))
			}
			items.Add(item.Raw, item.Null)
		}
		return types.Value{Type: t, Raw: items.Finish()}
	}
	switch {
	case t.Storage() == types.StoreInt128:
		return types.FixedValue(t, types.Mul64(x, 1<<62))
	case t.Precision == 4:
		x %= 10000
	}
	return types.FixedValue(t, x)
}

func randomColumns(kinds []types.Type, rows int, variety int64, nulls float64) [][]types.Value {
	random := rand.New(rand.NewPCG(uint64(rows), uint64(variety)))
	columns := make([][]types.Value, len(kinds))
	for c, t := range kinds {
		for range rows {
			columns[c] = append(columns[c], randomValue(random, t, variety, nulls))
		}
	}
	return columns
}

func fieldsOf(kinds []types.Type) (fields []types.Field) {
	for i, t := range kinds {
		fields = append(fields, types.Field{Name: fmt.Sprint("c", i), Type: t})
	}
	return fields
}

func writeColumns(t testing.TB, out io.Writer, fields []types.Field, columns [][]types.Value, budget int64) error {
	w, err := NewWriter(out, fields, newAccount(t, 256<<20), budget)
	if err != nil {
		return err
	}
	batch := new(vector.Batch)
	for _, field := range fields {
		batch.Cols = append(batch.Cols, vector.New(field.Type, nil))
	}
	for from := 0; from < len(columns[0]) && err == nil; from += batch.Rows {
		batch.Reset(min(vector.MaxRows, len(columns[0])-from))
		for c, v := range batch.Cols {
			for i := range batch.Rows {
				v.SetValue(i, columns[c][from+i])
			}
		}
		err = w.Write(batch)
	}
	return errors.Join(err, w.Close())
}

func saveBytes(t testing.TB, content []byte) string {
	path := filepath.Join(t.TempDir(), "data.parquet")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func saveColumns(t testing.TB, fields []types.Field, columns [][]types.Value, budget int64) string {
	t.Helper()
	var file bytes.Buffer
	if err := writeColumns(t, &file, fields, columns, budget); err != nil {
		t.Fatal(err)
	}
	return saveBytes(t, file.Bytes())
}

func TestRoundTrip(t *testing.T) {
	for name, c := range map[string]struct {
		kinds           []types.Type
		rows            int
		variety, budget int64
		nulls           float64
	}{
		"no rows":              {everyType, 0, 1, testBudget, 0},
		"only NULLs":           {everyType, 100, 1, testBudget, 1},
		"one value":            {everyType, 3000, 1, testBudget, 0.001},
		"dictionaries":         {everyType, 5000, 300, 64 << 20, 0.1},
		"dictionaries give up": {everyType, 5000, 400, 1 << 20, 0.3},
		"small pages":          {everyType, 3000, 1 << 20, 0, 0.5},
		"row groups":           {[]types.Type{types.Long, types.String}, 250_000, 50_000, testBudget, 0},
	} {
		t.Run(name, func(t *testing.T) {
			fields, columns := fieldsOf(c.kinds), randomColumns(c.kinds, c.rows, c.variety, c.nulls)
			table := mustOpen(t, saveColumns(t, fields, columns, c.budget))
			if got, want := types.Struct(table.Fields()...), types.Struct(fields...); !got.Equal(want) {
				t.Fatalf("got %s, want %s", got, want)
			}
			checkScans(t, table, columns)
			checkBounds(t, table, columns)
		})
	}
}

func TestWriterRefusals(t *testing.T) {
	var entry types.ItemsBuilder
	entry.Add(nil, true)
	entry.Add(nil, true)
	pairs, deep := types.Map(types.Int, types.Int), types.Int
	for range maxDepth {
		deep = types.Array(deep)
	}
	_, closed := io.Pipe()
	_ = closed.Close()
	for want, c := range map[string]struct {
		value types.Value
		out   io.Writer
	}{
		"NULL key":    {types.Value{Type: pairs, Raw: entry.Finish()}, io.Discard},
		"no fields":   {types.NullOf(types.Struct()), io.Discard},
		"groups deep": {types.NullOf(deep), io.Discard},
		"closed pipe": {types.FixedValue(types.Double, math.Pi), closed},
	} {
		err := writeColumns(t, c.out, fieldsOf([]types.Type{c.value.Type}), [][]types.Value{{c.value}}, testBudget)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
