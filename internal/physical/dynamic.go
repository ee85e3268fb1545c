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
// of n that have its value. It returns about how many rows those scans
// read, and so zero if none took it. n must not be built yet.
func (b *builder) pushDown(n plan.Node, e expr.Expr, filter *scanfilter.Dynamic) int64 {
	column, ok := e.(*expr.Column)
	if !ok {
		return 0
	}
	is := func(c *expr.Column) bool { return c.ID == column.ID }
	through := func(input plan.Node, defines []plan.Define) int64 {
		if at := slices.IndexFunc(defines, func(d plan.Define) bool { return is(d.Column) }); at >= 0 {
			return b.pushDown(input, defines[at].Expr, filter)
		}
		return 0
	}
	var rows int64
	switch n := n.(type) {
	case *plan.Scan:
		if at := slices.IndexFunc(n.Read, is); at >= 0 {
			b.dynamic[n] = append(b.dynamic[n], scan.Dynamic{Column: at, Filter: filter})
			return max(n.Table.Rows(), 1)
		}
	case *plan.Filter, *plan.Unnest:
		return b.pushDown(*n.Inputs()[0], e, filter)
	case *plan.With:
		return b.pushDown(n.Body, e, filter)
	case *plan.Sort:
		if n.Limit == plan.NoLimit {
			return b.pushDown(n.Input, e, filter)
		}
	case *plan.Project:
		return through(n.Input, n.Defines)
	case *plan.Aggregate:
		if n.Sets == nil {
			return through(n.Input, n.Keys)
		}
	case *plan.Window:
		if slices.ContainsFunc(n.PartitionBy, func(key expr.Expr) bool { return expr.Equal(key, e) }) {
			return b.pushDown(n.Input, e, filter)
		}
	case *plan.SetOp:
		if at := slices.IndexFunc(n.Output, is); at >= 0 {
			for _, br := range n.Branches {
				rows += b.pushDown(br.Input, br.Columns[at], filter)
			}
		}
	case *plan.Join:
		return b.pushIntoJoin(n, column, filter)
	}
	return rows
}

func (b *builder) pushIntoJoin(n *plan.Join, column *expr.Column, filter *scanfilter.Dynamic) int64 {
	side, other := n.Left, n.Right
	switch inLeft := provides(n.Left, column); {
	case n.AsOf != nil:
		return 0
	case inLeft && n.Kind != plan.Right && n.Kind != plan.Full:
	case !inLeft && slices.Contains([]plan.JoinKind{plan.Inner, plan.Right, plan.RightSemi, plan.RightAnti}, n.Kind):
		side, other = other, side
	default:
		return 0
	}
	rows := b.pushDown(side, column, filter)
	// A row of the other side that has an unwanted key could only match unwanted rows.
	for _, condition := range n.On {
		if c, ok := condition.(*expr.Compare); ok && c.Op == expr.Eq && (n.Kind == plan.Inner || n.Kind == plan.Semi || n.Kind == plan.RightSemi) {
			if expr.Equal(c.Left, column) && provides(other, c.Right) {
				rows += b.pushDown(other, c.Right, filter)
			} else if expr.Equal(c.Right, column) && provides(other, c.Left) {
				rows += b.pushDown(other, c.Left, filter)
			}
		}
	}
	return rows
}

// provides reports whether e is one of the columns of n.
func provides(n plan.Node, e expr.Expr) bool {
	return slices.ContainsFunc(n.Columns(), func(c *expr.Column) bool { return expr.Equal(c, e) })
}
