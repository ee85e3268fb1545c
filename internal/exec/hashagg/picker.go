package hashagg

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/spillway-db/spillway/internal/aggregate"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector/simd"
)

const (
	// maxRanks is the most ranks of a group that are quicker picked than sorted.
	maxRanks = 32
	// The buckets that one pass divides a window into.
	minBuckets, maxBuckets = 1 << 8, 1 << 14
)

// picker finishes a gathering lane whose calls need only the numbers at a few ranks, as quantiles do, without sorting.
//
// If the lane's values fit in memory it lays them out by group, and selects. If not, it first narrows a window
// around each rank, counting the values in a pass over the rows, until those within the windows fit.
type picker struct {
	*folder
	lane    *lane
	rankers []aggregate.Ranker // One for each use.
	typ     types.Type
	budget  int64

	source  laneRows
	counts  []int64  // By group.
	windows []window // Those of a group are neighbours, in ascending order...
	starts  []uint32 // ...and start here.
	values  []uint64 // The ordinals within the windows.
	indexes []uint32 // Of each row's group, if there is room to remember them.
	ranks   []int64
	picked  [maxRanks]int64

	countBuf                   memory.Buffer[int64]
	windowBuf                  memory.Buffer[window]
	startBuf, indexBuf, inside memory.Buffer[uint32]
	valueBuf, ordinals         memory.Buffer[uint64]
}

// window is those of a group's values whose ordinals are from least to least + width.
type window struct {
	least, width uint64
	below, count int64 // The group's values before it, and within it.
	end          int64 // Of its values so far, in picker.values.
}

// kept returns how many of its values must be in memory. Those that are all equal need not.
func (w *window) kept() int64 {
	if w.width == 0 {
		return 0
	}
	return w.count
}

const windowBytes = int64(unsafe.Sizeof(window{}))

// newPicker returns nil unless every call of the lane picks from one column of numbers.
func newPicker(f *folder, l *lane, collectors []aggregate.Collector, budget int64) *picker {
	t := l.layout.Types[len(f.keys)]
	if s := t.Storage(); len(l.columns) != 1 || s != types.StoreInt32 && s != types.StoreInt64 && !t.IsFloating() ||
		len(l.order) != 1 || l.order[0].Descending {
		return nil
	}
	p := &picker{folder: f, lane: l, typ: t, budget: budget}
	for _, collector := range collectors {
		ranker, ok := collector.(aggregate.Ranker)
		if !ok {
			return nil
		}
		p.rankers = append(p.rankers, ranker)
	}
	if len(p.ranksOf(1)) > maxRanks {
		return nil
	}
	return p
}

// ranksOf begins a group, and returns the ranks that its calls need, in order. They are as many for any count.
func (p *picker) ranksOf(count int64) []int64 {
	p.ranks = p.ranks[:0]
	for _, ranker := range p.rankers {
		ranker.Begin(count)
		p.ranks = ranker.AppendRanks(p.ranks)
	}
	slices.Sort(p.ranks)
	return p.ranks
}

// load takes all the lane's rows, or reports false, and takes none, if the groups are too many for its budget.
func (p *picker) load(source laneRows) (bool, error) {
	groups, total := int64(p.table.count), source.count()
	room := p.budget - groups*(windowBytes+12)
	if 8*total > room {
		room = p.budget / 2
		if groups*int64(len(p.ranksOf(1)))*(8*minBuckets+2*windowBytes) > room {
			return false, nil
		}
	}
	if p.source, p.indexes = source, nil; 12*total <= room && groups > 1 {
		p.indexes = p.indexBuf.Resize(p.Mem, int(total))[:0]
	}
	tight := 8*total > room
	err := p.measure(tight)
	for err == nil && 8*p.layOut() > room {
		err = p.narrow(room)
	}
	if err != nil {
		return false, err
	}
	p.values = p.valueBuf.Resize(p.Mem, int(p.layOut()))
	return true, p.pass(source.drain, true, func(groups []uint32, ordinals []uint64) {
		windows, starts, values := p.windows, p.starts, p.values
		if !tight {
			for i, ordinal := range ordinals {
				end := &windows[groups[i]].end
				values[*end] = ordinal
				*end++
			}
			return
		}
		if p.areFew() {
			for at := range windows {
				if w := &windows[at]; w.width != 0 {
					sel := p.within(w, ordinals)
					for i, row := range sel {
						values[int(w.end)+i] = ordinals[row]
					}
					w.end += int64(len(sel))
				}
			}
			return
		}
		for i, ordinal := range ordinals {
			for at, end := starts[groups[i]], starts[groups[i]+1]; at < end; at++ {
				if w := &windows[at]; ordinal-w.least <= w.width && w.width != 0 {
					values[w.end] = ordinal
					w.end++
				}
			}
		}
	})
}

// areFew reports whether the windows are best taken one at a time, each against a whole batch.
func (p *picker) areFew() bool { return len(p.counts) == 1 && len(p.windows) <= 8 }

func (p *picker) within(w *window, ordinals []uint64) []uint32 {
	return simd.SelectRange64(p.inside.Resize(p.Mem, len(ordinals)), ordinals, w.least, w.width)
}

