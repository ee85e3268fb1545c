// Package topology knows which nodes a cluster has, which controller leads it,
// and which servers keep each part of a table.
//
// Every node holds a copy of all that, which a watch keeps current. Reading it
// never waits: while the store is down, it is the last state that was known.
// Placement is advice. Any server can read any part from the deep store, so a
// stale copy costs time and never rows.
package topology

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/format"
)

// The keys in the store. Their values are JSON.
const (
	keyPrefix       = "cluster/"
	nodePrefix      = keyPrefix + "node/"      // Then its ID. It lasts as long as its lease.
	leaderKey       = keyPrefix + "leader"     // So does this.
	placementPrefix = keyPrefix + "placement/" // Then the table's ID.
)

// Role is what a node does.
type Role string

// The roles.
const (
	Controller Role = "controller"
	Broker     Role = "broker"
	Server     Role = "server"
	All        Role = "all" // A process that is no part of a cluster.
)

// Node describes a process.
type Node struct {
	ID        string `json:"id"`
	Role      Role   `json:"role"`
	Leader    bool   `json:"leader"`
	RPC       string `json:"rpc"`
	HTTP      string `json:"http"` // Empty if that is off.
	Version   string `json:"version"`
	StartedMs int64  `json:"startedMs"`
	Usage
}

// Usage is what a node uses, beside its limits. Sizes are in bytes.
type Usage struct {
	Threads        int   `json:"threads"`
	MemoryLimit    int64 `json:"memoryLimit"`
	MemoryResident int64 `json:"memoryResident"` // Zero where the system does not say.
	PoolBytes      int64 `json:"poolBytes"`
	PoolUsed       int64 `json:"poolUsed"`
	SpillLimit     int64 `json:"spillLimit"`
	SpillUsed      int64 `json:"spillUsed"`
	Queries        int   `json:"queries"`
	Waiting        int   `json:"waiting"`
}

// View is what a process knows of the nodes, whether or not it is part of a cluster.
type View interface {
	// Nodes returns those that are serving, in the order of their IDs.
	Nodes() []Node

	// Placement returns where the table of that ID is kept.
	Placement(table string) Placement

	// Reachable reports whether the answers above are current.
	Reachable() bool
}

// Alone is the View of a process that has every role. It describes that process.
type Alone func() Node

// Nodes implements View.
func (a Alone) Nodes() []Node { return []Node{a()} }

// Placement implements View.
func (a Alone) Placement(string) Placement {
	return Placement{Servers: []string{a().ID}, Replication: 1}
}

// Reachable implements View.
func (Alone) Reachable() bool { return true }

type nodeRecord struct {
	Node
	Ready   bool   `json:"ready"`
	Home    string `json:"home"`
	Process string `json:"process"` // Tells it from every other start of the node.
}

type leaderRecord struct {
	ID    string   `json:"id"`
	Lease kv.Lease `json:"lease"`
}

// stored is a record with its revision, which is zero if there is none.
type stored[T any] struct {
	record   T
	revision int64
}

// decode leaves a record that it cannot read blank, to be overwritten.
func decode[T any](entry kv.Entry) stored[T] {
	s := stored[T]{revision: entry.Revision}
	if json.Unmarshal(entry.Value, &s.record) != nil {
		return stored[T]{revision: entry.Revision}
	}
	return s
}

func encode(record any) []byte {
	value, _ := json.Marshal(record) // Records hold nothing that JSON cannot.
	return value
}

// Cluster is one node's membership, and its View. It is safe for concurrent use.
type Cluster struct {
	membership

	mu         sync.Mutex
	nodes      map[string]nodeRecord
	lapsed     map[string]bool // Nodes whose records have gone, perhaps only because the store was away.
	leader     stored[leaderRecord]
	placements map[string]stored[Placement]
	loaded     bool
	changed    chan struct{}

	self                 nodeRecord
	lease                kv.Lease
	renewed, steadySince time.Time
}

// ID returns this node's.
func (c *Cluster) ID() string { return c.cfg.Self.ID }

