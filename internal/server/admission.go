package server

import (
	"context"
	"sync"
	"time"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/physical"
	"github.com/spillway-db/spillway/internal/session"
)

const (
	// A query whose operators are expected to keep less than smallState is small. If
	// the estimate is wrong it spills sooner, which costs only time.
	smallState         = 2 << 20
	smallWantPerThread = 12 << 20

	// patience is how long a query waits while only stalled results hold the memory.
	// Their reader may be the one who is waiting, in a loop that runs a query for each row of another.
	patience = 5 * time.Second
)

// share returns the most memory that a query may hold.
func (s *Server) share(opts session.Options) int64 {
	if opts.MemoryLimit > 0 {
		return min(opts.MemoryLimit, s.cfg.Pool())
	}
	return s.cfg.Pool()
}

// admit waits for a grant for p's operators, with room set aside for its plan and for outputBytes.
// The account holds the charge for the plan, if there is one.
func (s *Server) admit(ctx context.Context, p *physical.Plan, opts session.Options, planBytes, outputBytes int64) (*memory.Grant, *memory.Account, error) {
	beside := planBytes + outputBytes + p.Buffers
	req := memory.Request{Floor: p.Floor + beside, Want: p.Want + beside, Limit: opts.MemoryLimit, Scratch: s.store.NewBudget(opts.ScratchLimit)}
	if s.cfg.Shared && p.StateBytes+planBytes+outputBytes < smallState {
		req.Floor, req.Want = p.Floor/2+beside, int64(s.cfg.Threads)*smallWantPerThread+beside
		req.Small = p.ResultBytes < smallState // A large result may wait on its reader for long.
	}
	if floor, share := p.Floor+beside, s.share(opts); floor > share {
		remedy := "raise --memory"
		if share < s.cfg.Pool() {
			remedy = "raise queryMemoryLimit"
		}
		if planBytes >= floor-share {
			remedy += ", or split this large statement"
		}
		return nil, nil, fault.New(fault.ResourceLimit, "%w: the query needs at least %s, and its share is %s; %s",
			memory.ErrRefused, config.FormatSize(floor), config.FormatSize(share), remedy)
	}
	grant, err := s.await(ctx, req)
	if err != nil {
		return nil, nil, err
	}
	if grant.SetAside(beside); planBytes == 0 {
		return grant, nil, nil
	}
	charge := grant.Account("the plan", nil)
	if err := charge.Reserve(planBytes); err != nil {
		grant.Close()
		return nil, nil, err
	}
	return grant, charge, nil
}

// await admits a request once there is room, or fails once waiting is hopeless.
func (s *Server) await(ctx context.Context, req memory.Request) (*memory.Grant, error) {
	defer opstats.WatchOf(ctx).Queue()()
	// Where results expire, even a stalled one frees its memory in the end.
	if s.cfg.ResultIdleTimeout > 0 {
		return s.governor.Admit(ctx, req)
	}
	ctx, stop := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	watching.Add(1)
	timer := time.AfterFunc(patience/10, func() {
		defer watching.Done()
		stop(s.despair(ctx))
	})
	defer func() {
		if stop(nil); !timer.Stop() {
			watching.Wait()
		}
	}()
	return s.governor.Admit(ctx, req)
}

// despair returns an error once no result has moved for the length of patience, or nil when ctx ends.
func (s *Server) despair(ctx context.Context) error {
	ticker := time.NewTicker(patience / 10)
	defer ticker.Stop()
	for !s.allAbandoned() {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
	return fault.New(fault.ResourceLimit,
		"%w: results that are open and not being read hold all of it; close them first, or raise the memory limit", memory.ErrRefused)
}

// allAbandoned reports whether every grant is that of a result which can free no more until its absent reader returns.
func (s *Server) allAbandoned() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for r := range s.results {
		if !r.isStuckFor(patience) {
			return false
		}
	}
	return len(s.results) >= s.governor.Load().Admitted
}
