package sqltest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/spillway-db/spillway/internal/expect"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/rpc/wire"
	"github.com/spillway-db/spillway/internal/scratch"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/vector"
)

type statsNode struct {
	Type, Operator                  string
	Stage, Parallelism, EmittedRows int
	SpilledBytes, RawMessages       int
	PlanNodeIDs                     []int
	Children                        []*statsNode

	SerializationTimeMs, DeserializationTimeMs *int // Nil unless some time was measured.
}

func (n *statsNode) find(kind string) (found []*statsNode) {
	if n.Type == kind {
		found = append(found, n)
	}
	for _, child := range n.Children {
		found = append(found, child.find(kind)...)
	}
	return found
}

type stageCoverage struct{ Responded, MergeFailed, Missing int }

type stagedResponse struct {
	ResultTable struct{ Rows [][]any }
	Exceptions  []struct {
		ErrorCode fault.Code
		Message   string
	}
	StageStats          *statsNode
	StreamStatsCoverage []*stageCoverage

	NumServersQueried, NumServersResponded                   int
	NumSegmentsQueried, NumSegmentsPrunedByBroker, TotalDocs int
}

func (db *DB) staged(ctx context.Context, script string) (r stagedResponse) {
	db.t.Helper()
	text, _ := db.Print(ctx, "response", script)
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		db.t.Fatalf("%v in %s", err, text)
	}
	return r
}

func (r stagedResponse) wantRows(t *testing.T, rows string) {
	t.Helper()
	if got := fmt.Sprint(r.ResultTable.Rows); got != rows || len(r.Exceptions) > 0 {
		t.Fatalf("got %s %v, want %s", got, r.Exceptions, rows)
	}
}

func (r stagedResponse) wantFailure(t *testing.T, code fault.Code, part string) {
	t.Helper()
	if len(r.Exceptions) != 1 || r.Exceptions[0].ErrorCode != code || !strings.Contains(r.Exceptions[0].Message, part) {
		t.Fatalf("got %v, want error %d with %q", r.Exceptions, code, part)
	}
}

func (r stagedResponse) wantCoverage(t *testing.T, want stageCoverage) {
	t.Helper()
	if len(r.StreamStatsCoverage) < 2 || r.StreamStatsCoverage[0] != nil {
		t.Fatalf("the coverage is %v", r.StreamStatsCoverage)
	}
	for i, got := range r.StreamStatsCoverage[1:] {
		if *got != want {
			t.Errorf("stage %d has the coverage %+v, want %+v", i+1, *got, want)
		}
	}
}

// tap stands between a server and its streams.
type tap struct {
	grpc.ServerStream
	sending, received func(message any) error // Either may be nil.
}

func (s tap) SendMsg(message any) error {
	if s.sending != nil {
		if err := s.sending(message); err != nil {
			return err
		}
	}
	return s.ServerStream.SendMsg(message)
}

func (s tap) RecvMsg(message any) error {
	err := s.ServerStream.RecvMsg(message)
	if err == nil && s.received != nil {
		err = s.received(message)
	}
	return err
}

// onFirst returns a cluster whose first server has its streams tapped.
func onFirst(newTap func(stream grpc.ServerStream) tap) *cluster {
	return &cluster{intercept: func(server int) []grpc.ServerOption {
		if server > 0 {
			return nil
		}
		return []grpc.ServerOption{grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			tapped := newTap(stream)
			tapped.ServerStream = stream
			return handle(service, tapped)
		})}
	}}
}

// onReports is onFirst for each OpChainComplete that the server sends.
func onReports(change func(ctx context.Context, chain *wire.OpChainComplete)) *cluster {
	return onFirst(func(stream grpc.ServerStream) tap {
		return tap{sending: func(message any) error {
			if m, ok := message.(*wire.ServerToBroker); ok && m.GetOpchain() != nil {
				change(stream.Context(), m.GetOpchain())
			}
			return nil
		}}
	})
}

const (
	selfJoin    = "SELECT count(*), sum(b.k) FROM t a FULL JOIN t b ON a.i = b.i"
	endlessJoin = "SELECT count(*) FROM t a, t b, t c, t d WHERE a.i + b.i + c.i + d.i < 0"
)

