package querygen

import (
	"fmt"
	"slices"
	"strings"
)

// A context says what the block being written may do.
type context struct {
	rows  int  // About how many rows its input may have.
	depth int  // How many more levels of blocks may nest inside.
	final bool // Its items are the statement's output, so they need not be reusable.
}

func (c context) inner() context { return context{rows: c.rows, depth: c.depth - 1} }

// A block is a SELECT, or a set operation, whose outputs are named c0, c1 and so on.
type block struct {
	items    []expr
	keyItems int    // No two rows agree on this many leading items. Zero if unknown.
	body     string // All that follows the items.
	distinct bool
	compound bool // The body is the whole text.
	rows     int  // At most.
}

func (b block) String() string {
	if b.compound {
		return b.body
	}
	items := make([]expr, len(b.items))
	for i, item := range b.items {
		items[i] = item.with("%s AS c%d", item, i)
	}
	if b.distinct {
		return "SELECT DISTINCT " + list(items) + " " + b.body
	}
	return "SELECT " + list(items) + " " + b.body
}

// table describes the block's output under a name.
func (b block) table(name string) table {
	t := table{name: name, rows: b.rows}
	for i, item := range b.items {
		t.columns = append(t.columns, item.with("c%d", i))
	}
	if b.keyItems > 0 {
		t.key = t.columns[:b.keyItems]
	}
	return t
}

func outputNames(positions []int) []expr {
	names := make([]expr, len(positions))
	for i, position := range positions {
		names[i].sql = fmt.Sprintf("c%d", position)
	}
	return names
}

// A relation is the text of a FROM clause and the columns that it offers.
type relation struct {
	sql     string
	columns scope
	key     []expr // No two rows agree on these. Nil if there are none.
	rows    int    // At most.
	base    bool   // It is a view, so its key is never NULL.
}

func (g *Generator) statement() Query {
	c := context{rows: pick(g, 15, 80, 80, 400, 400, 400, 5000), depth: 2, final: true}
	with := ""
	if g.options.All && g.chance(12) {
		with = g.with(c)
	}
	b := g.block(c)
	ordered := g.chance(35) && g.orderBy(&b, g.chance(50))
	return Query{SQL: with + b.String(), Ordered: ordered}
}

func (g *Generator) block(c context) block {
	choice := g.between(0, 9)
	if g.options.All && g.chance(70) {
		switch {
		case choice < 4:
			return g.windowing(c)
		case choice < 6:
			return g.setOperation(c)
		default:
			return g.projection(c, 1, 4)
		}
	}
	switch choice {
	case 0:
		return g.projection(c, 1, 5)
	case 1:
		g.use(SelectDistinct)
		input := g.from(c)
		items := g.values(input.columns, 1, 3)
		body := "FROM " + input.sql + g.where(c, input)
		return block{items: items, keyItems: len(items), body: body, distinct: true, rows: input.rows}
	default:
		return g.aggregation(c)
	}
}

// projection returns a block of scalar expressions.
func (g *Generator) projection(c context, lo, hi int) block {
	input := g.from(c)
	b := block{body: "FROM " + input.sql + g.where(c, input), rows: input.rows}
	if g.chance(60) {
		b.items, b.keyItems = slices.Clone(input.key), len(input.key)
	}
	b.items = append(b.items, g.values(input.columns, lo, hi)...)
	if g.options.All && c.depth > 0 && g.chance(20) {
		b.items = append(b.items, g.subquery(c.subquery(input), input.columns, g.chance(60)))
	}
	if c.final && g.chance(15) {
		dividend, divisor := g.valueWhere(input.columns, finiteUpTo(1e12)), pick(g, 2, 3, -7)
		b.items = append(b.items, roundedExpr("(%s / %s)", dividend, parenthesizeNegative(fmt.Sprint(divisor))))
	}
	return b
}

// where returns a WHERE clause, or nothing.
func (g *Generator) where(c context, input relation) string {
	var conditions []string
	if g.chance(30) {
		conditions = append(conditions, g.predicate(input.columns).sql)
	}
	if g.options.All && c.depth > 0 && g.chance(20) {
		conditions = append(conditions, g.subquery(c.subquery(input), input.columns, false).sql)
	}
	if len(conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(conditions, pick(g, " AND ", " OR "))
}

// orderBy sorts b so that tied rows are equal, and reports whether it could.
func (g *Generator) orderBy(b *block, limit bool) bool {
	var positions []int
	for _, position := range g.random.Perm(len(b.items)) {
		optional := b.keyItems > 0 && position >= b.keyItems
		switch reusable := b.items[position].reusable(); {
		case !reusable && !optional:
			return false
		case reusable && (!optional || g.chance(40)):
			positions = append(positions, position)
		}
	}
	keys := outputNames(positions)
	if g.chance(25) {
		for i, position := range positions {
			keys[i].sql = fmt.Sprint(position + 1)
		}
	}
	g.use(OrderBy)
	b.body += " ORDER BY " + g.sortKeys(keys)
	if limit {
		g.use(Limit)
		count := pick(g, 1, 2, 3, 5, 10, 10, 30, 100, 2500)
		if g.chance(2) {
			count = 0
		}
		b.body += fmt.Sprintf(" LIMIT %d", count)
		if b.rows > 5 && g.chance(30) {
			b.body += fmt.Sprintf(" OFFSET %d", pick(g, 1, 1, 2, 3, b.rows/4))
		}
		b.rows = min(b.rows, count)
	}
	return true
}

// from returns the input of a block.
func (g *Generator) from(c context) relation {
	if g.options.All && g.chance(5+15*c.depth) {
		return g.join(c)
	}
	return g.source(c)
}

// source returns one table or derived table.
func (g *Generator) source(c context) relation {
	if len(g.ctes) > 0 && g.chance(70) {
		if t := pick(g, g.ctes...); t.rows <= 4*c.rows {
			g.use(CTE)
			return g.refer(t.name, t)
		}
	}
	if c.depth > 0 && g.chance(20) {
		b := g.block(c.inner())
		if g.chance(20) {
			g.orderBy(&b, true)
		}
		return g.derive(b)
	}
	return g.view(c.rows)
}

// view returns one of the views of at most so many rows, and favours the largest.
func (g *Generator) view(rows int) relation {
	last := 2 // One of a few rows is always allowed.
	for last+1 < len(g.tables) && g.tables[last+1].rows <= rows {
		last++
	}
	t := g.tables[max(2, last-pick(g, 0, 0, 0, 0, 1, 2))]
	if g.chance(4) {
		t = pick(g, g.tables[:2]...)
	}
	if !slices.Contains(g.views, t.view) {
		g.views = append(g.views, t.view)
	}
	r := g.refer(t.name, t)
	r.base = true
	return r
}

func (g *Generator) derive(b block) relation {
	g.use(DerivedTable)
	return g.refer("("+b.String()+")", b.table(""))
}

// refer gives the text, whose rows t describes, an alias of its own.
func (g *Generator) refer(text string, t table) relation {
	alias := g.alias()
	qualify := func(columns []expr) (qualified []expr) {
		for _, c := range columns {
			qualified = append(qualified, c.with("%s.%s", alias, c))
		}
		return qualified
	}
	return relation{sql: text + " AS " + alias, columns: qualify(t.columns), key: qualify(t.key), rows: t.rows}
}
