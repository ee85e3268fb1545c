package optimize

import (
	"maps"
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/types"
)

// Rows are grouped early only if there are this many, and if it is expected to leave at most this share of them.
const (
	leastEarlyRows  = 20_000
	mostEarlyGroups = 0.25
)

// maxSummedPrecision leaves a sum of decimals room for more rows than any table has.
const maxSummedPrecision = 26

// groupEarly groups rows before they are joined, where that leaves few of them. Rows that
// agree on every column which the joins and the keys above use meet the same fate, so one
// row with their partial results can stand for them all.
func (o *optimizer) groupEarly(root plan.Node) plan.Node {
	if o.LimitsGroups {
		return root
	}
	return bottomUp(root, func(n plan.Node) plan.Node {
		original, ok := n.(*plan.Aggregate)
		if !ok || anyVolatile(plan.Exprs(n)) {
			return n
		}
		a := new(*original)
		if p, ok := a.Input.(*plan.Project); ok && isInlinable(p) {
			a.Input = p.Input
			plan.MapExprs(a, definitions(p.Defines).apply)
		}
		search := earlySearch{optimizer: o, top: a, lateCost: foldCost(o.estimator.groups(original), len(a.Calls))}
		if search.descend(&a.Input, earlySite{used: columnSet{}}); search.best.place == nil {
			return n
		}
		return search.apply()
	})
}

// isInlinable reports whether p's definitions may be computed wherever they are used.
func isInlinable(p *plan.Project) bool {
	return every(p.Defines, func(d plan.Define) bool { return isSafe(d.Expr) && sizeOf(d.Expr) <= maxInlinedSize })
}

// earlySite is a place below an aggregation where its rows might be grouped.
type earlySite struct {
	place  *plan.Node
	above  []plan.Node // The joins and filters on the way.
	used   columnSet   // By those.
	joins  int
	padded bool // Some join adds rows in which the site's columns are NULL.

	keys           []*expr.Column
	share, savings float64
}

type earlySearch struct {
	*optimizer
	top      *plan.Aggregate
	lateCost float64
	best     earlySite
}

func (s *earlySearch) descend(place *plan.Node, site earlySite) {
	n := *place
	if site.place = place; site.joins > 0 && !s.weigh(site) {
		return
	}
	j, isJoin := n.(*plan.Join)
	_, isFilter := n.(*plan.Filter)
	if isFilter {
		_, isFilter = (*n.Inputs()[0]).(*plan.Join) // Any other filter is best left below the grouping.
	}
	if !isJoin && !isFilter || isJoin && j.AsOf != nil || len(site.above) >= maxRelations || anyVolatile(plan.Exprs(n)) {
		return
	}
	site.above, site.used = append(slices.Clip(site.above), n), maps.Clone(site.used)
	site.used.add(expr.Columns(plan.Exprs(n)...)...)
	if isFilter {
		s.descend(n.Inputs()[0], site)
		return
	}
	site.joins++
	side := func(place *plan.Node, keeps, pads []plan.JoinKind) {
		if below := site; slices.Contains(keeps, j.Kind) || slices.Contains(pads, j.Kind) {
			below.padded = below.padded || slices.Contains(pads, j.Kind)
			s.descend(place, below)
		}
	}
	side(&j.Left, []plan.JoinKind{plan.Inner, plan.Left, plan.Single, plan.Semi, plan.Anti, plan.Mark}, []plan.JoinKind{plan.Right})
	side(&j.Right, []plan.JoinKind{plan.Inner, plan.Right, plan.RightSemi, plan.RightAnti}, []plan.JoinKind{plan.Left})
}

