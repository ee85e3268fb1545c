package window

import (
	"github.com/spillway-db/spillway/internal/aggregate"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// slider keeps the values of a moving frame in order, for a quantile or a mode.
type slider interface {
	// collect feeds a frame's values to the collector, unless sorting them is cheaper.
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
		return newSlidingList[int32](g, l)
	case types.StoreInt64:
		return newSlidingList[int64](g, l)
	case types.StoreFloat32:
		return newSlidingList[float32](g, l)
	case types.StoreFloat64:
		return newSlidingList[float64](g, l)
	default:
		return nil
	}
}

// sortsPerMove is about how many values can be sorted in the time that one moves in a list which may be on disk.
const sortsPerMove = 64

// slidingList is a slider that moves values into and out of a sortedList.
type slidingList[T number] struct {
	*gatherer
	list              *sortedList[T]
	entering, leaving *reader
	held, asked       [6]int64 // The frame that the list holds, and the last one that was asked for.
	view              []*vector.Vector
	skipper           aggregate.Skipper // The collector, if it is one.
}

func newSlidingList[T number](g *gatherer, l *lane) *slidingList[T] {
	arg, s := g.call.Args[0], g.stream
	sliding := &slidingList[T]{
		gatherer: g, list: newSortedList[T](s.mem, s.budget), entering: l.newReader(arg), leaving: l.newReader(arg),
		view: []*vector.Vector{vector.New(s.Types[arg], s.mem)},
	}
	sliding.skipper, _ = g.collector.(aggregate.Skipper)
	return sliding
}

func (l *slidingList[T]) collect(frame int) bool {
	size, before := l.framer.size(frame), l.asked
	if l.asked = l.bounds(frame); size > l.list.pins() {
		if distance(before, l.asked) > size/sortsPerMove {
			return false
		}
		if distance(l.held, l.asked) > size/sortsPerMove {
			l.refill(frame)
		}
	}
	l.move(l.asked)
	l.collector.Begin(size)
	for rank := int64(0); rank < size; {
		if l.skipper != nil {
			if rank += l.skipper.Skip(); rank >= size {
				break
			}
		}
		values := l.list.from(rank)
		l.view[0].Wrap(bytesOf(values), nil)
		l.check(l.collector.Add(l.view, 0, len(values)))
		rank += int64(len(values))
	}
	if frame%64 == 0 {
		check(l.stream.task.Check())
	}
	return true
}

// distance returns how far the bounds of a frame move in all.
func distance(from, to [6]int64) (sum int64) {
	for k := range from {
		sum += max(from[k], to[k]) - min(from[k], to[k])
	}
	return sum
}

func (l *slidingList[T]) release(pos int64) {
	if l.held[0] < pos {
		l.empty()
	}
	l.entering.release(pos)
	l.leaving.release(pos)
}

func (l *slidingList[T]) empty() {
	l.list.clear()
	l.held = [6]int64{}
}

// refill sorts a frame into the list, so that each page is visited once and not at random.
func (l *slidingList[T]) refill(frame int) {
	l.empty()
	l.gatherer.list(frame)
	l.take(frame, func(args []*vector.Vector, from, to int) error {
		for _, x := range vector.Values[T](args[0].Flat())[from:to] {
			l.list.insert(x)
		}
		return nil
	})
	l.held = l.bounds(frame)
}

// move changes the list to hold another frame.
func (l *slidingList[T]) move(to [6]int64) {
	last := 2*len(l.framer.pieces) - 1
	if to[0] >= l.held[last] {
		l.empty()
	}
	for k := 0; k < last; k += 2 {
		l.change(l.leaving, l.list.remove, l.held[k], l.held[k+1], to[k], to[k+1])
	}
	for k := 0; k < last; k += 2 {
		l.change(l.entering, l.list.insert, to[k], to[k+1], l.held[k], l.held[k+1])
	}
	l.held = to
}

// change applies do to the values from start up to end, but for those from butStart up to butEnd.
func (l *slidingList[T]) change(values *reader, do func(T), start, end, butStart, butEnd int64) {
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
