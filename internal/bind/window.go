package bind

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/spillway-db/spillway/internal/aggregate"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// windowFunction is a function that exists only with OVER.
type windowFunction struct {
	fn          plan.WindowFunc
	least, most int // Arguments.
}

var windowFunctions = map[string]windowFunction{
	"rownumber": {plan.RowNumber, 0, 0}, "rank": {plan.Rank, 0, 0}, "denserank": {plan.DenseRank, 0, 0},
	"rankdense": {plan.DenseRank, 0, 0}, "percentrank": {plan.PercentRank, 0, 0}, "cumedist": {plan.CumeDist, 0, 0},
	"ntile": {plan.Ntile, 1, 1}, "lag": {plan.Lag, 1, 3}, "lead": {plan.Lead, 1, 3},
	"firstvalue": {plan.FirstValue, 1, 1}, "lastvalue": {plan.LastValue, 1, 1}, "nthvalue": {plan.NthValue, 2, 2},
}

var windowNames = []string{
	"row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile", "lag", "lead", "first_value", "last_value", "nth_value",
}

func (f *frame) nameWindows(named []sql.NamedWindow) {
	for _, w := range named {
		if f.block.named[fold(w.Name.Name)] != nil {
			f.invalid(w.Name.Pos, "WINDOW names %q twice", w.Name.Name)
		}
		put(&f.block.named, fold(w.Name.Name), f.inherit(w.Window))
	}
}

// inherit fills in what a window takes from the one that it names.
func (f *frame) inherit(w *sql.Window) *sql.Window {
	if w.Base.Name == "" {
		return w
	}
	base := f.block.named[fold(w.Base.Name)]
	switch {
	case base == nil:
		f.invalid(w.Base.Pos, "unknown window %q%s", w.Base.Name, fault.DidYouMean(w.Base.Name, slices.Sorted(maps.Keys(f.block.named))))
	case w.PartitionBy != nil && base.PartitionBy != nil, w.OrderBy != nil && base.OrderBy != nil, w.Frame != nil && base.Frame != nil:
		f.invalid(w.Base.Pos, "a window cannot replace the PARTITION BY, ORDER BY or frame of %q", w.Base.Name)
	}
	return &sql.Window{
		At:          w.At,
		PartitionBy: slices.Concat(base.PartitionBy, w.PartitionBy),
		OrderBy:     slices.Concat(base.OrderBy, w.OrderBy),
		Frame:       cmp.Or(w.Frame, base.Frame),
	}
}

// windowCall binds a call with OVER, and returns its stand-in.
func (f *frame) windowCall(call *sql.Call) expr.Expr {
	f.allow(windows, call.Pos())
	g := f.in("a window function", f.allows&aggregates, f.aliases)
	if g.aliases == aliasBeforeColumn {
		g.aliases = aliasIfUnused
	}
	over := f.inherit(call.Over)
	bound, result := g.windowFunction(call)
	w := &plan.Window{PartitionBy: g.exprs(over.PartitionBy), OrderBy: g.sortKeys(over.OrderBy)}
	bound.Frame = g.windowFrame(over.Frame, w)

	blk, spec, start, end := f.block, windowKey(w), bound.Frame.Start, bound.Frame.End
	key := fmt.Sprint("window", spec, bound.Func, result, bound.IgnoreNulls, bound.Distinct, orderKey(bound.OrderBy), keyOf(bound.Args...),
		keyOf(bound.Filter, start.Edge, end.Edge), bound.Frame.Unit, bound.Frame.Exclude, start.Kind, start.Offset, end.Kind, end.Offset)
	if bound.Aggregate != nil {
		key += bound.Aggregate.Name
	}
	if c := blk.known[key]; c != nil {
		return c
	}
	if blk.bySpec[spec] == nil {
		put(&blk.bySpec, spec, w)
		blk.windows = append(blk.windows, w)
	}
	bound.Column = f.ids.NewColumn(fold(call.Name), result)
	blk.bySpec[spec].Calls = append(blk.bySpec[spec].Calls, bound)
	put(&blk.known, key, bound.Column)
	put(&blk.kinds, bound.Column, windows)
	return bound.Column
}

