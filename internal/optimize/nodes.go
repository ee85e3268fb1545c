package optimize

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
)

// bottomUp replaces each node, inputs first, with what rule makes of it.
func bottomUp(n plan.Node, rule func(plan.Node) plan.Node) plan.Node {
	for _, input := range n.Inputs() {
		*input = bottomUp(*input, rule)
	}
	return rule(n)
}

func anyNode(n plan.Node, test func(plan.Node) bool) bool {
	return test(n) || slices.ContainsFunc(n.Inputs(), func(input *plan.Node) bool { return anyNode(*input, test) })
}

func filter(n plan.Node, conditions []expr.Expr) plan.Node {
	if len(conditions) == 0 {
		return n
	}
	return &plan.Filter{Input: n, Conditions: conditions}
}

func passThrough(columns []*expr.Column) []plan.Define {
	defines := make([]plan.Define, len(columns))
	for i, c := range columns {
		defines[i] = plan.Define{Column: c, Expr: c}
	}
	return defines
}

// extend adds columns to those of n. Definitions that pass a column through add nothing.
func extend(n plan.Node, defines ...plan.Define) plan.Node {
	defines = keep(defines, func(d plan.Define) bool { return !d.PassesThrough() })
	if len(defines) == 0 {
		return n
	}
	return &plan.Project{Input: n, Defines: append(passThrough(n.Columns()), defines...)}
}

// withNulls adds columns that are always NULL.
func withNulls(n plan.Node, columns []*expr.Column) plan.Node {
	return extend(n, nullDefines(columns)...)
}

func nullDefines(columns []*expr.Column) []plan.Define {
	defines := make([]plan.Define, len(columns))
	for i, c := range columns {
		defines[i] = plan.Define{Column: c, Expr: expr.Null(c.Of)}
	}
	return defines
}

// assign defines each of columns as the one at its place in from.
func assign(columns, from []*expr.Column) []plan.Define {
	defines := make([]plan.Define, len(columns))
	for i, c := range columns {
		defines[i] = plan.Define{Column: c, Expr: from[i]}
	}
	return defines
}

func oneRow() plan.Node { return &plan.Values{Rows: [][]expr.Expr{{}}} }

func noRows(like plan.Node) plan.Node { return &plan.Values{Output: like.Columns()} }

func isEmpty(n plan.Node) bool {
	v, ok := n.(*plan.Values)
	return ok && len(v.Rows) == 0
}

// asInner returns n if it is an inner join whose inputs and conditions can move freely.
func asInner(n plan.Node) (*plan.Join, bool) {
	j, ok := n.(*plan.Join)
	return j, ok && j.Kind == plan.Inner && !j.Lateral && j.AsOf == nil && !anyVolatile(j.On)
}

func isGlobal(a *plan.Aggregate) bool { return len(a.Keys) == 0 && a.Sets == nil }

// hasGrandTotal reports whether a outputs a row even when its input has none.
func hasGrandTotal(a *plan.Aggregate) bool {
	return isGlobal(a) || slices.ContainsFunc(a.Sets, func(set []int) bool { return len(set) == 0 })
}

// clone copies the branch's plan, with new columns for all that it defines.
func (o *optimizer) clone(b plan.Branch) plan.Branch {
	c := cloner{o, substitution{}, map[*plan.Shared]*plan.Shared{}}
	copied := plan.Branch{Input: c.clone(b.Input)}
	for _, column := range b.Columns {
		copied.Columns = append(copied.Columns, c.columns.column(column))
	}
	return copied
}

type cloner struct {
	*optimizer
	columns substitution
	shared  map[*plan.Shared]*plan.Shared
}

func (c cloner) clone(n plan.Node) plan.Node {
	n = plan.Copy(n)
	renew := func(s **plan.Shared) {
		c.shared[*s] = new(**s)
		*s = c.shared[*s]
	}
	switch n := n.(type) {
	case *plan.With:
		renew(&n.Shared)
	case *plan.Recursive:
		renew(&n.Shared)
	case *plan.SharedScan:
		if s := c.shared[n.Shared]; s != nil {
			n.Shared = s
		}
	}
	for _, input := range n.Inputs() {
		*input = c.clone(*input)
	}
	plan.MapColumns(n, func(column *expr.Column) *expr.Column {
		if c.columns[column.ID] == nil {
			c.columns[column.ID] = c.twin(column)
		}
		return c.columns.column(column)
	})
	plan.MapExprs(n, c.columns.apply)
	return n
}