func TestUnionOfThreeKeepsItsShape(t *testing.T) {
	r := new(cluster).open(t, nil).staged(patience(t),
		"SELECT count(*) FROM (SELECT i FROM t WHERE i < 10 UNION SELECT i FROM t WHERE i >= 880 UNION SELECT i FROM t WHERE i % 30 = 0)")
	r.wantRows(t, "[[59]]")
	r.wantCoverage(t, stageCoverage{Responded: 3})
	unions := r.StageStats.find("UNION")
	if len(unions) != 1 {
		t.Fatalf("%d unions", len(unions))
	}
	var rows, ids []int
	for _, child := range unions[0].Children {
		rows, ids = append(rows, child.EmittedRows), append(ids, child.PlanNodeIDs...)
	}
	if !slices.Equal(rows, []int{10, 20, 30}) || len(ids) != 3 || ids[0] != unions[0].PlanNodeIDs[0]+1 || !slices.IsSorted(ids) {
		t.Errorf("the branches have the rows %v and the IDs %v", rows, ids)
	}
	if r.NumSegmentsQueried != 5 || r.NumSegmentsPrunedByBroker != 4 || r.TotalDocs != 3*900 {
		t.Errorf("%d segments were queried and %d pruned, of %d rows", r.NumSegmentsQueried, r.NumSegmentsPrunedByBroker, r.TotalDocs)
	}
}

func TestStatisticsComeInEitherMode(t *testing.T) {
	const key = "pinot.broker.multistage.use.stream.stats.reporting"
	for _, c := range []struct {
		name, sql string
		settings  map[string]string
		streamed  bool
	}{
		{name: "default", streamed: true},
		{name: "the broker's setting", settings: map[string]string{key: "false"}},
		{name: "its other name", settings: map[string]string{"pinot.broker.mse.stream.stats": "false"}},
		{name: "the option", sql: "SET streamStats = false;"},
		{name: "the option wins", sql: "SET useStreamStatsReporting = true;", settings: map[string]string{key: "false"}, streamed: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			var streams atomic.Int64
			db := onReports(func(context.Context, *wire.OpChainComplete) { streams.Add(1) }).open(t, c.settings)
			r := db.staged(patience(t), c.sql+selfJoin)
			r.wantRows(t, "[[900 8550]]")
			if c.streamed {
				r.wantCoverage(t, stageCoverage{Responded: 3})
			}
			if c.streamed != (r.StreamStatsCoverage != nil) || c.streamed != (streams.Load() > 0) {
				t.Errorf("%d reports were streamed, and the coverage is %v", streams.Load(), r.StreamStatsCoverage)
			}
			sends, join := r.StageStats.find("MAILBOX_SEND"), r.StageStats.find("HASH_JOIN")[0]
			if len(sends) != 3 || join.EmittedRows != 900 || r.NumServersResponded != 3 {
				t.Fatalf("%d stages, %d joined rows, %d servers", len(sends), join.EmittedRows, r.NumServersResponded)
			}
			for _, side := range join.find("MAILBOX_SEND") {
				if side.EmittedRows != 900 || side.Parallelism != 3 || side.RawMessages == 0 || side.SerializationTimeMs == nil {
					t.Errorf("a side of the join is %+v", *side)
				}
			}
			if mailbox := join.find("MAILBOX_RECEIVE")[0]; mailbox.DeserializationTimeMs == nil {
				t.Errorf("a mailbox of the join is %+v", *mailbox)
			}
			db.staged(patience(t), "SELECT sum(100 // (i - 450)) FROM t").wantFailure(t, fault.Runtime, "division by zero")
		})
	}
}

func TestFallsBackForServerWithoutTheStream(t *testing.T) {
	c := &cluster{intercept: func(server int) []grpc.ServerOption {
		return []grpc.ServerOption{grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			if server == 1 && info.FullMethod == wire.Worker_SubmitWithStream_FullMethodName {
				return status.Error(codes.Unimplemented, "unknown method")
			}
			return handle(service, stream)
		})}
	}}
	r := c.open(t, nil).staged(patience(t), selfJoin)
	if r.wantRows(t, "[[900 8550]]"); r.StreamStatsCoverage != nil || r.StageStats.find("HASH_JOIN")[0].EmittedRows != 900 {
		t.Errorf("the coverage is %v, and the join %+v", r.StreamStatsCoverage, *r.StageStats.find("HASH_JOIN")[0])
	}
}

