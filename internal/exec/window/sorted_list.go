package window

import (
	"math"
	"slices"
	"unsafe"

	"github.com/spillway-db/spillway/internal/memory"
)

type number interface {
	int32 | int64 | float32 | float64
}

const (
	// blockValues is the most values in a block, which with its header fills a page. It bounds what an insertion moves.
	blockValues = 1020

	// blockHeapBytes is about what the Go heap holds for each block.
	blockHeapBytes = 160
)

// sortedList keeps numbers in order, in blocks. Each block is a page, and only some are pinned.
type sortedList[T number] struct {
	mem    *memory.Account
	pages  *memory.Pages
	blocks []*block[T] // None is empty, and any two neighbours fill more than half of one.
	spare  []*block[T]
	ranks  ranks // Of blocks. Emptied when one comes or goes, until it is next needed.

	pinned     []*block[T] // Once there are mostPinned, they give way in turn.
	mostPinned int
	turn       int
	latest     *block[T]
}

type block[T number] struct {
	last        T
	page, count int
	room        *[blockValues]T // Nil unless the page is pinned.
	dirty       bool
}

// newSortedList returns a list that pins about budget bytes at most.
func newSortedList[T number](mem *memory.Account, budget int64) *sortedList[T] {
	return &sortedList[T]{mem: mem, pages: mem.NewPages(), mostPinned: int(max(budget/int64(unsafe.Sizeof([blockValues]T{})), 8))}
}

// pins returns how many values the list can surely hold in pinned pages.
func (l *sortedList[T]) pins() int64 { return int64(l.mostPinned) * blockValues / 2 }

// less orders numbers as the sort does, with NaN last. It puts -0.0 before 0.0, so that the zero removed is the one that left.
func less[T number](a, b T) bool {
	if a == 0 && b == 0 {
		return math.Signbit(float64(a)) && !math.Signbit(float64(b))
	}
	return a < b || b != b && a == a
}

// find returns the place of the first value that is not less than x, or the end of the last block.
func (l *sortedList[T]) find(x T) (k int, values []T, at int) {
	for high := len(l.blocks) - 1; k < high; {
		if mid := (k + high) / 2; less(l.blocks[mid].last, x) {
			k = mid + 1
		} else {
			high = mid
		}
	}
	values = l.open(l.blocks[k])
	for high := len(values); at < high; {
		if mid := (at + high) / 2; less(values[mid], x) {
			at = mid + 1
		} else {
			high = mid
		}
	}
	return k, values, at
}

// from lends one or more values, from the one that has rank values before it, until the next call.
func (l *sortedList[T]) from(rank int64) []T {
	if len(l.ranks) == 0 {
		l.ranks.build(len(l.blocks), func(k int) int { return l.blocks[k].count })
	}
	k, at := l.ranks.locate(rank)
	return l.open(l.blocks[k])[at:]
}

func (l *sortedList[T]) insert(x T) {
	if len(l.blocks) == 0 {
		l.changed(0, append(l.addBlock(0), x))
		return
	}
	k, values, at := l.find(x)
	if len(values) == blockValues {
		const half = blockValues / 2
		upper := append(l.addBlock(k+1), values[half:]...)
		values = values[:half]
		l.changed(k, values)
		if l.changed(k+1, upper); at > half {
			k, values, at = k+1, upper, at-half
		}
	}
	values = values[:len(values)+1]
	copy(values[at+1:], values[at:])
	values[at] = x
	l.changed(k, values)
}

// remove takes out a value equal to x, which must be there.
func (l *sortedList[T]) remove(x T) {
	k, values, at := l.find(x)
	if len(values) == 1 {
		l.discard(k)
		return
	}
	l.changed(k, values[:at+copy(values[at:], values[at+1:])])
	for left := max(k-1, 0); left <= k && left+1 < len(l.blocks); left++ {
		if a, b := l.blocks[left], l.blocks[left+1]; a.count+b.count <= blockValues/4*3 {
			l.changed(left, append(l.open(a), l.open(b)...))
			l.discard(left + 1)
		}
	}
}

func (l *sortedList[T]) clear() {
	for len(l.blocks) > 0 {
		l.discard(len(l.blocks) - 1)
	}
}

// changed records what block k now holds.
func (l *sortedList[T]) changed(k int, values []T) {
	b := l.blocks[k]
	l.ranks.add(k, int64(len(values)-b.count))
	b.count, b.last, b.dirty = len(values), values[len(values)-1], true
}

// addBlock puts an empty block at place k, and opens it.
func (l *sortedList[T]) addBlock(k int) []T {
	if len(l.spare) == 0 {
		size := int(unsafe.Sizeof([blockValues]T{}))
		check(l.mem.Reserve(blockHeapBytes))
		check(l.pages.Append(l.mem, must(l.mem.NewPage(size + memory.PageOverhead))[:size], 0))
		l.spare = append(l.spare, &block[T]{page: len(l.blocks)})
	}
	b := l.spare[len(l.spare)-1]
	l.spare, l.blocks, l.ranks = l.spare[:len(l.spare)-1], slices.Insert(l.blocks, k, b), l.ranks[:0]
	b.count = 0
	return l.open(b)
}

func (l *sortedList[T]) discard(k int) {
	l.spare = append(l.spare, l.blocks[k])
	l.blocks, l.ranks = slices.Delete(l.blocks, k, k+1), l.ranks[:0]
}

// open lends a block's values, until two other blocks have been opened.
func (l *sortedList[T]) open(b *block[T]) []T {
	if b.room == nil {
		l.pin(b)
	}
	l.latest = b
	return b.room[:b.count]
}

func (l *sortedList[T]) pin(b *block[T]) {
	if len(l.pinned) < l.mostPinned {
		l.pinned = append(l.pinned, b)
	} else {
		if l.turn = (l.turn + 1) % len(l.pinned); l.pinned[l.turn] == l.latest {
			l.turn = (l.turn + 1) % len(l.pinned)
		}
		old := l.pinned[l.turn]
		l.pages.Unpin(old.page, old.dirty)
		old.room, old.dirty, l.pinned[l.turn] = nil, false, b
	}
	page, _, err := l.pages.Pin(b.page)
	check(err)
	b.room = (*[blockValues]T)(memory.As[T](page))
}
