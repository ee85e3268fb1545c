//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/topology"
)

// statTotal adds up one counter over a tree of stats.
func statTotal(tree map[string]any, key string) float64 {
	total, _ := tree[key].(float64)
	children, _ := tree["children"].([]any)
	for _, child := range children {
		total += statTotal(child.(map[string]any), key)
	}
	return total
}

// awaitCopies waits until each server is assigned so many segments of a table, and has copies of just those.
func (c *testCluster) awaitCopies(table string, want map[string]int) {
	c.t.Helper()
	eventually(c.t, fmt.Sprint("the copies are ", want), func() bool {
		url := c.controller.url("controller-http") + "/segments/" + table + "/servers"
		assigned := getJSON[[]struct{ ServerToSegmentsMap map[string][]string }](c.t, url)[0].ServerToSegmentsMap
		for _, s := range c.servers {
			var copies []string
			for _, path := range s.files("segments", ".parquet") {
				copies = append(copies, strings.TrimSuffix(filepath.Base(path), ".parquet"))
			}
			if slices.Sort(assigned[s.id]); !s.hasExited() && !slices.Equal(copies, assigned[s.id]) {
				return false
			}
		}
		return maps.EqualFunc(assigned, want, func(names []string, count int) bool { return len(names) == count })
	})
}

func TestTwoServersSpill(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2)
	c.query("CREATE TABLE a (col1 STRING, col2 STRING, col3 INT)")
	for s := range 4 {
		c.query(fmt.Sprintf("INSERT INTO a SELECT 'k' || i %% 20, 'v' || i %% 7, i FROM generate_series(%d, %d) g(i)", 5000*s, 5000*s+4999))
	}
	c.awaitCopies("a", map[string]int{"server-1": 2, "server-2": 2})
	const force = "SET mseAggregationSpillMaxGroups = 2; SET mseAggregationSpillPartitions = 8; "
	sums := "SELECT col1, SUM(col3), AVG(col3) FROM a GROUP BY col1 ORDER BY col1"
	for sql, first := range map[string]string{
		sums: `[["k0",9990000,9990.0],["k1",9991000,9991.0],["k10",`,
		"SELECT col1, DISTINCTCOUNT(col2) FROM a GROUP BY col1 ORDER BY col1": `[["k0",7],["k1",7],["k10",7],`,
	} {
		plain, spilled := c.query(sql), c.query(force+sql)
		if !strings.HasPrefix(plain.rows(), first) || spilled.rows() != plain.rows() || string(spilled.ResultTable.DataSchema) != string(plain.ResultTable.DataSchema) {
			t.Errorf("%s gave %s, and with spill %s", sql, plain.rows(), spilled.rows())
		}
		if spilled.NumServersQueried != 2 || spilled.StreamStatsCoverage == nil {
			t.Errorf("%s ran on %d servers, with the coverage %v", sql, spilled.NumServersQueried, spilled.StreamStatsCoverage)
		}
		for _, key := range []string{"spillCount", "spilledRows", "spilledBytes"} {
			if statTotal(plain.StageStats, key) != 0 || statTotal(spilled.StageStats, key) <= 0 {
				t.Errorf("%s: %s is %v, and with spill %v", sql, key, statTotal(plain.StageStats, key), statTotal(spilled.StageStats, key))
			}
		}
	}
	for _, s := range c.servers {
		if len(s.files("spill", "lock")) == 0 {
			t.Errorf("%s never used its spill directory", s.id)
		}
		eventually(t, "no spill file is left", func() bool { return len(s.files("spill", ".spill")) == 0 })
	}

	want := c.query(sums).rows()
	restartWithPinotsDefaults := func(nodes ...*process) {
		for _, p := range nodes {
			p.stop()
			p.args = append(p.args, "--config=../../docs/pinot-defaults.properties")
			if p.launch().awaitReady().logged("no effect") {
				t.Errorf("%s ignores a setting", p.id)
			}
		}
	}
	restartWithPinotsDefaults(c.broker)
	if r := c.query(force + sums); r.rows() != want || statTotal(r.StageStats, "spillCount") == 0 || r.StreamStatsCoverage != nil {
		t.Errorf("the gate is each server's own, and stats are not streamed, yet got %+v", r)
	}
	restartWithPinotsDefaults(c.servers...)
	if r := c.query(force + sums); r.rows() != want || statTotal(r.StageStats, "spillCount") != 0 {
		t.Errorf("with every gate shut, got %+v", r)
	}
}

