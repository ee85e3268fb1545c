//go:build unix

package main

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/spillway-db/spillway/internal/topology"
)

// startEtcd runs the etcd that is installed, and returns its address.
func startEtcd(t *testing.T, host string) string {
	if _, err := exec.LookPath("etcd"); err != nil {
		t.Skip("etcd is not installed (Debian's package is etcd-server)")
	}
	var urls []string
	var held []io.Closer
	for range 2 {
		l, err := net.Listen("tcp", host+":0")
		if err != nil {
			t.Fatal(err)
		}
		urls, held = append(urls, "http://"+l.Addr().String()), append(held, l)
	}
	for _, l := range held {
		l.Close()
	}
	ctx, stop := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, "etcd", "--data-dir", t.TempDir(), "--listen-client-urls", urls[0], "--advertise-client-urls", urls[0], "--listen-peer-urls", urls[1],
		"--initial-advertise-peer-urls", urls[1], "--initial-cluster", "default="+urls[1], "--heartbeat-interval", "20", "--election-timeout", "100")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { stop(); _ = cmd.Wait() })
	return strings.TrimPrefix(urls[0], "http://")
}

func TestTwoControllersOnExternalEtcdAndS3(t *testing.T) {
	t.Parallel()
	objects := s3mem.New()
	if err := objects.CreateBucket("bucket"); err != nil {
		t.Fatal(err)
	}
	s3 := httptest.NewServer(gofakes3.New(objects).Server())
	t.Cleanup(s3.Close)
	c := newCluster(t, "--deep-store=s3://bucket/deep", "--set=spillway.cluster.lease.ms=2000", "--set=spillway.files.allow=s3://bucket",
		"--set=spillway.s3.endpoint="+s3.URL, "--set=spillway.s3.region=test", "--set=spillway.s3.access.key=key", "--set=spillway.s3.secret.key=secret")
	c.etcd = startEtcd(t, c.host)
	c.start(1)
	awaitLeader := func(id string) {
		eventually(t, id+" leads", func() bool {
			return slices.ContainsFunc(c.nodes(), func(n topology.Node) bool { return n.Leader && n.ID == id })
		})
	}
	awaitLeader("controller")
	second := c.node("controller", "second", "--memory=128MB").launch()
	c.fill("t", 4, 1000)
	second.awaitReady()
	c.controller.kill()
	c.controller = second
	c.query("DELETE FROM t WHERE i % 2 = 1")
	awaitLeader("second")
	c.addServer()
	c.awaitCopies("t", map[string]int{"server-1": 2, "server-2": 2})
	c.wantRows("SELECT count(*), sum(i)::LONG FROM t", "[[2000,3998000]]")
	if stored, err := objects.ListBucket("bucket", nil, gofakes3.ListBucketPage{}); err != nil || len(stored.Contents) < 4 {
		t.Errorf("the bucket holds %v: %v", stored, err)
	}
	if r, _ := ask(c.broker.url("http"), "FROM 's3://bucket/deep/**/*.parquet'"); len(r.Exceptions) != 1 || r.Exceptions[0].ErrorCode != 180 {
		t.Errorf("SQL from the network named the deep store, and got %v", r.Exceptions)
	}
}

// nodeCertificate returns the flags of a certificate for host that is its own authority.
func nodeCertificate(t *testing.T, host string) (flags []string, trusted *x509.CertPool) {
	private, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.ParseIP(host)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	dir, text := t.TempDir(), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	for name, content := range map[string][]byte{"certificate": text, "ca": text, "key": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})} {
		path := filepath.Join(dir, name)
		flags, err = append(flags, "--set=spillway.cluster.tls."+name+"="+path), errors.Join(err, os.WriteFile(path, content, 0o600))
	}
	if err := errors.Join(err, keyErr); err != nil {
		t.Fatal(err)
	}
	trusted = x509.NewCertPool()
	trusted.AppendCertsFromPEM(text)
	return flags, trusted
}

func TestNodesProveWhoTheyAre(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	var trusted *x509.CertPool
	c.shared, trusted = nodeCertificate(t, c.host)
	c.start(2).fill("t", 2, 10_000)
	c.awaitCopies("t", map[string]int{"server-1": 1, "server-2": 1})
	if r := c.query("SELECT count(*) FROM t a JOIN t b ON a.i = b.i + 1"); r.rows() != "[[19999]]" || r.NumServersQueried != 2 {
		t.Errorf("got %s from %d servers", r.rows(), r.NumServersQueried)
	}
	sockets := []string{c.etcd}
	for _, n := range c.nodes() {
		sockets = append(sockets, n.RPC)
	}
	for _, address := range sockets {
		conn, err := tls.Dial("tcp", address, &tls.Config{RootCAs: trusted, NextProtos: []string{"h2"}, MaxVersion: tls.VersionTLS12})
		if err == nil {
			conn.Close()
		}
		if err == nil || !strings.Contains(err.Error(), "remote error: tls") {
			t.Errorf("%s answered a client without a certificate with %v", address, err)
		}
	}
	misnamed := c.node("server", "misnamed", "--advertise=localhost").launch()
	if eventually(t, "it is refused", misnamed.hasExited); !misnamed.logged("name the host localhost") {
		t.Error("a certificate for another host was taken")
	}
}
