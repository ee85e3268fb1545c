package window

import (
	"slices"

	"github.com/spillway-db/spillway/internal/aggregate"
	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/runs"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// maxListed is where a gatherer stops adding frames to one sort.
const maxListed = 32 << 10

// gatherer computes an aggregate that needs every value of a frame. It lists the
// rows of many frames, sorts them together if it must, and feeds each frame's to
// a collector. So a frame costs its width, unless it equals the one before, or
// a sliding list has its values in order already.
type gatherer struct {
	stream    *stream
	call      *Call
	framer    *framer
	collector aggregate.Collector
	columns   readers       // The arguments, and then the other columns that it sorts by.
	listed    *vector.Batch // Those, then the row's frame and its position.
	sliding   slider        // May be nil.

	distinct, ordered *runs.Sorter // Either may be nil.
	repeats           changes
	unique            *vector.Batch

	// The frames before listedTo are listed. Their rows come from source, and counts has how many each has.
	listedTo int
	counts   []int64
	source   batches
	reader   *runs.Reader // That of the last sort.
	batch    *vector.Batch
	left     int // Rows of batch.

	last        *vector.Vector // The result of the last frame of the rows before, which lastFrame has.
	lastFrame   [6]int64
	codes       []uint32
	values, out *vector.Vector

	codeBuf, sel        memory.Buffer[uint32]
	countBuf, positions memory.Buffer[int64]
	marks               memory.Buffer[uint8]
}

func (s *stream) newGatherer(call *Call) *gatherer {
	notNull := None
	if g := call.Aggregate.Gatherer; g != nil && !g.KeepsNulls {
		notNull = call.Args[0]
	}
	l, inputs := s.lane(call.Filter, notNull), slices.Clone(call.Args)
	place := func(keys []runs.Key) []runs.Key {
		keys = slices.Clone(keys)
		for k, key := range keys {
			if !slices.Contains(inputs, key.Column) {
				inputs = append(inputs, key.Column)
			}
			keys[k].Column = slices.Index(inputs, key.Column)
		}
		return keys
	}
	distinctOn, order := place(ascending(call.DistinctOn...)), place(call.Order)
	frame, columns := len(inputs), append(exec.Pick(s.Types, inputs), types.Int, types.Long)
	g := &gatherer{
		stream: s, call: call, framer: s.newFramer(call.Frame, l), collector: call.Aggregate.NewCollector(s.mem),
		columns: l.newReaders(inputs), listed: vector.NewBatch(columns, s.mem),
		last: vector.New(call.Result, s.mem), values: vector.New(call.Result, s.mem), out: vector.New(call.Result, s.mem),
	}
	newSorter := func(keys []runs.Key, outputs int) *runs.Sorter {
		return runs.New(runs.Spec{Types: columns, Keys: append(ascending(frame), keys...), Output: exec.FirstColumns(outputs)}, s.mem).NewSorter(s.mem, s.budget/2)
	}
	if call.DistinctOn != nil {
		g.distinct, g.unique = newSorter(distinctOn, len(columns)), vector.NewBatch(columns, s.mem)
		g.repeats = changes{mem: s.mem, columns: append(columnsOf(distinctOn), frame)}
		order = append(order, runs.Key{Column: frame + 1})
	}
	if len(order) > 0 {
		g.ordered = newSorter(order, len(call.Args))
	}
	g.sliding = g.newSlider(l)
	return g
}

func (g *gatherer) check(err error) {
	if err != nil {
		check(fault.Locate(err, g.call.Pos))
	}
}

func (g *gatherer) prepare() {
	g.framer.find()
	g.codes, g.listedTo = g.framer.distinct(g.codeBuf.Resize(g.stream.mem, g.stream.rows)), 0
	g.counts = g.countBuf.Resize(g.stream.mem, len(g.framer.pieces[0].starts))
}

func (g *gatherer) bounds(frame int) (bounds [6]int64) {
	for k, p := range g.framer.pieces {
		bounds[2*k], bounds[2*k+1] = p.starts[frame], p.ends[frame]
	}
	return bounds
}

func (g *gatherer) results(row int) *vector.Vector {
	first, count := int(g.codes[row]), len(g.counts)
	if first == 0 && g.last.Len() > 0 && g.bounds(0) == g.lastFrame {
		return spread(g.out, g.last, g.codes)
	}
	g.values.Reset(count - first)
	frame := first
	for ; frame == first || frame < count && g.values.CopiedBytes() < maxCopied; frame++ {
		if frame < g.listedTo || g.sliding == nil || !g.sliding.collect(frame) {
			g.collect(frame)
		}
		g.check(g.collector.End(g.values, frame-first))
	}
	if g.values.Truncate(frame - first); frame == count {
		g.remember(count - 1)
	}
	return spread(g.out, g.values, g.codes[row:])
}

// remember keeps the last frame's result, and lets go of the rows before that frame.
func (g *gatherer) remember(frame int) {
	g.lastFrame = g.bounds(frame)
	g.last.Reset(1)
	if row := g.values.Len() - 1; g.values.IsNull(row) {
		g.last.SetNull(0)
	} else {
		g.last.SetRaw(0, g.values.Raw(row))
	}
	keep := g.framer.keep(g.lastFrame[0])
	if g.columns.release(keep); g.sliding != nil {
		g.sliding.release(keep)
	}
}

// collect feeds a frame's rows to the collector.
func (g *gatherer) collect(frame int) {
	if frame >= g.listedTo {
		g.list(frame)
	}
	g.collector.Begin(g.counts[frame])
	g.take(frame, g.collector.Add)
}

// take hands the rows of the next listed frame to add.
func (g *gatherer) take(frame int, add func(args []*vector.Vector, from, to int) error) {
	for count := g.counts[frame]; count > 0; {
		if g.left == 0 {
			g.batch = g.source()
			g.left = g.batch.Rows
		}
		n, from := int(min(count, int64(g.left))), g.batch.Rows-g.left
		g.check(add(g.batch.Cols[:len(g.call.Args)], from, from+n))
		count, g.left = count-int64(n), g.left-n
	}
}

// list readies the rows of some frames, from first on.
func (g *gatherer) list(first int) {
	if g.reader != nil {
		g.reader.Close()
	}
	g.listedTo = first
	for total := int64(0); g.listedTo < len(g.counts) && total < maxListed; g.listedTo++ {
		g.counts[g.listedTo] = g.framer.size(g.listedTo)
		total += g.counts[g.listedTo]
	}
	g.source = g.rowsOf(first)
	if g.distinct != nil {
		clear(g.counts[first:g.listedTo])
		g.source = g.withoutRepeats(g.sorted(g.source, g.distinct))
	}
	if g.ordered != nil {
		g.source = g.sorted(g.source, g.ordered)
	}
}

// rowsOf returns the rows of the listed frames.
func (g *gatherer) rowsOf(frame int) batches {
	pieces, b, to := g.framer.pieces, g.listed, g.listedTo
	k, pos := 0, pieces[0].starts[frame]
	var positions []int64
	var frames []int32
	frameColumn, positionColumn := b.Cols[len(g.columns)], b.Cols[len(g.columns)+1]
	return func() *vector.Batch {
		check(g.stream.task.Check())
		if len(positions) == 0 {
			positions = g.positions.Resize(g.stream.mem, g.stream.task.BatchRows)[:0:g.stream.task.BatchRows]
			frameColumn.Reset(cap(positions))
			frames = vector.Values[int32](frameColumn)[:0]
			for frame < to && len(positions) < cap(positions) {
				if pos < pieces[k].ends[frame] {
					positions, frames = append(positions, pos), append(frames, int32(frame))
					pos++
					continue
				}
				if k++; k == len(pieces) {
					k, frame = 0, frame+1
				}
				pos = pieces[k].starts[min(frame, to-1)]
			}
		}
		if len(positions) == 0 {
			return nil
		}
		b.Rows = g.columns.gather(b.Cols, positions)
		frameColumn.Wrap(bytesOf(frames[:b.Rows]), nil)
		positionColumn.Wrap(bytesOf(positions[:b.Rows]), nil)
		positions, frames = positions[b.Rows:], frames[b.Rows:]
		return b
	}
}

func (g *gatherer) sorted(input batches, sorter *runs.Sorter) batches {
	for b := input(); b != nil; b = input() {
		check(sorter.Add(b))
	}
	t := g.stream.task
	reader := must(sorter.Read(t.Check))
	g.reader = reader
	return func() *vector.Batch {
		check(t.Check())
		return must(reader.Next(t.BatchRows))
	}
}

// withoutRepeats returns the first of each run of equal rows, and counts them for their frames.
func (g *gatherer) withoutRepeats(input batches) batches {
	mem, isFirst := g.stream.mem, true
	return func() *vector.Batch {
		for b := input(); b != nil; b = input() {
			marks, sel := g.marks.Resize(mem, b.Rows), g.sel.Resize(mem, b.Rows)[:0]
			clear(marks)
			if g.repeats.mark(b, marks); isFirst {
				marks[0], isFirst = 1, false
			}
			for i, frame := range vector.Values[int32](b.Cols[len(g.columns)]) {
				if marks[i] != 0 {
					sel = append(sel, uint32(i))
					g.counts[frame]++
				}
			}
			if len(sel) > 0 {
				return g.unique.Select(b, sel)
			}
		}
		return nil
	}
}
