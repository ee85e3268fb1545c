package physical

import (
	"slices"

	"github.com/spillway-db/spillway/internal/exec/scan"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/scanfilter"
)

// pushDown hands filter, which is about the value of e in the rows of n, to the
// scans that the value comes from, wherever dropping a row there only drops rows
// of n that have its value. It reports whether any scan took it. n must not be built yet.
func (b *builder) pushDown(n plan.Node, e expr.Expr, filter *scanfilter.Dynamic) bool {
	column, ok := e.(*expr.Column)
	if !ok {
		return false
	}
	is := func(c *expr.Column) bool { return c.ID == column.ID }
	through := func(input plan.Node, defines []plan.Define) bool {
		at := slices.IndexFunc(defines, func(d plan.Define) bool { return is(d.Column) })
		return at >= 0 && b.pushDown(input, defines[at].Expr, filter)
	}
	switch n := n.(type) {
	case *plan.Scan:
		at := slices.IndexFunc(n.Read, is)
		if at >= 0 {
			b.dynamic[n] = append(b.dynamic[n], scan.Dynamic{Column: at, Filter: filter})
		}
		return at >= 0
	case *plan.Filter:
		return b.pushDown(n.Input, e, filter)
	case *plan.Unnest:
		return b.pushDown(n.Input, e, filter)
	case *plan.With:
		return b.pushDown(n.Body, e, filter)
	case *plan.Sort:
		return n.Limit == plan.NoLimit && b.pushDown(n.Input, e, filter)
	case *plan.Project:
		return through(n.Input, n.Defines)
	case *plan.Aggregate:
		return n.Sets == nil && through(n.Input, n.Keys)
	case *plan.Window:
		return slices.ContainsFunc(n.PartitionBy, func(key expr.Expr) bool { return expr.Equal(key, e) }) && b.pushDown(n.Input, e, filter)
	case *plan.SetOp:
		taken, at := false, slices.IndexFunc(n.Output, is)
		for _, br := range n.Branches {
			taken = at >= 0 && b.pushDown(br.Input, br.Columns[at], filter) || taken
		}
		return taken
	case *plan.Join:
		return b.pushIntoJoin(n, column, filter)
	}
	return false
}

func (b *builder) pushIntoJoin(n *plan.Join, column *expr.Column, filter *scanfilter.Dynamic) bool {
	inLeft := slices.ContainsFunc(n.Left.Columns(), func(c *expr.Column) bool { return c.ID == column.ID })
	side, other := n.Left, n.Right
	switch {
	case inLeft && n.Kind != plan.Right && n.Kind != plan.Full:
	case !inLeft && n.AsOf == nil && slices.Contains([]plan.JoinKind{plan.Inner, plan.Right, plan.RightSemi, plan.RightAnti}, n.Kind):
		side, other = other, side
	default:
		return false
	}
	taken := b.pushDown(side, column, filter)
	// A row of the other side that has an unwanted key could only match unwanted rows.
	for _, condition := range n.On {
		if c, ok := condition.(*expr.Compare); ok && c.Op == expr.Eq && (n.Kind == plan.Inner || n.Kind == plan.Semi || n.Kind == plan.RightSemi) {
			if expr.Equal(c.Left, column) {
				taken = b.pushToOwner(other, c.Right, filter) || taken
			} else if expr.Equal(c.Right, column) {
				taken = b.pushToOwner(other, c.Left, filter) || taken
			}
		}
	}
	return taken
}

// pushToOwner is pushDown, if e is one of the columns of n.
func (b *builder) pushToOwner(n plan.Node, e expr.Expr, filter *scanfilter.Dynamic) bool {
	return slices.ContainsFunc(n.Columns(), func(c *expr.Column) bool { return expr.Equal(c, e) }) && b.pushDown(n, e, filter)
}