// windowKey is equal for windows that partition and order alike.
func windowKey(w *plan.Window) string {
	partition := mapped(w.PartitionBy, expr.Key)
	slices.Sort(partition)
	return fmt.Sprintf("%q", partition) + orderKey(w.OrderBy)
}

func (f *frame) windowFunction(call *sql.Call) (plan.WindowCall, types.Type) {
	pos, name := call.Pos(), function.FoldName(call.Name)
	if (name == "first" || name == "last") && !hasAggregateSyntax(call) {
		name += "value"
	}
	known, ok := windowFunctions[name]
	if !ok {
		if !aggregate.Exists(f.env, call.Name) {
			f.checkFunction(call)
			f.invalid(pos, "%s is neither an aggregate nor a window function, so it takes no OVER", call.Name)
		}
		agg := f.resolveAggregate(call, f.exprs(call.Args))
		return plan.WindowCall{
			Func: plan.Aggregated, Aggregate: agg.Fn, Args: agg.Args, Distinct: agg.Distinct, Filter: agg.Filter, OrderBy: agg.OrderBy, Pos: agg.Pos,
		}, agg.Fn.Result
	}
	if call.OrderBy != nil {
		f.unsupported(pos, "ORDER BY among the arguments of %s", call.Name)
	}
	if hasAggregateSyntax(call) || call.Named != nil {
		f.invalid(pos, "%s takes no *, DISTINCT, FILTER, WITHIN GROUP or named argument", call.Name)
	}
	if n := len(call.Args); n < known.least || n > known.most {
		count := plural(known.most, "argument")
		if known.least < known.most {
			count = fmt.Sprintf("%d to %s", known.least, count)
		}
		f.invalid(pos, "%s takes %s, not %d", call.Name, count, n)
	}
	if call.IgnoreNulls && known.fn < plan.Lag {
		f.invalid(pos, "%s takes no IGNORE NULLS", call.Name)
	}
	args, result := f.exprs(call.Args), types.Long
	switch known.fn {
	case plan.PercentRank, plan.CumeDist:
		result = types.Double
	case plan.Ntile:
		args[0] = f.cast(args[0], types.Long, pos)
	case plan.Lag, plan.Lead:
		args = append(args, []expr.Expr{nil, expr.Long(1), expr.Null(args[0].Type())}[len(args):]...)
		values := must(expr.Unify(f.env, []expr.Expr{args[0], args[2]}, f.at(pos)))
		args, result = []expr.Expr{values[0], f.cast(args[1], types.Long, pos), values[1]}, values[0].Type()
	case plan.NthValue:
		args[1], result = f.cast(args[1], types.Long, pos), args[0].Type()
	case plan.FirstValue, plan.LastValue:
		result = args[0].Type()
	}
	return plan.WindowCall{Func: known.fn, Args: args, IgnoreNulls: call.IgnoreNulls, Pos: f.at(pos)}, result
}

func defaultFrame(ordered bool) plan.Frame {
	if ordered {
		return plan.Frame{Unit: plan.Range, End: plan.FrameBound{Kind: plan.CurrentRow}}
	}
	return plan.Frame{Unit: plan.Rows, End: plan.FrameBound{Kind: plan.UnboundedFollowing}}
}

var (
	frameUnits = map[string]plan.FrameUnit{"ROWS": plan.Rows, "RANGE": plan.Range, "GROUPS": plan.Groups}
	exclusions = map[string]plan.Exclusion{"CURRENT ROW": plan.ExcludeCurrentRow, "GROUP": plan.ExcludeGroup, "TIES": plan.ExcludeTies}
	boundKinds = map[sql.BoundKind]plan.BoundKind{
		sql.UnboundedPreceding: plan.UnboundedPreceding, sql.Preceding: plan.Preceding, sql.CurrentRow: plan.CurrentRow,
		sql.Following: plan.Following, sql.UnboundedFollowing: plan.UnboundedFollowing,
	}
)

