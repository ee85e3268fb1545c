package bind

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// item is one output of a SELECT, or something that it is ordered or filtered by.
type item struct {
	name   string
	value  expr.Expr
	origin sql.Expr // Where it was written.
}

// ordering is one term of a query's ORDER BY.
type ordering struct {
	item *item
	how  sql.OrderItem
}

const anyKind = aggregates | windows | unnests

func (f *frame) selection(sel *sql.Select, orderBy []sql.OrderItem) relation {
	f.spend(1, 0)
	node, names := f.from(sel.From)
	f = f.child(names)
	blk := f.block
	blk.explicit = len(sel.GroupBy) > 0 || sel.GroupByAll
	f.nameWindows(sel.Windows)

	list := f.in("SELECT", anyKind, columnFirst)
	for _, it := range sel.Items {
		list.selectItem(it)
	}
	if len(blk.items) == 0 {
		f.invalid(sel.Pos(), "the SELECT has no columns")
	}
	where := f.in("WHERE", 0, columnFirst).conditionItem(sel.Where)
	f.in(groupClause, 0, columnFirst).groupBy(sel)
	blk.having = sel.Having != nil
	having := f.in("HAVING", aggregates, aliasIfUnused).conditionItem(sel.Having)
	qualify := f.in("QUALIFY", aggregates|windows, aliasIfUnused).conditionItem(sel.Qualify)
	if sel.Qualify != nil && len(blk.windows) == 0 {
		f.invalid(sel.Qualify.Pos(), "QUALIFY needs a window function, in it or in the SELECT list")
	}
	rule := aliasIfUnused
	if f.env.Pinot {
		rule = aliasBeforeColumn
	}
	order := f.in("ORDER BY", anyKind, rule).orderBy(orderBy)
	distinctOn := mapped(sel.DistinctOn, f.in("DISTINCT ON", anyKind, rule).outputOrExpr)

	node = blk.filter(node, where.value)
	if blk.grouped() {
		sorted := mapped(order, func(o ordering) *item { return o.item })
		node = f.aggregate(node, slices.Concat(blk.items, []*item{having, qualify}, sorted, distinctOn))
		node = blk.filter(node, having.value)
	}
	node = blk.filter(blk.placeWindows(node), qualify.value)
	return f.output(blk.placeUnnests(node), order, sel.Distinct, distinctOn)
}

func (f *frame) selectItem(written sql.SelectItem) {
	if star, ok := written.Expr.(*sql.Star); ok {
		f.expandStar(star)
		return
	}
	it := &item{name: written.Alias.Name, value: f.expr(written.Expr), origin: written.Expr}
	if it.name != "" {
		put(&f.block.aliases, fold(it.name), it)
	} else {
		it.name = f.outputName(written)
	}
	f.block.items = append(f.block.items, it)
}

// outputName names a select item that has no alias.
func (f *frame) outputName(written sql.SelectItem) string {
	if ref, ok := written.Expr.(*sql.ColumnRef); ok {
		table, name := "", ref.Parts[len(ref.Parts)-1].Name
		if len(ref.Parts) > 1 {
			table = ref.Parts[len(ref.Parts)-2].Name
		}
		if found := f.scope.find(table, name); found != nil {
			return found[0].name
		}
		return name
	}
	if f.env.Pinot {
		return pinotName(len(f.block.items))
	}
	return written.Text
}

