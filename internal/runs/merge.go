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

// head is a run's first unread record, with 16 bytes of its key from the merger's depth on.
// A finished run has no record, and both words at their largest.
type head struct {
	prefix
	record rows.Ref
	left   int // Records in its page, this one included.
}

type source struct {
	pages            *memory.Pages
	first, next, end int
	page             heldPage
}

// heldPage is a page that the merger has taken, or if other ranges need it too, has pinned in its list.
type heldPage struct {
	bytes  []byte
	list   *memory.Pages
	number int
}

// merger merges a range of some runs with a tree of losers. It consumes the pages that are wholly within the range.
type merger struct {
	mem     *memory.Account
	keys    keyRange
	depth   int
	sources []source
	heads   []head
	losers  []uint32 // losers[0] is the winner.
	wanted  int64
	retired []heldPage
}

func newMerger(list []*run, keys keyRange, mem *memory.Account, limit int64) (*merger, error) {
	n := len(list)
	m := &merger{
		mem: mem, keys: keys, depth: keys.depth(), wanted: math.MaxInt64,
		sources: make([]source, n), heads: make([]head, n), losers: make([]uint32, n),
	}
	if limit > 0 {
		m.wanted = limit
	}
	for i, r := range list {
		first, end := r.pagesOf(keys)
		m.sources[i] = source{pages: r.pages, first: first, next: first, end: end}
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
	if a, b := m.heads[winner].prefix, m.heads[loser].prefix; b.before(a) || a == b && m.winsTie(loser, winner) {
		winner, loser = loser, winner
	}
	m.losers[node] = loser
	return winner
}

// winsTie reports whether run a goes before run b, when their words are equal.
func (m *merger) winsTie(a, b uint32) bool {
	x, y := m.heads[a].record, m.heads[b].record
	if x == 0 || y == 0 {
		return x != 0
	}
	order := compareFrom(x, y, m.depth+16)
	return order < 0 || order == 0 && a < b
}

func (m *merger) turnPage(i uint32) (err error) {
	s, h := &m.sources[i], &m.heads[i]
	for *h = (head{prefix: beyond}); h.left == 0; s.next++ {
		if s.page.bytes != nil {
			m.retired, s.page = append(m.retired, s.page), heldPage{}
		}
		if s.next == s.end {
			h.record = 0
			return nil
		}
		if m.keys == everything || s.next != s.first && s.next != s.end-1 {
			s.page.bytes, h.left, err = s.pages.Take(s.next, m.mem)
			h.record = rows.RefOf(s.page.bytes)
		} else if s.page.bytes, h.left, err = s.pages.Pin(s.next); err == nil {
			s.page.list, s.page.number = s.pages, s.next
			if h.record, h.left = m.keys.trim(rows.RefOf(s.page.bytes), h.left); h.left == 0 {
				s.pages.Unpin(s.next, false)
				s.page = heldPage{}
			}
		}
		if err != nil {
			return err
		}
	}
	h.prefix = prefixOf(h.record, m.depth)
	return nil
}

// next fills a prefix of records, which stay good until the call after.
func (m *merger) next(records []rows.Ref) ([]rows.Ref, error) {
	m.freeRetired()
	heads, losers, winner := m.heads, m.losers, m.losers[0]
	records = records[:min(int64(len(records)), m.wanted)]
	count, depth := 0, m.depth
	for retired := 0; count < len(records) && retired < maxRetired && heads[winner].record != 0; count++ {
		h := &heads[winner]
		if len(heads) == 1 {
			count += h.passAllButOne(records[count:])
		}
		records[count] = h.record
		if h.left--; h.left > 0 {
			h.record += rows.Ref(sizeOf(h.record))
			h.high, h.low = keyWord(h.record, depth), keyWord(h.record, depth+8)
			simd.Prefetch(uintptr(h.record) + 3*cacheLine) // The processor cannot follow so many streams.
		} else {
			retired += cap(m.sources[winner].page.bytes)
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

// passAllButOne moves the records of a lone run's page to records, but for the last of either, and returns how many.
func (h *head) passAllButOne(records []rows.Ref) int {
	n, record := min(len(records), h.left)-1, h.record
	for i := range records[:n] {
		records[i] = record
		record += rows.Ref(sizeOf(record))
	}
	h.record, h.left = record, h.left-n
	return n
}

func (m *merger) freeRetired() {
	for _, page := range m.retired {
		if page.list != nil {
			page.list.Unpin(page.number, false)
		} else {
			m.mem.Free(page.bytes)
		}
	}
	m.retired = m.retired[:0]
}

func (m *merger) close() {
	for _, s := range m.sources {
		m.retired = append(m.retired, s.page)
	}
	m.freeRetired()
	for _, s := range m.sources {
		if m.keys == everything {
			s.pages.Release()
		}
	}
	m.sources = nil
}
