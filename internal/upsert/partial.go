package upsert

import (
	"cmp"
	"slices"
	"sort"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/keyindex"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/vector"
)

// chain is what a key's next row is merged from: an old row, if its number is not
// zero, and then the records in a range of pending.order that are not struck out.
type chain struct {
	old             int64
	entry, from, to uint32
}

const chainBytes = 24

// merger makes the rows of partial upserts.
type merger struct {
	*keeper
	entries keyindex.Entries
	mem     *memory.Account

	pages  []*vector.Batch // The pending records...
	firsts []int           // ...and the number of each page's first.

	row  row
	out  *vector.Batch
	done int // Rows of out.
	sel  []uint32

	// Where old rows are read, once one is wanted. own is the snapshot, unless that is the cut's.
	own      *catalog.Snapshot
	table    *catalog.Relation
	segments []*segment.Segment
}

// appendMerged appends a row for each chain that decide made, and gives its entry its place.
func (k *keeper) appendMerged(entries keyindex.Entries) error {
	mem, p := k.Mem.Child(), k.pending
	defer mem.Close()
	m := &merger{keeper: k, entries: entries, mem: mem, row: newRow(k.fields, p.Strategies), out: vector.NewBatch(typesOf(k.fields), mem)}
	for read := 0; read < p.len(); {
		b, first, err := p.rows.NewReader(allOf(k.fields), mem).Read(len(m.pages))
		if err != nil {
			return err
		}
		m.pages, m.firsts, read = append(m.pages, b), append(m.firsts, first), read+b.Rows
	}
	m.out.Reset(m.room())
	chains := p.chained
	slices.SortFunc(chains, func(a, b chain) int { return cmp.Compare(a.old, b.old) }) // So each segment is read once, and forwards.
	defer func() {
		if m.own != nil {
			m.own.Close()
		}
	}()
	for len(chains) > 0 {
		s := span{rows: 1} // Stands for no row.
		if chains[0].old != 0 {
			s = k.open.spans[k.open.spans.find(chains[0].old)]
		}
		n := sort.Search(len(chains), func(i int) bool { return chains[i].old >= s.first+s.rows })
		if err := m.mergeSpan(s.first, chains[:n]); err != nil {
			return err
		}
		chains = chains[n:]
	}
	return m.flush()
}

// room is how many rows are appended at once.
func (m *merger) room() int { return min(max(16<<10/len(m.fields), 1), 256) }

// sealed returns the sealed segment that starts at first, with its deleted rows, or nil if it was dropped.
func (m *merger) sealed(first int64) (*segment.Table, error) {
	if m.table == nil {
		var snapshot *catalog.Snapshot
		if m.cut != nil {
			snapshot = m.cut.snapshot
		} else {
			m.own = m.Catalog.Snapshot()
			snapshot = m.own
		}
		var err error
		if m.table, _, err = consuming.Latest(snapshot, m.Table.Name, m.Table.ID()); err != nil {
			return nil, err
		}
		if m.segments, err = m.sealedIn(m.table); err != nil {
			return nil, err
		}
	}
	at := slices.IndexFunc(m.segments, func(s *segment.Segment) bool { return s.Origin.Row == first })
	if at < 0 {
		return nil, nil
	}
	whole := *m.segments[at]
	whole.Deletes = segment.Deletes{}
	return m.table.Part(&whole), nil
}

// mergeSpan merges the chains whose old rows lie in the segment that starts at first.
func (m *merger) mergeSpan(first int64, chains []chain) error {
	switch {
	case first == 0:
		return m.merge(chains, nil, nil)
	case first == m.open.first:
		return m.mergeConsuming(m.open, chains)
	case m.cut != nil && first == m.cut.first:
		return m.mergeConsuming(m.cut.generation, chains)
	}
	table, err := m.sealed(first)
	if err != nil {
		return err
	} else if table == nil {
		return m.merge(chains, nil, nil)
	}
	return scan(table, allOf(m.fields), m.mem, m.pending.maxBytes, func(w *window) (bool, error) {
		sel := m.within(chains, first+int64(w.first), w.rows)
		if len(sel) == 0 {
			return true, nil
		}
		old, err := w.read(sel)
		if err == nil {
			err = m.merge(chains[:len(sel)], old, nil)
		}
		chains = chains[len(sel):]
		return len(chains) > 0, err
	})
}

func (m *merger) mergeConsuming(g *generation, chains []chain) error {
	mem := m.mem.Child()
	defer mem.Close()
	for reader := g.rows.NewReader(allOf(m.fields), mem); len(chains) > 0; {
		old, first, err := reader.Read(g.rows.PageOf(int(chains[0].old - g.first)))
		if err != nil {
			return err
		}
		sel := m.within(chains, g.first+int64(first), old.Rows)
		if err := m.merge(chains[:len(sel)], old, sel); err != nil {
			return err
		}
		chains = chains[len(sel):]
	}
	return nil
}

// within returns where the first chains' old rows lie among so many from first on.
func (m *merger) within(chains []chain, first int64, rows int) []uint32 {
	m.sel = m.sel[:0]
	for i := 0; i < len(chains) && chains[i].old < first+int64(rows); i++ {
		m.sel = append(m.sel, uint32(chains[i].old-first))
	}
	return m.sel
}

// merge makes each chain's row. Their old rows are those of old, if it is not nil, or those in sel, if that is not.
func (m *merger) merge(chains []chain, old *vector.Batch, sel []uint32) error {
	for i, c := range chains {
		if m.row.clear(); old != nil {
			if sel != nil {
				i = int(sel[i])
			}
			m.row.set(old, i)
		}
		for _, record := range m.pending.order[c.from:c.to] {
			if record == none {
				continue
			}
			page := sort.SearchInts(m.firsts, int(record)+1) - 1
			if err := m.row.apply(m.pages[page], int(record)-m.firsts[page]); err != nil {
				m.Refuse(m.row.blame(err, m.pending.Primary))
			}
		}
		m.entries.Values(int(c.entry))[0] = placeOf(m.open.next() + int64(m.done))
		m.row.write(m.out, m.done)
		if m.done++; m.done == m.room() || m.out.CopiedBytes() > 64<<10 {
			if err := m.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *merger) flush() error {
	if m.done == 0 {
		return nil
	}
	m.out.Truncate(m.done)
	err := m.open.rows.Append(m.out)
	m.out.Reset(m.room())
	m.done = 0
	return err
}
