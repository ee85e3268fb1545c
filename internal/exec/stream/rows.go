package stream

import (
	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Values outputs rows of expressions that refer to no column.
func Values(columns []types.Type, rows [][]expr.Expr, stats *opstats.Node) exec.Node {
	return exec.Source{Stats: stats, Produce: func(t *exec.Task, out exec.Consumer) error {
		b := vector.NewBatch(columns, t.Mem)
		for left := rows; len(left) > 0; left = left[b.Rows:] {
			b.Reset(min(len(left), t.BatchRows))
			for i, row := range left[:b.Rows] {
				if i > 0 && b.CopiedBytes() >= vector.MaxBytes {
					b.Truncate(i)
					break
				}
				for c, e := range row {
					value, err := expr.Eval(e)
					if err != nil {
						return err
					}
					b.Cols[c].SetValue(i, value)
				}
			}
			if err := out.Push(b); err != nil {
				return err
			}
		}
		return nil
	}}
}

// Pick outputs some of its input's columns. It is no operator of its own: Stats are its input's.
type Pick struct {
	Input   exec.Node
	Columns []int
	Stats   *opstats.Node
}

// Run implements exec.Node.
func (p *Pick) Run(q *exec.Query, out *exec.Pipe) error {
	return q.Feed(p.Input, exec.Step{Stats: p.Stats, Open: func(_ *exec.Task, next exec.Consumer) (exec.Consumer, error) {
		var picked vector.Batch
		return exec.PushFunc(func(b *vector.Batch) error { return next.Push(picked.Pick(b, p.Columns)) }), nil
	}}, out)
}

// Union outputs the rows of each input in turn.
type Union struct {
	Inputs []exec.Node
	Stats  *opstats.Node
}

// Run implements exec.Node.
func (u *Union) Run(q *exec.Query, out *exec.Pipe) error {
	pass := exec.Step{Stats: u.Stats, Open: func(_ *exec.Task, next exec.Consumer) (exec.Consumer, error) {
		return exec.PushFunc(next.Push), nil
	}}
	for _, input := range u.Inputs {
		if err := q.Feed(input, pass, out); err != nil {
			return err
		}
	}
	return nil
}

// Limit skips Offset rows, outputs the next Count unless that is negative, and then stops its input.
type Limit struct {
	Input         exec.Node
	Types         []types.Type
	Offset, Count int64
	Stats         *opstats.Node
}

// Run implements exec.Node.
func (l *Limit) Run(q *exec.Query, out *exec.Pipe) error {
	skip, left := l.Offset, uint64(l.Count)
	if left == 0 {
		return nil
	}
	return q.Feed(l.Input, exec.Step{Stats: l.Stats, Order: exec.Serial, Open: func(t *exec.Task, next exec.Consumer) (exec.Consumer, error) {
		part := vector.NewBatch(l.Types, t.Mem)
		return exec.PushFunc(func(b *vector.Batch) error {
			from := int(min(skip, int64(b.Rows)))
			count := int(min(left, uint64(b.Rows-from)))
			skip, left = skip-int64(from), left-uint64(count)
			if count < b.Rows {
				b = part.Slice(b, from, from+count)
			}
			if err := next.Push(b); err != nil || left > 0 {
				return err
			}
			return exec.ErrEnough
		}), nil
	}}, out)
}

// Expand repeats its input for each grouping set. It outputs Keys, NULL where
// the set leaves one out, then the set's index, then all of its input's columns.
type Expand struct {
	Input exec.Node
	Types []types.Type // Of the input.
	Keys  []int
	Sets  [][]int // Places in Keys.
	Stats *opstats.Node
}

// Run implements exec.Node.
func (e *Expand) Run(q *exec.Query, out *exec.Pipe) error {
	return q.Feed(e.Input, exec.Step{Stats: e.Stats, Open: func(t *exec.Task, next exec.Consumer) (exec.Consumer, error) {
		index, nulls := vector.New(types.Int, t.Mem), make([]*vector.Vector, len(e.Keys))
		for k, column := range e.Keys {
			nulls[k] = vector.New(e.Types[column], t.Mem)
			nulls[k].SetConstant(types.NullOf(e.Types[column]), 1)
		}
		var expanded vector.Batch
		return exec.PushFunc(func(b *vector.Batch) error {
			for _, null := range nulls {
				null.Repeat(b.Rows)
			}
			for s, set := range e.Sets {
				index.SetConstant(types.FixedValue(types.Int, int32(s)), b.Rows)
				expanded.Cols, expanded.Rows = append(append(append(expanded.Cols[:0], nulls...), index), b.Cols...), b.Rows
				for _, k := range set {
					expanded.Cols[k] = b.Cols[e.Keys[k]]
				}
				if err := next.Push(&expanded); err != nil {
					return err
				}
			}
			return nil
		}), nil
	}}, out)
}
