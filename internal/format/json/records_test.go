package json

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

func TestRecordsMayOrderTheirKeysAnyWay(t *testing.T) {
	fields := []types.Field{{Name: "a", Type: types.Long}, {Name: "ab", Type: types.Long}, {Name: "c", Type: types.Long}}
	keys, fieldOf := []string{"a", "ab", "C", "other"}, []int{0, 1, 2, -1}
	random := rand.New(rand.NewPCG(1, 1))
	var records [][]byte
	var want [][3]int64 // Zero for a key that is left out.
	for len(records) < 600 {
		order := random.Perm(len(keys))[:random.IntN(len(keys)+1)]
		for range 3 { // So that a guess is right, and then wrong.
			var pairs []string
			var row [3]int64
			for _, k := range order {
				value := random.Int64N(1000) + 1
				if pairs = append(pairs, fmt.Sprintf("%q:%d", keys[k], value)); fieldOf[k] >= 0 {
					row[fieldOf[k]] = value
				}
			}
			records, want = append(records, []byte("{"+strings.Join(pairs, ",")+"}")), append(want, row)
		}
	}
	b, err := NewRecords(fields, nil, nil).Decode(records)
	if err != nil {
		t.Fatal(err)
	}
	for row, values := range want {
		for c, v := range b.Cols {
			if v.IsNull(row) != (values[c] == 0) || values[c] != 0 && vector.Values[int64](v)[row] != values[c] {
				t.Fatalf("%s: %s is %v", records[row], fields[c].Name, v.Value(row))
			}
		}
	}
}
