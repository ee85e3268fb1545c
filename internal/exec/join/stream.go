package join

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/vector"
)

// resident is the whole build side, pinned and indexed. The workers of the
// first wave that reaches the join make it together, a partition each at a time.
type resident struct {
	index
	pages [][]page // By partition.

	mu       sync.Mutex
	claimed  atomic.Int64
	finished atomic.Int64
	ready    chan struct{}
}

// stream probes a build side that fits in memory.
func (r *run) stream(holding *exec.Holding, out *exec.Pipe) error {
	parts := r.built.parts.Len()
	all := &resident{index: index{layout: r.buildLayout}, pages: make([][]page, parts), ready: make(chan struct{})}
	step := exec.Step{Stats: r.Stats, Holding: holding, Open: func(t *exec.Task, next exec.Consumer) (exec.Consumer, error) {
		if err := r.prepare(t, all); err != nil {
			return nil, err
		}
		p := r.newProber(t, &all.index, next)
		return exec.PushFunc(func(b *vector.Batch) error {
			p.start(b, nil)
			err := p.match()
			if err == nil {
				err = p.emitProbes()
			}
			return untilTruncated(err, exec.ErrEnough)
		}), nil
	}}
	err := r.withFilters(out.Behind(step), func() error { return r.query.Feed(r.Probe.Input, step, out) })
	if err != nil || !r.marksBuilds() {
		return err
	}
	holding.Use()
	var claimed atomic.Int64
	return r.query.Drive(exec.Source{Stats: r.Stats, Workers: parts, Produce: func(t *exec.Task, next exec.Consumer) error {
		if err := r.prepare(t, all); err != nil { // No wave came if the probe side was empty.
			return err
		}
		p := r.newProber(t, &all.index, next)
		for part := range exec.Claims(&claimed, parts) {
			for _, pg := range all.pages[part] {
				if err := p.emitBuilds(pg); err != nil {
					return untilTruncated(err, nil)
				}
			}
		}
		return nil
	}}, out)
}

// prepare returns once all is ready, having done what it could toward that.
func (r *run) prepare(t *exec.Task, all *resident) (err error) {
	r.allocate(all)
	var refs []rows.Ref
	var hashes []uint64
	for part := range exec.Claims(&all.claimed, len(all.pages)) {
		if refs == nil {
			refs, hashes = buffer[rows.Ref](t), buffer[uint64](t)
		}
		pages := r.built.parts.Part(part).Pages
		for n := range pages.Len() {
			var pg page
			if pg.rows, pg.count, err = pages.Take(n, r.mem); err != nil {
				return err
			}
			all.pages[part] = append(all.pages[part], pg)
			if err := all.insertPage(t, pg, refs, hashes); err != nil {
				return err
			}
		}
		if int(all.finished.Add(1)) == len(all.pages) {
			close(all.ready)
		}
	}
	if int(all.finished.Load()) < len(all.pages) {
		t.Block(func(ctx context.Context) {
			select {
			case <-all.ready:
			case <-ctx.Done():
				err = context.Cause(ctx)
			}
		})
	}
	return err
}

func (r *run) allocate(all *resident) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.heads != nil {
		return
	}
	count, _ := r.built.parts.Total()
	if heads := r.directHeads(count); heads > 0 {
		all.direct, all.least = true, r.built.ranges[0].least
		all.resize(r.mem, heads)
	} else {
		all.resize(r.mem, hashedHeads(count))
	}
}

func (x *index) insertPage(t *exec.Task, pg page, refs []rows.Ref, hashes []uint64) error {
	return x.layout.EachRows(pg.rows, pg.count, refs, func(input []rows.Ref) error {
		x.insert(input, hashes)
		return t.Check()
	})
}
