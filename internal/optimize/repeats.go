package optimize

import (
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
)

// These bound the work of looking for repeats, and the states that one fused aggregation keeps at once.
const (
	maxCompared   = 64
	maxFusedCalls = 32
)

// fuseRepeats does once what a query asks for several times.
func (o *optimizer) fuseRepeats(root plan.Node) plan.Node { return o.shareGroups(o.fuseTotals(root)) }

// fuseTotals computes in one pass the aggregations without keys that are joined to one
// another and read the same tables, as the scalar subqueries of a report often do.
func (o *optimizer) fuseTotals(n plan.Node) plan.Node {
	if _, ok := asInner(n); !ok {
		for _, input := range n.Inputs() {
			*input = o.fuseTotals(*input)
		}
		return n
	}
	var (
		inputs     []*plan.Node
		conditions []expr.Expr
		gather     func(place *plan.Node)
	)
	gather = func(place *plan.Node) {
		if j, ok := asInner(*place); ok {
			gather(&j.Left)
			gather(&j.Right)
			conditions = append(conditions, j.On...)
		} else {
			*place = o.fuseTotals(*place)
			inputs = append(inputs, place)
		}
	}
	if gather(&n); len(inputs) > maxCompared || !allSafe(conditions) {
		return n
	}
	var kept []plan.Node
	var aliases []plan.Define
	for _, input := range inputs {
		if renamed, ok := o.fuseIntoAny(kept, *input); ok {
			aliases = append(aliases, renamed...)
		} else {
			kept = append(kept, *input)
		}
	}
	if len(kept) == len(inputs) {
		return n
	}
	joined := kept[0]
	for _, input := range kept[1:] {
		joined = &plan.Join{Kind: plan.Inner, Left: joined, Right: input}
	}
	return filter(extend(joined, aliases...), conditions)
}

// fuseIntoAny replaces one of the totals with its fusion with n, and defines n's columns from that.
func (o *optimizer) fuseIntoAny(totals []plan.Node, n plan.Node) (aliases []plan.Define, ok bool) {
	b, ok := n.(*plan.Aggregate)
	if !ok || !isGlobal(b) {
		return nil, false
	}
	for i, total := range totals {
		if a, ok := total.(*plan.Aggregate); ok && len(a.Calls)+len(b.Calls) <= maxFusedCalls {
			f := fuser{o, substitution{}}
			if fused, ok := f.fuseAggregates(a, b); ok {
				totals[i] = fused.node
				return assign(b.Columns(), f.columns.columns(b.Columns())), true
			}
		}
	}
	return nil, false
}

func (s substitution) columns(cs []*expr.Column) []*expr.Column {
	mapped := make([]*expr.Column, len(cs))
	for i, c := range cs {
		mapped[i] = s.column(c)
	}
	return mapped
}

// shareGroups computes once the aggregations that group the same rows by the same keys.
func (o *optimizer) shareGroups(root plan.Node) plan.Node {
	// A group is the places of aggregations that definition can stand for, and its columns for each.
	type group struct {
		definition plan.Node
		places     []*plan.Node
		columns    [][]*expr.Column
	}
	var groups []*group
	bySources := map[string][]*group{}
	var visit func(place *plan.Node)
	visit = func(place *plan.Node) {
		if a, ok := (*place).(*plan.Aggregate); ok && len(a.Keys) > 0 && len(groups) < maxCompared {
			sources := sourcesOf(a)
			for _, g := range bySources[sources] {
				f := fuser{o, substitution{}}
				if fused, ok := f.fuseAggregates(g.definition.(*plan.Aggregate), a); ok {
					g.definition, g.places, g.columns = fused.node, append(g.places, place), append(g.columns, f.columns.columns(a.Columns()))
					return
				}
			}
			// One that has another within it is left alone, so that no group's places lie in another's.
			if !anyNode(a.Input, func(n plan.Node) bool { _, ok := n.(*plan.Aggregate); return ok }) {
				g := &group{a, []*plan.Node{place}, [][]*expr.Column{a.Columns()}}
				groups, bySources[sources] = append(groups, g), append(bySources[sources], g)
				return
			}
		}
		for _, input := range (*place).Inputs() {
			visit(input)
		}
	}
	visit(&root)
	for _, g := range groups {
		if len(g.places) < 2 {
			continue
		}
		columns := g.definition.Columns()
		with := &plan.With{Shared: &plan.Shared{Name: "repeated groups"}, Definition: o.clone(plan.Branch{Input: g.definition, Columns: columns})}
		for i, place := range g.places {
			reader := &plan.SharedScan{Shared: with.Shared, Output: (*place).Columns()}
			for _, c := range g.columns[i] {
				reader.Fields = append(reader.Fields, slices.IndexFunc(columns, func(other *expr.Column) bool { return other.ID == c.ID }))
			}
			*place = reader
		}
		with.Body, root = root, with
	}
	return root
}

// sourcesOf names the tables that n scans.
func sourcesOf(n plan.Node) string {
	var names strings.Builder
	plan.Walk(n, func(n plan.Node) {
		if scan, ok := n.(*plan.Scan); ok {
			names.WriteString(scan.Name + ",")
		}
	})
	return names.String()
}
