package optimize

import (
	"cmp"
	"math"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/tablestats"
)

// Guesses where nothing is known.
const (
	arrayLength     = 8
	recursionRounds = 10
)

// estimator remembers each node's profile, so it must be asked only about nodes that are settled.
type estimator struct {
	tables   *tables
	profiles map[plan.Node]profile
	shared   map[*plan.Shared]*plan.Branch
	joinRows map[plan.Node]float64 // From the join order search, which sees more than one join at a time.
}

func newEstimator(root plan.Node) *estimator {
	e := &estimator{
		tables: newTables(root), profiles: map[plan.Node]profile{},
		shared: map[*plan.Shared]*plan.Branch{}, joinRows: map[plan.Node]float64{},
	}
	plan.Walk(root, e.noteShared)
	return e
}

// Estimates is what the optimizer expects of its plan. Its methods are the advice of a plan.Query.
type Estimates struct {
	nodes  map[plan.Node]estimate
	widths map[expr.ColumnID]float64
	cost   float64
}

type estimate struct {
	rows       float64
	confidence tablestats.Confidence
}

// Rows returns the rows expected of n: at least one, unless there are certainly none or n is not in the plan.
func (e *Estimates) Rows(n plan.Node) float64 { return e.nodes[n].rows }

// Confidence returns how far Rows may be trusted.
func (e *Estimates) Confidence(n plan.Node) tablestats.Confidence { return e.nodes[n].confidence }

// Width returns the bytes expected of one of c's values.
func (e *Estimates) Width(c *expr.Column) float64 {
	return float64(c.Of.Width()) + cmp.Or(e.widths[c.ID], defaultWidth(c.Of))
}

func (e *estimator) final(root plan.Node) *Estimates {
	clear(e.profiles)
	all := &Estimates{nodes: map[plan.Node]estimate{}, widths: map[expr.ColumnID]float64{}}
	plan.Walk(root, func(n plan.Node) {
		p := e.profile(n)
		if all.nodes[n] = (estimate{p.rows, p.confidence}); p.empty {
			all.nodes[n] = estimate{0, tablestats.Exact}
		}
		if _, ok := n.(*plan.Join); !ok {
			for _, c := range appendOutput(nil, n) {
				all.widths[c.ID] = p.of(c).width
			}
		}
		all.cost += e.cost(n)
	})
	return all
}

func (e *estimator) noteShared(n plan.Node) {
	switch n := n.(type) {
	case *plan.With:
		e.shared[n.Shared] = &n.Definition
	case *plan.Recursive:
		e.shared[n.Shared] = &n.Seed
	}
}

func (e *estimator) profile(n plan.Node) profile {
	p, ok := e.profiles[n]
	if !ok {
		p = e.compute(n)
		// A column without a profile would seem to have the values of whichever rows it is later found in.
		for _, c := range appendOutput(nil, n) {
			if _, ok := p.columns[c.ID]; !ok {
				p.columns[c.ID] = p.of(c)
			}
		}
		e.profiles[n] = p
	}
	return p
}

func (e *estimator) compute(n plan.Node) profile {
	switch n := n.(type) {
	case *plan.Scan:
		return e.tables.scanned(n, nil)
	case *plan.Filter:
		if scan, ok := n.Input.(*plan.Scan); ok {
			return e.tables.scanned(scan, n.Conditions)
		}
		return filtered(e.profile(n.Input), n.Conditions)
	case *plan.Values:
		p := newProfile(float64(len(n.Rows)))
		p.empty = len(n.Rows) == 0
		return p
	case *plan.Project:
		return projected(e.profile(n.Input), n.Defines)
	case *plan.Aggregate:
		return grouped(e.profile(n.Input), n)
	case *plan.SharedScan:
		return e.sharedProfile(n)
	case *plan.With:
		return e.profile(n.Body)
	case *plan.Recursive:
		p := newProfile(e.profile(n.Seed.Input).rows + recursionRounds*e.profile(n.Step.Input).rows)
		p.doubt(tablestats.Low)
		return p
	case *plan.SetOp:
		return e.unionProfile(n)
	case *plan.Join:
		return e.joinProfile(n)
	}
	input := e.profile(*n.Inputs()[0])
	p := newProfile(input.rows, input)
	p.empty = input.empty
	switch n := n.(type) {
	case *plan.Unnest:
		p.rows *= p.guess(arrayLength)
	case *plan.Sort:
		p.keepOnly(0, n.Limit)
	case *plan.Limit:
		p.keepOnly(n.Offset, n.Count)
	case *plan.Window:
		if n.TopN > 0 {
			p.rows = min(p.rows, p.combinations(n.PartitionBy)*float64(n.TopN))
			p.doubt(tablestats.Estimated)
		}
	}
	p.rows = clampRows(p.rows)
	return p
}

func (p *profile) keepOnly(offset, count int64) {
	if p.rows -= float64(offset); count != plan.NoLimit {
		p.rows = min(p.rows, float64(count))
	}
	p.empty = p.empty || p.rows < 1 && p.confidence == tablestats.Exact
}

