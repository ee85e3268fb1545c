package optimize

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/tablestats"
	"github.com/spillway-db/spillway/internal/types"
)

// The shares of rows that are taken to pass where nothing is known.
const (
	equalShare    = 0.05
	nullShare     = 0.1
	rangeShare    = 1.0 / 3
	functionShare = 0.1
	otherShare    = 0.5
)

const (
	bellDeviations = 4
	leastTailShare = 1e-3 // Real sums and counts have longer tails than a bell.
)

func filtered(input profile, conditions []expr.Expr) profile {
	p := newProfile(input.rows, input)
	p.rows, p.empty = clampRows(p.rows*p.restrict(conditions)), input.empty
	return p
}

// restrict returns the share of rows that pass, and narrows the columns that the conditions test.
func (p *profile) restrict(conditions []expr.Expr) float64 {
	share := 1.0
	for _, condition := range conditions {
		own := p.share(condition)
		share *= own
		if test, ok := condition.(*expr.IsNull); ok && test.Negated {
			if column, ok := test.Arg.(*expr.Column); ok {
				p.columns[column.ID] = p.of(column).among(own, func(types.Value) bool { return true })
			}
		}
		subject := subjectOf(condition)
		if subject == nil {
			continue
		}
		before := p.of(subject)
		c := before.among(own, func(v types.Value) bool { return holdsFor(condition, v) })
		// Of the other values, as large a part is left as of their rows.
		if c.domain = float64(len(c.frequent)); before.rare() > 0 {
			c.domain += before.rareValues() * min(c.rare()*own/before.rare(), 1)
		}
		c.domain = max(c.domain, 1)
		if _, values := listedValues(condition); values != nil {
			c.domain, c.guessed = min(c.domain, float64(max(len(values), 1))), false
		} else if cmp, ok := condition.(*expr.Compare); ok {
			c.low, c.high, _ = c.passing(cmp)
		}
		p.columns[subject.ID] = c
	}
	return share
}

// among returns the column within a share of the rows, which have no NULL and only the values that pass.
func (c columnProfile) among(share float64, test func(types.Value) bool) columnProfile {
	all := c.frequent
	c.frequent, c.nulls, c.countedNulls, c.bell = nil, 0, true, false
	for _, f := range all {
		if test(f.value) {
			c.frequent = append(c.frequent, frequency{f.value, min(f.share/share, c.rare())})
		}
	}
	return c
}

// holdsFor reports whether a fact is true when its subject is v, which is not NULL.
func holdsFor(fact expr.Expr, v types.Value) bool {
	switch fact := fact.(type) {
	case *expr.And:
		return every(fact.Args, func(arg expr.Expr) bool { return holdsFor(arg, v) })
	case *expr.Or:
		return slices.ContainsFunc(fact.Args, func(arg expr.Expr) bool { return holdsFor(arg, v) })
	case *expr.Not:
		return !holdsFor(fact.Arg, v)
	case *expr.In:
		return slices.ContainsFunc(fact.Values, func(listed types.Value) bool { return orderOf(v, listed) == 0 })
	case *expr.Compare:
		bound, ok := fact.Right.(*expr.Const)
		if !ok {
			return false
		}
		order := orderOf(v, bound.Value)
		return [...]bool{
			expr.Eq: order == 0, expr.Ne: order != 0, expr.Lt: order < 0, expr.Le: order <= 0,
			expr.Gt: order > 0, expr.Ge: order >= 0, expr.NotDistinct: order == 0, expr.Distinct: order != 0,
		}[fact.Op]
	}
	return false
}

// orderOf compares values well enough for an estimate, even numbers of different types.
func orderOf(a, b types.Value) int {
	x, xOK := position(a)
	if y, ok := position(b); ok && xOK && (x != y || !a.Type.Equal(b.Type)) {
		return cmp.Compare(x, y)
	}
	return bytes.Compare(a.Raw, b.Raw)
}

// passing returns the part of the column's range that passes an inequality with a constant.
func (c columnProfile) passing(cmp *expr.Compare) (low, high float64, ok bool) {
	bound, isConst := cmp.Right.(*expr.Const)
	if !isConst || !c.ranged {
		return c.low, c.high, false
	}
	x, ok := position(bound.Value)
	if isDiscrete(bound.Type()) && cmp.Op == expr.Lt {
		x--
	} else if isDiscrete(bound.Type()) && cmp.Op == expr.Gt {
		x++
	}
	x = min(max(x, c.low), c.high)
	switch {
	case ok && (cmp.Op == expr.Lt || cmp.Op == expr.Le):
		return c.low, x, true
	case ok && (cmp.Op == expr.Gt || cmp.Op == expr.Ge):
		return x, c.high, true
	}
	return c.low, c.high, false
}

