package server

import (
	"context"

	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/plan"
)

// watch shows a stage that is starting to whoever watches ctx.
func watch(ctx context.Context, q *plan.Query, stats *opstats.Node) {
	w := opstats.WatchOf(ctx)
	if w == nil {
		return
	}
	progress := opstats.Progress{Stats: stats}
	plan.Walk(q.Root, func(n plan.Node) {
		if scan, ok := n.(*plan.Scan); ok {
			progress.Rows += scan.Table.Rows()
		}
	})
	w.Show(progress)
}
