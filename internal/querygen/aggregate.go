package querygen

import (
	"fmt"
	"slices"
	"strings"
)

// statisticBound keeps the cancellation in variances far inside the tolerance of Compare.
const statisticBound = 300

// An aggregator writes the aggregate calls of one query block.
type aggregator struct {
	*Generator
	input     relation
	over      string // The OVER clause, if the calls are window functions.
	distincts int
}

// reusableCall returns an aggregate that may be an operand.
func (a *aggregator) reusableCall() expr {
	for {
		if e := a.attempt(false); e.sql != "" {
			return e
		}
	}
}

// call returns an aggregate that may be fit only for output, if final is set.
func (a *aggregator) call(final bool) expr {
	if !final {
		return a.reusableCall()
	}
	for {
		if e := a.attempt(true); e.sql != "" {
			return a.note(e)
		}
	}
}

// attempt returns the zero expr if the aggregate that it drew does not suit.
func (a *aggregator) attempt(final bool) expr {
	s, rows := a.input.columns, float64(a.input.rows)
	switch choice := a.between(0, 19); {
	case choice == 0:
		return newExpr(bigintKind, rows, "count(*)%s", a.suffix())
	case choice <= 2:
		return newExpr(bigintKind, rows, "count(%s%s)%s", a.distinct(60), a.value(s), a.suffix())
	case choice <= 5:
		return a.sum(final)
	case choice <= 7:
		e := a.value(s)
		return e.with("%s(%s)%s", pick(a.Generator, "min", "max"), e, a.suffix())
	case choice == 8:
		a.use(BoolAggregate)
		return boolExpr("%s(%s)%s", pick(a.Generator, "bool_and", "bool_or"), a.predicate(s), a.suffix())
	case choice == 9:
		e := a.valueWhere(s, func(e expr) bool { return e.kind.integer() && 2*e.bound+2 < kinds[e.kind].limit })
		a.use(BitAggregate)
		name := pick(a.Generator, "bit_and", "bit_or", "bit_xor")
		return newExpr(e.kind, 2*e.bound+2, "%s(%s%s)%s", name, a.distinct(20), e, a.suffix())
	case choice == 10 && len(a.input.key) == 1 && a.input.key[0].kind.scalar():
		a.use(ArgMinMax)
		e := a.value(s)
		return e.with("%s(%s, %s)%s", pick(a.Generator, "arg_min", "arg_max"), e, a.input.key[0], a.suffix())
	case choice == 11:
		a.use(Quantile)
		e := a.valueWhere(s, func(e expr) bool { return e.kind.scalar() && !e.special })
		return e.with("quantile_disc(%s, %s)%s", e, a.fraction(), a.suffix())
	case choice == 12 && a.over == "":
		e, ok := a.tryValue(s, ofKind(stringKind))
		if !ok {
			return expr{}
		}
		return e.with("string_agg(%s)%s", a.ordered(e, pick(a.Generator, ", ','", ", ''", ", ' and '")), a.suffix())
	case choice >= 13 && final:
		return a.outputOnly(choice - 13)
	default:
		return expr{}
	}
}

func (a *aggregator) outputOnly(choice int) expr {
	g, s := a.Generator, a.input.columns
	switch choice {
	case 0, 1:
		e := a.valueWhere(s, func(e expr) bool { return e.kind.numeric() && e.bound <= 1e12 })
		return roundedExpr("avg(%s%s)%s", a.distinct(20), e, a.suffix())
	case 2:
		a.use(Variance)
		name := pick(g, "var_pop", "var_samp", "variance", "stddev", "stddev_pop", "stddev_samp")
		return roundedExpr("%s(%s%s)%s", name, a.distinct(10), a.valueWhere(s, finiteUpTo(statisticBound)), a.suffix())
	case 3:
		a.use(Covariance)
		x, y := a.valueWhere(s, finiteUpTo(statisticBound)), a.valueWhere(s, finiteUpTo(statisticBound))
		if a.chance(50) {
			// The correlation of a constant is NULL in the standard and NaN in DuckDB.
			return roundedExpr("nullif(corr(%s, %s)%s, CAST('NaN' AS DOUBLE))", x, y, a.suffix())
		}
		return roundedExpr("%s(%s, %s)%s", pick(g, "covar_pop", "covar_samp"), x, y, a.suffix())
	case 4:
		a.use(Quantile)
		e := a.valueWhere(s, finiteUpTo(1e6))
		if e.kind == decimalKind || e.kind == wideKind {
			e = e.with("CAST(%s AS DOUBLE)", e) // How a decimal is interpolated is not fixed.
		}
		if a.chance(50) {
			return roundedExpr("median(%s%s)%s", a.distinct(15), e, a.suffix())
		}
		return roundedExpr("quantile_cont(%s, %s)%s", e, a.fraction(), a.suffix())
	default:
		if a.over != "" {
			return expr{}
		}
		return newExpr(listKind, 0, "array_agg(%s)%s", a.ordered(a.value(s), ""), a.suffix())
	}
}

