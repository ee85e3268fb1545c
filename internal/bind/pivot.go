package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// Limits of one PIVOT.
const (
	// MaxPivotColumns is the most columns that it makes.
	MaxPivotColumns = 10_000
	// MaxPivotBytes is the most that their names take together.
	MaxPivotBytes = 4 << 20
)

// Runner is a Catalog that can run a query, as a PIVOT must to learn its columns.
type Runner interface {
	// EachValue runs a query of one column. It stops at the first error, which may be visit's.
	EachValue(q *plan.Query, visit func(types.Value) error) error
}

// pivotCell is some of a group's rows, and the parts of the name of their column.
type pivotCell struct {
	names []string
	tests []expr.Expr
}

// pivot binds a PIVOT as a GROUP BY with a filtered aggregate for each new column.
func (f *frame) pivot(p *sql.Pivot) relation {
	before := f.captures()
	node, names := f.tableRef(p.Source)
	g := f.child(names).in("the ON or FOR of a PIVOT", 0, noAliases)
	blk := g.block
	for _, it := range g.pivotGroups(p) {
		blk.addKey(it.value)
		blk.items = append(blk.items, it)
	}
	using := p.Using
	if using == nil {
		using = []sql.SelectItem{{Expr: &sql.Call{At: p.At, Name: "count", Star: true}, Text: "count(*)"}}
	}

	cells := []pivotCell{{}}
	for _, key := range p.On {
		operands := mapped(g.exprs(key.Exprs), g.once)
		if key.In == nil && key.Query == nil && !slices.Equal(before, f.captures()) {
			f.unsupported(p.Pos(), "PIVOT without IN (...) of rows that depend on an outer query")
		}
		choices := g.pivotChoices(p, key, operands)
		f.check(p.Pos(), pivotFits(len(cells)*len(choices)*len(using), 0))
		f.spend(0, len(cells)*len(choices)*len(p.On))
		var product []pivotCell
		for _, a := range cells {
			for _, b := range choices {
				product = append(product, pivotCell{slices.Concat(a.names, b.names), slices.Concat(a.tests, b.tests)})
			}
		}
		cells = product
	}

	list, bytes := g.in("the aggregates of a PIVOT", aggregates, noAliases), 0
	for _, cell := range cells {
		blk.cell = cell.tests
		for _, u := range using {
			parts := slices.Clip(cell.names)
			if len(using) > 1 || u.Alias.Name != "" || p.On == nil {
				parts = append(parts, cmp.Or(u.Alias.Name, u.Text))
			}
			it := &item{name: cmp.Or(strings.Join(parts, "_"), "''"), value: list.expr(u.Expr), origin: u.Expr}
			if blk.kindOf(expr.Columns(it.value))&aggregates == 0 {
				f.invalid(u.Expr.Pos(), "PIVOT needs an aggregate here, such as sum or first")
			}
			bytes += len(it.name)
			f.check(p.Pos(), pivotFits(0, bytes))
			blk.items = append(blk.items, it)
		}
	}
	if len(blk.items) == 0 {
		f.invalid(p.Pos(), "the PIVOT has no columns: it found no values, and groups by nothing")
	}
	return g.output(g.aggregate(node, blk.items), nil, false, nil)
}

func pivotFits(columns, bytes int) error {
	switch {
	case columns > MaxPivotColumns:
		return fault.New(fault.ResourceLimit, "the PIVOT would make more than %d columns; filter its rows, or list fewer values with IN (...)", MaxPivotColumns)
	case bytes > MaxPivotBytes:
		return fault.New(fault.ResourceLimit, "the names of the PIVOT's columns would take more than %d MiB", MaxPivotBytes>>20)
	}
	return nil
}

// pivotGroups returns the columns of GROUP BY or, without one, those that p does not name.
func (f *frame) pivotGroups(p *sql.Pivot) (groups []*item) {
	if p.GroupBy != nil {
		return mapped(p.GroupBy, func(name sql.Ident) *item {
			ref := &sql.ColumnRef{At: sql.At(name.Pos), Parts: []sql.Ident{name}}
			return &item{value: f.expr(ref), name: f.outputName(sql.SelectItem{Expr: ref}), origin: ref}
		})
	}
	written := mapped(p.Using, func(u sql.SelectItem) sql.Expr { return u.Expr })
	for _, key := range p.On {
		written = append(written, key.Exprs...)
	}
	named := map[expr.Expr]bool{}
	for _, e := range written {
		sql.Walk(e, func(e sql.Expr) bool {
			if ref, ok := e.(*sql.ColumnRef); ok {
				column, _ := f.resolve(ref.Parts)
				named[column] = true
			}
			return true
		})
	}
	for _, fd := range f.scope.star {
		if !named[fd.column] {
			groups = append(groups, &item{name: fd.name, value: fd.column})
		}
	}
	return groups
}

