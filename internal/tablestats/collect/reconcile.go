package collect

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/tablestats/rollup"
	"github.com/spillway-db/spillway/stats"
)

// Bounds on what a reconciliation holds at once.
const (
	batchSegments = 512
	batchBytes    = 256 << 10
	maxDeparted   = 16 << 10
)

// exclusively runs work while nothing else changes a table's records. If the table is then gone, so is its state.
func (c *Collector) exclusively(name string, work func(*table) (gone bool, err error)) error {
	c.mu.Lock()
	t := c.tableOf(name)
	t.users++
	c.mu.Unlock()
	t.writing.Lock()
	gone := false
	err := guarded(func() (err error) { gone, err = work(t); return })
	t.writing.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	if t.users--; gone && t.users == 0 {
		delete(c.tables, name)
	}
	return err
}

// follow brings a table's records to the version that is served now, or drops them if none is.
func (c *Collector) follow(name string) error {
	return c.exclusively(name, func(t *table) (bool, error) {
		now, served := c.cfg.Source.Table(name)
		if !served {
			err := c.purge(name, t)
			return err == nil || errors.Is(err, errNoStore), err
		}
		return false, c.collect(now, t)
	})
}

// purge gives a table a clean slate.
func (c *Collector) purge(name string, t *table) error {
	c.mu.Lock()
	t.version = nil
	c.mu.Unlock()
	defer c.cache.Forget(name)
	defer c.cache.Write(name)()
	return c.use(func(store stats.Store) error { return store.Purge(name) })
}

func (c *Collector) collect(now Table, t *table) error {
	c.mu.Lock()
	epoch, current := c.epoch, c.holds(t, now)
	if t.temporary = now.Temporary; !current {
		t.version = nil
	}
	c.mu.Unlock()
	if current || now.Segments == nil {
		return nil
	}
	var segments Segments
	err := c.use(func(store stats.Store) error {
		segments = now.Segments()
		return c.reconcile(store, now.Name, segments)
	})
	if err == nil {
		c.mu.Lock()
		t.version, t.epoch, t.segments = now.Version, epoch, segments.Len()
		c.mu.Unlock()
	}
	return err
}

func (c *Collector) holds(t *table, version Table) bool {
	return t != nil && t.version != nil && t.version == version.Version && t.epoch == c.epoch
}

// reconcile writes the segments whose CRCs the store lacks, and removes those that have left.
func (c *Collector) reconcile(store stats.Store, table string, segments Segments) error {
	byName := make([]int32, segments.Len())
	for i := range byName {
		byName[i] = int32(i)
	}
	slices.SortFunc(byName, func(a, b int32) int { return strings.Compare(segments.Name(int(a)), segments.Name(int(b))) })
	changed, departed, err := compare(store, table, segments, byName)
	if err != nil || len(changed)+len(departed) == 0 {
		return err
	}
	defer c.cache.Write(table)()
	for len(departed) > 0 {
		if len(changed) == len(byName) { // No record is worth keeping.
			err, departed = store.Purge(table), nil
		} else if err = store.Remove(table, departed); err == nil && len(departed) == maxDeparted {
			changed, departed, err = compare(store, table, segments, byName)
		} else {
			departed = nil
		}
		if err != nil {
			return err
		}
	}
	return c.put(store, table, segments, changed)
}

// compare walks a table's segments and the store's side by side.
func compare(store stats.Store, table string, segments Segments, byName []int32) (changed []int32, departed []string, _ error) {
	err := store.Segments(table, func(stored stats.Segment) {
		for len(byName) > 0 && segments.Name(int(byName[0])) < stored.Name {
			changed, byName = append(changed, byName[0]), byName[1:]
		}
		if len(byName) == 0 || segments.Name(int(byName[0])) != stored.Name {
			if len(departed) < maxDeparted {
				departed = append(departed, stored.Name)
			}
			return
		}
		if segments.Describe(int(byName[0])).CRC != stored.CRC {
			changed = append(changed, byName[0])
		}
		byName = byName[1:]
	})
	return append(changed, byName...), departed, err
}

func (c *Collector) put(store stats.Store, table string, segments Segments, changed []int32) error {
	for len(changed) > 0 {
		if err := c.stillOpen(); err != nil {
			return err
		}
		var batch []stats.Segment
		for bytes := 0; len(changed) > 0 && len(batch) < batchSegments && bytes < batchBytes; changed = changed[1:] {
			s := segments.Describe(int(changed[0]))
			if !s.Consuming {
				s.Columns = map[string][]byte{}
				segments.Columns(int(changed[0]), func(key string, r rollup.Record) {
					s.Columns[key] = r.Encode()
					bytes += len(key) + len(s.Columns[key])
				})
			}
			batch = append(batch, s)
		}
		if err := store.Put(table, batch); err != nil {
			return err
		}
		c.collected.Add(int64(len(batch)))
	}
	return nil
}

// PurgeOrphans drops the records of the tables that are not served, and returns their names.
// Nothing calls it unasked: to a broker that is starting, every table may look like an orphan.
func (c *Collector) PurgeOrphans(ctx context.Context) ([]string, error) {
	type outcome struct {
		purged []string
		err    error
	}
	done := make(chan outcome, 1)
	c.mu.Lock()
	if c.closed {
		done <- outcome{err: errClosed}
	} else {
		c.running.Go(func() {
			purged, err := c.purgeOrphans(ctx)
			done <- outcome{purged, err}
		})
	}
	c.mu.Unlock()
	select {
	case o := <-done:
		return o.purged, o.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (c *Collector) purgeOrphans(ctx context.Context) (purged []string, _ error) {
	var names []string
	err := c.use(func(store stats.Store) (err error) { names, err = store.Tables(); return })
	for _, name := range names {
		if err != nil || ctx.Err() != nil {
			break
		}
		err = c.exclusively(name, func(t *table) (bool, error) {
			if _, served := c.cfg.Source.Table(name); served {
				return false, nil
			}
			if err := c.purge(name, t); err != nil {
				return false, err
			}
			if now, served := c.cfg.Source.Table(name); served { // It came between the test and the purge.
				return false, c.collect(now, t)
			}
			purged = append(purged, name)
			return true, nil
		})
	}
	return purged, errors.Join(err, context.Cause(ctx))
}
