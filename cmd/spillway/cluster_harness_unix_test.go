//go:build unix

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/topology"
)

// patience is how long anything may take before it counts as a hang.
const patience = 2 * time.Minute

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) || t.Failed() {
			t.Fatal("never true: " + what)
		}
	}
}

// process is a node in a process of its own, which can be ended and started again.
type process struct {
	t       *testing.T
	id, dir string
	args    []string
	cmd     *exec.Cmd
	exited  chan struct{}

	mu        sync.Mutex
	log       []string
	addresses map[string]string // By protocol, and "etcd". Nil until it is ready.
}

// newProcess prepares a run of the command, which the end of the test kills. The node of that ID tells where it listens.
func newProcess(t *testing.T, id, dir string, args ...string) *process {
	p := &process{t: t, id: id, dir: dir, args: append(args, "--log-format=json")}
	t.Cleanup(func() {
		if p.cmd != nil {
			p.kill()
		}
		if t.Failed() {
			t.Logf("the end of the log of %s:\n%s", id, strings.Join(p.log[max(len(p.log)-15, 0):], "\n"))
		}
	})
	return p
}

func (p *process) launch() *process {
	p.t.Helper()
	cmd, exited := exec.Command("spillway", p.args...), make(chan struct{})
	stderr, err := cmd.StderrPipe()
	if err != nil || cmd.Start() != nil {
		p.t.Fatalf("%s did not start", p.id)
	}
	p.cmd, p.exited = cmd, exited
	go func() {
		defer close(exited)
		found := map[string]string{}
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			var line struct{ Msg, Node, Protocol, Address, Etcd string }
			_ = json.Unmarshal(lines.Bytes(), &line)
			p.mu.Lock()
			if line.Msg != "query" || bytes.Contains(lines.Bytes(), []byte(`"error"`)) {
				p.log = append(p.log, lines.Text())
			}
			if line.Msg == "listening" {
				found[line.Protocol] = line.Address
			} else if line.Msg == "ready" && line.Node == p.id {
				found["etcd"] = line.Etcd
				p.addresses = maps.Clone(found)
			}
			p.mu.Unlock()
		}
		_ = cmd.Wait()
		p.mu.Lock()
		p.addresses = nil
		p.mu.Unlock()
	}()
	return p
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) awaitReady() *process {
	p.t.Helper()
	eventually(p.t, p.id+" is ready", func() bool {
		if p.hasExited() {
			p.t.Fatalf("%s exited: %v", p.id, p.cmd.ProcessState)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.addresses != nil
	})
	return p
}

// address is empty while the process is not ready.
func (p *process) address(protocol string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.addresses[protocol]
}

func (p *process) url(protocol string) string { return "http://" + p.address(protocol) }

// logLine returns the first line of the log that holds part, if any does.
func (p *process) logLine(part string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, line := range p.log {
		if strings.Contains(line, part) {
			return line
		}
	}
	return ""
}

func (p *process) logged(part string) bool { return p.logLine(part) != "" }

func (p *process) signal(s syscall.Signal) { _ = p.cmd.Process.Signal(s) }

// kill is kill -9.
func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.exited
}

// stop is SIGTERM, which must end the process cleanly.
func (p *process) stop() {
	p.t.Helper()
	p.signal(syscall.SIGTERM)
	if eventually(p.t, p.id+" has stopped", p.hasExited); !p.cmd.ProcessState.Success() {
		p.t.Fatalf("%s ended with %v", p.id, p.cmd.ProcessState)
	}
}

// restart kills the process if it runs, and returns once its successor is ready.
func (p *process) restart() {
	p.t.Helper()
	p.kill()
	p.launch().awaitReady()
}

