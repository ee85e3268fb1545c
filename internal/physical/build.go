package physical

import (
	"slices"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/exec/order"
	"github.com/spillway-db/spillway/internal/exec/scan"
	"github.com/spillway-db/spillway/internal/exec/stream"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/runs"
	"github.com/spillway-db/spillway/internal/scanfilter"
	"github.com/spillway-db/spillway/internal/types"
)

type builder struct {
	query    *plan.Query
	options  exec.Options
	dynamic  map[*plan.Scan][]scan.Dynamic
	shared   map[*plan.Shared]*stream.Shared
	staged   *Staged // Nil unless the query is cut into stages.
	rowWidth int
}

// newStats returns the statistics of the operator for n, which Pinot would call kind.
func newStats(kind string, n plan.Node, inputs ...flow) *opstats.Node {
	stats := &opstats.Node{Type: kind}
	stats.Name, stats.Detail = plan.Describe(n)
	for _, in := range inputs {
		stats.Children = append(stats.Children, in.stats)
	}
	return stats
}

func (b *builder) build(n plan.Node, need needs) (f flow, err error) {
	defer func() { b.noteWidth(f); b.noteEstimate(f.stats, n) }()
	switch n := n.(type) {
	case *plan.Scan:
		return b.scan(n, need), nil
	case *plan.Values:
		stats := newStats("LITERAL", n)
		return flow{node: stream.Values(expr.TypesOf(n.Output), n.Rows, stats), columns: n.Output, stats: stats}, nil
	case *plan.Filter:
		return b.filter(n, need)
	case *plan.Project:
		defines := slices.DeleteFunc(slices.Clone(n.Defines), func(d plan.Define) bool { return !need[d.Column.ID] })
		in, err := b.build(n.Input, needs{}.with(exprsOf(defines)...))
		if err != nil {
			return flow{}, err
		}
		return b.project(in, defines), nil
	case *plan.Aggregate:
		return b.aggregate(n, 0)
	case *plan.Sort:
		return b.sort(n, need)
	case *plan.Limit:
		return b.limit(n, need)
	case *plan.Unnest:
		return b.unnest(n, need)
	case *plan.Join:
		return b.join(n, need)
	case *plan.Window:
		return b.window(n, need)
	case *plan.SetOp:
		return b.union(n)
	case *plan.With:
		return b.with(n, need)
	case *plan.Recursive:
		return b.recursive(n)
	case *plan.Receive:
		return b.receive(n), nil
	case *plan.SharedScan:
		stats := newStats("LEAF", n)
		node := &stream.SharedScan{Shared: b.shared[n.Shared], Stats: stats}
		return flow{node: &stream.Pick{Input: node, Columns: n.Fields, Stats: stats}, columns: n.Output, stats: stats}, nil
	}
	return flow{}, fault.New(fault.Internal, "no operator runs a %T", n)
}

func exprsOf(defines []plan.Define) []expr.Expr {
	exprs := make([]expr.Expr, len(defines))
	for i, d := range defines {
		exprs[i] = d.Expr
	}
	return exprs
}

func (b *builder) branch(br plan.Branch) (flow, error) {
	in, err := b.build(br.Input, needs{}.with(asExprs(br.Columns)...))
	if err != nil {
		return flow{}, err
	}
	return pick(in, br.Columns), nil
}

func (b *builder) scan(n *plan.Scan, need needs) flow {
	out := flow{columns: need.of(n.Output), stats: newStats("LEAF", n)}
	out.node = &scan.Scan{
		Table: n.Table, Fields: n.Fields, Read: n.Read, Filters: n.Filters, Dynamic: b.dynamic[n],
		Output: places(out.columns, n.Read), Stats: out.stats,
	}
	if _, stored := n.Table.(format.Spread); stored {
		out.stats.Set(opstats.TableRows, n.Table.Rows())
	}
	b.noteWidth(flow{columns: n.Read})
	return out
}

func (b *builder) filter(n *plan.Filter, need needs) (flow, error) {
	in, err := b.build(n.Input, need.with(n.Conditions...))
	if err != nil {
		return flow{}, err
	}
	in.stats = newStats("FILTER", n, in)
	in.node = &stream.Filter{Input: in.node, Columns: in.columns, Conditions: n.Conditions, Stats: in.stats}
	return in, nil
}

func (b *builder) sort(n *plan.Sort, need needs) (flow, error) {
	if n.Limit == 0 {
		return b.build(&plan.Limit{Input: n.Input}, need)
	}
	var o operands
	out := flow{columns: need.of(n.Columns()), sorted: n.Keys}
	sort := &order.Sort{Spec: runs.Spec{Output: o.addAll(asExprs(out.columns)), Keys: o.addOrder(n.Keys), Limit: n.Limit}}
	if n.Limit != plan.NoLimit && len(n.Keys) > 0 {
		sort.Cutoff = &scanfilter.Dynamic{}
		b.pushDown(n.Input, o.exprs[sort.Spec.Keys[0].Column], sort.Cutoff)
	}
	in, err := b.input(n.Input, &o)
	if err != nil {
		return flow{}, err
	}
	if n.Limit == plan.NoLimit && len(in.sorted) >= len(n.Keys) && slices.EqualFunc(in.sorted[:len(n.Keys)], n.Keys, sameKey) {
		return pick(in, out.columns), nil
	}
	out.node, out.stats = sort, newStats("SORT_OR_LIMIT", n, in)
	sort.Input, sort.Spec.Types, sort.Stats = in.node, in.types(), out.stats
	return out, nil
}

