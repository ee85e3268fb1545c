package runs

import (
	"math"
	"math/bits"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/rows"
	"github.com/spillway-db/spillway/internal/vector/simd"
)

// maxRetired bounds the pages that a batch keeps pinned after the merge has moved past them.
const maxRetired = 256 << 10

const cacheLine = 64

// head is a run's first unread record, with the first 16 bytes of its key.
// A finished run has both words at their largest, which no key has.
type head struct {
	high, low uint64
	record    rows.Ref
	left      int // Records in its page, this one included.
}

type source struct {
	pages *memory.Pages
	next  int
	page  []byte
}

// merger merges runs, consuming them, with a tree of losers.
type merger struct {
	mem     *memory.Account
	sources []source
	heads   []head
	losers  []uint32 // losers[0] is the winner.
	wanted  int64
	retired [][]byte
}

func newMerger(list []*run, mem *memory.Account, limit int64) (*merger, error) {
	n := len(list)
	m := &merger{mem: mem, sources: make([]source, n), heads: make([]head, n), losers: make([]uint32, n), wanted: math.MaxInt64}
	if limit > 0 {
		m.wanted = limit
	}
	for i, r := range list {
		m.sources[i].pages = r.pages
		if err := m.turnPage(uint32(i)); err != nil {
			return nil, err
		}
	}
	m.losers[0] = m.play(1)
	return m, nil
}

// play fills in the tree below node, and returns its winner.
func (m *merger) play(node int) uint32 {
	if node >= len(m.heads) {
		return uint32(node - len(m.heads))
	}
	winner, loser := m.play(2*node), m.play(2*node+1)
	a, b := &m.heads[winner], &m.heads[loser]
	if b.high < a.high || b.high == a.high && (b.low < a.low || b.low == a.low && m.winsTie(loser, winner)) {
		winner, loser = loser, winner
	}
	m.losers[node] = loser
	return winner
}

// winsTie reports whether run a goes before run b, when their words are equal.
func (m *merger) winsTie(a, b uint32) bool {
	order := 0
	if x := m.heads[a].record; x != 0 {
		order = compareFrom(x, m.heads[b].record, 16)
	}
	return order < 0 || order == 0 && a < b
}

func (h *head) load(record rows.Ref) {
	h.record, h.high, h.low = record, keyWord(record, 0), keyWord(record, 8)
}

func (m *merger) turnPage(i uint32) (err error) {
	s, h := &m.sources[i], &m.heads[i]
	if s.page != nil {
		m.retired, s.page = append(m.retired, s.page), nil
	}
	if s.next == s.pages.Len() {
		*h = head{high: math.MaxUint64, low: math.MaxUint64}
		return nil
	}
	if s.page, h.left, err = s.pages.Take(s.next, m.mem); err == nil {
		s.next++
		h.load(rows.RefOf(s.page))
	}
	return err
}

// next fills a prefix of records, which stay good until the call after.
func (m *merger) next(records []rows.Ref) ([]rows.Ref, error) {
	m.freeRetired()
	heads, losers, winner := m.heads, m.losers, m.losers[0]
	records = records[:min(int64(len(records)), m.wanted)]
	count := 0
	for retired := 0; count < len(records) && retired < maxRetired && heads[winner].record != 0; count++ {
		h := &heads[winner]
		records[count] = h.record
		if h.left--; h.left > 0 {
			h.load(h.record + rows.Ref(sizeOf(h.record)))
			simd.Prefetch(uintptr(h.record) + 2*cacheLine) // The processor cannot follow so many streams.
			simd.Prefetch(uintptr(h.record) + 3*cacheLine)
		} else {
			retired += cap(m.sources[winner].page)
			if err := m.turnPage(winner); err != nil {
				return nil, err
			}
		}
		high, low := h.high, h.low
		for node := (int(winner) + len(heads)) / 2; node > 0; node /= 2 {
			// Each match is a coin toss, so it is played without a branch.
			rival := losers[node]
			r := &heads[rival]
			_, beaten := bits.Sub64(r.low, low, 0)
			_, beaten = bits.Sub64(r.high, high, beaten)
			if (r.high^high)|(r.low^low) == 0 && m.winsTie(rival, winner) {
				beaten = 1
			}
			swap := (winner ^ rival) & -uint32(beaten)
			losers[node], winner = rival^swap, winner^swap
			high, low = high^(high^r.high)&-beaten, low^(low^r.low)&-beaten
		}
	}
	losers[0] = winner
	m.wanted -= int64(count)
	return records[:count], nil
}

func (m *merger) freeRetired() {
	for _, page := range m.retired {
		m.mem.Free(page)
	}
	m.retired = m.retired[:0]
}

func (m *merger) close() {
	m.freeRetired()
	for _, s := range m.sources {
		m.mem.Free(s.page)
		s.pages.Release()
	}
	m.sources = nil
}
