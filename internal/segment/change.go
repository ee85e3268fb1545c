package segment

import (
	"strings"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/runs"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Change is what one statement does to a table: rows added, rows deleted, or both.
//
// Between Begin and Finish, one goroutine at a time may call Append, and another Delete.
type Change struct {
	Draft

	// Adds and Deletes say what the statement's rows hold: the table's columns, and then a row's ID.
	Adds, Deletes bool

	// Added and Deleted count rows.
	Added, Deleted int64

	// Origin, if set, marks the segments that are written.
	Origin *Origin

	name string // The table's, for errors.
	base *Table
	mem  *memory.Account

	open     *openSegment
	written  []*Segment
	replaced map[*Segment][]*Segment
	inPlace  *Segment // The written segments take the place of this one, and not the table's end.
	ids      *runs.Sorter
}

// NewChange starts a change that knows the rows of base by their IDs.
func NewChange(name string, base *Table) *Change {
	return &Change{Draft: Draft{dir: base.dir}, name: name, base: base, replaced: map[*Segment][]*Segment{}}
}

// Clear deletes all the rows of the change's base.
func (c *Change) Clear() {
	for _, s := range c.base.segments {
		c.replaced[s] = nil
	}
	c.Deleted = c.base.rows
}

// Rewrite makes the added rows take the place of the base's, whose segments must be neighbours.
func (c *Change) Rewrite() {
	c.Clear()
	c.inPlace = c.base.segments[0]
}

// Begin lends the change an account until Finish. Deletions pin about budget bytes of it.
func (c *Change) Begin(mem *memory.Account, budget int64) {
	if c.mem = mem; c.Deletes {
		// IDs come in any order and number, so they are sorted, and then one bitmap at a time is in memory.
		spec := runs.Spec{Types: []types.Type{types.Long}, Keys: []runs.Key{{}}, Output: []int{0}}
		c.ids = runs.New(spec, mem).NewSorter(mem.Child(), budget)
	}
}

// Delete deletes rows, given their IDs.
func (c *Change) Delete(ids *vector.Vector) error {
	return c.ids.Add(&vector.Batch{Cols: []*vector.Vector{ids}, Rows: ids.Len()})
}

// Finish writes what is left. It calls check now and then, and stops if that fails.
func (c *Change) Finish(check func() error) error {
	if err := c.endSegment(); err != nil || !c.Deletes {
		return c.failure(err)
	}
	if err := c.writeDeletes(check); err != nil {
		return err
	}
	if c.Adds && c.Added != c.Deleted {
		return fault.New(fault.Runtime, "the UPDATE gives %d rows of table %q %d new values: a row may match only once", c.Deleted, c.name, c.Added)
	}
	return nil
}

func (c *Change) writeDeletes(check func() error) error {
	sorted, err := c.ids.Read(check)
	if err != nil {
		return err
	}
	defer sorted.Close()
	var (
		buffer  memory.Buffer[uint64]
		deleted vector.Bitmap
		current *Segment
	)
	flush := func() (err error) {
		if current != nil {
			c.replaced[current], err = withDeletes(&c.Draft, current, deleted)
		}
		return c.failure(err)
	}
	for {
		if err := check(); err != nil {
			return err
		}
		b, err := sorted.Next(vector.MaxRows)
		if err != nil {
			return err
		} else if b == nil {
			return flush()
		}
		for _, id := range vector.Values[int64](b.Cols[0].Flat()) {
			if s := c.base.segments[id>>rowBits]; s != current {
				if err := flush(); err != nil {
					return err
				}
				if deleted, err = readDeletes(c.dir, s, &buffer, c.mem); err != nil {
					return err
				}
				current = s
			}
			row := int(uint32(id))
			c.Deleted += int64(1 - deleted.Bit(row))
			deleted[row/64] |= 1 << (row % 64)
		}
	}
}

func (c *Change) failure(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.CodeOf(err), "cannot write table %q: %w", c.name, err)
}

// Empty reports whether the change leaves the table as it is.
func (c *Change) Empty() bool { return len(c.written)+len(c.replaced) == 0 }

// Apply returns m, the table's latest manifest, with the change made and all its files durable.
// Calling it again discards what the last call returned.
func (c *Change) Apply(m Manifest) (Manifest, error) {
	c.Prune(func(name string) bool { return !strings.HasSuffix(name, manifestKind) })
	added := c.written
	if c.inPlace != nil {
		if c.Added != c.Deleted {
			return nil, fault.New(fault.Internal, "a merge made %d rows of %d in table %q", c.Added, c.Deleted, c.name)
		}
		c.replaced[c.inPlace], added = added, nil
	}
	next, found := m.edited(c.replaced, added)
	if found < len(c.replaced) {
		return nil, fault.New(fault.Execution, "another statement changed the same rows of table %q; nothing was done", c.name)
	}
	if err := next.write(&c.Draft); err != nil {
		return nil, c.failure(err)
	}
	return next, c.failure(c.Sync())
}

// Discard removes the change's files, unless they were kept.
func (c *Change) Discard() {
	c.open = nil
	c.Draft.Discard()
}
