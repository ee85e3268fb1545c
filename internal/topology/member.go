package topology

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/spillway-db/spillway/internal/catalog/kv"
)

// parting is how long a node that stops waits for the store at each step.
const parting = time.Second

// Config says how a node joins.
type Config struct {
	Store kv.Store
	Self  Node
	Log   *slog.Logger

	// Home names something that this process holds locked, such as its data directory.
	// Another process of the same ID and Home is therefore dead.
	Home string

	// Dead, if set, reports whether the process at an RPC address is certainly gone.
	Dead func(address string) bool

	Lease       time.Duration // How long the node counts as live after its last word.
	Replication int           // Of a table that has not been placed.
}

// ErrDuplicate is in the chain of the error of a node whose ID another live one has.
var ErrDuplicate = errors.New("another live node has that ID")

// membership is what keeps a node's record in the store.
type membership struct {
	cfg     Config
	woken   chan struct{}
	ousted  chan error
	stop    context.CancelFunc
	running sync.WaitGroup

	// Only the heartbeat uses these.
	written  stored[nodeRecord]
	lastWord error

	usage func() Usage // Guarded by Cluster.mu.
}

// Join claims the node's ID, and learns the cluster's state. Others count on the node only after Announce.
func Join(ctx context.Context, cfg Config) (*Cluster, error) {
	c := &Cluster{
		nodes: map[string]nodeRecord{}, lapsed: map[string]bool{}, placements: map[string]stored[Placement]{},
		changed: make(chan struct{}), self: nodeRecord{Node: cfg.Self, Home: cfg.Home, Process: rand.Text()},
	}
	c.cfg, c.woken, c.ousted = cfg, make(chan struct{}, 1), make(chan error, 1)
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	c.stop = stop
	err := c.beat(ctx)
	if err == nil {
		c.running.Go(func() { _ = cfg.Store.Watch(background, keyPrefix, c.apply) }) // It ends only when it is told to.
		c.running.Go(func() { c.keepBeating(background) })
		err = c.await(ctx, func() bool { return c.loaded })
	}
	if err != nil {
		c.Leave()
		return nil, err
	}
	return c, nil
}

// Announce tells the cluster that the node serves, with HTTP at that address, and keeps it told of its usage.
func (c *Cluster) Announce(ctx context.Context, http string, usage func() Usage) error {
	c.mu.Lock()
	c.self.Ready, c.self.HTTP, c.usage = true, http, usage
	c.mu.Unlock()
	c.wake()
	return c.await(ctx, func() bool { return c.nodes[c.ID()].Ready && c.nodes[c.ID()].Process == c.self.Process })
}

// Withdraw asks the cluster to send the node no more work.
func (c *Cluster) Withdraw() {
	c.mu.Lock()
	c.self.Ready = false
	c.mu.Unlock()
	c.wake()
	ctx, cancel := context.WithTimeout(context.Background(), parting)
	defer cancel()
	_ = c.await(ctx, func() bool { return !c.nodes[c.ID()].Ready || !c.inTouch() }) // Failing that, the lease ends.
}

// Leave gives up the node's ID, and the lead if it has that. It does not wait long for the store.
func (c *Cluster) Leave() {
	c.stop()
	ctx, cancel := context.WithTimeout(context.Background(), parting)
	defer cancel()
	go func() {
		defer cancel()
		c.running.Wait()
		if c.lease != 0 {
			_ = c.cfg.Store.Revoke(ctx, c.lease) // Failing that, it runs out.
		}
	}()
	<-ctx.Done()
}

// Ousted delivers an error if another process has taken the node's ID, after which this one must stop.
func (c *Cluster) Ousted() <-chan error { return c.ousted }

// await returns once done, which it calls under the lock, reports true.
func (c *Cluster) await(ctx context.Context, done func() bool) error {
	for {
		c.mu.Lock()
		ok, changed := done(), c.changed
		c.mu.Unlock()
		if ok {
			return nil
		}
		select {
		case <-changed:
		case err := <-c.ousted:
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (m *membership) wake() {
	select {
	case m.woken <- struct{}{}:
	default:
	}
}

func (c *Cluster) keepBeating(ctx context.Context) {
	ticker := time.NewTicker(min(c.cfg.Lease/5, time.Second))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-c.woken:
		}
		err := c.beat(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, ErrDuplicate):
			c.ousted <- err
			return
		case err != nil && c.lastWord == nil:
			c.cfg.Log.Warn("out of touch with the cluster; queries go on, and writes fail", "error", err)
		case err == nil && c.lastWord != nil:
			c.cfg.Log.Info("in touch with the cluster again")
		}
		c.lastWord = err
	}
}

// beat renews the lease, brings the node's record up to date, and takes the lead if that is free.
func (c *Cluster) beat(ctx context.Context) error {
	if err := c.renew(ctx); err != nil {
		return err
	}
	c.mu.Lock()
	self, usage := c.self, c.usage
	c.mu.Unlock()
	if usage != nil {
		self.Usage = usage()
	}
	if self != c.written.record {
		if err := c.register(ctx, self); err != nil {
			return err
		}
	}
	return c.campaign(self)
}

func (c *Cluster) renew(ctx context.Context) error {
	sent, lease, err := time.Now(), c.lease, kv.ErrLeaseGone
	if lease != 0 {
		err = c.cfg.Store.Renew(ctx, lease)
	}
	if errors.Is(err, kv.ErrLeaseGone) {
		c.written = stored[nodeRecord]{}
		lease, err = c.cfg.Store.Grant(ctx, c.cfg.Lease)
	}
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lease != 0 && (lease != c.lease || !c.inTouch()) {
		c.steadySince = time.Now()
		c.notify()
	}
	c.lease, c.renewed = lease, sent
	c.forgetLapsed()
	return nil
}

func (c *Cluster) register(ctx context.Context, self nodeRecord) error {
	op := kv.Op{Key: nodePrefix + self.ID, Revision: c.written.revision, Value: encode(self), Lease: c.lease}
	for {
		revision, err := c.cfg.Store.Swap(op)
		if err == nil {
			c.written = stored[nodeRecord]{self, revision}
		}
		if !errors.Is(err, kv.ErrConflict) {
			return err
		}
		entry, err := c.cfg.Store.Get(ctx, op.Key)
		if err != nil {
			return err
		}
		if holder := decode[nodeRecord](entry).record; holder.ID != "" && holder.Process != self.Process && !c.isDead(holder) {
			return fmt.Errorf("cannot be %q: %w, the %s at %s; choose another with --id", self.ID, ErrDuplicate, holder.Role, holder.RPC)
		}
		op.Revision = entry.Revision
	}
}

// isDead reports whether another process of this node's ID has ended, although its lease has not.
func (c *Cluster) isDead(other nodeRecord) bool {
	return other.Home == c.cfg.Home || other.RPC == c.cfg.Self.RPC || c.cfg.Dead != nil && c.cfg.Dead(other.RPC)
}
