// Package node wires a process into a cluster: its data directory, etcd, the
// deep store, its socket for other nodes, and its membership.
//
// Nothing but TLS with a certificate at both ends ever leaves loopback. The
// package is apart from engine so that a program that embeds Spillway links no etcd.
package node

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/catalog/etcd"
	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/engine"
	"github.com/spillway-db/spillway/internal/engine/member"
	"github.com/spillway-db/spillway/internal/rpc"
	"github.com/spillway-db/spillway/internal/topology"
)

// Options are a node's flags.
type Options struct {
	Role    topology.Role
	Version string
	Metadata

	ID, DataDir    string
	RPC, Advertise string
	EtcdListen     string // Used if Config says that the node embeds etcd.

	LockWait time.Duration // How long an earlier process may take to leave the data directory.
}

// Node is a process's place in a cluster.
type Node struct {
	// Config is the engine's settings. Join completes it, and sets the rest.
	Config   config.Config
	Cluster  *topology.Cluster
	Store    kv.Store
	Endpoint *rpc.Endpoint
	Log      *slog.Logger

	// The addresses at which other nodes reach this one, and its etcd if it has one.
	Address, EtcdAddress string

	options   Options
	tls       *tls.Config
	endpoints []string
	home      *home
	etcd      *etcd.Server
	gate      gate
	closers   []func() error
}

// New checks a node's options, and touches nothing.
func New(o Options, cfg config.Config, log *slog.Logger) (_ *Node, err error) {
	n := &Node{Config: cfg, Log: log}
	if o.ID != "" && !idPattern().MatchString(o.ID) {
		return nil, fmt.Errorf("--id takes up to 128 letters, digits, dots, dashes and underscores, not %.200q", o.ID)
	}
	if n.tls, err = loadTLS(cfg.Node); err != nil {
		return nil, err
	}
	secured := n.tls != nil
	if o.RPC, err = parseAddress("rpc", o.RPC, secured); err != nil {
		return nil, err
	}
	if o.Advertise, err = advertisedHost(o.Advertise, o.RPC, secured); err != nil {
		return nil, err
	}
	if cfg.Node.EmbedsEtcd {
		o.EtcdListen, err = parseAddress("etcd-listen", o.EtcdListen, secured)
	} else {
		n.endpoints, err = o.endpoints(secured)
	}
	if err == nil && secured {
		err = checkCertificate(n.tls, o.Advertise)
	}
	n.options = o
	return n, err
}

// Join takes the node's ID in the cluster, waiting for etcd until ctx ends. Close the node even if it fails.
func (n *Node) Join(ctx context.Context) (err error) {
	o := &n.options
	if n.home, err = openHome(ctx, o); err != nil {
		return fmt.Errorf("cannot use the data directory %s: %w", o.DataDir, err)
	}
	n.closers, n.Log = append(n.closers, n.home.unlock), n.Log.With("node", n.home.ID)
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", o.RPC)
	if err != nil {
		return fmt.Errorf("--rpc: %w", err)
	}
	n.Address = net.JoinHostPort(o.Advertise, strconv.Itoa(socket.Addr().(*net.TCPAddr).Port))
	n.gate.Listener = socket
	n.Endpoint = rpc.Open(&n.gate, n.tls)
	n.closers = append(n.closers, func() error { n.Endpoint.Close(); return nil })
	if err := n.openStore(); err != nil {
		return err
	}
	for {
		if err = n.join(ctx); !errors.Is(err, kv.ErrUnreachable) && !errors.Is(err, errNoDeepStore) {
			return err
		}
		n.Log.Warn("waiting for the cluster", "error", err)
		if !pause(ctx, time.Second/2) {
			return context.Cause(ctx)
		}
	}
}

func (n *Node) openStore() (err error) {
	s := n.Config.Node
	if s.EmbedsEtcd {
		n.etcd, err = etcd.Start(etcd.ServerConfig{
			Dir: filepath.Join(n.home.dir, etcdDir), Listen: n.options.EtcdListen,
			CertFile: s.TLSCertificate, KeyFile: s.TLSKey, CAFile: s.TLSAuthority,
		})
		if err != nil {
			return err
		}
		n.closers, n.Store, n.EtcdAddress = append(n.closers, n.etcd.Close), n.etcd.Store(s.EtcdPrefix), n.etcd.Addr()
	} else if n.Store, err = etcd.Dial(etcd.Config{Endpoints: n.endpoints, Prefix: s.EtcdPrefix, TLS: n.tls}); err != nil {
		return err
	}
	n.closers = append(n.closers, n.Store.Close)
	return nil
}

