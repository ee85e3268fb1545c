package optimize

import (
	"maps"
	"math"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/types"
)

// Estimates holds the rows that the optimizer expects of each node of its plan.
type Estimates struct{ rows map[plan.Node]float64 }

// Rows returns the rows expected of n: at least one, or zero if n is not in the plan.
func (e *Estimates) Rows(n plan.Node) float64 { return e.rows[n] }

// statistics is all that the optimizer asks of a table.
type statistics interface {
	Rows() int64
	Estimate(field int) format.Estimate
}

// Guesses where nothing is known.
const (
	unknownTableRows = 1000 // An estimate of zero rows may only mean that nobody counted.
	arrayLength      = 8
	recursionRounds  = 10
	textWidth        = 16
	sparseKeyFactor  = 8     // How far an integer key's range may overstate its number of values.
	maxRows          = 1e100 // Keeps products of many tables finite.
)

// profile is what is expected of a node's rows. It is not changed once it is made.
type profile struct {
	rows    float64
	columns map[expr.ColumnID]columnProfile
}

type columnProfile struct {
	// domain is how many values the column could hold. Only conditions on the
	// column itself reduce it; others take a sample of it.
	domain  float64
	guessed bool // Nothing is known, so domain takes every value to be different.

	matching   float64 // If above zero, how many of those values are left after a join on it.
	sourceRows float64 // Of the table that it came from.
	low, high  float64
	ranged     bool
	width      float64 // Bytes outside a vector's slot.
}

func clampRows(rows float64) float64 { return min(max(rows, 1), maxRows) }

// of describes the values of any expression.
func (p profile) of(e expr.Expr) columnProfile {
	switch e := e.(type) {
	case *expr.Column:
		if c, ok := p.columns[e.ID]; ok {
			return c
		}
		return columnProfile{domain: p.rows, guessed: true, sourceRows: p.rows, width: defaultWidth(e.Of)}
	case *expr.Const:
		return columnProfile{domain: 1, sourceRows: 1}
	}
	c := columnProfile{domain: 1, sourceRows: 1, width: defaultWidth(e.Type())}
	for _, column := range expr.Columns(e) {
		in := p.of(column)
		c.domain, c.sourceRows = max(c.domain, in.domain), max(c.sourceRows, in.sourceRows)
		c.guessed = true
	}
	if cast, ok := e.(*expr.Cast); ok && cast.Type().IsNumeric() && cast.Arg.Type().IsNumeric() {
		return p.of(cast.Arg)
	}
	if e.Type().Kind == types.KindBoolean {
		c.domain, c.guessed = 2, false
	}
	return c
}

func defaultWidth(t types.Type) float64 {
	if t.Storage() == types.StoreView {
		return textWidth
	}
	return 0
}

// distinct returns how many different values of e the rows hold.
func (p profile) distinct(e expr.Expr) float64 {
	c := p.of(e)
	if c.matching > 0 {
		return min(c.domain, c.matching, p.rows)
	}
	return min(c.domain, p.rows)
}

// width returns the bytes of one row of the given columns.
func (p profile) width(columns []*expr.Column) (bytes float64) {
	for _, c := range columns {
		bytes += float64(c.Of.Width()) + p.of(c).width
	}
	return bytes
}

func newProfile(rows float64, inputs ...profile) profile {
	p := profile{clampRows(rows), map[expr.ColumnID]columnProfile{}}
	for _, input := range inputs {
		maps.Copy(p.columns, input.columns)
	}
	return p
}

// estimator remembers each node's profile, so it must be asked only about nodes that are settled.
type estimator struct {
	profiles map[plan.Node]profile
	shared   map[*plan.Shared]*plan.Branch
	joinRows map[plan.Node]float64 // From the join order search, which sees more than one join at a time.

	// keyDomains holds the fewest rows of any table with a column of a given range.
	// Columns of the very same range are taken to hold the same keys, however sparse.
	keyDomains map[[2]float64]float64
}

func newEstimator(root plan.Node) *estimator {
	e := &estimator{
		profiles: map[plan.Node]profile{}, shared: map[*plan.Shared]*plan.Branch{},
		joinRows: map[plan.Node]float64{}, keyDomains: map[[2]float64]float64{},
	}
	plan.Walk(root, func(n plan.Node) {
		e.noteShared(n)
		if scan, ok := n.(*plan.Scan); ok {
			for _, c := range tableProfile(scan.Table, scan.Fields, scan.Read).columns {
				span := [2]float64{c.low, c.high}
				if known := e.keyDomains[span]; c.ranged && (known == 0 || c.sourceRows < known) {
					e.keyDomains[span] = c.sourceRows
				}
			}
		}
	})
	return e
}

func (e *estimator) scanProfile(scan *plan.Scan) profile {
	p := tableProfile(scan.Table, scan.Fields, scan.Read)
	for id, c := range p.columns {
		if fewest := e.keyDomains[[2]float64{c.low, c.high}]; c.ranged && fewest*sparseKeyFactor >= c.domain {
			c.domain = min(c.domain, fewest)
			p.columns[id] = c
		}
	}
	return filtered(p, scan.Filters)
}

