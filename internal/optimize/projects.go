package optimize

import (
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
)

// mergeProjects leaves only projections that compute something, and merges
// neighbours. A column that only renames another is replaced by it everywhere.
func (o *optimizer) mergeProjects(root plan.Node) plan.Node {
	renamed := substitution{}
	root = bottomUp(root, func(n plan.Node) plan.Node {
		if len(renamed) > 0 {
			plan.MapExprs(n, renamed.apply)
			plan.MapColumns(n, renamed.column)
		}
		switch n := n.(type) {
		case *plan.Aggregate:
			if n.Sets == nil {
				n.Keys = dropRenames(n.Keys, n.Input, renamed)
			}
		case *plan.Project:
			n.Defines = dropRenames(n.Defines, n.Input, renamed)
			if every(n.Defines, plan.Define.PassesThrough) {
				return n.Input
			}
			if inner, ok := n.Input.(*plan.Project); ok && canMerge(n, inner) {
				plan.MapExprs(n, definitions(inner.Defines).apply)
				n.Input = inner.Input
			}
		}
		return n
	})
	output := make([]*expr.Column, len(o.Output))
	for i, c := range o.Output {
		output[i] = renamed.column(c)
	}
	o.Output = output
	return root
}

// dropRenames makes definitions that copy an input's column pass it through, once.
func dropRenames(defines []plan.Define, input plan.Node, renamed substitution) []plan.Define {
	local, passed := outputOf(input), columnSet{}
	var kept []plan.Define
	for _, d := range defines {
		c, ok := d.Expr.(*expr.Column)
		if !ok || !local[c.ID] {
			kept = append(kept, d)
			continue
		}
		if !d.PassesThrough() {
			renamed[d.Column.ID] = c
		}
		if !passed[c.ID] {
			passed.add(c)
			kept = append(kept, plan.Define{Column: c, Expr: c})
		}
	}
	return kept
}

// canMerge reports whether outer can take in inner's expressions without repeating one.
func canMerge(outer, inner *plan.Project) bool {
	uses := map[expr.ColumnID]int{}
	for _, d := range outer.Defines {
		countUses(d.Expr, uses)
	}
	return every(inner.Defines, func(d plan.Define) bool {
		_, isCopy := d.Expr.(*expr.Column)
		return isCopy || isConst(d.Expr) ||
			uses[d.Column.ID] <= 1 && !expr.IsVolatile(d.Expr) && sizeOf(d.Expr) <= maxInlinedSize
	})
}

// maxInlinedSize bounds the nodes of an expression that is put in a column's place.
const maxInlinedSize = 256

func countUses(e expr.Expr, uses map[expr.ColumnID]int) {
	anyColumn(e, func(c *expr.Column) bool {
		uses[c.ID]++
		return false
	})
}
