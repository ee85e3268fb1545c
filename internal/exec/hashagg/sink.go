package hashagg

import (
	"cmp"
	"math"
	"slices"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/vector"
)

const (
	// maxFirstTable keeps a worker's first table within the last-level cache.
	maxFirstTable = 16 << 20

	// maxFolded is the most bytes of long values that are folded at once.
	maxFolded = vector.MaxBytes / 4

	// triggeredPartitions is the fan-out when the query sets a group count to spill at, but none of its own.
	triggeredPartitions = 8
	// fewGroups is the most groups of a worker that are not worth partitioning.
	fewGroups = 16 << 10
)

// sink returns the step that folds batches through feeds into partitions.
// arrays are those whose elements the feeds may name, as withElementColumns says.
// If it has steps behind it, it may give them some states early.
func (r *run) sink(feeds []feed, arrays ...int) exec.Step {
	return exec.Step{Stats: r.Stats, Elastic: true, Open: func(t *exec.Task, next exec.Consumer) (exec.Consumer, error) {
		s, w := &sink{run: r}, newWorkspace(t)
		// Each feed gets an equal share. One that folds splits it between its table and its pages.
		share := t.Budget / int64(len(feeds))
		folders := map[*grouping]*folder{}
		for _, feed := range feeds {
			g := feed.grouping
			if folders[g] == nil {
				to := &partitioner{mem: t.Mem, budget: share / 2, trigger: r.trigger()}
				to.open = func() *level { return r.firstLevel(g, to.budget) }
				if r.StopAfter > 0 {
					to.census = newCensus(r.StopAfter, share/8, t.Mem)
				}
				folders[g] = newFolder(g, w)
				if next == nil {
					folders[g].start(to, 0, min(share/2, maxFirstTable), to.trigger)
				} else {
					folders[g].start(shortcut{to, r.newEmitter(folders[g], next)}, 0, min(share/2, maxFirstTable), to.trigger)
				}
				s.outlets = append(s.outlets, outlet{folders[g], to})
			}
			s.inlets = append(s.inlets, r.unnesting(newInlet(feed, folders[g]), arrays))
		}
		return s, nil
	}}
}

// shortcut is the overflow of a partial aggregation. A full table that reduced its rows well has
// done enough, and goes straight to the output: a later mode merges whatever else its groups get.
type shortcut struct {
	*partitioner
	emitter *emitter
}

func (s shortcut) takeGroups(t *table) error {
	if s.emitter.folded >= minReduction*t.count {
		return s.emitter.emit()
	}
	return s.partitioner.takeGroups(t)
}

func (r *run) firstLevel(g *grouping, budget int64) *level {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.levels[g] == nil {
		fanout := r.query.SpillPartitions
		switch {
		case fanout > 0:
		case r.query.SpillMaxGroups > 0:
			fanout = triggeredPartitions
		default:
			fanout = rows.Fanout(budget)
		}
		r.levels[g] = newLevel(g, 0, fanout, r.mem)
	}
	return r.levels[g]
}

func (r *run) smallLevel(g *grouping) *level {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.smallLevels[g] == nil {
		r.smallLevels[g] = newLevel(g, 0, 1, r.mem)
	}
	return r.smallLevels[g]
}

// joinLevels moves the groups of a small level, which has no other rows, into a first level.
func (r *run) joinLevels(small, into *level) error {
	return r.query.Drive(exec.Source{Stats: r.Stats, Elastic: true, Produce: func(t *exec.Task, _ exec.Consumer) error {
		from, to := small.lanes[stateLane], into.lanes[stateLane].NewWriter(t.Mem, t.Budget)
		hashes := make([]uint64, t.BatchRows)
		err := from.Drain(0, t.Mem, make([]rows.Ref, t.BatchRows), func(groups []rows.Ref) error {
			from.Layout.Hash(groups, into.depth, hashes)
			return cmp.Or(to.Append(groups, hashes), t.Check())
		})
		if err != nil {
			return err
		}
		return to.Flush()
	}}, nil)
}

type outlet struct {
	folder *folder
	to     *partitioner
}

// sink is one worker's consumer of hashed input.
type sink struct {
	inlets  []exec.PushFunc
	outlets []outlet
	run     *run
}

func (s *sink) Push(b *vector.Batch) error {
	for _, in := range s.inlets {
		if err := in(b); err != nil {
			return err
		}
	}
	if out := s.outlets[0]; s.run.StopAfter > 0 && max(int64(out.folder.table.count), out.to.census.count) >= s.run.StopAfter {
		return exec.ErrEnough
	}
	return nil
}

func (s *sink) Finish() error {
	for _, out := range s.outlets {
		if r := s.run; out.to.level == nil && out.folder.table.count <= fewGroups && out.to.trigger == math.MaxInt && r.query.SpillPartitions == 0 {
			out.to.open = func() *level { return r.smallLevel(out.folder.grouping) }
		}
		if err := out.to.finish(out.folder); err != nil {
			return err
		}
		out.folder.table.free()
	}
	return nil
}

// inlet cuts a batch down to the rows and columns of one feed.
type inlet struct {
	feed
	folder   *folder
	columns  []int
	picked   vector.Batch
	selected *vector.Batch
	sel      memory.Buffer[uint32]
	part     *vector.Batch
}

func newInlet(feed feed, f *folder) *inlet {
	l := f.lanes[feed.lane]
	in := &inlet{feed: feed, folder: f, columns: slices.Concat(feed.keys, l.columns)}
	if feed.filter != NoFilter || l.dropsNulls {
		in.selected = vector.NewBatch(l.layout.Types, f.Mem)
	}
	return in
}

func (in *inlet) push(b *vector.Batch) error {
	picked := in.picked.Pick(b, in.columns)
	var valid vector.Bitmap
	if in.folder.lanes[in.lane].dropsNulls {
		valid = picked.Cols[len(in.keys)].Flat().Validity()
	}
	if valid == nil && in.filter == NoFilter {
		return in.add(picked)
	}
	sel := in.sel.Resize(in.folder.Mem, b.Rows)[:0]
	if in.filter == NoFilter {
		sel = valid.AppendRows(sel, b.Rows, true)
	} else if sel = vector.AppendTrue(sel, b.Cols[in.filter]); valid != nil {
		sel = valid.Keep(sel)
	}
	if len(sel) == 0 {
		return nil
	}
	return in.add(in.selected.Select(picked, sel))
}

// add hands long values to the folder a few at a time. States may copy them, and
// a table can only make room between batches.
func (in *inlet) add(b *vector.Batch) error {
	payload := vector.Batch{Cols: b.Cols[len(in.keys):], Rows: b.Rows}
	if in.folder.lanes[in.lane].gathers || len(in.folder.layout.Views()) == len(in.folder.layout.KeyViews()) ||
		payload.LongBytes() <= maxFolded {
		return in.folder.add(in.lane, b)
	}
	if in.part == nil {
		in.part = vector.NewBatch(b.Types(), in.folder.Mem)
	}
	for from := 0; from < b.Rows; from += in.part.Rows {
		if err := in.folder.add(in.lane, in.part.Slice(b, from, payload.EndWithin(from, maxFolded))); err != nil {
			return err
		}
	}
	return nil
}
