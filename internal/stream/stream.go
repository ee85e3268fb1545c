// Package stream consumes the Kafka topics of realtime tables.
//
// Each partition is assigned to one server, which claims it by raising its fence
// in the table's root. Every commit checks the fence, so a replaced owner cannot
// commit; and a segment commits with its end offset, so each record counts once.
// Rows that are not sealed are in memory only, and whoever owns the partition
// next reads their records again before it answers for them.
package stream

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/scratch"
	"github.com/spillway-db/spillway/internal/topology"
)

// Config is what an ingester stands on.
type Config struct {
	ID       string // Of this server.
	Catalog  *catalog.Catalog
	Governor *memory.Governor
	Scratch  *scratch.Store
	Threads  int
	Log      *slog.Logger

	// Spec reads a realtime table's settings.
	Spec func(*catalog.Relation) (*consuming.Spec, error)

	// Servers returns the IDs of the live servers. If it is nil, this is the only one.
	Servers func() []string

	Now        func() time.Time // By default the system's.
	WatchEvery time.Duration    // How often topics are asked for their partitions. By default, every five seconds.
}

// Ingester consumes the partitions that are assigned to this server. It is safe for concurrent use.
type Ingester struct {
	Config
	pool         int64
	segmentBytes atomic.Int64 // Each consuming segment's share of the pool.
	sealCtx      context.Context
	wake         chan struct{}
	running      sync.WaitGroup
	views        sync.Map // Of viewKey to *view.

	mu     sync.Mutex
	tables map[string]*table // By ID.

	workMu sync.Mutex
	work   *workspace
}

// New returns an ingester that does nothing until it is run.
func New(c Config) *Ingester {
	if c.WatchEvery = cmp.Or(c.WatchEvery, 5*time.Second); c.Now == nil {
		c.Now = time.Now
	}
	return &Ingester{Config: c, pool: c.Governor.Load().Pool, wake: make(chan struct{}, 1), tables: map[string]*table{}}
}

// Run consumes until ctx ends, and then seals what it has read.
func (in *Ingester) Run(ctx context.Context) {
	in.sealCtx = context.WithoutCancel(ctx)
	defer in.running.Wait()
	defer in.Catalog.Listen(in.note)()
	tick := time.NewTicker(250 * time.Millisecond) // For changes among the servers.
	defer tick.Stop()
	for ctx.Err() == nil {
		in.reconcile(ctx)
		select {
		case <-in.wake:
		case <-tick.C:
		case <-ctx.Done():
		}
	}
}

