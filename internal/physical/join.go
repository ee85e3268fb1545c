package physical

import (
	"github.com/spillway-db/spillway/internal/exec/join"
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/scanfilter"
)

func (b *builder) join(n *plan.Join, need needs) (flow, error) {
	if n.Lateral {
		return flow{}, fault.New(fault.Internal, "the optimizer left a lateral join")
	}
	if n.AsOf != nil {
		return b.asOfJoin(n, need)
	}
	j := &join.Join{Kind: n.Kind, Output: need.of(n.Columns()), Pos: n.Pos, Mark: n.Mark, Test: n.Test}
	on := n.On
	if c, ok := n.Test.(*expr.Compare); ok && c.Op == expr.Eq && len(on) == 0 && len(n.Equalities([]expr.Expr{c}).Left) == 1 {
		on, j.Test, j.KeyIsTest = []expr.Expr{c}, nil, true
	}
	keys := n.Equalities(on)
	j.Residual = keys.Rest
	for k, nullsEqual := range keys.NullsEqual {
		key := join.Key{NullsEqual: nullsEqual}
		if n.DropsLoneProbes() && !nullsEqual && scanfilter.BloomTakes(keys.Left[k].Type()) {
			filter := &scanfilter.Dynamic{}
			if key.FilteredRows = b.pushDown(n.Left, keys.Left[k], filter); key.FilteredRows > 0 {
				key.Filter = filter
			}
		}
		j.Keys = append(j.Keys, key)
	}

	need = need.with(j.Residual...).with(j.Test)
	probe, err := b.joinSide(n.Left, keys.Left, need)
	if err != nil {
		return flow{}, err
	}
	build, err := b.joinSide(n.Right, keys.Right, need)
	if err != nil {
		return flow{}, err
	}
	j.Probe, j.Build = join.Side{Input: probe.node, Columns: probe.columns}, join.Side{Input: build.node, Columns: build.columns}
	j.Stats = newStats("HASH_JOIN", n, probe, build)
	return flow{node: j, columns: j.Output, stats: j.Stats}, nil
}

// joinSide builds n with its keys first, then the other columns that are needed.
func (b *builder) joinSide(n plan.Node, keys []expr.Expr, need needs) (flow, error) {
	var defines []plan.Define
	isKey := needs{}
	for _, key := range keys {
		key = expr.KeyOf(key)
		// As a key, a number loses the sign of its zero, so it cannot also stand for its column.
		column, ok := key.(*expr.Column)
		if !ok || column.Of.IsFloating() {
			column = b.query.IDs.NewColumn("key", key.Type())
		}
		defines, isKey[column.ID] = append(defines, plan.Define{Column: column, Expr: key}), true
	}
	for _, column := range need.of(n.Columns()) {
		if !isKey[column.ID] {
			defines = append(defines, plan.Define{Column: column, Expr: column})
		}
	}
	return b.build(&plan.Project{Input: n, Defines: defines}, needs{}.with(asExprs(definedBy(defines))...))
}

func definedBy(defines []plan.Define) []*expr.Column {
	return (&plan.Project{Defines: defines}).Columns()
}
