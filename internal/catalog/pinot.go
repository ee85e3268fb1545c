package catalog

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/segment"
)

// maxSchemaBytes bounds all the Pinot schemas together, which are kept in memory.
const maxSchemaBytes = 8 << 20

// PinotSchema is a document that is named after a table, and may exist before and after it.
type PinotSchema struct {
	Name string `json:"name"`
	JSON string `json:"json"` // Empty if the record is damaged.

	revision int64
}

func (c *Catalog) loadSchema(key string, entry kv.Entry) {
	schema := PinotSchema{Name: key, revision: entry.Revision}
	decode(entry, &schema)
	c.schemas[key] = schema
}

// PinotSchema returns the schema of that name.
func (c *Catalog) PinotSchema(name string) (PinotSchema, bool) {
	c.refresh()
	c.mu.Lock()
	defer c.mu.Unlock()
	schema, ok := c.schemas[keyOf(name)]
	return schema, ok
}

// PinotSchemas returns all the schemas, in no order.
func (c *Catalog) PinotSchemas() []PinotSchema {
	c.refresh()
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.schemas))
}

// PutPinotSchema stores a schema or, if its JSON is empty, removes it.
func (c *Catalog) PutPinotSchema(schema PinotSchema) error {
	return c.transact(c.durable, func() error { return c.putSchema(schema, c.swapAlone) })
}

func (c *Catalog) swapAlone(op kv.Op) error {
	revision, err := c.durable.swap(nil, noFiles, op)
	if err == nil && c.shared == nil {
		c.publishSchemas([]kv.Op{op}, revision)
	}
	return err
}

// putSchema has commit apply the operation that stores a schema, within a transaction.
func (c *Catalog) putSchema(schema PinotSchema, commit func(kv.Op) error) error {
	key, total := keyOf(schema.Name), len(schema.JSON)
	c.mu.Lock()
	for other, stored := range c.schemas {
		if other != key {
			total += len(stored.JSON)
		}
	}
	op := kv.Op{Key: schemaPrefix + key, Revision: c.schemas[key].revision, Delete: schema.JSON == ""}
	c.mu.Unlock()
	if total > maxSchemaBytes {
		return fault.New(fault.ResourceLimit, "all the schemas together may have at most %d bytes", maxSchemaBytes)
	}
	if !op.Delete {
		op.Value = encode(op.Key, schema)
	}
	return commit(op)
}

// publishSchemas makes visible the schemas among operations that an unshared space has applied.
func (c *Catalog) publishSchemas(ops []kv.Op, revision int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, op := range ops {
		if key, ok := strings.CutPrefix(op.Key, schemaPrefix); ok && op.Delete {
			delete(c.schemas, key)
		} else if ok {
			c.loadSchema(key, kv.Entry{Key: op.Key, Value: op.Value, Revision: revision})
		}
	}
}

// Redefinition is a table's new definition. It rewrites no rows, so the layout holds only for later ones.
type Redefinition struct {
	segment.Schema              // The table's columns, in their types and places, and then any new ones.
	PinotConfig    string       // As in Relation.
	PinotSchema    *PinotSchema // If set, it is stored in the same commit.
}

// Redefine changes a table's definition, unless that has changed since the given version.
func (c *Catalog) Redefine(table *Relation, to Redefinition) error {
	home := table.home
	if to.PinotSchema != nil {
		home = c.durable
	}
	return c.transact(home, func() error { return c.redefine(table, to) })
}

func (c *Catalog) redefine(table *Relation, to Redefinition) error {
	old, err := c.latest(table)
	switch {
	case err != nil:
		return err
	case old.definitionRevision != table.definitionRevision:
		return fault.New(fault.Execution, "another statement altered table %q meanwhile; nothing was done", old.Name)
	case len(to.Columns) > MaxColumns:
		return errTooWide
	}
	next, lastID := *old, 0
	next.Schema, next.PinotConfig = to.Schema, to.PinotConfig
	next.Columns = slices.Clone(to.Columns)
	for i := range next.Columns {
		column := &next.Columns[i]
		if i >= len(old.Columns) {
			if column.ID = lastID + 1; column.NotNull && len(old.manifest) > 0 {
				return fault.New(fault.Validation, "the new column %q cannot be NOT NULL, because table %q has rows", column.Name, old.Name)
			}
		}
		lastID = max(lastID, column.ID)
	}
	switch {
	case to.PinotSchema == nil:
	case old.home == c.durable:
		return c.putSchema(*to.PinotSchema, func(op kv.Op) error { return c.replace(old, &next, noFiles, op) })
	default: // A temporary table's records are elsewhere.
		if err := c.putSchema(*to.PinotSchema, c.swapAlone); err != nil {
			return err
		}
	}
	return c.replace(old, &next, noFiles)
}

// Segments returns a table's segments, in the order of its rows.
func (r *Relation) Segments() []*segment.Segment { return r.manifest.Segments() }

// Part returns the rows of some of a table's segments.
func (r *Relation) Part(segments ...*segment.Segment) *segment.Table {
	return segment.NewTable(r.dir, &r.Schema, segments)
}

// DropSegments removes the segments that pick chooses from the table's latest version.
func (c *Catalog) DropSegments(ctx context.Context, table *Relation, pick func(*Relation) ([]*segment.Segment, error)) error {
	if err := table.Lock(ctx); err != nil {
		return err
	}
	defer table.Unlock()
	now, err := c.latest(table)
	if err != nil {
		return err
	}
	picked, err := pick(now)
	if err != nil {
		return err
	}
	w := c.Change(now, now.Part(picked...))
	defer w.Close()
	w.Clear()
	return w.Commit()
}
