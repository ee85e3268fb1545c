package bind

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/aggregate"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// orderedSets are the aggregates that fold the key of WITHIN GROUP.
var orderedSets = []string{"percentilecont", "percentiledisc", "mode"}

func hasAggregateSyntax(call *sql.Call) bool {
	return call.Star || call.Distinct || call.OrderBy != nil || call.WithinGroup != nil || call.Filter != nil
}

func (f *frame) isAggregate(call *sql.Call) bool {
	if !aggregate.Exists(f.env, call.Name) {
		return false
	}
	// A name such as bit_and is an aggregate of one argument, and a scalar function of more.
	return len(call.Args) <= 1 || hasAggregateSyntax(call) || !function.Exists(f.env, call.Name)
}

// aggregateCall binds an aggregate without OVER, and returns its stand-in.
func (f *frame) aggregateCall(call *sql.Call) expr.Expr {
	before := f.outer.captures()
	inner := f.in("an aggregate", 0, min(f.aliases, columnFirst))
	args := inner.exprs(call.Args)
	fractions := f.fractionsToSum(call, args)
	if fractions != nil {
		args[0] = fractions
	}
	bound := inner.resolveAggregate(call, args)
	es := slices.Concat(bound.Args, sortExprs(bound.OrderBy))
	if bound.Filter != nil {
		es = append(es, bound.Filter)
	}
	owner := f.aggregateOwner(es, before)
	blk := owner.block
	owner.allow(aggregates, call.Pos())
	if blk.lifter != nil {
		f.unsupported(call.Pos(), "an aggregate of the outer query in a subquery that also uses its grouping sets or aliases")
	}
	key := fmt.Sprint(bound.Fn.Name, bound.Fn.Result, bound.Distinct, keyOf(bound.Filter), keyOf(bound.Args...), orderKey(bound.OrderBy))
	c := blk.known[key]
	if c == nil {
		c = f.ids.NewColumn(fold(call.Name), bound.Fn.Result)
		bound.Column = c
		blk.calls = append(blk.calls, bound)
		put(&blk.known, key, c)
		put(&blk.kinds, c, aggregates)
	}
	if owner != f {
		owner.captured = append(owner.captured, c)
	}
	if fractions != nil {
		return f.cast(c, types.Long, call.Pos())
	}
	return c
}

// fractionsToSum returns the uncut quotient if the call is Pinot's SUM(a / b) of
// integers, which adds the fractions and cuts only the total. Otherwise it returns nil.
func (f *frame) fractionsToSum(call *sql.Call, args []expr.Expr) expr.Expr {
	if !f.env.Pinot || fold(call.Name) != "sum" || len(args) != 1 || call.Distinct || !args[0].Type().IsInteger() {
		return nil
	}
	written, isBinary := call.Args[0].(*sql.Binary)
	quotient, isCall := args[0].(*expr.Call)
	if !isBinary || !isCall || written.Op != "/" {
		return nil
	}
	return f.call("/", written.Pos(), f.cast(quotient.Args[0], types.Double, written.Pos()), quotient.Args[1])
}

// aggregateOwner returns the frame whose rows an aggregate of es folds: the nearest one
// whose columns it uses. before is what the frames around f had lent until es were bound.
func (f *frame) aggregateOwner(es []expr.Expr, before []int) *frame {
	var nearest *frame
	keep, lent := 0, map[*expr.Column]bool{}
	for i, g := 0, f.outer; g != nil; i, g = i+1, g.outer {
		for _, c := range g.captured[before[i]:] {
			if lent[c] = true; nearest == nil {
				nearest, keep = g, before[i]
			}
		}
	}
	used := expr.Columns(es...)
	if nearest == nil || len(used) == 0 || slices.ContainsFunc(used, func(c *expr.Column) bool { return !lent[c] }) {
		return f
	}
	nearest.captured = nearest.captured[:keep]
	return nearest
}

