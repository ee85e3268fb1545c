// Package catalog knows which tables and views exist, and commits changes to them.
//
// Names match in any case and keep their spelling. Every change is atomic: its
// files are made durable, and then one compare-and-swap of a record makes them a
// table's. A statement reads through a Snapshot, whose tables stay readable until
// it is closed, even if they are changed or dropped meanwhile.
//
// Temporary tables run on the same code as a database's, over a store in memory
// and files that are never synced.
//
// A shared catalog is the same, but opened by many processes on one store and one
// deep store. Each follows the store by watch, and a snapshot sees every commit that
// was acknowledged before it was taken. While the store is unreachable, snapshots
// show what the process last knew, and commits fail.
package catalog

import (
	"cmp"
	"errors"
	"maps"
	"strings"
	"sync"

	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/vector"
)

// Catalog is a database's tables and views, and the temporary ones. It is safe for concurrent use.
type Catalog struct {
	durable, temporary *space // The same if there is no database.
	unlock             func() error
	shared             *sharing // Nil unless other processes have the catalog open too.

	// committing is held from the check of a change until it is visible. Readers never wait for it.
	committing sync.Mutex

	mu        sync.Mutex
	relations map[string]*Relation // By key. Copied before a change if it is lent.
	lent      bool
	version   uint64         // Counts changes.
	readers   map[uint64]int // Open snapshots, by the version that they see.
	garbage   []garbage
	schemas   map[string]PinotSchema // By key.
	listeners map[*listener]bool
}

// space is where records and files are kept.
type space struct {
	records kv.Store
	dir     func(id string) *segment.Dir
	shared  *sharing // If set, commits go through it, and it publishes them.

	beforeAttaching func() error // If set, it is called before a root with attachments is stored.
}

// Sink takes the rows of a query, in order, from one goroutine at a time.
type Sink interface {
	// Begin lends the sink an account, from which it draws about budget bytes until Finish.
	Begin(mem *memory.Account, budget int64) error
	Append(b *vector.Batch) error
	Finish() error
}

// Open opens the database in a directory, which it creates if that is absent or
// empty. With no path, every table is temporary. tempDir makes a directory that
// its owner removes when the process ends, and is not called until one is needed.
func Open(path string, tempDir func() (string, error)) (*Catalog, error) {
	parent := firstSuccess(tempDir)
	c := newCatalog(func(id string) *segment.Dir { return segment.TemporaryDir(parent, id) })
	if path == "" {
		return c, nil
	}
	if err := c.openDatabase(path); err != nil {
		return nil, fault.New(fault.CodeOf(err), "cannot open the database %s: %w", path, errors.Join(err, c.Close()))
	}
	return c, nil
}

func newCatalog(temporaryDir func(id string) *segment.Dir) *Catalog {
	temporary := &space{records: kv.NewMemory(), dir: temporaryDir}
	return &Catalog{
		durable: temporary, temporary: temporary, relations: map[string]*Relation{}, readers: map[uint64]int{},
		schemas: map[string]PinotSchema{}, listeners: map[*listener]bool{},
	}
}

func firstSuccess(f func() (string, error)) func() (string, error) {
	var mu sync.Mutex
	var result string
	return func() (_ string, err error) {
		mu.Lock()
		defer mu.Unlock()
		if result == "" {
			result, err = f()
		}
		return result, err
	}
}

// Close lets another process open the database. Nothing commits to it afterwards.
func (c *Catalog) Close() error {
	if c.shared != nil {
		return c.shared.close()
	}
	c.committing.Lock()
	defer c.committing.Unlock()
	err := c.durable.records.Close()
	if c.unlock != nil {
		err = errors.Join(err, c.unlock())
	}
	return err
}

// Dir returns the files of the table with that ID. A shared catalog asks no other process, and need not know of the table yet.
func (c *Catalog) Dir(tableID string) (*segment.Dir, error) {
	if c.shared != nil && segment.IsID(tableID) {
		return c.durable.dir(tableID), nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.relations {
		if r.table != nil && r.id == tableID {
			return r.dir, nil
		}
	}
	for _, g := range c.garbage {
		if g.dir.ID() == tableID {
			return g.dir, nil
		}
	}
	return nil, fault.New(fault.NoTable, "no table has the ID %q", tableID)
}

// Kind returns "view" or "table".
func Kind(view bool) string {
	if view {
		return "view"
	}
	return "table"
}

func keyOf(name string) string { return strings.ToLower(name) }

// current returns what has a name now, or nil.
func (c *Catalog) current(name string) *Relation {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.relations[keyOf(name)]
}

// set gives a key to r, or if r is nil, to nothing. The caller holds mu.
func (c *Catalog) set(key string, r *Relation) {
	if c.lent && len(c.readers) > 0 {
		c.relations = maps.Clone(c.relations)
	}
	if c.relations[key], c.lent = r, false; r == nil {
		delete(c.relations, key)
	}
	for l := range c.listeners {
		l.note(key)
	}
}

// publish puts next in the place of old, either of which may be nil, in a space that only this process uses.
func (c *Catalog) publish(old, next *Relation) {
	var created, obsolete []string
	if next != nil && next.table != nil {
		if created = next.filesBeyond(old); next.SameTable(old) {
			obsolete = old.filesBeyond(next)
		}
	}
	key := keyOf(cmp.Or(old, next).Name)
	c.mu.Lock()
	if next == nil && c.shared != nil {
		c.set(key, c.shared.stored[key]) // A temporary table may have hidden one that another process made.
	} else {
		c.set(key, next)
	}
	if old != nil && old.table != nil && !old.SameTable(next) {
		c.garbage = append(c.garbage, garbage{dir: old.dir, first: old.born, last: c.version})
	}
	for _, name := range obsolete {
		c.garbage = append(c.garbage, garbage{dir: old.dir, file: name, first: old.filesBorn[name], last: c.version})
		delete(old.filesBorn, name)
	}
	c.version++
	if next != nil && next.table != nil && !next.SameTable(old) {
		next.born = c.version
	}
	for _, name := range created {
		next.filesBorn[name] = c.version
	}
	c.collectAndUnlock()
}
