//go:build unix

package main

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// served is a server in a process of its own.
type served struct {
	*exec.Cmd
	t         *testing.T
	log       *bufio.Scanner
	addresses map[string]string
}

var (
	anyPorts = []string{"--http=127.0.0.1:0", "--controller-http=127.0.0.1:0", "--pg=127.0.0.1:0", "--flight=127.0.0.1:0"}
	withAnn  = []string{"--set=pinot.broker.access.control.principals=ann", "--set=pinot.broker.access.control.principals.ann.password=secret"}
)

func startServer(t *testing.T, args ...string) *served {
	args = slices.Concat([]string{"serve", "--log-format=json", "--memory=128MB", "--spill-dir", t.TempDir()}, anyPorts, args)
	s := &served{Cmd: exec.CommandContext(t.Context(), "spillway", args...), t: t, addresses: map[string]string{}}
	stderr, err := s.StderrPipe()
	if err := errors.Join(err, s.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Wait() })
	s.log = bufio.NewScanner(stderr)
	s.await("ready")
	return s
}

// await returns the log's next line with that message.
func (s *served) await(message string) (line map[string]any) {
	s.t.Helper()
	for s.log.Scan() {
		if line = nil; json.Unmarshal(s.log.Bytes(), &line) != nil {
			s.t.Log(s.log.Text())
		}
		if line["msg"] == "listening" {
			s.addresses[line["protocol"].(string)] = line["address"].(string)
		}
		if line["msg"] == message {
			return line
		}
	}
	s.t.Fatalf("the log ended before %q", message)
	return nil
}

func (s *served) awaitMetric(line string) {
	s.t.Helper()
	var text []byte
	for deadline := time.Now().Add(30 * time.Second); !strings.Contains(string(text), "\n"+line+"\n"); time.Sleep(5 * time.Millisecond) {
		reply, err := http.Get("http://" + s.addresses["http"] + "/metrics")
		if err != nil || time.Now().After(deadline) {
			s.t.Fatalf("%v: no %s in %s", err, line, text)
		}
		text, _ = io.ReadAll(reply.Body)
		reply.Body.Close()
	}
}

// wantOutput runs the program, which must print part. It must succeed unless part is an error.
func wantOutput(t *testing.T, part string, args ...string) {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "spillway", args...).CombinedOutput()
	if !strings.Contains(string(out), part) || (err != nil) != strings.Contains(string(out), "error: ") {
		t.Errorf("%q: got %v and %s, want %q", args, err, out, part)
	}
}

const neverEnds = "SELECT count(*) FROM range(1000000000000) r(i) WHERE i % 7 = 8 + i % 2"

func TestServeLogsCountsAndStops(t *testing.T) {
	db := t.TempDir()
	s := startServer(t, "--db", db, "--set=spillway.shutdown.grace.ms=1500")
	connect := "--connect=" + s.addresses["http"]
	wantOutput(t, "a\n3\n", "query", connect, "SET integerDivision = true; CREATE TABLE t AS SELECT 7 / 2 a; FROM t")
	s.await("query")
	if line := s.await("query"); line["sql"] != "FROM t" || line["rows"] != 1.0 || line["protocol"] != "http" {
		t.Errorf("got %v", line)
	}
	wantOutput(t, "line 1, column 18", "shell", connect, "-c", "SELECT 1; SELECT nope")
	s.awaitMetric(`spillway_queries_total{code="710",protocol="http"} 1`)

	start := func(sql string, running int) (*exec.Cmd, *strings.Builder) {
		cmd, out := exec.CommandContext(t.Context(), "spillway", "query", connect, sql), new(strings.Builder)
		if cmd.Stdout, cmd.Stderr = out, out; cmd.Start() != nil {
			t.Fatal("the client did not start")
		}
		s.awaitMetric(fmt.Sprint("spillway_queries_running ", running))
		return cmd, out
	}
	interrupted, out := start(neverEnds, 1)
	if _ = interrupted.Process.Signal(os.Interrupt); interrupted.Wait() == nil || out.String() != "error: interrupted\n" {
		t.Errorf("got %q", out)
	}
	s.awaitMetric(`spillway_queries_total{code="503",protocol="http"} 1`)

	long, longOut := start(neverEnds, 1)
	short, shortOut := start(neverEnds+" OPTION(timeoutMs = 1000)", 2)
	if err := s.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if short.Wait() == nil || long.Wait() == nil || !strings.Contains(shortOut.String(), "timed out") || !strings.Contains(longOut.String(), "shutting down") {
		t.Errorf("within the grace period, got %q; past it, %q", shortOut, longOut)
	}
	if s.await("stopped"); s.Wait() != nil {
		t.Error(s.ProcessState)
	}
	wantOutput(t, "a\n3\n", "query", "--db", db, "FROM t")
}

