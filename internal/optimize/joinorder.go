package optimize

import (
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
)

// maxExhaustive is the most parts for which every order is tried. A larger graph
// is first brought down to it by making its most promising joins one at a time.
const maxExhaustive = 12

// swapped holds the kind of a join once its sides are exchanged, for the kinds that allow it.
var swapped = map[plan.JoinKind]plan.JoinKind{
	plan.Inner: plan.Inner, plan.Full: plan.Full,
	plan.Left: plan.Right, plan.Right: plan.Left,
	plan.Semi: plan.RightSemi, plan.RightSemi: plan.Semi,
	plan.Anti: plan.RightAnti, plan.RightAnti: plan.Anti,
}

// orderJoins chooses the order of every tree of joins, and the side of each join that is built.
func (o *optimizer) orderJoins(root plan.Node) plan.Node {
	o.estimator = newEstimator(root)
	return o.orderWithin(root)
}

func (o *optimizer) orderWithin(n plan.Node) plan.Node {
	if isReorderable(n) {
		g := o.newJoinGraph(n)
		return g.build(g.search())
	}
	for _, input := range n.Inputs() {
		*input = o.orderWithin(*input)
	}
	if j, ok := n.(*plan.Join); ok && j.Kind == plan.Full {
		if o.estimator.size(j.Left).buildCost() < o.estimator.size(j.Right).buildCost() {
			j.Left, j.Right = j.Right, j.Left
		}
	}
	return n
}

// joinTree is a way to join a set of relations.
type joinTree struct {
	size
	set         relationSet
	left, right *joinTree // Nil for one relation.
	buildsLeft  bool
	cost        float64
}

// dependent returns the relation, if t is just the right side of a join that is not inner.
func (g *joinGraph) dependent(t *joinTree) *relation {
	if t.left == nil && g.relations[t.set.first()].join != nil {
		return &g.relations[t.set.first()]
	}
	return nil
}

// connection reports whether some condition relates two sets, and whether one can be a key.
func (g *joinGraph) connection(a, b relationSet) (related, keyed bool) {
	for _, members := range g.members {
		if members&a != 0 && members&b != 0 {
			return true, true
		}
	}
	for i := range g.conditions {
		if c := &g.conditions[i]; c.needs&a != 0 && c.needs&b != 0 && (a | b).has(c.needs) {
			related = true
			if l, r := c.operands[0], c.operands[1]; l != 0 && (a.has(l) && b.has(r) || a.has(r) && b.has(l)) {
				return true, true
			}
		}
	}
	return related, false
}

// combine returns the join of two trees, if it is valid and, unless that is allowed, no cross product.
func (g *joinGraph) combine(left, right *joinTree, allowCross bool) (t joinTree, ok bool) {
	if g.dependent(left) != nil {
		left, right = right, left
	}
	if g.dependent(left) != nil {
		return t, false
	}
	t = joinTree{set: left.set | right.set, left: left, right: right, size: size{width: left.width + right.width}}
	var keyed bool
	canSwap := true
	if r := g.dependent(right); r != nil {
		ok, keyed = left.set.has(r.needs), r.keyed
		_, canSwap = swapped[r.join.Kind]
		canSwap = canSwap && keyed && len(r.join.On) > 0
		if r.join.Kind != plan.Left && r.join.Kind != plan.Single {
			t.width = left.width
		}
	} else {
		ok, keyed = g.connection(left.set, right.set)
		ok = ok || allowCross
	}
	if !ok {
		return t, false
	}
	t.rows = g.rows(t.set)
	t.buildsLeft = canSwap && left.buildCost() < right.buildCost()
	probe, build := left, right
	if t.buildsLeft {
		probe, build = right, left
	}
	t.cost = left.cost + right.cost + joinCost(probe.size, build.size, t.size, keyed)
	return t, true
}