func (n *Node) join(ctx context.Context) (err error) {
	o, own := &n.options, ""
	if o.Role == topology.Controller {
		own = filepath.Join(n.home.dir, deepStoreDir)
	}
	if o.DeepStore, err = o.findDeepStore(ctx, n.Store, own); err != nil {
		return err
	}
	n.Cluster, err = topology.Join(ctx, topology.Config{
		Store: n.Store, Log: n.Log, Home: n.home.name(), Lease: n.Config.Node.Lease, Replication: n.Config.Node.Replication,
		Self: topology.Node{ID: n.home.ID, Role: o.Role, RPC: n.Address, Version: o.Version, StartedMs: time.Now().UnixMilli()},
		Dead: func(address string) bool {
			host, _, _ := net.SplitHostPort(address)
			return isLoopback(host) == isLoopback(o.Advertise) && refusesConnections(address)
		},
	})
	if err != nil {
		return err
	}
	n.closers = append(n.closers, func() error { n.Cluster.Leave(); return nil })
	n.Config.UseDataDir(n.home.dir)
	statistics := &n.Config.Statistics
	statistics.InstanceDir, statistics.Off = n.home.dir, statistics.Off || o.Role == topology.Server // It plans nothing.
	n.Config.Node.ID, n.Config.Node.Private = n.home.ID, []string{n.home.dir, o.DeepStore}
	return nil
}

// Hooks make an engine the node's.
func (n *Node) Hooks(ctx context.Context) engine.Hooks {
	shared := catalog.Shared{
		Store: n.Store, DeepStore: n.options.DeepStore, S3: n.Config.S3, CacheDir: filepath.Join(n.home.dir, copiesDir),
		Warn: func(message string) { n.Log.Warn(message) },
	}
	return engine.Hooks{
		Cluster:     &member.Member{Endpoint: n.Endpoint, Address: n.Address, ID: n.home.ID, Routing: n.Cluster, Serves: n.options.Role == topology.Server},
		OpenCatalog: func() (*catalog.Catalog, error) { return catalog.OpenShared(ctx, shared) },
	}
}

// Announce tells the cluster that the node serves. http is where it listens for that, or nil.
func (n *Node) Announce(ctx context.Context, e *engine.Engine, http net.Addr) error {
	if n.options.Role == topology.Controller { // Its catalog has opened, so the place is right.
		if err := publishDeepStore(n.Store, n.options.DeepStore); err != nil {
			return err
		}
	}
	n.gate.open.Store(true)
	var address string
	if at, ok := http.(*net.TCPAddr); ok {
		host := at.IP.String()
		if !at.IP.IsLoopback() && !isLoopback(n.options.Advertise) && (at.IP.IsUnspecified() || net.ParseIP(n.options.Advertise) == nil) {
			host = n.options.Advertise
		}
		address = net.JoinHostPort(host, strconv.Itoa(at.Port))
	}
	return n.Cluster.Announce(ctx, address, func() topology.Usage { return Usage(n.Config, e) })
}

// Failed returns, once there is one, the reason for which the node cannot go on; or nil once ctx ends.
func (n *Node) Failed(ctx context.Context) error {
	var etcdStopped <-chan struct{}
	if n.etcd != nil {
		etcdStopped = n.etcd.Stopped()
	}
	select {
	case err := <-n.Cluster.Ousted():
		return err
	case <-etcdStopped:
		return errors.New("the embedded etcd has stopped")
	case <-ctx.Done():
		return nil
	}
}

// Drain takes the node out of the routing, and gives the work that it has until grace is over.
func (n *Node) Drain(grace time.Duration) {
	deadline := time.Now().Add(grace)
	n.Cluster.Withdraw()
	for n.options.Role == topology.Server && n.Endpoint.Running() > 0 && time.Now().Before(deadline) {
		time.Sleep(10 * time.Millisecond)
	}
}

// StopStages fails what the node still runs for others. It must come before the engine closes.
func (n *Node) StopStages() { n.Endpoint.Close() }

// Close leaves the cluster.
func (n *Node) Close() (err error) {
	for _, closer := range slices.Backward(n.closers) {
		err = cmp.Or(err, closer())
	}
	return err
}

// pause reports whether ctx outlasted the time.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
