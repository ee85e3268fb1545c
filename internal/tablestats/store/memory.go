// Package store has the two stores of statistics that come with Spillway, and registers them by name.
//
// They keep records and know nothing of what those mean. One suite of tests holds both to the contract of stats.Store.
package store

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/stats"
)

// The names of the stores.
const (
	Memory = "memory"
	SQLite = "sqlite"
)

func init() {
	stats.Register(Memory, func(map[string]string) (stats.Store, error) { return NewMemory(), nil })
	stats.Register(SQLite, func(settings map[string]string) (stats.Store, error) { return OpenSQLite(settings[config.KeyStatsDir]) })
}

type memoryStore struct {
	mu     sync.Mutex
	tables map[string]map[string]*stats.Segment // A record is replaced, never changed.
}

// NewMemory returns an empty store on the Go heap.
func NewMemory() stats.Store { return &memoryStore{tables: map[string]map[string]*stats.Segment{}} }

func (m *memoryStore) Put(table string, segments []stats.Segment) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range segments {
		if m.tables[table] == nil {
			m.tables[table] = map[string]*stats.Segment{}
		}
		m.tables[table][s.Name] = &s
	}
	return nil
}

func (m *memoryStore) Remove(table string, names []string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range names {
		delete(m.tables[table], name)
	}
	if len(m.tables[table]) == 0 {
		delete(m.tables, table)
	}
	return nil
}

func (m *memoryStore) Purge(table string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.tables, table)
	return nil
}

func (m *memoryStore) Tables() ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.tables)), nil
}

func (m *memoryStore) inOrder(table string) []*stats.Segment {
	m.mu.Lock()
	segments := slices.Collect(maps.Values(m.tables[table]))
	m.mu.Unlock()
	slices.SortFunc(segments, func(a, b *stats.Segment) int { return strings.Compare(a.Name, b.Name) })
	return segments
}

func (m *memoryStore) Segments(table string, visit func(stats.Segment)) error {
	for _, s := range m.inOrder(table) {
		visit(*s)
	}
	return nil
}

func (m *memoryStore) Column(table, key string, visit func([]byte)) error {
	for _, s := range m.inOrder(table) {
		if value, ok := s.Columns[key]; ok {
			visit(value)
		}
	}
	return nil
}

func (*memoryStore) Close() error { return nil }