func (e *estimator) final(root plan.Node) *Estimates {
	clear(e.profiles)
	estimates := &Estimates{rows: map[plan.Node]float64{}}
	plan.Walk(root, func(n plan.Node) { estimates.rows[n] = e.profile(n).rows })
	return estimates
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
		return e.scanProfile(n)
	case *plan.Values:
		return newProfile(float64(len(n.Rows)))
	case *plan.SharedScan:
		definition := e.shared[n.Shared]
		return projected(e.profile(definition.Input), assign(n.Output, pick(definition.Columns, n.Fields)))
	case *plan.With:
		return e.profile(n.Body)
	case *plan.Recursive:
		return newProfile(e.profile(n.Seed.Input).rows + recursionRounds*e.profile(n.Step.Input).rows)
	case *plan.SetOp:
		return e.unionProfile(n)
	case *plan.Join:
		return e.joinProfile(n)
	}
	input := e.profile(*n.Inputs()[0])
	rows := input.rows
	switch n := n.(type) {
	case *plan.Filter:
		return filtered(input, n.Conditions)
	case *plan.Project:
		return projected(input, n.Defines)
	case *plan.Aggregate:
		return grouped(input, n)
	case *plan.Unnest:
		rows *= arrayLength
	case *plan.Sort:
		if n.Limit != plan.NoLimit {
			rows = min(rows, float64(n.Limit))
		}
	case *plan.Limit:
		if rows -= float64(n.Offset); n.Count != plan.NoLimit {
			rows = min(rows, float64(n.Count))
		}
	}
	return newProfile(rows, input)
}

func tableProfile(table statistics, fields []int, columns []*expr.Column) profile {
	p := newProfile(float64(table.Rows()))
	if table.Rows() <= 0 {
		p.rows = unknownTableRows
	}
	for i, column := range columns {
		known, c := table.Estimate(fields[i]), p.of(column)
		if known.Width > 0 && c.width > 0 {
			c.width = float64(known.Width)
		}
		if known.Min != nil && known.Max != nil {
			low, lowOK := position(*known.Min)
			high, highOK := position(*known.Max)
			c.low, c.high, c.ranged = low, high, lowOK && highOK && low <= high
		}
		switch {
		case known.Distinct > 0:
			c.domain, c.guessed = min(float64(known.Distinct), p.rows), false
		case c.ranged && isDiscrete(column.Of):
			c.domain, c.guessed = min(c.high-c.low+1, p.rows), false
		case column.Of.Kind == types.KindBoolean:
			c.domain, c.guessed = 2, false
		}
		p.columns[column.ID] = c
	}
	return p
}

func isDiscrete(t types.Type) bool { return t.IsInteger() || t.Kind == types.KindDate }

// position places a value on the number line, if it has a finite place there.
func position(v types.Value) (x float64, ok bool) {
	if v.Null {
		return 0, false
	}
	switch v.Type.Storage() {
	case types.StoreInt32, types.StoreInt64:
		x = float64(v.Int64())
	case types.StoreInt128:
		x = types.Load[types.Int128](v.Raw).Float64()
	case types.StoreFloat32:
		x = float64(types.Load[float32](v.Raw))
	case types.StoreFloat64:
		x = types.Load[float64](v.Raw)
	default:
		return 0, false
	}
	return x / math.Pow10(v.Type.Scale), math.Abs(x) < maxRows
}

func projected(input profile, defines []plan.Define) profile {
	p := newProfile(input.rows)
	for _, d := range defines {
		p.columns[d.Column.ID] = input.of(d.Expr)
	}
	return p
}

func grouped(input profile, a *plan.Aggregate) profile {
	groups := func(keys []plan.Define) float64 {
		combinations := 1.0
		for _, k := range keys {
			combinations = min(combinations*input.distinct(k.Expr), input.rows)
		}
		return combinations
	}
	p := projected(input, a.Keys)
	p.rows = groups(a.Keys)
	if a.Sets != nil {
		p.rows = 0
		for _, set := range a.Sets {
			p.rows += groups(pick(a.Keys, set))
		}
	}
	p.rows = clampRows(p.rows)
	return p
}

func (e *estimator) unionProfile(u *plan.SetOp) profile {
	p, rows := newProfile(0), 0.0
	for i, b := range u.Branches {
		branch := e.profile(b.Input)
		rows += branch.rows
		for k, column := range u.Output {
			c := branch.of(b.Columns[k])
			if before := p.columns[column.ID]; i > 0 {
				c.low, c.high, c.ranged = min(c.low, before.low), max(c.high, before.high), c.ranged && before.ranged
				c.guessed, c.sourceRows = c.guessed || before.guessed, c.sourceRows+before.sourceRows
				if c.ranged {
					c.domain = max(c.domain, before.domain)
				} else {
					c.domain += before.domain
				}
			}
			p.columns[column.ID] = c
		}
	}
	p.rows = clampRows(rows)
	return p
}

func (e *estimator) joinProfile(j *plan.Join) profile {
	left, right := e.profile(j.Left), e.profile(j.Right)
	keys := keyPairs(j.On, outputOf(j.Left), outputOf(j.Right))
	rows, ok := e.joinRows[j]
	switch {
	case ok:
	case j.Kind == plan.Right || j.Kind == plan.RightSemi || j.Kind == plan.RightAnti:
		keys := keyPairs(j.On, outputOf(j.Right), outputOf(j.Left))
		rows = right.rows * rowsPerLeftRow(swapped[j.Kind], right, left, keys, len(j.On))
	case j.AsOf != nil:
		rows = left.rows
	case j.Kind == plan.Full:
		rows = max(left.rows*rowsPerLeftRow(plan.Left, left, right, keys, len(j.On)), right.rows)
	default:
		rows = left.rows * rowsPerLeftRow(j.Kind, left, right, keys, len(j.On))
	}
	p := newProfile(rows, left, right)
	if j.Kind == plan.Inner || j.Kind == plan.Semi || j.Kind == plan.RightSemi {
		for _, pair := range keys {
			matching := min(left.distinct(pair.left), right.distinct(pair.right))
			for _, key := range []expr.Expr{pair.left, pair.right} {
				if column, ok := key.(*expr.Column); ok {
					c := p.of(column)
					c.matching = matching
					p.columns[column.ID] = c
				}
			}
		}
	}
	return p
}