func (a *aggregator) sum(final bool) expr {
	rows := float64(max(a.input.rows, 1))
	e := a.valueWhere(a.input.columns, func(e expr) bool {
		return e.kind.numeric() && (e.bound*rows <= kinds[max(e.kind, bigintKind)].limit || final && e.kind.integer())
	})
	total := e.with("sum(%s%s)%s", a.distinct(25), e, a.suffix())
	total.bound *= rows
	switch {
	case !e.kind.integer():
		return total
	case total.bound > kinds[bigintKind].limit:
		total.rounded = true // It is exact, but too large to be an operand.
		return total
	default:
		// The engines differ in the type of a sum of integers.
		return newExpr(bigintKind, total.bound, "CAST(%s AS BIGINT)", total)
	}
}

// fraction is exact in binary, so that no position is rounded.
func (a *aggregator) fraction() string {
	return pick(a.Generator, "0.0", "0.125", "0.25", "0.5", "0.75", "1.0")
}

func (a *aggregator) distinct(percent int) string {
	if a.over != "" {
		percent /= 3
	}
	if !a.chance(percent) {
		return ""
	}
	a.use(DistinctAggregate)
	if a.distincts++; a.distincts > 1 {
		a.use(SeveralDistincts)
	}
	return "DISTINCT "
}

// ordered returns the arguments of an aggregate that depends on order. The value
// is the last sort key, so tied rows are interchangeable.
func (a *aggregator) ordered(e expr, moreArguments string) string {
	a.use(OrderedAggregate)
	distinct, keys := a.distinct(25), []expr{e}
	if distinct == "" {
		keys = append(a.values(a.input.columns, 0, 2), e)
	}
	return fmt.Sprintf("%s%s%s ORDER BY %s", distinct, e, moreArguments, a.sortKeys(keys))
}

func (a *aggregator) suffix() string {
	if !a.chance(18) {
		return a.over
	}
	a.use(AggregateFilter)
	return fmt.Sprintf(" FILTER (WHERE %s)%s", a.predicate(a.input.columns), a.over)
}

// aggregation returns a block with aggregates.
func (g *Generator) aggregation(c context) block {
	var input relation
	var keys []expr
	choice := g.between(0, 9)
	if choice < 2 {
		input, keys = g.sortedInput(c)
	} else {
		input = g.from(c)
	}
	b := block{rows: max(input.rows, 1), body: "FROM " + input.sql + g.where(c, input)}
	switch {
	case choice == 2 || choice == 3:
		g.use(GlobalAggregate)
		b.rows = 1
	case choice == 4:
		keys = g.groupingSets(&b, input)
	default:
		if keys == nil {
			keys = g.values(input.columns, 1, pick(g, 1, 2, 4))
		}
		g.use(GroupBy)
		b.body += " GROUP BY " + list(keys)
		b.items, b.keyItems = slices.Clone(keys), len(keys)
	}
	a := aggregator{Generator: g, input: input}
	for range g.between(1, pick(g, 2, 4, 6)) {
		b.items = append(b.items, a.call(c.final))
	}
	// DuckDB does not find a computed key inside every larger expression.
	groups := scope(filter(keys, func(e expr) bool { return slices.Contains(input.columns, e) }))
	if g.chance(15) {
		b.items = append(b.items, g.value(append(groups, a.reusableCall())))
	}
	if g.chance(20) {
		g.use(Having)
		b.body += " HAVING " + g.predicate(append(groups, a.reusableCall(), a.reusableCall())).sql
	}
	return b
}

// sortedInput returns a sorted derived table, and group keys that begin with its sort keys.
func (g *Generator) sortedInput(c context) (relation, []expr) {
	b := g.projection(c.inner(), 4, 7)
	positions := g.random.Perm(len(b.items))
	positions = positions[:g.between(1, min(3, len(positions)))]
	sorted := g.between(1, len(positions))
	if sorted == len(positions) {
		g.use(SortedInput)
	} else {
		g.use(SortedPrefix)
	}
	b.body += " ORDER BY " + g.sortKeys(outputNames(positions[:sorted]))
	input := g.derive(b)
	var keys []expr
	for _, position := range positions {
		keys = append(keys, input.columns[position])
	}
	return input, sample(g, keys, len(keys))
}

// groupingSets adds the GROUP BY clause and its keys to b.
func (g *Generator) groupingSets(b *block, input relation) []expr {
	g.use(GroupingSets)
	keys := sample(g, input.columns, g.between(1, 3))
	for _, key := range keys {
		g.note(key)
	}
	clause := pick(g, "ROLLUP", "CUBE") + " (" + list(keys) + ")"
	switch choice := g.between(0, 3); {
	case choice == 0:
		sets := []string{"(" + list(keys) + ")"}
		for range g.between(1, 3) {
			sets = append(sets, "("+list(sample(g, keys, g.between(0, len(keys))))+")")
		}
		clause = "GROUPING SETS (" + strings.Join(sets, ", ") + ")"
	case choice == 1 && len(keys) > 1:
		clause = fmt.Sprintf("%s, ROLLUP (%s)", keys[0], list(keys[1:]))
	}
	b.body += " GROUP BY " + clause
	b.rows *= max(1<<len(keys), 4)
	b.items = slices.Clone(keys)
	if g.chance(60) {
		b.items = append(b.items, newExpr(intKind, 8, "CAST(GROUPING(%s) AS INTEGER)", list(sample(g, keys, g.between(1, 3)))))
	}
	return keys
}