// Changed returns a channel that the next change of members, leader or placement closes.
func (c *Cluster) Changed() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.changed
}

func (c *Cluster) notify() {
	close(c.changed)
	c.changed = make(chan struct{})
}

// Nodes implements View.
func (c *Cluster) Nodes() (nodes []Node) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(c.nodes)) {
		if n := c.nodes[id]; n.Ready {
			n.Leader = id == c.leader.record.ID
			nodes = append(nodes, n.Node)
		}
	}
	return nodes
}

// Servers returns the RPC address of each live server, by its ID.
func (c *Cluster) Servers() map[string]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	servers := map[string]string{}
	for id, n := range c.nodes {
		if n.Ready && n.Role == Server {
			servers[id] = n.RPC
		}
	}
	return servers
}

// Placement implements View. Until the leader has placed a table, it is hashed over the live servers.
func (c *Cluster) Placement(table string) Placement {
	if p := c.storedPlacement(table).record; len(p.Servers) > 0 && p.Replication > 0 {
		return p
	}
	return Placement{Servers: slices.Sorted(maps.Keys(c.Servers())), Replication: c.cfg.Replication}
}

func (c *Cluster) storedPlacement(table string) stored[Placement] {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.placements[table]
}

// Replicas returns the IDs of the servers that are assigned each part. They need not be live.
func (c *Cluster) Replicas(parts []format.Part) [][]string {
	replicas := make([][]string, len(parts))
	var p Placement
	for i, part := range parts {
		if i == 0 || part.Table != parts[i-1].Table {
			p = c.Placement(part.Table)
		}
		if part.Owner != "" {
			replicas[i] = []string{part.Owner}
		} else {
			replicas[i] = slices.Clone(p.Of(part.Name))
		}
	}
	return replicas
}

// Reachable implements View.
func (c *Cluster) Reachable() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.inTouch()
}

func (c *Cluster) inTouch() bool { return time.Since(c.renewed) < c.cfg.Lease/2 }

// apply takes in what the watch saw.
func (c *Cluster) apply(u kv.Update) {
	c.mu.Lock()
	defer c.mu.Unlock()
	changed := u.Reset
	if u.Reset {
		c.loaded, c.leader = true, stored[leaderRecord]{}
		clear(c.placements)
		for id := range c.nodes {
			c.lapsed[id] = true
		}
	}
	for _, entry := range u.Entries {
		changed = c.put(entry) || changed
	}
	for _, key := range u.Deleted {
		if id, ok := strings.CutPrefix(key, nodePrefix); ok {
			c.lapsed[id] = true
		} else if table, ok := strings.CutPrefix(key, placementPrefix); ok {
			delete(c.placements, table)
		} else if key == leaderKey {
			c.leader = stored[leaderRecord]{}
			c.wake()
		} else {
			continue
		}
		changed = true
	}
	if c.forgetLapsed(); changed {
		c.notify()
	}
}

// put reports whether an entry changes the members, the leader or a placement.
func (c *Cluster) put(entry kv.Entry) bool {
	if id, ok := strings.CutPrefix(entry.Key, nodePrefix); ok {
		old, now := c.nodes[id], decode[nodeRecord](entry).record
		c.nodes[id], old.Usage = now, now.Usage
		delete(c.lapsed, id)
		return old != now
	}
	if table, ok := strings.CutPrefix(entry.Key, placementPrefix); ok {
		c.placements[table] = decode[Placement](entry)
	} else if entry.Key == leaderKey {
		c.leader = decode[leaderRecord](entry)
	} else {
		return false
	}
	return true
}

// forgetLapsed believes that nodes are gone only once this one has been in touch with the store
// for a whole lease. An outage can end every lease at once, and the living need time to come back.
func (c *Cluster) forgetLapsed() {
	steady := c.inTouch() && time.Since(c.steadySince) >= c.cfg.Lease
	for id := range c.lapsed {
		if steady || !c.nodes[id].Ready {
			delete(c.nodes, id)
			delete(c.lapsed, id)
			c.notify()
		}
	}
}
