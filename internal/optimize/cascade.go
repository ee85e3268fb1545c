package optimize

import (
	"cmp"
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
)

// Grouping sets cascade only if there are so many, and their input has more groups than stay in the cache.
const (
	leastCascadedSets = 4
	mostCascadedSets  = 32
)

// cascadeRollups takes the second stage of a rollup apart. Each set is then made from the
// groups of the least finer one, and not from those of the finest, which may be far more.
func (o *optimizer) cascadeRollups(root plan.Node) plan.Node {
	return bottomUp(root, func(n plan.Node) plan.Node {
		a, ok := n.(*plan.Aggregate)
		if !ok || o.LimitsGroups || len(a.Sets) < leastCascadedSets || len(a.Sets) > mostCascadedSets || !isSecondStage(a) ||
			o.estimator.profile(a.Input).rows <= cachedGroups {
			return n
		}
		return o.cascade(a)
	})
}

// isSecondStage reports whether a only combines its input's groups, which have the same keys.
func isSecondStage(a *plan.Aggregate) bool {
	fine, ok := a.Input.(*plan.Aggregate)
	return ok && fine.Sets == nil && slices.EqualFunc(a.Keys, fine.Keys, func(k, f plan.Define) bool { return isColumn(k.Expr, f.Column) }) &&
		every(a.Calls, func(c plan.AggregateCall) bool {
			if !isDecomposable(c) || c.Filter != nil || c.Fn.Name == "count" || c.Fn.Name == "avg" {
				return false
			}
			_, isColumn := c.Args[0].(*expr.Column)
			return isColumn
		})
}

// level is the groups of one set. Its columns are the set's keys, and then a partial result for each call.
type level struct {
	keys []int
	with *plan.With
}

func (o *optimizer) readLevel(l level) (scan *plan.SharedScan, keys map[int]*expr.Column, partials []*expr.Column) {
	scan = &plan.SharedScan{Shared: l.with.Shared, Output: o.twins(l.with.Definition.Columns)}
	keys = map[int]*expr.Column{}
	for i, c := range scan.Output {
		if scan.Fields = append(scan.Fields, i); i < len(l.keys) {
			keys[l.keys[i]] = c
		}
	}
	return scan, keys, scan.Output[len(l.keys):]
}

func (o *optimizer) cascade(a *plan.Aggregate) plan.Node {
	var levels []level
	addLevel := func(keys []int, definition plan.Branch) {
		levels = append(levels, level{keys, &plan.With{Shared: &plan.Shared{Name: "finer groups"}, Definition: definition}})
		o.estimator.noteShared(levels[len(levels)-1].with)
	}
	finest, all := plan.Branch{Input: a.Input}, make([]int, len(a.Keys))
	for i, k := range a.Keys {
		all[i], finest.Columns = i, append(finest.Columns, k.Expr.(*expr.Column))
	}
	for _, call := range a.Calls {
		finest.Columns = append(finest.Columns, call.Args[0].(*expr.Column))
	}
	addLevel(all, finest)

	// source returns the level with the fewest keys that has those of set.
	source := func(set []int) (least level) {
		for _, l := range levels {
			if every(set, func(k int) bool { return slices.Contains(l.keys, k) }) && (least.with == nil || len(l.keys) < len(least.keys)) {
				least = l
			}
		}
		return least
	}
	for _, set := range slices.SortedStableFunc(slices.Values(a.Sets), func(x, y []int) int { return cmp.Compare(len(y), len(x)) }) {
		set = slices.Compact(slices.Sorted(slices.Values(set)))
		if finer := source(set); len(finer.keys) > len(set) {
			scan, keys, partials := o.readLevel(finer)
			groups := &plan.Aggregate{Input: scan}
			for _, k := range set {
				groups.Keys = append(groups.Keys, plan.Define{Column: keys[k], Expr: keys[k]})
			}
			for i, call := range a.Calls {
				combined := o.aggregateCall(call.Fn.Name, partials[i])
				combined.Pos = call.Pos
				groups.Calls = append(groups.Calls, combined)
			}
			addLevel(set, plan.Branch{Input: groups, Columns: groups.Columns()})
		}
	}
	union := &plan.SetOp{Kind: plan.Union, All: true, Output: a.Columns()}
	for number, set := range a.Sets {
		union.Branches = append(union.Branches, o.setFrom(source(set), a, number))
	}
	var body plan.Node = union
	for _, l := range slices.Backward(levels) {
		l.with.Body, body = body, l.with
	}
	return body
}

// setFrom returns the rows that a outputs for one of its sets, which is l's.
func (o *optimizer) setFrom(l level, a *plan.Aggregate, number int) plan.Branch {
	scan, keys, partials := o.readLevel(l)
	rows := &plan.Project{Input: scan}
	add := func(like *expr.Column, e expr.Expr) { rows.Defines = append(rows.Defines, o.define(like.Name, e)) }
	for i, k := range a.Keys {
		if keys[i] == nil {
			add(k.Column, expr.Null(k.Column.Of))
		} else {
			add(k.Column, keys[i])
		}
	}
	if a.SetColumn != nil {
		add(a.SetColumn, expr.Int(int32(number)))
	}
	for i, call := range a.Calls {
		add(call.Column, o.cast(partials[i], call.Column.Of, call.Pos))
	}
	return plan.Branch{Input: rows, Columns: rows.Columns()}
}
