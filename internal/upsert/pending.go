package upsert

import (
	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/keyindex"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// maxPending bounds how long settling holds queries up. Larger batches gain little.
const maxPending = 256 << 10

// pending is records whose fate is not known yet, numbered from zero in the order of their arrival.
type pending struct {
	*consuming.Keys
	fields   []types.Field
	mem      *memory.Account
	most     int
	maxBytes int64

	rows *consuming.Rows // Nil while there are none.
	batch
	judge
	winners memory.Buffer[uint32] // By record: the entry whose row it is, or none.
	chains  memory.Buffer[chain]  // Instead, for partial upserts.
	chained []chain
}

const none = ^uint32(0)

func newPending(keys *consuming.Keys, fields []types.Field, seed uint64, mem *memory.Account, budget int64) *pending {
	p := &pending{Keys: keys, fields: fields, mem: mem, maxBytes: 4 * budget, judge: newJudge(keys, fields)}
	p.batch = batch{hasher: keyindex.Hasher{Seed: seed}, stride: keyindex.KeyWords + p.values()}
	each := batchBytes(p.stride) + p.judge.bytesEach() + 4
	if keys.Strategies != nil { // Their rows are pinned while they are merged, and so is a reader of the old ones.
		budget, each = budget/3, each+chainBytes
		p.maxBytes = budget
	}
	p.most = min(int(budget)/each, maxPending) // One batch is taken, whatever this is.
	return p
}

// values returns the number of words that the index keeps for a key.
func (p *pending) values() int { return 1 + p.judge.words }

func (p *pending) full() bool { return p.len()+vector.MaxRows > p.most || p.bytes() >= p.maxBytes }

func (p *pending) bytes() int64 {
	if p.rows == nil {
		return 0
	}
	return p.rows.Bytes()
}

func (p *pending) add(b *vector.Batch) error {
	if p.rows == nil {
		p.rows = consuming.NewRows(p.fields, p.mem)
	}
	p.judge.add(b, p.len(), p.mem)
	p.batch.add(new(vector.Batch).Pick(b, p.Primary), p.mem)
	return p.rows.Append(b)
}

func (p *pending) sort() keyindex.Entries { return p.batch.sort(p.mem) }

func (p *pending) reset() {
	if p.rows != nil {
		p.rows.Close()
	}
	p.rows, p.keys = nil, nil
}

// decide takes the entries of the records' keys as the index has them. It hides the rows that are
// replaced, and returns the entries that change. Those of keys that have a row still lack its place.
func (p *pending) decide(entries keyindex.Entries, g *generation) keyindex.Entries {
	var winners []uint32
	if p.Strategies != nil {
		p.chained = p.chains.Resize(p.mem, entries.Len())[:0]
	} else {
		winners = p.winners.Resize(p.mem, p.len())
		for i := range winners {
			winners[i] = none
		}
	}
	changed, end, deletion := 0, 0, placeOf(g.next())|1
	for i := range entries.Len() {
		key, values, start := entries.Key(i), entries.Values(i), end
		for end++; end < len(p.order) && p.keys[p.order[end]] == key; {
			end++
		}
		old, at := rowAt(values[0]), -1
		if old != 0 {
			if at = g.spans.find(old); at < 0 { // Its segment was dropped, and the key with it.
				clear(values)
				old = 0
			}
		}
		winner, merges := none, chain{old: old, entry: uint32(changed), from: uint32(start), to: uint32(end)}
		if p.Mode == consuming.Upsert {
			winner = p.play(values[1:], &merges)
		} else if old == 0 {
			winner = p.order[start]
		}
		if winner == none {
			continue
		}
		if old != 0 {
			g.hide(at, old)
		}
		switch {
		case p.deletes(winner):
			values[0] = deletion
		case winners != nil:
			winners[winner] = uint32(changed)
		default:
			p.chained = append(p.chained, merges)
		}
		if changed != i {
			copy(entries.Words[changed*p.stride:], entries.Words[i*p.stride:][:p.stride])
		}
		changed++
	}
	entries.Words = entries.Words[:changed*p.stride]
	return entries
}

// play applies a key's records, in order, to its comparison values, and returns the last that
// was not out of order, or none. It strikes the others out, and starts c anew after a deletion.
func (p *pending) play(latest []uint64, c *chain) (winner uint32) {
	winner = none
	for at := c.from; at < c.to; at++ {
		record := p.order[at]
		if !p.accepts(latest, record) {
			p.order[at] = none
		} else if winner = record; p.deletes(record) {
			c.old, c.from = 0, at+1
		}
	}
	return winner
}

// appendWinners appends the records that decide chose, and gives their entries their places.
func (p *pending) appendWinners(entries keyindex.Entries, g *generation) error {
	mem := p.mem.Child()
	defer mem.Close()
	reader, picked := p.rows.NewReader(allOf(p.fields), mem), vector.NewBatch(typesOf(p.fields), mem)
	winners, sel, next := p.winners.Grow(p.mem, p.len()), new(memory.Buffer[uint32]).Resize(mem, vector.MaxRows), g.next()
	for page := 0; len(winners) > 0; page++ {
		b, _, err := reader.Read(page)
		if err != nil {
			return err
		}
		sel = sel[:0]
		for row, entry := range winners[:b.Rows] {
			if entry != none {
				entries.Values(int(entry))[0] = placeOf(next + int64(len(sel)))
				sel = append(sel, uint32(row))
			}
		}
		if winners, next = winners[b.Rows:], next+int64(len(sel)); len(sel) == 0 {
			continue
		} else if len(sel) < b.Rows {
			b = picked.Select(b, sel)
		}
		if err := g.rows.Append(b); err != nil {
			return err
		}
	}
	return nil
}

func allOf(fields []types.Field) []int {
	places := make([]int, len(fields))
	for i := range places {
		places[i] = i
	}
	return places
}

func typesOf(fields []types.Field) []types.Type {
	columns := make([]types.Type, len(fields))
	for i, f := range fields {
		columns[i] = f.Type
	}
	return columns
}
