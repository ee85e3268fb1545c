package main

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/frontend/controllerapi"
	"github.com/spillway-db/spillway/internal/frontend/monitor"
	"github.com/spillway-db/spillway/internal/stream"
)

// startStreams has a server consume its partitions of realtime tables, and any other node follow what the servers do.
func startStreams(n *node) (stop func(), _ error) {
	e := n.engine
	cfg := stream.Config{
		ID: n.id, Catalog: e.Catalog, Governor: e.Governor, Scratch: e.Store, Threads: n.cfg.Threads, Log: n.log, Spec: n.controller.Stream,
	}
	if n.cluster != nil {
		cfg.Servers = func() []string { return slices.Sorted(maps.Keys(n.cluster.Servers())) }
	}
	ingester, metrics := stream.New(cfg), monitor.Streams{Catalog: e.Catalog}
	work := ingester.Run
	switch e.Consumers = ingester; {
	case n.roles&roleServer == 0:
		observer := &stream.Observer{Ingester: ingester}
		e.Consumers, work = observer, func(ctx context.Context) { observer.Follow(ctx, n.store) }
	case n.cluster != nil:
		e.Openers[consuming.Kind], metrics.Server = consuming.Opener(ingester, e.Openers), n.id
		work = func(ctx context.Context) {
			var publishing sync.WaitGroup
			defer publishing.Wait()
			publishing.Go(func() { ingester.Publish(ctx, n.store) })
			ingester.Run(ctx)
		}
	}
	for pattern, h := range controllerapi.ConsumptionReports(n.controller, e.Consumers) {
		n.api.Handle(pattern, h)
	}
	metrics.Consumers = e.Consumers
	n.metrics.MustRegister(metrics)
	return background(work), nil
}
