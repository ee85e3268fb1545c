package physical

import (
	"maps"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/exec/stream"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/runs"
	"github.com/spillway-db/spillway/internal/types"
)

// flow is an operator with a description of its batches.
type flow struct {
	node    exec.Node
	columns []*expr.Column
	sorted  []plan.SortKey // The rows come in this order.
	stats   *opstats.Node
}

func (f flow) types() []types.Type { return expr.TypesOf(f.columns) }

// needs is the columns that the operators above use. A flow has at least those that its node outputs.
type needs map[expr.ColumnID]bool

// with returns n and the columns of exprs, of which any may be nil.
func (n needs) with(exprs ...expr.Expr) needs {
	all := needs{}
	maps.Copy(all, n)
	for _, c := range expr.Columns(slices.DeleteFunc(slices.Clone(exprs), func(e expr.Expr) bool { return e == nil })...) {
		all[c.ID] = true
	}
	return all
}

// of returns the needed ones among columns.
func (n needs) of(columns []*expr.Column) []*expr.Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c *expr.Column) bool { return !n[c.ID] })
}

func asExprs(columns []*expr.Column) []expr.Expr {
	exprs := make([]expr.Expr, len(columns))
	for i, c := range columns {
		exprs[i] = c
	}
	return exprs
}

// places returns where each column is within a batch of the given ones.
func places(columns, within []*expr.Column) []int {
	index := make(map[expr.ColumnID]int, len(within))
	for i, c := range slices.Backward(within) {
		index[c.ID] = i
	}
	found := make([]int, len(columns))
	for i, c := range columns {
		at, ok := index[c.ID]
		if !ok {
			panic("physical: the plan uses column " + c.Name + " where nothing provides it")
		}
		found[i] = at
	}
	return found
}

// pick returns in with exactly the given columns.
func pick(in flow, columns []*expr.Column) flow {
	if !slices.EqualFunc(in.columns, columns, func(a, b *expr.Column) bool { return a.ID == b.ID }) {
		in.node = &stream.Pick{Input: in.node, Columns: places(columns, in.columns), Stats: in.stats}
	}
	in.columns = columns
	return in
}

// operands collects the expressions that an operator wants as the columns of its input.
type operands struct {
	exprs []expr.Expr
	index map[string]int
}

// add returns the column that will hold e.
func (o *operands) add(e expr.Expr) int {
	key := expr.Key(e)
	if at, ok := o.index[key]; ok && !expr.IsVolatile(e) {
		return at
	}
	if o.index == nil {
		o.index = map[string]int{}
	}
	o.index[key], o.exprs = len(o.exprs), append(o.exprs, e)
	return len(o.exprs) - 1
}

func (o *operands) addAll(exprs []expr.Expr) []int {
	columns := make([]int, len(exprs))
	for i, e := range exprs {
		columns[i] = o.add(e)
	}
	return columns
}

// addKeys returns columns that are equal exactly where exprs are.
func (o *operands) addKeys(exprs []expr.Expr) []int {
	columns := make([]int, len(exprs))
	for i, e := range exprs {
		columns[i] = o.add(expr.KeyOf(e))
	}
	return columns
}

func (o *operands) addOrder(keys []plan.SortKey) []runs.Key {
	var order []runs.Key
	for _, key := range keys {
		order = append(order, runs.Key{Column: o.add(expr.KeyOf(key.Expr)), Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	return order
}

// input builds n, and returns it with the operands as its columns.
func (b *builder) input(n plan.Node, o *operands) (flow, error) {
	in, err := b.build(n, needs{}.with(o.exprs...))
	if err != nil {
		return flow{}, err
	}
	defines := make([]plan.Define, len(o.exprs))
	for i, e := range o.exprs {
		column, ok := e.(*expr.Column)
		if !ok {
			column = b.query.IDs.NewColumn("operand", e.Type())
		}
		defines[i] = plan.Define{Column: column, Expr: e}
	}
	return b.project(in, defines), nil
}

// project returns the flow of defines over in. Only one that computes something is an operator.
func (b *builder) project(in flow, defines []plan.Define) flow {
	var columns, picked []*expr.Column
	var exprs []expr.Expr
	var computed []string
	for _, d := range defines {
		columns, exprs = append(columns, d.Column), append(exprs, d.Expr)
		if column, ok := d.Expr.(*expr.Column); ok {
			picked = append(picked, column)
		} else {
			computed = append(computed, expr.String(d.Expr))
		}
	}
	out := flow{columns: columns, sorted: renamed(in.sorted, defines), stats: in.stats}
	if computed == nil {
		out.node = pick(in, picked).node
		return out
	}
	out.stats = &opstats.Node{Type: "TRANSFORM", Name: "Project", Detail: strings.Join(computed, ", "), Children: []*opstats.Node{in.stats}}
	out.stats.EstimatedRows, out.stats.Confidence = in.stats.EstimatedRows, in.stats.Confidence
	out.node = &stream.Project{Input: in.node, Columns: in.columns, Exprs: exprs, Stats: out.stats}
	b.noteWidth(out)
	return out
}

// renamed returns as many first keys of an order as defines has, in terms of their columns.
func renamed(order []plan.SortKey, defines []plan.Define) (kept []plan.SortKey) {
	for _, key := range order {
		at := slices.IndexFunc(defines, func(d plan.Define) bool { return expr.Equal(d.Expr, key.Expr) })
		if at < 0 || expr.IsVolatile(key.Expr) {
			break
		}
		key.Expr = defines[at].Column
		kept = append(kept, key)
	}
	return kept
}

// noteWidth remembers the widest row, which decides how many rows a batch has.
func (b *builder) noteWidth(f flow) {
	width := 0
	for _, c := range f.columns {
		width += c.Of.Width()
	}
	b.rowWidth = max(b.rowWidth, width)
}
