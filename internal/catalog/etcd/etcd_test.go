package etcd_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"math/big"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/catalog/etcd"
	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/catalog/kv/kvtest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func start(t *testing.T, cfg etcd.ServerConfig) *etcd.Server {
	s := must(etcd.Start(cfg))
	t.Cleanup(func() { s.Close() })
	return s
}

func dial(t *testing.T, cfg etcd.Config) kv.Store {
	s := must(etcd.Dial(cfg))
	t.Cleanup(func() { s.Close() })
	return s
}

func TestEmbedded(t *testing.T) {
	t.Parallel()
	server := start(t, etcd.ServerConfig{Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	inProcess := server.Store("a/")
	t.Cleanup(func() { inProcess.Close() })
	for name, s := range map[string]kv.Store{"in process": inProcess, "socket": dial(t, etcd.Config{Endpoints: []string{server.Addr()}, Prefix: "b/", Timeout: time.Minute})} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			kvtest.Run(t, s)
		})
	}
}

func freeAddress() string {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	return l.Addr().String()
}

func TestExternal(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("etcd"); err != nil {
		t.Skip("etcd is not installed (Debian's package is etcd-server)")
	}
	client, peer := freeAddress(), "http://"+freeAddress()
	cmd := exec.Command("etcd", "--data-dir", t.TempDir(), "--listen-client-urls", "http://"+client, "--advertise-client-urls", "http://"+client,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer, "--heartbeat-interval", "20", "--election-timeout", "100")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	kvtest.Run(t, dial(t, etcd.Config{Endpoints: []string{client}, Timeout: time.Minute}))
}

func TestOutage(t *testing.T) {
	t.Parallel()
	cfg := etcd.ServerConfig{Dir: t.TempDir(), Listen: freeAddress()}
	server := must(etcd.Start(cfg))
	if _, err := etcd.Start(etcd.ServerConfig{Dir: cfg.Dir}); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("a second server on the directory: %v", err)
	}
	s := dial(t, etcd.Config{Endpoints: []string{cfg.Listen}, Timeout: time.Minute})
	lease := must(s.Grant(t.Context(), time.Minute))
	next := kvtest.Watch(t, s, "")
	next()
	server.Close()

	hasty := dial(t, etcd.Config{Endpoints: []string{cfg.Listen}, Timeout: 50 * time.Millisecond})
	_, swapErr := hasty.Swap(kv.Op{Key: "lost", Value: []byte("1")})
	_, getErr := hasty.Get(t.Context(), "k")
	for _, err := range []error{swapErr, getErr, hasty.Renew(t.Context(), lease)} {
		if !errors.Is(err, kv.ErrUnreachable) || !strings.Contains(err.Error(), cfg.Listen) {
			t.Errorf("while etcd is down: %v", err)
		}
	}

	start(t, cfg)
	if err := s.Renew(t.Context(), lease); err != nil {
		t.Errorf("after the restart: %v", err)
	}
	revision := kvtest.Swap(t, s, nil, kv.Op{Key: "k", Value: []byte("1")})
	u := next()
	for len(u.Entries) == 0 {
		u = next()
	}
	if len(u.Entries) != 1 || u.Entries[0].Revision != revision {
		t.Errorf("the watch went on with %v", u)
	}
}

// selfSigned writes a certificate that is its own authority.
func selfSigned(t *testing.T) (certFile, keyFile string) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	write := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "pem")
		must(0, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	return write("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))), write("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)))
}

func TestMutualTLS(t *testing.T) {
	t.Parallel()
	certFile, keyFile := selfSigned(t)
	server := start(t, etcd.ServerConfig{Dir: t.TempDir(), Listen: "127.0.0.1:0", CertFile: certFile, KeyFile: keyFile, CAFile: certFile})
	own, stranger := must(tls.LoadX509KeyPair(certFile, keyFile)), must(tls.LoadX509KeyPair(selfSigned(t)))
	roots := x509.NewCertPool()
	roots.AddCert(own.Leaf)
	at := []string{server.Addr()}
	distrustful := dial(t, etcd.Config{Endpoints: at, Timeout: 100 * time.Millisecond, TLS: &tls.Config{RootCAs: x509.NewCertPool()}})
	for deadline := time.Now().Add(time.Minute); ; {
		if _, err := distrustful.List(""); err != nil && strings.Contains(err.Error(), "unknown authority") {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("the error does not say that the certificate was refused: %v", err)
		}
	}
	kvtest.Swap(t, dial(t, etcd.Config{Endpoints: at, Timeout: time.Minute, TLS: &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{own}}}), nil, kv.Op{Key: "k", Value: []byte("1")})
	for name, config := range map[string]*tls.Config{"plain text": nil, "no certificate": {RootCAs: roots}, "another authority": {RootCAs: roots, Certificates: []tls.Certificate{stranger}}} {
		if _, err := dial(t, etcd.Config{Endpoints: at, Timeout: 300 * time.Millisecond, TLS: config}).List(""); err == nil {
			t.Errorf("a client with %s was served", name)
		}
	}
}