// pivotChoices returns a cell for each value of key, whose bound expressions are operands.
func (f *frame) pivotChoices(p *sql.Pivot, key *sql.PivotKey, operands []expr.Expr) []pivotCell {
	if key.In != nil {
		return mapped(key.In, func(entry sql.SelectItem) pivotCell { return f.listedCell(entry, operands) })
	}
	var cells []pivotCell
	seen := map[string]bool{}
	for _, v := range f.pivotValues(p, key) {
		value := &expr.Const{Value: v, Literal: key.Query != nil}
		if id := expr.Key(value); !seen[id] && (!v.Null || key.Query != nil) {
			seen[id], cells = true, append(cells, f.cellOf(operands[0], value, key.Exprs[0].Pos()))
		}
	}
	if key.Query == nil {
		slices.SortStableFunc(cells, func(a, b pivotCell) int { return strings.Compare(a.names[0], b.names[0]) })
	}
	return cells
}

func (f *frame) listedCell(entry sql.SelectItem, operands []expr.Expr) (cell pivotCell) {
	values := []sql.Expr{entry.Expr}
	if row, ok := entry.Expr.(*sql.Row); ok && len(operands) > 1 {
		values = row.Items
	}
	if len(values) != len(operands) {
		f.invalid(entry.Expr.Pos(), "the PIVOT is on %s, but this has %s", plural(len(operands), "column"), plural(len(values), "value"))
	}
	for i, e := range values {
		if ref, ok := e.(*sql.ColumnRef); ok && len(ref.Parts) == 1 { // A bare name is its own text.
			e = &sql.Literal{At: ref.At, Kind: sql.StringLit, Value: ref.Parts[0].Name}
		}
		wantOf(e, operands[i].Type())
		one := f.cellOf(operands[i], &expr.Const{Value: f.constant(e, "the values of a PIVOT"), Literal: true}, e.Pos())
		cell.names, cell.tests = append(cell.names, one.names...), append(cell.tests, one.tests...)
	}
	if entry.Alias.Name != "" {
		cell.names = []string{entry.Alias.Name}
	}
	return cell
}

// cellOf returns the rows in which operand has a value.
func (f *frame) cellOf(operand expr.Expr, value *expr.Const, pos int) pivotCell {
	if value.Value.Null {
		return pivotCell{[]string{"NULL"}, []expr.Expr{&expr.IsNull{Arg: operand}}}
	}
	name, op := string(f.convert(value.Value, types.String, pos).Raw), expr.Eq
	switch operand.Type().Kind {
	case types.KindString:
		value = &expr.Const{Value: types.StringValue(name)}
	case types.KindArray, types.KindStruct, types.KindMap: // They may hold NULL.
		op = expr.NotDistinct
	}
	return pivotCell{[]string{name}, []expr.Expr{f.compare(op, operand, value, pos)}}
}

// pivotValues runs, once for a statement, the query that gives the values of key.
func (f *frame) pivotValues(p *sql.Pivot, key *sql.PivotKey) []types.Value {
	values, started := f.pivoted[key]
	runner, canRun := f.cat.(Runner)
	switch {
	case values != nil:
		return values
	case started:
		f.invalid(p.Pos(), "the columns of this PIVOT depend on its own result")
	case !canRun:
		f.unsupported(p.Pos(), "in this place, PIVOT without its values listed by IN (...)")
	}
	put(&f.pivoted, key, nil)
	values, bytes := []types.Value{}, 0
	err := runner.EachValue(f.valuesQuery(p, key), func(v types.Value) error {
		values, bytes = append(values, v), bytes+len(v.Raw)
		return fault.Locate(pivotFits(len(values)-1, bytes), f.at(p.Pos())) // One may be NULL.
	})
	f.pivoted[key] = must(values, err)
	return values
}

// valuesQuery binds the values of key as a statement of its own, because a plan shares no node with another.
func (f *frame) valuesQuery(p *sql.Pivot, key *sql.PivotKey) *plan.Query {
	g := newStatement(f.cat, f.env)
	g.opened, g.pivoted, g.forPivot = f.opened, f.pivoted, true
	g.spend(f.relations, f.terms)
	g.ctes = g.unbound(f.ctes)
	var rel relation
	if key.Query == nil {
		from, items := []sql.TableRef{p.Source}, []sql.SelectItem{{Expr: key.Exprs[0]}}
		rel = g.selection(&sql.Select{At: p.At, Distinct: true, Items: items, From: from}, nil)
	} else if rel = g.query(key.Query); len(rel.columns) != 1 {
		f.invalid(key.Query.Pos(), "the query for a PIVOT's values must have one column, not %d", len(rel.columns))
	}
	f.relations, f.terms = g.relations, g.terms
	// Enough rows to show that there are too many, even if one is NULL.
	root := &plan.Limit{Input: rel.node, Count: MaxPivotColumns + 2}
	return &plan.Query{Root: g.defineShared(root), Output: rel.columns, Names: rel.names, Env: g.env, IDs: g.ids}
}

// unbound returns copies, for f's statement, of c and the CTEs that it sees.
func (f *frame) unbound(c *cte) *cte {
	if c == nil {
		return nil
	}
	fresh := &cte{def: c.def, previous: f.unbound(c.previous), home: f.child(new(scope)), recursive: c.recursive}
	if fresh.home.ctes = fresh.previous; c.recursive {
		fresh.home.ctes = fresh
	}
	return fresh
}
