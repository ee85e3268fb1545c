package optimize

import (
	"maps"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/types"
)

// row holds the columns in sight, those of lateral joins above included.
type row map[expr.ColumnID]types.Value

func (r row) with(other row) row {
	r = maps.Clone(r)
	maps.Copy(r, other)
	return r
}

func (r row) values(columns []*expr.Column) []types.Value {
	return mapped(columns, func(c *expr.Column) types.Value { return r.eval(c) })
}

func (r row) set(columns []*expr.Column, values []types.Value) row {
	r = maps.Clone(r)
	for i, c := range columns {
		r[c.ID] = values[i]
	}
	return r
}

func (r row) padded(n plan.Node) row {
	return r.set(n.Columns(), mapped(n.Columns(), func(c *expr.Column) types.Value { return types.NullOf(c.Of) }))
}

func (r row) eval(e expr.Expr) types.Value {
	value, err := expr.Eval(expr.Rewrite(e, func(e expr.Expr) expr.Expr {
		if c, ok := e.(*expr.Column); ok {
			return &expr.Const{Value: r[c.ID]}
		}
		return e
	}))
	if err != nil {
		panic(failure{err})
	}
	return value
}

func (r row) passes(conditions []expr.Expr) bool {
	return every(conditions, func(c expr.Expr) bool { return r.eval(c).Bool() })
}

type failure struct{ error }

