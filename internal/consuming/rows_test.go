package consuming

import (
	"math/rand/v2"
	"testing"

	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
	"github.com/spillway-db/spillway/internal/vector/vectortest"
)

func TestATableKeepsItsRowsWhileMoreComeAndPagesGoToDisk(t *testing.T) {
	random, stats := rand.New(rand.NewPCG(1, 1)), new(opstats.Node)
	mem := vectortest.Account(t, 3<<20, stats)
	var fields []types.Field
	for _, of := range vectortest.Types {
		fields = append(fields, types.Field{Type: of})
	}
	rows := NewRows(fields, mem)
	var all, want [][]types.Value
	var tables []format.Table
	for i := range 90 {
		b := vectortest.Batch(random, vectortest.Types, 1+random.IntN([]int{3, 100, vector.MaxRows}[i%3]))
		if i == 9 {
			b.Cols[6].SetConstant(types.Value{Type: types.String, Raw: make([]byte, 2*pageBytes)}, b.Rows)
		}
		if err := rows.Append(b); err != nil {
			t.Fatal(err)
		}
		if all = vectortest.AppendRows(all, b); i%30 == 28 {
			table, release := rows.Table(nil)
			defer release()
			tables, want = append(tables, table), append(want, all...)
		}
	}
	rows.Close()
	var got [][]types.Value
	err := Sealing{Mem: mem}.read(t.Context(), Concat(fields, tables...))(func(b *vector.Batch) error {
		got = vectortest.AppendRows(got, b)
		return nil
	})
	if err != nil || stats.Get(opstats.SpilledBytes) == 0 {
		t.Fatalf("%v, with %d bytes on disk", err, stats.Get(opstats.SpilledBytes))
	}
	vectortest.WantRows(t, got, want)
}
