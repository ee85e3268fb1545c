package sqltest

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/spillway-db/spillway/internal/expect"
	"github.com/spillway-db/spillway/internal/rpc"
	"github.com/spillway-db/spillway/internal/rpc/wire"
)

func (db *DB) wantLines(t *testing.T, query string, want ...string) {
	t.Helper()
	if outcome := db.Run(patience(t), query); outcome.Err != nil {
		t.Errorf("%s\n%v", query, outcome.Err)
	} else if got := outcome.Lines(); !slices.Equal(got, want) {
		t.Errorf("%s\ngave %q, want %q", query, got, want)
	}
}

// The join leaves its rows divided by a.i, and so by b.i, until the rollup makes b.i NULL on every server.
func TestKeyThatASetLeavesOutDividesNothing(t *testing.T) {
	new(cluster).open(t, nil).wantLines(t, `
		SELECT count(*), max(n) FROM (SELECT y, count(*) n FROM (
			SELECT a.i x, b.i y FROM t a JOIN t b ON a.i = b.i GROUP BY a.i, ROLLUP(b.i)) GROUP BY y)`, "901 | 900")
}

func TestLimitDoesNotWaitForASlowServer(t *testing.T) {
	stuck := onReports(func(ctx context.Context, _ *wire.OpChainComplete) { <-ctx.Done() }) // After its first stage.
	stuck.size = 2
	db := stuck.open(t, map[string]string{"pinot.broker.mse.stream.stats.drain.ms": "1", "spillway.server.silence.ms": "3600000"})
	db.wantLines(t, "SELECT 1 FROM t a, t b LIMIT 1", "1")
}

func TestLimitEndsEndlessRecursion(t *testing.T) {
	db := new(cluster).open(t, nil)
	const endless = "WITH RECURSIVE r(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM r) "
	db.wantLines(t, endless+"SELECT n FROM r WHERE n IN (SELECT k FROM t WHERE i = 7) LIMIT 1", "7")
	db.wantLines(t, endless+"SELECT n FROM (FROM r UNION ALL SELECT i + 900 FROM t) WHERE n IN (SELECT k FROM t WHERE i = 7) LIMIT 1", "7")
}

func TestAnswerNeedsNoAcknowledgement(t *testing.T) {
	var c *cluster
	var lose atomic.Bool
	c = &cluster{size: 1, intercept: func(int) []grpc.ServerOption {
		return []grpc.ServerOption{grpc.UnaryInterceptor(func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			response, err := handle(ctx, request)
			if server, ok := info.Server.(interface{ Running() int }); ok && info.FullMethod == wire.Worker_Submit_FullMethodName && lose.Swap(false) {
				expect.Eventually(t, "the server has sent every row", func() bool { return server.Running() == 0 })
				return nil, status.Error(codes.Unavailable, "the connection broke")
			}
			return response, err
		})}
	}}
	db := c.open(t, nil)
	lose.Store(true)
	db.wantLines(t, "SET streamStats = false; SELECT sum(k) FROM t", "8550")
}

// The broker may list a server whose address now belongs to a process that runs no stages, or to another server.
func TestServerThatIsNotItselfIsAvoided(t *testing.T) {
	t.Run("not ready", func(t *testing.T) {
		c := new(cluster)
		db := c.open(t, nil)
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer rpc.Open(l, nil).Close()
		c.move("server-1", l.Addr().String())
		db.wantLines(t, selfJoin, "900 | 8550")
	})
	t.Run("another", func(t *testing.T) {
		c := new(cluster)
		db := c.open(t, nil)
		c.move("server-1", c.Servers()["server-0"])
		db.wantLines(t, selfJoin, "900 | 8550")
	})
}

func (c *cluster) move(id, address string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.live[id] = address
}

// A query that is admitted must not then run out of memory for the pages of its senders.
func TestLeastMemoryHasRoomForEverySender(t *testing.T) {
	const servers = 44
	db := (&cluster{size: servers}).open(t, nil)
	db.Must("CREATE TABLE wide (i LONG, s STRING)")
	snapshot := db.Catalog.Snapshot()
	defer snapshot.Close()
	wide, _ := snapshot.Lookup("wide")
	if err := wide.Lock(t.Context()); err != nil { // So that its segments are not merged.
		t.Fatal(err)
	}
	defer wide.Unlock()
	for from := range servers {
		db.Must(fmt.Sprintf("INSERT INTO wide SELECT i * %d + %d, repeat('x', 1000) FROM range(500) r(i)", servers, from))
	}
	const query = "SELECT count(*), min(length(s)) FROM (FROM wide ORDER BY i LIMIT 99999)"
	for mb := 9; mb < 30; mb++ {
		db.Must(fmt.Sprintf("SET queryMemoryLimit = '%dMB'", mb))
		if err := db.Run(patience(t), query).Err; err == nil || !strings.Contains(err.Error(), "needs at least") {
			break
		}
	}
	db.wantLines(t, query, "22000 | 1000")
}
