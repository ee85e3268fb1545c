package hashagg

import (
	"errors"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/vector"
)

// errTruncated ends the output once numGroupsLimit has cut it short.
var errTruncated = errors.New("hashagg: group limit reached")

// emitter turns a folder's finished table into batches. It is the only place
// where a state is finalized, and it empties the table, so none is finalized twice.
type emitter struct {
	*folder
	run       *run
	states    bool // Emit states, for a later mode to merge.
	batch     *vector.Batch
	out       exec.Consumer
	gatherers []*gatherer // By lane; nil for those that fold.
}

func (r *run) newEmitter(f *folder, out exec.Consumer) *emitter {
	e := &emitter{folder: f, run: r, states: f.grouping == r.main && r.Mode.writesStates(), out: out}
	e.batch = vector.NewBatch(f.outputTypes(e.states), f.Mem)
	e.gatherers = make([]*gatherer, len(f.lanes))
	for lane, l := range f.lanes {
		if l.gathers {
			e.gatherers[lane] = newGatherer(f, lane, r.mem, f.Budget/4*3/int64(f.gatherLanes()))
		}
	}
	return e
}

// emit pushes every group of the table, in its order, and empties it.
func (e *emitter) emit() error {
	defer e.clear()
	count, limitErr := e.run.admit(e.grouping, e.table.count)
	if limitErr != nil && !errors.Is(limitErr, errTruncated) {
		return limitErr
	}
	for _, g := range e.gatherers {
		if g != nil {
			defer g.close()
			if err := g.open(); err != nil {
				return err
			}
		}
	}
	for from := 0; from < count; from += e.batch.Rows {
		if err := e.fill(from, min(from+e.BatchRows, count)); err != nil {
			return err
		}
		if err := e.out.Push(e.batch); err != nil {
			return err
		}
	}
	return limitErr
}

// fill makes the batch the groups from index from up to index to, or fewer if their results are large.
func (e *emitter) fill(from, to int) error {
	keys := len(e.keys)
	to = e.table.endWithin(from, to, vector.MaxBytes)
	if e.states {
		e.batch.Rows = to - from
		e.layout.GatherAll(e.table.groups(from, to), 0, e.batch.Cols)
		return nil
	}
	e.batch.Reset(to - from)
	results := e.batch.Cols[keys:]
	for group := from; group < to && e.gatherLanes() > 0; group++ {
		size := 0
		for _, g := range e.gatherers {
			if g != nil {
				copied, err := g.collect(group, results, group-from)
				if err != nil {
					return err
				}
				size += copied
			}
		}
		if size >= vector.MaxBytes {
			to = group + 1
			e.batch.Truncate(to - from)
		}
	}
	groups := e.table.groups(from, to)
	e.layout.GatherAll(groups, 0, e.batch.Cols[:keys])
	for c, call := range e.calls {
		if call.fn.Folder != nil {
			if err := call.fn.Folder.Finish(groups, call.offset, results[c]); err != nil {
				return fault.Locate(err, e.run.posOf(e.grouping, c))
			}
		}
	}
	return nil
}

// admit counts n more finished groups, and returns how many of them numGroupsLimit lets out.
func (r *run) admit(g *grouping, n int) (int, error) {
	if g != r.main {
		return n, nil
	}
	limit, total := r.limitOf(g), r.finished.Add(int64(n))
	if limit == 0 || total <= limit {
		r.Stats.Add(opstats.NumGroups, int64(n))
		return n, nil
	}
	r.Stats.Raise(opstats.NumGroupsLimitReached, 1)
	if r.query.ErrorOnNumGroupsLimit {
		return 0, fault.New(fault.ResourceLimit, "the aggregation has more than %d groups, which is the numGroupsLimit; raise that, or set errorOnNumGroupsLimit = false to get only that many", limit)
	}
	allowed := max(limit-(total-int64(n)), 0)
	r.Stats.Add(opstats.NumGroups, allowed)
	return int(allowed), errTruncated
}
