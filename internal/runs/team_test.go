package runs

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
	"github.com/spillway-db/spillway/internal/vector/vectortest"
)

type plainWorker struct{}

func (plainWorker) Check() error { return nil }

func (plainWorker) Wait(wait func(context.Context) error) error { return wait(context.Background()) }

func TestASharedMergeIsRightAndStable(t *testing.T) {
	const count = 40_000
	type row struct {
		key    string
		number int64
	}
	shapes := map[string]func(random *rand.Rand, i int) string{
		"random":        func(random *rand.Rand, _ int) string { return fmt.Sprint(random.IntN(count)) },
		"sorted":        func(_ *rand.Rand, i int) string { return fmt.Sprintf("%08d", i) },
		"reversed":      func(_ *rand.Rand, i int) string { return fmt.Sprintf("%08d", count-i) },
		"few":           func(random *rand.Rand, _ int) string { return strings.Repeat("a", random.IntN(7)) },
		"one dominates": func(random *rand.Rand, _ int) string { return fmt.Sprint(max(random.IntN(count), count/4*3)) },
		"long prefix":   func(random *rand.Rand, _ int) string { return fmt.Sprintf("%040d", random.IntN(count)) },
		"largest bytes": func(random *rand.Rand, _ int) string {
			return fmt.Sprint(random.IntN(40), strings.Repeat("\xff", 30+random.IntN(3)))
		},
	}
	mem, errEnough := vectortest.Account(t, 3<<20, nil), errors.New("enough")
	for name, shape := range shapes {
		for _, wanted := range []int{count, count / 3} {
			random, own := rand.New(rand.NewPCG(1, 2)), mem.Child()
			all := New(Spec{Types: []types.Type{types.String, types.Long}, Keys: []Key{{Column: 0}}, Output: []int{0, 1}}, own)
			all.Fenced = true
			sorter, b := all.NewSorter(own, 600<<10), vector.NewBatch(all.Types, own)
			var want, got []row
			for len(want) < count {
				b.Reset(500)
				for i := range b.Rows {
					want = append(want, row{shape(random, len(want)), int64(len(want))})
					b.Cols[0].SetRaw(i, []byte(want[len(want)-1].key))
					vector.Values[int64](b.Cols[1])[i] = int64(len(want) - 1)
				}
				if err := sorter.Add(b); err != nil {
					t.Fatal(err)
				}
			}
			if err := sorter.Flush(); err != nil || all.Helpers(1<<20) < 2 {
				t.Fatalf("%s: %d workers can help: %v", name, all.Helpers(1<<20), err)
			}
			sorter.Free()
			var group sync.WaitGroup
			for range 2 {
				group.Go(func() {
					if err := all.NewSorter(own.Child(), 300<<10).Help(plainWorker{}); err != nil {
						t.Error(err)
					}
				})
			}
			err := all.NewSorter(own.Child(), 300<<10).ReadWithHelp(plainWorker{}, func(reader *Reader) error {
				for {
					b, err := reader.Next(700)
					if b == nil {
						return err
					}
					for i, number := range vector.Values[int64](b.Cols[1]) {
						got = append(got, row{string(b.Cols[0].Raw(i)), number})
					}
					if wanted < count && len(got) >= wanted {
						got = got[:wanted]
						return errEnough
					}
				}
			})
			if err != nil && !errors.Is(err, errEnough) {
				t.Error(err)
			}
			group.Wait()
			slices.SortStableFunc(want, func(a, b row) int { return strings.Compare(a.key, b.key) })
			if !slices.Equal(got, want[:wanted]) {
				t.Errorf("%s: got %d rows, which are not the first %d", name, len(got), wanted)
			}
			own.Close()
		}
	}
}
