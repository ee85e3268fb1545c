// Package collect keeps a store of statistics in step with the tables that a broker
// serves, and shows a statement the logical view of one.
//
// The store is only ever used from the collector's own goroutines. A statement waits
// for them for a bounded time, so a store that fails, panics or hangs costs it its
// statistics and no more. The collector keeps nothing for each segment: it learns what
// has changed by comparing a table's CRCs with the store's.
package collect

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spillway-db/spillway/internal/tablestats/rollup"
	"github.com/spillway-db/spillway/stats"
)

// Source is the tables that a broker serves.
type Source interface {
	// Table returns a table as it is now, if it is served.
	Table(name string) (Table, bool)

	// NewMerger returns what merges the sketches in one column's records.
	NewMerger() rollup.Merger
}

// Table is one version of a physical table.
type Table struct {
	Name      string // In the store.
	Version   any    // Comparable, and different whenever a segment's record would be.
	Temporary bool   // It ends with the process.

	// Segments is nil while the table cannot be read, as during an outage. Its records are then kept.
	Segments func() Segments
}

// Segments is the segments of a table, each with a name of its own.
type Segments interface {
	Len() int
	Name(i int) string

	// Describe leaves out the columns.
	Describe(i int) stats.Segment

	// Columns is asked only about sealed segments that the store lacks.
	Columns(i int, add func(key string, r rollup.Record))
}

// Config makes a Collector.
type Config struct {
	Source Source
	Open   func() (stats.Store, error) // Called at most once. After an error there are no statistics.
	Warn   func(message string)

	// Eager opens the store at once, and collects in the background. Otherwise a table
	// is collected when a statement asks about it, and a process that needs no statistics pays nothing.
	Eager bool

	Patience time.Duration // The longest that a statement waits for statistics. Zero is 2 s.
	Retry    time.Duration // How long a table has no statistics after the store failed on it. Zero is 5 s.
}

// Collector is safe for concurrent use.
type Collector struct {
	cfg       Config
	cache     *rollup.Cache
	store     func() (stats.Store, error)
	opened    atomic.Bool
	collected atomic.Int64
	closing   chan struct{}
	running   sync.WaitGroup

	mu       sync.Mutex
	tables   map[string]*table
	pending  map[string]bool // For the background.
	draining bool
	closed   bool
	epoch    int // Counts the store's failures, any of which may have lost any record.
	warned   time.Time
}

// table is how far the store has followed one name. All but writing is guarded by Collector.mu.
type table struct {
	writing sync.Mutex // Held from asking the source about the table until the store agrees with the answer.
	users   int        // That hold writing, or wait for it.

	version   any // That the store holds, as of epoch. Nil if that is not known.
	epoch     int
	temporary bool
	segments  int
	failed    time.Time
	jobs      map[string]*job
}

// New returns a collector, which must be closed.
func New(cfg Config) *Collector {
	cfg.Patience, cfg.Retry = cmp.Or(cfg.Patience, 2*time.Second), cmp.Or(cfg.Retry, 5*time.Second)
	if cfg.Warn == nil {
		cfg.Warn = func(string) {}
	}
	c := &Collector{
		cfg: cfg, cache: rollup.NewCache(cfg.Source.NewMerger), closing: make(chan struct{}),
		tables: map[string]*table{}, pending: map[string]bool{},
	}
	if c.store = sync.OnceValues(c.open); cfg.Eager {
		_, _ = c.store() // It has warned of a failure.
	}
	return c
}

var (
	errNoStore = errors.New("the statistics store could not be opened")
	errResting = errors.New("the statistics store failed a moment ago")
	errClosed  = errors.New("statistics are no longer collected")
)

func (c *Collector) open() (store stats.Store, _ error) {
	err := guarded(func() (err error) {
		if store, err = c.cfg.Open(); err == nil && store == nil {
			return errors.New("its provider returned none")
		}
		return err
	})
	if err != nil {
		c.cfg.Warn(fmt.Sprintf("queries are planned without statistics, because %v: %v", errNoStore, err))
		return nil, fmt.Errorf("%w: %w", errNoStore, err)
	}
	c.opened.Store(true)
	return store, nil
}

func guarded(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return work()
}

// use runs work on the store. If that fails, every table must be checked again.
func (c *Collector) use(work func(stats.Store) error) error {
	store, err := c.store()
	if err != nil {
		return err
	}
	if err = guarded(func() error { return work(store) }); err == nil || errors.Is(err, errClosed) {
		return err
	}
	c.mu.Lock()
	c.epoch++
	for name := range c.tables {
		if c.cache.Forget(name); c.cfg.Eager {
			c.schedule(name)
		}
	}
	quiet := time.Since(c.warned) < time.Minute
	if !quiet {
		c.warned = time.Now()
	}
	c.mu.Unlock()
	if !quiet {
		c.cfg.Warn(fmt.Sprintf("the statistics store failed, so statistics are being collected again: %v", err))
	}
	return err
}