func poke(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// note follows a change to the catalog.
func (in *Ingester) note(old, now *catalog.Relation) {
	in.mu.Lock()
	defer in.mu.Unlock()
	state, isRealtime := consuming.StateOf(now)
	if _, was := consuming.StateOf(old); was && !isRealtime && in.tables[old.ID()] != nil {
		in.tables[old.ID()].latest = nil
	}
	if isRealtime {
		t := in.tables[now.ID()]
		if t == nil {
			t = &table{
				id: now.ID(), log: in.Log.With("table", now.Name), wake: make(chan struct{}, 1), stopWatcher: func() {},
				partitions: map[int]*partition{}, idle: map[int]consuming.Status{},
			}
			in.tables[t.id] = t
		}
		t.latest = now
		if t.state.Store(state); state.Restart != "" && !state.Consuming() {
			poke(t.wake)
		}
	}
	poke(in.wake)
}

// Route implements consuming.Consumers.
func (in *Ingester) Route(tableID string, partition int, owner string) string {
	if in.isLive(owner) {
		return owner
	}
	return cmp.Or(assignee(tableID, partition, in.servers()), owner, "none")
}

func (in *Ingester) servers() []string {
	if in.Servers == nil {
		return []string{in.ID}
	}
	return in.Servers()
}

func (in *Ingester) isLive(server string) bool { return slices.Contains(in.servers(), server) }

// assignee returns the server that should own a partition. Only those of a server that comes or goes move.
func assignee(tableID string, partition int, servers []string) string {
	if len(servers) == 0 {
		return ""
	}
	return topology.Rank(tableID+"/"+strconv.Itoa(partition), servers)[0]
}

// reconcile starts and stops partitions until those run that should. It waits for none of them.
func (in *Ingester) reconcile(ctx context.Context) {
	servers := in.servers()
	in.mu.Lock()
	defer in.mu.Unlock()
	var appending, keyed int64
	for _, t := range in.tables {
		in.redefine(ctx, t)
		t.assigned = nil
		state := t.state.Load()
		for number := range state.Partitions {
			if t.latest != nil && assignee(t.id, number, servers) == in.ID {
				t.assigned = append(t.assigned, number)
			}
		}
		if state.Mode == consuming.Append {
			appending += int64(len(t.assigned))
		} else {
			keyed += int64(len(t.assigned))
		}
	}
	in.segmentBytes.Store(max(in.pool/segmentsShare/max(appending+keyed, 1), leastSegment))
	room := in.pool / keepersShare
	keeperBytes := min(max((room-appending*appenderBytes)/max(keyed, 1), leastKeeper), largestKeeper)
	room += room / 4 // A keeper is not restarted for a small change in its share.
	for _, t := range in.tables {
		for _, p := range t.partitions {
			room -= p.budget
		}
	}
	for _, id := range slices.Sorted(maps.Keys(in.tables)) {
		t, budget := in.tables[id], keeperBytes
		if t.state.Load().Mode == consuming.Append {
			budget = appenderBytes
		}
		in.stopStale(t, budget)
		room = in.startMissing(ctx, t, budget, room)
		if t.latest == nil && len(t.partitions) == 0 {
			delete(in.tables, id)
		}
	}
}

// redefine reads a table's settings again if they have changed.
func (in *Ingester) redefine(ctx context.Context, t *table) {
	if t.latest == nil {
		t.stopWatcher()
		t.definition = nil
		return
	}
	schema, _ := in.Catalog.PinotSchema(t.latest.RawName())
	if d := t.definition; d != nil && d.schema == schema.JSON && d.fits(t.latest) {
		return
	}
	t.stopWatcher()
	d := &definition{relation: t.latest, schema: schema.JSON}
	t.definition = d
	if d.err = guard(func() (err error) { d.spec, err = in.Spec(d.relation); return err }); d.err != nil {
		t.log.Error("the table cannot be consumed", "error", d.err)
		return
	}
	ctx, t.stopWatcher = context.WithCancel(ctx)
	in.running.Go(func() { in.watch(ctx, t, d) })
}

func (in *Ingester) stopStale(t *table, budget int64) {
	for number, p := range t.partitions {
		_, assigned := slices.BinarySearch(t.assigned, number)
		if !assigned || p.definition != t.definition || p.budget > budget+budget/4 || p.budget < budget/2 {
			p.cancel()
		}
	}
}

var errNoRoom = errors.New("this server has too little memory for so many partitions; raise --memory or add servers")

// startMissing returns the room for keepers that is left.
func (in *Ingester) startMissing(ctx context.Context, t *table, budget, room int64) int64 {
	t.crowded = false
	for _, number := range t.assigned {
		switch {
		case t.partitions[number] != nil || t.definition.err != nil || !wanted(t.state.Load(), number):
		case budget > room:
			t.crowded = true
		default:
			room -= budget
			in.start(ctx, t, number, budget)
		}
	}
	return room
}

func (in *Ingester) start(ctx context.Context, t *table, number int, budget int64) {
	p := &partition{Ingester: in, table: t, number: number, definition: t.definition, budget: budget, log: t.log.With("partition", number)}
	ctx, p.cancel = context.WithCancel(ctx)
	t.partitions[number] = p
	in.running.Go(func() {
		defer p.cancel()
		p.run(ctx)
		last := p.report()
		t.mu.Lock()
		t.idle[number] = consuming.Status{EndOffset: last.EndOffset, LastRecordMs: max(last.LastRecordMs, t.idle[number].LastRecordMs)}
		t.mu.Unlock()
		in.mu.Lock()
		defer in.mu.Unlock()
		delete(t.partitions, number)
	})
}

func (in *Ingester) partitionOf(tableID string, number int) *partition {
	in.mu.Lock()
	defer in.mu.Unlock()
	if t := in.tables[tableID]; t != nil {
		return t.partitions[number]
	}
	return nil
}

// backoff doubles a pause from a twentieth of a second to five, with jitter.
type backoff struct{ last time.Duration }

func (b *backoff) next() time.Duration {
	b.last = min(max(2*b.last, 50*time.Millisecond), 5*time.Second)
	return b.last/2 + rand.N(b.last/2)
}

func sleep(ctx context.Context, d time.Duration) {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
}

func shortened(text string) string {
	const mostBytes = 400
	if len(text) <= mostBytes {
		return text
	}
	return strings.ToValidUTF8(text[:mostBytes], "") + "..."
}
