package querygen

import (
	"fmt"
	"slices"
	"strings"
)

// subqueryPairs caps the product of a subquery's rows and its outer rows.
const subqueryPairs = 30_000

// subquery returns the context of a subquery that is evaluated for each row of outer.
func (c context) subquery(outer relation) context {
	return context{rows: min(c.rows, subqueryPairs/max(outer.rows, 1)), depth: c.depth - 1}
}

// subquery returns a condition on a subquery, or its value if scalar is set.
func (g *Generator) subquery(c context, outer scope, scalar bool) expr {
	input := g.from(c)
	choice := g.between(0, 5)
	exists := !scalar && choice <= 1
	body := "FROM " + input.sql + g.subqueryWhere(c, input, outer, exists && g.chance(90) || g.chance(55))
	switch {
	case scalar:
		return g.scalarSubquery(input, body)
	case exists:
		g.use(Exists)
		return boolExpr("(%sEXISTS (SELECT 1 %s))", pick(g, "", "NOT "), body)
	case choice == 2:
		return g.test(outer, g.scalarSubquery(input, body))
	}
	l, r := g.pair(outer, input.columns)
	var operator string
	switch choice {
	case 3:
		g.use(InSubquery)
		operator = "IN"
	case 4:
		g.use(NotInSubquery)
		operator = "NOT IN"
	default:
		g.use(AnyAll)
		operator = pick(g, comparisons...) + pick(g, " ANY", " ALL")
	}
	if g.chance(15) {
		g.use(GroupBy)
		body += " GROUP BY " + r.sql
	}
	return boolExpr("(%s %s (SELECT %s %s))", l, operator, r, body)
}

func (g *Generator) subqueryWhere(c context, input relation, outer scope, correlated bool) string {
	var conditions []string
	visible := input.columns
	if correlated {
		g.use(Correlated)
		conditions = append(conditions, g.link(input.columns, outer).sql)
		visible = slices.Concat(visible, outer)
	}
	if g.chance(35) {
		conditions = append(conditions, g.predicate(visible).sql)
	}
	if c.depth > 0 && g.chance(25) {
		g.use(NestedSubquery)
		conditions = append(conditions, g.subquery(context{rows: 15, depth: c.depth - 1}, visible, false).sql)
	}
	if len(conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(conditions, pick(g, " AND ", " AND ", " OR "))
}

// scalarSubquery returns a subquery of at most one row.
func (g *Generator) scalarSubquery(input relation, body string) expr {
	g.use(ScalarSubquery)
	if g.chance(25) {
		e := g.value(input.columns)
		order := g.sortKeys(append(g.values(input.columns, 0, 1), e))
		g.use(Limit)
		return e.with("(SELECT %s %s ORDER BY %s LIMIT 1)", e, body, order)
	}
	a := aggregator{Generator: g, input: input}
	e := a.reusableCall()
	if g.chance(10) {
		g.use(Having)
		body += fmt.Sprintf(" HAVING count(*) > %d", g.between(0, 2))
	}
	return e.with("(SELECT %s %s)", e, body)
}
