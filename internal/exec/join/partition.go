package join

import (
	"math/bits"
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/vector"
)

// headBytes is the most that an index takes for each row.
const headBytes = 24

// pair is both sides, split alike by the hash of one level.
type pair struct {
	build, probe *rows.Partitions
	level        int
}

// partition joins sides that do not fit in memory.
func (r *run) partition(out *exec.Pipe) error {
	top := pair{r.built.parts, rows.NewPartitions(r.probeLayout, r.built.parts.Len(), r.mem), 0}
	err := r.withFilters(nil, func() error {
		return r.query.Feed(r.Probe.Input, exec.Step{Stats: r.Stats, Elastic: true, Open: func(t *exec.Task, _ exec.Consumer) (exec.Consumer, error) {
			return probeLoader{r.newLoader(t, r.Probe, top.probe)}, nil
		}}, nil)
	})
	if err != nil {
		return err
	}
	var claimed atomic.Int64
	return r.query.Drive(exec.Source{Stats: r.Stats, Workers: top.build.Len(), Elastic: true, Produce: func(t *exec.Task, next exec.Consumer) error {
		j := &joiner{
			prober: r.newProber(t, &index{layout: r.buildLayout}, next),
			input:  vector.NewBatch(expr.TypesOf(r.Probe.Columns), t.Mem), inserter: newInserter(t),
		}
		for part := range exec.Claims(&claimed, top.build.Len()) {
			if err := j.join(top, part, true); err != nil {
				return untilTruncated(err, nil)
			}
		}
		return nil
	}}, out)
}

type probeLoader struct{ *loader }

func (l probeLoader) Push(b *vector.Batch) error {
	_, err := l.load(b, l.keepsLoneProbes())
	return err
}

func (l probeLoader) Finish() error { return l.writer.Flush() }

// joiner joins one worker's partitions.
type joiner struct {
	*prober
	input    *vector.Batch
	inserter *inserter
	chunk    []page
}

func (j *joiner) join(sides pair, part int, maySplit bool) error {
	build, probe := sides.build.Part(part), sides.probe.Part(part)
	defer build.Pages.Release()
	defer probe.Pages.Release()
	if build.Rows.Load() == 0 && !j.keepsLoneProbes() || probe.Rows.Load() == 0 && !j.keepsLoneBuilds() {
		return nil
	}
	// Each chunk after the first reads the probe rows again; a split writes and reads both sides.
	size := build.Bytes.Load() + headBytes*build.Rows.Load()
	chunks := size/max(j.task.Budget, 1) + 1
	if maySplit && len(j.Keys) > 0 && build.Pages.Len() > 1 && (chunks-1)*probe.Bytes.Load() > build.Bytes.Load()+probe.Bytes.Load() {
		return j.split(sides, part, memory.FloorPow2(3*chunks, 2, rows.Fanout(j.task.Budget/2)))
	}
	j.index.level, j.index.rotate = sides.level, bits.Len(uint(sides.build.Len()))
	for next, last := 0, false; !last; {
		if err := j.loadChunk(build.Pages, &next); err != nil {
			return err
		}
		last = next == build.Pages.Len()
		if err := j.probeChunk(sides.probe, part, last); err != nil {
			return err
		}
	}
	return nil
}

func (j *joiner) split(sides pair, part, fanout int) error {
	before := sides.build.Part(part).Rows.Load()
	below := pair{rows.NewPartitions(j.buildLayout, fanout, j.mem), rows.NewPartitions(j.probeLayout, fanout, j.mem), sides.level + 1}
	if err := j.move(j.task, sides.build, part, below.build, below.level); err != nil {
		return err
	}
	if err := j.move(j.task, sides.probe, part, below.probe, below.level); err != nil {
		return err
	}
	for sub := range fanout {
		// A part that has nearly all the rows is one key's, and no hash will split it.
		if err := j.join(below, sub, below.build.Part(sub).Rows.Load() < before-before/10); err != nil {
			return err
		}
	}
	return nil
}

// loadChunk takes and indexes as many pages from *next on as the budget holds, and at least one if any is left.
func (j *joiner) loadChunk(pages *memory.Pages, next *int) (err error) {
	var size, count int64
	for total := pages.Len(); *next < total && size <= j.task.Budget; *next++ {
		var pg page
		if pg.rows, pg.count, err = pages.Take(*next, j.task.Mem); err != nil {
			return err
		}
		j.chunk = append(j.chunk, pg)
		size, count = size+int64(cap(pg.rows)+headBytes*pg.count), count+int64(pg.count)
	}
	j.index.resize(j.task.Mem, hashedHeads(count))
	for _, pg := range j.chunk {
		if err := j.inserter.insertPage(j.index, pg); err != nil {
			return err
		}
	}
	return nil
}

// probeChunk matches a partition's probe rows against the chunk, and frees that.
// Between chunks, each probe row keeps its own mark.
func (j *joiner) probeChunk(probe *rows.Partitions, part int, last bool) (err error) {
	visit := func(input []rows.Ref) error { return j.probeRows(input, last) }
	if last {
		err = probe.Drain(part, j.task.Mem, j.inserter.refs, visit)
	} else {
		err = probe.Scan(part, j.marksProbes(), j.inserter.refs, visit)
	}
	for _, pg := range j.chunk {
		if err == nil && j.marksBuilds() {
			err = j.emitBuilds(pg)
		}
		j.task.Mem.Free(pg.rows)
	}
	j.chunk = j.chunk[:0]
	return err
}

func (j *joiner) probeRows(input []rows.Ref, last bool) error {
	j.input.Rows = len(input)
	j.probeLayout.GatherAll(input, 0, j.input.Cols)
	j.start(j.input, input)
	at := j.probeLayout.StateOffset
	if j.marksProbes() {
		for i, row := range input {
			j.marks[i] = *rows.At[byte](row, at)
		}
	}
	switch err := j.match(); {
	case err != nil:
		return err
	case last:
		if err := j.emitProbes(); err != nil {
			return err
		}
	case j.marksProbes():
		for i, row := range input {
			*rows.At[byte](row, at) = j.marks[i]
		}
	}
	return j.task.Check()
}
