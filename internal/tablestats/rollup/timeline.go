package rollup

import (
	"cmp"
	"math"
	"slices"

	"github.com/spillway-db/spillway/internal/tablestats"
)

// maxKnots bounds a timeline. Up to half as many segments lose nothing in it.
const maxKnots = 1024

// timeline is rows by time: rows[i] of them are from knots[i] until knots[i+1].
type timeline struct {
	knots []int64
	rows  []float64
}

func newTimeline(sample knotSample, span tablestats.Range) timeline {
	sample.trim()
	knots := append(sample, min(span.First, math.MaxInt64-1), after(span.Last))
	slices.Sort(knots)
	knots = slices.Clone(slices.Compact(knots))
	return timeline{knots, make([]float64, len(knots)-1)}
}

// after returns the end of the millisecond t.
func after(t int64) int64 { return min(t, math.MaxInt64-1) + 1 }

func length(from, until int64) float64 { return float64(uint64(until - from)) }

// overlaps visits each interval that shares time with from until until, and says how much.
func (t *timeline) overlaps(from, until int64, visit func(interval int, shared float64)) {
	i, _ := slices.BinarySearch(t.knots[1:], after(from))
	for ; i < len(t.rows) && t.knots[i] < until; i++ {
		visit(i, length(max(from, t.knots[i]), min(until, t.knots[i+1])))
	}
}

func (t *timeline) spread(from, until int64, rows float64) {
	from = min(from, until-1)
	each := rows / length(from, until)
	t.overlaps(from, until, func(i int, shared float64) { t.rows[i] += each * shared })
}

func (t *timeline) between(from, until int64) (rows float64) {
	t.overlaps(min(from, until-1), until, func(i int, shared float64) { rows += t.rows[i] * shared / length(t.knots[i], t.knots[i+1]) })
	return rows
}

// knotSample keeps the instants whose hashes are least, so knots are densest where segments are.
type knotSample []int64

func (k *knotSample) add(instant int64) {
	if *k = append(*k, instant); len(*k) >= 4*maxKnots {
		k.trim()
	}
}

func (k *knotSample) trim() {
	slices.SortFunc(*k, func(a, b int64) int { return cmp.Compare(scramble(a), scramble(b)) })
	*k = slices.Compact(*k)
	*k = (*k)[:min(len(*k), maxKnots)]
}

// scramble gives no two instants the same hash.
func scramble(instant int64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	x := uint64(instant) * odd
	return (x ^ x>>32) * odd
}