func TestBadStatisticsOnlyLowerCoverage(t *testing.T) {
	for name, c := range map[string]struct {
		spoil   func(*wire.StageStatsNode)
		scanned int
	}{
		"shape":       {func(n *wire.StageStatsNode) { n.Children = append(n.Children, n.Children[0]) }, 600},
		"type":        {func(n *wire.StageStatsNode) { n.OperatorTypeId++ }, 600},
		"buffer":      {func(n *wire.StageStatsNode) { n.StatMap = []byte{0xFF} }, 600},
		"unknown key": {func(n *wire.StageStatsNode) { n.StatMap = append(n.StatMap, 120, 2) }, 900},
	} {
		t.Run(name, func(t *testing.T) {
			spoiled := onFirst(func(grpc.ServerStream) tap {
				return tap{sending: func(message any) error {
					m, _ := message.(*wire.ServerToBroker)
					if tree := m.GetOpchain().GetStats().GetCurrentStage(); tree != nil {
						c.spoil(tree)
					} else if m.GetSnapshot() != nil {
						m.GetSnapshot().Reset()
					}
					return nil
				}}
			})
			r := spoiled.open(t, nil).staged(patience(t), "SELECT sum(k) FROM t")
			r.wantRows(t, "[[8550]]")
			r.wantCoverage(t, stageCoverage{Responded: 2, MergeFailed: 1})
			if got := r.StageStats.find("LEAF")[0].EmittedRows; got != c.scanned {
				t.Errorf("the scan has %d rows, want %d", got, c.scanned)
			}
		})
	}
}

func TestDrainWindow(t *testing.T) {
	const query = "SELECT sum(k) FROM t"
	never := func(ctx context.Context, _ *wire.OpChainComplete) { <-ctx.Done() }
	t.Run("waits", func(t *testing.T) {
		r := onReports(func(context.Context, *wire.OpChainComplete) { time.Sleep(100 * time.Millisecond) }).open(t, nil).staged(patience(t), query)
		r.wantCoverage(t, stageCoverage{Responded: 3})
	})
	t.Run("ends", func(t *testing.T) {
		r := onReports(never).open(t, map[string]string{"pinot.broker.mse.stream.stats.drain.ms": "500"}).staged(patience(t), query)
		r.wantRows(t, "[[8550]]")
		r.wantCoverage(t, stageCoverage{Responded: 2, Missing: 1})
	})
	t.Run("yields to the deadline", func(t *testing.T) {
		r := onReports(never).open(t, map[string]string{"pinot.broker.mse.stream.stats.drain.ms": "3600000"}).staged(patience(t), "SET timeoutMs = 1500;"+query)
		r.wantRows(t, "[[8550]]")
		r.wantCoverage(t, stageCoverage{Responded: 2, Missing: 1})
	})
}

func TestStatisticsOutliveEachFailure(t *testing.T) {
	c := new(cluster)
	db := c.open(t, nil)
	t.Run("error", func(t *testing.T) {
		const query = "SELECT count(*) FROM t a FULL JOIN t b ON a.i = CAST(CASE WHEN b.i = 899 THEN b.s ELSE '1' END AS INT)"
		if err := db.Run(patience(t), query).Err; fault.PosOf(err) != strings.Index(query, "CAST") {
			t.Errorf("%v points at %d", err, fault.PosOf(err))
		}
		r := db.staged(patience(t), query)
		r.wantFailure(t, fault.Runtime, "cannot cast")
		r.wantCoverage(t, stageCoverage{Responded: 3})
	})
	t.Run("cancel", func(t *testing.T) {
		var watch opstats.Watch
		ctx, cancel := context.WithCancelCause(opstats.WithWatch(t.Context(), &watch))
		var cancelling sync.WaitGroup
		defer cancelling.Wait()
		cancelling.Go(func() { // Only a snapshot can show rows of a stage that never ends.
			defer cancel(fault.New(fault.Cancelled, "enough"))
			for deadline := time.Now().Add(time.Minute); watch.Progress().Stats.Total(opstats.EmittedRows) < 100_000; time.Sleep(time.Millisecond) {
				if time.Now().After(deadline) {
					t.Error("no progress was shown")
					return
				}
			}
		})
		r := db.staged(ctx, endlessJoin)
		r.wantFailure(t, fault.Cancelled, "enough")
		r.wantCoverage(t, stageCoverage{Responded: 3})
	})
	t.Run("time-out", func(t *testing.T) {
		r := db.staged(patience(t), "SET timeoutMs = 500;"+endlessJoin)
		r.wantFailure(t, fault.Timeout, "")
		r.wantCoverage(t, stageCoverage{Responded: 3})
	})
}

