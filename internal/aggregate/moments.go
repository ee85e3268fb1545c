package aggregate

import (
	"math"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// The states here hold sums of powers of each value's distance from a pivot. The
// pivot is the first value, and moves to the mean every recenterEvery rows and on
// a merge. Staying near the mean keeps the sums from cancelling, as Welford's
// method does, but without its division on every row.
const recenterEvery = 64

var momentDefs = []Def{
	{Name: "var_samp", Aliases: []string{"variance"}, Signatures: []string{"x"}, Help: "The sample variance.",
		bind: bindVariance(func(n, squares float64) (float64, bool) { return squares / (n - 1), n > 1 })},
	{Name: "var_pop", Signatures: []string{"x"}, Help: "The population variance.",
		bind: bindVariance(func(n, squares float64) (float64, bool) { return squares / n, true })},
	{Name: "stddev_samp", Aliases: []string{"stddev"}, Signatures: []string{"x"}, Help: "The sample standard deviation.",
		bind: bindVariance(func(n, squares float64) (float64, bool) { return math.Sqrt(squares / (n - 1)), n > 1 })},
	{Name: "stddev_pop", Signatures: []string{"x"}, Help: "The population standard deviation.",
		bind: bindVariance(func(n, squares float64) (float64, bool) { return math.Sqrt(squares / n), true })},
	{Name: "sem", Signatures: []string{"x"}, Help: "The standard error of the mean.",
		bind: bindVariance(func(n, squares float64) (float64, bool) { return math.Sqrt(squares) / n, true })},
	{Name: "skewness", Signatures: []string{"x"}, Help: "The sample skewness, of three values or more.",
		bind: bindShape(3, func(n, m2, m3, _ float64) float64 { return math.Sqrt(n*(n-1)) / (n - 2) * m3 / (m2 * math.Sqrt(m2)) })},
	{Name: "kurtosis", Signatures: []string{"x"}, Help: "The sample excess kurtosis, of four values or more.",
		bind: bindShape(4, func(n, m2, _, m4 float64) float64 {
			return (n - 1) * ((n+1)*m4/(m2*m2) - 3*(n-1)) / ((n - 2) * (n - 3))
		})},
	{Name: "kurtosis_pop", Signatures: []string{"x"}, Help: "The population excess kurtosis.",
		bind: bindShape(2, func(_, m2, _, m4 float64) float64 { return m4/(m2*m2) - 3 })},
	pairDef("covar_pop", "The population covariance.", func(s pairSummary) (float64, bool) { return s.xy / s.n, true }),
	pairDef("covar_samp", "The sample covariance.", func(s pairSummary) (float64, bool) { return s.xy / (s.n - 1), s.n > 1 }),
	pairDef("corr", "Pearson's correlation; NaN if either side is constant.", func(s pairSummary) (float64, bool) { return s.correlation(), true }),
	pairDef("regr_slope", "The slope of the least-squares line.", func(s pairSummary) (float64, bool) { return s.xy / s.xx, true }),
	pairDef("regr_intercept", "Where the least-squares line has x = 0.", func(s pairSummary) (float64, bool) {
		return s.meanY - s.xy/s.xx*s.meanX, s.xx != 0
	}),
	pairDef("regr_r2", "The share of y's variance that the least-squares line explains.", func(s pairSummary) (float64, bool) {
		if s.yy == 0 {
			return 1, s.xx != 0
		}
		r := s.correlation()
		return r * r, s.xx != 0
	}),
	pairDef("regr_avgx", "The mean of x over complete pairs.", func(s pairSummary) (float64, bool) { return s.meanX, true }),
	pairDef("regr_avgy", "The mean of y over complete pairs.", func(s pairSummary) (float64, bool) { return s.meanY, true }),
	pairDef("regr_sxx", "The sum of x's squared deviations.", func(s pairSummary) (float64, bool) { return s.xx, true }),
	pairDef("regr_syy", "The sum of y's squared deviations.", func(s pairSummary) (float64, bool) { return s.yy, true }),
	pairDef("regr_sxy", "The sum of the products of x's and y's deviations.", func(s pairSummary) (float64, bool) { return s.xy, true }),
	{Name: "regr_count", Signatures: []string{"y, x"}, Help: "The number of pairs without a NULL.",
		bind: func(c *call) (*Bound, error) { return folded(pairCount{}, types.Long, c.doubles(2)...), nil }},
}

// pooledMean returns the mean of two sets, each given by a pivot, a sum of distances from it and a count.
func pooledMean(pivotA, sumA float64, countA int64, pivotB, sumB float64, countB int64) float64 {
	return pivotA + (sumA+sumB+(pivotB-pivotA)*float64(countB))/float64(countA+countB)
}

// variance finishes with a function of the count and the sum of squared deviations.
type variance struct {
	result func(n, squares float64) (float64, bool)
}

type secondMoment struct {
	count               int64
	pivot, sum, squares float64
}

func bindVariance(result func(n, squares float64) (float64, bool)) func(*call) (*Bound, error) {
	return func(c *call) (*Bound, error) { return folded(variance{result}, types.Double, c.doubles(1)...), nil }
}

func (s *secondMoment) movePivot(to float64) {
	d := to - s.pivot
	sum := s.sum - float64(s.count)*d
	s.pivot, s.sum, s.squares = to, sum, s.squares-d*(s.sum+sum)
}

func (s *secondMoment) recenter(next float64) {
	if s.count == 0 {
		s.pivot = next
	} else {
		s.movePivot(s.pivot + s.sum/float64(s.count))
	}
}

func (s *secondMoment) merge(other secondMoment) {
	if s.count == 0 {
		*s = other
	} else if other.count != 0 {
		mean := pooledMean(s.pivot, s.sum, s.count, other.pivot, other.sum, other.count)
		s.movePivot(mean)
		other.movePivot(mean)
		s.count, s.sum, s.squares = s.count+other.count, s.sum+other.sum, s.squares+other.squares
	}
}

func (variance) State() []types.Type {
	return append(fields(types.Long, 1), fields(types.Double, 3)...)
}

func (variance) Update(groups []rows.Ref, offset int, args []*vector.Vector, _ *memory.Arena) error {
	values, valid := vector.Values[float64](args[0])[:len(groups)], args[0].Validity()
	for i, g := range groups {
		if isNull(valid, i) {
			continue
		}
		s, x := rows.At[secondMoment](g, offset), values[i]
		if s.count%recenterEvery == 0 {
			s.recenter(x)
		}
		d := x - s.pivot
		s.count++
		s.sum += d
		s.squares += d * d
	}
	return nil
}

func (variance) UpdateSingle(group rows.Ref, offset int, args []*vector.Vector, count int, _ *memory.Arena) error {
	s, valid := rows.At[secondMoment](group, offset), args[0].Validity()
	values := vector.Values[float64](args[0])[:count]
	var present [recenterEvery]float64
	for from := 0; from < count; from += recenterEvery {
		block := values[from:min(from+recenterEvery, count)]
		if valid != nil {
			n := 0
			for i, x := range block {
				present[n] = x
				n += int(valid.Bit(from + i))
			}
			block = present[:n]
		}
		if len(block) > 0 {
			s.merge(secondMomentOf(block))
		}
	}
	return nil
}

func secondMomentOf(values []float64) secondMoment {
	count, pivot := len(values), values[0]
	var sumA, sumB, squaresA, squaresB float64
	// The pivot adds nothing to either sum, so an odd count may drop it.
	for values = values[count%2:]; len(values) >= 2; values = values[2:] {
		a, b := values[0]-pivot, values[1]-pivot
		sumA, sumB, squaresA, squaresB = sumA+a, sumB+b, squaresA+a*a, squaresB+b*b
	}
	return secondMoment{int64(count), pivot, sumA + sumB + 0*pivot, squaresA + squaresB} // An infinite pivot still gives NaN.
}

func (variance) Merge(groups, from []rows.Ref, offset int, _ *memory.Arena) error {
	for i, g := range groups {
		rows.At[secondMoment](g, offset).merge(*rows.At[secondMoment](from[i], offset))
	}
	return nil
}

func (f variance) Finish(groups []rows.Ref, offset int, out *vector.Vector) error {
	results := vector.Values[float64](out)
	for i, g := range groups {
		s := rows.At[secondMoment](g, offset)
		n := float64(s.count)
		result, ok := f.result(n, max(s.squares-s.sum*(s.sum/n), 0))
		if results[i] = result; !ok || n == 0 {
			out.SetNull(i)
		}
	}
	return nil
}

// shape finishes with a function of the count and the second to fourth central moments.
type shape struct {
	minCount   int64
	result     func(n, m2, m3, m4 float64) float64
	zeroIfFlat bool // Equal values give 0, as in Pinot, rather than NULL.
}

type fourthMoment struct {
	count                 int64
	pivot, s1, s2, s3, s4 float64
}

func bindShape(minCount int64, result func(n, m2, m3, m4 float64) float64) func(*call) (*Bound, error) {
	return func(c *call) (*Bound, error) {
		return folded(shape{minCount, result, c.env.Pinot}, types.Double, c.doubles(1)...), nil
	}
}

// shift makes the sums those of distances that are each d less.
func (s *fourthMoment) shift(d float64) {
	nd := float64(s.count) * d
	s.s4 -= d * (4*s.s3 - d*(6*s.s2-d*(4*s.s1-nd)))
	s.s3 -= d * (3*s.s2 - d*(3*s.s1-nd))
	s.s2 -= d * (2*s.s1 - nd)
	s.s1 -= nd
}

func (s *fourthMoment) movePivot(to float64) {
	s.shift(to - s.pivot)
	s.pivot = to
}

func (shape) State() []types.Type { return append(fields(types.Long, 1), fields(types.Double, 5)...) }

func (shape) Update(groups []rows.Ref, offset int, args []*vector.Vector, _ *memory.Arena) error {
	values, valid := vector.Values[float64](args[0])[:len(groups)], args[0].Validity()
	for i, g := range groups {
		if isNull(valid, i) {
			continue
		}
		s, x := rows.At[fourthMoment](g, offset), values[i]
		if s.count == 0 {
			s.pivot = x
		} else if s.count%recenterEvery == 0 {
			s.movePivot(s.pivot + s.s1/float64(s.count))
		}
		d := x - s.pivot
		square := d * d
		s.count++
		s.s1, s.s2, s.s3, s.s4 = s.s1+d, s.s2+square, s.s3+square*d, s.s4+square*square
	}
	return nil
}

func (shape) Merge(groups, from []rows.Ref, offset int, _ *memory.Arena) error {
	for i, g := range groups {
		s, other := rows.At[fourthMoment](g, offset), *rows.At[fourthMoment](from[i], offset)
		if s.count == 0 {
			*s = other
		} else if other.count != 0 {
			mean := pooledMean(s.pivot, s.s1, s.count, other.pivot, other.s1, other.count)
			s.movePivot(mean)
			other.movePivot(mean)
			*s = fourthMoment{s.count + other.count, mean, s.s1 + other.s1, s.s2 + other.s2, s.s3 + other.s3, s.s4 + other.s4}
		}
	}
	return nil
}

func (f shape) Finish(groups []rows.Ref, offset int, out *vector.Vector) error {
	results := vector.Values[float64](out)
	for i, g := range groups {
		s := *rows.At[fourthMoment](g, offset)
		n := float64(s.count)
		s.shift(s.s1 / n)
		switch {
		case s.count < f.minCount, s.s2 <= 0 && !f.zeroIfFlat:
			out.SetNull(i)
		case s.s2 <= 0:
			results[i] = 0
		default:
			results[i] = f.result(n, s.s2/n, s.s3/n, s.s4/n)
		}
	}
	return nil
}

// pairs folds the rows (y, x) where neither is NULL.
type pairs struct {
	result func(pairSummary) (float64, bool)
}

type pairMoment struct {
	count                            int64
	pivotX, pivotY, x, y, xx, yy, xy float64
}

// pairSummary has the sums of products of deviations from the means.
type pairSummary struct{ n, meanX, meanY, xx, yy, xy float64 }

func (s pairSummary) correlation() float64 {
	return max(-1, min(s.xy/(math.Sqrt(s.xx)*math.Sqrt(s.yy)), 1))
}

func pairDef(name, help string, result func(pairSummary) (float64, bool)) Def {
	return Def{Name: name, Signatures: []string{"y, x"}, Help: help, bind: func(c *call) (*Bound, error) {
		return folded(pairs{result}, types.Double, c.doubles(2)...), nil
	}}
}

func (s *pairMoment) movePivots(toX, toY float64) {
	n, dx, dy := float64(s.count), toX-s.pivotX, toY-s.pivotY
	x, y := s.x-n*dx, s.y-n*dy
	s.xx -= dx * (s.x + x)
	s.yy -= dy * (s.y + y)
	s.xy -= dx*s.y + dy*x
	s.pivotX, s.pivotY, s.x, s.y = toX, toY, x, y
}

func (pairs) State() []types.Type { return append(fields(types.Long, 1), fields(types.Double, 7)...) }

func (pairs) Update(groups []rows.Ref, offset int, args []*vector.Vector, _ *memory.Arena) error {
	ys, validY := vector.Values[float64](args[0])[:len(groups)], args[0].Validity()
	xs, validX := vector.Values[float64](args[1])[:len(groups)], args[1].Validity()
	hasNulls := validX != nil || validY != nil
	for i, g := range groups {
		if hasNulls && (isNull(validX, i) || isNull(validY, i)) {
			continue
		}
		s := rows.At[pairMoment](g, offset)
		if s.count == 0 {
			s.pivotX, s.pivotY = xs[i], ys[i]
		} else if s.count%recenterEvery == 0 {
			s.movePivots(s.pivotX+s.x/float64(s.count), s.pivotY+s.y/float64(s.count))
		}
		dx, dy := xs[i]-s.pivotX, ys[i]-s.pivotY
		s.count++
		s.x, s.y, s.xx, s.yy, s.xy = s.x+dx, s.y+dy, s.xx+dx*dx, s.yy+dy*dy, s.xy+dx*dy
	}
	return nil
}

func (pairs) Merge(groups, from []rows.Ref, offset int, _ *memory.Arena) error {
	for i, g := range groups {
		s, o := rows.At[pairMoment](g, offset), *rows.At[pairMoment](from[i], offset)
		if s.count == 0 {
			*s = o
		} else if o.count != 0 {
			meanX := pooledMean(s.pivotX, s.x, s.count, o.pivotX, o.x, o.count)
			meanY := pooledMean(s.pivotY, s.y, s.count, o.pivotY, o.y, o.count)
			s.movePivots(meanX, meanY)
			o.movePivots(meanX, meanY)
			*s = pairMoment{s.count + o.count, meanX, meanY, s.x + o.x, s.y + o.y, s.xx + o.xx, s.yy + o.yy, s.xy + o.xy}
		}
	}
	return nil
}

func (f pairs) Finish(groups []rows.Ref, offset int, out *vector.Vector) error {
	results := vector.Values[float64](out)
	for i, g := range groups {
		s := rows.At[pairMoment](g, offset)
		n := float64(s.count)
		dx, dy := s.x/n, s.y/n
		result, ok := f.result(pairSummary{n, s.pivotX + dx, s.pivotY + dy, max(s.xx-s.x*dx, 0), max(s.yy-s.y*dy, 0), s.xy - s.x*dy})
		if results[i] = result; !ok || n == 0 {
			out.SetNull(i)
		}
	}
	return nil
}

// pairCount counts the rows that pairs would fold.
type pairCount struct{ pairs }

func (pairCount) Finish(groups []rows.Ref, offset int, out *vector.Vector) error {
	return counter{}.Finish(groups, offset, out)
}
