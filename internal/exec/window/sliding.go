package window

import (
	"slices"

	"github.com/spillway-db/spillway/internal/aggregate"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// slider keeps the values of a moving frame in order, for a quantile or a mode.
type slider interface {
	// collect feeds a frame's values to the collector, unless they are too many to hold.
	collect(frame int) bool

	// release promises that no later frame starts before pos.
	release(pos int64)
}

// newSlider returns nil unless the call sorts numbers or times over a frame that moves.
func (g *gatherer) newSlider(l *lane) slider {
	call := g.call
	if how := call.Aggregate.Gatherer; how == nil || !how.Sorted || how.KeepsNulls || len(call.Args) != 1 || call.DistinctOn != nil ||
		g.framer.isWhole() && len(g.framer.pieces) == 1 {
		return nil
	}
	switch g.stream.Types[call.Args[0]].Storage() {
	case types.StoreInt32:
		return newSortedList[int32](g, l)
	case types.StoreInt64:
		return newSortedList[int64](g, l)
	case types.StoreFloat32:
		return newSortedList[float32](g, l)
	case types.StoreFloat64:
		return newSortedList[float64](g, l)
	default:
		return nil
	}
}

type number interface {
	int32 | int64 | float32 | float64
}

// blockValues is the most values in a block of a sortedList. It bounds what an insertion moves.
const blockValues = 1024

// sortedList is a slider that holds the values in a list of sorted blocks.
type sortedList[T number] struct {
	*gatherer
	entering, leaving *reader
	held              [6]int64 // The frame that it holds.
	blocks            [][]T    // None is empty, and any two neighbours fill more than half of one.
	spare             []T
	most              int64 // Values.
	view              []*vector.Vector
	skipper           aggregate.Skipper // The collector, if it is one.
}

func newSortedList[T number](g *gatherer, l *lane) *sortedList[T] {
	arg := g.call.Args[0]
	t := g.stream.Types[arg]
	list := &sortedList[T]{
		gatherer: g, entering: l.newReader(arg), leaving: l.newReader(arg), view: []*vector.Vector{vector.New(t, g.stream.mem)},
		most: max(g.stream.budget/int64(2*t.Width()), 4*blockValues),
	}
	list.skipper, _ = g.collector.(aggregate.Skipper)
	return list
}

func (l *sortedList[T]) collect(frame int) bool {
	size := l.framer.size(frame)
	if size > l.most {
		l.empty()
		return false
	}
	l.move(l.bounds(frame))
	l.collector.Begin(size)
	var skip int64
	for _, block := range l.blocks {
		if skip == 0 && l.skipper != nil {
			skip = l.skipper.Skip()
		}
		if skip >= int64(len(block)) {
			skip -= int64(len(block))
			continue
		}
		l.view[0].Wrap(bytesOf(block), nil)
		l.check(l.collector.Add(l.view, int(skip), len(block)))
		skip = 0
	}
	if frame%64 == 0 {
		check(l.stream.task.Check())
	}
	return true
}

func (l *sortedList[T]) release(pos int64) {
	if l.held[0] < pos {
		l.empty()
	}
	l.entering.release(pos)
	l.leaving.release(pos)
}

func (l *sortedList[T]) empty() {
	for len(l.blocks) > 0 {
		l.discard(len(l.blocks) - 1)
	}
	l.held = [6]int64{}
}

// move changes the list to hold another frame.
func (l *sortedList[T]) move(to [6]int64) {
	last := 2*len(l.framer.pieces) - 1
	if to[0] >= l.held[last] {
		l.empty()
	}
	for k := 0; k < last; k += 2 {
		l.change(l.leaving, l.remove, l.held[k], l.held[k+1], to[k], to[k+1])
	}
	for k := 0; k < last; k += 2 {
		l.change(l.entering, l.insert, to[k], to[k+1], l.held[k], l.held[k+1])
	}
	l.held = to
}

// change applies do to the values from start up to end, but for those from butStart up to butEnd.
func (l *sortedList[T]) change(values *reader, do func(T), start, end, butStart, butEnd int64) {
	for pos := start; pos < end; pos++ {
		if butStart <= pos && pos < butEnd {
			pos = butEnd - 1
			continue
		}
		if do(*rows.At[T](values.values.place(pos), 0)); pos%4096 == 0 {
			check(l.stream.task.Check())
		}
	}
}

// less orders numbers as the sort does, with NaN last.
func less[T number](a, b T) bool { return a < b || b != b && a == a }

// find returns the place of the first value that is not less than x, or the end of the last block.
func (l *sortedList[T]) find(x T) (block, at int) {
	for high := len(l.blocks) - 1; block < high; {
		if mid := (block + high) / 2; less(l.blocks[mid][len(l.blocks[mid])-1], x) {
			block = mid + 1
		} else {
			high = mid
		}
	}
	values := l.blocks[block]
	for high := len(values); at < high; {
		if mid := (at + high) / 2; less(values[mid], x) {
			at = mid + 1
		} else {
			high = mid
		}
	}
	return block, at
}

func (l *sortedList[T]) insert(x T) {
	if len(l.blocks) == 0 {
		l.blocks = append(l.blocks, append(l.newBlock(), x))
		return
	}
	block, at := l.find(x)
	if values := l.blocks[block]; len(values) == blockValues {
		const half = blockValues / 2
		l.blocks[block] = values[:half]
		if l.blocks = slices.Insert(l.blocks, block+1, append(l.newBlock(), values[half:]...)); at > half {
			block, at = block+1, at-half
		}
	}
	values := l.blocks[block][:len(l.blocks[block])+1]
	copy(values[at+1:], values[at:])
	values[at], l.blocks[block] = x, values
}

func (l *sortedList[T]) remove(x T) {
	block, at := l.find(x)
	values := l.blocks[block]
	l.blocks[block] = values[:at+copy(values[at:], values[at+1:])]
	if len(values) == 1 {
		l.discard(block)
		return
	}
	for k := max(block-1, 0); k <= block && k+1 < len(l.blocks); k++ {
		if len(l.blocks[k])+len(l.blocks[k+1]) <= blockValues/4*3 {
			l.blocks[k] = append(l.blocks[k], l.blocks[k+1]...)
			l.discard(k + 1)
		}
	}
}

func (l *sortedList[T]) newBlock() []T {
	block := l.spare
	if l.spare = nil; block == nil {
		block = memory.As[T](l.stream.mem.Must(blockValues * l.view[0].Width()))
	}
	return block[:0]
}

func (l *sortedList[T]) discard(block int) {
	l.stream.mem.Free(bytesOf(l.spare[:cap(l.spare)]))
	l.spare = l.blocks[block]
	l.blocks = slices.Delete(l.blocks, block, block+1)
}
