package querygen

import (
	"fmt"
	"slices"
)

// joinGrowth is how far a join's worst case may pass the rows of its context.
// Conditions usually keep far fewer.
const joinGrowth = 6

// join returns a chain of joins.
func (g *Generator) join(c context) relation {
	left := g.source(context{rows: pick(g, c.rows, min(c.rows, 80)), depth: c.depth})
	for range pick(g, 1, 1, 1, 2, 2, 3) {
		room := context{rows: c.rows * joinGrowth / max(left.rows, 1), depth: c.depth - 1}
		switch choice := g.between(0, 11); {
		case choice == 0:
			left = g.asofJoin(c, left)
		case choice == 1:
			left = g.semiJoin(c, left)
		case choice <= 3 || room.rows < 2:
			left = g.lookupJoin(c, left)
		case choice == 4 && left.base:
			left = g.usingJoin(left, g.view(room.rows))
		case choice == 5:
			left = g.lateralJoin(room, left)
		case choice == 6:
			g.use(CrossJoin)
			left = combine(left, "CROSS JOIN", g.source(room), "")
		default:
			right := g.source(room)
			left = combine(left, g.joinType(), right, " ON "+g.joinCondition(left, right))
		}
	}
	return left
}

func combine(left relation, joinType string, right relation, condition string) relation {
	joined := relation{
		sql:     fmt.Sprintf("%s %s %s%s", left.sql, joinType, right.sql, condition),
		columns: slices.Concat(left.columns, right.columns),
		rows:    max(left.rows*right.rows, left.rows+right.rows),
	}
	// A full join can pad both sides to the same row of NULLs.
	if left.key != nil && right.key != nil && (joinType != "FULL JOIN" || left.base && right.base) {
		joined.key = slices.Concat(left.key, right.key)
	}
	return joined
}

func (g *Generator) joinType() string {
	switch g.between(0, 5) {
	case 0:
		g.use(FullJoin)
		return "FULL JOIN"
	case 1, 2, 3:
		g.use(OuterJoin)
		return pick(g, "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN")
	default:
		g.use(InnerJoin)
		return "JOIN"
	}
}

func (g *Generator) joinCondition(left, right relation) string {
	l, r := g.pair(left.columns, right.columns)
	switch g.between(0, 9) {
	case 0:
		g.use(NonEquiJoin)
		return fmt.Sprintf("%s %s %s%s", l, pick(g, "<", "<=", ">", ">=", "<>"), r, g.residual(left, right))
	case 1:
		g.use(NonEquiJoin)
		return fmt.Sprintf("%s = %s OR %s", l, r, g.link(left.columns, right.columns))
	case 2:
		return fmt.Sprintf("%s IS NOT DISTINCT FROM %s%s", l, r, g.residual(left, right))
	default:
		return fmt.Sprintf("%s = %s%s", l, r, g.residual(left, right))
	}
}

// link returns a comparison between two scopes.
func (g *Generator) link(left, right scope) expr {
	l, r := g.pair(left, right)
	return boolExpr("(%s %s %s)", l, pick(g, "=", "=", pick(g, comparisons...), pick(g, comparisons...)), r)
}

// residual returns a further condition for a join, or nothing.
func (g *Generator) residual(left, right relation) string {
	if !g.chance(35) {
		return ""
	}
	g.use(JoinResidual)
	if g.chance(50) {
		return " AND " + g.link(left.columns, right.columns).sql
	}
	return " AND " + g.predicate(slices.Concat(left.columns, right.columns)).sql
}

// lookupJoin matches on a view's key, so both sides may be large.
func (g *Generator) lookupJoin(c context, left relation) relation {
	right := g.view(c.rows)
	condition := fmt.Sprintf(" ON %s = %s%s", g.valueWhere(left.columns, isInteger), right.key[0], g.residual(left, right))
	joined := combine(left, g.joinType(), right, condition)
	joined.rows = left.rows + right.rows
	return joined
}

func (g *Generator) semiJoin(c context, left relation) relation {
	g.use(SemiJoin)
	right := g.source(c.subquery(left))
	left.sql += fmt.Sprintf(" %s JOIN %s ON %s", pick(g, "SEMI", "ANTI"), right.sql, g.joinCondition(left, right))
	left.base = false
	return left
}

// asofJoin takes a view's key as the time, so that the nearest row is unique.
func (g *Generator) asofJoin(c context, left relation) relation {
	g.use(AsofJoin)
	right, condition := g.view(c.rows), " ON "
	if g.chance(65) {
		l, r := g.pair(left.columns, right.columns)
		condition += fmt.Sprintf("%s = %s AND ", l, r)
	}
	condition += fmt.Sprintf("%s %s %s", g.valueWhere(left.columns, ofKind(intKind)), pick(g, ">=", ">", "<=", "<"), right.key[0])
	joined := combine(left, pick(g, "ASOF JOIN", "ASOF LEFT JOIN"), right, condition)
	joined.rows, joined.key = left.rows, left.key
	return joined
}

// usingJoin joins two views. It returns a derived table, because a later join
// would make the bare names of the merged columns ambiguous.
func (g *Generator) usingJoin(left, right relation) relation {
	g.use(UsingJoin)
	var merged []expr
	for _, position := range g.random.Perm(len(left.columns))[:pick(g, 1, 1, 2)] {
		if e := g.tables[0].columns[position]; e.kind.scalar() {
			merged = append(merged, g.note(e.or(left.columns[position]).or(right.columns[position])))
		}
	}
	if merged == nil {
		merged = g.tables[0].columns[1:2]
	}
	joined := combine(left, g.joinType(), right, " USING ("+list(merged)+")")
	items := slices.Concat(joined.key, merged, g.values(joined.columns, 2, 4))
	return g.derive(block{items: items, keyItems: len(joined.key), body: "FROM " + joined.sql, rows: joined.rows})
}

func (g *Generator) lateralJoin(c context, left relation) relation {
	g.use(LateralJoin)
	input := g.view(c.rows)
	b := block{body: fmt.Sprintf("FROM %s WHERE %s", input.sql, g.link(input.columns, left.columns)), rows: input.rows}
	if g.chance(40) {
		a := aggregator{Generator: g, input: input}
		b.items, b.rows = []expr{a.reusableCall(), a.reusableCall()}, 1
	} else {
		b.items = g.values(input.columns, 1, 3)
		if g.chance(50) {
			g.orderBy(&b, true)
		}
	}
	if g.chance(50) {
		return combine(left, "CROSS JOIN LATERAL", g.derive(b), "")
	}
	return combine(left, "LEFT JOIN LATERAL", g.derive(b), " ON TRUE")
}
