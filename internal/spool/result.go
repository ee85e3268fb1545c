package spool

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/scratch"
	"github.com/spillway-db/spillway/internal/types"
)

// Limits bound the rows that await a result's reader, beyond the page that each
// writer is filling and the one being read. With neither, pages pass from hand to hand.
type Limits struct {
	Memory, Disk int64

	// Reserved is how much of Memory is set aside in the query's grant already. The spool gives it back.
	Reserved int64

	// Rows, if above zero, is the most that the whole result may have.
	Rows int64

	// Keep says that nobody will drain the spool, so a writer that finds it full fails instead of waiting.
	Keep bool
}

// errRowsLimit is the one failure that a reader gets after the rows that are left, as it is theirs to see.
var errRowsLimit = errors.New("numRowsProducedLimit")

// NewResult returns a spool that fills memory, then disk, and then stalls its
// writers. Only a result's may stall: any other's reader may be waiting for its writers.
func NewResult(columns []types.Type, mem *memory.Account, limits Limits, stats *opstats.Node) *Spool {
	s := New(columns, mem)
	s.tiers = &tiers{spool: s, limits: limits, grant: mem.Grant(), stats: stats, reserved: limits.Reserved}
	return s
}

// tier is where a waiting page is.
type tier uint8

const (
	writing tier = iota // Still its writer's, which is stalled.
	loose               // In memory, unless the governor has written it out. It counts against both limits.
	pinned              // In memory for certain, on bytes set aside in the grant.
	onDisk
)

type waiting struct {
	size int64
	tier tier
}

// tiers keeps a result within its limits.
type tiers struct {
	spool  *Spool
	limits Limits
	grant  *memory.Grant
	stats  *opstats.Node

	mu           sync.Mutex // Never held during a transfer to or from disk that it starts.
	first        int        // The number of pages[0].
	pages        []waiting
	memory, disk int64
	pinned       int64
	reserved     int64 // Set aside in the grant, for pinned pages.
	oldestLoose  int   // No page before this one is loose.
	stalled      int   // Writers.
}

// add publishes a page, and returns once it is within the limits or has been read.
func (t *tiers) add(w *Writer, page []byte, rows int) error {
	s := t.spool
	t.mu.Lock()
	if err := s.pages.AppendPinned(w.mem, page, rows); err != nil {
		t.mu.Unlock()
		return err
	}
	n := t.first + len(t.pages)
	t.pages = append(t.pages, waiting{size: scratch.SlotSize(uint32(len(page) + memory.PageOverhead))})
	t.mu.Unlock()
	s.publish(len(page), rows)
	if most := t.limits.Rows; most > 0 && s.Rows() > most {
		return fault.New(fault.ResourceLimit, "the result has more than %d rows (%w)", most, errRowsLimit)
	}

	for {
		placed, read, err := t.place(n)
		switch {
		case placed || err != nil:
			return err
		case t.limits.Keep:
			return fault.New(fault.ResourceLimit, "the result does not fit the %d bytes of disk that a cursor may take (maxSpilledResultSpoolingMem, scratchLimit)", t.limits.Disk)
		}
		if err := t.stall(w, read); err != nil {
			return err
		}
	}
}

// stall waits until the reader has taken more than read pages.
func (t *tiers) stall(w *Writer, read int) error {
	s, start := t.spool, time.Now()
	s.update(func() { t.stalled++ })
	defer func() {
		s.update(func() { t.stalled-- })
		t.stats.Add(opstats.ProducerWaitNanos, int64(time.Since(start)))
	}()
	return w.Block(func(ctx context.Context) error {
		return s.await(ctx, func() bool { return s.read > read })
	})
}

// Stalled reports whether a writer is waiting for the reader.
func (s *Spool) Stalled() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tiers != nil && s.tiers.stalled > 0
}

// place moves page n out of its writer's hands if it can, and says how many pages have been read.
func (t *tiers) place(n int) (placed bool, read int, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n < t.first {
		return true, t.first, nil
	}
	page, pages := &t.pages[n-t.first], t.spool.pages
	fitsMemory := t.memory+page.size <= t.limits.Memory
	switch {
	case fitsMemory && t.disk+page.size <= t.limits.Disk:
		t.move(page, loose)
		pages.Unpin(n, false)
	case fitsMemory && t.reserve(page.size):
		t.move(page, pinned)
	case t.freeDisk(page.size):
		t.move(page, onDisk)
		pages.Unpin(n, false)
		t.mu.Unlock()
		err := pages.SpillPage(n)
		t.mu.Lock()
		// The query's operators, or other queries, may have spent the disk. Reading frees some.
		if err == nil || fault.CodeOf(err) != fault.ResourceLimit || t.limits.Keep {
			return true, t.first, err
		}
		if n >= t.first && pages.PinInMemory(n) {
			t.move(&t.pages[n-t.first], writing)
			return false, t.first, nil
		}
	default:
		return false, t.first, nil
	}
	return true, t.first, nil
}

// freeDisk pins loose pages, which then need no room on disk, until size more bytes fit there.
func (t *tiers) freeDisk(size int64) bool {
	t.oldestLoose = max(t.oldestLoose, t.first)
	for ; t.disk+size > t.limits.Disk && t.oldestLoose < t.first+len(t.pages); t.oldestLoose++ {
		page := &t.pages[t.oldestLoose-t.first]
		if page.tier == writing || page.tier == loose && !t.reserve(page.size) {
			break
		}
		if page.tier != loose {
			continue
		}
		if t.spool.pages.PinInMemory(t.oldestLoose) {
			t.move(page, pinned)
		} else {
			t.move(page, onDisk)
		}
	}
	return t.disk+size <= t.limits.Disk
}

// reserve makes sure of the memory to pin size more bytes.
func (t *tiers) reserve(size int64) bool {
	lacking := max(t.pinned+size-t.reserved, 0)
	if lacking > 0 && !t.grant.TryGrowAside(lacking) {
		return false
	}
	t.reserved += lacking
	return true
}

// trim gives back what is reserved beyond need.
func (t *tiers) trim() {
	spare := t.reserved - max(t.pinned, t.limits.Reserved)
	t.grant.ShrinkAside(spare)
	t.reserved -= spare
}

// end says that no more pages will come, and if discard is set, that none will be read.
func (t *tiers) end(discard bool) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.limits.Reserved = 0; discard {
		t.pinned = 0
	}
	t.trim()
}

func (t *tiers) move(page *waiting, to tier) {
	t.count(*page, -1)
	page.tier = to
	t.count(*page, 1)
}

func (t *tiers) count(page waiting, sign int64) {
	if page.tier == loose || page.tier == pinned {
		t.memory += sign * page.size
	}
	if page.tier == pinned {
		t.pinned += sign * page.size
	}
	if page.tier == loose || page.tier == onDisk {
		t.disk += sign * page.size
	}
}

// take removes page n, the first, for the draining reader.
func (s *Spool) take(n int, into *memory.Account) ([]byte, error) {
	defer s.update(func() { s.read++ })
	t := s.tiers
	if t == nil {
		page, _, err := s.pages.Take(n, into)
		return page, err
	}
	t.mu.Lock()
	taken := t.pages[0]
	t.first, t.pages = t.first+1, t.pages[1:]
	t.mu.Unlock()
	page, _, err := s.pages.Take(n, into)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.count(taken, -1)
	t.trim()
	return page, err
}
