// Package stream holds the operators that keep no rows beyond a batch, or keep them only in a spool.
package stream

import (
	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/vector"
)

// Project outputs the values of expressions.
type Project struct {
	Input   exec.Node
	Columns []*expr.Column // Of the input.
	Exprs   []expr.Expr
	Stats   *opstats.Node
}

// Run implements exec.Node.
func (p *Project) Run(q *exec.Query, out *exec.Pipe) error {
	return q.Feed(p.Input, exec.Step{Stats: p.Stats, Open: func(t *exec.Task, next exec.Consumer) (exec.Consumer, error) {
		e := newEvaluator(t, p.Columns, func(mem *memory.Account) evalFunc[*vector.Batch] {
			return expr.NewProgram(p.Exprs, p.Columns, mem).Eval
		})
		return exec.PushFunc(func(b *vector.Batch) error {
			for from := 0; from < b.Rows; {
				result, rows, err := e.next(b, from)
				if err != nil {
					return err
				}
				e.lift()
				if err := next.Push(result); err != nil {
					return err
				}
				from += rows
			}
			return nil
		}), nil
	}}, out)
}

// Filter keeps the rows for which every condition is true.
type Filter struct {
	Input      exec.Node
	Columns    []*expr.Column // Of the input.
	Conditions []expr.Expr
	Stats      *opstats.Node
}

// Run implements exec.Node.
func (f *Filter) Run(q *exec.Query, out *exec.Pipe) error {
	return q.Feed(f.Input, exec.Step{Stats: f.Stats, Open: func(t *exec.Task, next exec.Consumer) (exec.Consumer, error) {
		predicate, kept := NewPredicate(t, f.Conditions, f.Columns), vector.NewBatch(expr.TypesOf(f.Columns), t.Mem)
		return exec.PushFunc(func(b *vector.Batch) error {
			switch sel, err := predicate.Select(b); {
			case err != nil || len(sel) == 0:
				return err
			case len(sel) < b.Rows:
				b = kept.Select(b, sel)
			}
			return next.Push(b)
		}), nil
	}}, out)
}
