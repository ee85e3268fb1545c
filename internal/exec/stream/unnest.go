package stream

import (
	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Unnest repeats each row for the elements of its longest array. It outputs the
// columns Keep, an element of each of Arrays, and the elements' position from one.
type Unnest struct {
	Input  exec.Node
	Types  []types.Type // Of the input.
	Keep   []int
	Arrays []int
	Stats  *opstats.Node
}

// Run implements exec.Node.
func (u *Unnest) Run(q *exec.Query, out *exec.Pipe) error {
	return q.Feed(u.Input, exec.Step{Stats: u.Stats, Open: func(t *exec.Task, next exec.Consumer) (exec.Consumer, error) {
		return u.Open(t, next), nil
	}}, out)
}

// Open returns one worker's consumer, which needs no Finish.
func (u *Unnest) Open(t *exec.Task, next exec.Consumer) exec.Consumer {
	var columns []types.Type
	for _, c := range u.Keep {
		columns = append(columns, u.Types[c])
	}
	for _, c := range u.Arrays {
		columns = append(columns, u.Types[c].Item(0))
	}
	return &unnester{Unnest: u, task: t, next: next, out: vector.NewBatch(append(columns, types.Long), t.Mem)}
}

type unnester struct {
	*Unnest
	task *exec.Task
	next exec.Consumer
	out  *vector.Batch
	sel  memory.Buffer[uint32]
}

func (u *unnester) Push(b *vector.Batch) error {
	sel, ordinals := u.sel.Resize(u.task.Mem, u.task.BatchRows)[:0], u.start()
	for row := range b.Rows {
		count := 0
		for _, c := range u.Arrays {
			count = max(count, types.Items(b.Cols[c].Raw(row)).Len())
		}
		for item := range count {
			ordinals[len(sel)] = int64(item + 1)
			if sel = append(sel, uint32(row)); len(sel) == len(ordinals) {
				if err := u.emit(b, sel, ordinals); err != nil {
					return err
				}
				sel, ordinals = sel[:0], u.start()
			}
		}
	}
	return u.emit(b, sel, ordinals)
}

func (u *unnester) start() []int64 {
	ordinals := u.out.Cols[len(u.out.Cols)-1]
	ordinals.Reset(u.task.BatchRows)
	return vector.Values[int64](ordinals)
}

func (u *unnester) emit(b *vector.Batch, sel []uint32, ordinals []int64) error {
	if len(sel) == 0 {
		return nil
	}
	for i, c := range u.Keep {
		u.out.Cols[i].Select(b.Cols[c], sel)
	}
	for a, c := range u.Arrays {
		out := u.out.Cols[len(u.Keep)+a]
		out.Reset(len(sel))
		for i, row := range sel {
			items, raw, null := types.Items(b.Cols[c].Raw(int(row))), []byte(nil), true
			if item := int(ordinals[i] - 1); item < items.Len() {
				raw, null = items.At(item)
			}
			switch {
			case null:
				out.SetNull(i)
			case out.HasViews():
				vector.Values[vector.View](out)[i] = vector.Borrow(raw)
			default:
				out.SetRaw(i, raw)
			}
		}
	}
	u.out.Truncate(len(sel))
	return u.next.Push(u.out)
}

func (*unnester) Finish() error { return nil }
