package dispatch

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/optimize/stage"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/rpc"
)

// avoidance is how long a server that was unreachable gets only what no other can read. By then its lease tells.
const avoidance = 10 * time.Second

func (d *Dispatcher) noteLost(id string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.lost == nil {
		d.lost = map[string]time.Time{}
	}
	d.lost[id] = time.Now()
}

// trusted returns the IDs of the live servers that have not been lost of late, or else of the one that was lost longest ago.
func (d *Dispatcher) trusted(live map[string]string) []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.lost, func(_ string, when time.Time) bool { return time.Since(when) > avoidance })
	all := slices.Collect(maps.Keys(live))
	rand.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] }) // Ties go to each in turn.
	slices.SortStableFunc(all, func(a, b string) int { return d.lost[a].Compare(d.lost[b]) })
	for i := 1; i < len(all); i++ {
		if !d.lost[all[i]].IsZero() {
			return all[:i]
		}
	}
	return all
}

// route chooses the servers for one try, and what each reads of each scan.
func (q *query) route() (servers []rpc.Peer, tables [][]rpc.Table, _ error) {
	live := q.Routing.Servers()
	if len(live) == 0 {
		return nil, nil, fault.New(fault.Unavailable, "no server is live")
	}
	trusted := q.trusted(live)
	var ids []string
	if slices.ContainsFunc(q.cut.Stages, func(s *plan.Stage) bool { return s.Route == plan.Hash }) {
		ids = slices.Clone(trusted)
	}
	shares := make([]map[string][]int, len(q.encoded.Scans))
	for i, scan := range q.encoded.Scans {
		shares[i] = q.assign(q.cut.Scans[scan], trusted)
		ids = slices.AppendSeq(ids, maps.Keys(shares[i]))
	}
	if len(ids) == 0 {
		ids = trusted[:1]
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		if live[id] == "" {
			return nil, nil, fault.New(fault.Unavailable, "%s, which alone can read a part of the table, is not live", id)
		}
		own := make([]rpc.Table, len(shares))
		for i, scan := range q.encoded.Scans {
			var err error
			if own[i].Kind, own[i].Description, err = scan.Table.(format.Spread).Share(shares[i][id]); err != nil {
				return nil, nil, err
			}
		}
		servers, tables = append(servers, rpc.Peer{ID: id, Address: live[id]}), append(tables, own)
	}
	return servers, tables, nil
}

// assign gives each wanted part, the largest first, to the replica with the fewest rows so far.
// A part with no replica to trust goes to any server, as all can read the deep store.
func (q *query) assign(scan stage.Parts, trusted []string) map[string][]int {
	replicas, shares, rows := q.Routing.Replicas(scan.All), map[string][]int{}, map[string]int64{}
	largestFirst := func(a, b int) int { return cmp.Compare(scan.All[b].Rows, scan.All[a].Rows) }
	for _, i := range slices.SortedStableFunc(slices.Values(scan.Wanted), largestFirst) {
		chosen := scan.All[i].Owner
		if chosen == "" {
			assigned := slices.ContainsFunc(replicas[i], func(id string) bool { return slices.Contains(trusted, id) })
			for _, id := range trusted {
				if (!assigned || slices.Contains(replicas[i], id)) && (chosen == "" || rows[id] < rows[chosen]) {
					chosen = id
				}
			}
		}
		shares[chosen], rows[chosen] = append(shares[chosen], i), rows[chosen]+max(scan.All[i].Rows, 1)
	}
	for _, parts := range shares {
		slices.Sort(parts)
	}
	return shares
}
