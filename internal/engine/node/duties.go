package node

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/controller"
	"github.com/spillway-db/spillway/internal/segment"
)

// Place keeps the segments' placement right until ctx ends. It is the leader's work.
func (n *Node) Place(ctx context.Context, tables *catalog.Catalog, c *controller.Controller) {
	s := n.Config.Node
	placer := n.Cluster.NewPlacer(s.ReassignAfter)
	n.follow(ctx, tables, time.Second, "cannot place segments", func() error { return placer.Place(c.Placeable(), time.Now()) })
}

// Hold keeps copies of the segments that this server is assigned, and of no others, until ctx ends.
func (n *Node) Hold(ctx context.Context, tables *catalog.Catalog) {
	var held map[string][]*segment.Segment
	n.follow(ctx, tables, 10*time.Second, "cannot copy segments from the deep store", func() error {
		snapshot := tables.Snapshot()
		defer snapshot.Close()
		id, assigned := n.Cluster.ID(), map[string][]*segment.Segment{}
		for _, name := range snapshot.Names() {
			table, _ := snapshot.Lookup(name)
			if table.ID() == "" {
				continue
			}
			if _, err := table.Open(); err != nil { // The deep store may be down, which is when copies matter.
				assigned[table.ID()] = held[table.ID()]
				continue
			}
			placement := n.Cluster.Placement(table.ID())
			if !slices.Contains(placement.Servers, id) {
				return nil // The leader has yet to notice this server, and may give it back what it has.
			}
			assigned[table.ID()] = slices.DeleteFunc(table.Segments(), func(s *segment.Segment) bool { return !slices.Contains(placement.Of(s.File), id) })
		}
		held = assigned
		return tables.Hold(ctx, assigned)
	})
}

// follow does work after the tables or the cluster have changed, and at least once in each period.
func (n *Node) follow(ctx context.Context, tables *catalog.Catalog, period time.Duration, failure string, work func() error) {
	const (
		leastRest = 100 * time.Millisecond
		mostRest  = 2 * time.Second
	)
	written := make(chan struct{}, 1)
	defer tables.Listen(func(_, _ *catalog.Relation) {
		select {
		case written <- struct{}{}:
		default:
		}
	})()
	for failing := false; ; {
		changed, start := n.Cluster.Changed(), time.Now()
		err := work()
		if err != nil && !failing && ctx.Err() == nil {
			n.Log.Warn(failure, "error", err)
		}
		failing = err != nil
		// Work goes over every segment, so a stream of small writes must not keep it busy.
		if !pause(ctx, min(max(leastRest, 10*time.Since(start)), mostRest)) {
			return
		}
		select {
		case <-changed:
		case <-written:
		case <-time.After(period):
		case <-ctx.Done():
			return
		}
	}
}

// Repeat does a chore, which returns how many things it removed, once in each period until ctx ends.
func Repeat(ctx context.Context, log *slog.Logger, name string, period time.Duration, chore func(context.Context) (int, error)) {
	const firstWithin = 5 * time.Minute // Or a process that is often restarted would never get to it.
	for wait := min(period, firstWithin); pause(ctx, wait); wait = period {
		removed, err := chore(ctx)
		if removed > 0 {
			log.Info(name, "removed", removed)
		}
		if err != nil && ctx.Err() == nil {
			log.Warn(name+" failed", "error", err)
		}
	}
}
