package runs

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"sort"

	"github.com/spillway-db/spillway/internal/rows"
)

// prefix is 16 bytes of a key, zero-padded, as numbers that sort as they do.
type prefix struct{ high, low uint64 }

// beyond is after the start of every key, whose first byte is small.
var beyond = prefix{math.MaxUint64, math.MaxUint64}

func prefixOf(record rows.Ref, depth int) prefix {
	return prefix{keyWord(record, depth), keyWord(record, depth+8)}
}

func (p prefix) before(q prefix) bool { return p.high < q.high || p.high == q.high && p.low < q.low }

// keyRange is the records whose keys start with a prefix from from on, and before to.
type keyRange struct{ from, to prefix }

var everything = keyRange{to: beyond}

// depth returns how many first bytes all its keys have in common.
func (r keyRange) depth() int {
	if r.from.high != r.to.high {
		return bits.LeadingZeros64(r.from.high^r.to.high) / 8
	}
	return 8 + bits.LeadingZeros64(r.from.low^r.to.low)/8
}

// pagesOf returns the pages that may have records of a range. All but the first and last have no others.
func (r *run) pagesOf(keys keyRange) (first, end int) {
	if keys == everything {
		return 0, r.pages.Len()
	}
	if r.last.before(keys.from) {
		return len(r.fences), len(r.fences)
	}
	startingBefore := func(p prefix) int {
		return sort.Search(len(r.fences), func(i int) bool { return !r.fences[i].before(p) })
	}
	return max(startingBefore(keys.from)-1, 0), startingBefore(keys.to)
}

// cut divides the keys of runs that have their fences into ranges of about that many pages.
func cut(list []*run, pages int) (ranges []keyRange) {
	var fences []prefix
	for _, r := range list {
		fences = append(fences, r.fences...)
	}
	slices.SortFunc(fences, func(a, b prefix) int { return cmp.Or(cmp.Compare(a.high, b.high), cmp.Compare(a.low, b.low)) })
	var from prefix
	for i := len(list) + pages; i < len(fences); i += pages {
		if to := fences[i]; to != from {
			ranges, from = append(ranges, keyRange{from, to}), to
		}
	}
	return append(ranges, keyRange{from, beyond})
}

// trim returns those of count records, end to end, that are within a range.
func (r keyRange) trim(record rows.Ref, count int) (first rows.Ref, within int) {
	for ; count > 0 && prefixOf(record, 0).before(r.from); count-- {
		record += rows.Ref(sizeOf(record))
	}
	for first = record; within < count && prefixOf(record, 0).before(r.to); within++ {
		record += rows.Ref(sizeOf(record))
	}
	return first, within
}