func (f *frame) expandStar(star *sql.Star) {
	visible, table := f.scope.star, ""
	if len(star.Qualifier) > 0 {
		last := star.Qualifier[len(star.Qualifier)-1]
		if src := f.scope.source(last.Name); src != nil {
			visible, table = src.fields, last.Name
		} else {
			f.expandStruct(star)
			return
		}
	} else if len(f.scope.sources) == 0 {
		f.invalid(star.Pos(), "* needs a FROM clause")
	}
	find := func(table string, name sql.Ident) []*field {
		found := f.scope.find(table, name.Name)
		if found == nil {
			f.fail(name.Pos, fault.UnknownColumn, "* has no column %q%s", name.Name, fault.DidYouMean(name.Name, fieldNames(visible)))
		}
		return found
	}
	changed := map[*field]*item{}
	for _, parts := range star.Exclude {
		of := table
		if len(parts) > 1 {
			of = parts[len(parts)-2].Name
		}
		for _, fd := range find(of, parts[len(parts)-1]) {
			if fd.merged && slices.ContainsFunc(visible, func(shown *field) bool { return shown != fd && shown.column == fd.column }) {
				f.unsupported(parts[0].Pos, "excluding one side of a column in USING")
			}
			changed[fd] = nil
		}
	}
	for _, r := range star.Replace {
		fd := f.only(find(table, r.Alias), r.Alias)
		if _, twice := changed[fd]; twice {
			f.invalid(r.Alias.Pos, "column %q is already excluded or replaced", r.Alias.Name)
		}
		changed[fd] = &item{name: r.Alias.Name, value: f.expr(r.Expr), origin: r.Expr}
	}
	f.spend(0, len(visible))
	for _, fd := range visible {
		if it, ok := changed[fd]; !ok {
			f.block.items = append(f.block.items, &item{name: fd.name, value: fd.column, origin: star})
		} else if it != nil {
			f.block.items = append(f.block.items, it)
		}
	}
}

// expandStruct binds s.* where s is no table.
func (f *frame) expandStruct(star *sql.Star) {
	name := star.Qualifier[len(star.Qualifier)-1]
	e, rest := f.resolve(star.Qualifier)
	if e == nil {
		tables := mapped(f.scope.sources, func(src *source) string { return src.name })
		f.fail(name.Pos, fault.UnknownColumn, "no table %q in FROM%s", name.Name, fault.DidYouMean(name.Name, tables))
	}
	for _, part := range rest {
		e = f.member(e, part)
	}
	if e.Type().Kind != types.KindStruct {
		f.invalid(name.Pos, "%s.* needs a table or a STRUCT, not %s", name.Name, e.Type())
	}
	if star.Exclude != nil || star.Replace != nil {
		f.unsupported(star.Pos(), "EXCLUDE or REPLACE on the fields of a STRUCT")
	}
	for _, fd := range e.Type().Fields {
		f.block.items = append(f.block.items, &item{name: fd.Name, value: f.subscript(e, text(fd.Name), name.Pos), origin: star})
	}
}

// reference returns the value of a select item for use in another place.
func (f *frame) reference(it *item, pos int) expr.Expr {
	if refused := f.block.kindOf(expr.Columns(it.value)) &^ f.allows; refused != 0 {
		f.invalid(pos, "%q holds %s, which is not allowed in %s", it.name, refused, f.clause)
	}
	it.value = f.once(it.value)
	return it.value
}

// conditionItem binds a clause's condition. The value is nil if e is.
func (f *frame) conditionItem(e sql.Expr) *item {
	if e == nil {
		return new(item)
	}
	it := f.groupedItem(e)
	it.value = f.boolean(it.value, e.Pos(), f.clause)
	return it
}

// groupedItem binds e. If that leaves a column ungrouped and an alias has the same name, the alias was meant.
func (f *frame) groupedItem(e sql.Expr) *item {
	it := &item{value: f.expr(e), origin: e}
	if f.aliases == aliasIfUnused && len(f.block.keys) > 0 {
		if c := f.block.looseColumn(it.value); c != nil && f.block.aliases[fold(c.Name)] != nil {
			it.value = f.in(f.clause, f.allows, aliasUnlessKey).expr(e)
		}
	}
	return it
}

// ordinal returns the select item that e counts to, or nil if e is not a whole number.
func (f *frame) ordinal(e sql.Expr) *item {
	lit, ok := e.(*sql.Literal)
	if !ok || lit.Kind != sql.IntLit {
		return nil
	}
	n, err := strconv.Atoi(lit.Value)
	if items := f.block.items; err != nil || n < 1 || n > len(items) {
		f.invalid(e.Pos(), "%s %s is out of range: the query has %s", f.clause, lit.Value, plural(len(items), "column"))
	}
	return f.block.items[n-1]
}