func TestLostServerIsReplacedBeforeTheFirstRow(t *testing.T) {
	for _, mode := range []string{"true", "false"} {
		t.Run("dead/streamed="+mode, func(t *testing.T) {
			c := new(cluster)
			db := c.open(t, nil)
			c.servers[1].kill()
			r := db.staged(patience(t), "SET streamStats = "+mode+";"+selfJoin)
			if r.wantRows(t, "[[900 8550]]"); r.NumServersQueried != 2 {
				t.Errorf("%d servers were queried", r.NumServersQueried)
			}
		})
	}
	t.Run("hung", func(t *testing.T) {
		hung := onFirst(func(stream grpc.ServerStream) tap {
			return tap{received: func(any) error { <-stream.Context().Done(); return stream.Context().Err() }}
		})
		hung.open(t, map[string]string{"spillway.server.silence.ms": "1000"}).staged(patience(t), selfJoin).wantRows(t, "[[900 8550]]")
	})
}

func TestLostServerFailsQueryThatHasGivenRows(t *testing.T) {
	for _, mode := range []string{"true", "false"} {
		t.Run("streamed="+mode, func(t *testing.T) {
			c := new(cluster)
			db := c.open(t, nil)
			db.Must("SET spoolQueryResults = false; SET streamStats = " + mode)
			r := db.Execute(patience(t), &db.Session, "SELECT a.i + b.i + c.i FROM t a, t b, t c")
			if r.Next(t.Context()) == nil {
				t.Fatal(r.Err())
			}
			c.servers[2].kill()
			for r.Next(t.Context()) != nil {
			}
			if fault.CodeOf(r.Err()) != fault.Unavailable || !strings.Contains(r.Err().Error(), "server-2") {
				t.Errorf("after %d rows: %v", r.Rows(), r.Err())
			}
		})
	}
}

func TestSlowClientHoldsServersBack(t *testing.T) {
	c := new(cluster)
	db := c.open(t, map[string]string{"spillway.server.silence.ms": "2000"})
	db.Must("SET spoolQueryResults = false; SET scratchLimit = 0; SET queryMemoryLimit = '30MB'")
	r := db.Execute(patience(t), &db.Session, "SELECT a.i + b.i + c.i FROM t a, t b, t c WHERE c.i < 15")
	expect.Eventually(t, "the servers have sent pages", func() bool { return r.Stats.Total(opstats.DeserializedBytes) > 2<<20 })
	time.Sleep(300 * time.Millisecond) // Unchecked, they would pass the broker's memory in this time.
	for r.Next(t.Context()) != nil {
	}
	if r.Err() != nil || r.Rows() != 900*900*15 {
		t.Errorf("%d rows: %v", r.Rows(), r.Err())
	}
}

func TestShuffleUnderTinyScratchLimitFails(t *testing.T) {
	db := new(cluster).open(t, map[string]string{"spillway.debug.spill.always": "true"})
	for _, mode := range []string{"true", "false"} {
		db.staged(patience(t), "SET scratchLimit = 5000; SET streamStats = "+mode+";"+selfJoin).wantFailure(t, fault.ResourceLimit, "scratchLimit")
	}
	db.staged(patience(t), "RESET scratchLimit;"+selfJoin).wantRows(t, "[[900 8550]]")
}

func TestQueryCannotLiftServersSpillSettings(t *testing.T) {
	const query = "SELECT count(*) FROM (SELECT i, count(*) FROM t GROUP BY i)"
	spoof := "SET dialect = 'pinot'; SET mseAggregationSpillMaxGroups = 2; SET mseAggregationSpillEnabled = true; SET scratchLimit = 1000000000;"
	for _, key := range []string{scratch.KeyEnabled, scratch.KeyQueryBytes, scratch.KeyProcessBytes} {
		spoof += fmt.Sprintf("SET %q = '1000000000';", key)
	}
	t.Run("gate", func(t *testing.T) {
		outcome := (&cluster{settings: map[string]string{scratch.KeyEnabled: "false"}}).open(t, nil).Must(spoof + query)
		if stats := outcome.Stats; stats.Total(opstats.SpilledBytes) > 0 || stats.Total(opstats.SpillSkipped) == 0 || outcome.Lines()[0] != "900" {
			t.Errorf("%v, after %d bytes were spilled", outcome.Lines(), stats.Total(opstats.SpilledBytes))
		}
	})
	t.Run("budget", func(t *testing.T) {
		db := (&cluster{settings: map[string]string{scratch.KeyQueryBytes: "100"}}).open(t, nil)
		db.staged(patience(t), spoof+query).wantFailure(t, fault.ResourceLimit, scratch.KeyQueryBytes)
	})
}

