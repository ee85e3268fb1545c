package server

import (
	"context"

	"github.com/spillway-db/spillway/internal/exec/load"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/session"
)

// Load runs q into a change to a table. It returns statistics after a failure too, if anything ran.
func (s *Server) Load(ctx context.Context, q *plan.Query, opts session.Options, planBytes int64, change *segment.Change) (*opstats.Node, error) {
	p, err := s.build(q, opts)
	if err != nil {
		return nil, err
	}
	budget := min(s.share(opts)/4, int64(s.cfg.Threads)*load.WantPerThread)
	grant, _, err := s.admit(ctx, p, opts, planBytes, budget)
	if err != nil {
		return nil, err
	}
	defer grant.Close()
	l := &load.Load{
		Change: change, Types: p.Types, Threads: s.cfg.Threads, Budget: budget,
		Stats: &opstats.Node{Type: "TABLE_WRITE", Name: "Write", Children: []*opstats.Node{p.Stats}},
	}
	watch(ctx, q, l.Stats)
	return l.Stats, explainEnd(ctx, guard(func() error { return l.Run(ctx, s.scheduler, grant, p.Into) }))
}
