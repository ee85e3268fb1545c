package runs

import (
	"math/bits"

	"github.com/spillway-db/spillway/internal/rows"
)

// entry is a record with 8 bytes of its key beside it, so that sorting seldom visits the record.
type entry struct {
	word   uint64
	record rows.Ref
}

const insertionLimit = 32

// radixSort sorts, stably, entries whose keys agree before depth and whose words
// are from there. spare is as long as entries. Each pass takes the highest eight
// bits in which the words differ, so constant bytes cost nothing.
func radixSort(entries, spare []entry, depth int) {
	for len(entries) > insertionLimit {
		var differ uint64
		for _, e := range entries {
			differ |= e.word ^ entries[0].word
		}
		if differ == 0 {
			if depth += 8; depth >= keySizeOf(entries[0].record) {
				return
			}
			for i := range entries {
				entries[i].word = keyWord(entries[i].record, depth)
			}
			continue
		}
		ends := distribute(entries, spare, uint(max(bits.Len64(differ)-8, 0)))
		// Looping on the largest bucket keeps the recursion shallow.
		var largest []entry
		start := uint32(0)
		for _, end := range &ends {
			bucket := entries[start:end]
			if start = end; len(bucket) > len(largest) {
				bucket, largest = largest, bucket
			}
			if len(bucket) > insertionLimit {
				radixSort(bucket, spare, depth)
			} else if len(bucket) > 1 {
				insertionSort(bucket, depth)
			}
		}
		entries = largest
	}
	insertionSort(entries, depth)
}

// distribute orders entries by the byte of their words at shift, and returns where each value's end.
func distribute(entries, spare []entry, shift uint) (ends [256]uint32) {
	shift &= 63
	for _, e := range entries {
		ends[byte(e.word>>shift)]++
	}
	total := uint32(0)
	for digit, count := range &ends {
		ends[digit] = total
		total += count
	}
	for _, e := range entries {
		digit := byte(e.word >> shift)
		spare[ends[digit]] = e
		ends[digit]++
	}
	copy(entries, spare)
	return ends
}

// insertionSort sorts a few entries by word, and then each tie by the words that follow.
func insertionSort(entries []entry, depth int) {
	for len(entries) > 1 {
		for i := 1; i < len(entries); i++ {
			e, j := entries[i], i
			for ; j > 0 && entries[j-1].word > e.word; j-- {
				entries[j] = entries[j-1]
			}
			entries[j] = e
		}
		depth += 8
		var lastTie []entry
		for start, end := 0, 1; start < len(entries); start, end = end, end+1 {
			for end < len(entries) && entries[end].word == entries[start].word {
				end++
			}
			if end-start > 1 && depth < keySizeOf(entries[start].record) {
				insertionSort(lastTie, depth)
				lastTie = entries[start:end]
				for i := range lastTie {
					lastTie[i].word = keyWord(lastTie[i].record, depth)
				}
			}
		}
		entries = lastTie
	}
}
