// Package catalog knows which tables and views exist, and commits changes to them.
//
// Names match in any case and keep their spelling. Every change is atomic: its
// files are made durable, and then one compare-and-swap of a record makes them a
// table's. A statement reads through a Snapshot, whose tables stay readable until
// it is closed, even if they are changed or dropped meanwhile.
//
// Temporary tables run on the same code as a database's, over a store in memory
// and files that are never synced.
package catalog

import (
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

	// committing is held from the check of a change until it is visible. Readers never wait for it.
	committing sync.Mutex

	mu        sync.Mutex
	relations map[string]*Relation // By key. Written under both locks, and copied first if shared.
	shared    bool
	version   uint64         // Counts changes.
	readers   map[uint64]int // Open snapshots, by the version that they see.
	garbage   []garbage
	schemas   map[string]PinotSchema // By key. Written under both locks.
}

// space is where records and files are kept.
type space struct {
	records kv.Store
	dir     func(id string) *segment.Dir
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
	temporary := &space{kv.NewMemory(), func(id string) *segment.Dir { return segment.TemporaryDir(parent, id) }}
	c := &Catalog{durable: temporary, temporary: temporary, relations: map[string]*Relation{}, readers: map[uint64]int{}}
	c.schemas = map[string]PinotSchema{}
	if path == "" {
		return c, nil
	}
	if err := c.openDatabase(path); err != nil {
		return nil, fault.New(fault.CodeOf(err), "cannot open the database %s: %w", path, errors.Join(err, c.Close()))
	}
	return c, nil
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
	c.committing.Lock()
	defer c.committing.Unlock()
	err := c.durable.records.Close()
	if c.unlock != nil {
		err = errors.Join(err, c.unlock())
	}
	return err
}

// Kind returns "view" or "table".
func Kind(view bool) string {
	if view {
		return "view"
	}
	return "table"
}

func keyOf(name string) string { return strings.ToLower(name) }

// publish gives a key to r, or if r is nil, to nothing. obsolete are the files of the table that only earlier versions need.
func (c *Catalog) publish(key string, r *Relation, created, obsolete []string) {
	c.mu.Lock()
	if c.shared && len(c.readers) > 0 {
		c.relations = maps.Clone(c.relations)
	}
	old := c.relations[key]
	if c.relations[key] = r; r == nil {
		delete(c.relations, key)
	}
	if old != nil && old.table != nil && (r == nil || r.table != old.table) {
		c.garbage = append(c.garbage, garbage{dir: old.dir, first: old.born, last: c.version})
	}
	for _, name := range obsolete {
		c.garbage = append(c.garbage, garbage{dir: old.dir, file: name, first: old.filesBorn[name], last: c.version})
		delete(old.filesBorn, name)
	}
	c.shared = false
	c.version++
	for _, name := range created {
		r.filesBorn[name] = c.version
	}
	c.collectAndUnlock()
}
