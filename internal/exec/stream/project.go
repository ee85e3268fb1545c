// Package stream holds the operators that keep no rows beyond a batch, or keep them only in a spool.
package stream

import (
	"errors"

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
		return newEvaluator(t, p.Columns, next, func(mem *memory.Account) evalFunc {
			return expr.NewProgram(p.Exprs, p.Columns, mem).Eval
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
		return newEvaluator(t, f.Columns, next, func(mem *memory.Account) evalFunc {
			predicate, kept := expr.NewPredicate(f.Conditions, f.Columns, mem), vector.NewBatch(expr.TypesOf(f.Columns), mem)
			return func(b *vector.Batch) (*vector.Batch, error) {
				sel, err := predicate.Select(b)
				if err != nil || len(sel) == b.Rows {
					return b, err
				}
				return kept.Select(b, sel), nil
			}
		}), nil
	}}, out)
}

type evalFunc func(b *vector.Batch) (*vector.Batch, error)

// evaluatorBytes is what evaluating a batch may take before fewer rows are tried.
const evaluatorBytes = 4 * vector.MaxBytes

// evaluator evaluates expressions over batches. Nobody can tell beforehand how
// large their values are, so it works under a ceiling, and on reaching that
// starts again with fewer rows at a time. Only a single row may pass it.
type evaluator struct {
	task    *exec.Task
	next    exec.Consumer
	compile func(mem *memory.Account) evalFunc
	mem     *memory.Account
	eval    evalFunc
	step    int
	part    *vector.Batch
}

func newEvaluator(t *exec.Task, input []*expr.Column, next exec.Consumer, compile func(*memory.Account) evalFunc) *evaluator {
	return &evaluator{task: t, next: next, compile: compile, step: vector.MaxRows, part: vector.NewBatch(expr.TypesOf(input), t.Mem)}
}

func (e *evaluator) Push(b *vector.Batch) error {
	for from := 0; from < b.Rows; {
		part := b
		if from > 0 || b.Rows > e.step {
			part = e.part.Slice(b, from, min(from+e.step, b.Rows))
		}
		result, err := e.try(part)
		if errors.Is(err, memory.ErrRefused) && e.step > 1 {
			e.mem.Close()
			e.eval, e.step = nil, max(part.Rows/4, 1)
			continue
		}
		if err != nil {
			return err
		}
		from += part.Rows
		if err := e.next.Push(result); err != nil {
			return err
		}
	}
	return nil
}

func (e *evaluator) try(b *vector.Batch) (result *vector.Batch, err error) {
	defer memory.Catch(&err)
	if e.eval == nil {
		e.mem = e.task.Mem.Child()
		e.eval = e.compile(e.mem)
	}
	// The ceiling is only for evaluation: those who read the result may flatten it.
	if e.step > 1 {
		e.mem.SetCeiling(max(evaluatorBytes, e.task.Budget/2))
		defer e.mem.SetCeiling(0)
	}
	return e.eval(b)
}

func (*evaluator) Finish() error { return nil }
