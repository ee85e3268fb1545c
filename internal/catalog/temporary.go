package catalog

import (
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spillway-db/spillway/internal/fault"
)

// Temporary is a catalog that lasts as long as its process.
type Temporary struct {
	tempDir func(prefix string) (string, error)

	mu      sync.Mutex
	entries map[string]*entry // By lower-case name. Copied before a change if shared.
	shared  bool
	version uint64         // Counts changes.
	readers map[uint64]int // Open snapshots, by the version that they see.
	dropped []droppedTable
}

// An entry is one version of a relation.
type entry struct {
	Relation
	dir      *directory // Nil for a view.
	segments []string
}

// droppedTable awaits the end of the snapshots from its first version to its last.
type droppedTable struct {
	dir         *directory
	first, last uint64
}

// directory holds one table's files. It is made when the first is written.
type directory struct {
	mu   sync.Mutex
	path string
}

func (d *directory) newSegment(tempDir func(string) (string, error)) (_ *os.File, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.path == "" {
		if d.path, err = tempDir("table-"); err != nil {
			return nil, err
		}
	}
	return os.CreateTemp(d.path, "*.parquet")
}

func (d *directory) remove() {
	d.mu.Lock()
	defer d.mu.Unlock()
	_ = os.RemoveAll(d.path) // Whatever stays goes with the directory above.
}

// NewTemporary returns an empty catalog. tempDir makes directories that their
// owner removes when the process ends.
func NewTemporary(tempDir func(prefix string) (string, error)) *Temporary {
	return &Temporary{tempDir: tempDir, entries: map[string]*entry{}, readers: map[uint64]int{}}
}

// Snapshot implements Catalog.
func (c *Temporary) Snapshot() Snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shared = true
	c.readers[c.version]++
	return &snapshot{catalog: c, entries: c.entries, version: c.version}
}

// CreateView implements Catalog.
func (c *Temporary) CreateView(name string, view View, replace bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.checkName(name, true, replace); err != nil {
		return err
	}
	c.put(name, &entry{Relation: Relation{Name: name, View: &view}})
	return nil
}

// CreateTable implements Catalog.
func (c *Temporary) CreateTable(name string, columns []Column, replace bool) (Write, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.checkName(name, false, replace); err != nil {
		return nil, err
	}
	w := &write{catalog: c, table: entry{Relation: Relation{Name: name, Columns: columns}, dir: &directory{}}, ownsDir: true}
	w.base = func() (*entry, error) {
		w.table.id = c.version + 1
		return &w.table, c.checkName(name, false, replace)
	}
	return w, nil
}

// Insert implements Catalog.
func (c *Temporary) Insert(table *Relation) (Write, error) {
	current := func() (*entry, error) {
		if e := c.entries[strings.ToLower(table.Name)]; e != nil && e.View == nil && e.id == table.id {
			return e, nil
		}
		return nil, fault.New(fault.NoTable, "table %q was dropped or replaced during the INSERT", table.Name)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	e, err := current()
	if err != nil {
		return nil, err
	}
	return &write{catalog: c, table: *e, base: current}, nil
}

// Drop implements Catalog.
func (c *Temporary) Drop(name string, view bool) (bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[strings.ToLower(name)] == nil {
		return false, nil
	}
	if err := c.checkName(name, view, true); err != nil {
		return true, err
	}
	c.put(name, nil)
	return true, nil
}

// Kind returns "view" or "table".
func Kind(view bool) string {
	if view {
		return "view"
	}
	return "table"
}

func (c *Temporary) checkName(name string, view, replace bool) error {
	switch e := c.entries[strings.ToLower(name)]; {
	case e == nil:
	case !replace:
		return fault.New(fault.Validation, "%s %q already exists", Kind(e.View != nil), e.Name)
	case view != (e.View != nil):
		return fault.New(fault.Validation, "%q is a %s, not a %s", e.Name, Kind(!view), Kind(view))
	}
	return nil
}

// put gives a name to e, or if e is nil, to nothing.
func (c *Temporary) put(name string, e *entry) {
	if c.shared && len(c.readers) > 0 {
		c.entries = maps.Clone(c.entries)
	}
	key := strings.ToLower(name)
	if old := c.entries[key]; old != nil && old.dir != nil && (e == nil || e.dir != old.dir) {
		c.dropped = append(c.dropped, droppedTable{old.dir, old.id, c.version})
	}
	if c.entries[key] = e; e == nil {
		delete(c.entries, key)
	}
	c.shared = false
	c.version++
	c.removeUnread()
}

func (c *Temporary) removeUnread() {
	c.dropped = slices.DeleteFunc(c.dropped, func(t droppedTable) bool {
		for version := range c.readers {
			if t.first <= version && version <= t.last {
				return false
			}
		}
		t.dir.remove()
		return true
	})
}

type snapshot struct {
	catalog *Temporary
	entries map[string]*entry // Nil once closed.
	version uint64
}

func (s *snapshot) Lookup(name string) (*Relation, bool) {
	if e := s.entries[strings.ToLower(name)]; e != nil {
		return &e.Relation, true
	}
	return nil, false
}

func (s *snapshot) Names() []string {
	names := slices.Sorted(maps.Keys(s.entries))
	for i, key := range names {
		names[i] = s.entries[key].Name
	}
	return names
}

func (s *snapshot) Close() {
	if s.entries == nil {
		return
	}
	c := s.catalog
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.readers[s.version]--; c.readers[s.version] == 0 {
		delete(c.readers, s.version)
	}
	s.entries = nil
	c.removeUnread()
}