func mapped[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func text(values []types.Value) string { return strings.Join(mapped(values, types.Value.String), ",") }

func long(n int) types.Value { return types.FixedValue(types.Long, int64(n)) }

// interpret runs any plan, lateral joins and all, straight from the nodes' definitions.
// It knows only count, sum, min and max, and ranks rows only by row_number.
func interpret(q *plan.Query) (lines []string, err error) {
	defer memory.Catch(&err)
	defer func() {
		if p := recover(); p != nil {
			f, ok := p.(failure)
			if !ok {
				panic(p)
			}
			err = f.error
		}
	}()
	return mapped(interpreter{}.run(q.Root, row{}), func(r row) string { return text(r.values(q.Output)) }), nil
}

type interpreter map[*plan.Shared][][]types.Value

func (in interpreter) branch(b plan.Branch, outer row) [][]types.Value {
	return mapped(in.run(b.Input, outer), func(r row) []types.Value { return r.values(b.Columns) })
}

func (in interpreter) run(n plan.Node, outer row) (out []row) {
	rowsOf := func(columns []*expr.Column, values [][]types.Value) []row {
		return mapped(values, func(v []types.Value) row { return outer.set(columns, v) })
	}
	switch n := n.(type) {
	case *plan.Scan:
		read := mapped(n.Table.(*table).rows, func(v []types.Value) []types.Value { return pick(v, n.Fields) })
		return keep(rowsOf(n.Read, read), func(r row) bool { return r.passes(n.Filters) })
	case *plan.Values:
		return rowsOf(n.Output, mapped(n.Rows, func(es []expr.Expr) []types.Value { return mapped(es, outer.eval) }))
	case *plan.SharedScan:
		return rowsOf(n.Output, mapped(in[n.Shared], func(v []types.Value) []types.Value { return pick(v, n.Fields) }))
	case *plan.With:
		in[n.Shared] = in.branch(n.Definition, outer)
		return in.run(n.Body, outer)
	case *plan.Recursive:
		seen := map[string]bool{}
		for added := in.branch(n.Seed, outer); len(added) > 0; added = in.branch(n.Step, outer) {
			in[n.Shared] = keep(added, func(v []types.Value) bool { return firstTime(seen, text(v)) || n.All })
			out = append(out, rowsOf(n.Output, in[n.Shared])...)
		}
		return out
	case *plan.SetOp:
		return rowsOf(n.Output, in.setOp(n, outer))
	case *plan.Join:
		return in.join(n, outer)
	}
	return runUnary(n, in.run(*n.Inputs()[0], outer), outer)
}

func firstTime(seen map[string]bool, key string) bool {
	defer func() { seen[key] = true }()
	return !seen[key]
}

func (in interpreter) setOp(n *plan.SetOp, outer row) [][]types.Value {
	out := in.branch(n.Branches[0], outer)
	dedupe := func() {
		seen := map[string]bool{}
		out = keep(out, func(v []types.Value) bool { return firstTime(seen, text(v)) || n.All })
	}
	dedupe()
	for _, b := range n.Branches[1:] {
		other := in.branch(b, outer)
		if n.Kind == plan.Union {
			out = append(out, other...)
			dedupe()
			continue
		}
		left := map[string]int{}
		for _, v := range other {
			left[text(v)]++
		}
		out = keep(out, func(v []types.Value) bool {
			left[text(v)]--
			return (left[text(v)] >= 0) == (n.Kind == plan.Intersect)
		})
	}
	return out
}

func (in interpreter) join(j *plan.Join, outer row) (out []row) {
	if j.Kind == plan.Right || j.Kind == plan.RightSemi || j.Kind == plan.RightAnti {
		return in.join(&plan.Join{Kind: swapped[j.Kind], Left: j.Right, Right: j.Left, On: j.On}, outer)
	}
	var right []row
	if !j.Lateral {
		right = in.run(j.Right, outer)
	}
	matched := map[int]bool{}
	for _, l := range in.run(j.Left, outer) {
		if j.Lateral {
			right = in.run(j.Right, l)
		}
		var matches []row
		for i, r := range right {
			if both := l.with(r); both.passes(j.On) {
				matches, matched[i] = append(matches, both), true
			}
		}
		switch {
		case j.Kind == plan.Mark:
			tests := mapped(matches, func(r row) expr.Expr {
				if j.Test == nil {
					return expr.Bool(true)
				}
				return &expr.Const{Value: r.eval(j.Test)}
			})
			out = append(out, l.with(row{j.Mark.ID: l.eval(anyOf(tests))}))
		case j.Kind == plan.Semi || j.Kind == plan.Anti:
			if (j.Kind == plan.Semi) == (len(matches) > 0) {
				out = append(out, l)
			}
		case j.Kind == plan.Single && len(matches) > 1:
			panic(failure{fault.New(fault.Runtime, "more than one row")})
		case j.Kind != plan.Inner && len(matches) == 0:
			out = append(out, l.padded(j.Right))
		default:
			out = append(out, matches...)
		}
	}
	for i, r := range right {
		if j.Kind == plan.Full && !matched[i] {
			out = append(out, r.padded(j.Left))
		}
	}
	return out
}

func runUnary(n plan.Node, input []row, outer row) (out []row) {
	switch n := n.(type) {
	case *plan.Filter:
		return keep(input, func(r row) bool { return r.passes(n.Conditions) })
	case *plan.Project:
		return mapped(input, func(r row) row {
			return outer.set(n.Columns(), mapped(plan.Exprs(n), r.eval))
		})
	case *plan.Sort:
		return limited(sorted(input, n.Keys), 0, n.Limit)
	case *plan.Limit:
		return limited(input, n.Offset, n.Count)
	case *plan.Aggregate:
		return runAggregate(n, input, outer)
	case *plan.Unnest:
		for _, r := range input {
			element, items := n.Arrays[0].Column, types.Items(r.eval(n.Arrays[0].Expr).Raw)
			for i := range items.Len() {
				raw, null := items.At(i)
				out = append(out, r.with(row{element.ID: {Type: element.Of, Null: null, Raw: raw}}))
			}
		}
	case *plan.Window:
		for _, partition := range groupBy(input, n.PartitionBy) {
			for i, r := range limited(sorted(partition, n.OrderBy), 0, map[bool]int64{true: n.TopN, false: plan.NoLimit}[n.TopN > 0]) {
				r = maps.Clone(r)
				for _, call := range n.Calls {
					if r[call.Column.ID] = long(i + 1); call.Func == plan.Aggregated {
						r[call.Column.ID] = fold(plan.AggregateCall{Fn: call.Aggregate, Args: call.Args}, partition)
					}
				}
				out = append(out, r)
			}
		}
	}
	return out
}

func limited(rows []row, offset, count int64) []row {
	rows = rows[min(int(offset), len(rows)):]
	if count == plan.NoLimit {
		return rows
	}
	return rows[:min(int(count), len(rows))]
}

func sorted(rows []row, keys []plan.SortKey) []row {
	return slices.SortedStableFunc(slices.Values(rows), func(a, b row) int {
		for _, k := range keys {
			switch x, y := a.eval(k.Expr), b.eval(k.Expr); {
			case x.Null != y.Null && x.Null == k.NullsFirst:
				return -1
			case x.Null != y.Null:
				return 1
			case x.Null || types.Compare(x, y) == 0:
			case k.Descending:
				return types.Compare(y, x)
			default:
				return types.Compare(x, y)
			}
		}
		return 0
	})
}

func groupBy(rows []row, keys []expr.Expr) [][]row {
	groups := map[string][]row{}
	for _, r := range rows {
		key := text(mapped(keys, r.eval))
		groups[key] = append(groups[key], r)
	}
	return mapped(slices.Sorted(maps.Keys(groups)), func(key string) []row { return groups[key] })
}

func runAggregate(a *plan.Aggregate, input []row, outer row) (out []row) {
	sets := a.Sets
	if sets == nil {
		sets = [][]int{newUnionFind(len(a.Keys))}
	}
	for number, set := range sets {
		keys := pick(a.Keys, set)
		groups := groupBy(input, mapped(keys, func(k plan.Define) expr.Expr { return k.Expr }))
		if len(set) == 0 {
			groups = [][]row{input}
		}
		for _, group := range groups {
			r := outer.padded(a)
			for _, k := range keys {
				r[k.Column.ID] = group[0].eval(k.Expr)
			}
			if a.SetColumn != nil {
				r[a.SetColumn.ID] = expr.Int(int32(number)).Value
			}
			for _, call := range a.Calls {
				r[call.Column.ID] = fold(call, group)
			}
			out = append(out, r)
		}
	}
	return out
}

func fold(call plan.AggregateCall, group []row) types.Value {
	var values []types.Value
	for _, r := range group {
		if call.Filter != nil && !r.eval(call.Filter).Bool() {
			continue
		}
		if len(call.Args) == 0 {
			values = append(values, long(1))
		} else if v := r.eval(call.Args[0]); !v.Null {
			values = append(values, v)
		}
	}
	if slices.SortFunc(values, types.Compare); call.Distinct {
		values = slices.CompactFunc(values, func(a, b types.Value) bool { return types.Compare(a, b) == 0 })
	}
	switch {
	case call.Fn.Name == "count":
		return long(len(values))
	case len(values) == 0:
		return types.NullOf(call.Fn.Result)
	case call.Fn.Name == "min":
		return values[0]
	case call.Fn.Name == "sum":
		sum := 0.0
		for _, v := range values {
			x, _ := position(v)
			sum += x
		}
		return row{}.eval((&optimizer{}).cast(expr.Long(int64(sum)), call.Fn.Result, fault.NoPos))
	}
	return values[len(values)-1]
}