func TestCancelThatOvertakesItsSubmitHolds(t *testing.T) {
	var answer atomic.Pointer[wire.QueryResponse]
	c := &cluster{size: 1, intercept: func(int) []grpc.ServerOption {
		return []grpc.ServerOption{grpc.UnaryInterceptor(func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			submit, ok := request.(*wire.QueryRequest)
			if ok {
				_, _ = info.Server.(wire.WorkerServer).Cancel(ctx, &wire.CancelRequest{RequestId: submit.RequestId})
			}
			response, err := handle(ctx, request)
			if ok {
				answer.Store(response.(*wire.QueryResponse))
			}
			return response, err
		})}
	}}
	c.open(t, nil).staged(patience(t), "SET streamStats = false;"+endlessJoin).wantFailure(t, fault.Cancelled, "cancelled")
	if answer.Load().GetFailure() == nil {
		t.Error("the server accepted the query")
	}
}

func TestQueriesThatCompeteForServersAllFinish(t *testing.T) {
	var refusals atomic.Int64
	c := onFirst(func(grpc.ServerStream) tap {
		return tap{sending: func(message any) error {
			if m, ok := message.(*wire.ServerToBroker); ok && m.GetSubmitAck().GetBusy() {
				refusals.Add(1)
			}
			return nil
		}}
	})
	db := c.open(t, nil)
	all, err := c.servers[0].Governor.Admit(t.Context(), memory.Request{Floor: c.servers[0].Governor.Load().Pool})
	if err != nil {
		t.Fatal(err)
	}
	defer all.Close()
	var clients sync.WaitGroup
	for range 3 {
		clients.Go(func() {
			r := db.Execute(patience(t), new(session.Session), selfJoin)
			var got string
			for b := r.Next(t.Context()); b != nil; b = r.Next(t.Context()) {
				got = b.Cols[0].Value(0).String()
			}
			if got != "900" || r.Err() != nil {
				t.Errorf("got %s: %v", got, r.Err())
			}
		})
	}
	defer clients.Wait()
	expect.Eventually(t, "a full server refuses queries", func() bool { return refusals.Load() > 6 })
	expect.Eventually(t, "the others let go of each try", func() bool { return c.servers[1].Governor.Load().Admitted <= 3 })
	all.Close()
}

func TestOrderSurvivesSpreading(t *testing.T) {
	db := new(cluster).open(t, nil)
	db.Must("DELETE FROM t WHERE i % 7 = 0; UPDATE t SET k = -1 WHERE i = 899")
	for query, keep := range map[string]func(i int) bool{
		"SELECT i FROM t":                                   func(int) bool { return true },
		"SELECT i FROM t WHERE i < 700 LIMIT 9999":          func(i int) bool { return i < 700 },
		"SELECT i FROM t ORDER BY i::STRING::DOUBLE, s":     func(int) bool { return true },
		"SELECT i FROM t WHERE k <> 3 ORDER BY -i DESC":     func(i int) bool { return i%20 != 3 },
		"SELECT i FROM t ORDER BY lpad(i::STRING, 20, '0')": func(int) bool { return true },
	} {
		var want []string
		for i := range 900 {
			if i%7 != 0 && keep(i) {
				want = append(want, fmt.Sprint(i))
			}
		}
		if got := db.Must(query).Lines(); !slices.Equal(got, want) {
			t.Errorf("%s\ngave %v", query, got)
		}
	}
}