func TestServersJoinAndAreLost(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, "--set=spillway.cluster.replication=2", "--set=spillway.cluster.reassign.ms=0", "--set=spillway.cluster.lease.ms=2000")
	c.fill("t", 6, 1000)
	const sum, want = "SELECT count(*), sum(i)::LONG FROM t", "[[6000,17997000]]"
	c.awaitCopies("t", map[string]int{"server-1": 6, "server-2": 6})
	c.addServer().awaitReady()
	c.awaitCopies("t", map[string]int{"server-1": 4, "server-2": 4, "server-3": 4})
	c.wantRows(sum, want)

	twin := c.node("server", "twin", "--id=server-1").launch()
	intruder := c.node("server", "intruder", "--data-dir="+c.servers[0].dir).launch()
	for p, part := range map[*process]string{twin: "another live node has that ID", intruder: "in use by another process"} {
		if eventually(t, "it is refused", p.hasExited); p.cmd.ProcessState.ExitCode() != 1 || !p.logged(part) {
			t.Errorf("%s was not refused with %q", p.id, part)
		}
	}

	c.servers[1].kill()
	c.wantRows(sum, want)
	c.awaitCopies("t", map[string]int{"server-1": 6, "server-3": 6})
	controller := c.controller.url("controller-http")
	mustSend(t, "PUT", controller+"/tables/t", `{"tableName":"t","tableType":"OFFLINE","segmentsConfig":{"replication":"1"}}`)
	c.awaitCopies("t", map[string]int{"server-1": 3, "server-3": 3})
	c.wantRows(sum, want)

	_, port, _ := strings.Cut(c.broker.address("http"), ":")
	name := fmt.Sprintf("Broker_%s_%s", c.host, port)
	for route, part := range map[string]string{
		"/v2/brokers/tables?state=ONLINE": fmt.Sprintf(`{"t":[{"instanceName":%q,"host":%q,"port":%s,"grpcPort":-1}]}`, name, c.host, port),
		"/instances":                      `["` + name + `","controller","server-1","server-3"]`,
		"/instances/controller":           `"leader":true`,
		"/cluster/tables/t?offset=5":      `"replication":1,`,
		"/sql?sql=SELECT+max(i)+FROM+t":   `"rows":[[5999]]`,
	} {
		if got := mustSend(t, "GET", controller+route, ""); !strings.Contains(got, part) {
			t.Errorf("%s gave %s, want %s", route, got, part)
		}
	}
	server := c.servers[0].url("http")
	mustSend(t, "GET", server+"/health/readiness", "")
	mustSend(t, "GET", server+"/metrics", "")
	if status, _, _ := send("POST", server+"/query/sql", `{"sql":"SELECT 1"}`); status != http.StatusNotFound {
		t.Errorf("a server answered a query with %d", status)
	}
	c.broker.stop()
	eventually(t, "discovery has no broker", func() bool { return mustSend(t, "GET", controller+"/v2/brokers/tables/t", "") == "[]\n" })
}

func TestQueriesOutliveTheControllerButNotTheirBroker(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, "--set=spillway.cluster.lease.ms=1000")
	c.fill("t", 4, 50_000)
	c.awaitCopies("t", map[string]int{"server-1": 2, "server-2": 2})
	c.controller.kill()
	if r, err := ask(c.broker.url("http"), "INSERT INTO t VALUES (-1)"); err != nil || !strings.Contains(fmt.Sprint(r.Exceptions), "unreachable") {
		t.Errorf("a write without etcd gave %v and %v", err, r.Exceptions)
	}
	eventually(t, "the broker knows that it is cut off", func() bool {
		return !getJSON[struct{ Reachable bool }](t, c.broker.url("http")+"/cluster/nodes").Reachable
	})
	if r := c.query("SELECT count(*), max(i % 1000) FROM t"); r.rows() != "[[200000,999]]" || r.NumServersQueried != 2 {
		t.Errorf("without etcd, got %s from %d servers", r.rows(), r.NumServersQueried)
	}
	c.controller.restart()
	c.query("INSERT INTO t VALUES (-2)")
	c.wantRows("SELECT i FROM t WHERE i < 0", "[[-2]]")

	busy := func() (count int) {
		for _, s := range c.servers {
			if !strings.Contains(mustSend(t, "GET", s.url("http")+"/metrics", ""), "\nspillway_admission_grants 0\n") {
				count++
			}
		}
		return count
	}
	eventually(t, "the servers are idle", func() bool { return busy() == 0 })
	const endless = "SELECT count(*) FROM t a, t b WHERE (a.i * b.i) % 7 = 8 + a.i % 2"
	ended := make(chan brokerReply, 1)
	begin := func() {
		reply, _ := ask(c.broker.url("http"), endless)
		ended <- reply
	}
	go begin()
	controller := c.controller.url("controller-http")
	eventually(t, "the controller cancels the broker's query", func() bool {
		for id, text := range getJSON[map[string]map[string]string](t, controller+"/queries")["broker"] {
			return text == endless && mustSend(t, "DELETE", controller+"/query/broker/"+id, "") != ""
		}
		return false
	})
	if r := <-ended; len(r.Exceptions) != 1 || r.Exceptions[0].ErrorCode != 503 || r.BrokerID != "broker" {
		t.Errorf("the cancelled query gave %+v", r)
	}
	eventually(t, "the servers are idle", func() bool { return busy() == 0 })
	go begin()
	eventually(t, "the servers work", func() bool { return busy() == 2 })
	c.broker.kill()
	eventually(t, "the servers have freed the query", func() bool { return busy() == 0 })
}

