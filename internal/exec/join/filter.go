package join

import (
	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/scanfilter"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// withFilters runs probe while the probe side's scans know which keys the build side has.
// The filters are pinned beside what the steps of out hold.
func (r *run) withFilters(out *exec.Pipe, probe func() error) error {
	mem := r.mem.Child()
	defer mem.Close()
	count, _ := r.built.parts.Total()
	for k, key := range r.Keys {
		if key.Filter == nil {
			continue
		}
		condition, t := &scanfilter.Condition{}, r.Build.Columns[k].Of
		if s := r.built.ranges[k]; s.least <= s.most {
			condition.Min, condition.Max = integerValue(t, s.least), integerValue(t, s.most)
		}
		// Filling a filter costs about as much for each build row as it saves for two probe rows.
		if count <= key.FilteredRows/3 && scanfilter.BloomTakes(t) && isInteger(t) == (condition.Min != nil) {
			size := scanfilter.BloomBytes(count, condition.Min, condition.Max)
			if holding := r.holdSmall(out, size); holding != nil {
				defer holding.Release()
				holding.Use()
				block, err := mem.Alloc(int(size))
				if err != nil {
					return err
				}
				condition.Members = scanfilter.NewBloom(block, count, condition.Min, condition.Max)
				if err := r.alone(func(t *exec.Task) error { return r.fill(t, k, condition.Members) }); err != nil {
					return err
				}
			}
		}
		key.Filter.Store(condition)
		defer key.Filter.Store(nil)
	}
	return probe()
}

// holdSmall is Hold for what is only worth having if it takes little of the query's memory.
func (r *run) holdSmall(out *exec.Pipe, size int64) *exec.Holding {
	if size > r.query.Share()/12 {
		return nil
	}
	return r.query.Hold(out, size)
}

func integerValue(t types.Type, x int64) *types.Value {
	value := types.FixedValue(t, x)
	if t.Width() == 4 {
		value = types.FixedValue(t, int32(x))
	}
	return &value
}

func (r *run) fill(t *exec.Task, key int, bloom *scanfilter.Bloom) error {
	refs, values := make([]rows.Ref, t.BatchRows), vector.New(r.Build.Columns[key].Of, t.Mem)
	for part := range r.built.parts.Len() {
		err := r.built.parts.Scan(part, false, refs, func(input []rows.Ref) error {
			r.buildLayout.Gather(input, key, values)
			bloom.Add(values)
			return t.Check()
		})
		if err != nil {
			return err
		}
	}
	return nil
}
