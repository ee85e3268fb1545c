// Package remotetest starts a front end on loopback, over an engine that is checked for leaks.
package remotetest

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"maps"
	"math/big"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/frontend/listen"
	"github.com/spillway-db/spillway/internal/frontend/remote"
	"github.com/spillway-db/spillway/internal/sqltest"
)

// Endless is a query that gives no row until it is stopped.
const Endless = "SELECT sum(i % 7) FROM range(1000000000000000) t(i)"

const tables = `CREATE TABLE fruit (id INT NOT NULL, name STRING DEFAULT 'none', price DECIMAL(6,2));
	INSERT INTO fruit VALUES (1, 'apple', 1.5), (2, 'pear', NULL), (3, 'fig', 12.25);
	CREATE TABLE secret (pin LONG); CREATE VIEW cheap AS SELECT name FROM fruit WHERE price < 2`

// Options say how to serve.
type Options struct {
	Users    bool // There are admin, who may do anything, and reader, who may read fruit. A password is the name and "-pw".
	TLS      bool
	Settings map[string]string
}

// A FrontEnd speaks one protocol.
type FrontEnd interface {
	Serve(*listen.Listener) error
	Shutdown(context.Context) error
}

// Server has the tables fruit and secret, and the view cheap.
type Server struct {
	*sqltest.DB
	Host     *remote.Host
	Address  string
	Trust    *tls.Config         // For clients, if there is TLS.
	Shutdown func(time.Duration) // Allows running work that long.

	t testing.TB
}

// Start serves until the test ends.
func Start(t testing.TB, o Options, start func(*remote.Host, *tls.Config) FrontEnd) *Server {
	t.Helper()
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	settings := map[string]string{}
	if maps.Copy(settings, o.Settings); o.Users {
		for key, value := range map[string]string{
			"": "admin,reader", ".admin.password": "admin-pw",
			".reader.password": "reader-pw", ".reader.tables": "fruit", ".reader.permissions": "READ",
		} {
			settings[config.BrokerAccessPrefix+"principals"+key] = value
		}
	}
	cfg := config.Default()
	cfg.Memory = 256e6
	for key, value := range settings {
		must(cfg.Set(key, value))
	}
	users, _, err := auth.Load(cfg.Serving)
	must(err)
	s := &Server{DB: sqltest.Start(t, sqltest.Setup{Memory: cfg.Memory, Shared: true, Settings: settings, SQL: tables}), t: t}
	s.Host = remote.NewHost(cfg, s.Broker, users)
	rules := listen.Options{MaxConnections: cfg.MaxConnections()}
	if o.TLS {
		rules.TLS, s.Trust, err = selfSigned()
		must(err)
	}
	l, err := listen.Open("127.0.0.1:0", rules)
	must(err)
	s.Address = l.Addr().String()
	front := start(s.Host, l.TLS)
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := front.Serve(l); err != nil {
			t.Error(err)
		}
	})
	s.Shutdown = func(grace time.Duration) {
		ctx, cancel := context.WithTimeout(context.Background(), grace)
		defer cancel()
		if err := front.Shutdown(ctx); err != nil {
			t.Error(err)
		}
		serving.Wait()
	}
	t.Cleanup(func() {
		s.Shutdown(time.Second)
		if s.CheckIdle(); s.Host.Used() != 0 {
			t.Errorf("%d bytes of the clients' budget are still taken", s.Host.Used())
		}
	})
	return s
}

// AwaitRunning returns once that many statements are running.
func (s *Server) AwaitRunning(count int) {
	for deadline := time.Now().Add(5 * time.Second); s.RunningCount() != count; time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Errorf("%d statements are running, want %d", s.RunningCount(), count)
			return
		}
	}
}

func selfSigned() (server, client *tls.Config, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, nil, err
	}
	certificate, err := x509.ParseCertificate(encoded)
	if err != nil {
		return nil, nil, err
	}
	client = &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1"}
	client.RootCAs.AddCert(certificate)
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{encoded}, PrivateKey: key}}}, client, nil
}
