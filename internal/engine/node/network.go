package node

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/frontend/listen"
)

const tlsKeys = "spillway.cluster.tls.certificate, spillway.cluster.tls.key and spillway.cluster.tls.ca"

// loadTLS returns the configuration of both ends of every connection between nodes, or nil if the settings name none.
func loadTLS(s config.Node) (*tls.Config, error) {
	if s.TLSCertificate+s.TLSKey+s.TLSAuthority == "" {
		return nil, nil
	}
	if s.TLSCertificate == "" || s.TLSKey == "" || s.TLSAuthority == "" {
		return nil, errors.New("TLS between nodes needs all of " + tlsKeys)
	}
	pair, err := tls.LoadX509KeyPair(s.TLSCertificate, s.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("cannot load spillway.cluster.tls.certificate and spillway.cluster.tls.key: %w", err)
	}
	trusted, err := listen.LoadAuthorities(s.TLSAuthority)
	if err != nil {
		return nil, fmt.Errorf("spillway.cluster.tls.ca: %w", err)
	}
	return &tls.Config{
		Certificates: []tls.Certificate{pair}, RootCAs: trusted, ClientCAs: trusted,
		ClientAuth: tls.RequireAndVerifyClientCert, MinVersion: tls.VersionTLS12,
	}, nil
}

// checkCertificate refuses at the start what every other node would refuse later.
func checkCertificate(c *tls.Config, host string) error {
	chain, between := c.Certificates[0], x509.NewCertPool()
	for _, raw := range chain.Certificate[1:] {
		if certificate, err := x509.ParseCertificate(raw); err == nil {
			between.AddCert(certificate)
		}
	}
	for _, usage := range []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth} {
		if _, err := chain.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: c.RootCAs, Intermediates: between, KeyUsages: []x509.ExtKeyUsage{usage}}); err != nil {
			return fmt.Errorf("spillway.cluster.tls.certificate must be signed by spillway.cluster.tls.ca, for both servers and clients, and name the host %s (--advertise): %w", host, err)
		}
	}
	return nil
}

// isLoopback goes by the name alone, because what another name stands for can change.
func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func isUnspecified(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }

// checkHost refuses a host that plain traffic must not go to.
func checkHost(flag, value, host string, secured bool) error {
	if secured || isLoopback(host) {
		return nil
	}
	return fmt.Errorf("--%s %s is beyond loopback, where traffic between nodes needs TLS; set %s", flag, value, tlsKeys)
}

// parseAddress reads HOST:PORT or a bare port, which is on loopback, and returns the former.
func parseAddress(flag, address string, secured bool) (string, error) {
	if _, err := strconv.Atoi(address); err == nil {
		address = "127.0.0.1:" + address
	}
	host, port, err := net.SplitHostPort(address)
	if _, portErr := config.ParseCount(port, 0, 65535); err != nil || portErr != nil {
		return "", fmt.Errorf("--%s takes HOST:PORT, not %q", flag, address)
	}
	return address, checkHost(flag, address, host, secured)
}

// advertisedHost returns the name by which other nodes call one that listens at rpc.
func advertisedHost(given, rpc string, secured bool) (string, error) {
	host, _, _ := net.SplitHostPort(rpc) // It has been parsed.
	switch {
	case given == "" && isUnspecified(host):
		return os.Hostname()
	case given == "":
		return host, nil
	case isUnspecified(given) || strings.ContainsAny(given, ":/ ") && net.ParseIP(given) == nil:
		return "", fmt.Errorf("--advertise takes a host that other nodes can reach, without a port, not %q", given)
	}
	return given, checkHost("advertise", given, given, secured)
}

// gate turns away the nodes that remember an earlier process at its address, until this one is fully wired.
type gate struct {
	net.Listener
	open atomic.Bool
}

func (g *gate) Accept() (net.Conn, error) {
	for {
		conn, err := g.Listener.Accept()
		if err != nil || g.open.Load() {
			return conn, err
		}
		_ = conn.Close()
	}
}

// refusesConnections reports whether a host answers that nothing listens at an address.
func refusesConnections(address string) bool {
	conn, err := net.DialTimeout("tcp", address, time.Second)
	if err == nil {
		_ = conn.Close()
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}
