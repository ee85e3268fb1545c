package segment

import (
	"slices"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/vector"
)

// Hidden lists rows that are deleted though no bitmap says so yet, each once and in no order.
type Hidden [][]uint32

// Len returns the number of rows.
func (h Hidden) Len() (n int64) {
	for _, rows := range h {
		n += int64(len(rows))
	}
	return n
}

// Mark sets a bit for each of so many rows from first on that is hidden.
func (h Hidden) Mark(deleted vector.Bitmap, first, rows int64) {
	for _, some := range h {
		for _, row := range some {
			if at := uint64(int64(row) - first); at < uint64(rows) {
				deleted[at/64] |= 1 << (at % 64)
			}
		}
	}
}

// Hiding returns t without more rows, given for each of its segments. Only this process can read it.
func (t *Table) Hiding(hidden []Hidden) *Table {
	less := *t
	less.hidden = hidden
	for _, h := range hidden {
		less.rows -= h.Len()
	}
	return &less
}

// Deleted returns a bit for each row of one of t's segments, set if it is deleted or hidden, or nil if none is.
func (t *Table) Deleted(index int, into *memory.Buffer[uint64], mem *memory.Account) (vector.Bitmap, error) {
	var hidden Hidden
	if t.hidden != nil {
		hidden = t.hidden[index]
	}
	s := t.segments[index]
	if s.Deletes.Version == 0 && len(hidden) == 0 {
		return nil, nil
	}
	deleted, err := readDeletes(t.dir, s, into, mem)
	if err == nil {
		hidden.Mark(deleted, 0, s.Rows)
	}
	return deleted, err
}

// Number gives numbers from first on to the rows of the written segments that have none, and returns those.
func (c *Change) Number(first int64) (numbered []*Segment) {
	for _, s := range c.written {
		if s.Origin.Row == 0 {
			s.Origin = &Origin{Partition: s.Origin.Partition, Commit: s.Origin.Commit, Row: first}
			numbered, first = append(numbered, s), first+s.Rows
		}
	}
	return numbered
}

// Remove drops a segment of the change's base.
func (c *Change) Remove(s *Segment) { c.replaced[s] = nil }

// SetDeleted gives a new bitmap, with all its deleted rows, to a segment of the base or to one that was written.
func (c *Change) SetDeleted(s *Segment, deleted vector.Bitmap) error {
	next, err := withDeletes(&c.Draft, s, deleted)
	if at := slices.Index(c.written, s); at < 0 {
		c.replaced[s] = next
	} else if c.written = slices.Replace(c.written, at, at+1, next...); len(next) == 0 && err == nil {
		c.Prune(func(name string) bool { return name != s.File })
	}
	return c.failure(err)
}
