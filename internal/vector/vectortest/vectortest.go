// Package vectortest makes random batches, and accounts that are checked for leaks, for tests.
package vectortest

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/scratch"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Types has a type of each storage that compares without a key form.
var Types = []types.Type{types.Boolean, types.Int, types.Long, types.Decimal(30, 2), types.Float, types.Double, types.String}

// Account returns an account on a pool of the given size, which spills to a directory of the test's.
func Account(t testing.TB, pool int64, stats *opstats.Node) *memory.Account {
	governor := memory.NewGovernor(memory.Config{Pool: pool})
	store := scratch.Open(scratch.Config{Root: t.TempDir(), QueryBytes: 1 << 32, ProcessBytes: 1 << 32})
	grant, err := governor.Admit(t.Context(), memory.Request{Scratch: store.NewBudget(scratch.NoLimit)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		grant.Close()
		if used, disk, err := governor.Used(), store.Used(), store.Close(); used != 0 || disk != 0 || err != nil {
			t.Errorf("left %d bytes of memory and %d of disk: %v", used, disk, err)
		}
		governor.Close()
	})
	return grant.Account("the test", stats)
}

// Value returns one of few values of a type among Types, so that ties and edge cases are common.
func Value(random *rand.Rand, t types.Type) types.Value {
	if random.IntN(8) == 0 {
		return types.NullOf(t)
	}
	integer := []int64{0, 1, -1, 256, math.MaxInt32, math.MinInt32, random.Int64(), -random.Int64N(300)}[random.IntN(8)]
	number := []float64{0, math.Copysign(0, -1), math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), 1.5, float64(integer)}[random.IntN(8)]
	switch t.Storage() {
	case types.StoreUint8:
		return types.BoolValue(integer&1 == 0)
	case types.StoreInt32:
		return types.FixedValue(t, int32(integer))
	case types.StoreInt64:
		return types.FixedValue(t, integer)
	case types.StoreInt128:
		return types.FixedValue(t, types.Mul64(integer, 1<<30))
	case types.StoreFloat32:
		return types.FixedValue(t, float32(number))
	case types.StoreFloat64:
		return types.FixedValue(t, number)
	}
	text := strings.Repeat("x", []int{0, 0, 3, 11, 12, 40, 40, random.IntN(3000)}[random.IntN(8)])
	for range random.IntN(3) {
		text += []string{"\x00", "\x01", "\x02", "a", "\xff"}[random.IntN(5)]
	}
	return types.Value{Type: t, Raw: []byte(text)}
}

// Batch returns random rows, with columns of every form.
func Batch(random *rand.Rand, columns []types.Type, rows int) *vector.Batch {
	b := vector.NewBatch(columns, nil)
	b.Reset(rows)
	for c, col := range b.Cols {
		for i := range rows {
			col.SetValue(i, Value(random, columns[c]))
		}
		switch random.IntN(8) {
		case 0:
			col.SetConstant(Value(random, columns[c]), rows)
		case 1, 2:
			b.Cols[c] = vector.New(columns[c], nil)
			codes := b.Cols[c].SetDictionary(col, rows)
			for i := range codes {
				codes[i] = random.Uint32N(uint32(rows))
			}
		}
	}
	return b
}

// AppendRows appends a copy of each row of b.
func AppendRows(rows [][]types.Value, b *vector.Batch) [][]types.Value {
	for i := range b.Rows {
		row := make([]types.Value, len(b.Cols))
		for c, col := range b.Cols {
			row[c] = col.Value(i)
		}
		rows = append(rows, row)
	}
	return rows
}

// Compare orders two values as ORDER BY does, with NULL as the largest.
func Compare(a, b types.Value) int {
	switch {
	case a.Null && b.Null:
		return 0
	case a.Null:
		return 1
	case b.Null:
		return -1
	}
	return types.Compare(a, b)
}

// WantRows fails the test unless got is want, bit for bit.
func WantRows(t testing.TB, got, want [][]types.Value) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d rows, want %d", len(got), len(want))
	}
	for i, row := range want {
		for c, value := range row {
			if got[i][c].Null != value.Null || string(got[i][c].Raw) != string(value.Raw) {
				t.Fatalf("row %d, column %d: got %.40q, want %.40q", i, c, got[i][c], value)
			}
		}
	}
}
