package bind

import (
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

const groupClause = "GROUP BY"

// grouping is a block's GROUP BY and aggregates.
type grouping struct {
	explicit, having bool // Whether the clauses were written.

	keys     []expr.Expr
	keyIndex map[string]int
	keyUses  map[*expr.Column]bool
	sets     [][]int // Nil for a plain GROUP BY.

	selected, inKeys map[string]expr.Expr // Subqueries of the select list and of GROUP BY, by sql.Key.

	calls     []plan.AggregateCall
	groupings map[*expr.Column]*groupingCall

	lifter *lifter // Set while a subquery is bound again, above the aggregation.
}

// groupingCall is a call of GROUPING, which has a value only once the sets are known.
type groupingCall struct {
	call *sql.Call
	args []expr.Expr
}

func (g *grouping) grouped() bool {
	return len(g.keys) > 0 || g.sets != nil || g.having || len(g.calls) > 0 || len(g.groupings) > 0
}

func (b *block) addKey(e expr.Expr) int {
	key := expr.Key(e)
	if i, ok := b.keyIndex[key]; ok {
		return i
	}
	// A value that is computed once is the same key as its expression written out.
	if c, ok := e.(*expr.Column); ok && b.deferred[c] != nil && b.deferred[c].join == nil && !b.deferred[c].elements {
		put(&b.keyIndex, expr.Key(b.deferred[c].value), len(b.keys))
	}
	put(&b.keyIndex, key, len(b.keys))
	for _, c := range expr.Columns(e) {
		put(&b.keyUses, c, true)
	}
	b.keys = append(b.keys, e)
	return len(b.keys) - 1
}

func (f *frame) groupBy(sel *sql.Select) {
	blk := f.block
	if sel.GroupByAll {
		for _, it := range blk.items {
			columns := expr.Columns(it.value)
			if blk.kindOf(columns) == 0 && (len(columns) > 0 || expr.IsVolatile(it.value)) {
				blk.addKey(f.reference(it, sel.Pos()))
			}
		}
		return
	}
	if len(sel.GroupBy) == 0 {
		return
	}
	sets := [][]int{{}}
	for _, g := range sel.GroupBy {
		factor := f.groupingSets(g)
		f.limitSets(len(sets)*len(factor), g)
		var product [][]int
		for _, left := range sets {
			for _, right := range factor {
				if len(factor) > 1 {
					left = slices.Clip(left)
				}
				f.spend(0, len(right))
				product = append(product, append(left, right...))
			}
		}
		sets = product
	}
	if len(sets) > 1 || len(blk.keys) == 0 {
		blk.sets = mapped(sets, func(set []int) []int {
			return slices.Compact(slices.Sorted(slices.Values(set)))
		})
	}
}

func (f *frame) limitSets(n int, g sql.Grouping) {
	if n > MaxGroupingSets {
		f.fail(g.Pos(), fault.ResourceLimit, "GROUP BY has more than %d grouping sets", MaxGroupingSets)
	}
}

// groupingSets returns the sets that one element of GROUP BY stands for.
func (f *frame) groupingSets(g sql.Grouping) (sets [][]int) {
	switch g.Kind {
	case sql.GroupKeys:
		return [][]int{mapped(g.Exprs, f.groupKey)}
	case sql.GroupRollup:
		f.limitSets(len(g.Items)+1, g)
		sets = [][]int{{}}
		for _, it := range g.Items {
			sets = append(sets, slices.Concat(sets[len(sets)-1], f.groupingSets(it)[0]))
		}
		slices.Reverse(sets)
	case sql.GroupCube:
		sets = [][]int{{}}
		for _, it := range slices.Backward(g.Items) {
			f.limitSets(2*len(sets), g)
			keys := f.groupingSets(it)[0]
			sets = append(mapped(sets, func(set []int) []int { return slices.Concat(keys, set) }), sets...)
		}
	case sql.GroupSets:
		for _, it := range g.Items {
			sets = append(sets, f.groupingSets(it)...)
			f.limitSets(len(sets), g)
		}
	}
	return sets
}

func (f *frame) groupKey(e sql.Expr) int {
	if it := f.ordinal(e); it != nil {
		return f.block.addKey(f.reference(it, e.Pos()))
	}
	return f.block.addKey(f.expr(e))
}

// looseColumn returns a column that e uses outside any group key, if there is one.
func (b *block) looseColumn(e expr.Expr) (loose *expr.Column) {
	expr.Walk(e, func(x expr.Expr) bool {
		if _, isKey := b.keyIndex[expr.Key(x)]; isKey || loose != nil {
			return false
		}
		if c, ok := x.(*expr.Column); ok && b.keyUses[c] {
			loose = c
		}
		return true
	})
	return loose
}

// maxGroupingArgs is the most arguments of GROUPING whose bits fit a LONG.
const maxGroupingArgs = 63

func (f *frame) groupingCall(call *sql.Call) expr.Expr {
	f.allow(aggregates, call.Pos())
	if len(call.Args) == 0 || len(call.Args) > maxGroupingArgs {
		f.invalid(call.Pos(), "%s takes from 1 to %d group keys", call.Name, maxGroupingArgs)
	}
	c := f.ids.NewColumn("grouping", types.Long)
	put(&f.block.groupings, c, &groupingCall{call, f.in(call.Name, 0, min(f.aliases, columnFirst)).exprs(call.Args)})
	put(&f.block.kinds, c, aggregates)
	return c
}

// aggregate groups the rows of node, and lifts all that is evaluated afterwards onto the result.
func (f *frame) aggregate(node plan.Node, items []*item) plan.Node {
	blk := f.block
	agg := &plan.Aggregate{Calls: blk.calls}
	if len(blk.sets) > 1 {
		agg.Sets, agg.SetColumn = blk.sets, f.ids.NewColumn("set", types.Int)
	}
	l := &lifter{frame: f, agg: agg, input: f.scope.columnSet(), done: map[*expr.Column]expr.Expr{}}
	node = blk.place(node, blk.keys...)
	for _, key := range blk.keys {
		c, plain := key.(*expr.Column)
		switch {
		case !plain:
			c, l.compound = f.ids.NewColumn("key", key.Type()), true
		case blk.deferred[c] != nil:
			l.compound = true
		}
		if plain && (agg.Sets != nil || !l.input[c] && blk.deferred[c] == nil) {
			c = f.ids.NewColumn(c.Name, c.Of)
		}
		agg.Keys = append(agg.Keys, plan.Define{Column: c, Expr: key})
	}
	for _, call := range agg.Calls {
		node = blk.place(node, slices.Concat(call.Args, sortExprs(call.OrderBy), []expr.Expr{call.Filter})...)
	}
	agg.Input = node

	// An item may be listed twice, and a subquery that is bound again must see the items as they were.
	lifted := map[*item]expr.Expr{}
	for _, it := range items {
		if it.value != nil && lifted[it] == nil {
			lifted[it] = l.liftItem(it)
		}
	}
	for _, w := range blk.windows {
		rewriteWindow(w, func(e expr.Expr) expr.Expr { return l.liftWithin(e, items) })
	}
	for _, u := range blk.unnests {
		for i := range u.Arrays {
			u.Arrays[i].Expr = l.liftWithin(u.Arrays[i].Expr, items)
		}
	}
	for it, value := range lifted {
		it.value = value
	}
	if len(agg.Keys) == 0 && len(agg.Calls) == 0 && agg.Sets == nil {
		return oneRow()
	}
	return agg
}

// lifter rewrites expressions over FROM as expressions over the aggregation.
type lifter struct {
	*frame
	agg      *plan.Aggregate
	input    map[*expr.Column]bool
	compound bool // Some key is more than a column.
	done     map[*expr.Column]expr.Expr
	blame    []*item // Where to look for an ungrouped column's position.
}

func (l *lifter) liftItem(it *item) expr.Expr {
	// A constant that is a key is NULL in the sets that leave it out.
	if _, isConst := it.value.(*expr.Const); isConst && l.agg.Sets != nil {
		if i, ok := l.block.keyIndex[expr.Key(it.value)]; ok {
			return l.agg.Keys[i].Column
		}
	}
	return l.liftWithin(it.value, []*item{it})
}

func (l *lifter) liftWithin(e expr.Expr, blame []*item) expr.Expr {
	l.blame = blame
	return l.lift(e)
}

func (l *lifter) lift(e expr.Expr) expr.Expr {
	c, isColumn := e.(*expr.Column)
	if _, isConst := e.(*expr.Const); isConst {
		return e
	}
	if isColumn || l.compound {
		if i, ok := l.block.keyIndex[expr.Key(e)]; ok {
			return l.agg.Keys[i].Column
		}
	}
	if !isColumn {
		return expr.WithChildren(e, mapped(expr.Children(e), l.lift))
	}
	if l.done[c] == nil {
		l.done[c] = l.liftColumn(c)
	}
	return l.done[c]
}

func (l *lifter) liftColumn(c *expr.Column) expr.Expr {
	blk := l.block
	if g := blk.groupings[c]; g != nil {
		return l.groupingValue(g)
	}
	d := blk.deferred[c]
	switch {
	case l.input[c] || d != nil && d.elements:
		l.ungrouped(c)
	case d == nil:
	case d.join == nil:
		return blk.postpone(l.ids.NewColumn(c.Name, c.Of), &deferred{value: l.lift(d.value)})
	default:
		if d.placed || slices.ContainsFunc(d.captured, func(used *expr.Column) bool { return l.lift(used) != expr.Expr(used) }) {
			before := blk.lifter
			blk.lifter = l
			c = d.rebind()
			blk.lifter, d = before, blk.deferred[c]
		}
		if d.join.Test != nil {
			d.join.Test = l.lift(d.join.Test)
		}
	}
	return c
}

func (l *lifter) ungrouped(c *expr.Column) {
	pos, name, found := fault.NoPos, c.Name, false
	for _, fd := range l.scope.star {
		if fd.column == c {
			name = fd.name
		}
	}
	for _, it := range l.blame {
		if pos == fault.NoPos && it.origin != nil {
			pos = it.origin.Pos()
		}
		sql.Walk(it.origin, func(e sql.Expr) bool {
			switch e := e.(type) {
			case *sql.Call:
				return e.Over != nil || !l.isAggregate(e)
			case *sql.ColumnRef:
				if !found && strings.EqualFold(e.Parts[len(e.Parts)-1].Name, name) {
					pos, found = e.Pos(), true
				}
			}
			return true
		})
	}
	l.invalid(pos, "column %q must be in GROUP BY or inside an aggregate, such as any_value(%s)", name, name)
}

// groupingValue has a bit for each argument, which is set where the row's set leaves that key out.
func (l *lifter) groupingValue(g *groupingCall) expr.Expr {
	masks := make([]int64, max(1, len(l.agg.Sets)))
	for i, arg := range g.args {
		key, ok := l.block.keyIndex[expr.Key(arg)]
		if !ok {
			l.invalid(g.call.Args[i].Pos(), "an argument of %s must be in GROUP BY", g.call.Name)
		}
		for s, set := range l.agg.Sets {
			if masks[s] <<= 1; !slices.Contains(set, key) {
				masks[s] |= 1
			}
		}
	}
	value := &expr.Case{Else: expr.Long(masks[0])}
	tests := map[int64]*expr.In{}
	for s, mask := range masks {
		if mask == masks[0] {
			continue
		}
		if tests[mask] == nil {
			tests[mask] = &expr.In{Arg: l.agg.SetColumn}
			value.Whens = append(value.Whens, expr.When{If: tests[mask], Then: expr.Long(mask)})
		}
		tests[mask].Values = append(tests[mask].Values, types.FixedValue(types.Int, int32(s)))
	}
	if value.Whens == nil {
		return value.Else
	}
	return value
}
