package optimize

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/function"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/types"
)

// leastStagedSets is the fewest grouping sets for which a second stage pays.
const leastStagedSets = 3

// stageRollups computes grouping sets from the groups of the finest one, so that
// each input row is grouped once, and not once for each set.
func (o *optimizer) stageRollups(root plan.Node) plan.Node {
	if o.LimitsGroups {
		return root
	}
	return bottomUp(root, func(n plan.Node) plan.Node {
		a, ok := n.(*plan.Aggregate)
		if !ok || len(a.Sets) < leastStagedSets || len(a.Keys) == 0 || !every(a.Calls, isDecomposable) ||
			!slices.ContainsFunc(a.Sets, func(set []int) bool { return len(set) == len(a.Keys) }) {
			return n
		}
		s := stages{optimizer: o, fine: &plan.Aggregate{Input: a.Input}}
		s.coarse = &plan.Aggregate{Input: s.fine, Sets: a.Sets, SetColumn: a.SetColumn}
		for _, k := range a.Keys {
			key := o.define(k.Column.Name, k.Expr)
			s.fine.Keys, s.coarse.Keys = append(s.fine.Keys, key), append(s.coarse.Keys, plan.Define{Column: k.Column, Expr: key.Column})
		}
		results := make([]plan.Define, len(a.Calls))
		for i, call := range a.Calls {
			results[i] = plan.Define{Column: call.Column, Expr: s.result(call)}
		}
		return extend(s.coarse, results...)
	})
}

// isDecomposable reports whether the call's result over groups follows exactly from results over their parts.
func isDecomposable(call plan.AggregateCall) bool {
	if call.Distinct || len(call.Args) > 1 || len(call.Args) == 1 && call.Args[0].Type().IsNested() {
		return false
	}
	if call.Fn.Name == "count" {
		return true
	}
	if len(call.Args) == 0 {
		return false
	}
	arg := call.Args[0].Type()
	plain := arg.IsInteger() || arg.Kind == types.KindDouble
	switch call.Fn.Name {
	case "sum":
		return plain || arg.Kind == types.KindDecimal
	case "avg":
		return plain
	case "min", "max":
		return arg.Equal(call.Fn.Result)
	}
	return false
}

// stages is an aggregation in two parts, of which the coarse one combines the groups of the fine one.
type stages struct {
	*optimizer
	fine, coarse *plan.Aggregate

	// below, if set, is the columns that the fine stage sees. Conditions on others wait for the coarse one.
	below columnSet
}

// result adds what call needs to both stages, and returns its value in terms of the second.
func (s stages) result(call plan.AggregateCall) expr.Expr {
	both := func(first, second string) expr.Expr {
		early, late := call.Filter, expr.Expr(nil)
		if early != nil && !s.sees(early) {
			early, late = nil, early
		}
		part := func(args ...expr.Expr) expr.Expr {
			partial := s.aggregateCall(first, args...)
			partial.Filter, partial.Pos = early, call.Pos
			if at := slices.IndexFunc(s.fine.Calls, func(other plan.AggregateCall) bool { return sameCall(partial, other) }); at >= 0 {
				return s.fine.Calls[at].Column
			}
			s.fine.Calls = append(s.fine.Calls, partial)
			return partial.Column
		}
		combined := s.aggregateCall(second, s.partOf(call.Args, part))
		combined.Filter, combined.Pos = late, call.Pos
		s.coarse.Calls = append(s.coarse.Calls, combined)
		return s.cast(combined.Column, call.Column.Of, call.Pos)
	}
	switch call.Fn.Name {
	case "count":
		return &expr.Coalesce{Args: []expr.Expr{both("count", "sum"), expr.Long(0)}}
	case "avg":
		return s.call("/", both("sum", "sum"), both("count", "sum"))
	}
	return both(call.Fn.Name, call.Fn.Name)
}

func (s stages) sees(e expr.Expr) bool { return s.below == nil || s.below.covers(e) }

// partOf returns a fine group's part of an aggregate of args. A CASE whose
// conditions the fine stage cannot see chooses among the parts of its results.
func (s stages) partOf(args []expr.Expr, part func(...expr.Expr) expr.Expr) expr.Expr {
	if every(args, s.sees) {
		return part(args...)
	}
	choice, chosen := args[0].(*expr.Case), &expr.Case{}
	for _, w := range choice.Whens {
		chosen.Whens = append(chosen.Whens, expr.When{If: w.If, Then: part(w.Then)})
	}
	if c, ok := choice.Else.(*expr.Const); ok && c.Value.Null {
		chosen.Else = expr.Null(chosen.Whens[0].Then.Type())
	} else {
		chosen.Else = part(choice.Else)
	}
	return chosen
}

// sameCall reports whether two calls certainly give one result for the same rows.
func sameCall(a, b plan.AggregateCall) bool {
	same := func(x, y expr.Expr) bool {
		return x == nil && y == nil || x != nil && y != nil && expr.Equal(x, y) && !expr.IsVolatile(x)
	}
	plain := func(c plan.AggregateCall) bool { return isDecomposable(c) || c.Fn.Name == "avg" && !c.Distinct }
	return a.Fn.Name == b.Fn.Name && a.Fn.Result.Equal(b.Fn.Result) && plain(a) && plain(b) &&
		slices.EqualFunc(a.Args, b.Args, same) && same(a.Filter, b.Filter)
}

func (o *optimizer) cast(e expr.Expr, to types.Type, pos int) expr.Expr {
	cast, err := expr.NewCast(function.Env{}, e, to, false, pos)
	if err != nil {
		o.fail(fault.Locate(err, pos))
		return e
	}
	return cast
}