// files returns the paths, under a directory in the node's own, whose names end so.
func (p *process) files(dir, suffix string) (paths []string) {
	_ = filepath.WalkDir(filepath.Join(p.dir, dir), func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, suffix) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// testCluster is a controller, a broker and servers.
type testCluster struct {
	t                  *testing.T
	host, dir, etcd    string
	shared             []string // Flags of every node.
	controller, broker *process
	servers            []*process
}

// privateHost returns a loopback address that no other test uses, so that a port is still free at a restart.
func privateHost() string {
	host := fmt.Sprintf("127.%d.%d.%d", 1+rand.IntN(250), rand.IntN(256), 1+rand.IntN(250))
	l, err := net.Listen("tcp", host+":0")
	if err != nil {
		return "127.0.0.1" // Some systems have no other.
	}
	l.Close()
	return host
}

func newCluster(t *testing.T, args ...string) *testCluster {
	return &testCluster{t: t, host: privateHost(), dir: t.TempDir(), shared: args}
}

// startCluster gives every node args.
func startCluster(t *testing.T, servers int, args ...string) *testCluster {
	t.Helper()
	return newCluster(t, args...).start(servers)
}

func (c *testCluster) start(servers int) *testCluster {
	c.t.Helper()
	c.controller = c.node("controller", "controller").launch().awaitReady()
	if c.etcd == "" {
		c.etcd = c.controller.address("etcd")
		c.controller.args = append(c.controller.args, "--etcd-listen="+c.etcd)
	}
	for range servers {
		c.addServer()
	}
	c.broker = c.node("broker", "broker").launch().awaitReady()
	for _, s := range c.servers {
		s.awaitReady()
	}
	eventually(c.t, "the broker knows every node", func() bool { return len(c.nodes()) == servers+2 })
	return c
}

func (c *testCluster) addServer(args ...string) *process {
	c.servers = append(c.servers, c.node("server", fmt.Sprint("server-", len(c.servers)+1), args...).launch())
	return c.servers[len(c.servers)-1]
}

// node prepares a process.
func (c *testCluster) node(role, id string, args ...string) *process {
	anyPort, dir := c.host+":0", filepath.Join(c.dir, id)
	own := map[string][]string{
		"controller": {"--controller-http=" + anyPort},
		"broker":     {"--http=" + anyPort, "--pg=" + anyPort, "--flight=off"},
		"server":     {"--http=" + anyPort},
	}[role]
	if c.etcd == "" {
		own = append(own, "--etcd-listen="+anyPort)
	} else {
		own = append(own, "--etcd="+c.etcd)
	}
	common := []string{role, "--id=" + id, "--data-dir=" + dir, "--rpc=" + anyPort, "--memory=256MB", "--threads=2"}
	return newProcess(c.t, id, dir, slices.Concat(common, own, c.shared, args)...)
}

var testClient = &http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}

// send returns the body of a reply.
func send(method, url, body string) (status int, text string, err error) {
	if strings.HasPrefix(url, "http:///") {
		return 0, "", syscall.ECONNREFUSED
	}
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	reply, err := testClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer reply.Body.Close()
	all, err := io.ReadAll(reply.Body)
	return reply.StatusCode, string(all), err
}

// mustSend requires the status 200.
func mustSend(t *testing.T, method, url, body string) string {
	t.Helper()
	status, text, err := send(method, url, body)
	if err != nil || status != http.StatusOK {
		t.Fatalf("%s %s: %v, %d: %s", method, url, err, status, text)
	}
	return text
}

func getJSON[T any](t *testing.T, url string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(mustSend(t, "GET", url, "")), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func (c *testCluster) nodes() []topology.Node {
	c.t.Helper()
	return getJSON[struct{ Nodes []topology.Node }](c.t, c.broker.url("http")+"/cluster/nodes").Nodes
}

// brokerReply is the response to a statement.
type brokerReply struct {
	ResultTable struct {
		DataSchema json.RawMessage
		Rows       json.RawMessage
	}
	Exceptions []struct {
		ErrorCode int
		Message   string
	}
	BrokerID            string
	NumServersQueried   int
	StageStats          map[string]any
	StreamStatsCoverage any
}

func (r brokerReply) rows() string { return string(r.ResultTable.Rows) }

// ask runs a statement on a broker, in the standard dialect. The error is that of a broker that gave no whole reply.
func ask(url, sql string) (reply brokerReply, _ error) {
	body, _ := json.Marshal(map[string]string{"sql": sql, "queryOptions": "dialect=standard;timeoutMs=600000"})
	_, text, err := send("POST", url+"/query/sql", string(body))
	if err != nil {
		return reply, err
	}
	return reply, json.Unmarshal([]byte(text), &reply)
}

func mustAsk(t *testing.T, url, sql string) brokerReply {
	t.Helper()
	reply, err := ask(url, sql)
	if err != nil || len(reply.Exceptions) > 0 {
		t.Fatalf("%s: %v %v", sql, err, reply.Exceptions)
	}
	return reply
}

// query runs a statement that must succeed.
func (c *testCluster) query(sql string) brokerReply {
	c.t.Helper()
	return mustAsk(c.t, c.broker.url("http"), sql)
}

func (c *testCluster) wantRows(sql, want string) {
	c.t.Helper()
	if got := c.query(sql).rows(); got != want {
		c.t.Fatalf("%s: got %s, want %s", sql, got, want)
	}
}

// fill makes a table of the numbers from zero, in a column i and in so many segments. Eight would be merged.
func (c *testCluster) fill(table string, segments, rowsEach int) {
	c.t.Helper()
	c.query("CREATE TABLE " + table + " (i LONG)")
	for s := range segments {
		c.query(fmt.Sprintf("INSERT INTO %s FROM generate_series(%d, %d)", table, s*rowsEach, (s+1)*rowsEach-1))
	}
}
