package topology

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/expect"
	"github.com/spillway-db/spillway/internal/format"
)

// line is one node's connection to the store. While it is cut, the node can only listen.
type line struct {
	kv.Store
	cut atomic.Bool
}

func (l *line) Renew(ctx context.Context, lease kv.Lease) error {
	if l.cut.Load() {
		return kv.ErrUnreachable
	}
	return l.Store.Renew(ctx, lease)
}

type member struct {
	*Cluster
	*line
}

const testLease = 500 * time.Millisecond

func configOf(store kv.Store, role Role, id, home string) Config {
	return Config{
		Store: store, Self: Node{ID: id, Role: role, RPC: home + ":1"}, Home: home,
		Log: slog.New(slog.DiscardHandler), Lease: testLease, Replication: 1,
	}
}

func start(t *testing.T, cfg Config) member {
	t.Helper()
	l := &line{Store: cfg.Store}
	cfg.Store = l
	c, err := Join(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Leave)
	if err := c.Announce(t.Context(), "", func() Usage { return Usage{Threads: 3} }); err != nil {
		t.Fatal(err)
	}
	return member{c, l}
}

func (m member) awaitServers(t *testing.T, want ...string) {
	t.Helper()
	expect.Eventually(t, "the servers are known", func() bool { return slices.Equal(slices.Sorted(maps.Keys(m.Servers())), want) })
}

func awaitRecords(t *testing.T, store kv.Store, count int) {
	t.Helper()
	expect.Eventually(t, "the store has the nodes", func() bool { entries, _ := store.List(nodePrefix); return len(entries) == count })
}

func TestServersComeAndGo(t *testing.T) {
	t.Parallel()
	store := kv.NewMemory()
	broker := start(t, configOf(store, Broker, "broker", "b"))
	a, b := start(t, configOf(store, Server, "a", "1")), start(t, configOf(store, Server, "b", "2"))
	broker.awaitServers(t, "a", "b")
	if n := broker.Nodes()[0]; n.ID != "a" || n.RPC != "1:1" || n.Threads != 3 {
		t.Errorf("got %+v", n)
	}
	a.cut.Store(true)
	broker.awaitServers(t, "b")
	a.cut.Store(false)
	broker.awaitServers(t, "a", "b")
	b.Withdraw()
	broker.awaitServers(t, "a")
}

func TestAnOutageForgetsOnlyTheDead(t *testing.T) {
	t.Parallel()
	store := kv.NewMemory()
	all := []member{start(t, configOf(store, Broker, "broker", "b")), start(t, configOf(store, Server, "a", "1")), start(t, configOf(store, Server, "dead", "2"))}
	broker := all[0]
	broker.awaitServers(t, "a", "dead")
	for _, m := range all {
		m.cut.Store(true)
	}
	awaitRecords(t, store, 0)
	expect.Eventually(t, "the watch has seen the leases end", func() bool {
		broker.mu.Lock()
		defer broker.mu.Unlock()
		return len(broker.lapsed) == 3
	})
	if len(broker.Servers()) != 2 || broker.Reachable() {
		t.Fatalf("in an outage, got %v", broker.Servers())
	}
	broker.cut.Store(false)
	all[1].cut.Store(false)
	awaitRecords(t, store, 2)
	broker.awaitServers(t, "a")
}

func TestAnIDHasOneLiveOwner(t *testing.T) {
	t.Parallel()
	store := kv.NewMemory()
	long := func(home string) Config {
		cfg := configOf(store, Server, "s", home)
		cfg.Lease = time.Hour
		return cfg
	}
	first := start(t, long("here"))
	if _, err := Join(t.Context(), long("there")); !errors.Is(err, ErrDuplicate) {
		t.Fatalf("got %v", err)
	}
	first.stop() // As kill -9 would, this leaves its lease.
	restarted := long("here")
	restarted.Self.RPC = "here:2"
	second := start(t, restarted)

	moved := long("there")
	moved.Dead = func(address string) bool { return address == "here:2" }
	start(t, moved)
	second.mu.Lock()
	second.self.HTTP = "still running"
	second.mu.Unlock()
	if err := <-second.Ousted(); !errors.Is(err, ErrDuplicate) {
		t.Errorf("got %v", err)
	}
}

func TestOneControllerLeads(t *testing.T) {
	t.Parallel()
	store := kv.NewMemory()
	var terms [2]atomic.Int32
	var controllers []member
	for i, id := range two {
		c := start(t, configOf(store, Controller, id, id))
		controllers = append(controllers, c)
		go c.Lead(t.Context(), func(ctx context.Context) {
			terms[i].Add(1)
			<-ctx.Done()
			terms[i].Add(-1)
		})
	}
	for _, i := range []int{0, 1, 0} {
		controllers[i].cut.Store(false)
		controllers[1-i].cut.Store(true)
		expect.Eventually(t, "the lead has passed", func() bool {
			nodes := controllers[i].Nodes()
			return terms[i].Load() == 1 && terms[1-i].Load() == 0 && len(nodes) == 1 && nodes[0].Leader
		})
	}
}

func TestPlacementFollowsTheServers(t *testing.T) {
	t.Parallel()
	store := kv.NewMemory()
	join := func(role Role, id string) member {
		cfg := configOf(store, role, id, id)
		cfg.Lease = time.Hour
		return start(t, cfg)
	}
	controller, a, b := join(Controller, "controller"), join(Server, "a"), join(Server, "b")
	parts, now := equalParts("p", 6), time.Now()
	tables := []Table{{ID: "t", Replication: 2, Parts: func() []format.Part { return parts }}}
	placer := controller.NewPlacer(time.Minute)
	awaitCounts := func(want map[string]int) {
		t.Helper()
		expect.Eventually(t, "the parts are placed", func() bool {
			if err := placer.Place(tables, now); err != nil {
				t.Fatal(err)
			}
			got := map[string]int{}
			for _, id := range slices.Concat(a.Replicas(parts)...) {
				got[id]++
			}
			return maps.Equal(got, want)
		})
	}
	awaitCounts(map[string]int{"a": 6, "b": 6})
	join(Server, "c")
	awaitCounts(map[string]int{"a": 4, "b": 4, "c": 4})

	b.Withdraw()
	controller.awaitServers(t, "a", "c")
	awaitCounts(map[string]int{"a": 4, "b": 4, "c": 4})
	if entry, _ := store.Get(t.Context(), placementPrefix+"t"); len(decode[Placement](entry).record.Servers) != 3 {
		t.Errorf("within the grace, got %s", entry.Value)
	}
	now = now.Add(time.Minute)
	awaitCounts(map[string]int{"a": 6, "c": 6})
	if got := a.Replicas([]format.Part{{Table: "t", Name: "consuming", Owner: "b"}}); !slices.Equal(got[0], []string{"b"}) {
		t.Errorf("an owned part is on %v", got)
	}

	err := placer.Place([]Table{{ID: "t"}}, now)
	if entry, _ := store.Get(t.Context(), placementPrefix+"t"); err != nil || decode[Placement](entry).record.Replication != 2 {
		t.Errorf("a table that cannot be read got %s: %v", entry.Value, err)
	}
	expect.Eventually(t, "a dropped table's record goes", func() bool {
		err := placer.Place(nil, now)
		entries, _ := store.List(placementPrefix)
		return err == nil && len(entries) == 0
	})
}
