package catalog

import (
	"slices"
	"strings"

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
	return c.transact(r.home, func() error {
		old := c.current(r.Name)
		if err := checkFree(old, r, how); err != nil {
			return err
		}
		return c.replace(old, r, noFiles)
	})
}

// CreateTable starts a table, which exists once its write commits. It gives the columns their IDs.
func (c *Catalog) CreateTable(how Creation, schema segment.Schema) (*Write, error) {
	if len(schema.Columns) > MaxColumns {
		return nil, errTooWide
	}
	for i := range schema.Columns {
		schema.Columns[i].ID = i + 1
	}
	return c.create(how, schema)
}

func (c *Catalog) create(how Creation, schema segment.Schema) (*Write, error) {
	r := c.newRelation(how)
	r.table, r.Schema = r.home.newTable(segment.NewID()), schema
	c.refresh()
	if err := checkFree(c.current(r.Name), r, how); err != nil {
		return nil, err
	}
	w := c.Change(r, segment.NewTable(r.dir, &r.Schema, nil))
	w.creation = &how
	return w, nil
}

var errTooWide = fault.New(fault.ResourceLimit, "a table can have at most %d columns", MaxColumns)

// AddColumn adds a column to a table, and rewrites no rows.
func (c *Catalog) AddColumn(table *Relation, column Column) error {
	return c.transact(table.home, func() error { return c.addColumn(table, column) })
}

func (c *Catalog) addColumn(table *Relation, column Column) error {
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
	return c.replace(old, &next, noFiles)
}

// Drop removes a table or a view, and reports whether there was one.
func (c *Catalog) Drop(name string, view bool) (existed bool, err error) {
	home := c.durable
	if r := c.current(name); r != nil {
		home = r.home
	}
	err = c.transact(home, func() error {
		old := c.current(name)
		if existed = old != nil; !existed {
			return nil
		}
		if err := checkKind(old, view); err != nil {
			return err
		}
		return c.replace(old, nil, noFiles)
	})
	return existed, err
}

// latest returns a table as it is now, unless that version cannot be read.
func (c *Catalog) latest(table *Relation) (*Relation, error) {
	now := c.current(table.Name)
	if !table.SameTable(now) {
		return nil, fault.New(fault.NoTable, "table %q was dropped or replaced while this statement ran", table.Name)
	}
	return now, now.usable()
}
