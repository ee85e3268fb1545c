package bind

import (
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// unnestCall binds UNNEST in a select list. Calls that nest equally deep advance together.
func (f *frame) unnestCall(call *sql.Call) expr.Expr {
	f.allow(unnests, call.Pos())
	if call.Named != nil {
		f.unsupported(call.Named[0].Name.Pos, "UNNEST with options")
	}
	if len(call.Args) != 1 {
		f.invalid(call.Pos(), "UNNEST in a select list takes one array")
	}
	blk, array := f.block, f.unnestArg(call.Args[0])
	key := "unnest " + expr.Key(array)
	if c := blk.known[key]; c != nil {
		return c
	}
	depth := blk.unnestDepth(expr.Columns(array), map[*expr.Column]bool{})
	if depth == len(blk.unnests) {
		blk.unnests = append(blk.unnests, new(plan.Unnest))
	}
	c := f.ids.NewColumn("unnest", array.Type().Item(0))
	blk.unnests[depth].Arrays = append(blk.unnests[depth].Arrays, plan.Define{Column: c, Expr: array})
	put(&blk.known, key, c)
	put(&blk.kinds, c, unnests|blk.kindOf(expr.Columns(array)))
	put(&blk.depths, c, depth+1)
	return c
}

// unnestDepth returns how many levels of UNNEST the columns depend on.
func (b *block) unnestDepth(columns []*expr.Column, seen map[*expr.Column]bool) (depth int) {
	for _, c := range columns {
		if d := b.deferred[c]; d != nil && !seen[c] {
			seen[c] = true
			depth = max(depth, b.unnestDepth(d.needs(), seen))
		}
		depth = max(depth, b.depths[c])
	}
	return depth
}

func (f *frame) unnestArg(e sql.Expr) expr.Expr {
	array := f.expr(e)
	switch array.Type().Kind {
	case types.KindNull:
		return expr.Null(types.Array(types.Null))
	case types.KindStruct:
		f.fail(e.Pos(), fault.Unsupported, "UNNEST of a STRUCT is not supported; select its fields with name.*")
	}
	f.elementType(array, "UNNEST", e.Pos())
	return array
}

func (b *block) placeUnnests(node plan.Node) plan.Node {
	for _, u := range b.unnests {
		for _, d := range u.Arrays {
			node = b.place(node, d.Expr)
		}
		u.Input, node = node, u
	}
	return node
}

// unnested is a table with a column of each array's elements.
func (f *frame) unnested(name string, arrays []expr.Expr, ordinality bool) relation {
	node := &plan.Unnest{Input: f.block.place(oneRow(), arrays...)}
	rel := relation{node: node}
	for _, array := range arrays {
		c := f.ids.NewColumn(name, array.Type().Item(0))
		node.Arrays, rel.columns = append(node.Arrays, plan.Define{Column: c, Expr: array}), append(rel.columns, c)
	}
	if ordinality {
		node.Ordinality = f.ids.NewColumn("ordinality", types.Long)
		rel.columns = append(rel.columns, node.Ordinality)
	}
	rel.names = columnNames(rel.columns)
	return rel
}

func columnNames(columns []*expr.Column) []string {
	return mapped(columns, func(c *expr.Column) string { return c.Name })
}
