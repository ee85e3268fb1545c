package optimize

import (
	"cmp"
	"math"
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
)

// link is the equalities that classes make between two relations.
type link struct {
	a, b     int
	classes  []int
	keys     []keyPair // One for each class...
	values   []float64 // ...with its keyValues...
	skews    []float64 // ...and its keySkew.
	together float64
}

// reducer is a join that only a share of a relation's rows survive.
type reducer struct {
	with, class int
	share       float64
}

const maxReducers = 4

// estimate settles what each relation, condition and link does to the number of rows.
func (g *joinGraph) estimate() {
	var profiles []profile
	most := 1.0
	for i := range g.relations {
		r := &g.relations[i]
		r.profile = g.estimator.profile(r.node)
		r.factor, r.width = r.profile.rows, r.profile.width(r.node.Columns())
		profiles, most = append(profiles, r.profile), max(most, r.profile.rows)
	}
	all := newProfile(most, profiles...)
	for _, r := range g.relations {
		if r.join != nil && r.join.Kind != plan.Semi {
			all.padded(r.profile)
		}
	}
	within := func(s relationSet) profile {
		if s.count() == 1 {
			return g.relations[s.first()].profile
		}
		return all
	}
	for i := range g.relations {
		if r := &g.relations[i]; r.join != nil {
			m := matchOf(r.join.On, within(r.needs), r.profile, outputOf(r.join.Left), outputOf(r.node))
			r.keyed = len(m.keys) > 0 || r.join.Test != nil || len(r.join.On) == 0
			r.factor = m.rowsPerLeftRow(r.join.Kind)
		}
	}
	for i := range g.conditions {
		c := &g.conditions[i]
		if c.share = all.share(c.test); c.operands[0] != 0 {
			eq := c.test.(*expr.Compare)
			c.share = 1 / keyValues(within(c.operands[0]), within(c.operands[1]), keyPair{eq.Left, eq.Right})
		} else if _, ok := c.test.(*expr.Or); ok {
			// What it implies about each relation has been counted there.
			c.share = max(c.share, rangeShare)
		}
	}
	g.findLinks()
}

func (g *joinGraph) findLinks() {
	places := map[[2]int]int{}
	for class, terms := range g.classes {
		for _, a := range terms {
			for _, b := range terms {
				if a.relation >= b.relation {
					continue
				}
				pair := [2]int{a.relation, b.relation}
				if _, ok := places[pair]; !ok {
					places[pair] = len(g.links)
					g.links = append(g.links, link{a: a.relation, b: b.relation})
				}
				l, key := &g.links[places[pair]], keyPair{a.expr, b.expr}
				left, right := &g.relations[l.a], &g.relations[l.b]
				values := keyValues(left.profile, right.profile, key)
				l.classes, l.keys, l.values = append(l.classes, class), append(l.keys, key), append(l.values, values)
				l.skews = append(l.skews, keySkew(left.profile, right.profile, key))
				left.addReducer(reducer{l.b, class, right.profile.distinct(b.expr) / values})
				right.addReducer(reducer{l.a, class, left.profile.distinct(a.expr) / values})
			}
		}
	}
	for i := range g.links {
		l := &g.links[i]
		l.together = compoundKeyValues(g.relations[l.a].profile, g.relations[l.b].profile, l.keys)
	}
	slices.SortStableFunc(g.links, func(x, y link) int {
		return cmp.Or(cmp.Compare(len(y.classes), len(x.classes)), cmp.Compare(x.together, y.together), cmp.Compare(slices.Max(y.skews), slices.Max(x.skews)))
	})
}

func (r *relation) addReducer(added reducer) {
	if added.share < 1 {
		r.reducers = append(r.reducers, added)
		slices.SortStableFunc(r.reducers, func(x, y reducer) int { return cmp.Compare(x.share, y.share) })
		r.reducers = r.reducers[:min(len(r.reducers), maxReducers)]
	}
}

// within returns the profile of the rows that survive the relation's joins, within s, on other classes.
func (r *relation) within(s relationSet, class int) (p profile, reduced bool) {
	for _, by := range r.reducers {
		if by.class != class && s.has(1<<by.with) {
			return profile{rows: clampRows(r.profile.rows * by.share), columns: r.profile.columns}, true
		}
	}
	return r.profile, false
}

// valuesWithin is keyValues for one key of a link. A relation that another join has
// reduced counts as filtered, like the dates of the weeks that a condition picked.
func (g *joinGraph) valuesWithin(s relationSet, l *link, key int) float64 {
	left, leftReduced := g.relations[l.a].within(s, l.classes[key])
	right, rightReduced := g.relations[l.b].within(s, l.classes[key])
	if !leftReduced && !rightReduced {
		return l.values[key]
	}
	return keyValues(left, right, l.keys[key])
}

// rows estimates the join of a set of relations, whatever its order.
func (g *joinGraph) rows(s relationSet) float64 {
	if rows, ok := g.rowsOf[s]; ok {
		return rows
	}
	rows := scaled{value: 1}
	for rest := s; rest != 0; rest &= rest - 1 {
		rows.multiply(g.relations[rest.first()].factor)
	}
	for _, c := range g.conditions {
		if s.has(c.needs) {
			rows.multiply(c.share)
		}
	}
	// An equality that follows from those already counted removes no more rows.
	equal := make([]unionFind, len(g.classes))
	for i := range g.links {
		l := &g.links[i]
		if !s.has(1<<l.a | 1<<l.b) {
			continue
		}
		values := 1.0
		for k, class := range l.classes {
			if equal[class] == nil {
				equal[class] = newUnionFind(len(g.relations))
			}
			if equal[class].unite(l.a, l.b) {
				values *= g.valuesWithin(s, l, k)
				rows.multiply(l.skews[k])
			}
		}
		if values > 1 {
			rows.multiply(1 / min(values, l.together))
		}
	}
	g.rowsOf[s] = clampRows(rows.float())
	return g.rowsOf[s]
}

// scaled is a product that may pass the range of a float64 on the way to its end.
type scaled struct {
	value    float64
	exponent int
}

func (s *scaled) multiply(x float64) {
	fraction, exponent := math.Frexp(s.value * x)
	s.value, s.exponent = fraction, s.exponent+exponent
}

func (s scaled) float() float64 { return math.Ldexp(s.value, s.exponent) }

// unionFind holds, for each element, another of its set, or itself if it stands for the set.
type unionFind []int

func newUnionFind(size int) unionFind {
	u := make(unionFind, size)
	for i := range u {
		u[i] = i
	}
	return u
}

func (u unionFind) find(i int) int {
	for u[i] != i {
		u[i] = u[u[i]]
		i = u[i]
	}
	return i
}

// unite reports whether a and b were in different sets.
func (u unionFind) unite(a, b int) bool {
	a, b = u.find(a), u.find(b)
	u[a] = b
	return a != b
}
