package optimize

import (
	"math"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
)

// The shares of rows that are taken to pass where nothing is known.
const (
	equalShare     = 0.05
	nullShare      = 0.1
	rangeShare     = 1.0 / 3
	functionShare  = 0.2
	residualShare  = 0.5 // Of a join's matches, for each condition that is not a key.
	leastAntiShare = 0.2
)

func filtered(input profile, conditions []expr.Expr) profile {
	p := newProfile(input.rows, input)
	p.rows = clampRows(p.rows * p.restrict(conditions))
	return p
}

// restrict returns the share of rows that pass, and narrows the columns that the conditions test.
func (p profile) restrict(conditions []expr.Expr) float64 {
	share := 1.0
	for _, condition := range conditions {
		own := p.share(condition)
		share *= own
		subject := subjectOf(condition)
		if subject == nil {
			continue
		}
		c := p.of(subject)
		c.domain = max(c.domain*own, 1)
		if _, values := listedValues(condition); values != nil {
			c.domain, c.guessed = min(c.domain, float64(len(values))), false
		} else if cmp, ok := condition.(*expr.Compare); ok {
			c.low, c.high, _ = c.passing(cmp)
		}
		p.columns[subject.ID] = c
	}
	return share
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
func (p profile) share(condition expr.Expr) float64 {
	const least = 0.01 // For a complement, which is no surer than the guess that it is taken from.
	switch c := condition.(type) {
	case *expr.And:
		own := newProfile(p.rows)
		for _, column := range expr.Columns(c) {
			own.columns[column.ID] = p.of(column)
		}
		return own.restrict(c.Args)
	case *expr.Or:
		sum := 0.0
		for _, arg := range c.Args {
			sum += p.share(arg) * (1 - sum)
		}
		return sum
	case *expr.Not:
		return max(1-p.share(c.Arg), least)
	case *expr.IsNull:
		if c.Negated {
			return 1 - nullShare
		}
		return nullShare
	case *expr.In:
		return min(float64(max(len(c.Values), 1))*p.of(c.Arg).oneValue(), 1)
	case *expr.Compare:
		equal := min(p.of(c.Left).oneValue(), p.of(c.Right).oneValue())
		switch c.Op {
		case expr.Eq, expr.NotDistinct:
			return equal
		case expr.Ne, expr.Distinct:
			return max(1-equal, least)
		}
		return p.of(c.Left).rangeShare(c)
	case *expr.Call:
		return functionShare
	}
	return residualShare
}

func (c columnProfile) oneValue() float64 {
	if c.guessed {
		return max(1/c.domain, equalShare)
	}
	return 1 / c.domain
}

func (c columnProfile) rangeShare(cmp *expr.Compare) float64 {
	low, high, ok := c.passing(cmp)
	step := 0.0
	if isDiscrete(cmp.Left.Type()) {
		step = 1
	}
	switch {
	case !ok:
		return rangeShare
	case c.high == c.low:
		return 1
	}
	return max((high-low+step)/(c.high-c.low+step), 1/c.domain)
}

// keyValues returns over how many values an equality spreads the rows of two
// inputs: one in so many pairs matches.
//
// The smaller domain is taken to lie within the larger, and a filtered input to
// hold values that the other has, as a year of dates does for a table of sales.
func keyValues(left, right profile, key keyPair) float64 {
	smaller := min(left.of(key.left).domain, right.of(key.right).domain)
	return max(smaller, left.distinct(key.left), right.distinct(key.right))
}

// compoundKeyValues is keyValues for several keys, which together can take no
// more values than the smaller of their tables has rows.
func compoundKeyValues(left, right profile, keys []keyPair) float64 {
	product, most, leftRows, rightRows := 1.0, 1.0, 1.0, 1.0
	for _, key := range keys {
		values := keyValues(left, right, key)
		product, most = min(product*values, maxRows), max(most, values)
		leftRows, rightRows = max(leftRows, left.of(key.left).sourceRows), max(rightRows, right.of(key.right).sourceRows)
	}
	return max(most, min(product, leftRows, rightRows))
}

// rowsPerLeftRow returns how many rows a join with so many conditions, keys included, outputs for each left row.
func rowsPerLeftRow(kind plan.JoinKind, left, right profile, keys []keyPair, conditions int) float64 {
	values := compoundKeyValues(left, right, keys)
	residual := math.Pow(residualShare, float64(min(conditions-len(keys), 8)))
	present := 1.0
	for _, key := range keys {
		present = min(present*right.distinct(key.right), right.rows)
	}
	matched := min(present/values, 1) * residual
	switch kind {
	case plan.Inner:
		return right.rows / values * residual
	case plan.Left:
		return max(right.rows/values*residual, 1)
	case plan.Semi:
		return matched
	case plan.Anti:
		return max(1-matched, leastAntiShare)
	}
	return 1
}
