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

const (
	insertionLimit = 24

	// Up to this many entries stay in the nearest caches, and are split finely, into about one for each bucket.
	cachedEntries = 4 << 10
	maxDigitBits  = 11
)

// digitBits returns how many bits one pass over n entries takes.
func digitBits(n int) int {
	size := bits.Len(uint(n))
	if n <= cachedEntries {
		return min(size, maxDigitBits)
	}
	return min(max(size-10, 6), 9)
}

// countsFor returns the room for counts that sorting n entries needs. A nested pass has at most half the entries.
func countsFor(n int) (room int) {
	for ; n > insertionLimit; n /= 2 {
		room += min(2*n, 1<<maxDigitBits)
	}
	return room
}

// radixSort sorts, stably, entries whose keys agree before depth and whose words
// are from there. spare is as long as entries. Each pass takes the highest
// bits in which the words differ, so constant bytes cost nothing.
func radixSort(entries, spare []entry, counts []uint32, depth int) {
	for len(entries) > insertionLimit {
		differ := differingBits(entries)
		if differ == 0 {
			if depth += 8; depth >= keySizeOf(entries[0].record) {
				return
			}
			for i := range entries {
				entries[i].word = keyWord(entries[i].record, depth)
			}
			continue
		}
		top := bits.Len64(differ)
		width := min(digitBits(len(entries)), top-bits.TrailingZeros64(differ))
		ends := counts[:1<<width]
		if distribute(entries, spare, ends, uint(top-width)) <= insertionLimit {
			break
		}
		// Neighbouring small buckets are finished together. Looping on the largest keeps the recursion shallow.
		var largest []entry
		var done, start uint32
		for _, end := range ends {
			if bucket := entries[start:end]; len(bucket) > insertionLimit {
				insertionSort(entries[done:start], depth)
				if done = end; len(bucket) > len(largest) {
					bucket, largest = largest, bucket
				}
				radixSort(bucket, spare, counts[len(ends):], depth)
			}
			start = end
		}
		insertionSort(entries[done:], depth)
		entries = largest
	}
	insertionSort(entries, depth)
}

func differingBits(entries []entry) (differ uint64) {
	first := entries[0].word
	for _, e := range entries {
		differ |= e.word ^ first
	}
	return differ
}

// distribute orders entries by the digit of their words at shift, and writes where each digit's end. It returns the most that one has.
func distribute(entries, spare []entry, ends []uint32, shift uint) (most uint32) {
	shift &= 63
	mask := uint64(len(ends) - 1)
	clear(ends)
	for _, e := range entries {
		ends[e.word>>shift&mask]++
	}
	total := uint32(0)
	for digit, count := range ends {
		ends[digit], total, most = total, total+count, max(most, count)
	}
	for _, e := range entries {
		end := &ends[e.word>>shift&mask]
		spare[*end] = e
		*end++
	}
	copy(entries, spare)
	return most
}

// insertionSort sorts entries that are near their places by word, and then each tie by the words that follow.
func insertionSort(entries []entry, depth int) {
	for len(entries) > 1 {
		for i := 1; i < len(entries); i++ {
			if entries[i-1].word <= entries[i].word {
				continue
			}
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
