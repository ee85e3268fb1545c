package config

import (
	"path/filepath"
	"time"
)

// Node holds the settings of a process as a member of a cluster.
type Node struct {
	Replication   int           // Of a table whose config does not say.
	Lease         time.Duration // How long a silent node counts as live.
	ReassignAfter time.Duration // How long a server that is gone keeps its segments.
	CollectEvery  time.Duration // Between sweeps of the deep store.
	ExpireEvery   time.Duration // Between rounds of retention.
	EtcdPrefix    string

	TLSCertificate, TLSKey, TLSAuthority string // PEM files.

	// Whoever starts the process sets these.
	ID, DataDir string
	EmbedsEtcd  bool
	Private     []string // Its own directories and bucket prefixes, which no SQL from the network may name.
}

// MaxReplication is the most copies of a segment.
const MaxReplication = 64

// The part of the memory limit that an embedded etcd takes, and how much of that is the Go heap.
const (
	etcdMemory = 64_000_000
	etcdHeap   = 40_000_000
)

func defaultNode() Node {
	return Node{
		Replication: 1, Lease: 5 * time.Second, ReassignAfter: 10 * time.Second,
		CollectEvery: 30 * time.Second, ExpireEvery: time.Hour, EtcdPrefix: "/spillway/",
	}
}

// EtcdMemory returns the part of the memory limit that is etcd's, and how much of that is the Go heap.
func (n *Node) EtcdMemory() (all, heap int64) {
	if !n.EmbedsEtcd {
		return 0, 0
	}
	return etcdMemory, etcdHeap
}

// Least returns the smallest memory limit that the process can run in.
func (c *Config) Least() int64 {
	etcd, _ := c.Node.EtcdMemory()
	return LeastMemory + etcd
}

// UseDataDir keeps the node's own files in dir, and spills there too unless another place has been chosen.
func (c *Config) UseDataDir(dir string) {
	if c.Node.DataDir = dir; c.SpillDir == defaultSpillDir() {
		c.SpillDir = filepath.Join(dir, "spill")
	}
}

func init() {
	const day = 24 * 60 * 60 * 1000
	millis := func(text string, least int64) (time.Duration, error) {
		ms, err := ParseCount(text, least, day)
		return time.Duration(ms) * time.Millisecond, err
	}
	for key, set := range map[string]func(n *Node, text string) error{
		"spillway.cluster.replication":         func(n *Node, t string) (err error) { n.Replication, err = ParseCount(t, 1, MaxReplication); return },
		"spillway.cluster.lease.ms":            func(n *Node, t string) (err error) { n.Lease, err = millis(t, 1000); return },
		"spillway.cluster.reassign.ms":         func(n *Node, t string) (err error) { n.ReassignAfter, err = millis(t, 0); return },
		"spillway.cluster.collect.ms":          func(n *Node, t string) (err error) { n.CollectEvery, err = millis(t, 10); return },
		"controller.retention.frequencyPeriod": func(n *Node, t string) (err error) { n.ExpireEvery, err = parsePeriod(t); return },
		"spillway.cluster.etcd.prefix":         func(n *Node, t string) error { n.EtcdPrefix = t; return nil },
		"spillway.cluster.tls.certificate":     func(n *Node, t string) error { n.TLSCertificate = t; return nil },
		"spillway.cluster.tls.key":             func(n *Node, t string) error { n.TLSKey = t; return nil },
		"spillway.cluster.tls.ca":              func(n *Node, t string) error { n.TLSAuthority = t; return nil },
	} {
		settings[key] = func(c *Config, text string) error { return set(&c.Node, text) }
	}
}
