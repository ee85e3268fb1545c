package memory

import (
	"context"
	"slices"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/scratch"
)

// Request is what a query asks for at admission.
type Request struct {
	Floor   int64           // The least that it can run in.
	Want    int64           // More would not make it faster.
	Limit   int64           // If above zero, the most that it may ever hold.
	Scratch *scratch.Budget // Where its pages go. Nil keeps them in memory.

	// Small queries have a line of their own, and a quarter of the pool that large ones leave alone.
	Small bool
}

// Admit waits in line until the pool can guarantee the query's floor.
func (g *Governor) Admit(ctx context.Context, req Request) (*Grant, error) {
	grant := &Grant{gov: g, limit: g.cfg.Pool, floor: req.Floor, scratch: req.Scratch}
	if req.Small {
		grant.class = small
	}
	if req.Limit > 0 {
		grant.limit = min(grant.limit, req.Limit)
	}
	if req.Floor > grant.limit {
		return nil, grant.refusal("a query", req.Floor)
	}
	req.Want = max(min(req.Want, grant.limit/4*3), req.Floor)
	defer context.AfterFunc(ctx, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.admitted.Broadcast()
	})()

	g.mu.Lock()
	defer g.mu.Unlock()
	if most := g.cfg.MaxWaiting; most > 0 && len(g.lines[req.Small]) >= most {
		return nil, fault.New(fault.ServerFull, "the server is full: %d queries are waiting for memory already; try again later", most)
	}
	g.lines[req.Small] = append(g.lines[req.Small], grant)
	defer func() {
		g.lines[req.Small] = slices.DeleteFunc(g.lines[req.Small], func(other *Grant) bool { return other == grant })
		g.admitted.Broadcast()
	}()
	for ; ctx.Err() == nil; g.admitted.Wait() {
		if size, ok := g.offer(req); ok && g.isNext(grant) {
			grant.resize(size)
			g.ticks++
			g.grants, grant.tick = append(g.grants, grant), g.ticks
			return grant, nil
		}
	}
	return nil, context.Cause(ctx)
}

// isNext reports whether it is a waiting grant's turn. In the small queries' line, one
// that needs much of the reserve may have to wait for large queries, so it holds nobody up.
func (g *Governor) isNext(grant *Grant) bool {
	line := g.lines[grant.class == small]
	return !slices.ContainsFunc(line[:slices.Index(line, grant)], func(ahead *Grant) bool {
		return ahead.class != small || ahead.floor <= max(g.reserve()/2, grant.floor)
	})
}

// offer returns the size that a request can have now, if any.
func (g *Governor) offer(req Request) (size int64, ok bool) {
	free := g.cfg.Pool - g.promised
	if req.Floor > free {
		return 0, false
	}
	if req.Small {
		// Small queries give way to a large one that nothing else is keeping out.
		starves := len(g.lines[false]) > 0 && g.byClass[large] == 0 && g.byClass[small] > g.cfg.Pool/2
		return max(min(req.Want, free/4), req.Floor), !starves
	}
	fair := req.Want
	if g.cfg.Shared {
		fair = max(min(fair, (g.cfg.Pool-g.reserve())/2), req.Floor)
	}
	// Much less than its fair share would make it slower than waiting does, unless there is nobody to wait for.
	size = max(min(fair, g.roomForLarge()), req.Floor)
	// Readers count only once their results hold half of the pool: more of those would fill the reserve.
	alone := g.byClass[large] == 0 && g.byClass[retired] <= g.cfg.Pool/2
	return size, g.roomForLarge() >= max(fair/2, req.Floor) || alone
}

// reserve is kept for small queries, and for values too large for their query's grant.
func (g *Governor) reserve() int64 { return g.cfg.Pool / 4 }

func (g *Governor) roomForLarge() int64 {
	return g.cfg.Pool - g.byClass[large] - g.byClass[retired] - max(g.byClass[small]+g.cache.pinned, g.reserve())
}

func (g *Governor) waiting() int { return len(g.lines[false]) + len(g.lines[true]) }

// Load is how busy a governor is.
type Load struct {
	Pool, Used, Promised int64
	Admitted, Waiting    int
}

// Load returns how busy the governor is now.
func (g *Governor) Load() Load {
	g.mu.Lock()
	defer g.mu.Unlock()
	return Load{g.cfg.Pool, g.used - g.cache.size, g.promised, len(g.grants), g.waiting()}
}