// share returns the share of rows for which the condition is true. It is never zero.
func (p *profile) share(condition expr.Expr) float64 {
	p.doubt(tablestats.Estimated)
	return min(max(p.rawShare(condition), 1/maxRows), 1)
}

func (p *profile) rawShare(condition expr.Expr) float64 {
	const least = 0.01 // For a complement, which is no surer than the estimate that it is taken from.
	switch c := condition.(type) {
	case *expr.And:
		own := newProfile(p.rows)
		for _, column := range expr.Columns(c) {
			own.columns[column.ID] = p.of(column)
		}
		share := own.restrict(c.Args)
		p.doubt(own.confidence)
		return share
	case *expr.Or:
		sum, exclusive := 0.0, isFact(c) // Ranges and values of one column seldom overlap.
		for _, arg := range c.Args {
			if share := p.share(arg); exclusive {
				sum += share
			} else {
				sum += share * (1 - sum)
			}
		}
		return sum
	case *expr.Not:
		return max(1-p.share(c.Arg), least)
	case *expr.IsNull:
		column := p.of(c.Arg)
		if !column.countedNulls {
			column.nulls = p.guess(nullShare)
		}
		if c.Negated {
			return 1 - column.nulls
		}
		return column.nulls
	case *expr.In:
		return p.listedShare(c, c.Arg, len(c.Values))
	case *expr.Compare:
		return p.compareShare(c)
	case *expr.Call:
		return p.guess(functionShare)
	case *expr.Column:
		if column := p.of(c); len(column.frequent) > 0 {
			return p.share(compare(expr.Eq, c, expr.Bool(true)))
		}
	}
	return p.guess(otherShare)
}

// frequentShare returns the share of rows, and the number of values, among the frequent ones that pass a fact.
func (c columnProfile) frequentShare(fact expr.Expr) (share float64, values int) {
	for _, f := range c.frequent {
		if holdsFor(fact, f.value) {
			share, values = share+f.share, values+1
		}
	}
	return share, values
}

func (c columnProfile) rareValues() float64 { return max(c.domain-float64(len(c.frequent)), 1) }

// listedShare is share for a fact that e is one of so many values.
func (p *profile) listedShare(fact, e expr.Expr, values int) float64 {
	c := p.of(e)
	share, frequent := c.frequentShare(fact)
	return share + c.rare()*min(float64(values-frequent)*p.oneValue(c), 1)
}

// oneValue returns the share of the rare values' rows that hold any one of them.
func (p *profile) oneValue(c columnProfile) float64 {
	if c.guessed {
		return p.guess(max(1/c.domain, equalShare))
	}
	return 1 / c.rareValues()
}

func (p *profile) compareShare(c *expr.Compare) float64 {
	const least = 0.01
	left, right := p.of(c.Left), p.of(c.Right)
	equal := func() float64 {
		if isConst(c.Right) {
			return p.listedShare(compare(expr.Eq, c.Left, c.Right), c.Left, 1)
		}
		return min(p.oneValue(left.shapeless()), p.oneValue(right.shapeless()))
	}
	switch c.Op {
	case expr.Eq, expr.NotDistinct:
		return equal()
	case expr.Ne:
		return max(1-left.nulls-equal(), least)
	case expr.Distinct:
		return max(1-equal(), least)
	}
	low, high, ok := left.passing(c)
	switch {
	case !ok && left.ranged && right.ranged:
		return p.guess(otherShare)
	case !ok:
		return p.guess(rangeShare)
	case left.high == left.low:
		return 1 - left.nulls
	case left.bell:
		below := func(x float64) float64 {
			return math.Erf((2*(x-left.low)/(left.high-left.low)-1)*bellDeviations/math.Sqrt2) / 2
		}
		return p.guess(max(below(high)-below(low), leastTailShare))
	}
	step := 0.0
	if isDiscrete(c.Left.Type()) {
		step = 1
	}
	share, _ := left.frequentShare(c)
	return share + left.rare()*max((high-low+step)/(left.high-left.low+step), 1/left.domain)
}
