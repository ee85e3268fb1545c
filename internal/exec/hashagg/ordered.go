package hashagg

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/runs"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// ordered consumes input that is sorted by some of the keys. Where those
// change, every group so far is finished, and is emitted at once.
type ordered struct {
	inlet   *inlet
	emitter *emitter
	sorted  []int // The input's columns that it is sorted by.
	part    *vector.Batch
	last    []byte // Their key form in the last row so far.
	probe   []byte

	spill  *runSpill
	replay *ordered // Merges what was spilled.
}

func (r *run) openOrdered(t *exec.Task, next exec.Consumer) (exec.Consumer, error) {
	w, g := newWorkspace(t), r.main
	order, keys := slices.Clone(r.Ordered), exec.FirstColumns(len(r.Keys))
	o := &ordered{part: vector.NewBatch(r.Types, t.Mem)}
	for _, k := range keys {
		if slices.ContainsFunc(r.Ordered, func(key runs.Key) bool { return key.Column == k }) {
			o.sorted = append(o.sorted, r.Keys[k])
		} else {
			order = append(order, runs.Key{Column: k})
		}
	}
	all := runs.New(runs.Spec{Types: g.layout.Types, Keys: order, Output: exec.FirstColumns(len(g.layout.Types))}, r.mem)
	o.spill = &runSpill{runs: all, sorter: all.NewSorter(t.Mem, t.Budget/2), trigger: r.trigger(), batch: vector.NewBatch(g.layout.Types, t.Mem)}

	f := newFolder(g, w)
	f.start(o.spill, 0, min(t.Budget/2, maxFirstTable), o.spill.trigger)
	f.table.inOrder = true
	o.inlet, o.emitter = newInlet(r.inputs[0], f), r.newEmitter(f, next)

	// The replay is ordered by all keys, so its table holds one batch at most and needs no overflow.
	merge := newFolder(g, w)
	merge.start(nil, 0, 0, 0)
	merge.table.maxGroups, merge.table.maxArena, merge.table.inOrder = t.BatchRows+1, math.MaxInt, true
	o.replay = &ordered{
		inlet: newInlet(feed{g, stateLane, keys, NoFilter}, merge), emitter: r.newEmitter(merge, next),
		sorted: keys, part: vector.NewBatch(g.layout.Types, t.Mem),
	}
	return o, nil
}

func (o *ordered) Push(b *vector.Batch) error {
	err := o.push(b)
	if errors.Is(err, errTruncated) {
		return exec.ErrEnough
	}
	return err
}

func (o *ordered) Finish() error {
	if err := o.drain(); !errors.Is(err, errTruncated) {
		return err
	}
	return nil
}

func (o *ordered) push(b *vector.Batch) error {
	o.probe = o.appendKey(o.probe[:0], b, b.Rows-1)
	if bytes.Equal(o.probe, o.last) {
		return o.inlet.push(b)
	}
	o.last, o.probe = o.probe, o.last
	boundary := sort.Search(b.Rows-1, func(row int) bool {
		o.probe = o.appendKey(o.probe[:0], b, row)
		return bytes.Equal(o.probe, o.last)
	})
	if boundary > 0 {
		if err := o.inlet.push(o.part.Slice(b, 0, boundary)); err != nil {
			return err
		}
	}
	if err := o.drain(); err != nil {
		return err
	}
	return o.inlet.push(o.part.Slice(b, boundary, b.Rows))
}

func (o *ordered) appendKey(key []byte, b *vector.Batch, row int) []byte {
	for _, c := range o.sorted {
		if col := b.Cols[c]; col.IsNull(row) {
			key = append(key, 0)
		} else {
			key = types.AppendKey(append(key, 1), col.Type(), col.Raw(row))
		}
	}
	return key
}

// drain emits every group so far, merging those that were spilled.
func (o *ordered) drain() error {
	f := o.inlet.folder
	if o.spill == nil || !o.spill.used {
		return o.emitter.emit()
	}
	if err := f.evict(); err != nil {
		return err
	}
	o.spill.used = false
	reader, err := o.spill.sorter.Read(f.Check)
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		b, err := reader.Next(f.BatchRows)
		if err != nil {
			return err
		}
		if b == nil {
			return o.replay.drain()
		}
		if err := o.replay.push(b); err != nil {
			return err
		}
	}
}

// runSpill is the overflow of ordered input: runs sorted by the ordered keys, then the rest.
type runSpill struct {
	runs    *runs.Runs
	sorter  *runs.Sorter
	batch   *vector.Batch
	trigger int
	used    bool
}

func (s *runSpill) takesRows() bool { return false }

func (s *runSpill) takeRows(int, []rows.Ref, []uint64) error {
	return errors.New("hashagg: sorted runs take only groups")
}

func (s *runSpill) takeGroups(t *table) error {
	s.used, s.runs.Spill = true, t.count >= s.trigger
	for from := 0; from < t.count; from += s.batch.Rows {
		s.batch.Rows = min(vector.MaxRows, t.count-from)
		t.layout.GatherAll(t.groups(from, from+s.batch.Rows), 0, s.batch.Cols)
		if err := s.sorter.Add(s.batch); err != nil {
			return err
		}
	}
	return s.sorter.Flush()
}
