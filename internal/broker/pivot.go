package broker

import (
	"github.com/spillway-db/spillway/internal/optimize"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/types"
)

// runner is a statement's catalog that also runs the queries by which a PIVOT learns its columns.
type runner struct {
	*resolver
	s *statement
}

// EachValue runs q under the statement's context and options, but for those that shape the client's result.
func (r runner) EachValue(q *plan.Query, visit func(types.Value) error) error {
	if _, err := optimize.Query(q); err != nil {
		return err
	}
	opts := r.s.opts
	opts.Cursor, opts.RowsLimit = false, 0
	source, _, err := r.s.server.Start(r.s.ctx, q, opts, 0)
	if err != nil {
		return err
	}
	rows := result.Result{Source: source}
	defer rows.End(nil)
	for b := rows.Next(r.s.ctx); b != nil; b = rows.Next(r.s.ctx) {
		for i := range b.Rows {
			if err := visit(b.Cols[0].Value(i)); err != nil {
				return err
			}
		}
	}
	return rows.Err()
}