// resolveAggregate binds the rest of an aggregate, but for its column, given its arguments.
func (f *frame) resolveAggregate(call *sql.Call, args []expr.Expr) plan.AggregateCall {
	pos, name := call.Pos(), call.Name
	if call.Named != nil {
		f.invalid(call.Named[0].Name.Pos, "%s takes no named arguments", name)
	}
	if call.Star && function.FoldName(name) != "count" {
		f.invalid(pos, "%s needs an argument; only count takes *", name)
	}
	if call.OrderBy != nil && call.WithinGroup != nil {
		f.invalid(pos, "%s has both ORDER BY and WITHIN GROUP", name)
	}
	order := f.sortKeys(slices.Concat(call.OrderBy, call.WithinGroup))
	filters := slices.Clone(f.block.cell)
	if call.Filter != nil {
		filters = append(filters, f.condition(call.Filter, "FILTER"))
	}
	switch {
	case call.WithinGroup != nil && slices.Contains(orderedSets, function.FoldName(name)):
		args, order = f.orderedSet(call, args, order), nil
	case function.FoldName(name) == "count" && len(args) > 1 && (call.Distinct || f.env.Pinot):
		filters = append(filters, mapped(args, notNull)...)
		args = []expr.Expr{f.call("row", pos, args...)}
	case strings.Contains(function.FoldName(name), "thetasketch"):
		for i := 2; i < len(args)-1; i++ {
			if quoted, ok := call.Args[i].(*sql.Literal); ok && quoted.Kind == sql.StringLit {
				args[i] = f.quotedCondition(quoted)
			}
		}
	}
	if call.IgnoreNulls && len(args) > 0 {
		filters = append(filters, notNull(args[0]))
	}

	fn, err := aggregate.Bind(f.env, name, mapped(args, expr.ArgOf), order != nil)
	f.check(pos, err)
	bound := plan.AggregateCall{Fn: fn, Distinct: (call.Distinct || fn.Distinct) && !fn.IgnoresDuplicates, Pos: f.at(pos)}
	for i, input := range fn.Inputs {
		bound.Args = append(bound.Args, f.cast(args[input], fn.Args[i], pos))
	}
	if filters != nil {
		bound.Filter = expr.NewAnd(filters...)
	}
	if fn.Gatherer != nil && !fn.Gatherer.Sorted {
		bound.OrderBy = order
	}
	if bound.Distinct {
		for i, key := range bound.OrderBy {
			at := slices.IndexFunc(fn.Inputs, func(input int) bool { return expr.Equal(args[input], key.Expr) })
			if at < 0 {
				f.invalid(pos, "with DISTINCT, %s can be ordered only by its arguments", call.Name)
			}
			bound.OrderBy[i].Expr = f.cast(bound.Args[at], key.Expr.Type(), pos)
		}
	}
	return bound
}

// quotedCondition binds a condition that is written as a string, as Pinot's theta sketches take them.
func (f *frame) quotedCondition(quoted *sql.Literal) expr.Expr {
	inner := f.in(f.clause, f.allows, f.aliases)
	inner.unseen = true
	var bound expr.Expr
	if parsed, err := sql.ParseExpr(quoted.Value); err != nil {
		f.fail(quoted.Pos(), fault.CodeOf(err), "%v", err)
	} else {
		f.check(quoted.Pos(), attempt(func() { bound = inner.condition(parsed, "a sketch's condition") }))
	}
	return bound
}

// orderedSet turns the arguments of f(fraction) WITHIN GROUP (ORDER BY x) into x and the fraction.
func (f *frame) orderedSet(call *sql.Call, args []expr.Expr, order []plan.SortKey) []expr.Expr {
	name := fold(call.Name)
	if len(order) != 1 {
		f.invalid(call.Pos(), "%s takes one key in WITHIN GROUP", call.Name)
	}
	if name != "mode" && len(args) != 1 {
		f.invalid(call.Pos(), "%s takes one fraction", call.Name)
	}
	if order[0].Descending && name != "mode" {
		// A negative fraction counts from the top, but zero has no negative.
		fraction := f.cast(args[0], types.Double, call.Pos())
		if types.Load[float64](f.nonNegative(fraction, call.Args[0].Pos(), "the fraction").Raw) == 0 {
			args[0] = &expr.Const{Value: types.FixedValue(types.Double, 1.0)}
		} else {
			args[0] = f.call("-", call.Pos(), fraction)
		}
	}
	return append([]expr.Expr{order[0].Expr}, args...)
}

func notNull(e expr.Expr) expr.Expr { return &expr.IsNull{Arg: e, Negated: true} }
