package catalog

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/segment"
)

// Relation is one version of a table, or if View is set, of a view. It is immutable.
type Relation struct {
	Name string
	View *View
	segment.Schema
	Temporary bool

	// PinotConfig is the JSON of the table config that made or last changed the table, if one did.
	PinotConfig string

	*table      // Nil for a view, and for a record that cannot be read.
	home        *space
	manifest    segment.Manifest
	attachments map[string]Attachment
	damage      error // Why it can only be dropped or replaced.

	definitionRevision, rootRevision int64
}

// table is what the versions of one table share.
type table struct {
	id     string
	dir    *segment.Dir
	writer chan struct{} // Held by the statement that may delete or rewrite rows.
	unlock func()        // Set by that statement if it keeps other processes out too.

	opened atomic.Pointer[openVersion] // The last, so that each statement need not list the segments again.

	// The versions of the catalog that first had the table, and each of its files. Zero is before it was opened.
	born      uint64
	filesBorn map[string]uint64
}

func (s *space) newTable(id string) *table {
	return &table{id: id, dir: s.dir(id), writer: make(chan struct{}, 1), filesBorn: map[string]uint64{}}
}

// View is a named query.
type View struct {
	SQL     string          `json:"sql"`
	Columns []string        `json:"columns,omitzero"` // Renames the query's first outputs.
	Dialect segment.Dialect `json:"dialect,omitzero"`
}

// Column is a column of a table.
type Column = segment.Column

// Open returns a table's rows, or why it has been lost.
func (r *Relation) Open() (*segment.Table, error) {
	if err := r.usable(); err != nil {
		return nil, err
	}
	last := r.opened.Load()
	if last == nil || last.version != r {
		last = &openVersion{r, r.Part(r.Segments()...)}
		r.opened.Store(last)
	}
	return last.rows, nil
}

type openVersion struct {
	version *Relation
	rows    *segment.Table
}

func (r *Relation) usable() error {
	switch {
	case r.damage == nil:
		return nil
	case r.home.shared != nil: // The deep store may only be out of reach, and the catalog keeps trying.
		return fault.New(fault.Execution, "cannot use table %q: %w", r.Name, r.damage)
	}
	return fault.New(fault.Execution, "cannot use table %q: %w; restore it, or DROP the table", r.Name, r.damage)
}

// ID returns what names a table in every process, and no other table ever. It is "" for a view.
func (r *Relation) ID() string {
	if r.table == nil {
		return ""
	}
	return r.id
}

// Dir returns a table's files.
func (r *Relation) Dir() *segment.Dir { return r.dir }

// SameTable reports whether r and other are versions of one table.
func (r *Relation) SameTable(other *Relation) bool {
	return other != nil && r.table != nil && other.table != nil && r.id == other.id
}

// Snapshot is one statement's unchanging sight of the catalog. It is not safe for concurrent use.
type Snapshot struct {
	catalog   *Catalog
	relations map[string]*Relation // Nil once closed.
	version   uint64
	unpin     func()
}

// Snapshot returns the catalog as it is now.
func (c *Catalog) Snapshot() *Snapshot {
	c.refresh()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lent = true
	c.readers[c.version]++
	_, unpin := c.pin()
	return &Snapshot{catalog: c, relations: c.relations, version: c.version, unpin: unpin}
}

// Lookup finds a table or a view.
func (s *Snapshot) Lookup(name string) (*Relation, bool) {
	r, ok := s.relations[keyOf(name)]
	return r, ok
}

// Names returns the names of the tables and views, sorted.
func (s *Snapshot) Names() []string {
	names := slices.Sorted(maps.Keys(s.relations))
	for i, key := range names {
		names[i] = s.relations[key].Name
	}
	return names
}

// Close lets the files go that only this snapshot needed. Calling it again is harmless.
func (s *Snapshot) Close() {
	if s.relations == nil {
		return
	}
	s.unpin()
	c := s.catalog
	c.mu.Lock()
	if c.readers[s.version]--; c.readers[s.version] == 0 {
		delete(c.readers, s.version)
	}
	s.relations = nil
	c.collectAndUnlock()
}

// garbage is a file, or with no name a whole table, that awaits the end of the snapshots from its first version to its last.
type garbage struct {
	dir         *segment.Dir
	file        string
	first, last uint64
}

func (c *Catalog) collectAndUnlock() {
	var unread []garbage
	c.garbage = slices.DeleteFunc(c.garbage, func(g garbage) bool {
		for version := range c.readers {
			if g.first <= version && version <= g.last {
				return false
			}
		}
		unread = append(unread, g)
		return true
	})
	c.mu.Unlock()
	for _, g := range unread {
		if g.file == "" {
			g.dir.Sweep(nil)
		} else {
			g.dir.Remove(g.file)
		}
	}
}
