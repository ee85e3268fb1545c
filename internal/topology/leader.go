package topology

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/format"
)

// campaign takes the lead if nobody has it, or an earlier process of this node.
func (c *Cluster) campaign(self nodeRecord) error {
	c.mu.Lock()
	leader := c.leader
	c.mu.Unlock()
	mine := leaderRecord{self.ID, c.lease}
	if self.Role != Controller || !self.Ready || leader.record == mine || leader.record.ID != "" && leader.record.ID != self.ID {
		return nil
	}
	_, err := c.cfg.Store.Swap(kv.Op{Key: leaderKey, Revision: leader.revision, Value: encode(mine), Lease: c.lease})
	if errors.Is(err, kv.ErrConflict) {
		return nil
	}
	return err
}

func (c *Cluster) leading() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.leader.record == leaderRecord{c.ID(), c.lease} && time.Since(c.renewed) < c.cfg.Lease
}

// Lead runs work whenever this node is the elected controller, until ctx ends. The context of work
// ends with the term. A paused process may learn of that late, so work must change things by compare-and-swap.
func (c *Cluster) Lead(ctx context.Context, work func(context.Context)) {
	for c.awaitLeading(ctx, true) {
		term, end := context.WithCancel(ctx)
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			work(term)
		}()
		c.awaitLeading(ctx, false)
		end()
		<-ended
	}
}

func (c *Cluster) awaitLeading(ctx context.Context, want bool) bool {
	for ctx.Err() == nil {
		changed := c.Changed()
		if c.leading() == want {
			return true
		}
		select {
		case <-changed:
		case <-time.After(c.cfg.Lease / 10):
		case <-ctx.Done():
		}
	}
	return false
}

// Table is something to be placed.
type Table struct {
	ID          string
	Replication int

	// Version differs whenever the parts or their rows do. It must be comparable.
	Version any

	// Parts is nil while they cannot be read, and the placement then stays as it is.
	Parts func() []format.Part
}

// Placer keeps the stored placements in step with the servers and the tables, for one term of a leader.
type Placer struct {
	cluster *Cluster
	grace   time.Duration
	missing map[string]time.Time // When each server was first found gone.
	settled map[string]settled   // By table.
}

// settled is what a table's placement was last found right for.
type settled struct {
	version  any
	revision int64
}

// NewPlacer returns a placer that gives a server grace to come back before its parts go to others.
func (c *Cluster) NewPlacer(grace time.Duration) *Placer {
	return &Placer{cluster: c, grace: grace, missing: map[string]time.Time{}, settled: map[string]settled{}}
}

// Place stores the placements that must change, and removes those of tables that are not listed.
func (p *Placer) Place(tables []Table, now time.Time) error {
	c := p.cluster
	c.mu.Lock()
	unlisted := maps.Clone(c.placements)
	c.mu.Unlock()
	live, missing, done := c.Servers(), map[string]time.Time{}, map[string]settled{}
	var ops []kv.Op
	for _, table := range tables {
		old := unlisted[table.ID]
		delete(unlisted, table.ID)
		servers := slices.Collect(maps.Keys(live))
		for _, id := range old.record.Servers {
			if _, ok := live[id]; ok {
				continue
			}
			if missing[id] = p.missing[id]; missing[id].IsZero() {
				missing[id] = now
			}
			if now.Sub(missing[id]) < p.grace {
				servers = append(servers, id)
			}
		}
		slices.Sort(servers)
		if len(live) == 0 || table.Parts == nil {
			continue
		}
		state, next := settled{table.Version, old.revision}, old.record
		if p.settled[table.ID] != state || !next.sameHashing(Placement{Servers: servers, Replication: table.Replication}) {
			next = old.record.next(servers, table.Replication, table.Parts())
		}
		if next.equal(old.record) {
			done[table.ID] = state
		} else {
			ops = append(ops, kv.Op{Key: placementPrefix + table.ID, Revision: old.revision, Value: encode(next)})
		}
	}
	p.missing, p.settled = missing, done
	for table, old := range unlisted {
		ops = append(ops, kv.Op{Key: placementPrefix + table, Revision: old.revision, Delete: true})
	}
	for _, op := range ops {
		// A conflict means that the watch has news, after which the caller comes again.
		if _, err := c.cfg.Store.Swap(op); err != nil && !errors.Is(err, kv.ErrConflict) {
			return err
		}
	}
	return nil
}
