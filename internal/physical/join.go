package physical

import (
	"slices"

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
	if c, ok := n.Test.(*expr.Compare); ok && c.Op == expr.Eq && len(on) == 0 && len(equalities(n, []expr.Expr{c}).left) == 1 {
		on, j.Test, j.KeyIsTest = []expr.Expr{c}, nil, true
	}
	keys := equalities(n, on)
	j.Residual = keys.rest
	dropsLoneProbes := slices.Contains([]plan.JoinKind{plan.Inner, plan.Right, plan.Semi, plan.RightSemi, plan.RightAnti}, n.Kind)
	for k, nullsEqual := range keys.nullsEqual {
		key := join.Key{NullsEqual: nullsEqual}
		if dropsLoneProbes && !nullsEqual && scanfilter.BloomTakes(keys.left[k].Type()) {
			filter := &scanfilter.Dynamic{}
			if key.FilteredRows = b.pushDown(n.Left, keys.left[k], filter); key.FilteredRows > 0 {
				key.Filter = filter
			}
		}
		j.Keys = append(j.Keys, key)
	}

	need = need.with(j.Residual...).with(j.Test)
	probe, err := b.joinSide(n.Left, keys.left, need)
	if err != nil {
		return flow{}, err
	}
	build, err := b.joinSide(n.Right, keys.right, need)
	if err != nil {
		return flow{}, err
	}
	j.Probe, j.Build = join.Side{Input: probe.node, Columns: probe.columns}, join.Side{Input: build.node, Columns: build.columns}
	j.Stats = newStats("HASH_JOIN", n, probe, build)
	return flow{node: j, columns: j.Output, stats: j.Stats}, nil
}

// joinKeys is a join's conditions, split into equalities between the sides and the rest.
type joinKeys struct {
	left, right []expr.Expr
	nullsEqual  []bool
	rest        []expr.Expr
}

func equalities(n *plan.Join, conditions []expr.Expr) (keys joinKeys) {
	left, right := needs{}.with(asExprs(n.Left.Columns())...), needs{}.with(asExprs(n.Right.Columns())...)
	within := func(e expr.Expr, side needs) bool {
		columns := expr.Columns(e)
		return len(columns) > 0 && len(side.of(columns)) == len(columns) && !expr.IsVolatile(e)
	}
	for _, condition := range conditions {
		if c, ok := condition.(*expr.Compare); ok && (c.Op == expr.Eq || c.Op == expr.NotDistinct) {
			l, r := c.Left, c.Right
			if within(l, right) {
				l, r = r, l
			}
			if within(l, left) && within(r, right) {
				keys.left, keys.right = append(keys.left, l), append(keys.right, r)
				keys.nullsEqual = append(keys.nullsEqual, c.Op == expr.NotDistinct)
				continue
			}
		}
		keys.rest = append(keys.rest, condition)
	}
	return keys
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
