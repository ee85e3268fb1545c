package hashagg

import (
	"github.com/spillway-db/spillway/internal/aggregate"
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
	columns := append(pick(l.layout.Types[len(f.keys):], firstColumns(len(l.columns))), types.Int)
	spec := runs.Spec{Types: columns, Keys: append([]runs.Key{{Column: len(l.columns)}}, l.order...)}
	g := &gatherer{folder: f, lane: l, input: vector.NewBatch(columns, f.Mem), args: make([][]*vector.Vector, len(l.uses))}
	for _, u := range l.uses {
		g.collectors = append(g.collectors, f.calls[u.call].fn.Gatherer.New(f.Mem))
		spec.Output = append(spec.Output, u.args...)
	}
	g.sorter = runs.New(spec, pages).NewSorter(f.Mem, budget)
	return g
}

func (g *gatherer) startCounts() {
	if g.counts == nil {
		g.counts = g.countBuf.Resize(g.Mem, g.table.count)
		clear(g.counts)
	}
}

func (g *gatherer) add(input []rows.Ref) error {
	g.startCounts()
	hashes, groups := g.hashes.Resize(g.Mem, len(input)), g.groups.Resize(g.Mem, len(input))
	g.lane.layout.Hash(input, g.table.level, hashes)
	g.table.find(input, hashes, groups)

	last := len(g.lane.columns)
	g.input.Reset(len(input))
	g.lane.layout.GatherAll(input, len(g.keys), g.input.Cols[:last])
	indexes, width := vector.Values[int32](g.input.Cols[last]), uint32(g.layout.Width)
	for i, group := range groups {
		index := uint32(group-g.table.base)/width - 1
		indexes[i] = int32(index)
		g.counts[index]++
	}
	return g.sorter.Add(g.input)
}

func (g *gatherer) open() (err error) {
	g.startCounts()
	g.reader, err = g.sorter.Read(g.Check)
	return err
}

func (g *gatherer) close() {
	if g.reader != nil {
		g.reader.Close()
	}
	g.reader, g.counts, g.left = nil, nil, 0
}

// collect writes the next group's results to a row of results, and returns the bytes that those columns hold.
func (g *gatherer) collect(group int, results []*vector.Vector, row int) (copied int, err error) {
	count := g.counts[group]
	for _, collector := range g.collectors {
		collector.Begin(count)
	}
	for count > 0 {
		if g.left == 0 {
			if err := g.nextBatch(); err != nil {
				return 0, err
			}
		}
		n, from := int(min(count, int64(g.left))), g.args[0][0].Len()-g.left
		for u, collector := range g.collectors {
			if err := collector.Add(g.args[u], from, from+n); err != nil {
				return 0, err
			}
		}
		count, g.left = count-int64(n), g.left-n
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
