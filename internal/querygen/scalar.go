package querygen

import "slices"

// A scope is the expressions that may be operands. It is never empty.
type scope []expr

// note records that a query uses e's type.
func (g *Generator) note(e expr) expr {
	if f := kinds[e.kind].feature; f != "" {
		g.use(f)
	}
	return e
}

func (g *Generator) literal(k kind) expr {
	return g.note(expr{sql: k.typed(pick(g, kinds[k].literals...)), kind: k, bound: literalBound})
}

// value returns an expression that reads at least one member of the scope.
func (g *Generator) value(s scope) expr {
	e := g.note(pick(g, s...))
	for range pick(g, 0, 0, 0, 1, 1, 2, 3) {
		e = g.note(g.transform(s, e))
	}
	return e
}

// valueWhere returns a value that accept takes. It must take small integers.
func (g *Generator) valueWhere(s scope, accept func(expr) bool) expr {
	if e, ok := g.tryValue(s, accept); ok {
		return e
	}
	return newExpr(intKind, 2, "CASE WHEN %s THEN 1 ELSE 2 END", g.test(s, g.note(pick(g, s...))))
}

func (g *Generator) tryValue(s scope, accept func(expr) bool) (expr, bool) {
	candidates := filter(s, accept)
	if len(candidates) == 0 {
		return expr{}, false
	}
	e := g.note(pick(g, candidates...))
	if g.chance(30) {
		if changed := g.note(g.transform(s, e)); accept(changed) {
			return changed, true
		}
	}
	return e, true
}

// operand returns a member of the scope or a literal, of kind k.
func (g *Generator) operand(s scope, k kind) expr {
	if candidates := filter(s, ofKind(k)); len(candidates) > 0 && g.chance(55) {
		return pick(g, candidates...)
	}
	return g.literal(k)
}

// transform returns an expression that has e as an operand, or e itself.
func (g *Generator) transform(s scope, e expr) expr {
	if g.chance(35) {
		return g.conditional(s, e)
	}
	switch e.kind {
	case intKind, bigintKind, doubleKind, decimalKind, wideKind:
		if g.chance(25) {
			return g.castNumber(e)
		}
		return g.arithmetic(s, e)
	case boolKind:
		return pick(g, e.with("(NOT %s)", e), newExpr(intKind, 1, "CAST(%s AS INTEGER)", e))
	case stringKind:
		return pick(g,
			e.with("(%s || %s)", e, g.operand(s, stringKind)),
			e.with("concat(%s, %s)", g.operand(s, stringKind), e),
			e.with("%s(%s)", pick(g, "upper", "lower", "trim"), e),
			e.with("substr(%s, %d, %d)", e, g.between(1, 4), pick(g, 0, 1, 2, 13)),
			e.with("replace(%s, 'a', 'xy')", e),
			newExpr(intKind, 1e8, "CAST(length(%s) AS INTEGER)", e))
	case dateKind:
		return pick(g,
			e.with("(%s %s %d)", e, pick(g, "+", "-"), g.between(1, 400)),
			newExpr(intKind, 3000, "CAST(extract(%s FROM %s) AS INTEGER)", pick(g, "year", "month", "day"), e),
			newExpr(timestampKind, 0, "CAST(%s AS TIMESTAMP)", e))
	case timestampKind:
		return pick(g,
			e.with("(%s + INTERVAL '%d' %s)", e, g.between(1, 30), pick(g, "SECOND", "HOUR", "DAY", "MONTH")),
			e.with("date_trunc('%s', %s)", pick(g, "minute", "hour"), e),
			newExpr(intKind, 3000, "CAST(extract(%s FROM %s) AS INTEGER)", pick(g, "year", "hour", "minute"), e),
			newExpr(dateKind, 0, "CAST(%s AS DATE)", e))
	case arrayKind:
		return pick(g,
			newExpr(intKind, literalBound, "(%s)[%d]", e, g.between(1, 3)),
			newExpr(intKind, literalBound, "CAST(array_length(%s, 1) AS INTEGER)", e))
	case structKind:
		return pick(g, newExpr(intKind, literalBound, "(%s).x", e), newExpr(stringKind, 0, "(%s).y", e))
	default:
		return e
	}
}

func (g *Generator) conditional(s scope, e expr) expr {
	other := g.operand(s, e.kind)
	either := e.or(other)
	switch choice := g.between(0, 5); {
	case choice == 0:
		return g.test(s, e)
	case choice == 1 && e.kind.scalar():
		return e.with("nullif(%s, %s)", e, other)
	case choice == 2 && e.kind.scalar():
		return either.with("%s(%s, %s)", pick(g, "greatest", "least"), e, other)
	case choice == 3:
		return either.with("CASE WHEN %s THEN %s ELSE %s END", g.test(s, g.note(pick(g, s...))), e, other)
	case choice == 4:
		return e.with("CASE WHEN %s THEN %s END", g.test(s, g.note(pick(g, s...))), e)
	default:
		return either.with("coalesce(%s, %s)", e, other)
	}
}