func TestTheLeaderExpiresSegments(t *testing.T) {
	t.Parallel()
	const often = "--set=controller.retention.frequencyPeriod=50ms"
	c := startCluster(t, 1, often)
	alone := newProcess(t, "", "", slices.Concat([]string{"serve", "--memory=128MB", "--spill-dir", t.TempDir(), often}, anyPorts)...).launch().awaitReady()
	for controller, broker := range map[*process]*process{c.controller: c.broker, alone: alone} {
		mustSend(t, "POST", controller.url("controller-http")+"/schemas", `{"schemaName":"t","dateTimeFieldSpecs":[{"name":"ms","dataType":"LONG","format":"EPOCH","granularity":"1:DAYS"}]}`)
		mustSend(t, "POST", controller.url("controller-http")+"/tables", `{"tableName":"t","tableType":"OFFLINE","segmentsConfig":{"timeColumnName":"ms","retentionTimeUnit":"DAYS","retentionTimeValue":"3"}}`)
		now := time.Now()
		for _, at := range []time.Time{now, now.AddDate(0, 0, -4)} {
			mustAsk(t, broker.url("http"), fmt.Sprintf("INSERT INTO t VALUES (%d)", at.UnixMilli()))
		}
		eventually(t, "only the young row is left", func() bool {
			return mustAsk(t, broker.url("http"), "FROM t").rows() == fmt.Sprintf("[[%d]]", now.UnixMilli())
		})
	}
}

func TestClusterCommand(t *testing.T) {
	t.Parallel()
	dir, anyPort := t.TempDir(), privateHost()+":0"
	p := newProcess(t, "cluster", dir, "cluster", "--servers=2", "--dir", dir, "--threads=1", "--set=spillway.cluster.replication=2",
		"--http", anyPort, "--controller-http", anyPort, "--etcd-listen", anyPort, "--pg=off", "--flight=off")
	c := &testCluster{t: t, broker: p.launch().awaitReady()}
	c.fill("t", 2, 10)
	nodes := c.nodes()
	var memory int64
	for _, n := range nodes {
		memory += n.MemoryLimit
		if n.Threads != 1 || n.SpillLimit != nodes[0].SpillLimit || n.Role == topology.Controller && n.MemoryLimit <= nodes[0].MemoryLimit {
			t.Errorf("got %+v", n)
		}
	}
	if whole := config.Default().Memory; len(nodes) != 4 || memory > whole || memory < whole-4 {
		t.Errorf("%d nodes have %d bytes of %d", len(nodes), memory, whole)
	}
	eventually(t, "the setting is inherited", func() bool {
		return strings.Count(mustSend(t, "GET", p.url("http")+"/cluster/tables/t", ""), `"server-`) == 4
	})

	var started struct{ PID int }
	if err := json.Unmarshal([]byte(p.logLine(`"child":"server-1"`)), &started); err != nil || started.PID <= 0 || syscall.Kill(started.PID, syscall.SIGKILL) != nil {
		t.Fatalf("cannot kill the child %d: %v", started.PID, err)
	}
	eventually(t, "the server is started again", func() bool {
		return slices.ContainsFunc(c.nodes(), func(n topology.Node) bool { return n.ID == "server-1" && n.StartedMs > nodes[0].StartedMs })
	})
	wantOutput(t, "in use by another cluster", p.args...)
	p.kill() // It returns once the log ends, which it does with the last child.
	p.launch().awaitReady()
	c.wantRows("SELECT count(*) FROM t", "[[20]]")
	p.stop()
	if _, err := os.Stat(filepath.Join(dir, "deep-store")); err != nil {
		t.Error(err)
	}
}

func TestRolesRefuseBadFlags(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	controller := []string{"controller", "--data-dir", dir, "--controller-http=off", "--etcd-listen=127.0.0.1:0"}
	cluster := slices.Concat([]string{"cluster", "--dir", dir}, anyPorts)
	for part, args := range map[string][]string{
		"the least is 160MB":            append(controller, "--memory=128MB"),
		"--rpc 0.0.0.0:0 is beyond":     append(controller, "--rpc=0.0.0.0:0"),
		"--etcd-listen :0 is beyond":    append(controller, "--etcd-listen=:0"),
		"needs all of":                  append(controller, "--set=spillway.cluster.tls.ca=ca.pem"),
		"--id takes":                    append(controller, "--id=a/b"),
		"takes no --db":                 append(controller, "--db", dir),
		"--servers must be from 1":      slices.Concat(cluster, []string{"--servers=0"}),
		"--etcd-listen 0.0.0.0:0 is be": slices.Concat(cluster, []string{"--etcd-listen=0.0.0.0:0", "--memory=256MB"}),
	} {
		wantOutput(t, part, args...)
	}
}
