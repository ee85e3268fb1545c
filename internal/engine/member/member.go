// Package member makes an engine one process of a cluster. It is apart from
// package engine so that a program which embeds Spillway links no network code for it.
package member

import (
	"context"

	"github.com/spillway-db/spillway/internal/broker/dispatch"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/engine"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/rpc"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/server"
)

// Member is an engine's place in a cluster. Close the endpoint before the engine.
type Member struct {
	Endpoint    *rpc.Endpoint
	ID, Address string // The address is the endpoint's, as others must dial it.
	Routing     dispatch.Routing
	Serves      bool // It runs stages for brokers.
}

// Join implements engine.Cluster.
func (m *Member) Join(cfg config.Config, e *engine.Engine, local *server.Server) {
	if !m.Serves {
		self := rpc.Peer{ID: m.ID, Address: m.Address}
		local.Dispatcher = &dispatch.Dispatcher{Config: cfg.Stages, Pool: cfg.Pool(), Self: self, Endpoint: m.Endpoint, Routing: m.Routing, Local: local}
		return
	}
	e.Openers[segment.SharedKind] = func(_ context.Context, description []byte) (format.Table, error) {
		return segment.OpenShared(description, e.Catalog.Dir)
	}
	m.Endpoint.Serve(local, e.Openers)
}
