package server

import (
	"context"

	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/plan"
)

// Progress is what can be seen of a stage while it runs.
type Progress struct {
	Stats *opstats.Node
	Rows  int64 // An estimate of how many its scans will read.
}

type watcherKey struct{}

// WithWatcher returns a context that tells watcher of each stage that starts under it.
func WithWatcher(ctx context.Context, watcher func(Progress)) context.Context {
	return context.WithValue(ctx, watcherKey{}, watcher)
}

func watch(ctx context.Context, q *plan.Query, stats *opstats.Node) {
	watcher, ok := ctx.Value(watcherKey{}).(func(Progress))
	if !ok {
		return
	}
	progress := Progress{Stats: stats}
	plan.Walk(q.Root, func(n plan.Node) {
		if scan, ok := n.(*plan.Scan); ok {
			progress.Rows += scan.Table.Rows()
		}
	})
	watcher(progress)
}
