// Package dispatch runs a broker's queries across servers. It cuts a plan into stages,
// gives each segment to a live server, runs the broker's own stages, and merges
// what the servers report into the query's statistics.
//
// A query gets memory on all its servers or lets go of it on all, and asks again. If
// a server is lost before the query's first row, it starts again on the others.
// Statistics never fail it, and never hold it up for longer than the settings allow.
package dispatch

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/optimize/stage"
	"github.com/spillway-db/spillway/internal/physical"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/rpc"
	"github.com/spillway-db/spillway/internal/session"
)

const (
	// A query goes on trying for this long after it first finds a server unavailable.
	persistence = 5 * time.Second

	// A server waits for memory for longer at each try, between these bounds.
	leastPatience, mostPatience = 100 * time.Millisecond, time.Second

	leastPause, mostPause = 10 * time.Millisecond, 500 * time.Millisecond
)

// Routing knows the cluster's servers. Its methods never wait.
type Routing interface {
	// Servers returns the address of each live server, by its ID.
	Servers() map[string]string

	// Replicas returns, for each part, the IDs of the servers that are assigned it.
	Replicas(parts []format.Part) [][]string
}

// Builder makes the operators of the broker's own share of a query.
type Builder interface {
	BuildStages(share *plan.Share, opts session.Options) (*physical.Staged, error)
}

// Dispatcher is safe for concurrent use. Its fields are set before the first query.
type Dispatcher struct {
	Config   config.Stages
	Pool     int64 // The broker's memory, which stands for each server's in its estimates.
	Self     rpc.Peer
	Endpoint *rpc.Endpoint
	Routing  Routing
	Local    Builder

	mu   sync.Mutex
	lost map[string]time.Time // When each server was last found unreachable.
}

// query is one statement's plan, over all its tries.
type query struct {
	*Dispatcher
	cut      *stage.Plan
	staged   *physical.Staged
	encoded  *rpc.Plan
	streamed bool
	deadline time.Time // Zero if there is none.
}

// Plan returns what runs q with the help of servers, or nil if it needs none.
func (d *Dispatcher) Plan(q *plan.Query, opts session.Options) (*physical.Plan, error) {
	servers := max(len(d.Routing.Servers()), 1)
	cut := stage.Cut(q, stage.Options{
		Servers: servers, Memory: min(cmp.Or(opts.MemoryLimit, d.Pool), d.Pool), Scatter: d.Config.Scatter,
		OneAggregate: opts.NumGroupsLimit > 0, OneJoin: opts.MaxRowsInJoin > 0, OneWindow: opts.MaxRowsInWindow > 0,
	})
	if !cut.UsesServers() {
		return nil, nil
	}
	share := &plan.Share{Query: cut.Query, Stages: cut.Stages, Servers: servers, Self: servers}
	staged, err := d.Local.BuildStages(share, opts)
	if err != nil {
		return nil, err
	}
	encoded, err := rpc.EncodePlan(share, opts)
	if err != nil {
		return nil, err
	}
	r := &query{Dispatcher: d, cut: cut, staged: staged, encoded: encoded, streamed: *cmp.Or(opts.StreamStats, &d.Config.StreamStats)}
	if opts.Timeout > 0 {
		r.deadline = time.Now().Add(opts.Timeout)
	}
	for _, scan := range encoded.Scans {
		parts := cut.Scans[scan]
		staged.Plan.Stats.Add(opstats.SegmentsQueried, int64(len(parts.Wanted)))
		staged.Plan.Stats.Add(opstats.SegmentsPruned, int64(len(parts.All)-len(parts.Wanted)))
	}
	staged.Plan.Instead = r.run
	return staged.Plan, nil
}

func (q *query) run(ctx context.Context, scheduler *exec.Scheduler, grant *memory.Grant, last exec.Step) error {
	last, delivered := physical.Watched(last)
	var giveUp time.Time
	mayRetry := func(err error) bool {
		if ctx.Err() != nil || delivered.Load() {
			return false
		}
		if fault.CodeOf(err) == fault.Unavailable {
			giveUp = cmp.Or(giveUp, time.Now().Add(persistence))
			return time.Now().Before(giveUp)
		}
		return errors.Is(err, rpc.ErrBusy) || errors.Is(err, rpc.ErrNoStream)
	}
	var admitted func() // Set while the query is shown as waiting for memory.
	stopWaiting := func() {
		if admitted != nil {
			admitted()
		}
		admitted = nil
	}
	defer stopWaiting()
	for patience, pause := leastPatience, time.Duration(0); ; pause = min(max(2*pause, leastPause), mostPause) {
		t := &try{query: q, streamed: q.streamed, patience: patience, mayRetry: mayRetry, onAccepted: stopWaiting}
		again, err := t.run(ctx, scheduler, grant, last)
		if id, ok := rpc.LostPeer(err); ok {
			q.noteLost(id)
		}
		switch {
		case delivered.Load() && fault.CodeOf(err) == fault.Unavailable:
			return result.Interrupted{Cause: err}
		case !again:
			return err
		case errors.Is(err, rpc.ErrNoStream):
			q.streamed = false
			continue
		case errors.Is(err, rpc.ErrBusy):
			stopWaiting()
			// Chance keeps two queries that each hold what the other wants from doing so again.
			admitted, patience, pause = opstats.WatchOf(ctx).Queue(), min(patience+rand.N(patience), mostPatience), leastPause
		}
		select {
		case <-time.After(pause/2 + rand.N(pause/2+1)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
