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
	n, ties, err := b.markFirsts(n)
	if err != nil {
		return flow{}, err
	}
	var o operands
	w := &window.Window{
		Partition: o.addKeys(n.PartitionBy), Order: o.addOrder(n.OrderBy), Ties: o.addOrder(ties), Keep: o.addAll(asExprs(columns)), TopN: n.TopN,
	}
	for _, call := range n.Calls {
		w.Calls, columns = append(w.Calls, windowCall(call, &o)), append(columns, call.Column)
	}
	in, err := b.input(n.Input, &o)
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
	frame := call.Frame
	c.Frame = window.Frame{Unit: frame.Unit, Start: frameBound(frame.Start, o), End: frameBound(frame.End, o), Exclude: frame.Exclude}
	return c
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

// isRunningDistinct reports whether a call is DISTINCT over a frame that only grows.
func isRunningDistinct(call plan.WindowCall) bool {
	frame := call.Frame
	return call.Distinct && !call.Aggregate.IgnoresDuplicates &&
		frame.Start.Kind == plan.UnboundedPreceding && frame.End.Kind != plan.UnboundedFollowing && frame.Exclude == plan.ExcludeNone
}

// markFirsts turns each running DISTINCT into a FILTER for the first row that
// has each value, which a window below numbers. Where the order of peers matters,
// one more window settles it for all of them, and ties is what to sort peers by.
func (b *builder) markFirsts(n *plan.Window) (marked *plan.Window, ties []plan.SortKey, err error) {
	if !slices.ContainsFunc(n.Calls, isRunningDistinct) || slices.ContainsFunc(plan.Exprs(n), expr.IsVolatile) {
		return n, nil, nil
	}
	marked = &plan.Window{Input: n.Input, PartitionBy: n.PartitionBy, OrderBy: n.OrderBy, Calls: slices.Clone(n.Calls)}
	number := func(partition []expr.Expr, order []plan.SortKey) *expr.Column {
		call := plan.WindowCall{Column: b.query.IDs.NewColumn("number", types.Long), Func: plan.RowNumber}
		marked.Input = &plan.Window{Input: marked.Input, PartitionBy: partition, OrderBy: order, Calls: []plan.WindowCall{call}}
		return call.Column
	}
	order := n.OrderBy
	if len(order) == 0 || slices.ContainsFunc(n.Calls, func(call plan.WindowCall) bool { return isRunningDistinct(call) && call.Frame.Unit == plan.Rows }) {
		ties = []plan.SortKey{{Expr: number(n.PartitionBy, n.OrderBy)}}
		order = ties
	}
	for i, call := range n.Calls {
		if !isRunningDistinct(call) {
			continue
		}
		same := slices.Concat(n.PartitionBy, call.Args)
		if call.Filter != nil {
			same = append(same, call.Filter)
		}
		isFirst, err := expr.NewCompare(b.query.Env, expr.Eq, number(same, order), expr.Long(1), call.Pos)
		if err != nil {
			return nil, nil, err
		}
		if call.Filter != nil {
			isFirst = expr.NewAnd(call.Filter, isFirst)
		}
		marked.Calls[i].Distinct, marked.Calls[i].Filter = false, isFirst
	}
	return marked, ties, nil
}
