package memory

import (
	"errors"
	"slices"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/scratch"
)

// ErrRefused is in the chain of every error that says memory ran out.
var ErrRefused = errors.New("out of memory")

// class is what a grant counts as at admission.
type class uint8

const (
	large   class = iota
	small         // It may draw on the reserve.
	retired       // Only its result is left. Nobody waits for it, as its reader may take long.
	classes
)

// Grant is one query's share of the pool. The query can always pin Size bytes,
// and more while the pool has bytes that are promised to nobody.
type Grant struct {
	gov     *Governor
	limit   int64
	floor   int64
	class   class
	tick    Tick
	scratch *scratch.Budget

	size, pinned, used int64
	aside              int64  // The part of size that is not the operators'.
	oldest, newest     *frame // Unpinned pages that are in memory.
	accounts           map[*Account]struct{}
}

// Size returns the bytes that the query's operators are guaranteed.
func (gr *Grant) Size() int64 {
	gr.gov.mu.Lock()
	defer gr.gov.mu.Unlock()
	return gr.size - gr.aside
}

// SetAside moves n bytes of the guarantee from the operators to the query's plan or output.
func (gr *Grant) SetAside(n int64) {
	gr.gov.mu.Lock()
	defer gr.gov.mu.Unlock()
	gr.aside += n
}

// TryGrow adds n bytes to the guarantee if the pool can spare them.
func (gr *Grant) TryGrow(n int64) bool { return gr.grow(n, 0) }

// Shrink takes n bytes off the guarantee, for other queries to use.
func (gr *Grant) Shrink(n int64) { gr.grow(-n, 0) }

// TryGrowAside and ShrinkAside do the same for the part that is set aside.
func (gr *Grant) TryGrowAside(n int64) bool { return gr.grow(n, n) }
func (gr *Grant) ShrinkAside(n int64)       { gr.grow(-n, -n) }

func (gr *Grant) grow(n, aside int64) bool {
	g := gr.gov
	g.mu.Lock()
	defer g.mu.Unlock()
	if n > 0 {
		if len(g.lines[false]) > 0 || gr.size+n > gr.limit/4*3 || n > g.roomForLarge() {
			return false
		}
		if gr.class == small && gr.size+n > g.reserve()/2 {
			gr.setClass(large)
		}
	}
	gr.resize(max(gr.size+n, 0))
	gr.aside += aside
	return true
}

// Retire says that the query's operators are done. It keeps what is set aside,
// and at most keep bytes more, and no longer counts as a query that runs.
func (gr *Grant) Retire(keep int64) {
	gr.gov.mu.Lock()
	defer gr.gov.mu.Unlock()
	gr.resize(min(gr.size, gr.aside+keep))
	gr.setClass(retired)
}

// Account opens an operator's account. Errors call it name, and its memory and
// spills are counted in stats.
func (gr *Grant) Account(name string, stats *opstats.Node) *Account {
	o := &owner{name: name, stats: stats}
	if gr.scratch != nil {
		o.file = gr.scratch.NewFile()
	}
	gr.gov.mu.Lock()
	defer gr.gov.mu.Unlock()
	return newAccount(gr, o, &gr.accounts)
}

// Close frees all that the query still holds, in memory and on disk. Nobody may
// be using any of it. Calling it again is harmless.
func (gr *Grant) Close() {
	g := gr.gov
	g.mu.Lock()
	for account := range gr.accounts {
		account.close()
	}
	gr.resize(0)
	g.grants = slices.DeleteFunc(g.grants, func(other *Grant) bool { return other == gr })
	g.mu.Unlock()
	if gr.scratch != nil {
		gr.scratch.Close()
	}
}

func (gr *Grant) promise() int64  { return max(gr.size, gr.pinned) }
func (gr *Grant) unpinned() int64 { return gr.used - gr.pinned }

func (gr *Grant) setClass(to class) {
	size, pinned := gr.size, gr.pinned
	gr.set(0, 0)
	gr.class = to
	gr.set(size, pinned)
}

func (gr *Grant) resize(size int64) { gr.set(size, gr.pinned) }

func (gr *Grant) set(size, pinned int64) {
	g, before := gr.gov, gr.promise()
	gr.size, gr.pinned = size, pinned
	delta := gr.promise() - before
	g.promised += delta
	g.byClass[gr.class] += delta
	if delta < 0 && g.waiting() > 0 {
		g.admitted.Broadcast()
	}
}

// tryPin counts size more bytes as pinned, unless that breaks a promise to another query.
func (gr *Grant) tryPin(size int64) bool {
	g, pinned := gr.gov, gr.pinned+size
	if pinned > gr.limit || g.promised-gr.promise()+max(gr.size, pinned) > g.cfg.Pool ||
		g.cfg.Refuse != nil && g.cfg.Refuse() {
		return false
	}
	gr.set(gr.size, pinned)
	return true
}

func (gr *Grant) unpin(size int64) { gr.set(gr.size, gr.pinned-size) }

func (gr *Grant) refusal(who string, size int64) error {
	setting := "--memory"
	if gr.limit < gr.gov.cfg.Pool {
		setting = "queryMemoryLimit"
	}
	return fault.New(fault.ResourceLimit,
		"%w: %s needs %d more bytes at once for a value or row that cannot spill, and the query's share is at most %d; raise %s",
		ErrRefused, who, size, gr.limit, setting)
}

// SpillsAlways reports whether the governor forces every spill, for tests.
func (gr *Grant) SpillsAlways() bool { return gr.gov.cfg.SpillAlways }