func (g *joinGraph) search() *joinTree {
	parts := make([]*joinTree, len(g.relations))
	for i, r := range g.relations {
		parts[i] = &joinTree{set: 1 << i, size: size{r.profile.rows, r.width}}
	}
	for {
		if len(parts) <= maxExhaustive {
			if best := g.searchAll(parts); best != nil {
				return best
			}
		}
		parts = g.joinBestPair(parts)
	}
}

// searchAll returns the cheapest tree over parts that has no cross product, if there is one.
func (g *joinGraph) searchAll(parts []*joinTree) *joinTree {
	best := make([]*joinTree, 1<<len(parts))
	for i, part := range parts {
		best[1<<i] = part
	}
	for set := range best {
		// Each split is met once: a is the side that lacks the lowest part.
		others := set & (set - 1)
		for a := others; a > 0; a = (a - 1) & others {
			if best[a] == nil || best[set^a] == nil {
				continue
			}
			if t, ok := g.combine(best[set^a], best[a], false); ok && (best[set] == nil || t.cost < best[set].cost) {
				best[set] = new(t)
			}
		}
	}
	return best[len(best)-1]
}

// joinBestPair joins the two parts that shrink most, by a cross product only if no two are related.
func (g *joinGraph) joinBestPair(parts []*joinTree) []*joinTree {
	var best *joinTree
	var bestScore float64
	for _, allowCross := range []bool{false, true} {
		for i, a := range parts {
			for _, b := range parts[i+1:] {
				t, ok := g.combine(a, b, allowCross)
				if !ok {
					continue
				}
				score := t.cost
				if !allowCross {
					score = t.rows / max(a.rows, b.rows)
					if _, keyed := g.connection(a.set, b.set); !keyed && g.dependent(t.right) == nil {
						score = max(score, min(a.rows, b.rows))
					}
				}
				if best == nil || score < bestScore || score == bestScore && t.cost < best.cost {
					best, bestScore = new(t), score
				}
			}
		}
		if best != nil {
			break
		}
	}
	return append(slices.DeleteFunc(parts, func(t *joinTree) bool { return best.set.has(t.set) }), best)
}

// build makes the plan for a tree.
func (g *joinGraph) build(t *joinTree) plan.Node {
	if t.left == nil {
		return g.relations[t.set.first()].node
	}
	j := &plan.Join{Kind: plan.Inner}
	r := g.dependent(t.right)
	if r != nil {
		j = new(*r.join)
	}
	j.Left, j.Right = g.build(t.left), g.build(t.right)

	var tests []expr.Expr
	share := 1.0
	for _, c := range g.conditions {
		if t.set.has(c.needs) && !t.left.set.has(c.needs) && (r != nil || !t.right.set.has(c.needs)) {
			tests, share = append(tests, c.test), share*c.share
		}
	}
	if r == nil {
		j.On, tests, share = append(g.equalities(t), tests...), nil, 1
	}
	if t.buildsLeft {
		j.Kind, j.Left, j.Right = swapped[j.Kind], j.Right, j.Left
	}
	g.estimator.joinRows[j] = clampRows(t.rows / share)
	return filter(j, tests)
}

// equalities returns one key for each class that has terms on both sides of t. It takes them
// from the largest relations, whose scans gain most from the filters that a join hands down.
func (g *joinGraph) equalities(t *joinTree) (keys []expr.Expr) {
	probe, build := t.left.set, t.right.set
	if t.buildsLeft {
		probe, build = build, probe
	}
	for _, terms := range g.classes {
		largest := func(s relationSet) (e expr.Expr) {
			most := 0.0
			for _, u := range terms {
				if rows := g.relations[u.relation].profile.rows; s.has(1<<u.relation) && rows > most {
					e, most = u.expr, rows
				}
			}
			return e
		}
		if left, right := largest(probe), largest(build); left != nil && right != nil {
			keys = append(keys, compare(expr.Eq, left, right))
		}
	}
	return keys
}
