package main

import (
	"context"
	"sync"
	"time"

	clusternode "github.com/spillway-db/spillway/internal/engine/node"
	"github.com/spillway-db/spillway/internal/frontend/clusterapi"
	"github.com/spillway-db/spillway/internal/topology"
)

// view returns what the node knows of its cluster, which in serve is itself.
func (n *node) view() topology.View {
	if n.cluster != nil {
		return n.cluster
	}
	self := topology.Node{ID: n.id, Role: topology.All, Leader: true, Version: version(), StartedMs: n.started.UnixMilli()}
	if l := n.listeners["http"]; l != nil {
		self.HTTP = l.Addr().String()
	}
	return topology.Alone(func() topology.Node {
		now := self
		now.Usage = clusternode.Usage(n.cfg, n.engine)
		return now
	})
}

// lead runs work whenever this node is the elected controller, until ctx ends.
func (n *node) lead(ctx context.Context, work func(context.Context)) {
	if n.cluster == nil {
		work(ctx)
	} else {
		n.cluster.Lead(ctx, work)
	}
}

func mountClusterRoutes(n *node) (func(), error) {
	clusterapi.Mount(n.api.ServeMux, n.view(), n.engine.Catalog)
	if n.member != nil && n.roles == roleBroker {
		n.member.AnswerControllers(n.engine, n.users)
	}
	return nil, nil
}

func startLeading(n *node) (func(), error) {
	tables, s := n.engine.Catalog, n.cfg.Node
	term := func(ctx context.Context) {
		var duties sync.WaitGroup
		defer duties.Wait()
		if n.member != nil {
			n.log.Info("leading")
			duties.Go(func() { n.member.Place(ctx, tables, n.controller) })
			duties.Go(func() { clusternode.Repeat(ctx, n.log, "garbage collection", s.CollectEvery, tables.Collect) })
		}
		clusternode.Repeat(ctx, n.log, "retention", s.ExpireEvery, func(ctx context.Context) (int, error) { return n.controller.Expire(ctx, time.Now()) })
	}
	return background(func(ctx context.Context) { n.lead(ctx, term) }), nil
}

func startHolding(n *node) (func(), error) {
	if n.member == nil {
		return nil, nil
	}
	return background(func(ctx context.Context) { n.member.Hold(ctx, n.engine.Catalog) }), nil
}