// weigh keeps site if it is the best so far. It reports false if the calls cannot be split there, and so nowhere below.
func (s *earlySearch) weigh(site earlySite) bool {
	columns := appendOutput(nil, *site.place)
	own, needed, calls := setOf(columns...), maps.Clone(site.used), 0
	for _, k := range s.top.Keys {
		needed.add(expr.Columns(k.Expr)...)
	}
	for _, call := range s.top.Calls {
		late, split, ok := splitCall(call, own, site.padded)
		if !ok {
			return false
		}
		if needed.add(expr.Columns(late...)...); split {
			calls++
		}
	}
	site.keys = keep(columns, func(c *expr.Column) bool { return needed[c.ID] })
	// Without keys there would be a group even of no rows, and inexact ones would merge values that can be told apart.
	if len(site.keys) == 0 || slices.ContainsFunc(site.keys, func(c *expr.Column) bool { return c.Of.IsFloating() || c.Of.ComparesByKey() }) {
		return true
	}
	input, keys := s.estimator.profile(*site.place), make([]expr.Expr, len(site.keys))
	for i, c := range site.keys {
		keys[i] = c
	}
	groups := size{input.combinations(keys), input.width(site.keys)}
	// The filters that joins hand down to scans may leave no more rows here than reach the top.
	rows := min(input.rows, s.estimator.profile(s.top.Input).rows)
	site.share = groups.rows / input.rows
	spared := (1 - site.share) * (s.lateCost + float64(site.joins)*(1+outputRowCost))
	site.savings = spared - foldCost(groups, calls) - site.share*buildRowCost
	if rows >= leastEarlyRows && site.share <= mostEarlyGroups && site.savings > s.best.savings {
		s.best = site
	}
	return true
}

// splitCall reports whether the call can be computed above groups of rows that have the given columns,
// and whether they must then hold a part of it. late is what is left to be evaluated above them.
func splitCall(call plan.AggregateCall, own columnSet, padded bool) (late []expr.Expr, split, ok bool) {
	if call.Filter != nil {
		late = []expr.Expr{call.Filter}
	}
	// What is evaluated early also sees the rows that a join would have dropped.
	early := func(e expr.Expr) bool {
		_, isColumn := e.(*expr.Column)
		t := e.Type()
		return own.covers(e) && isSafe(e) && (isColumn || !padded) && (t.Kind != types.KindDecimal || t.Precision <= maxSummedPrecision)
	}
	if isDecomposable(call) && (len(call.Args) > 0 || !padded) {
		if call.Filter != nil && own.covers(call.Filter) {
			if late = nil; padded || !isSafe(call.Filter) {
				return nil, false, false
			}
		}
		if every(call.Args, early) {
			return late, true, true
		}
		if choice, ok := call.Args[0].(*expr.Case); ok && !padded && !own.covers(choice) && early(choice.Else) &&
			every(choice.Whens, func(w expr.When) bool { return early(w.Then) }) {
			for _, w := range choice.Whens {
				late = append(late, w.If)
			}
			return late, true, true
		}
	}
	if call.Filter != nil {
		late = []expr.Expr{call.Filter}
	}
	ignoresRepeats := call.Fn.Name == "min" || call.Fn.Name == "max" || call.Distinct && call.Fn.Name == "count"
	return append(late, call.Args...), false, ignoresRepeats
}

// apply groups the rows at the best site, and returns what stands for the aggregation.
func (s *earlySearch) apply() plan.Node {
	site := s.best
	fine := &plan.Aggregate{Input: *site.place, Keys: passThrough(site.keys)}
	both := stages{optimizer: s.optimizer, fine: fine, coarse: new(*s.top), below: outputOf(fine.Input)}
	both.coarse.Calls = nil
	var results []plan.Define
	for _, call := range s.top.Calls {
		if _, split, _ := splitCall(call, both.below, site.padded); split {
			results = append(results, plan.Define{Column: call.Column, Expr: both.result(call)})
		} else {
			both.coarse.Calls = append(both.coarse.Calls, call)
		}
	}
	*site.place = fine
	for _, n := range site.above {
		delete(s.estimator.profiles, n)
		if j, ok := n.(*plan.Join); ok && j.Kind == plan.Inner && !site.padded && s.estimator.joinRows[j] > 0 {
			s.estimator.joinRows[j] = clampRows(s.estimator.joinRows[j] * site.share)
		} else {
			delete(s.estimator.joinRows, n)
		}
	}
	return extend(both.coarse, results...)
}