func sameKey(a, b plan.SortKey) bool {
	return a.Descending == b.Descending && a.NullsFirst == b.NullsFirst && expr.Equal(a.Expr, b.Expr)
}

func (b *builder) limit(n *plan.Limit, need needs) (in flow, err error) {
	if in, err = b.limited(n.Input, need, n); err != nil {
		return flow{}, err
	}
	in = pick(in, need.of(in.columns))
	in.stats = newStats("SORT_OR_LIMIT", n, in)
	in.node = &stream.Limit{Input: in.node, Types: in.types(), Offset: n.Offset, Count: n.Count, Stats: in.stats}
	return in, nil
}

// limited builds n, the input of limit. A DISTINCT there stops once it has enough rows.
func (b *builder) limited(n plan.Node, need needs, limit *plan.Limit) (flow, error) {
	switch n := n.(type) {
	case *plan.Project:
		in, err := b.limited(n.Input, needs{}.with(exprsOf(n.Defines)...), limit)
		if err != nil {
			return flow{}, err
		}
		return b.project(in, n.Defines), nil
	case *plan.Aggregate:
		if limit.Count != plan.NoLimit && len(n.Calls) == 0 {
			return b.aggregate(n, limit.Count+limit.Offset)
		}
	}
	return b.build(n, need)
}

func (b *builder) unnest(n *plan.Unnest, need needs) (flow, error) {
	var o operands
	out := flow{columns: need.of(n.Input.Columns())}
	unnest := &stream.Unnest{Keep: o.addAll(asExprs(out.columns)), Arrays: o.addAll(exprsOf(n.Arrays))}
	in, err := b.input(n.Input, &o)
	if err != nil {
		return flow{}, err
	}
	for _, array := range n.Arrays {
		out.columns = append(out.columns, array.Column)
	}
	ordinality := n.Ordinality
	if ordinality == nil {
		ordinality = b.query.IDs.NewColumn("ordinality", types.Long)
	}
	out.node, out.columns, out.stats = unnest, append(out.columns, ordinality), newStats("UNNEST", n, in)
	unnest.Input, unnest.Types, unnest.Stats = in.node, in.types(), out.stats
	return out, nil
}

func (b *builder) union(n *plan.SetOp) (flow, error) {
	if n.Kind != plan.Union || !n.All {
		return flow{}, fault.New(fault.Internal, "the optimizer left a set operation that is not UNION ALL")
	}
	union := &stream.Union{Stats: newStats("UNION", n)}
	for _, br := range n.Branches {
		in, err := b.branch(br)
		if err != nil {
			return flow{}, err
		}
		union.Inputs, union.Stats.Children = append(union.Inputs, in.node), append(union.Stats.Children, in.stats)
	}
	return flow{node: union, columns: n.Output, stats: union.Stats}, nil
}

func (b *builder) share(shared *plan.Shared, columns []*expr.Column) *stream.Shared {
	b.shared[shared] = &stream.Shared{Types: expr.TypesOf(columns)}
	return b.shared[shared]
}

func (b *builder) with(n *plan.With, need needs) (flow, error) {
	definition, err := b.branch(n.Definition)
	if err != nil {
		return flow{}, err
	}
	shared := b.share(n.Shared, n.Definition.Columns)
	body, err := b.build(n.Body, need)
	if err != nil {
		return flow{}, err
	}
	body.stats = newStats("PIPELINE_BREAKER", n, definition, body)
	body.node = &stream.With{Shared: shared, Definition: definition.node, Body: body.node, Stats: body.stats}
	return body, nil
}

func (b *builder) recursive(n *plan.Recursive) (flow, error) {
	node := &stream.Recursive{Last: b.share(n.Shared, n.Output)}
	seed, step := n.Seed, n.Step
	if !n.All {
		all := &plan.Shared{Name: n.Shared.Name + " so far"}
		node.All = b.share(all, n.Output)
		seed, step = b.distinct(seed), b.except(b.distinct(step), all)
	}
	first, err := b.branch(seed)
	if err != nil {
		return flow{}, err
	}
	next, err := b.branch(step)
	if err != nil {
		return flow{}, err
	}
	node.Seed, node.Step, node.Stats = first.node, next.node, newStats("UNION", n, first, next)
	return flow{node: node, columns: n.Output, stats: node.Stats}, nil
}

func (b *builder) distinct(br plan.Branch) plan.Branch {
	distinct := &plan.Aggregate{Input: br.Input}
	for _, c := range br.Columns {
		distinct.Keys = append(distinct.Keys, plan.Define{Column: b.query.IDs.NewColumn(c.Name, c.Of), Expr: c})
	}
	return plan.Branch{Input: distinct, Columns: distinct.Columns()}
}

// except returns the rows of br that are not among the shared ones.
func (b *builder) except(br plan.Branch, shared *plan.Shared) plan.Branch {
	seen := &plan.SharedScan{Shared: shared}
	join := &plan.Join{Kind: plan.RightAnti, Left: seen, Right: br.Input}
	for i, c := range br.Columns {
		seen.Fields, seen.Output = append(seen.Fields, i), append(seen.Output, b.query.IDs.NewColumn(c.Name, c.Of))
		join.On = append(join.On, &expr.Compare{Op: expr.NotDistinct, Left: seen.Output[i], Right: c})
	}
	return plan.Branch{Input: join, Columns: br.Columns}
}
