package catalog

import (
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/segment"
)

// MaxColumns is the most columns of a table.
const MaxColumns = 10_000

// Creation says how a table or view is created.
type Creation struct {
	Name      string
	Temporary bool
	Replace   bool // Otherwise the name must be free.

	// Read is the version of the replaced table from which the new one is made, if
	// any. Should that change meanwhile, the creation fails, and so loses no rows.
	Read *Relation

	PinotConfig string // As in Relation.
}

func (c *Catalog) newRelation(how Creation) *Relation {
	r := &Relation{Name: how.Name, PinotConfig: how.PinotConfig, home: c.durable}
	if how.Temporary || c.durable == c.temporary {
		r.home, r.Temporary = c.temporary, true
	}
	return r
}

// checkFree reports why r cannot take its name from old, which may be nil.
func checkFree(old, r *Relation, how Creation) error {
	switch {
	case how.Read != nil && old != how.Read:
		return fault.New(fault.Execution, "another statement changed table %q while it was being replaced; nothing was done", r.Name)
	case old == nil:
		return nil
	case !how.Replace:
		return fault.New(fault.Validation, "%s %q already exists", Kind(old.View != nil), old.Name)
	case old.Temporary != r.Temporary:
		return fault.New(fault.Validation, "a temporary %[1]s and a stored one cannot replace each other; drop %[1]s %[2]q first", Kind(old.View != nil), old.Name)
	}
	return checkKind(old, r.View != nil)
}

func checkKind(r *Relation, view bool) error {
	unreadable := r.View == nil && r.table == nil
	if view != (r.View != nil) && !unreadable {
		return fault.New(fault.Validation, "%q is a %s, not a %s", r.Name, Kind(!view), Kind(view))
	}
	return nil
}

// CreateView stores a view.
func (c *Catalog) CreateView(how Creation, view View) error {
	r := c.newRelation(how)
	r.View = &view
	c.committing.Lock()
	defer c.committing.Unlock()
	old := c.relations[keyOf(r.Name)]
	if err := checkFree(old, r, how); err != nil {
		return err
	}
	if err := swap(old, r); err != nil {
		return err
	}
	c.publish(keyOf(r.Name), r, nil, nil)
	return nil
}

// CreateTable starts a table, which exists once its write commits. It gives the columns their IDs.
func (c *Catalog) CreateTable(how Creation, schema segment.Schema) (*Write, error) {
	if len(schema.Columns) > MaxColumns {
		return nil, errTooWide
	}
	r := c.newRelation(how)
	r.table, r.Schema = r.home.newTable(segment.NewID()), schema
	for i := range r.Columns {
		r.Columns[i].ID = i + 1
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := checkFree(c.relations[keyOf(r.Name)], r, how); err != nil {
		return nil, err
	}
	w := c.Change(r, segment.NewTable(r.dir, &r.Schema, nil))
	w.creation = &how
	return w, nil
}

var errTooWide = fault.New(fault.ResourceLimit, "a table can have at most %d columns", MaxColumns)

// AddColumn adds a column to a table, and rewrites no rows.
func (c *Catalog) AddColumn(table *Relation, column Column) error {
	c.committing.Lock()
	defer c.committing.Unlock()
	old, err := c.latest(table)
	if err != nil {
		return err
	}
	if len(old.Columns) >= MaxColumns {
		return errTooWide
	}
	for _, other := range old.Columns {
		if strings.EqualFold(other.Name, column.Name) {
			return fault.New(fault.Validation, "table %q already has a column %q", old.Name, other.Name)
		}
		column.ID = max(column.ID, other.ID+1)
	}
	if column.NotNull && column.Fill == nil && len(old.manifest) > 0 {
		return fault.New(fault.Validation, "column %q is NOT NULL, so it needs a DEFAULT for the rows that table %q has", column.Name, old.Name)
	}
	next := *old
	next.Columns = append(slices.Clip(old.Columns), column)
	if err := swap(old, &next); err != nil {
		return err
	}
	c.publish(keyOf(old.Name), &next, nil, nil)
	return nil
}

// Drop removes a table or a view, and reports whether there was one.
func (c *Catalog) Drop(name string, view bool) (bool, error) {
	c.committing.Lock()
	defer c.committing.Unlock()
	old := c.relations[keyOf(name)]
	if old == nil {
		return false, nil
	}
	if err := checkKind(old, view); err != nil {
		return true, err
	}
	if err := swap(old, nil); err != nil {
		return true, err
	}
	c.publish(keyOf(name), nil, nil, nil)
	return true, nil
}

// latest returns a table as it is now. The caller holds committing.
func (c *Catalog) latest(table *Relation) (*Relation, error) {
	if now := c.relations[keyOf(table.Name)]; table.SameTable(now) {
		return now, nil
	}
	return nil, fault.New(fault.NoTable, "table %q was dropped or replaced while this statement ran", table.Name)
}

// sameDefinition reports whether two versions of a table differ only in their rows. A new definition has its own columns.
func sameDefinition(a, b *Relation) bool {
	return len(a.Columns) == len(b.Columns) && (len(a.Columns) == 0 || &a.Columns[0] == &b.Columns[0])
}

// swap stores next, and notes its revisions, provided that the store still has old. Either may be nil.
// ops are applied with it.
func swap(old, next *Relation, ops ...kv.Op) error {
	var (
		home       *space
		definition kv.Op
	)
	if old != nil {
		home, definition = old.home, kv.Op{Key: definitionPrefix + keyOf(old.Name), Revision: old.definitionRevision, Delete: next == nil}
		if old.table != nil && !old.SameTable(next) {
			ops = append(ops, kv.Op{Key: rootPrefix + old.id, Revision: old.rootRevision, Delete: true})
		}
	}
	if next != nil {
		home, definition.Key = next.home, definitionPrefix+keyOf(next.Name)
		if !next.SameTable(old) || !sameDefinition(old, next) {
			definition.Value = encode(definition.Key, definitionOf(next))
		}
		if next.table != nil {
			key := rootPrefix + next.id
			ops = append(ops, kv.Op{Key: key, Revision: next.rootRevision, Value: encode(key, root{next.manifest.Chunks()})})
		}
	}
	revision, err := home.records.Swap(append(ops, definition)...)
	if err != nil {
		return fault.New(fault.Execution, "cannot commit: %w", err)
	}
	if next != nil {
		if next.rootRevision = revision; definition.Value != nil {
			next.definitionRevision = revision
		}
	}
	return nil
}