func (e *estimator) sharedProfile(scan *plan.SharedScan) profile {
	definition := e.shared[scan.Shared]
	p := projected(e.profile(definition.Input), assign(scan.Output, pick(definition.Columns, scan.Fields)))
	// Two readers' columns vary independently, and a recursive step reads more than its seed.
	origins := map[expr.ColumnID]expr.ColumnID{0: 0}
	for _, column := range scan.Output {
		c := p.columns[column.ID]
		if _, ok := origins[c.origin]; !ok {
			origins[c.origin] = column.ID
		}
		c.origin = origins[c.origin]
		p.columns[column.ID] = c
	}
	p.empty = false
	p.doubt(tablestats.Estimated)
	return p
}

func projected(input profile, defines []plan.Define) profile {
	p := newProfile(input.rows)
	p.confidence, p.empty = input.confidence, input.empty
	for _, d := range defines {
		p.columns[d.Column.ID] = input.of(d.Expr)
	}
	return p
}

func grouped(input profile, a *plan.Aggregate) profile {
	if isGlobal(a) {
		return newProfile(1)
	}
	p := projected(input, a.Keys)
	keys := make([]expr.Expr, len(a.Keys))
	for i, k := range a.Keys {
		c := p.columns[k.Column.ID].shapeless()
		if keys[i], p.columns[k.Column.ID] = k.Expr, c; c.guessed {
			p.doubt(tablestats.Low)
		}
	}
	p.doubt(tablestats.Estimated)
	if p.rows = input.combinations(keys); a.Sets != nil {
		p.rows, p.empty = 0, false
		for _, set := range a.Sets {
			p.rows += input.combinations(pick(keys, set))
		}
	}
	p.rows = clampRows(p.rows)
	for _, call := range a.Calls {
		if c, ok := totals(input, call, p.rows); ok && a.Sets == nil {
			p.columns[call.Column.ID] = c
		}
	}
	return p
}

// totals describes a count or a sum over groups, as if each row fell into one at random.
func totals(input profile, call plan.AggregateCall, groups float64) (_ columnProfile, ok bool) {
	const leastRows = 2 // With fewer in a group, its size is anybody's guess.
	rows, low, high := input.rows/groups, 1.0, 1.0
	if call.Distinct || call.Filter != nil || rows < leastRows {
		return columnProfile{}, false
	}
	if call.Fn.Name == "sum" {
		arg := input.of(call.Args[0])
		low, high, ok = arg.low, arg.high, arg.ranged && arg.low < arg.high
	}
	mean, deviation := rows*(low+high)/2, math.Sqrt(rows*(low*low+low*high+high*high)/3)
	return columnProfile{
		domain: groups, guessed: true, sourceRows: groups, ranged: true, bell: true,
		low: mean - bellDeviations*deviation, high: mean + bellDeviations*deviation,
	}, ok || call.Fn.Name == "count"
}

func (e *estimator) unionProfile(u *plan.SetOp) profile {
	p, rows, empty := newProfile(0), 0.0, true
	for i, b := range u.Branches {
		branch := e.profile(b.Input)
		if p.doubt(branch.confidence); !branch.empty {
			rows, empty = rows+branch.rows, false
		}
		for k, column := range u.Output {
			c := branch.of(b.Columns[k]).shapeless()
			if before := p.columns[column.ID]; i > 0 {
				c.low, c.high, c.ranged = min(c.low, before.low), max(c.high, before.high), c.ranged && before.ranged
				c.guessed, c.sourceRows = c.guessed || before.guessed, c.sourceRows+before.sourceRows
				if c.ranged {
					c.domain = max(c.domain, before.domain)
				} else {
					c.domain += before.domain
				}
			}
			c.origin, c.bell = 0, false
			p.columns[column.ID] = c
		}
	}
	p.rows, p.empty = clampRows(rows), empty
	return p
}

func (e *estimator) joinProfile(j *plan.Join) profile {
	kind, leftNode, rightNode := j.Kind, j.Left, j.Right
	if kind == plan.Right || kind == plan.RightSemi || kind == plan.RightAnti {
		kind, leftNode, rightNode = swapped[kind], j.Right, j.Left
	}
	left, right := e.profile(leftNode), e.profile(rightNode)
	m := matchOf(j.On, left, right, outputOf(leftNode), outputOf(rightNode))
	rows, ok := e.joinRows[j]
	switch {
	case ok:
	case j.AsOf != nil:
		rows = left.rows
	case kind == plan.Full:
		rows = max(left.rows*m.rowsPerLeftRow(kind), right.rows)
	default:
		rows = left.rows * m.rowsPerLeftRow(kind)
	}
	p := newProfile(rows, left, right)
	if p.confidence = min(m.confidence, tablestats.Estimated); kind == plan.Mark || kind == plan.Single {
		p.confidence = min(left.confidence, tablestats.Estimated)
	}
	switch kind {
	case plan.Inner, plan.Semi:
		for _, pair := range m.keys {
			matching := min(left.distinct(pair.left), right.distinct(pair.right))
			for _, key := range []expr.Expr{pair.left, pair.right} {
				if column, ok := key.(*expr.Column); ok {
					c := p.of(column)
					c.matching = matching
					p.columns[column.ID] = c
				}
			}
		}
	case plan.Left, plan.Single, plan.Full:
		if p.padded(right); kind == plan.Full {
			p.padded(left)
		}
	}
	return p
}

// padded notes that a join may add NULLs to the columns of side. Too few are expected to count on the number.
func (p *profile) padded(side profile) {
	for id := range side.columns {
		c := p.columns[id]
		c.countedNulls = false
		p.columns[id] = c
	}
}
