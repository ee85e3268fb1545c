package hashagg

import (
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/vector"
)

// level is a grouping's rows that are not finished yet, split by one hash function.
type level struct {
	depth int
	lanes []*rows.Partitions
}

func newLevel(g *grouping, depth, fanout int, mem *memory.Account) *level {
	if len(g.keys) == 0 {
		fanout = 1
	}
	l := &level{depth: depth}
	for _, lane := range g.lanes {
		l.lanes = append(l.lanes, rows.NewPartitions(lane.layout, fanout, mem))
	}
	return l
}

// spans cuts the partitions into ranges that are each worth a table of their own.
func (l *level) spans() (spans [][2]int) {
	const enoughRows = 2 * vector.MaxRows
	from, size := 0, int64(0)
	for part := range l.lanes[0].Len() {
		for _, lane := range l.lanes {
			size += lane.Part(part).Rows.Load()
		}
		if size >= enoughRows || size > 0 && part == l.lanes[0].Len()-1 {
			spans, from, size = append(spans, [2]int{from, part + 1}), part+1, 0
		}
	}
	return spans
}

// partitioner is the overflow of hashed input: one worker's writers to a level.
type partitioner struct {
	open    func() *level // Called at the first overflow.
	level   *level
	mem     *memory.Account
	budget  int64 // For each lane that is being written.
	writers []*rows.Writer
	census  *census // May be nil.

	// trigger is the number of groups at which a table goes to disk even if memory is plentiful.
	trigger int
}

func (p *partitioner) writer(lane int) *rows.Writer {
	if p.level == nil {
		p.level = p.open()
		p.writers = make([]*rows.Writer, len(p.level.lanes))
	}
	if p.writers[lane] == nil {
		p.writers[lane] = p.level.lanes[lane].NewWriter(p.mem, p.budget)
	}
	return p.writers[lane]
}

func (p *partitioner) takesRows() bool { return true }

func (p *partitioner) takeRows(lane int, input []rows.Ref, hashes []uint64) error {
	p.census.add(hashes)
	return p.writer(lane).Append(input, hashes)
}

func (p *partitioner) takeGroups(t *table) error {
	w := p.writer(stateLane)
	w.Spill = t.count >= p.trigger
	for from := 0; from < t.count; from += vector.MaxRows {
		groups, hashes := t.hashed(from, min(from+vector.MaxRows, t.count))
		if err := p.takeRows(stateLane, groups, hashes); err != nil {
			return err
		}
	}
	return w.Flush()
}

// finish sends on what is left in the folder's table, and unpins all pages.
func (p *partitioner) finish(f *folder) error {
	for _, w := range p.writers {
		if w != nil {
			if err := w.Flush(); err != nil {
				return err
			}
		}
	}
	defer f.clear()
	return p.takeGroups(f.table)
}
