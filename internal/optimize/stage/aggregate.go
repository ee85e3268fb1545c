package stage

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
)

// fewGroups is how many groups from all servers the broker merges sooner than another stage could.
const fewGroups = 20_000

func (c *cutter) aggregate(n *plan.Aggregate) fragment {
	in := c.input(n.Input)
	var inEverySet []plan.Define // Any other key is NULL in some rows of every server.
	var keys []expr.Expr
	for k, key := range n.Keys {
		if !slices.ContainsFunc(n.Sets, func(set []int) bool { return !slices.Contains(set, k) }) {
			inEverySet, keys = append(inEverySet, key), append(keys, key.Expr)
		}
	}
	if keys = steady(keys); c.OneAggregate {
		keys = nil
	}
	reduces := len(keys) == 0 || c.rows(n) <= c.rows(n.Input)/2 || c.Scatter
	switch {
	case !in.onServers || in.groups(keys):
	case reduces && c.splits(n):
		return c.inPhases(n, in)
	case len(keys) > 0:
		in = c.shuffle(c.withoutDuplicates(n, in), keys)
	default:
		in = c.gather(c.withoutDuplicates(n, in))
	}
	return fragment{node: c.over(n, in.node), onServers: in.onServers, hashed: renamed(in.hashed, inEverySet)}
}

// splits reports whether n can run as a partial and a final aggregation.
func (c *cutter) splits(n *plan.Aggregate) bool {
	return !slices.ContainsFunc(n.Calls, func(call plan.AggregateCall) bool { return !call.Mergeable() }) &&
		!slices.ContainsFunc(n.Keys, func(key plan.Define) bool { return key.Column.Of.ComparesByKey() })
}

func (c *cutter) inPhases(n *plan.Aggregate, in fragment) fragment {
	partial := c.over(n, in.node).(*plan.Aggregate)
	partial.Phase = plan.Partial
	final := &plan.Aggregate{Phase: plan.Final, Keys: passing(partial.Columns()...)}
	for _, call := range n.Calls {
		for _, field := range call.Fn.Folder.State() {
			partial.States = append(partial.States, c.query.IDs.NewColumn("state", field))
		}
		final.Calls = append(final.Calls, plan.AggregateCall{Column: call.Column, Fn: call.Fn, Pos: call.Pos})
	}
	var keys []expr.Expr
	for _, key := range final.Keys {
		keys = append(keys, key.Expr)
	}
	out := fragment{node: partial, onServers: true}
	if len(keys) == 0 || c.OneAggregate || !c.Scatter && c.rows(n)*float64(c.Servers) < fewGroups {
		out = c.gather(out)
	} else {
		out = c.shuffle(out, keys)
	}
	final.Input, final.States = out.node, partial.States
	out.node = c.like(n, final)
	return out
}

// withoutDuplicates drops, on each server, the rows that cannot change the result of n.
func (c *cutter) withoutDuplicates(n *plan.Aggregate, in fragment) fragment {
	exprs := plan.Exprs(n)
	columns := expr.Columns(exprs...)
	counts := func(call plan.AggregateCall) bool { return !call.Distinct && !call.Fn.IgnoresDuplicates }
	// Values of these types can be equal and yet be told apart.
	blurs := func(c *expr.Column) bool { return c.Of.IsFloating() || c.Of.ComparesByKey() }
	if len(n.Calls) == 0 || len(columns) == 0 || slices.ContainsFunc(n.Calls, counts) ||
		slices.ContainsFunc(exprs, expr.IsVolatile) || slices.ContainsFunc(columns, blurs) {
		return in
	}
	return fragment{node: c.like(n.Input, &plan.Aggregate{Input: in.node, Phase: plan.Partial, Keys: passing(columns...)}), onServers: true}
}
