package physical

import (
	"slices"

	"github.com/spillway-db/spillway/internal/exec/hashagg"
	"github.com/spillway-db/spillway/internal/exec/stream"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/runs"
	"github.com/spillway-db/spillway/internal/types"
)

// aggregate builds n. If stopAfter is above zero, any that many of its rows will do.
func (b *builder) aggregate(n *plan.Aggregate, stopAfter int64) (flow, error) {
	if slices.ContainsFunc(n.Keys, func(key plan.Define) bool { return key.Column.Of.ComparesByKey() }) {
		return b.aggregateByKeyForms(n, stopAfter)
	}
	var o operands
	agg := &hashagg.Aggregate{Keys: o.addAll(exprsOf(n.Keys)), StopAfter: stopAfter}
	for _, call := range n.Calls {
		if n.Phase == plan.Final {
			agg.Calls = append(agg.Calls, hashagg.Call{Fn: call.Fn, Filter: hashagg.NoFilter, Pos: call.Pos})
		} else if call.Fn.OfElements != nil && !call.Distinct {
			agg.Calls = append(agg.Calls, elementsCall(call, &o))
		} else {
			agg.Calls = append(agg.Calls, aggregateCall(call, &o))
		}
	}
	switch n.Phase {
	case plan.Partial:
		agg.Mode = hashagg.Partial
	case plan.Final:
		agg.Mode = hashagg.Final
		o.addAll(asExprs(n.States))
	}
	in, err := b.input(n.Input, &o)
	if err != nil {
		return flow{}, err
	}
	out := flow{node: agg, columns: n.Columns(), stats: newStats("AGGREGATE", n, in)}
	agg.Input, agg.Types, agg.Stats = in.node, in.types(), out.stats
	b.noteEstimate(out.stats, n)
	mergeable := !slices.ContainsFunc(agg.Calls, func(call hashagg.Call) bool { return !call.Mergeable() })
	switch {
	case n.Sets != nil:
		expandSets(agg, n.Sets)
	case len(n.Keys) == 0:
		agg.Seeds = [][]types.Value{nil}
	case mergeable:
		for _, key := range in.sorted {
			k := slices.IndexFunc(agg.Keys, func(column int) bool { return expr.Equal(in.columns[column], key.Expr) })
			if k < 0 {
				break
			}
			agg.Ordered = append(agg.Ordered, runs.Key{Column: k, Descending: key.Descending, NullsFirst: key.NullsFirst})
			key.Expr = n.Keys[k].Column
			out.sorted = append(out.sorted, key)
		}
		if agg.Ordered != nil {
			out.stats.Name = "OrderedAggregate"
		}
	}
	if b.options.SplitAggregates && mergeable && n.Phase == plan.Whole {
		last := nextMode(nextMode(agg, hashagg.Partial, hashagg.Intermediate), hashagg.Intermediate, hashagg.Final)
		out.node, out.stats = last, last.Stats
	}
	return out, nil
}

func aggregateCall(call plan.AggregateCall, o *operands) hashagg.Call {
	c := hashagg.Call{Fn: call.Fn, Args: o.addAll(call.Args), Filter: hashagg.NoFilter, Pos: call.Pos}
	if call.Filter != nil {
		c.Filter = o.add(call.Filter)
	}
	if call.Distinct && !call.Fn.IgnoresDuplicates {
		c.DistinctOn = o.addKeys(call.Args)
	}
	switch gatherer := call.Fn.Gatherer; {
	case gatherer == nil:
	case gatherer.Sorted:
		c.Order = o.addOrder([]plan.SortKey{{Expr: call.Args[0]}})
	default:
		c.Order = o.addOrder(call.OrderBy)
	}
	return c
}

// elementsCall is aggregateCall for an aggregate that takes an array's elements as rows.
func elementsCall(call plan.AggregateCall, o *operands) hashagg.Call {
	c := aggregateCall(call, o)
	c.Fn, c.Unnests, c.Order = call.Fn.OfElements, true, nil
	if c.Fn.Distinct {
		c.DistinctOn = slices.Clone(c.Args)
	}
	if c.Fn.Gatherer != nil {
		c.Order = []runs.Key{{Column: c.Args[0]}}
	}
	return c
}

// expandSets makes agg group a copy of its input for each set, with the set's index as one more key.
func expandSets(agg *hashagg.Aggregate, sets [][]int) {
	stats := &opstats.Node{Type: "REPEAT", Name: "Expand", Children: agg.Stats.Children}
	agg.Stats.Children = []*opstats.Node{stats}
	agg.Input = &stream.Expand{Input: agg.Input, Types: agg.Types, Keys: slices.Clone(agg.Keys), Sets: sets, Stats: stats}

	var keyTypes []types.Type
	var nulls []types.Value
	for k, column := range agg.Keys {
		keyTypes, nulls = append(keyTypes, agg.Types[column]), append(nulls, types.NullOf(agg.Types[column]))
		agg.Keys[k] = k
	}
	agg.Types, agg.Keys = slices.Concat(keyTypes, []types.Type{types.Int}, agg.Types), append(agg.Keys, len(agg.Keys))
	for c := range agg.Calls {
		agg.Calls[c].Shift(len(agg.Keys))
	}
	for s, set := range sets {
		if len(set) == 0 {
			agg.Seeds = append(agg.Seeds, append(slices.Clone(nulls), types.FixedValue(types.Int, int32(s))))
		}
	}
}

// nextMode gives agg one mode, and returns an aggregation in the next that reads its states.
func nextMode(agg *hashagg.Aggregate, mode, next hashagg.Mode) *hashagg.Aggregate {
	agg.Mode = mode
	after := *agg
	after.Input, after.Types, after.Mode, after.Keys = agg, agg.StateTypes(), next, nil
	for k := range agg.Keys {
		after.Keys = append(after.Keys, k)
	}
	after.Stats = &opstats.Node{Type: agg.Stats.Type, Name: "MergeAggregate", Detail: agg.Stats.Detail, Children: []*opstats.Node{agg.Stats}}
	return &after
}

// aggregateByKeyForms groups by the key forms of the keys that need them, and carries a value of each along.
func (b *builder) aggregateByKeyForms(n *plan.Aggregate, stopAfter int64) (flow, error) {
	plain := *n
	plain.Keys, plain.Calls = slices.Clone(n.Keys), slices.Clone(n.Calls)
	var defines []plan.Define
	for _, column := range n.Columns() {
		defines = append(defines, plan.Define{Column: column, Expr: column})
	}
	for k, key := range n.Keys {
		t := key.Column.Of
		if !t.ComparesByKey() {
			continue
		}
		anyValue, err := hashagg.AnyValue(t)
		if err != nil {
			return flow{}, err
		}
		form, value := b.query.IDs.NewColumn(key.Column.Name, types.Bytes), b.query.IDs.NewColumn(key.Column.Name, t)
		plain.Keys[k] = plan.Define{Column: form, Expr: expr.KeyOf(key.Expr)}
		plain.Calls = append(plain.Calls, plan.AggregateCall{Column: value, Fn: anyValue, Args: []expr.Expr{key.Expr}, Pos: fault.NoPos})
		if defines[k].Expr = value; n.Sets != nil {
			defines[k].Expr = &expr.Case{Whens: []expr.When{{If: &expr.IsNull{Arg: form}, Then: expr.Null(t)}}, Else: value}
		}
	}
	in, err := b.aggregate(&plain, stopAfter)
	if err != nil {
		return flow{}, err
	}
	return b.project(in, defines), nil
}
