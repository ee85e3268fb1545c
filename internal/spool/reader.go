package spool

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"unsafe"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/vector"
)

// Reader returns a spool's batches as they were written, or cut smaller. The
// batches point into its one pinned page.
type Reader struct {
	spool    *Spool
	mem      *memory.Account
	batch    *vector.Batch
	drains   bool
	next, to int    // The pages that are left.
	page     []byte // Page next-1, if it is pinned.
	rest     []byte

	// Block, if set, is how a draining reader waits for a page. It calls wait, and returns its error.
	Block func(wait func(context.Context) error) error
}

// Drain returns a reader that consumes the spool. It may run beside the writers and, unless the spool is a result, beside others like it.
func (s *Spool) Drain(mem *memory.Account) *Reader {
	r := s.NewReader(mem)
	r.drains = true
	return r
}

// NewReader returns a reader of the pages written so far, which leaves them in place.
func (s *Spool) NewReader(mem *memory.Account) *Reader {
	return &Reader{spool: s, mem: mem, batch: vector.NewBatch(s.columns, mem), to: s.Pages()}
}

// Seek makes a reader from NewReader read the pages from number from up to number to.
func (r *Reader) Seek(from, to int) {
	r.Close()
	r.next, r.to = from, to
}

// SeekRow makes a reader from NewReader read from the page that has the given row
// to the end, and returns how many rows will come before that one.
func (r *Reader) SeekRow(row int64) (skip int64) {
	page, before := r.spool.pages.Locate(row)
	r.Seek(page, r.spool.Pages())
	return row - before
}

// Next returns the next batch, lent until the call after, or nil at the end.
func (r *Reader) Next(ctx context.Context) (b *vector.Batch, err error) {
	defer memory.Catch(&err)
	if len(r.rest) == 0 {
		if err := r.turnPage(ctx); err != nil || r.page == nil {
			return nil, err
		}
	}
	r.batch.Rows = int(binary.LittleEndian.Uint64(r.take(8)))
	for _, col := range r.batch.Cols {
		r.readColumn(col, r.batch.Rows)
	}
	return r.batch, nil
}

// Each lends visit every batch that is left, until either fails.
func (r *Reader) Each(ctx context.Context, visit func(*vector.Batch) error) error {
	for {
		b, err := r.Next(ctx)
		if b == nil {
			return err
		}
		if err := visit(b); err != nil {
			return err
		}
	}
}

// Close lets go of the reader's page. A reader that reached its end holds none.
func (r *Reader) Close() {
	switch {
	case r.page == nil:
	case r.drains:
		r.mem.Free(r.page)
	default:
		r.spool.pages.Unpin(r.next-1, false)
	}
	r.page, r.rest = nil, nil
}

func (r *Reader) turnPage(ctx context.Context) (err error) {
	r.Close()
	s := r.spool
	if r.drains {
		if err := r.claim(ctx); err != nil {
			return err
		}
	}
	switch {
	case r.next >= r.to:
		return nil
	case r.drains:
		r.page, err = s.take(r.next, r.mem)
	default:
		r.page, _, err = s.pages.Pin(r.next)
	}
	r.rest = r.page
	r.next++
	return err
}

// claim waits until the reader has the next page to itself, or there will be none.
func (r *Reader) claim(ctx context.Context) (failure error) {
	s := r.spool
	ready := func() bool {
		r.next, r.to = s.claimed, s.count
		if s.err != nil && (r.next >= r.to || !errors.Is(s.err, errRowsLimit)) {
			failure = s.err
		} else if r.next < r.to {
			s.claimed++
		}
		return s.closed || r.next < r.to
	}
	s.mu.Lock()
	atOnce := ready()
	s.mu.Unlock()
	var err error
	switch {
	case atOnce:
	case r.Block != nil:
		err = r.Block(func(ctx context.Context) error { return s.await(ctx, ready) })
	default:
		err = s.await(ctx, ready)
	}
	return cmp.Or(err, failure)
}

func (r *Reader) take(n int) []byte {
	part := r.rest[:n:n]
	r.rest = r.rest[pad(n):]
	return part
}

func (r *Reader) readColumn(col *vector.Vector, rows int) {
	header := binary.LittleEndian.Uint64(r.take(8))
	var valid vector.Bitmap
	if header&1 != 0 {
		valid = memory.As[uint64](r.take(8 * vector.BitmapWords(rows)))
	}
	values, long := r.take(rows*col.Width()), int(header>>1)
	if long == 0 {
		col.Wrap(values, valid)
		return
	}
	base := uint64(uintptr(unsafe.Pointer(&r.take(long)[0])))
	col.Reset(rows)
	views := vector.Values[vector.View](col)
	for i, view := range memory.As[vector.View](values) {
		if uint32(view.Head) > vector.MaxInline {
			view.Tail += base
		}
		views[i] = view
	}
	if valid != nil {
		copy(col.WritableValidity(), valid)
	}
}
