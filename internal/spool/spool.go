// Package spool is a queue of batches that fills memory, then disk.
//
// Batches are stored by column in pages, which are unpinned as soon as they are
// full. Any number of writers may add to a spool, each keeping its own order.
// Readers may drain it, each taking the next page and freeing it, while they still
// write; or any number may read it, again and again, once they are done.
package spool

import (
	"context"
	"sync"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
)

// Spool is a queue of batches. It is safe for concurrent use.
type Spool struct {
	columns []types.Type
	pages   *memory.Pages
	tiers   *tiers // Nil unless the spool is a result's.

	mu      sync.Mutex
	changed chan struct{} // Made by whoever waits; closed at the next change.
	count   int           // Pages written.
	claimed int           // Pages that draining readers have begun to take...
	read    int           // ...and have taken.
	rows    int64
	bytes   int64
	closed  bool
	err     error
}

// New returns an empty spool whose pages belong to mem.
func New(columns []types.Type, mem *memory.Account) *Spool {
	return &Spool{columns: columns, pages: mem.NewPages()}
}

// Close says that no more rows will come. If err is not nil, the draining
// reader gets it in place of the rows that are left.
func (s *Spool) Close(err error) {
	s.tiers.end(false)
	s.update(func() { s.closed, s.err = true, err })
}

// Pages returns the number of pages written so far.
func (s *Spool) Pages() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.count
}

// Rows returns the number of rows in those pages.
func (s *Spool) Rows() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rows
}

// Bytes returns the size of those pages.
func (s *Spool) Bytes() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bytes
}

// Append takes over a page that a writer of the same columns filled, and that came from from.NewPage.
func (s *Spool) Append(from *memory.Account, page []byte, rows int) error {
	if err := s.pages.Append(from, page, rows); err != nil {
		return err
	}
	s.publish(len(page), rows)
	return nil
}

// AwaitBacklog returns once at most that many pages are left to drain.
func (s *Spool) AwaitBacklog(ctx context.Context, pages int) error {
	return s.await(ctx, func() bool { return s.count-s.read <= pages })
}

// AwaitEnd returns once the spool is closed.
func (s *Spool) AwaitEnd(ctx context.Context) error {
	return s.await(ctx, func() bool { return s.closed })
}

// publish makes a page that was appended visible to readers.
func (s *Spool) publish(size, rows int) {
	s.update(func() { s.count, s.rows, s.bytes = s.count+1, s.rows+int64(rows), s.bytes+int64(size) })
}

// Release frees the pages before their account closes. Nobody may be reading them.
func (s *Spool) Release() {
	s.pages.Release()
	s.tiers.end(true)
}

func (s *Spool) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// await returns once ready, which runs under the lock, is true.
func (s *Spool) await(ctx context.Context, ready func() bool) error {
	for {
		s.mu.Lock()
		if ready() {
			s.mu.Unlock()
			return nil
		}
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		changed := s.changed
		s.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
