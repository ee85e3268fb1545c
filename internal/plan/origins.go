package plan

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
)

// Origins calls visit for each Scan and Receive that the value of e comes from,
// wherever dropping a row there only drops rows of *n that have its value.
func Origins(n *Node, e expr.Expr, visit func(leaf *Node, column *expr.Column)) {
	column, ok := e.(*expr.Column)
	if !ok {
		return
	}
	is := func(c *expr.Column) bool { return c.ID == column.ID }
	through := func(input *Node, defines []Define) {
		if at := slices.IndexFunc(defines, func(d Define) bool { return is(d.Column) }); at >= 0 {
			Origins(input, defines[at].Expr, visit)
		}
	}
	switch node := (*n).(type) {
	case *Scan, *Receive:
		if slices.ContainsFunc(node.Columns(), is) {
			visit(n, column)
		}
	case *Filter, *Unnest:
		Origins(node.Inputs()[0], e, visit)
	case *With:
		Origins(&node.Body, e, visit)
	case *Sort:
		if node.Limit == NoLimit {
			Origins(&node.Input, e, visit)
		}
	case *Project:
		through(&node.Input, node.Defines)
	case *Aggregate:
		if node.Sets == nil {
			through(&node.Input, node.Keys)
		}
	case *Window:
		if slices.ContainsFunc(node.PartitionBy, func(key expr.Expr) bool { return expr.Equal(key, e) }) {
			Origins(&node.Input, e, visit)
		}
	case *SetOp:
		if at := slices.IndexFunc(node.Output, is); at >= 0 {
			for i := range node.Branches {
				Origins(&node.Branches[i].Input, node.Branches[i].Columns[at], visit)
			}
		}
	case *Join:
		originsInJoin(node, column, visit)
	}
}

// originsInJoin also returns the columns that the keys of n, and of the joins directly below it, make equal to column.
func originsInJoin(n *Join, column *expr.Column, visit func(*Node, *expr.Column)) (equal []*expr.Column) {
	side, other := &n.Left, &n.Right
	switch inLeft := provides(n.Left, column); {
	case n.AsOf != nil:
		return []*expr.Column{column}
	case inLeft && n.Kind != Right && n.Kind != Full:
	case !inLeft && slices.Contains([]JoinKind{Inner, Right, RightSemi, RightAnti}, n.Kind):
		side, other = other, side
	default:
		return []*expr.Column{column}
	}
	follow := func(input *Node, c *expr.Column) {
		if join, ok := (*input).(*Join); ok {
			equal = append(equal, originsInJoin(join, c, visit)...)
			return
		}
		Origins(input, c, visit)
		equal = append(equal, c)
	}
	isEqual := func(e expr.Expr) bool {
		c, ok := e.(*expr.Column)
		return ok && slices.ContainsFunc(equal, func(known *expr.Column) bool { return known.ID == c.ID })
	}
	follow(side, column)
	// A row of the other side that has an unwanted key could only match unwanted rows.
	for _, condition := range n.On {
		if c, ok := condition.(*expr.Compare); ok && c.Op == expr.Eq && (n.Kind == Inner || n.Kind == Semi || n.Kind == RightSemi) {
			for _, pair := range [][2]expr.Expr{{c.Left, c.Right}, {c.Right, c.Left}} {
				if key, ok := pair[1].(*expr.Column); ok && isEqual(pair[0]) && !isEqual(key) && provides(*other, key) {
					follow(other, key)
				}
			}
		}
	}
	return equal
}

// provides reports whether e is one of the columns of n.
func provides(n Node, e expr.Expr) bool {
	return slices.ContainsFunc(n.Columns(), func(c *expr.Column) bool { return expr.Equal(c, e) })
}
