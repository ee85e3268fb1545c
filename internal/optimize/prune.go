package optimize

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
)

// pruneColumns removes every column, call and join whose result nothing uses.
func (o *optimizer) pruneColumns(root plan.Node) plan.Node {
	p := pruner{needed: setOf(o.Output...), readers: map[*plan.Shared][]*plan.SharedScan{}}
	return p.prune(root)
}

// pruner goes down the plan. A column is only used above the node that defines
// it, so one growing set of needed columns serves the whole walk.
type pruner struct {
	needed  columnSet
	readers map[*plan.Shared][]*plan.SharedScan
}

func (p pruner) needs(c *expr.Column) bool { return p.needed[c.ID] }

// places returns where in columns the needed ones are.
func (p pruner) places(columns []*expr.Column) []int {
	var places []int
	for i, c := range columns {
		if p.needs(c) {
			places = append(places, i)
		}
	}
	return places
}

func pick[T any](items []T, places []int) []T {
	picked := make([]T, len(places))
	for i, place := range places {
		picked[i] = items[place]
	}
	return picked
}

func (p pruner) prune(n plan.Node) plan.Node {
	if with, ok := n.(*plan.With); ok {
		return p.pruneWith(with)
	}
	if replacement := p.trim(n); replacement != nil {
		return p.prune(replacement)
	}
	p.needed.add(expr.Columns(plan.Exprs(n)...)...)
	for _, b := range plan.Branches(n) {
		p.needed.add(b.Columns...)
	}
	switch n := n.(type) {
	case *plan.Scan:
		places := p.places(n.Read)
		n.Fields, n.Read = pick(n.Fields, places), pick(n.Read, places)
	case *plan.Window:
		n.Input = p.narrow(n.Input)
	case *plan.Unnest:
		n.Input = p.narrow(n.Input)
	default:
		for _, input := range n.Inputs() {
			*input = p.prune(*input)
		}
	}
	return n
}

// narrow prunes the input of a node that stores or repeats every column that it is given.
func (p pruner) narrow(n plan.Node) plan.Node {
	wanted := keep(n.Columns(), p.needs)
	if n = p.prune(n); len(n.Columns()) > len(wanted) {
		return &plan.Project{Input: n, Defines: passThrough(wanted)}
	}
	return n
}

// trim drops what n defines in vain. If that is all n does, it returns the node to use instead.
func (p pruner) trim(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Scan:
		n.Output = keep(n.Output, p.needs)
	case *plan.SharedScan:
		places := p.places(n.Output)
		n.Fields, n.Output = pick(n.Fields, places), pick(n.Output, places)
		p.readers[n.Shared] = append(p.readers[n.Shared], n)
	case *plan.Values:
		if places := p.places(n.Output); len(places) < len(n.Output) {
			rows := make([][]expr.Expr, len(n.Rows))
			for i, row := range n.Rows {
				rows[i] = pick(row, places)
			}
			n.Output, n.Rows = pick(n.Output, places), rows
		}
	case *plan.SetOp:
		places := p.places(n.Output)
		n.Output = pick(n.Output, places)
		for _, b := range plan.Branches(n) {
			b.Columns = pick(b.Columns, places)
		}
	case *plan.Project:
		n.Defines = keep(n.Defines, func(d plan.Define) bool { return p.needs(d.Column) })
	case *plan.Aggregate:
		n.Calls = keep(n.Calls, func(c plan.AggregateCall) bool { return p.needs(c.Column) })
		if isGlobal(n) && len(n.Calls) == 0 && n.SetColumn == nil {
			return oneRow()
		}
	case *plan.Window:
		n.Calls = keep(n.Calls, func(c plan.WindowCall) bool { return p.needs(c.Column) })
		if len(n.Calls) == 0 {
			return n.Input
		}
	case *plan.Unnest:
		if n.Ordinality != nil && !p.needs(n.Ordinality) {
			n.Ordinality = nil
		}
	case *plan.Join:
		if n.Kind == plan.Mark && !p.needs(n.Mark) ||
			n.Kind == plan.Left && !slices.ContainsFunc(n.Right.Columns(), p.needs) && matchesOnce(n) {
			return n.Left
		}
	}
	return nil
}

func (p pruner) pruneWith(with *plan.With) plan.Node {
	with.Body = p.prune(with.Body)
	readers := p.readers[with.Shared]
	if len(readers) == 0 {
		return with.Body
	}
	var used []int
	for _, r := range readers {
		used = append(used, r.Fields...)
	}
	slices.Sort(used)
	used = slices.Compact(used)
	for _, r := range readers {
		for i, field := range r.Fields {
			r.Fields[i], _ = slices.BinarySearch(used, field)
		}
	}
	with.Definition.Columns = pick(with.Definition.Columns, used)
	p.needed.add(with.Definition.Columns...)
	with.Definition.Input = p.prune(with.Definition.Input)
	return with
}

// filterInScans hands each scan the conditions just above it. Until this pass no scan has any.
func (o *optimizer) filterInScans(root plan.Node) plan.Node {
	return bottomUp(root, func(n plan.Node) plan.Node {
		if f, ok := n.(*plan.Filter); ok {
			if scan, ok := f.Input.(*plan.Scan); ok {
				scan.Filters = slices.Concat(scan.Filters, f.Conditions)
				return scan
			}
		}
		return n
	})
}
