package rollup

import (
	"errors"
	"strings"
	"sync"

	"github.com/spillway-db/spillway/internal/tablestats"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/stats"
)

// Cache keeps roll-ups until their records change. It is safe for concurrent use,
// and holds no lock while it reads a store: a roll-up is published only if its
// tables' stamps are the same after it as before.
type Cache struct {
	newMerger func() Merger

	mu     sync.Mutex
	clock  uint64 // The latest stamp.
	tables map[string]*entry
}

type entry struct {
	stamp   uint64
	writers int
	rollUps map[subject]published
}

// subject is what a roll-up is of, beside its first table. The zero subject is the totals.
type subject struct{ others, column, typeName string }

type published struct {
	stamp uint64
	value any
}

// State says how a roll-up stands to the records that are in the store now.
type State uint8

const (
	Missing State = iota
	Stale         // The records have changed since, or changed while it was computed.
	Fresh
)

// NewCache returns an empty cache.
func NewCache(newMerger func() Merger) *Cache {
	return &Cache{newMerger: newMerger, tables: map[string]*entry{}}
}

func (c *Cache) entryOf(table string) *entry {
	if c.tables[table] == nil {
		c.clock++
		c.tables[table] = &entry{stamp: c.clock, rollUps: map[subject]published{}}
	}
	return c.tables[table]
}

// Write must come before any change to a table's records, and done after the last of a series.
func (c *Cache) Write(table string) (done func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entryOf(table)
	e.writers++
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.clock++
		e.stamp, e.writers = c.clock, e.writers-1
	}
}

// Forget drops a table's roll-ups, even as stale ones.
func (c *Cache) Forget(table string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.tables[table]; e != nil && e.writers > 0 {
		clear(e.rollUps)
	} else {
		delete(c.tables, table)
	}
}

// stampOf changes whenever any of the tables does. It is zero while one is being written.
func (c *Cache) stampOf(tables []string) (stamp uint64) {
	for _, table := range tables {
		e := c.entryOf(table)
		if e.writers > 0 {
			return 0
		}
		stamp = max(stamp, e.stamp)
	}
	return stamp
}

func last[T any](c *Cache, tables []string, of subject) (value T, _ State, stamp uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	stamp = c.stampOf(tables)
	switch p, ok := c.entryOf(tables[0]).rollUps[of]; {
	case !ok:
		return value, Missing, stamp
	case p.stamp != stamp:
		return p.value.(T), Stale, stamp
	default:
		return p.value.(T), Fresh, stamp
	}
}

func current[T any](c *Cache, tables []string, of subject, compute func() (T, error)) (T, State, error) {
	value, state, stamp := last[T](c, tables, of)
	if state == Fresh {
		return value, Fresh, nil
	}
	value, err := compute()
	if err != nil {
		return *new(T), Missing, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if stamp == 0 || c.stampOf(tables) != stamp {
		return value, Stale, nil
	}
	c.tables[tables[0]].rollUps[of] = published{stamp, value}
	return value, Fresh, nil
}

// LastTotals returns the totals that were last published, and reads no store.
func (c *Cache) LastTotals(table string) (*Totals, State) {
	totals, state, _ := last[*Totals](c, []string{table}, subject{})
	return totals, state
}

// Totals sums up a table, unless its last totals are fresh.
func (c *Cache) Totals(store stats.Store, table string) (*Totals, State, error) {
	return current(c, []string{table}, subject{}, func() (*Totals, error) { return sumUp(store, table) })
}

func columnSubject(tables []string, key string, t types.Type) subject {
	return subject{strings.Join(tables[1:], "\x00"), key, t.String()}
}

// LastColumn is to Column as LastTotals is to Totals.
func (c *Cache) LastColumn(tables []string, key string, t types.Type) (tablestats.Column, State) {
	column, state, _ := last[tablestats.Column](c, tables, columnSubject(tables, key, t))
	return column, state
}

// Column sums up a column of type t over the sealed segments of all the tables.
func (c *Cache) Column(store stats.Store, tables []string, key string, t types.Type) (tablestats.Column, State, error) {
	return current(c, tables, columnSubject(tables, key, t), func() (tablestats.Column, error) {
		fold := columnFold{of: t, typeName: t.String(), merger: c.newMerger()}
		segments, rows := 0, int64(0)
		for _, table := range tables {
			totals, _, err := c.Totals(store, table)
			if err == nil {
				err = store.Column(table, key, fold.add)
			}
			if err := errors.Join(err, fold.err); err != nil {
				return tablestats.Column{}, err
			}
			segments, rows = segments+totals.Sealed, rows+totals.Rows.Value
		}
		return fold.result(segments, rows), nil
	})
}
