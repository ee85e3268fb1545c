// Package listen opens the sockets of every protocol under the same rules: only
// loopback unless clients are authenticated or the operator insists, a bounded
// number of connections, and one TLS configuration.
package listen

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spillway-db/spillway/internal/config"
)

// Options are a listener's rules.
type Options struct {
	Public         bool // Addresses beyond loopback are allowed.
	MaxConnections int
	TLS            *tls.Config
}

// Listener accepts plain TCP connections, up to a limit.
type Listener struct {
	net.Listener

	// TLS is nil, or what the protocol must wrap every connection in.
	TLS *tls.Config

	// Refusal is sent to a connection past the limit, before it is closed. Set it before Accept.
	Refusal []byte

	limit                   int64
	open, refusing, refused atomic.Int64
}

// Resolve reads HOST:PORT or a bare port, which is on loopback, and refuses an address that o does not allow.
func (o Options) Resolve(address string) (*net.TCPAddr, error) {
	if _, err := config.ParseCount(address, 0, 65535); err == nil {
		address = "127.0.0.1:" + address
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err == nil && !resolved.IP.IsLoopback() && !o.Public {
		err = fmt.Errorf("%q is open to other machines, and no password is asked for; set up users (%sprincipals), or pass --allow-unauthenticated", address, config.BrokerAccessPrefix)
	}
	return resolved, err
}

// Open starts listening.
func Open(address string, o Options) (*Listener, error) {
	resolved, err := o.Resolve(address)
	if err != nil {
		return nil, err
	}
	socket, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, err
	}
	return &Listener{Listener: socket, TLS: o.TLS.Clone(), limit: int64(o.MaxConnections)}, nil
}

// Accept returns the next connection that is within the limit.
func (l *Listener) Accept() (net.Conn, error) {
	for {
		c, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if l.open.Add(1) <= l.limit {
			return &conn{TCPConn: c.(*net.TCPConn), leave: sync.OnceFunc(func() { l.open.Add(-1) })}, nil
		}
		l.open.Add(-1)
		l.refuse(c.(*net.TCPConn))
	}
}

// refuse lingers a moment, because closing with a request unread resets the connection and may lose the refusal.
func (l *Listener) refuse(c *net.TCPConn) {
	const linger, mostLingering = 250 * time.Millisecond, 64
	l.refused.Add(1)
	_ = c.SetDeadline(time.Now().Add(linger))
	_, _ = c.Write(l.Refusal)
	_ = c.CloseWrite()
	if l.refusing.Load() >= mostLingering {
		_ = c.Close()
		return
	}
	l.refusing.Add(1)
	go func() {
		defer l.refusing.Add(-1)
		defer c.Close()
		for unread, err := make([]byte, 1024), error(nil); err == nil; {
			_, err = c.Read(unread)
		}
	}()
}

// Connections returns how many connections are open, and how many have been refused.
func (l *Listener) Connections() (open, refused int64) { return l.open.Load(), l.refused.Load() }

type conn struct {
	*net.TCPConn
	leave func()
}

func (c *conn) Close() error {
	c.leave()
	return c.TCPConn.Close()
}

// LoadTLS reads the certificates that the settings name. It returns nil if they name none.
func LoadTLS(s config.Serving) (*tls.Config, error) {
	if s.TLSCertificate+s.TLSKey+s.TLSClientCA == "" {
		return nil, nil
	}
	if s.TLSCertificate == "" || s.TLSKey == "" {
		return nil, errors.New("TLS needs both spillway.tls.certificate and spillway.tls.key")
	}
	pair, err := tls.LoadX509KeyPair(s.TLSCertificate, s.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("cannot load spillway.tls.certificate and spillway.tls.key: %w", err)
	}
	c := &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	if s.TLSClientCA != "" {
		if c.ClientCAs, err = LoadAuthorities(s.TLSClientCA); err != nil {
			return nil, fmt.Errorf("spillway.tls.client.ca: %w", err)
		}
		c.ClientAuth = tls.RequireAndVerifyClientCert
	}
	return c, nil
}

// LoadAuthorities reads a PEM file of certificates to trust.
func LoadAuthorities(path string) (*x509.CertPool, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return pool, nil
}
