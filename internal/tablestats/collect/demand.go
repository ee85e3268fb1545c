package collect

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/spillway-db/spillway/internal/tablestats/rollup"
	"github.com/spillway-db/spillway/stats"
)

// promptSegments is the most segments whose roll-up a statement waits for when it could use the one before.
const promptSegments = 512

// Inquiry is one statement's use of statistics.
type Inquiry struct {
	collector *Collector
	ctx       context.Context
	patience  time.Duration // Zero waits as long as ctx lasts, and only for what is current.

	mu     sync.Mutex
	waited time.Duration
}

// ForPlanning waits for statistics only briefly, and at most for a quarter of a time limit, unless that is zero.
func (c *Collector) ForPlanning(ctx context.Context, limit time.Duration) *Inquiry {
	q := &Inquiry{collector: c, ctx: ctx, patience: c.cfg.Patience}
	if limit > 0 {
		q.patience = max(min(q.patience, limit/4), 1)
	}
	return q
}

// ForShowing waits for current statistics until ctx ends.
func (c *Collector) ForShowing(ctx context.Context) *Inquiry { return &Inquiry{collector: c, ctx: ctx} }

// A job collects some tables and then rolls something up. Statements that want the same share one.
type job struct {
	started time.Time
	done    chan struct{}
	repeat  func(stats.Store) error // The roll-up alone.

	// Set before done is closed.
	value any
	state rollup.State
	took  time.Duration
}

func (j *job) isDone() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// demand is a roll-up that a statement wants.
type demand[T any] struct {
	tables  []Table // In the statement's versions.
	name    string  // Tells it from the other roll-ups of the first table.
	last    func() (T, rollup.State)
	compute func(stats.Store) (T, rollup.State, error)
}

// obtain returns a roll-up. A fresh one includes everything that the statement sees.
func obtain[T any](q *Inquiry, d demand[T]) (T, rollup.State) {
	c := q.collector
	c.mu.Lock()
	current, segments := true, 0
	for _, version := range d.tables {
		t := c.tableOf(version.Name)
		current, segments = current && c.holds(t, version), segments+t.segments
	}
	value, state := d.last()
	c.mu.Unlock()
	if current && state == rollup.Fresh {
		return value, state
	}
	makeDo := state != rollup.Missing && segments > promptSegments && q.patience > 0
	for own := false; !own; { // A job that was under way may have started before the statement's version came.
		var j *job
		if j, own = launch(c, d, makeDo); j == nil || makeDo || !q.await(j) {
			break
		}
		if own || j.state == rollup.Missing {
			value, _ := j.value.(T)
			return value, j.state
		}
		if value, state = d.last(); state == rollup.Fresh && c.holdsAll(d.tables...) {
			return value, state
		}
	}
	value, state = d.last()
	return value, min(state, rollup.Stale)
}

func (c *Collector) holdsAll(versions ...Table) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, version := range versions {
		if !c.holds(c.tables[version.Name], version) {
			return false
		}
	}
	return true
}

// launch returns the job that works on d, and whether it is new. One that nobody will wait for is not started while its like rests.
func launch[T any](c *Collector, d demand[T], unhurried bool) (_ *job, isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.tableOf(d.tables[0].Name)
	switch j := t.jobs[d.name]; {
	case c.closed:
		return nil, false
	case j == nil:
	case !j.isDone():
		return j, false
	case unhurried && time.Since(j.started) < (1+restFactor)*j.took:
		return nil, false
	}
	if t.jobs == nil {
		t.jobs = map[string]*job{}
	}
	j := &job{started: time.Now(), done: make(chan struct{})}
	compute := d.compute // Unlike d, it keeps no version alive.
	j.repeat = func(store stats.Store) error { _, _, err := compute(store); return err }
	t.jobs[d.name] = j
	c.running.Go(func() {
		defer close(j.done)
		if c.attempt(d.tables[0].Name, func() (err error) { j.value, j.state, err = fulfil(c, d); return }) != nil {
			j.value, j.state = nil, rollup.Missing
		}
		j.took = time.Since(j.started)
	})
	return j, true
}

func fulfil[T any](c *Collector, d demand[T]) (value T, state rollup.State, err error) {
	for _, version := range d.tables {
		if c.holdsAll(version) {
			continue
		}
		if err := c.follow(version.Name); err != nil {
			return value, state, err
		}
	}
	err = c.use(func(store stats.Store) (err error) { value, state, err = d.compute(store); return })
	if errors.Is(err, rollup.ErrDamaged) { // The segment's CRC would vouch for it for ever.
		for _, version := range d.tables {
			err = errors.Join(err, c.exclusively(version.Name, func(t *table) (bool, error) { return false, c.purge(version.Name, t) }))
		}
	}
	return value, state, err
}

// await reports whether a job ended in time. No statement waits for one that has already outlasted its patience.
func (q *Inquiry) await(j *job) bool {
	var timeUp <-chan time.Time
	if q.patience > 0 {
		q.mu.Lock()
		defer q.mu.Unlock()
		timeUp = time.After(q.patience - max(q.waited, time.Since(j.started)))
		defer func(started time.Time) { q.waited += time.Since(started) }(time.Now())
	}
	select {
	case <-j.done:
	case <-timeUp:
	case <-q.ctx.Done():
	}
	return j.isDone()
}
