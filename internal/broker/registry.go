package broker

import (
	"context"
	"sync"
	"time"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/session"
)

// registry holds the statements from the network that have not ended. Each belongs to its user.
type registry struct {
	// Observe, if set before the first statement, is told of each as it ends.
	Observe func(sess *session.Session, text string, r *result.Result)

	mu      sync.Mutex
	byID    map[uint64]*enrolled
	byName  map[clientName]map[*enrolled]struct{} // Clients may give several statements one name.
	stopped bool
}

type clientName struct{ user, id string }

type enrolled struct {
	id             uint64
	name           clientName
	text, protocol string
	started        time.Time
	watch          opstats.Watch
	cancel         context.CancelCauseFunc
}

var (
	errCancelled = fault.New(fault.Cancelled, "the query was cancelled")
	errStopping  = fault.New(fault.ShuttingDown, "the server is shutting down")
)

// enrol keeps a statement from the network in the registry until it ends.
func (s *statement) enrol() error {
	if s.session.Protocol == "" || s.rehearsal {
		return nil
	}
	g, e := &s.registry, &enrolled{id: s.result.ID, name: clientName{user: s.session.User.Name()}, text: s.text, protocol: s.session.Protocol, started: s.result.Started}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.stopped {
		return errStopping
	}
	if g.byID == nil {
		g.byID, g.byName = map[uint64]*enrolled{}, map[clientName]map[*enrolled]struct{}{}
	}
	s.ctx, e.cancel = context.WithCancelCause(opstats.WithWatch(s.ctx, &e.watch))
	g.byID[s.result.ID] = e
	s.cleanups = append(s.cleanups, func() {
		e.cancel(nil)
		g.remove(s.result.ID)
		if onlySetOptions := s.names.snapshot == nil && s.result.Err() == nil; g.Observe != nil && !onlySetOptions {
			g.Observe(s.session, s.text, s.result)
		}
	})
	return nil
}

// nameForClient lets an enrolled statement be cancelled by its clientQueryId.
func (s *statement) nameForClient() {
	if s.result.ClientID = s.opts.ClientQueryID; s.result.ClientID == "" {
		return
	}
	g := &s.registry
	g.mu.Lock()
	defer g.mu.Unlock()
	if e := g.byID[s.result.ID]; e != nil {
		if e.name.id = s.result.ClientID; g.byName[e.name] == nil {
			g.byName[e.name] = map[*enrolled]struct{}{}
		}
		g.byName[e.name][e] = struct{}{}
	}
}

func (g *registry) remove(id uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	e := g.byID[id]
	delete(g.byID, id)
	if delete(g.byName[e.name], e); len(g.byName[e.name]) == 0 {
		delete(g.byName, e.name)
	}
}

// Running returns the text of each of a user's statements, by its id.
func (g *registry) Running(user *auth.User) map[uint64]string {
	g.mu.Lock()
	defer g.mu.Unlock()
	running := map[uint64]string{}
	for id, e := range g.byID {
		if e.name.user == user.Name() {
			running[id] = e.text
		}
	}
	return running
}

// RunningCount returns how many statements all users have.
func (g *registry) RunningCount() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.byID)
}

// Cancel fails a statement, and reports whether the user had one of that id.
func (g *registry) Cancel(user *auth.User, id uint64) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	e := g.byID[id]
	if e == nil || e.name.user != user.Name() {
		return false
	}
	e.cancel(errCancelled)
	return true
}

// CancelClient fails the user's statements of that clientQueryId, and reports whether there were any.
func (g *registry) CancelClient(user *auth.User, id string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	named := g.byName[clientName{user.Name(), id}]
	for e := range named {
		e.cancel(errCancelled)
	}
	return len(named) > 0
}

// Stop fails every statement from the network, now and later.
func (g *registry) Stop() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stopped = true
	for _, e := range g.byID {
		e.cancel(errStopping)
	}
}

// Reserve charges bytes of the Go heap, such as a large request's, until release is called.
func (b *Broker) Reserve(ctx context.Context, bytes int64) (release func(), err error) {
	return b.server.Reserve(ctx, bytes)
}