func TestEstimatesChooseTheExchanges(t *testing.T) {
	db := new(cluster).open(t, nil)
	db.Must("CREATE TABLE big AS SELECT i, i % 50 AS k, i * 7 % 100000 AS j FROM range(100000) r(i)")
	for query, want := range map[string]string{
		"SELECT k, sum(i) FROM big GROUP BY k":                                  "MergeAggregate, to the broker, PartialAggregate",
		"SELECT i, sum(k) FROM big GROUP BY i":                                  "to the broker, Aggregate, to servers",
		"SELECT k, median(i) FROM big GROUP BY k":                               "to the broker, Aggregate, to servers",
		"SELECT big.j, t.s FROM big JOIN t USING (i)":                           "to the broker, Join, to every server",
		"SELECT a.k, b.k FROM big a JOIN big b ON a.i = b.j":                    "to the broker, Join, to servers, to servers",
		"SELECT a.i, median(b.k) FROM big a JOIN big b ON a.i = b.j GROUP BY 1": "to the broker, Aggregate, Join, to servers, to servers",
		"SELECT rank() OVER (PARTITION BY k ORDER BY j) FROM big":               "to the broker, Window, to servers",
		"SELECT i FROM big ORDER BY j LIMIT 5":                                  "to the broker, Sort",
	} {
		var got []string
		db.Must(query).Stats.Walk(func(n *opstats.Node) {
			if n.Name == "Send" {
				route, _, _ := strings.Cut(n.Detail[strings.Index(n.Detail, "to "):], ";")
				got = append(got, route)
			} else if slices.Contains([]string{"AGGREGATE", "HASH_JOIN", "WINDOW"}, n.Type) || n.Name == "Sort" {
				got = append(got, n.Name)
			}
		})
		if strings.Join(got, ", ") != want {
			t.Errorf("%s\nruns as %q, want %s", query, got, want)
		}
	}
}

func TestJoinKeysReachScansInEarlierStages(t *testing.T) {
	db := new(cluster).open(t, nil)
	db.Must("CREATE TABLE big AS SELECT i, i % 900 AS k FROM range(90000) r(i)")
	r := db.staged(patience(t), "SELECT count(*), count(big.i) FROM t LEFT JOIN big ON t.i = big.k WHERE t.i < 3")
	r.wantRows(t, "[[300 300]]")
	for _, send := range r.StageStats.find("MAILBOX_SEND") {
		if send.EmittedRows > 300 {
			t.Errorf("stage %d sent %d rows", send.Stage, send.EmittedRows)
		}
	}
}

func TestPartialGroupsThatLeaveEarlyAreMerged(t *testing.T) {
	db := new(cluster).open(t, nil)
	db.Must("CREATE TABLE big AS SELECT i // 5 % 40000 AS k, i % 5 AS v FROM range(400000) r(i); SET queryMemoryLimit = '10MB'")
	r := db.staged(patience(t), "SELECT count(*), min(s), max(s), min(n), max(a) FROM (SELECT sum(v) s, count(*) n, avg(v) a FROM big GROUP BY k)")
	r.wantRows(t, "[[40000 20 20 10 2]]")
	aggregates := r.StageStats.find("AGGREGATE")
	if first := aggregates[len(aggregates)-1]; first.Operator != "PartialAggregate" || first.EmittedRows <= 40000 {
		t.Errorf("the first aggregation is %+v", *first)
	}
}

func TestQueryStartsOverWhileItsClientHasNoRow(t *testing.T) {
	c := new(cluster)
	db := c.open(t, nil)
	db.Must("SET maxResultSpoolingMem = 500000; SET maxSpilledResultSpoolingMem = 0")
	r := db.Execute(patience(t), &db.Session, "SELECT a.i + b.i + c.i FROM t a, t b, t c WHERE c.i % 90 = 0")
	first := r.Stats
	expect.Eventually(t, "rows are spooled", func() bool { return first.Children[0].Get(opstats.EmittedRows) > 10_000 })
	c.servers[2].kill()
	expect.Eventually(t, "the first run has ended", func() bool { return c.servers[0].Governor.Load().Admitted+c.servers[1].Governor.Load().Admitted == 0 })
	expect.Eventually(t, "the broker has given it up", func() bool { return db.Governor.Load().Promised < 4<<20 })
	var sum int64
	for b := r.Next(t.Context()); b != nil; b = r.Next(t.Context()) {
		for _, value := range vector.Values[int64](b.Cols[0].Flat()) {
			sum += value
		}
	}
	if r.Err() != nil || r.Stats == first || r.Rows() != 900*900*10 || sum != 900*900*(899*10+4050) {
		t.Errorf("%d rows that sum to %d: %v", r.Rows(), sum, r.Err())
	}
}