// Collected returns the number of segments whose records have been written to the store.
func (c *Collector) Collected() int64 { return c.collected.Load() }

func (c *Collector) tableOf(name string) *table {
	if c.tables[name] == nil {
		c.tables[name] = &table{}
	}
	return c.tables[name]
}

// Changed says that a table is served, perhaps in a new version.
func (c *Collector) Changed(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tableOf(name); c.cfg.Eager {
		c.schedule(name)
	}
}

// Removed says that a table is no longer served, so that its records may go.
func (c *Collector) Removed(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tableOf(name)
	c.schedule(name)
}

func (c *Collector) schedule(name string) {
	if c.pending[name] = true; !c.draining && !c.closed {
		c.draining = true
		c.running.Go(c.drain)
	}
}

// drain follows the pending tables. It rests between rounds, so that a stream of commits leaves it a small share of a processor.
func (c *Collector) drain() {
	const leastRest = 250 * time.Millisecond
	for {
		c.mu.Lock()
		names := slices.Sorted(maps.Keys(c.pending))
		clear(c.pending)
		c.draining = len(names) > 0
		c.mu.Unlock()
		if len(names) == 0 {
			return
		}
		started := time.Now()
		for _, name := range names {
			if err := c.attempt(name, func() error { return c.refresh(name) }); err != nil && !errors.Is(err, errNoStore) {
				c.mu.Lock()
				c.pending[name] = true
				c.mu.Unlock()
			}
		}
		select {
		case <-c.closing:
			return
		case <-time.After(max(restFactor*time.Since(started), leastRest)):
		}
	}
}

// refresh follows a table. If it is too large for statements to wait for, it repeats the roll-ups that they have wanted.
func (c *Collector) refresh(name string) error {
	err := c.follow(name)
	var wanted []*job
	c.mu.Lock()
	if t := c.tables[name]; t != nil && t.segments > promptSegments {
		wanted = slices.Collect(maps.Values(t.jobs))
	}
	c.mu.Unlock()
	for _, j := range wanted {
		if err = cmp.Or(err, c.stillOpen()); err == nil {
			err = c.use(j.repeat)
		}
	}
	return err
}

func (c *Collector) stillOpen() error {
	select {
	case <-c.closing:
		return errClosed
	default:
		return nil
	}
}

// restFactor is how much longer than its last turn work that nobody waits for rests before its next.
const restFactor = 9

// attempt tries work on a table a second time, since a store may have mended itself, and then lets the table rest.
func (c *Collector) attempt(name string, work func() error) (err error) {
	c.mu.Lock()
	t := c.tables[name]
	resting := t != nil && time.Since(t.failed) < c.cfg.Retry
	c.mu.Unlock()
	if resting {
		return errResting
	}
	for range 2 {
		if err = work(); err == nil || errors.Is(err, errNoStore) || errors.Is(err, errClosed) {
			return err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tableOf(name).failed = time.Now()
	return err
}

// Close releases the tables that were dropped or end with the process, and closes the store.
// It abandons a store that does not answer.
func (c *Collector) Close() {
	c.mu.Lock()
	again := c.closed
	c.closed = true
	c.mu.Unlock()
	if again {
		return
	}
	close(c.closing)
	done := make(chan struct{})
	go func() {
		defer close(done)
		c.running.Wait()
		c.releaseAndClose()
	}()
	select {
	case <-done:
	case <-time.After(5 * c.cfg.Patience):
		c.cfg.Warn("the statistics store does not answer, and was left open")
	}
}

func (c *Collector) releaseAndClose() {
	c.mu.Lock()
	tables := maps.Clone(c.tables)
	if c.cfg.Eager { // It has heard of each removal, and asking a cluster about every table would be slow.
		maps.DeleteFunc(tables, func(name string, t *table) bool { return !t.temporary && !c.pending[name] })
	}
	c.mu.Unlock()
	for name, t := range tables {
		if _, served := c.cfg.Source.Table(name); !served || t.temporary {
			if c.use(func(store stats.Store) error { return store.Purge(name) }) != nil {
				break
			}
		}
	}
	if c.opened.Load() {
		store, _ := c.store()
		if err := guarded(store.Close); err != nil {
			c.cfg.Warn("cannot close the statistics store: " + err.Error())
		}
	}
}
