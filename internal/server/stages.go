package server

import (
	"context"

	"github.com/spillway-db/spillway/internal/physical"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/session"
)

// Dispatcher spreads queries over a cluster.
type Dispatcher interface {
	// Plan returns what runs q with the help of servers, or nil if it needs none.
	Plan(q *plan.Query, opts session.Options) (*physical.Plan, error)
}

// BuildStages returns the operators of this process's share of a query.
func (s *Server) BuildStages(share *plan.Share, opts session.Options) (*physical.Staged, error) {
	return physical.BuildStages(share, s.options(opts), s.share(opts))
}

// AdmitStages waits until there is memory for a server's share of a query. Closing the run gives it back.
func (s *Server) AdmitStages(ctx context.Context, share *plan.Share, opts session.Options, planBytes int64) (*physical.Run, error) {
	staged, err := s.BuildStages(share, opts)
	if err != nil {
		return nil, err
	}
	grant, _, err := s.admit(ctx, staged.Plan, opts, planBytes, 0)
	if err != nil {
		return nil, err
	}
	run, err := staged.Open(s.scheduler, grant, share.Servers, share.Self)
	if err != nil {
		grant.Close()
		return nil, err
	}
	run.OnClose = grant.Close
	return run, nil
}
