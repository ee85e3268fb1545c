package physical

import (
	"slices"

	"github.com/spillway-db/spillway/internal/exec/window"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/types"
)

func (b *builder) window(n *plan.Window, need needs) (flow, error) {
	columns := need.of(n.Input.Columns())
	prepared, err := b.prepareDistincts(n)
	if err != nil {
		return flow{}, err
	}
	var o operands
	w := &window.Window{
		Partition: o.addKeys(n.PartitionBy), Order: o.addOrder(n.OrderBy), Ties: o.addOrder(prepared.ties), Keep: o.addAll(asExprs(columns)), TopN: n.TopN,
	}
	for i, call := range prepared.calls {
		columns = append(columns, call.Column)
		if links := o.addAll(prepared.links[i]); len(links) > 0 {
			w.Calls = append(w.Calls, window.Call{
				Func: call.Func, Result: call.Column.Of, Frame: windowFrame(call.Frame, &o),
				Links: &window.Links{Counts: links[0], Previous: links[1], Next: links[2]},
			})
		} else {
			w.Calls = append(w.Calls, windowCall(call, &o))
		}
	}
	in, err := b.input(prepared.input, &o)
	if err != nil {
		return flow{}, err
	}
	w.Input, w.Types, w.Stats = in.node, in.types(), newStats("WINDOW", n, in)
	return flow{node: w, columns: columns, stats: w.Stats}, nil
}

func windowCall(call plan.WindowCall, o *operands) window.Call {
	c := window.Call{Func: call.Func, Result: call.Column.Of, IgnoreNulls: call.IgnoreNulls, Filter: window.None, Pos: call.Pos}
	switch args := call.Args; call.Func {
	case plan.RowNumber, plan.Rank, plan.DenseRank, plan.PercentRank, plan.CumeDist:
		return c
	case plan.Ntile:
		c.Count = windowOperand(args[0], o)
		return c
	case plan.Lag, plan.Lead:
		c.Args, c.Count, c.Default = o.addAll(args[:1]), windowOperand(args[1], o), windowOperand(args[2], o)
		return c
	case plan.FirstValue, plan.LastValue:
		c.Args = o.addAll(args)
	case plan.NthValue:
		c.Args, c.Count = o.addAll(args[:1]), windowOperand(args[1], o)
	case plan.Aggregated:
		agg := aggregateCall(plan.AggregateCall{Fn: call.Aggregate, Args: args, Distinct: call.Distinct, Filter: call.Filter, OrderBy: call.OrderBy}, o)
		if c.Aggregate, c.Args, c.DistinctOn, c.Order = agg.Fn, agg.Args, agg.DistinctOn, agg.Order; call.Filter != nil {
			c.Filter = agg.Filter
		}
	}
	c.Frame = windowFrame(call.Frame, o)
	return c
}

func windowFrame(frame plan.Frame, o *operands) window.Frame {
	return window.Frame{Unit: frame.Unit, Start: frameBound(frame.Start, o), End: frameBound(frame.End, o), Exclude: frame.Exclude}
}

func windowOperand(e expr.Expr, o *operands) window.Operand {
	if constant, ok := e.(*expr.Const); ok {
		return window.Operand{Const: &constant.Value}
	}
	return window.Operand{Column: o.add(e)}
}

func frameBound(bound plan.FrameBound, o *operands) window.Bound {
	if bound.Edge == nil {
		return window.Bound{Kind: bound.Kind, Offset: bound.Offset, Edge: window.None}
	}
	return window.Bound{Kind: bound.Kind, Edge: o.add(expr.KeyOf(bound.Edge))}
}

// distinctPlan is a window whose DISTINCT calls, where their frames move, are
// served by windows below it that bring the rows of each value together.
type distinctPlan struct {
	input plan.Node
	calls []plan.WindowCall
	links map[int][]expr.Expr // By call, the columns of window.Links.
	ties  []plan.SortKey      // Gives peers the same order in all these windows, where that matters.
}

// isRunningDistinct reports whether a call is DISTINCT over a frame that only grows.
func isRunningDistinct(call plan.WindowCall) bool {
	frame := call.Frame
	return call.Distinct && !call.Aggregate.IgnoresDuplicates &&
		frame.Start.Kind == plan.UnboundedPreceding && frame.End.Kind != plan.UnboundedFollowing && frame.Exclude == plan.ExcludeNone
}

// isSlidingCount reports whether a call is count(DISTINCT) over a frame whose start moves.
func isSlidingCount(call plan.WindowCall) bool {
	return call.Distinct && (call.Aggregate.Name == "count" || call.Aggregate.Name == "distinctCount") && call.Column.Of.Kind == types.KindLong &&
		call.Frame.Start.Kind != plan.UnboundedPreceding && call.Frame.Exclude == plan.ExcludeNone
}

// prepareDistincts turns a running DISTINCT into a FILTER for each value's first
// row, and gives a sliding count(DISTINCT) links between the rows of each value.
func (b *builder) prepareDistincts(n *plan.Window) (distinctPlan, error) {
	p := distinctPlan{input: n.Input, calls: slices.Clone(n.Calls), links: map[int][]expr.Expr{}}
	if slices.ContainsFunc(plan.Exprs(n), expr.IsVolatile) {
		return p, nil
	}
	below := func(partition []expr.Expr, order []plan.SortKey, args []expr.Expr, funcs ...plan.WindowFunc) (results []expr.Expr) {
		w := &plan.Window{Input: p.input, PartitionBy: partition, OrderBy: order}
		for _, fn := range funcs {
			column := b.query.IDs.NewColumn("number", types.Long)
			w.Calls, results = append(w.Calls, plan.WindowCall{Column: column, Func: fn, Args: args}), append(results, column)
		}
		p.input = w
		return results
	}
	order := n.OrderBy
	if slices.ContainsFunc(n.Calls, func(call plan.WindowCall) bool {
		return isSlidingCount(call) || isRunningDistinct(call) && (call.Frame.Unit == plan.Rows || len(order) == 0)
	}) {
		p.ties = []plan.SortKey{{Expr: below(n.PartitionBy, n.OrderBy, nil, plan.RowNumber)[0]}}
		order = p.ties
	}
	for i, call := range n.Calls {
		var filter []expr.Expr
		if call.Filter != nil {
			filter = append(filter, call.Filter)
		}
		switch same := slices.Concat(n.PartitionBy, call.Args, filter); {
		case isSlidingCount(call):
			counts := expr.NewAnd(append(filter, &expr.IsNull{Arg: call.Args[0], Negated: true})...)
			p.links[i] = append([]expr.Expr{counts}, below(same, order, []expr.Expr{order[0].Expr, expr.Long(1), expr.Long(0)}, plan.Lag, plan.Lead)...)
		case isRunningDistinct(call):
			isFirst, err := expr.NewCompare(b.query.Env, expr.Eq, below(same, order, nil, plan.RowNumber)[0], expr.Long(1), call.Pos)
			if err != nil {
				return p, err
			}
			p.calls[i].Distinct, p.calls[i].Filter = false, expr.NewAnd(append(filter, isFirst)...)
		}
	}
	return p, nil
}
