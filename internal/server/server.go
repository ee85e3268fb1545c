// Package server runs stages: it admits each through the governor, gives it a
// disk budget, and runs its pipelines into a spool or a table.
//
// However a stage ends, its goroutines have stopped and its memory and files are
// free before the call that ends it returns.
package server

import (
	"context"
	"errors"
	"runtime/debug"
	"sync"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/physical"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/scratch"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/vector"
)

// Server runs stages. It is safe for concurrent use.
type Server struct {
	Dispatcher Dispatcher // Set before the first stage, in a cluster.

	cfg       config.Config
	governor  *memory.Governor
	store     *scratch.Store
	scheduler *exec.Scheduler

	mu      sync.Mutex
	results map[*running]struct{} // Those that are open.
}

// New returns a server. The disk budgets in cfg must be settled to numbers of bytes.
func New(cfg config.Config, governor *memory.Governor, store *scratch.Store) *Server {
	return &Server{cfg: cfg, governor: governor, store: store, scheduler: exec.NewScheduler(cfg.Threads), results: map[*running]struct{}{}}
}

// Reserve charges bytes of the Go heap until release is called.
func (s *Server) Reserve(ctx context.Context, bytes int64) (release func(), err error) {
	grant, err := s.await(ctx, memory.Request{Floor: bytes, Small: true})
	if err != nil {
		return nil, err
	}
	if err := grant.Account("planning", nil).Reserve(bytes); err != nil {
		grant.Close()
		return nil, err
	}
	return grant.Close, nil
}

// Explain returns the operators that would run q.
func (s *Server) Explain(q *plan.Query, opts session.Options) (*opstats.Node, error) {
	p, err := s.build(q, opts)
	if err != nil {
		return nil, err
	}
	return resultStats(p, s.spoolLimits(p, opts)), nil
}

func (s *Server) build(q *plan.Query, opts session.Options) (*physical.Plan, error) {
	if s.Dispatcher != nil {
		if p, err := s.Dispatcher.Plan(q, opts); p != nil || err != nil {
			return p, err
		}
	}
	return physical.Build(q, s.options(opts))
}

// options returns what a query may decide about its operators. Spilling's gate, place and budgets are not among it.
func (s *Server) options(opts session.Options) exec.Options {
	return exec.Options{
		Threads:               s.cfg.Threads,
		BatchRows:             s.cfg.BatchRows,
		SplitAggregates:       s.cfg.SplitAggregates,
		NoScanFilters:         s.cfg.NoScanFilters,
		SpillMaxGroups:        opts.SpillMaxGroups,
		SpillPartitions:       opts.SpillPartitions,
		NumGroupsLimit:        opts.NumGroupsLimit,
		ErrorOnNumGroupsLimit: opts.ErrorOnNumGroupsLimit,
		MaxRowsInJoin:         opts.MaxRowsInJoin,
		BreakOnJoinOverflow:   opts.BreakOnJoinOverflow,
		MaxRowsInWindow:       opts.MaxRowsInWindow,
		BreakOnWindowOverflow: opts.BreakOnWindowOverflow,
	}
}

// Write runs q into sink. It returns statistics after a failure too, if anything ran.
func (s *Server) Write(ctx context.Context, q *plan.Query, opts session.Options, planBytes int64, sink catalog.Sink) (*opstats.Node, error) {
	const mostBuffered = 64 << 20
	p, err := s.build(q, opts)
	if err != nil {
		return nil, err
	}
	budget := min(s.share(opts)/5, mostBuffered)
	grant, _, err := s.admit(ctx, p, opts, planBytes, budget)
	if err != nil {
		return nil, err
	}
	defer grant.Close()
	stats := &opstats.Node{Type: "TABLE_WRITE", Name: "Write", Children: []*opstats.Node{p.Stats}}
	watch(ctx, q, stats)
	return stats, guard(func() error {
		if err := sink.Begin(grant.Account("the table's writer", stats), budget); err != nil {
			return err
		}
		err := p.Each(ctx, s.scheduler, grant, func(b *vector.Batch) error {
			stats.Add(opstats.EmittedRows, int64(b.Rows))
			return sink.Append(b)
		})
		if err != nil {
			return explainEnd(ctx, err)
		}
		return sink.Finish()
	})
}

// explainEnd replaces a bare "context canceled" with the reason.
func explainEnd(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return context.Cause(ctx)
	}
	return err
}

// guard returns f's error, or its failed allocation, or its panic.
func guard(f func() error) (err error) {
	defer result.Recover(&err)
	defer memory.Catch(&err)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // For this goroutine, a stray address is a panic too.
	return f()
}