// arithmetic returns e itself where the result might overflow.
func (g *Generator) arithmetic(s scope, e expr) expr {
	other := g.operand(s, e.kind)
	result := e.or(other)
	switch choice := g.between(0, 5); {
	case choice == 0:
		return e.with(pick(g, "abs(%s)", "(- %s)"), e)
	case choice <= 2 && e.kind.integer():
		divisor := pick(g, 2, 3, 7, 100)
		e.bound = float64(divisor)
		return e.with("(%s %% %d)", e, divisor)
	case choice == 1 && e.kind == doubleKind:
		result = e.with("%s(%s)", pick(g, "floor", "ceil"), e)
		result.bound++
	case choice == 3 && e.kind.integer():
		result = result.with("(%s * %s)", e, other)
		result.bound = e.bound * other.bound
	case choice == 2 && e.kind == decimalKind:
		result = result.with("CAST(%s * %s AS DECIMAL(18, 2))", e, other)
		result.bound = e.bound*other.bound + 1
	case choice == 3:
		result = e.with("(%s * %s)", e, g.literal(intKind))
		result.bound *= literalBound
	default:
		result = result.with("(%s %s %s)", e, pick(g, "+", "-"), other)
		result.bound = e.bound + other.bound
	}
	if result.bound > kinds[e.kind].limit {
		return e
	}
	return result
}

func (g *Generator) castNumber(e expr) expr {
	if e.kind.integer() && g.chance(25) {
		return newExpr(stringKind, 0, "CAST(%s AS VARCHAR)", e)
	}
	if e.special || e.bound > 1e6 {
		return e
	}
	if e.kind == doubleKind {
		// Engines may round a half either way.
		return newExpr(intKind, e.bound+1, "CAST(floor(%s) AS INTEGER)", e)
	}
	target := pick(g, intKind, bigintKind, doubleKind, decimalKind, wideKind)
	if target == doubleKind && !e.kind.integer() {
		return e // Hundredths are not exact in binary.
	}
	return newExpr(target, e.bound+1, "CAST(%s AS %s)", e, kinds[target].typeName)
}

var comparisons = []string{"=", "<>", "<>", "<", "<=", ">", ">="}

// test returns a condition on e.
func (g *Generator) test(s scope, e expr) expr {
	not := pick(g, "", "NOT ")
	choice := g.between(0, 9)
	if choice == 0 || !e.kind.scalar() {
		return boolExpr("(%s IS %sNULL)", e, pick(g, not, "NOT "))
	}
	other := g.operand(s, e.kind)
	if e.kind == intKind && g.chance(20) {
		other = g.note(g.operand(s, pick(g, bigintKind, doubleKind, decimalKind)))
	}
	switch {
	case choice == 1:
		return boolExpr("(%s IS %sDISTINCT FROM %s)", e, not, other)
	case choice == 2:
		return boolExpr("(%s %sBETWEEN %s AND %s)", e, not, g.literal(e.kind), other)
	case choice == 3:
		items := []expr{g.literal(e.kind), g.literal(e.kind), g.literal(e.kind)}
		if g.chance(15) {
			items[1].sql = "NULL"
		}
		return boolExpr("(%s %sIN (%s))", e, not, list(items))
	case choice <= 6 && e.kind == stringKind:
		return boolExpr("(%s %sLIKE %s)", e, not, pick(g, "'a%'", "'%e%'", "'_'", "'%s'", "'%t_e%1%'"))
	case choice <= 6 && e.kind == boolKind:
		return pick(g, e, boolExpr("(%s IS %s%s)", e, not, pick(g, "TRUE", "FALSE")))
	default:
		return boolExpr("(%s %s %s)", e, pick(g, comparisons...), other)
	}
}

// predicate returns a condition that reads the scope, and leans towards being true.
func (g *Generator) predicate(s scope) expr {
	e := g.test(s, g.value(s))
	switch g.between(0, 9) {
	case 0, 1, 2, 3, 4:
		return boolExpr("(%s OR %s)", e, g.predicate(s))
	case 5:
		return boolExpr("(%s AND %s)", e, g.predicate(s))
	case 6:
		return boolExpr("(NOT %s)", e)
	default:
		return e
	}
}

// pair returns a scalar from each scope, which can be compared and are often equal.
func (g *Generator) pair(left, right scope) (l, r expr) {
	l = g.valueWhere(left, func(e expr) bool {
		return e.kind.scalar() && slices.ContainsFunc(right, ofKind(e.kind))
	})
	if twins := filter(right, func(e expr) bool { return e.kind == l.kind && e.bound == l.bound }); len(twins) > 0 && g.chance(70) {
		return l, pick(g, twins...) // Probably the same column of another table.
	}
	if l.kind.integer() {
		return l, g.valueWhere(right, isInteger)
	}
	r, _ = g.tryValue(right, ofKind(l.kind))
	return l, r
}

// values returns from lo to hi different values.
func (g *Generator) values(s scope, lo, hi int) []expr {
	var values []expr
	for range g.between(lo, hi) {
		if e := g.value(s); !slices.Contains(values, e) {
			values = append(values, e)
		}
	}
	return values
}

func (g *Generator) direction() string {
	return pick(g, "", "", " ASC", " DESC", " DESC") + pick(g, "", "", "", " NULLS FIRST", " NULLS LAST")
}

// sortKeys returns the list of an ORDER BY.
func (g *Generator) sortKeys(keys []expr) string {
	directed := make([]expr, len(keys))
	for i, key := range keys {
		directed[i].sql = key.sql + g.direction()
	}
	return list(directed)
}
