package join

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/vector"
)

// resident is the whole build side, pinned and indexed. The workers of the
// first wave that reaches the join make it together, a share each at a time.
type resident struct {
	index
	shares []share

	mu       sync.Mutex
	claimed  atomic.Int64
	finished atomic.Int64
	ready    chan struct{}
}

// share is a partition, or some pages of the only one.
type share struct {
	list  *memory.Pages
	first int
	pages []page
}

const sharePages = 8

func sharesOf(parts *rows.Partitions) (shares []share) {
	for part := range parts.Len() {
		list := parts.Part(part).Pages
		total := list.Len()
		step := total
		if parts.Len() == 1 {
			step = sharePages
		}
		for first := 0; first < total; first += step {
			shares = append(shares, share{list, first, make([]page, min(step, total-first))})
		}
	}
	return shares
}

// stream probes a build side that fits in memory.
func (r *run) stream(holding *exec.Holding, out *exec.Pipe) error {
	all := &resident{index: index{layout: r.buildLayout}, shares: sharesOf(r.built.parts), ready: make(chan struct{})}
	all.contended = r.built.parts.Len() == 1 && len(all.shares) > 1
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
	return r.query.Drive(exec.Source{Stats: r.Stats, Workers: len(all.shares), Produce: func(t *exec.Task, next exec.Consumer) error {
		if err := r.prepare(t, all); err != nil { // No wave came if the probe side was empty.
			return err
		}
		p := r.newProber(t, &all.index, next)
		for n := range exec.Claims(&claimed, len(all.shares)) {
			for _, pg := range all.shares[n].pages {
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
	var in *inserter
	for n := range exec.Claims(&all.claimed, len(all.shares)) {
		if in == nil {
			in = newInserter(t)
			defer in.mem.Close()
		}
		s := &all.shares[n]
		for i := range s.pages {
			pg := &s.pages[i]
			if pg.rows, pg.count, err = s.list.Take(s.first+i, r.mem); err != nil {
				return err
			}
			if err := in.insertPage(&all.index, *pg); err != nil {
				return err
			}
		}
		if int(all.finished.Add(1)) == len(all.shares) {
			close(all.ready)
		}
	}
	if int(all.finished.Load()) < len(all.shares) {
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
