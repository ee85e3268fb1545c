package sqltest

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"os"
	"sync"
	"testing"

	"google.golang.org/grpc"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/engine"
	"github.com/spillway-db/spillway/internal/engine/member"
	"github.com/spillway-db/spillway/internal/expect"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/rpc"
)

// The setups with three servers. In the second, even a few rows are dealt out among them, and everything spills.
var (
	clustered = Setup{Name: "cluster", Beside: threeServers}
	scattered = Setup{
		Name: "scattered", Beside: threeServers, SQL: ForcedSpill.SQL,
		Settings: map[string]string{"spillway.debug.scatter": "true", "spillway.debug.spill.always": "true"},
	}
	// What the fixed and the generated SQL run under. The build tag full makes it every setup.
	sqlSetups = []Setup{Roomy, ForcedSpill, clustered}
)

func threeServers(t testing.TB, cfg config.Config, hooks *engine.Hooks) {
	(&cluster{size: 3}).start(t, cfg, hooks)
}

// cluster is servers in this process that a DB reaches over loopback. They have its settings.
type cluster struct {
	size      int
	settings  map[string]string                    // The servers' own.
	intercept func(server int) []grpc.ServerOption // May be nil.

	servers []*clusterServer
	mu      sync.Mutex
	live    map[string]string
}

type clusterServer struct {
	*engine.Engine
	kill func()
}

func (c *cluster) start(t testing.TB, cfg config.Config, hooks *engine.Hooks) {
	records, deep := kv.NewMemory(), t.TempDir()
	join := func(id string, serves bool, options ...grpc.ServerOption) (*member.Member, func() (*catalog.Catalog, error)) {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		cache := t.TempDir()
		return &member.Member{Endpoint: rpc.Open(l, nil, options...), ID: id, Address: l.Addr().String(), Routing: c, Serves: serves},
			func() (*catalog.Catalog, error) {
				return catalog.OpenShared(t.Context(), catalog.Shared{Store: records, DeepStore: deep, CacheDir: cache})
			}
	}
	c.servers, c.live = nil, map[string]string{}
	for i := range c.size {
		var options []grpc.ServerOption
		if c.intercept != nil {
			options = c.intercept(i)
		}
		own := cfg
		own.SpillDir, own.Shared, own.Statistics.Off = t.TempDir(), true, true
		for key, value := range c.settings {
			if err := own.Set(key, value); err != nil {
				t.Fatal(err)
			}
		}
		m, open := join(fmt.Sprint("server-", i), true, options...)
		e, err := engine.New(own, engine.Hooks{Cluster: m, OpenCatalog: open})
		if err != nil {
			t.Fatal(err)
		}
		s := &clusterServer{e, sync.OnceFunc(m.Endpoint.Close)}
		c.servers, c.live[m.ID] = append(c.servers, s), m.Address
		t.Cleanup(func() {
			s.awaitIdle(t)
			s.kill()
			if err := e.Close(); err != nil {
				t.Error(err)
			}
			if left, _ := os.ReadDir(own.SpillDir); len(left) > 0 {
				t.Errorf("%s left %v", m.ID, left)
			}
		})
	}
	broker, open := join("broker", false)
	t.Cleanup(broker.Endpoint.Close)
	hooks.Cluster, hooks.OpenCatalog = broker, open
}

// awaitIdle fails the test unless the server comes to hold nothing, with its endpoint still open.
func (s *clusterServer) awaitIdle(t testing.TB) {
	t.Helper()
	expect.Eventually(t, "a server is idle", func() bool { return s.Governor.Load().Admitted == 0 && s.Governor.Used() == 0 && s.Store.Used() == 0 })
}

func (c *cluster) Servers() map[string]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.live)
}

// Replicas deals a table's parts out in turn.
func (c *cluster) Replicas(parts []format.Part) (replicas [][]string) {
	for i := range parts {
		replicas = append(replicas, []string{fmt.Sprint("server-", i%c.size)})
	}
	return replicas
}

// open starts a broker on the cluster, with a table t of 900 rows in three segments.
func (c *cluster) open(t *testing.T, settings map[string]string) *DB {
	c.size = cmp.Or(c.size, 3)
	all := map[string]string{"pinot.broker.mse.stream.stats.drain.ms": "60000", "spillway.server.silence.ms": "60000"}
	maps.Copy(all, settings)
	db := Start(t, Setup{Beside: c.start, Settings: all})
	db.Must("CREATE TABLE t (i LONG, k INT, s STRING)")
	for from := 0; from < 900; from += 300 {
		db.Must(fmt.Sprintf("INSERT INTO t SELECT i, i %% 20, 'a string that is not inline ' || i %% 9 FROM range(%d, %d) r(i)", from, from+300))
	}
	return db
}