// measure gives each group one window of all its values, which is as narrow as it can be if tight.
func (p *picker) measure(tight bool) error {
	counts, windows := p.countBuf.Resize(p.Mem, p.table.count), p.windowBuf.Resize(p.Mem, p.table.count)
	p.counts, p.windows, p.starts = counts, windows, p.startBuf.Resize(p.Mem, len(counts)+1)
	clear(counts)
	for group := range windows {
		windows[group] = window{least: math.MaxUint64}
	}
	err := p.pass(p.source.scan, tight, func(groups []uint32, ordinals []uint64) {
		if len(counts) == 1 {
			least, most := windows[0].least, windows[0].width
			for _, ordinal := range ordinals {
				least, most = min(least, ordinal), max(most, ordinal)
			}
			windows[0].least, windows[0].width, counts[0] = least, most, counts[0]+int64(len(groups))
			return
		}
		for _, group := range groups {
			counts[group]++
		}
		for i, ordinal := range ordinals {
			w := &windows[groups[i]]
			w.least, w.width = min(w.least, ordinal), max(w.width, ordinal) // The largest, for now.
		}
	})
	for group := range windows {
		w := &windows[group]
		if !tight {
			w.least, w.width = 0, math.MaxUint64
		}
		w.width, w.count, p.starts[group] = w.width-w.least, counts[group], uint32(group)
	}
	p.starts[len(counts)] = uint32(len(counts))
	return err
}

// layOut gives each window its place among the values, and returns how many those are.
func (p *picker) layOut() (total int64) {
	for i := range p.windows {
		p.windows[i].end = total
		total += p.windows[i].kept()
	}
	return total
}

// narrow divides each window into buckets, which take about room bytes, and replaces it with those that hold a rank.
func (p *picker) narrow(room int64) error {
	buckets := memory.FloorPow2(room/8/int64(len(p.windows)), minBuckets, maxBuckets)
	bucketBits := bits.Len(uint(buckets - 1))
	shiftOf := func(w *window) int { return max(bits.Len64(w.width)-bucketBits, 0) }
	counts := p.valueBuf.Resize(p.Mem, buckets*len(p.windows))
	clear(counts)
	err := p.pass(p.source.scan, true, func(groups []uint32, ordinals []uint64) {
		windows, starts := p.windows, p.starts
		if p.areFew() {
			for at := range windows {
				w, own := &windows[at], counts[at*buckets:][:buckets]
				least, shift := w.least, shiftOf(w)&63
				for _, row := range p.within(w, ordinals) {
					own[(ordinals[row]-least)>>shift]++
				}
			}
			return
		}
		for i, ordinal := range ordinals {
			for at, end := starts[groups[i]], starts[groups[i]+1]; at < end; at++ {
				if w := &windows[at]; ordinal-w.least <= w.width {
					counts[int(at)*buckets+int((ordinal-w.least)>>shiftOf(w))]++
				}
			}
		}
	})
	if err != nil {
		return err
	}
	var buffer memory.Buffer[window]
	narrowed := buffer.Resize(p.Mem, len(p.counts)*len(p.ranksOf(1)))[:0]
	for group, count := range p.counts {
		ranks, from := p.ranksOf(count), int(p.starts[group])
		p.starts[group] = uint32(len(narrowed))
		for at := from; at < int(p.starts[group+1]) && count > 0; at++ {
			w := &p.windows[at]
			below, shift := w.below, shiftOf(w)
			for bucket, n := range counts[at*buckets:][:buckets] {
				before := len(ranks)
				for len(ranks) > 0 && ranks[0] < below+int64(n) {
					ranks = ranks[1:]
				}
				if offset := uint64(bucket) << shift; len(ranks) < before {
					narrowed = append(narrowed, window{least: w.least + offset, width: min(1<<shift-1, w.width-offset), below: below, count: int64(n)})
				}
				below += int64(n)
			}
		}
	}
	p.windowBuf.Free(p.Mem)
	p.windowBuf, p.windows, p.starts[len(p.counts)] = buffer, narrowed, uint32(len(narrowed))
	return nil
}

// pass lends visit the group of each row and, if asked, its value's ordinal.
func (p *picker) pass(each func(func([]rows.Ref) error) error, withValues bool, visit func(groups []uint32, ordinals []uint64)) error {
	done := 0
	return each(func(input []rows.Ref) error {
		var groups []uint32
		if done += len(input); done <= len(p.indexes) {
			groups = p.indexes[done-len(input) : done]
		} else if groups = p.indexesOf(p.lane, input); p.indexes != nil {
			p.indexes = append(p.indexes, groups...)
		}
		var ordinals []uint64
		if withValues {
			ordinals = p.ordinals.Resize(p.Mem, len(input))
			toOrdinals(ordinals, input, p.lane.layout.Offset(len(p.keys)), p.typ)
		}
		visit(groups, ordinals)
		return nil
	})
}

// feed gives a group's collectors the values at their ranks.
func (p *picker) feed(group int) {
	ranks := p.ranksOf(p.counts[group])
	if p.counts[group] == 0 {
		return
	}
	picked, t := p.picked[:len(ranks)], p.typ
	at, placed := p.starts[group], int64(0) // That many first values of the window are no larger than the rest.
	for i, rank := range ranks {
		for rank >= p.windows[at].below+p.windows[at].count {
			at, placed = at+1, 0
		}
		w := &p.windows[at]
		if w.width == 0 {
			picked[i] = fromOrdinal(w.least, t)
			continue
		}
		values, place := p.values[w.end-w.count:w.end], rank-w.below
		if place >= placed {
			selectNth(values[placed:], int(place-placed))
		}
		picked[i], placed = fromOrdinal(values[place], t), place+1
	}
	for _, ranker := range p.rankers {
		ranker.SetRanked(ranks, picked)
	}
}

func (p *picker) free() {
	p.valueBuf.Free(p.Mem)
	p.indexBuf.Free(p.Mem)
	p.windowBuf.Free(p.Mem)
}