func TestServeRefusesBadSettings(t *testing.T) {
	off := []string{"serve", "--http=off", "--controller-http=off", "--pg=off", "--flight=off"}
	wantOutput(t, "every protocol is off", off...)
	wantOutput(t, "needs both", append(off, "--set=spillway.tls.key=k")...)
	wantOutput(t, "password must be set", append(off, withAnn[0])...)
	wantOutput(t, "need --connect", "query", "--user=ann", "SELECT 1")
}

// selfSigned returns a PEM file with a key and a certificate for loopback.
func selfSigned(t *testing.T) string {
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	path := filepath.Join(t.TempDir(), "both.pem")
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := errors.Join(err, keyErr, os.WriteFile(path, text, 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestConnectWithTLSAndAPassword(t *testing.T) {
	ours, theirs := selfSigned(t), selfSigned(t)
	s := startServer(t, append(withAnn, "--set=spillway.tls.certificate="+ours, "--set=spillway.tls.key="+ours, "--set=spillway.tls.client.ca="+theirs)...)
	address := s.addresses["http"]
	t.Setenv("SPILLWAY_PASSWORD", "secret")
	trust, prove := "--tls-ca="+ours, "--tls-certificate="+theirs
	wantOutput(t, "a\n1\n", "query", "SELECT 1 a", "--connect=https://"+address, "--user=ann", trust, prove)
	wantOutput(t, "401 Unauthorized", "query", "SELECT 1 a", "--connect=https://ann:wrong@"+address, trust, prove)
	wantOutput(t, "error: cannot reach", "query", "SELECT 1 a", "--connect=https://ann@"+address, trust)
	wantOutput(t, "failed to verify certificate", "query", "SELECT 1 a", "--connect=https://ann@"+address, prove)
	wantOutput(t, "error: ", "query", "SELECT 1 a", "--connect=http://ann@"+address)
}

func TestPinotClientForNode(t *testing.T) {
	dir := filepath.Join("testdata", "node")
	_, noNode := exec.LookPath("node")
	if _, err := os.Stat(filepath.Join(dir, "node_modules", "pinot-client")); err != nil || noNode != nil {
		t.Skip("it needs Node.js, and 'npm ci' in cmd/spillway/testdata/node")
	}
	s := startServer(t, withAnn...)
	wantOutput(t, "", "query", "--connect=ann:secret@"+s.addresses["http"], "CREATE TABLE hits AS FROM range(10) r(i)")
	out, err := exec.CommandContext(t.Context(), "node", filepath.Join(dir, "client.js"), s.addresses["http"], s.addresses["controller-http"], "Basic YW5uOnNlY3JldA==").CombinedOutput()
	const each = `{"dataSchema":{"columnNames":["odd","EXPR$1"],"columnDataTypes":["LONG","LONG"]},"rows":[[0,20],[1,25]]}` + "\nCODE 710\n"
	if err != nil || string(out) != each+each+"401\n" {
		t.Errorf("%v: %s", err, out)
	}
}
