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
	if call.Distinct || len(call.Args) > 1 {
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
		return !arg.IsNested() && arg.Equal(call.Fn.Result)
	}
	return false
}

type stages struct {
	*optimizer
	fine, coarse *plan.Aggregate
}

// result adds what call needs to both stages, and returns its value in terms of the second.
func (s stages) result(call plan.AggregateCall) expr.Expr {
	both := func(first plan.AggregateCall, second string) expr.Expr {
		first.Column, first.Filter, first.Pos = s.twin(first.Column), call.Filter, call.Pos
		combined := s.aggregateCall(second, first.Column)
		combined.Pos = call.Pos
		s.fine.Calls, s.coarse.Calls = append(s.fine.Calls, first), append(s.coarse.Calls, combined)
		return s.cast(combined.Column, call.Column.Of, call.Pos)
	}
	switch call.Fn.Name {
	case "count":
		return &expr.Coalesce{Args: []expr.Expr{both(call, "sum"), expr.Long(0)}}
	case "avg":
		return s.call("/", both(s.aggregateCall("sum", call.Args...), "sum"), both(s.aggregateCall("count", call.Args...), "sum"))
	}
	return both(call, call.Fn.Name)
}

func (o *optimizer) cast(e expr.Expr, to types.Type, pos int) expr.Expr {
	cast, err := expr.NewCast(function.Env{}, e, to, false, pos)
	if err != nil {
		o.fail(fault.Locate(err, pos))
		return e
	}
	return cast
}
