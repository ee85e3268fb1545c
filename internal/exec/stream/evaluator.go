package stream

import (
	"errors"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/vector"
)

const (
	// evaluatorBytes is what evaluating a batch may take before fewer rows are tried.
	evaluatorBytes = 4 * vector.MaxBytes

	// retryAfter is how many parts must succeed before larger ones are tried again.
	retryAfter = 32
)

type evalFunc[R any] func(b *vector.Batch) (R, error)

// evaluator evaluates expressions over batches. Nobody can tell beforehand how
// large their values are, so it works under a ceiling, and on reaching that
// starts again with fewer rows at a time. Only a single row may pass it.
type evaluator[R any] struct {
	task      *exec.Task
	compile   func(mem *memory.Account) evalFunc[R]
	mem       *memory.Account
	eval      evalFunc[R]
	ceiling   int64
	capped    bool // The ceiling is in force.
	step      int
	successes int
	input     []*expr.Column
	part      *vector.Batch
}

func newEvaluator[R any](t *exec.Task, input []*expr.Column, compile func(*memory.Account) evalFunc[R]) *evaluator[R] {
	return &evaluator[R]{task: t, compile: compile, step: vector.MaxRows, input: input}
}

// next evaluates some rows of b, from row from on, and returns how many they were.
func (e *evaluator[R]) next(b *vector.Batch, from int) (result R, rows int, err error) {
	if e.successes++; e.successes%retryAfter == 0 {
		e.step = min(2*e.step, vector.MaxRows)
	}
	for {
		part := b
		if from > 0 || b.Rows > e.step {
			if e.part == nil {
				e.part = vector.NewBatch(expr.TypesOf(e.input), e.task.Mem)
			}
			part = e.part.Slice(b, from, min(from+e.step, b.Rows))
		}
		if result, err = e.try(part); !errors.Is(err, memory.ErrRefused) || e.step == 1 {
			return result, part.Rows, err
		}
		e.mem.Close()
		e.eval, e.step, e.successes = nil, max(part.Rows/4, 1), 0
	}
}

func (e *evaluator[R]) try(b *vector.Batch) (result R, err error) {
	defer memory.Catch(&err)
	if e.eval == nil {
		e.mem = e.task.Mem.Child()
		e.eval, e.capped = e.compile(e.mem), false
		e.ceiling = e.mem.Held() + max(evaluatorBytes, e.task.Budget/2)
	}
	if e.step > 1 && !e.capped {
		e.mem.SetCeiling(e.ceiling)
		e.capped = true
	}
	return e.eval(b)
}

// lift removes the ceiling until the next evaluation, for readers of the result who may flatten it.
func (e *evaluator[R]) lift() {
	e.mem.SetCeiling(0)
	e.capped = false
}

// Predicate is an expr.Predicate that stays within memory however large the values that it computes.
type Predicate struct {
	*evaluator[[]uint32]
	sel memory.Buffer[uint32]
}

// NewPredicate returns one worker's predicate over batches of the given columns.
func NewPredicate(t *exec.Task, conditions []expr.Expr, input []*expr.Column) *Predicate {
	return &Predicate{evaluator: newEvaluator(t, input, func(mem *memory.Account) evalFunc[[]uint32] {
		return expr.NewPredicate(conditions, input, mem).Select
	})}
}

// Select returns the rows of b for which every condition is true, lent until the next call.
func (p *Predicate) Select(b *vector.Batch) ([]uint32, error) {
	sel, done, err := p.next(b, 0)
	if done == b.Rows || err != nil {
		return sel, err
	}
	all := append(p.sel.Resize(p.task.Mem, b.Rows)[:0], sel...)
	for rows := 0; done < b.Rows; done += rows {
		if err := p.task.Check(); err != nil {
			return nil, err
		}
		if sel, rows, err = p.next(b, done); err != nil {
			return nil, err
		}
		for _, row := range sel {
			all = append(all, uint32(done)+row)
		}
	}
	return all, nil
}
