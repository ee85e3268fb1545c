package catalog

import (
	"context"
	"errors"

	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/segment"
)

// Write is a change to a table that nobody sees yet.
type Write struct {
	*segment.Change
	catalog  *Catalog
	table    *Relation
	creation *Creation // Set while the table may never come to exist.
}

// Change starts a change to a table, in which rows stands for some or all of its
// rows. Their snapshot must stay open. Any number of changes may add rows at
// once; one that deletes or rewrites must take Lock before that snapshot.
func (c *Catalog) Change(table *Relation, rows *segment.Table) *Write {
	return &Write{Change: segment.NewChange(table.Name, rows), catalog: c, table: table}
}

// Lock waits until no other statement may delete or rewrite the table's rows.
func (r *Relation) Lock(ctx context.Context) error {
	select {
	case r.writer <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// TryLock is Lock that does not wait.
func (r *Relation) TryLock() bool {
	select {
	case r.writer <- struct{}{}:
		return true
	default:
		return false
	}
}

// Unlock undoes Lock.
func (r *Relation) Unlock() { <-r.writer }

// Commit makes the write durable and visible. It fails if the table has been dropped or replaced.
func (w *Write) Commit() error {
	if w.creation == nil && w.Empty() {
		return nil
	}
	if err := w.Sync(); err != nil { // The long wait for the disk holds up no other writer.
		return fault.New(fault.Execution, "cannot write table %q: %w", w.table.Name, err)
	}
	c, key := w.catalog, keyOf(w.table.Name)
	c.committing.Lock()
	defer c.committing.Unlock()
	old := c.relations[key]
	base, err := w.base(old)
	if err != nil {
		return err
	}
	next := *base
	if next.manifest, err = w.Apply(base.manifest); err != nil {
		return err
	}
	created := w.Files()
	if err = swap(old, &next); !errors.Is(err, kv.ErrConflict) && !errors.Is(err, kv.ErrTooLarge) {
		w.Keep() // After any other failure the record may yet be on disk, so only the next sweep can tell.
		w.creation = nil
	}
	if err == nil {
		c.publish(key, &next, created, base.manifest.Obsolete(next.manifest))
	}
	return err
}

// base returns the version to which the write applies, given what has the table's name now.
func (w *Write) base(now *Relation) (*Relation, error) {
	if w.creation != nil {
		w.table.born = w.catalog.version + 1
		return w.table, checkFree(now, w.table, *w.creation)
	}
	now, err := w.catalog.latest(w.table)
	if err != nil {
		return nil, err
	}
	for _, added := range now.Columns[len(w.table.Columns):] {
		if added.NotNull && added.Fill == nil && w.Added > 0 {
			return nil, fault.New(fault.Runtime, "table %q got the NOT NULL column %q while this statement ran; nothing was done", now.Name, added.Name)
		}
	}
	return now, nil
}

// Close discards the write unless it has committed.
func (w *Write) Close() {
	if w.Discard(); w.creation != nil {
		w.table.dir.Sweep(nil)
	}
}
