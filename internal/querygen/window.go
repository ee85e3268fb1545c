package querygen

import (
	"fmt"
	"slices"
	"strings"
)

// A windower writes the window functions of one query block.
type windower struct {
	*Generator
	input relation
	named []string // The definitions of the WINDOW clause.
}

// windowing returns a block with window functions.
func (g *Generator) windowing(c context) block {
	input := g.from(c)
	w := windower{Generator: g, input: input}
	b := block{items: slices.Clone(input.key), keyItems: len(input.key), rows: input.rows}
	b.items = append(b.items, g.values(input.columns, 0, 2)...)
	for range g.between(1, 3) {
		b.items = append(b.items, w.call(c.final))
	}
	qualify := ""
	if g.chance(20) {
		g.use(Qualify)
		if g.chance(50) {
			qualify = fmt.Sprintf(" QUALIFY %s <= %d", w.ranking(false), g.between(1, 3))
		} else {
			qualify = " QUALIFY " + g.test(input.columns, w.call(false)).sql
		}
	}
	b.body = "FROM " + input.sql + g.where(c, input)
	if len(w.named) > 0 {
		b.body += " WINDOW " + strings.Join(w.named, ", ")
	}
	b.body += qualify
	return b
}

func (w *windower) call(final bool) expr {
	switch choice := w.between(0, 9); {
	case choice < 2:
		return w.ranking(final)
	case choice < 5 && w.input.key != nil:
		return w.positional()
	default:
		w.use(WindowTotal)
		a := aggregator{Generator: w.Generator, input: w.input, over: w.over(w.framedOrder(false))}
		return a.call(final)
	}
}

func (w *windower) ranking(final bool) expr {
	w.use(Ranking)
	rows := float64(w.input.rows)
	switch choice := w.between(0, 5); {
	case choice <= 1 && w.input.key != nil:
		return newExpr(bigintKind, rows, "row_number()%s", w.over(w.order(true)))
	case choice == 2 && w.input.key != nil:
		return newExpr(bigintKind, rows, "ntile(%d)%s", pick(w.Generator, 1, 2, 3, 50), w.over(w.order(true)))
	case choice == 3 && final:
		return roundedExpr("%s()%s", pick(w.Generator, "percent_rank", "cume_dist"), w.over(w.order(false)))
	default:
		return newExpr(bigintKind, rows, "%s()%s", pick(w.Generator, "rank", "dense_rank"), w.over(w.order(false)))
	}
}

// positional returns a function that picks a row, for which the input needs a key.
func (w *windower) positional() expr {
	w.use(WindowValue)
	g, e, nulls := w.Generator, w.value(w.input.columns), ""
	if w.chance(30) {
		w.use(IgnoreNulls)
		nulls = " IGNORE NULLS"
	}
	switch w.between(0, 5) {
	case 0, 1:
		offset := pick(g, "", ", 1", ", 2", ", 5")
		return e.with("%s(%s%s%s)%s", pick(g, "lag", "lead"), e, offset, nulls, w.over(w.order(true)))
	case 2:
		fallback := w.operand(w.input.columns, e.kind)
		return e.or(fallback).with("%s(%s, %d, %s%s)%s", pick(g, "lag", "lead"), e, w.between(1, 3), fallback, nulls, w.over(w.order(true)))
	case 3:
		return e.with("nth_value(%s, %d%s)%s", e, w.between(1, 4), nulls, w.over(w.framedOrder(true)))
	default:
		return e.with("%s(%s%s)%s", pick(g, "first_value", "last_value"), e, nulls, w.over(w.framedOrder(true)))
	}
}

// over returns an OVER clause that ends with the given order and frame.
func (w *windower) over(rest string) string {
	if keys := w.values(w.input.columns, 0, pick(w.Generator, 1, 2)); len(keys) > 0 {
		rest = strings.TrimSpace("PARTITION BY " + list(keys) + " " + rest)
	}
	if !w.chance(15) {
		return " OVER (" + rest + ")"
	}
	w.use(NamedWindow)
	name := w.alias()
	w.named = append(w.named, name+" AS ("+rest+")")
	return " OVER " + name
}

// order returns an ORDER BY, which leaves no peers if total is set.
func (w *windower) order(total bool) string {
	if total {
		return "ORDER BY " + w.sortKeys(append(w.values(w.input.columns, 0, 1), w.input.key...))
	}
	return "ORDER BY " + w.sortKeys(w.values(w.input.columns, 1, 2))
}

// framedOrder returns an order and a frame that holds the same rows however peers are arranged.
func (w *windower) framedOrder(total bool) string {
	switch choice := w.between(0, 9); {
	case choice == 0 && !total:
		return ""
	case choice == 1:
		return w.order(total)
	case choice <= 5 && w.input.key != nil:
		w.use(RowsFrame)
		return w.order(true) + w.frame("ROWS", true)
	case choice <= 6:
		w.use(RangeFrame)
		return w.order(total) + w.frame("RANGE", false)
	case choice <= 8 && !total:
		w.use(RangeFrame)
		key := w.valueWhere(w.input.columns, finiteUpTo(1e6))
		return "ORDER BY " + key.sql + w.direction() + w.frame("RANGE", true)
	default:
		w.use(GroupsFrame)
		return w.order(total) + w.frame("GROUPS", true)
	}
}

func (w *windower) frame(unit string, offsets bool) string {
	g := w.Generator
	bounds := []string{"UNBOUNDED PRECEDING", "CURRENT ROW", "UNBOUNDED FOLLOWING"}
	if offsets {
		far, near := pick(g, 2, 3, 5, 40), w.between(0, 1)
		bounds = []string{bounds[0], fmt.Sprint(far, " PRECEDING"), fmt.Sprint(near, " PRECEDING"), bounds[1],
			fmt.Sprint(near, " FOLLOWING"), fmt.Sprint(far, " FOLLOWING"), bounds[2]}
	}
	start := w.between(0, len(bounds)-2)
	end := w.between(max(start, 1), len(bounds)-1)
	frame := fmt.Sprintf(" %s BETWEEN %s AND %s", unit, bounds[start], bounds[end])
	if w.chance(25) {
		w.use(Exclude)
		frame += " EXCLUDE " + pick(g, "CURRENT ROW", "GROUP", "TIES", "NO OTHERS")
	}
	return frame
}