// windowFrame binds a frame. For RANGE offsets it may widen the sort key of w.
func (f *frame) windowFrame(written *sql.Frame, w *plan.Window) plan.Frame {
	if written == nil {
		return defaultFrame(len(w.OrderBy) > 0)
	}
	bound := plan.Frame{Unit: frameUnits[written.Unit], Exclude: exclusions[written.Exclude]}
	var edges []*expr.Expr
	bind := func(end *plan.FrameBound, from sql.FrameBound) {
		if end.Kind = boundKinds[from.Kind]; from.Offset == nil {
			return
		}
		offset, pos := f.expr(from.Offset), from.Offset.Pos()
		if usesColumns(offset) {
			f.unsupported(pos, "a frame offset that is not constant")
		}
		if bound.Unit != plan.Range {
			end.Offset = f.nonNegative(f.cast(offset, types.Long, pos), pos, "a frame offset").Int64()
			return
		}
		if len(w.OrderBy) != 1 {
			f.invalid(pos, "RANGE with an offset needs exactly one key in ORDER BY")
		}
		end.Edge, edges = f.rangeEdge(w.OrderBy[0], offset, from.Kind == sql.Following, pos), append(edges, &end.Edge)
	}
	bind(&bound.Start, written.Start)
	bind(&bound.End, written.End)
	if edges != nil {
		edges = append(edges, &w.OrderBy[0].Expr)
		values := mapped(edges, func(e *expr.Expr) expr.Expr { return *e })
		for i, e := range must(expr.Unify(f.env, values, f.at(written.Pos()))) {
			*edges[i] = e
		}
	}
	return bound
}

func (f *frame) rangeEdge(key plan.SortKey, offset expr.Expr, following bool, pos int) expr.Expr {
	value := key.Expr
	if offset.Type().Kind == types.KindString && !value.Type().IsNumeric() {
		offset = f.cast(offset, types.Interval, pos)
	}
	f.nonNegative(offset, pos, "a frame offset")
	if expr.IsVolatile(value) || value.Type().Kind == types.KindTime {
		f.unsupported(pos, "RANGE with an offset over a TIME or a random key")
	}
	if value.Type().Kind == types.KindInt {
		value = f.cast(value, types.Long, pos) // So that the edge cannot overflow.
	}
	if following != key.Descending {
		return f.call("+", pos, value, offset)
	}
	return f.call("-", pos, value, offset)
}

// nonNegative computes e, which must be a constant number or interval of at least zero.
func (f *frame) nonNegative(e expr.Expr, pos int, what string) types.Value {
	v := f.evaluate(e, pos, what)
	if v.Null || !v.Type.IsNumeric() && v.Type.Kind != types.KindInterval {
		f.invalid(pos, "%s must be a number or an interval, not %s", what, v)
	}
	zero := types.FixedValue(types.Interval, types.Span{})
	if v.Type.IsNumeric() {
		zero = f.convert(types.FixedValue(types.Int, int32(0)), v.Type, pos)
	}
	if types.Compare(v, zero) < 0 {
		f.invalid(pos, "%s cannot be negative", what)
	}
	return v
}

// rewriteWindow replaces each expression that w evaluates.
func rewriteWindow(w *plan.Window, rewrite func(expr.Expr) expr.Expr) {
	visit := func(e *expr.Expr) {
		if *e != nil {
			*e = rewrite(*e)
		}
	}
	visitAll := func(es []expr.Expr, keys []plan.SortKey) {
		for i := range es {
			visit(&es[i])
		}
		for i := range keys {
			visit(&keys[i].Expr)
		}
	}
	visitAll(w.PartitionBy, w.OrderBy)
	for i := range w.Calls {
		call := &w.Calls[i]
		visitAll(call.Args, call.OrderBy)
		visit(&call.Filter)
		visit(&call.Frame.Start.Edge)
		visit(&call.Frame.End.Edge)
	}
}

func (b *block) placeWindows(node plan.Node) plan.Node {
	for _, w := range b.windows {
		rewriteWindow(w, func(e expr.Expr) expr.Expr {
			node = b.place(node, e)
			return e
		})
		w.Input, node = node, w
	}
	return node
}
