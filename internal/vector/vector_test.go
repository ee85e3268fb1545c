package vector_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
	"github.com/spillway-db/spillway/internal/vector/vectortest"
)

func TestViewsHoldAndOrderEveryLength(t *testing.T) {
	var texts [][]byte
	for n := range 20 {
		for _, last := range []string{"", "\x00", "z"} {
			texts = append(texts, []byte("abcdefghijklmnopqrst"[:n]+last))
		}
	}
	for _, a := range texts {
		for _, b := range texts {
			x, y := vector.Borrow(a), vector.Borrow(b)
			if !bytes.Equal(x.Bytes(), a) || x.Equal(&y) != bytes.Equal(a, b) || x.Compare(&y) != bytes.Compare(a, b) {
				t.Fatalf("%q and %q: held %q, equal %v, order %d", a, b, x.Bytes(), x.Equal(&y), x.Compare(&y))
			}
		}
	}
}

func TestSelectionsShowTheRightRows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		source := vectortest.Batch(random, vectortest.Types, 1+random.IntN(200))
		rows := vectortest.AppendRows(nil, source)
		from := random.IntN(source.Rows)
		sliced := vector.NewBatch(vectortest.Types, nil).Slice(source, from, source.Rows)
		vectortest.WantRows(t, vectortest.AppendRows(nil, sliced), rows[from:])

		var sel []uint32
		var want [][]types.Value
		for _, row := range random.Perm(sliced.Rows) {
			sel, want = append(sel, uint32(row)), append(want, rows[from+row])
		}
		selected := vector.NewBatch(vectortest.Types, nil).Select(sliced, sel)
		vectortest.WantRows(t, vectortest.AppendRows(nil, selected), want)

		restored := vector.NewBatch(vectortest.Types, nil)
		restored.Reset(len(sel))
		for c, col := range restored.Cols {
			col.Scatter(selected.Cols[c], sel)
			for i := range sel {
				if col.IsNull(i) && slices.Max(col.Data()[i*col.Width():][:col.Width()]) != 0 {
					t.Fatalf("a NULL %s is not zero", col.Type())
				}
			}
		}
		vectortest.WantRows(t, vectortest.AppendRows(nil, restored), rows[from:])
	}
}

func TestReusedVectorsDoNotAllocate(t *testing.T) {
	source := vectortest.Batch(rand.New(rand.NewPCG(2, 2)), vectortest.Types, vector.MaxRows)
	selected, sel := vector.NewBatch(vectortest.Types, nil), []uint32{5, 1, 900}
	if n := testing.AllocsPerRun(10, func() {
		for _, col := range selected.Select(source, sel).Cols {
			col.Flat()
		}
	}); n != 0 {
		t.Errorf("%v allocations for each batch", n)
	}
}
