package window

import "math/bits"

// ranks finds the nth value in a list of blocks whose lengths change. It is a
// Fenwick tree: element k adds up the lengths of the blocks from k&(k+1) to k.
type ranks []int64

// build fills an empty tree.
func (r *ranks) build(blocks int, length func(block int) int) {
	for k := range blocks {
		*r = append(*r, int64(length(k)))
	}
	for k, sum := range *r {
		if parent := k | (k + 1); parent < blocks {
			(*r)[parent] += sum
		}
	}
}

// add records a change in a block's length. An empty tree ignores it.
func (r *ranks) add(block int, change int64) {
	for k := block; k < len(*r); k |= k + 1 {
		(*r)[k] += change
	}
}

// locate returns the place of the value that has rank values before it.
func (r *ranks) locate(rank int64) (block, at int) {
	sums := *r
	for step := 1 << bits.Len(uint(len(sums))) / 2; step > 0; step /= 2 {
		if end := block + step; end <= len(sums) && sums[end-1] <= rank {
			block, rank = end, rank-sums[end-1]
		}
	}
	return block, int(rank)
}
