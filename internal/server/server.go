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
	"time"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/physical"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/scratch"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/spool"
	"github.com/spillway-db/spillway/internal/vector"
)

// Server runs stages. It is safe for concurrent use.
type Server struct {
	cfg       config.Config
	governor  *memory.Governor
	store     *scratch.Store
	scheduler *exec.Scheduler
	results   openResults
}

// New returns a server. The disk budgets in cfg must be settled to numbers of bytes.
func New(cfg config.Config, governor *memory.Governor, store *scratch.Store) *Server {
	return &Server{cfg: cfg, governor: governor, store: store, scheduler: exec.NewScheduler(cfg.Threads)}
}

// Reserve charges bytes of the Go heap until release is called.
func (s *Server) Reserve(ctx context.Context, bytes int64) (release func(), err error) {
	grant, err := s.await(ctx, memory.Request{Floor: bytes})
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
	return p.Stats, nil
}

func (s *Server) build(q *plan.Query, opts session.Options) (*physical.Plan, error) {
	return physical.Build(q, exec.Options{
		Threads:               s.cfg.Threads,
		BatchRows:             s.cfg.BatchRows,
		SplitAggregates:       s.cfg.SplitAggregates,
		SpillMaxGroups:        opts.SpillMaxGroups,
		SpillPartitions:       opts.SpillPartitions,
		NumGroupsLimit:        opts.NumGroupsLimit,
		ErrorOnNumGroupsLimit: opts.ErrorOnNumGroupsLimit,
		MaxRowsInJoin:         opts.MaxRowsInJoin,
		BreakOnJoinOverflow:   opts.BreakOnJoinOverflow,
		MaxRowsInWindow:       opts.MaxRowsInWindow,
		BreakOnWindowOverflow: opts.BreakOnWindowOverflow,
	})
}

// share returns the most memory that a query may hold.
func (s *Server) share(opts session.Options) int64 {
	if opts.MemoryLimit > 0 {
		return min(opts.MemoryLimit, s.cfg.Pool())
	}
	return s.cfg.Pool()
}

// admit waits for a grant whose size is all for p's operators. Beyond that, the
// query is admitted with room for its plan and for outputBytes.
func (s *Server) admit(ctx context.Context, p *physical.Plan, opts session.Options, planBytes, outputBytes int64) (*memory.Grant, error) {
	beside := planBytes + outputBytes
	if floor, share := p.Floor+beside, s.share(opts); floor > share {
		remedy := "raise --memory"
		if share < s.cfg.Pool() {
			remedy = "raise queryMemoryLimit"
		}
		if planBytes >= floor-share {
			remedy += ", or split this large statement"
		}
		return nil, fault.New(fault.ResourceLimit, "%w: the query needs at least %s, and its share is %s; %s",
			memory.ErrRefused, config.FormatSize(floor), config.FormatSize(share), remedy)
	}
	grant, err := s.await(ctx, memory.Request{
		Floor: p.Floor + beside, Want: min(p.Want, s.share(opts)) + beside,
		Limit: opts.MemoryLimit, Scratch: s.store.NewBudget(opts.ScratchLimit),
	})
	if err != nil {
		return nil, err
	}
	if planBytes > 0 {
		if err := grant.Account("the plan", nil).Reserve(planBytes); err != nil {
			grant.Close()
			return nil, err
		}
	}
	grant.Shrink(beside)
	return grant, nil
}

// backlog returns how far a result's writers may run ahead of its reader. More than usual
// would only touch fresh memory, or write to disk what is about to be read.
func (s *Server) backlog(opts session.Options) (usual, pressed int64) {
	const least, most = 64 << 10, 16 << 20
	disk := min(s.cfg.SpillQueryBytes, s.cfg.SpillProcessBytes)
	if opts.ScratchLimit != scratch.NoLimit {
		disk = min(disk, opts.ScratchLimit)
	}
	if !s.cfg.SpillEnabled {
		disk = 0
	}
	return max(min(most, s.share(opts)/8, disk/8*7), least), max(min(mostRunAhead, disk/8*7), least)
}

// Start admits q and starts it. Ending ctx fails it. The statistics are final once the rows are closed.
func (s *Server) Start(ctx context.Context, q *plan.Query, opts session.Options, planBytes int64) (result.Source, *opstats.Node, error) {
	p, err := s.build(q, opts)
	if err != nil {
		return nil, nil, err
	}
	grant, err := s.admit(ctx, p, opts, planBytes, 0)
	if err != nil {
		return nil, nil, err
	}
	r := &running{grant: grant, stats: &opstats.Node{Type: "MAILBOX_RECEIVE", Name: "Result", Children: []*opstats.Node{p.Stats}}}
	var out *spool.Spool
	usual, pressed := s.backlog(opts)
	err = guard(func() error {
		mem := grant.Account("the result", r.stats)
		out = spool.New(p.Types, mem)
		out.Stall(usual)
		r.reader = out.Drain(mem.Child())
		return nil
	})
	if err != nil {
		grant.Close()
		return nil, nil, err
	}
	ctx, r.stop = context.WithCancelCause(ctx)
	r.open = s.open(grant, out, pressed)
	watch(ctx, q, r.stats)
	r.writers.Go(func() {
		defer r.open.endWriting()
		out.Close(guard(func() error { return explainEnd(ctx, p.Run(ctx, s.scheduler, grant, out)) }))
	})
	return r, r.stats, nil
}

// Write runs q into sink. It returns statistics after a failure too, if anything ran.
func (s *Server) Write(ctx context.Context, q *plan.Query, opts session.Options, planBytes int64, sink catalog.Sink) (*opstats.Node, error) {
	const mostBuffered = 64 << 20
	p, err := s.build(q, opts)
	if err != nil {
		return nil, err
	}
	budget := min(s.share(opts)/5, mostBuffered)
	grant, err := s.admit(ctx, p, opts, planBytes, budget)
	if err != nil {
		return nil, err
	}
	defer grant.Close()
	stats := &opstats.Node{Type: "TABLE_WRITE", Name: "Write", Children: []*opstats.Node{p.Stats}}
	watch(ctx, q, stats)
	return stats, guard(func() error {
		sink.Begin(grant.Account("the table's writer", stats), budget)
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

// running is a stage whose rows are being read.
type running struct {
	grant   *memory.Grant
	stats   *opstats.Node
	reader  *spool.Reader
	open    *openResult
	stop    context.CancelCauseFunc
	writers sync.WaitGroup
}

func (r *running) Next(ctx context.Context) (*vector.Batch, error) {
	r.open.setIdleSince(time.Time{})
	b, err := r.reader.Next(ctx)
	r.open.setIdleSince(time.Now())
	if b != nil {
		r.stats.Add(opstats.EmittedRows, int64(b.Rows))
	}
	return b, explainEnd(ctx, err)
}

var errUnread = fault.New(fault.Cancelled, "the rest of the result was not wanted")

func (r *running) Close() {
	r.open.close()
	r.stop(errUnread)
	r.writers.Wait()
	r.grant.Close()
}
