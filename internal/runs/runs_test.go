package runs

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector/vectortest"
)

func compareRows(keys []Key, a, b []types.Value) int {
	for _, key := range keys {
		x, y := a[key.Column], b[key.Column]
		order := vectortest.Compare(x, y)
		if (x.Null || y.Null) && key.NullsFirst || !x.Null && !y.Null && key.Descending {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

// The budgets give a sort in memory, one merge, and many passes of two runs each.
func TestSortsAreRightAndStableInAnyBudget(t *testing.T) {
	mem := vectortest.Account(t, 16<<20, nil)
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		spec := Spec{Types: vectortest.Types, Output: random.Perm(len(vectortest.Types))[random.IntN(7):], Limit: []int64{0, 0, 1, 70}[random.IntN(4)]}
		for _, column := range random.Perm(len(spec.Types))[:1+random.IntN(4)] {
			spec.Keys = append(spec.Keys, Key{column, random.IntN(2) == 0, random.IntN(2) == 0})
		}
		own := mem.Child()
		sorter := New(spec, own).NewSorter(own, []int64{8 << 20, 64 << 10, 0}[seed%3])
		for range 2 { // A sorter that was read starts afresh.
			var want, got [][]types.Value
			for range random.IntN(12) {
				b := vectortest.Batch(random, spec.Types, 1+random.IntN(150))
				if want = vectortest.AppendRows(want, b); sorter.Add(b) != nil {
					t.Fatal("adding failed")
				}
			}
			slices.SortStableFunc(want, func(a, b []types.Value) int { return compareRows(spec.Keys, a, b) })
			if spec.Limit > 0 {
				want = want[:min(len(want), int(spec.Limit))]
			}
			for i, row := range want {
				want[i] = nil
				for _, column := range spec.Output {
					want[i] = append(want[i], row[column])
				}
			}
			reader, err := sorter.Read(func() error { return nil })
			for err == nil {
				b, nextErr := reader.Next(100)
				if err = nextErr; b == nil {
					break
				}
				got = vectortest.AppendRows(got, b)
			}
			if err != nil {
				t.Fatal(err)
			}
			vectortest.WantRows(t, got, want)
		}
		own.Close()
	}
}
