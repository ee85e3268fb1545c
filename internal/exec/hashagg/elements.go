package hashagg

import (
	"slices"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/exec/stream"
	"github.com/spillway-db/spillway/internal/runs"
	"github.com/spillway-db/spillway/internal/vector"
)

// withElementColumns returns a as if its input had one more column for the elements
// of each array that a call unnests, and the columns of those arrays.
func withElementColumns(a *Aggregate) (elementwise *Aggregate, arrays []int) {
	elementwise = new(*a)
	elementwise.Calls = slices.Clone(a.Calls)
	for c := range elementwise.Calls {
		call := &elementwise.Calls[c]
		if !call.Unnests {
			continue
		}
		element := len(a.Types) + place(&arrays, call.Args[0])
		if call.Args = []int{element}; call.DistinctOn != nil {
			call.DistinctOn = call.Args
		}
		if call.Order != nil {
			call.Order = []runs.Key{{Column: element}}
		}
	}
	elementwise.Types = slices.Clone(a.Types)
	for _, array := range arrays {
		elementwise.Types = append(elementwise.Types, a.Types[array].Item(0))
	}
	return elementwise, arrays
}

// unnesting returns the way into an inlet, which is through an unnest if the inlet takes elements.
func (r *run) unnesting(in *inlet, arrays []int) exec.PushFunc {
	width := len(r.Types)
	at := slices.IndexFunc(in.columns, func(column int) bool { return column >= width })
	if at < 0 || len(arrays) == 0 {
		return in.push
	}
	unnest := &stream.Unnest{Types: r.Types, Keep: exec.FirstColumns(width), Arrays: []int{arrays[in.columns[at]-width]}}
	in.columns[at] = width
	task := in.folder.Task
	return unnest.Open(task, exec.PushFunc(func(b *vector.Batch) error {
		if err := in.push(b); err != nil {
			return err
		}
		return task.Check()
	})).Push
}
