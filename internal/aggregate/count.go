package aggregate

import (
	"math/bits"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// counter counts rows, or with an argument, the rows where it is not NULL.
type counter struct{}

func bindCount(c *call) (*Bound, error) {
	if len(c.args) == 0 {
		return folded(counter{}, types.Long), nil
	}
	return folded(counter{}, types.Long, c.args[0].Type), nil
}

func (counter) State() []types.Type { return fields(types.Long, 1) }

func (counter) Update(groups []rows.Ref, offset int, args []*vector.Vector, _ *memory.Arena) error {
	if len(args) == 0 || args[0].Validity() == nil {
		for _, g := range groups {
			*rows.At[uint64](g, offset)++
		}
		return nil
	}
	valid := args[0].Validity()
	for i, g := range groups {
		*rows.At[uint64](g, offset) += valid.Bit(i)
	}
	return nil
}

func (counter) UpdateSingle(group rows.Ref, offset int, args []*vector.Vector, count int, _ *memory.Arena) error {
	if len(args) > 0 {
		count = countValid(args[0].Validity(), count)
	}
	*rows.At[int64](group, offset) += int64(count)
	return nil
}

func (counter) Merge(groups, from []rows.Ref, offset int, _ *memory.Arena) error {
	for i, g := range groups {
		*rows.At[int64](g, offset) += *rows.At[int64](from[i], offset)
	}
	return nil
}

func (counter) Finish(groups []rows.Ref, offset int, out *vector.Vector) error {
	counts := vector.Values[int64](out)
	for i, g := range groups {
		counts[i] = *rows.At[int64](g, offset)
	}
	return nil
}

// countValid returns how many of the first n rows are not NULL.
func countValid(valid vector.Bitmap, n int) int {
	if valid == nil {
		return n
	}
	count := 0
	for _, word := range valid[:n/64] {
		count += bits.OnesCount64(word)
	}
	if n%64 != 0 {
		count += bits.OnesCount64(valid[n/64] << (64 - n%64))
	}
	return count
}

// isNull reports whether row i is NULL by a bitmap that may be nil.
func isNull(valid vector.Bitmap, i int) bool { return valid != nil && !valid.Has(i) }
