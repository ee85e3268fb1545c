package optimize

import (
	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
)

// Costs, in units of one probe of a hash table.
const (
	buildRowCost   = 2
	buildByteCost  = 1.0 / 16
	outputRowCost  = 1
	outputByteCost = 1.0 / 64
	pairCost       = 0.5 // For each pair of rows, where there is no key.

	keyByteCost  = 1.0 / 16
	callCost     = 0.25
	cachedGroups = 1 << 17 // Rows cost twice as much to group into more groups than this.
)

// size is a number of rows and the bytes of each.
type size struct{ rows, width float64 }

func (e *estimator) size(n plan.Node) size {
	p := e.profile(n)
	return size{p.rows, p.width(appendOutput(nil, n))}
}

func (s size) buildCost() float64  { return s.rows * (buildRowCost + s.width*buildByteCost) }
func (s size) outputCost() float64 { return s.rows * (outputRowCost + s.width*outputByteCost) }

func joinCost(probe, build, output size, keyed bool) float64 {
	cost := probe.rows + build.buildCost() + output.outputCost()
	if !keyed {
		cost += probe.rows * build.rows * pairCost
	}
	return cost
}

// foldCost is what it costs to fold one row into its group. The groups' width is that of their keys.
func foldCost(groups size, calls int) float64 {
	cost := 1 + groups.width*keyByteCost + float64(calls)*callCost
	if groups.rows > cachedGroups {
		return 2 * cost
	}
	return cost
}

// groups returns the size of the keys that a outputs.
func (e *estimator) groups(a *plan.Aggregate) size {
	p, keys := e.profile(a), make([]*expr.Column, len(a.Keys))
	for i, k := range a.Keys {
		keys[i] = k.Column
	}
	return size{p.rows, p.width(keys)}
}

// cost returns the cost of n alone. Of a plan's nodes, it counts those among which the optimizer chooses.
func (e *estimator) cost(n plan.Node) float64 {
	switch n := n.(type) {
	case *plan.Scan:
		return e.size(n).outputCost()
	case *plan.Join:
		keyed := len(n.On) == 0 && n.Kind != plan.Inner || len(keyPairs(n.On, outputOf(n.Left), outputOf(n.Right))) > 0
		return joinCost(size{rows: e.profile(n.Left).rows}, e.size(n.Right), e.size(n), keyed)
	case *plan.Aggregate:
		groups := e.groups(n)
		return e.profile(n.Input).rows*float64(max(len(n.Sets), 1))*foldCost(groups, len(n.Calls)) + groups.buildCost()
	}
	return 0
}