// outputOrExpr binds a term of ORDER BY or DISTINCT ON, where a lone name or number is first of all an output.
func (f *frame) outputOrExpr(e sql.Expr) *item {
	if it := f.ordinal(e); it != nil {
		return it
	}
	if ref, ok := e.(*sql.ColumnRef); ok && len(ref.Parts) == 1 {
		name := ref.Parts[0].Name
		if it := f.block.aliases[fold(name)]; it != nil {
			return it
		}
		var found *item
		for _, it := range f.block.items {
			if !strings.EqualFold(it.name, name) {
				continue
			}
			if found != nil && !expr.Equal(found.value, it.value) {
				f.invalid(e.Pos(), "%s %q is ambiguous: several outputs have that name", f.clause, name)
			}
			found = it
		}
		if found != nil {
			return found
		}
	}
	return f.groupedItem(e)
}

func (f *frame) orderBy(terms []sql.OrderItem) []ordering {
	if len(terms) == 1 {
		if _, all := terms[0].Expr.(*sql.Star); all {
			return mapped(f.block.items, func(it *item) ordering { return ordering{it, terms[0]} })
		}
	}
	return mapped(terms, func(o sql.OrderItem) ordering { return ordering{f.outputOrExpr(o.Expr), o} })
}

// output computes the select items over node, drops duplicates and sorts.
func (f *frame) output(node plan.Node, order []ordering, distinct bool, distinctOn []*item) relation {
	project := new(plan.Project)
	columns, byKey := map[*item]*expr.Column{}, map[string]*expr.Column{}
	define := func(it *item) *expr.Column {
		c := f.ids.NewColumn(cmp.Or(it.name, "key"), it.value.Type())
		node = f.block.place(node, it.value)
		project.Defines, columns[it] = append(project.Defines, plan.Define{Column: c, Expr: it.value}), c
		if len(order)+len(distinctOn) > 0 {
			byKey[expr.Key(it.value)] = c
		}
		return c
	}
	columnOf := func(it *item) expr.Expr {
		if c := columns[it]; c != nil {
			return c
		}
		if c := byKey[expr.Key(it.value)]; c != nil {
			return c
		}
		return define(it)
	}
	items := f.block.items
	rel := relation{node: project, columns: mapped(items, define), names: mapped(items, func(it *item) string { return it.name })}
	rel.order = mapped(order, func(o ordering) plan.SortKey { return sortKey(columnOf(o.item), o.how) })
	partition := mapped(distinctOn, columnOf)
	project.Input = node

	switch {
	case !distinct:
	case partition != nil:
		rel.node = f.firstOfEach(project, partition, rel.order)
	case len(project.Defines) > len(items):
		// Ordered by something that is not selected: each distinct row stands where it first occurs.
		rel.node = f.firstOfEach(project, mapped(items, columnOf), rel.order)
	default:
		rel.node = &plan.Aggregate{Input: project, Keys: mapped(rel.columns, func(c *expr.Column) plan.Define { return plan.Define{Column: c, Expr: c} })}
	}
	if rel.order != nil {
		rel.node = &plan.Sort{Input: rel.node, Keys: slices.Clone(rel.order), Limit: plan.NoLimit}
	}
	return rel
}

// firstOfEach keeps the first row of each partition.
func (f *frame) firstOfEach(node plan.Node, partition []expr.Expr, order []plan.SortKey) plan.Node {
	number := f.ids.NewColumn("row_number", types.Long)
	call := plan.WindowCall{Column: number, Func: plan.RowNumber, Frame: defaultFrame(len(order) > 0), Pos: fault.NoPos}
	window := &plan.Window{Input: node, PartitionBy: partition, OrderBy: slices.Clone(order), Calls: []plan.WindowCall{call}}
	return &plan.Filter{Input: window, Conditions: []expr.Expr{&expr.Compare{Op: expr.Le, Left: number, Right: expr.Long(1)}}}
}
