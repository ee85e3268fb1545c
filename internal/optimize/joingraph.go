package optimize

import (
	"math/bits"
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
)

// maxRelations is how many inputs are ordered together. In a larger tree of
// joins, whole subtrees count as one input, and are ordered on their own.
const maxRelations = 64

// relationSet holds relations by their number in a graph.
type relationSet uint64

func (s relationSet) has(other relationSet) bool { return s&other == other }
func (s relationSet) count() int                 { return bits.OnesCount64(uint64(s)) }
func (s relationSet) first() int                 { return bits.TrailingZeros64(uint64(s)) }

// relation is an input of a tree of joins.
type relation struct {
	node    plan.Node
	profile profile
	width   float64

	// join, if set, is the left, semi, anti, single or mark join whose right side this
	// is. It may be applied to any rows that include the relations that it needs.
	join   *plan.Join
	needs  relationSet
	keyed  bool
	factor float64 // What the relation multiplies the rows of a set by.

	reducers []reducer // The strongest few.
}

// condition is a test that is applied as soon as the relations that it needs are joined.
type condition struct {
	test     expr.Expr
	needs    relationSet
	operands [2]relationSet // Of an equality that can be a key.
	pinned   bool           // It can fail, so it needs all that was below it.
	share    float64
}

// term is an expression of one relation that equals the others of its class.
type term struct {
	expr     expr.Expr
	relation int
}

// joinGraph is a tree of joins taken apart.
type joinGraph struct {
	*optimizer
	relations  []relation
	owner      map[expr.ColumnID]relationSet
	conditions []condition
	classes    [][]term      // No two terms of a class are of one relation.
	members    []relationSet // Of each class.
	links      []link
	rowsOf     map[relationSet]float64
}

// isReorderable reports whether n is a join, or a filter on one, that a graph can take in.
func isReorderable(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Filter:
		return !anyVolatile(n.Conditions) && isReorderable(n.Input)
	case *plan.Join:
		return n.Kind != plan.Full && n.AsOf == nil && !anyVolatile(plan.Exprs(n))
	}
	return false
}

func (o *optimizer) newJoinGraph(root plan.Node) *joinGraph {
	g := &joinGraph{optimizer: o, owner: map[expr.ColumnID]relationSet{}, rowsOf: map[relationSet]float64{}}
	g.gather(root, 0)
	g.findClasses()
	g.estimate()
	return g
}

// gather takes in the tree under n, leaving room for the relations that are still to come.
func (g *joinGraph) gather(n plan.Node, pending int) relationSet {
	if !isReorderable(n) || len(g.relations)+pending+2 > maxRelations {
		return g.addRelation(n)
	}
	if f, ok := n.(*plan.Filter); ok {
		below := g.gather(f.Input, pending)
		g.addConditions(f.Conditions, below)
		return below
	}
	j := n.(*plan.Join)
	left := g.gather(j.Left, pending+1)
	if j.Kind == plan.Inner {
		both := left | g.gather(j.Right, pending)
		g.addConditions(j.On, both)
		return both
	}
	own := g.addRelation(j.Right)
	r := &g.relations[own.first()]
	r.join, r.needs = j, g.usedBy(plan.Exprs(j)...)&left
	if r.needs == 0 || j.Kind == plan.Single || !allSafe(plan.Exprs(j)) {
		r.needs = left
	}
	if j.Mark != nil {
		g.owner[j.Mark.ID] = own
	}
	return left | own
}

func (g *joinGraph) addRelation(n plan.Node) relationSet {
	own := relationSet(1) << len(g.relations)
	n = g.orderWithin(n)
	g.relations = append(g.relations, relation{node: n})
	for _, c := range n.Columns() {
		g.owner[c.ID] = own
	}
	return own
}

func (g *joinGraph) usedBy(es ...expr.Expr) (used relationSet) {
	for _, c := range expr.Columns(es...) {
		used |= g.owner[c.ID]
	}
	return used
}

func (g *joinGraph) addConditions(tests []expr.Expr, below relationSet) {
	for _, test := range tests {
		c := condition{test: test, needs: g.usedBy(test)}
		if eq, ok := asEquality(test); ok {
			if left, right := g.usedBy(eq.Left), g.usedBy(eq.Right); left != 0 && right != 0 && left&right == 0 {
				c.operands = [2]relationSet{left, right}
			}
		}
		if c.operands[0] == 0 && (c.needs == 0 || expr.CanFail(test)) {
			c.needs, c.pinned = below, true
		}
		g.conditions = append(g.conditions, c)
	}
}

// isPlain reports whether s is one relation that is joined by inner joins.
func (g *joinGraph) isPlain(s relationSet) bool {
	return s.count() == 1 && g.relations[s.first()].join == nil
}

// findClasses turns equalities into classes of equal terms, so that any two of their relations can join.
// Conditions on one relation go to that relation.
func (g *joinGraph) findClasses() {
	var terms []term
	var sets unionFind
	numbers := map[string]int{}
	number := func(e expr.Expr, of relationSet) int {
		key := expr.Key(e)
		if _, ok := numbers[key]; !ok {
			numbers[key] = len(terms)
			terms, sets = append(terms, term{e, of.first()}), append(sets, len(terms))
		}
		return numbers[key]
	}
	g.conditions = keep(g.conditions, func(c condition) bool {
		if g.isPlain(c.needs) {
			g.filterRelation(c.needs.first(), c.test)
			return false
		}
		eq, ok := c.test.(*expr.Compare)
		if !ok || eq.Op != expr.Eq || !g.isPlain(c.operands[0]) || !g.isPlain(c.operands[1]) {
			return true
		}
		a, b := number(eq.Left, c.operands[0]), number(eq.Right, c.operands[1])
		sets.unite(a, b)
		return false
	})
	classOf := map[int]int{}
	for i, t := range terms {
		class, ok := classOf[sets.find(i)]
		if !ok {
			class = len(g.classes)
			classOf[sets.find(i)] = class
			g.classes, g.members = append(g.classes, nil), append(g.members, 0)
		}
		if twin := slices.IndexFunc(g.classes[class], func(u term) bool { return u.relation == t.relation }); twin >= 0 {
			g.filterRelation(t.relation, compare(expr.Eq, g.classes[class][twin].expr, t.expr))
			continue
		}
		g.classes[class] = append(g.classes[class], t)
		g.members[class] |= 1 << t.relation
	}
}

func (g *joinGraph) filterRelation(number int, test expr.Expr) {
	r := &g.relations[number]
	if f, ok := r.node.(*plan.Filter); ok {
		r.node = filter(f.Input, append(slices.Clip(f.Conditions), test))
	} else {
		r.node = filter(r.node, []expr.Expr{test})
	}
}
