package hashagg

import (
	"math"
	"math/bits"

	"github.com/spillway-db/spillway/internal/aggregate"
	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/runs"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// gathererBytes is about the least that a gatherer works in.
const gathererBytes = 128 << 10

// gatherer sorts one lane's rows by group, in runs if they are many, and feeds
// each group's to the lane's collectors. One giant group spills like many small ones.
type gatherer struct {
	*folder
	lane       *lane
	collectors []aggregate.Collector // One for each use.
	picker     *picker               // Nil unless the lane's calls need only a few ranks.
	picked     bool                  // It has the rows, and the sorter has none.
	input      *vector.Batch         // The payload, then the index of the row's group.
	sorter     *runs.Sorter
	counts     []int64 // Rows of each group.
	countBuf   memory.Buffer[int64]

	reader *runs.Reader
	left   int                // Rows of the current batch that are not collected yet.
	args   [][]*vector.Vector // Each use's columns of that batch.
}

func newGatherer(f *folder, lane int, pages *memory.Account, budget int64) *gatherer {
	l := f.lanes[lane]
	columns := append(exec.Pick(l.layout.Types[len(f.keys):], exec.FirstColumns(len(l.columns))), types.Int)
	spec := runs.Spec{Types: columns, Keys: append([]runs.Key{{Column: len(l.columns)}}, l.order...)}
	g := &gatherer{folder: f, lane: l, input: vector.NewBatch(columns, f.Mem), args: make([][]*vector.Vector, len(l.uses))}
	for _, u := range l.uses {
		g.collectors = append(g.collectors, f.calls[u.call].fn.Gatherer.New(f.Mem))
		spec.Output = append(spec.Output, u.args...)
	}
	g.sorter = runs.New(spec, pages).NewSorter(f.Mem, budget)
	g.picker = newPicker(f, l, g.collectors, budget)
	return g
}

func (g *gatherer) startCounts() {
	if g.counts == nil {
		g.counts = g.countBuf.Resize(g.Mem, g.table.count)
		clear(g.counts)
	}
}

// load takes the lane's rows, all of whose groups are in the table.
func (g *gatherer) load(source laneRows) (err error) {
	if g.picker != nil {
		g.sorter.Free() // They share a budget.
		if g.picked, err = g.picker.load(source); g.picked || err != nil {
			return err
		}
	}
	return source.drain(g.add)
}

// indexesOf returns the place in the table of each row's group, which must be there.
func (f *folder) indexesOf(l *lane, input []rows.Ref) []uint32 {
	indexes := f.sel.Resize(f.Mem, len(input))
	if f.table.count == 1 {
		clear(indexes)
		return indexes
	}
	hashes, groups := f.hashes.Resize(f.Mem, len(input)), f.groups.Resize(f.Mem, len(input))
	l.layout.Hash(input, f.table.level, hashes)
	f.table.find(input, hashes, groups)
	// The offsets are multiples of the width, so a reciprocal that is rounded up divides them exactly.
	base, reciprocal := f.table.base, math.MaxUint64/uint64(f.layout.Width)+1
	for i, group := range groups {
		number, _ := bits.Mul64(uint64(group-base), reciprocal)
		indexes[i] = uint32(number) - 1
	}
	return indexes
}

func (g *gatherer) add(input []rows.Ref) error {
	g.startCounts()
	last, indexes := len(g.lane.columns), g.indexesOf(g.lane, input)
	g.input.Reset(len(input))
	g.lane.layout.GatherAll(input, len(g.keys), g.input.Cols[:last])
	copy(vector.Values[uint32](g.input.Cols[last]), indexes)
	for _, index := range indexes {
		g.counts[index]++
	}
	return g.sorter.Add(g.input)
}

func (g *gatherer) open() (err error) {
	if !g.picked {
		g.startCounts()
		g.reader, err = g.sorter.Read(g.Check)
	}
	return err
}

func (g *gatherer) close() {
	if g.reader != nil {
		g.reader.Close()
	}
	if g.picked {
		g.picker.free()
	}
	g.reader, g.counts, g.left, g.picked = nil, nil, 0, false
}

// collect writes the next group's results to a row of results, and returns the bytes that those columns hold.
func (g *gatherer) collect(group int, results []*vector.Vector, row int) (copied int, err error) {
	if g.picked {
		g.picker.feed(group)
	} else if err := g.feed(g.counts[group]); err != nil {
		return 0, err
	}
	for u, collector := range g.collectors {
		out := results[g.lane.uses[u].call]
		if err := collector.End(out, row); err != nil {
			return 0, err
		}
		copied += out.CopiedBytes()
	}
	return copied, nil
}

// feed gives the collectors a group of the next count rows.
func (g *gatherer) feed(count int64) error {
	for _, collector := range g.collectors {
		collector.Begin(count)
	}
	for count > 0 {
		if g.left == 0 {
			if err := g.nextBatch(); err != nil {
				return err
			}
		}
		n, from := int(min(count, int64(g.left))), g.args[0][0].Len()-g.left
		for u, collector := range g.collectors {
			if err := collector.Add(g.args[u], from, from+n); err != nil {
				return err
			}
		}
		count, g.left = count-int64(n), g.left-n
	}
	return nil
}

func (g *gatherer) nextBatch() error {
	b, err := g.reader.Next(g.BatchRows)
	if err != nil {
		return err
	}
	cols := b.Cols
	for u, use := range g.lane.uses {
		g.args[u], cols = cols[:len(use.args)], cols[len(use.args):]
	}
	g.left = b.Rows
	return g.Check()
}
