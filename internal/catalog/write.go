package catalog

import (
	"errors"
	"slices"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/segment"
)

// Write is a change to a table that nobody sees yet.
type Write struct {
	*segment.Change
	catalog  *Catalog
	table    *Relation
	creation *Creation // Set while the table may never come to exist.
	updates  []attachmentUpdate

	began int64 // As from pin.
	unpin func()
}

// Change starts a change to a table, in which rows stands for some or all of its
// rows. Their snapshot must stay open. Any number of changes may add rows at
// once; one that deletes or rewrites must take Lock before that snapshot.
func (c *Catalog) Change(table *Relation, rows *segment.Table) *Write {
	w := &Write{Change: segment.NewChange(table.Name, rows), catalog: c, table: table}
	c.mu.Lock()
	defer c.mu.Unlock()
	w.began, w.unpin = c.pin()
	return w
}

// Commit makes the write durable and visible. It fails if the table has been dropped
// or replaced. An error means that nothing was done, unless it is ErrUnknownOutcome.
func (w *Write) Commit() error {
	if w.creation == nil && w.Empty() && len(w.updates) == 0 {
		return nil
	}
	if err := w.Sync(); err != nil { // The long wait for the disk holds up no other writer.
		return fault.New(fault.Execution, "cannot write table %q: %w", w.table.Name, err)
	}
	err := w.catalog.transact(w.table.home, w.commit)
	if err == nil || errors.Is(err, ErrUnknownOutcome) { // If the record may be stored, only a later sweep can tell.
		w.Keep()
		w.creation = nil
		w.unpin()
	}
	return err
}

func (w *Write) commit() error {
	old := w.catalog.current(w.table.Name)
	base, err := w.base(old)
	if err != nil {
		return err
	}
	next := *base
	if next.attachments, err = w.attachmentsAfter(base); err != nil {
		return err
	}
	if next.manifest, err = w.Apply(base.manifest); err != nil {
		return err
	}
	if w.creation == nil {
		old = base
	}
	if err := w.catalog.replace(old, &next, w.began); err != nil {
		return err
	}
	listed := next.filesBeyond(old)
	slices.Sort(listed)
	w.Prune(func(name string) bool { _, ok := slices.BinarySearch(listed, name); return ok })
	return nil
}

// base returns the version to which the write applies, given what has the table's name now.
func (w *Write) base(now *Relation) (*Relation, error) {
	if w.creation != nil {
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
	w.unpin()
}
