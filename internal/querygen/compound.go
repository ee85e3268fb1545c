package querygen

import (
	"fmt"
	"strings"
)

// setOperation returns two or three branches under UNION, INTERSECT or EXCEPT.
func (g *Generator) setOperation(c context) block {
	c = context{rows: c.rows / 2, depth: c.depth - 1}
	input := g.from(c)
	first := block{items: g.values(input.columns, 1, pick(g, 1, 2, 3)), body: "FROM " + input.sql + g.where(c, input)}
	b := block{items: append([]expr(nil), first.items...), body: first.String(), compound: true, rows: input.rows}
	for i := range pick(g, 1, 1, 2) {
		input := g.from(c)
		branch := block{body: "FROM " + input.sql + g.where(c, input)}
		for position, item := range b.items {
			e, ok := g.tryValue(input.columns, ofKind(item.kind))
			if !ok {
				e = g.literal(item.kind)
			}
			branch.items = append(branch.items, e)
			b.items[position] = item.or(e)
		}
		if i > 0 && g.chance(50) {
			b.body = "(" + b.body + ")"
		}
		operation := pick(g, Union, Union, Intersect, Except)
		g.use(operation)
		b.body += fmt.Sprintf(" %s%s %s", strings.ToUpper(string(operation)), pick(g, "", " ALL"), branch)
		b.rows += input.rows
	}
	return b
}

// with returns a WITH clause, whose tables the rest of the statement may read.
func (g *Generator) with(c context) string {
	clause := "WITH "
	var definitions []string
	if g.chance(20) {
		clause += "RECURSIVE "
		definitions = append(definitions, g.recursiveCTE())
	}
	for range g.between(1, 2) - len(definitions) {
		b, name := g.block(c.inner()), fmt.Sprintf("w%d", len(g.ctes))
		definitions = append(definitions, fmt.Sprintf("%s AS (%s)", name, b))
		g.ctes = append(g.ctes, b.table(name))
	}
	return clause + strings.Join(definitions, ", ") + " "
}

// recursiveCTE follows the links from column k to column id, for a few steps.
func (g *Generator) recursiveCTE() string {
	g.use(RecursiveCTE)
	start, links, steps := g.view(15), g.view(80), g.between(1, 4)
	id, k := links.columns[0], links.columns[1]
	g.ctes = append(g.ctes, table{
		name:    "w0",
		columns: []expr{newExpr(intKind, literalBound, "c0"), newExpr(intKind, literalBound, "c1")},
		rows:    start.rows * (steps + 1),
	})
	return fmt.Sprintf("w0(c0, c1) AS (SELECT %s, 0 FROM %s UNION%s SELECT %s, w0.c1 + 1 FROM w0 JOIN %s ON %s = w0.c0 WHERE w0.c1 < %d)",
		start.columns[1], start.sql, pick(g, "", " ALL"), k, links.sql, id, steps)
}
