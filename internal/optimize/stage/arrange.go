package stage

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
)

// receivesOf returns the Receives of a stage, in the order in which they are read.
func receivesOf(n plan.Node) (found []*plan.Receive) {
	if receive, ok := n.(*plan.Receive); ok {
		return []*plan.Receive{receive}
	}
	inputs := n.Inputs()
	if _, ok := n.(*plan.Join); ok {
		slices.Reverse(inputs)
	}
	for _, input := range inputs {
		found = append(found, receivesOf(*input)...)
	}
	return found
}

// runningOrder numbers the stages that lead to last, and returns each after those that it reads.
func runningOrder(last *plan.Stage) (stages []*plan.Stage) {
	seen := map[*plan.Stage]bool{}
	var visit func(s *plan.Stage)
	visit = func(s *plan.Stage) {
		if seen[s] {
			return
		}
		s.ID, seen[s] = len(seen), true
		for _, receive := range receivesOf(s.Root) {
			visit(receive.From)
		}
		stages = append(stages, s)
	}
	visit(last)
	return stages
}

// dropUnread keeps each stage from sending the columns that no later one uses.
func dropUnread(stages []*plan.Stage) {
	readers := map[*plan.Stage][]*plan.Receive{}
	for i, s := range slices.Backward(stages) {
		if i < len(stages)-1 {
			narrow(s, readers[s])
		}
		used := usedBy(s)
		for _, receive := range receivesOf(s.Root) {
			fields, output := receive.Fields, receive.Output
			receive.Fields, receive.Output = nil, nil
			for i, column := range output {
				if used[column.ID] {
					receive.Fields, receive.Output = append(receive.Fields, fields[i]), append(receive.Output, column)
				}
			}
			readers[receive.From] = append(readers[receive.From], receive)
		}
	}
}

func narrow(s *plan.Stage, readers []*plan.Receive) {
	var output []*expr.Column
	for _, receive := range readers {
		for i, field := range receive.Fields {
			output = with(output, s.Output[field])
			receive.Fields[i] = placeOf(output, s.Output[field])
		}
	}
	for _, key := range s.Order {
		output = with(output, key.Expr.(*expr.Column))
	}
	s.Output = output
}

func usedBy(s *plan.Stage) map[expr.ColumnID]bool {
	used := map[expr.ColumnID]bool{}
	add := func(columns []*expr.Column) {
		for _, c := range columns {
			used[c.ID] = true
		}
	}
	add(s.Output)
	add(expr.Columns(s.Keys...))
	plan.Walk(s.Root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Project: // Parents come first, so what is not used by now never is.
			n.Defines = slices.DeleteFunc(slices.Clone(n.Defines), func(d plan.Define) bool { return !used[d.Column.ID] })
		case *plan.Aggregate:
			add(n.States)
		}
		add(expr.Columns(plan.Exprs(n)...))
		for _, branch := range plan.Branches(n) {
			add(branch.Columns)
		}
	})
	return used
}
