package broker

import (
	"cmp"
	"slices"
	"time"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/opstats"
)

// State is how far a statement that has not ended has come.
type State string

// The states.
const (
	Planning State = "planning"
	Queued   State = "queued" // It waits for memory.
	Running  State = "running"
)

// Live is a statement from the network, at one moment before its end.
type Live struct {
	ID                       uint64
	ClientID, Protocol, Text string
	Started                  time.Time
	State                    State

	ScannedRows, RowsToScan   int64 // The second is an estimate.
	MemoryBytes, SpilledBytes int64
	Stats                     *opstats.Node // A copy. Nil in a list, and until the statement runs.
}

// live needs the registry's lock, because the tree of a statement that has left the registry may be changed.
func (e *enrolled) live(withStats bool) Live {
	p := e.watch.Progress()
	l := Live{
		ID: e.id, ClientID: e.name.id, Protocol: e.protocol, Text: e.text, Started: e.started, State: Planning,
		ScannedRows: p.Stats.Total(opstats.ScannedRows), RowsToScan: p.Rows,
		MemoryBytes: p.Stats.Total(opstats.Memory), SpilledBytes: p.Stats.Total(opstats.SpilledBytes),
	}
	if e.watch.Queued() {
		l.State = Queued
	} else if p.Stats != nil {
		l.State = Running
	}
	if withStats {
		l.Stats = p.Stats.Snapshot().Node()
	}
	return l
}

// Live returns a user's statements, oldest first.
func (g *registry) Live(user *auth.User) (all []Live) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, e := range g.byID {
		if e.name.user == user.Name() {
			all = append(all, e.live(false))
		}
	}
	slices.SortFunc(all, func(a, b Live) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

// Inspect returns a statement with its statistics, if the user has one of that id.
func (g *registry) Inspect(user *auth.User, id uint64) (Live, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if e := g.byID[id]; e != nil && e.name.user == user.Name() {
		return e.live(true), true
	}
	return Live{}, false
}

// InspectClient is Inspect for the newest statement of a clientQueryId.
func (g *registry) InspectClient(user *auth.User, name string) (Live, bool) {
	g.mu.Lock()
	var newest uint64
	for e := range g.byName[clientName{user.Name(), name}] {
		newest = max(newest, e.id)
	}
	g.mu.Unlock()
	return g.Inspect(user, newest)
}
