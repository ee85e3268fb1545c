package topology

import (
	"cmp"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/spillway-db/spillway/internal/format"
)

// maxMoved bounds a placement's exceptions, and so its record, however many parts the table has.
const maxMoved = 128

// Placement says which servers keep a table's parts. Hashing decides, but for the few parts that
// were moved to even out the rows, so it needs no list of them and has a place for one that is new.
type Placement struct {
	Servers     []string            `json:"servers"` // Sorted.
	Replication int                 `json:"replication"`
	Moved       map[string][]string `json:"moved,omitempty"` // By the part's name.
}

// Rank returns servers in an order that depends only on key and on their IDs, and in
// which no two change places when others come or go. Every release must agree on it.
func Rank(key string, servers []string) []string {
	weight := func(server string) uint64 { return xxh3.HashStringSeed(server, xxh3.HashString(key)) }
	ranked := slices.Clone(servers)
	slices.SortFunc(ranked, func(a, b string) int { return cmp.Or(cmp.Compare(weight(b), weight(a)), cmp.Compare(a, b)) })
	return ranked
}

// Of returns the servers that keep the part of that name. The caller must not change them.
func (p Placement) Of(part string) []string {
	if servers, ok := p.Moved[part]; ok {
		return servers
	}
	return p.hashed(part)
}

func (p Placement) hashed(part string) []string { return Rank(part, p.Servers)[:p.copies()] }

func (p Placement) copies() int { return min(p.Replication, len(p.Servers)) }

func (p Placement) sameHashing(q Placement) bool {
	return p.Replication == q.Replication && slices.Equal(p.Servers, q.Servers)
}

func (p Placement) equal(q Placement) bool {
	return p.sameHashing(q) && maps.EqualFunc(p.Moved, q.Moved, slices.Equal)
}

// next returns the placement of parts on servers, which are sorted, that is even in rows and moves little from p.
func (p Placement) next(servers []string, replication int, parts []format.Part) Placement {
	next := Placement{Servers: servers, Replication: replication, Moved: map[string][]string{}}
	// In a larger table, staying put could take too many exceptions; and hashing itself moves only a server's share.
	if len(p.Servers) == 0 || len(parts) > maxMoved && !p.sameHashing(next) {
		p = Placement{Servers: servers, Replication: replication}
	}
	b := balance{Placement: next, rows: map[string]int64{}, held: map[string][]*placed{}, maySwap: len(parts) <= maxMoved}
	var short []*placed
	for _, part := range parts {
		if part.Owner != "" {
			continue
		}
		one := &placed{name: part.Name, rows: max(part.Rows, 1)}
		for _, server := range p.Of(part.Name) {
			if slices.Contains(servers, server) && len(one.servers) < next.copies() {
				b.add(one, server)
			}
		}
		if len(one.servers) < next.copies() {
			short = append(short, one)
		} else {
			b.record(one)
		}
	}
	slices.SortStableFunc(short, func(a, b *placed) int { return cmp.Compare(b.rows, a.rows) })
	for _, one := range short {
		for _, server := range b.lightestFirst() {
			if len(one.servers) < next.copies() && !slices.Contains(one.servers, server) {
				b.add(one, server)
			}
		}
		b.record(one)
	}
	for more := true; more; {
		more = (b.maySwap || len(b.Moved) < maxMoved) && b.improve()
	}
	return next
}

type placed struct {
	name    string
	rows    int64
	servers []string
}

// balance is a placement in the making.
type balance struct {
	Placement
	rows    map[string]int64
	held    map[string][]*placed
	total   int64
	maySwap bool
}

func (b *balance) add(part *placed, server string) {
	part.servers, b.held[server] = append(part.servers, server), append(b.held[server], part)
	b.rows[server] += part.rows
	b.total += part.rows
}

func (b *balance) move(part *placed, from, to string) {
	part.servers = slices.DeleteFunc(part.servers, func(server string) bool { return server == from })
	b.held[from] = slices.DeleteFunc(b.held[from], func(other *placed) bool { return other == part })
	b.rows[from] -= part.rows
	b.total -= part.rows
	b.add(part, to)
	b.record(part)
}

// record notes a part as an exception, if it is one.
func (b *balance) record(part *placed) {
	delete(b.Moved, part.name)
	if slices.ContainsFunc(b.hashed(part.name), func(server string) bool { return !slices.Contains(part.servers, server) }) {
		b.Moved[part.name] = slices.Sorted(slices.Values(part.servers))
	}
}

func (b *balance) lightestFirst() []string {
	return slices.SortedStableFunc(slices.Values(b.Servers), func(x, y string) int { return cmp.Compare(b.rows[x], b.rows[y]) })
}

// improve narrows the gap between two servers, if any gap is worth it.
func (b *balance) improve() bool {
	const tolerance = 20 // A gap of this fraction of the mean is even enough.
	order := b.lightestFirst()
	for _, heavy := range slices.Backward(order) {
		for _, light := range order {
			gap := b.rows[heavy] - b.rows[light]
			if gap <= b.total/int64(len(order))/tolerance {
				break
			}
			if b.narrow(heavy, light, gap) {
				return true
			}
		}
	}
	return false
}

// narrow makes the best move from heavy to light or, if there is none, the best swap.
func (b *balance) narrow(heavy, light string, gap int64) bool {
	const mostCopiedPerGain = 8
	var give, take *placed
	best := gap / (4 * maxMoved)
	consider := func(out, in *placed) {
		shift := out.rows - in.rows
		gain := min(shift, gap-shift)
		if gain > best && gain*mostCopiedPerGain >= out.rows+in.rows && !slices.Contains(out.servers, light) && !slices.Contains(in.servers, heavy) {
			give, take, best = out, in, gain
		}
	}
	nothing := &placed{}
	for _, out := range b.held[heavy] {
		consider(out, nothing)
	}
	if give == nil && b.maySwap {
		for _, out := range b.held[heavy] {
			for _, in := range b.held[light] {
				consider(out, in)
			}
		}
	}
	if give == nil {
		return false
	}
	if b.move(give, heavy, light); take != nothing {
		b.move(take, light, heavy)
	}
	return true
}
