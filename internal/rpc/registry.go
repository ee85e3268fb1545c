package rpc

import (
	"context"
	"errors"
	"sync"

	"github.com/spillway-db/spillway/internal/fault"
)

// remembered is how many of the latest cancels still hold for a submit that has yet to come.
const remembered = 8192

var (
	errCancelled = fault.New(fault.Cancelled, "the broker cancelled the query")

	// A server that has taken over the address of one that died gets the shares of both.
	errSubmitted = errors.New("the process there has another share of the query already")
)

// registry finds a process's queries by their IDs, in constant time.
type registry struct {
	mu        sync.Mutex
	entries   map[uint64]*entry
	cancelled map[uint64]bool
	order     []uint64 // Of cancelled, as a ring.
	oldest    int
}

// entry lasts while a query runs here, or a peer's pages wait for it to start.
type entry struct {
	users   int
	cancel  context.CancelCauseFunc // Nil until it is submitted.
	ready   chan struct{}           // Closed once circuit is set.
	circuit *Circuit
}

func (g *registry) use(id uint64) (_ *entry, release func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.entries == nil {
		g.entries = map[uint64]*entry{}
	}
	e := g.entries[id]
	if e == nil {
		e = &entry{ready: make(chan struct{})}
		g.entries[id] = e
	}
	e.users++
	return e, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if e.users--; e.users == 0 {
			delete(g.entries, id)
		}
	}
}

// begin says how to cancel a query that has been submitted, unless its cancel came first.
func (g *registry) begin(id uint64, e *entry, cancel context.CancelCauseFunc) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.cancelled[id]:
		return errCancelled
	case e.cancel != nil:
		return errSubmitted
	}
	e.cancel = cancel
	return nil
}

func (g *registry) cancel(id uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if e := g.entries[id]; e != nil && e.cancel != nil {
		e.cancel(errCancelled)
		return
	}
	if g.cancelled == nil {
		g.cancelled = map[uint64]bool{}
	}
	if len(g.order) < remembered {
		g.order = append(g.order, id)
	} else {
		delete(g.cancelled, g.order[g.oldest])
		g.order[g.oldest], g.oldest = id, (g.oldest+1)%remembered
	}
	g.cancelled[id] = true
}

// Running returns how many queries the endpoint has a part in.
func (e *Endpoint) Running() int {
	e.queries.mu.Lock()
	defer e.queries.mu.Unlock()
	return len(e.queries.entries)
}
