package optimize

import (
	"runtime"
	"slices"

	"github.com/spillway-db/spillway/internal/aggregate"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// decorrelate removes every lateral join, innermost first. To each, the columns
// of joins further out are constants.
func (o *optimizer) decorrelate(root plan.Node) plan.Node {
	return bottomUp(root, func(n plan.Node) plan.Node {
		if j, ok := n.(*plan.Join); ok && j.Lateral {
			return o.unlateral(j)
		}
		return n
	})
}

// usesAny reports whether n itself refers to one of the columns.
func usesAny(n plan.Node, columns columnSet) bool {
	return slices.ContainsFunc(plan.Exprs(n), columns.usedBy)
}

func isCorrelated(n plan.Node, outer columnSet) bool {
	return anyNode(n, func(n plan.Node) bool { return usesAny(n, outer) })
}

// unlateral tries, from cheapest to most general: moving the top of the right side
// out of the join, pulling correlated conditions up into it, and joining on a domain.
func (o *optimizer) unlateral(j *plan.Join) plan.Node {
	outer := outputOf(j.Left)
	if j.Lateral = isCorrelated(j.Right, outer); !j.Lateral {
		return j
	}
	if j.Kind == plan.Right || j.Kind == plan.Full {
		o.fail(fault.At(j.Pos, fault.Validation, "the right side of a RIGHT or FULL join cannot refer to its left side"))
		return j
	}
	relaxSingle(j)
	if j.AsOf == nil {
		if n := o.peel(j, outer); n != nil {
			return n
		}
	}
	if p, ok := (puller{o, outer}).pull(j.Right); ok {
		j.Right, j.On, j.Lateral = p.node, slices.Concat(p.conditions, j.On), false
		return j
	}
	return o.joinOnDomain(j)
}

// peel moves the top node of the right side into or above the join, and goes on
// with the rest. It returns nil if that node cannot move.
func (o *optimizer) peel(j *plan.Join, outer columnSet) plan.Node {
	switch right := j.Right.(type) {
	case *plan.Filter:
		j.Right, j.On = right.Input, slices.Concat(right.Conditions, j.On)
		return o.unlateral(j)
	case *plan.Sort:
		if right.Limit == plan.NoLimit {
			j.Right = right.Input
			return o.unlateral(j)
		}
	}
	switch j.Kind {
	case plan.Inner:
		if n := o.peelInner(j.Left, j.Right, outer); n != nil {
			return filter(n, j.On)
		}
		return nil
	case plan.Left, plan.Single:
		return o.peelPadded(j, outer)
	}
	return o.peelExistence(j)
}

// peelInner runs the top node of right on top of the lateral join of left with its input.
func (o *optimizer) peelInner(left, right plan.Node, outer columnSet) plan.Node {
	joined := func(input plan.Node) plan.Node {
		return o.unlateral(&plan.Join{Kind: plan.Inner, Left: left, Right: input, Lateral: true})
	}
	switch right := right.(type) {
	case *plan.Project:
		return extend(joined(right.Input), right.Defines...)
	case *plan.Unnest:
		right.Input = joined(right.Input)
		return right
	case *plan.Values:
		if len(right.Rows) == 1 {
			return extend(left, rowDefines(right.Output, right.Rows[0])...)
		}
	case *plan.Join:
		if right.Kind != plan.Full && right.Kind != plan.Right && !isCorrelated(right.Right, outer) {
			right.Left = joined(right.Left)
			return right
		}
	case *plan.Aggregate:
		if isGlobal(right) && right.SetColumn == nil {
			if p, ok := (puller{o, outer}).pullThroughAggregate(right); ok {
				return o.joinAggregate(left, p.node.(*plan.Aggregate), p.conditions)
			}
		}
	}
	return nil
}

func rowDefines(columns []*expr.Column, row []expr.Expr) []plan.Define {
	defines := make([]plan.Define, len(columns))
	for i, c := range columns {
		defines[i] = plan.Define{Column: c, Expr: row[i]}
	}
	return defines
}

// peelPadded computes a projection above a join that pads, for the rows that found a match.
func (o *optimizer) peelPadded(j *plan.Join, outer columnSet) plan.Node {
	p, ok := j.Right.(*plan.Project)
	if !ok || anyVolatile(plan.Exprs(p)) || !usesAny(p, outer) && allSafe(plan.Exprs(p)) {
		return nil
	}
	matched := o.define("matched", expr.Bool(true))
	var lifted []plan.Define
	for _, d := range p.Defines {
		if !d.PassesThrough() {
			lifted = append(lifted, plan.Define{Column: d.Column, Expr: ifElse(matched.Column, d.Expr, expr.Null(d.Column.Of))})
		}
	}
	j.Right, j.On = extend(p.Input, matched), definitions(p.Defines).applyAll(j.On)
	return extend(o.unlateral(j), lifted...)
}

// peelExistence drops what makes no difference to whether there is a match.
func (o *optimizer) peelExistence(j *plan.Join) plan.Node {
	switch right := j.Right.(type) {
	case *plan.Project:
		if anyVolatile(plan.Exprs(right)) {
			return nil
		}
		plan.MapExprs(j, definitions(right.Defines).apply)
		j.Right = right.Input
	case *plan.Aggregate:
		if !isDistinct(right) {
			return nil
		}
		j.Right = &plan.Project{Input: right.Input, Defines: right.Keys}
	case *plan.Limit:
		if right.Offset > 0 || right.Count == 0 || len(j.On) > 0 || j.Test != nil {
			return nil
		}
		j.Right = right.Input
	default:
		return nil
	}
	return o.unlateral(j)
}

// joinAggregate joins each left row to its group of a, which stands for an
// aggregate without GROUP BY. A row that has no group gets the results of no rows.
func (o *optimizer) joinAggregate(left plan.Node, a *plan.Aggregate, on []expr.Expr) plan.Node {
	matched := o.define("matched", expr.Bool(true))
	var results []plan.Define
	a.Calls = slices.Clone(a.Calls)
	for i, call := range a.Calls {
		empty, err := resultOfNoRows(call.Fn)
		if err != nil {
			o.fail(err)
		} else if !empty.Null {
			a.Calls[i].Column = o.twin(call.Column)
			results = append(results, plan.Define{
				Column: call.Column,
				Expr:   ifElse(matched.Column, a.Calls[i].Column, &expr.Const{Value: empty}),
			})
		}
	}
	return extend(&plan.Join{Kind: plan.Left, Left: left, Right: extend(a, matched), On: on}, results...)
}

func resultOfNoRows(fn *aggregate.Bound) (value types.Value, err error) {
	defer memory.Catch(&err)
	var heap *memory.Account
	out := vector.New(fn.Result, heap)
	out.Reset(1)
	if fn.Gatherer != nil {
		collector := fn.Gatherer.New(heap)
		collector.Begin(0)
		err = collector.End(out, 0)
		return out.Value(0), err
	}
	size := 0
	for _, field := range fn.Folder.State() {
		size += field.Width()
	}
	state, err := heap.Alloc(size)
	if err != nil {
		return value, err
	}
	defer runtime.KeepAlive(state)
	clear(state)
	err = fn.Folder.Finish([]rows.Ref{rows.RefOf(state)}, 0, out)
	return out.Value(0), err
}
