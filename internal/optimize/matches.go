package optimize

import (
	"math"

	"github.com/spillway-db/spillway/internal/expr"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/tablestats"
)

// leastAntiShare is the least share of rows that are taken to have no match.
const leastAntiShare = 0.2

// keyValues returns over how many values an equality spreads the rows of two
// inputs: if none is commoner than another, one in so many pairs matches.
//
// Where their ranges overlap, the smaller domain is taken to lie within the larger. A filtered
// input is taken to lie in the overlap, as a year of dates does for a table of sales.
func keyValues(left, right profile, key keyPair) float64 {
	l, r := left.of(key.left), right.of(key.right)
	values := max(min(l.domain, r.domain), left.distinct(key.left), right.distinct(key.right))
	if overlap := min(l.high, r.high) - max(l.low, r.low); l.ranged && r.ranged && !l.guessed && !r.guessed && overlap > 0 {
		values = max(values, l.domain*overlap/(l.high-l.low), r.domain*overlap/(r.high-r.low))
	}
	return values
}

// keySkew returns how many times more pairs match than keyValues says: more for
// the values that are frequent on both sides, and fewer for the NULLs.
func keySkew(left, right profile, key keyPair) float64 {
	l, r := left.of(key.left), right.of(key.right)
	pairs, leftRest, rightRest, common := 0.0, 1-l.nulls, 1-r.nulls, 0.0
	for _, a := range l.frequent {
		for _, b := range r.frequent {
			if orderOf(a.value, b.value) == 0 {
				pairs, leftRest, rightRest, common = pairs+a.share*b.share, leftRest-a.share, rightRest-b.share, common+1
			}
		}
	}
	const least = 1e-6
	values := keyValues(left, right, key)
	return max(values*(pairs+max(leftRest, 0)*max(rightRest, 0)/max(values-common, 1)), least)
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

// match is what the conditions of a join make of its two inputs.
type match struct {
	keys       []keyPair
	perLeftRow float64 // The right rows that match, on average.
	matched    float64 // The share of left rows that have a match.
	confidence tablestats.Confidence
}

func matchOf(on []expr.Expr, left, right profile, leftColumns, rightColumns columnSet) (m match) {
	both := newProfile(max(left.rows, right.rows))
	if len(on) > 0 {
		both.doubt(tablestats.Estimated)
	}
	var rest []expr.Expr
	skew, present := 1.0, 1.0
	for i, condition := range on {
		for _, c := range expr.Columns(condition) {
			if both.columns[c.ID] = right.of(c); leftColumns[c.ID] {
				both.columns[c.ID] = left.of(c)
			}
		}
		keys := keyPairs(on[i:i+1], leftColumns, rightColumns)
		if keys == nil {
			rest = append(rest, condition)
			continue
		}
		key := keys[0]
		m.keys, skew, present = append(m.keys, key), skew*keySkew(left, right, key), min(present*right.distinct(key.right), right.rows)
		if left.of(key.left).guessed && right.of(key.right).guessed {
			both.doubt(tablestats.Low)
		}
	}
	values, residual := compoundKeyValues(left, right, m.keys), both.restrict(rest)
	m.perLeftRow = right.rows / values * skew * residual
	m.matched = min(present/values, 1) * min(skew, 1) * (1 - math.Pow(1-residual, right.rows/present))
	m.confidence = min(both.confidence, left.confidence, right.confidence)
	return m
}

// rowsPerLeftRow returns how many rows a join of the given kind outputs for each left row.
func (m match) rowsPerLeftRow(kind plan.JoinKind) float64 {
	switch kind {
	case plan.Inner:
		return m.perLeftRow
	case plan.Left, plan.Full:
		return max(m.perLeftRow, 1)
	case plan.Semi:
		return m.matched
	case plan.Anti:
		return max(1-m.matched, leastAntiShare)
	}
	return 1
}
