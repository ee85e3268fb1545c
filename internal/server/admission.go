package server

import (
	"context"
	"sync"
	"time"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/spool"
)

// A result's reader may itself be waiting for admission, as a loop does that runs
// a query for each row of another. So while a query waits, a result that nobody is
// reading gives way: it runs ahead into its spool, and then keeps only what its
// reader needs. If that frees too little, the query fails rather than wait for ever.
const (
	idleAfter     = 10 * time.Millisecond
	patience      = 5 * time.Second
	mostRunAhead  = 1 << 30
	readersMemory = 512 << 10
)

var errHeldByResults = fault.New(fault.ResourceLimit,
	"%w: results that are open and not being read hold all of it; close them first, or raise the memory limit", memory.ErrRefused)

// openResults is the results that hold a grant.
type openResults struct {
	mu  sync.Mutex
	all map[*openResult]struct{}
}

// openResult is what a waiting query may learn of a result, and change.
type openResult struct {
	among *openResults
	grant *memory.Grant
	spool *spool.Spool
	ahead int64 // The most that its spool may hold.

	mu        sync.Mutex
	idleSince time.Time // Zero while its reader is asking for rows.
	written   bool
}

// open registers a result, until its close.
func (s *Server) open(grant *memory.Grant, out *spool.Spool, ahead int64) *openResult {
	r := &openResult{among: &s.results, grant: grant, spool: out, ahead: ahead, idleSince: time.Now()}
	s.results.mu.Lock()
	defer s.results.mu.Unlock()
	if s.results.all == nil {
		s.results.all = map[*openResult]struct{}{}
	}
	s.results.all[r] = struct{}{}
	return r
}

func (r *openResult) close() {
	r.among.mu.Lock()
	defer r.among.mu.Unlock()
	delete(r.among.all, r)
}

func (r *openResult) setIdleSince(t time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idleSince = t
}

func (r *openResult) endWriting() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.written = true
}

// giveWay reports whether the result can free no more until its reader returns.
func (r *openResult) giveWay() (stuck bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.idleSince.IsZero() || time.Since(r.idleSince) < idleAfter {
		return false
	}
	if r.written {
		r.grant.Shrink(max(r.grant.Size()-readersMemory, 0))
		return true
	}
	r.spool.Stall(r.ahead)
	return r.spool.Full()
}

// giveWay asks every result to, and returns how many are stuck.
func (o *openResults) giveWay() (stuck int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for r := range o.all {
		if r.giveWay() {
			stuck++
		}
	}
	return stuck
}

// await admits a request, once there is room.
func (s *Server) await(ctx context.Context, req memory.Request) (*memory.Grant, error) {
	ctx, stop := context.WithCancelCause(ctx)
	var waiting sync.WaitGroup
	defer waiting.Wait()
	defer stop(nil)
	waiting.Add(1)
	timer := time.AfterFunc(idleAfter, func() {
		defer waiting.Done()
		stop(s.press(ctx))
	})
	defer func() {
		if timer.Stop() {
			waiting.Done()
		}
	}()
	return s.governor.Admit(ctx, req)
}

// press makes results give way until ctx ends, or until waiting is hopeless.
func (s *Server) press(ctx context.Context) error {
	ticker := time.NewTicker(idleAfter)
	defer ticker.Stop()
	for hopeful := time.Now(); time.Since(hopeful) < patience; {
		if stuck := s.results.giveWay(); stuck == 0 || stuck < s.governor.Admitted() {
			hopeful = time.Now()
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
	return errHeldByResults
}
