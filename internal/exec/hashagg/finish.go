package hashagg

import (
	"errors"
	"math"
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/rows"
)

// source returns the pipeline source that finishes the groups of l, one span of partitions at a time.
func (r *run) source(g *grouping, l *level) exec.Source {
	var next atomic.Int64
	spans := l.spans()
	workers := min(len(spans), int(r.query.Share()/2/max(int64(g.gatherLanes())*gathererBytes, 1)))
	return exec.Source{Stats: r.Stats, Workers: workers, Elastic: true, Produce: func(t *exec.Task, out exec.Consumer) error {
		f := &finisher{run: r, folder: newFolder(g, newWorkspace(t)), input: make([]rows.Ref, t.BatchRows)}
		f.emitter = r.newEmitter(f.folder, out)
		for n := range exec.Claims(&next, len(spans)) {
			if err := f.finish(l, spans[n]); errors.Is(err, errTruncated) {
				return nil
			} else if err != nil {
				return err
			}
		}
		return nil
	}}
}

// finisher is one worker of that source.
type finisher struct {
	run     *run
	folder  *folder
	emitter *emitter
	input   []rows.Ref
}

// finish replays a span through the table and emits its groups. If they do not
// fit, it splits them by the next level's hash, and finishes each part so.
func (f *finisher) finish(l *level, span [2]int) error {
	t, g := f.folder.Task, f.folder.grouping
	tableBudget, maxGroups := t.Budget/4*3, math.MaxInt
	if g.gatherLanes() > 0 {
		tableBudget = t.Budget / 4
	}
	if limit := f.run.limitOf(g); limit > 0 {
		maxGroups = int(min(limit, math.MaxInt32))
	}
	below := &partitioner{mem: t.Mem, budget: t.Budget / 4 / int64(len(g.lanes)), trigger: math.MaxInt}
	below.open = func() *level { return newLevel(g, l.depth+1, f.fanoutBelow(l, span, below.budget), f.run.mem) }
	f.folder.start(below, l.depth+1, tableBudget, maxGroups)

	// Every group is made by a lane that folds, so whether they fit is known before any is gathered.
	for _, gathers := range []bool{false, true} {
		for lane := range g.lanes {
			if g.lanes[lane].gathers != gathers {
				continue
			}
			var err error
			if source := (laneRows{f, l.lanes[lane], span}); gathers && below.level == nil {
				err = f.emitter.gatherers[lane].load(source)
			} else {
				err = source.drain(func(input []rows.Ref) error { return f.folder.addRows(lane, input) })
			}
			if err != nil {
				return err
			}
		}
	}
	if below.level == nil {
		return f.emitter.emit()
	}
	if err := below.finish(f.folder); err != nil {
		return err
	}
	for part := range below.level.lanes[0].Len() {
		if err := f.finish(below.level, [2]int{part, part + 1}); err != nil {
			return err
		}
	}
	return nil
}

// fanoutBelow returns enough partitions for a span whose table has just filled.
func (f *finisher) fanoutBelow(l *level, span [2]int, budget int64) int {
	var total int64
	for lane, parts := range l.lanes {
		if !f.folder.lanes[lane].gathers {
			total += laneRows{f, parts, span}.count()
		}
	}
	return min(max(int(2*total/int64(f.folder.table.count)), 2), rows.Fanout(budget))
}

// laneRows is one lane's rows within a span of partitions.
type laneRows struct {
	*finisher
	parts *rows.Partitions
	span  [2]int
}

func (s laneRows) count() (total int64) {
	for part := s.span[0]; part < s.span[1]; part++ {
		total += s.parts.Part(part).Rows.Load()
	}
	return total
}

// scan lends visit the rows, in the same batches each time. drain does that for the last time.
func (s laneRows) scan(visit func([]rows.Ref) error) error  { return s.each(visit, false) }
func (s laneRows) drain(visit func([]rows.Ref) error) error { return s.each(visit, true) }

func (s laneRows) each(visit func([]rows.Ref) error, last bool) (err error) {
	t := s.folder.Task
	checked := func(input []rows.Ref) error {
		if err := visit(input); err != nil {
			return err
		}
		return t.Check()
	}
	for part := s.span[0]; part < s.span[1] && err == nil; part++ {
		if last {
			err = s.parts.Drain(part, t.Mem, s.input, checked)
		} else {
			err = s.parts.Scan(part, false, s.input, checked)
		}
	}
	return err
}
