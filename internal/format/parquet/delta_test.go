package parquet

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

func TestDeltaCodedPagesReadBack(t *testing.T) {
	kinds, random, mem := []types.Type{types.Int, types.Long}, rand.New(rand.NewPCG(1, 2)), newAccount(t, 1<<28)
	var out bytes.Buffer
	file, err := NewWriter(&out, fieldsOf(kinds), mem, 0)
	group, groupErr := NewGroupWriter(fieldsOf(kinds), nil, mem, 1<<18) // Too little for a dictionary.
	if err != nil || groupErr != nil {
		t.Fatal(err, groupErr)
	}
	b, want := vector.NewBatch(kinds, nil), make([][]types.Value, len(kinds))
	for width := range 65 { // A row group for each width of step, from a start that makes the sums wrap.
		b.Reset([]int{2048, 513, 514, 9, 1, 1025, 129}[width%7])
		x := int64(math.MaxInt64 - 100)
		for row := range b.Rows {
			x += int64(random.Uint64()>>(64-width)) - 1<<width/4
			for c, value := range []types.Value{types.FixedValue(types.Int, int32(x)^math.MinInt32), types.FixedValue(types.Long, x)} {
				b.Cols[c].SetValue(row, value)
				want[c] = append(want[c], value)
			}
		}
		if err := errors.Join(group.Write(b), file.AppendGroup(group)); err != nil {
			t.Fatal(err)
		}
	}
	if err := file.Close(); err != nil || out.Len() > len(want[0])*11 {
		t.Errorf("%d rows take %d bytes: %v", len(want[0]), out.Len(), err)
	}
	checkScans(t, mustOpen(t, saveBytes(t, out.Bytes())), want)
}
