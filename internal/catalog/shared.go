package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/segment/deep"
)

// The keys of a shared catalog are part of its format (docs/tables.md).
const (
	sharedPrefix  = "catalog/"
	recordsPrefix = "records/" // Then headKey, or a key as in a database.
	processPrefix = "process/" // Then a random ID.
	lockPrefix    = "lock/"    // Then a table's ID.
)

// DefaultGrace is how long a file outlasts the last sign that somebody may need it.
const DefaultGrace = 10 * time.Minute

// Shared describes a catalog that many processes open at once.
type Shared struct {
	Store kv.Store // The catalog keeps to keys under "catalog/", and does not close it.

	DeepStore string // A directory that every process sees, or s3://bucket/folder.
	S3        config.S3

	CacheDir   string // This process's own, for copies of segments.
	SpareBytes int64  // Bounds the copies that are neither held nor being read. Zero is 1 GiB.

	Grace time.Duration        // Zero is DefaultGrace.
	Now   func() time.Time     // Measures Grace. Nil is the system's clock.
	Warn  func(message string) // Is told when the store is lost, and found again. It may be nil.
}

// sharing keeps a catalog in step with its store.
type sharing struct {
	Shared
	catalog *Catalog
	id      string   // This process's.
	store   kv.Store // Within sharedPrefix.
	deep    *deep.Store

	ctx     context.Context // Ends when the catalog closes.
	stop    context.CancelFunc
	running sync.WaitGroup

	down      atomic.Bool // The store did not answer, and is being asked again in the background.
	wentDown  chan struct{}
	recovered atomic.Pointer[time.Time]
	reloading sync.Mutex
	proposed  atomic.Pointer[Relation] // What this process is committing, whose manifest it need not read back.

	applying sync.Mutex
	records  map[string]kv.Entry // The store's, as of revision.
	marks    marks

	// Written under both applying and the catalog's mu.
	stored   map[string]*Relation // By key, with those that temporary ones hide.
	head     head
	revision int64
	advanced chan struct{} // Closed when revision next grows.

	pins map[int64]int // Open snapshots and writes, by the revision at which they began. Guarded by the catalog's mu.

	announcing sync.Mutex
	lease      kv.Lease
	announced  []byte
}

// OpenShared opens a shared catalog, which it creates if its store and its deep store are both
// unused. If the store does not answer, the error has kv.ErrUnreachable in its chain.
//
// Temporary tables belong to this process. Their files lie in the deep store too, so that any can scan them.
func OpenShared(ctx context.Context, cfg Shared) (*Catalog, error) {
	files, err := deep.Open(deep.Config{Location: cfg.DeepStore, S3: cfg.S3, CacheDir: cfg.CacheDir, Ours: segment.IsFile, SpareBytes: cfg.SpareBytes})
	if err != nil {
		return nil, err
	}
	if cfg.Grace = cmp.Or(cfg.Grace, DefaultGrace); cfg.Now == nil {
		cfg.Now = time.Now
	}
	dir := func(id string) *segment.Dir { return segment.DeepDir(files, id) }
	c := newCatalog(dir)
	s := &sharing{
		Shared: cfg, catalog: c, id: segment.NewID(), store: kv.Within(cfg.Store, sharedPrefix), deep: files,
		wentDown: make(chan struct{}, 1), advanced: make(chan struct{}), marks: marks{},
		records: map[string]kv.Entry{}, stored: map[string]*Relation{}, pins: map[int64]int{},
	}
	c.shared, c.durable = s, &space{records: kv.Within(s.store, recordsPrefix), dir: dir, shared: s}
	s.ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	if err := s.open(ctx); err != nil {
		return nil, fault.New(fault.CodeOf(err), "cannot open the cluster's catalog: %w", errors.Join(err, s.close()))
	}
	return c, nil
}

func (s *sharing) open(ctx context.Context) error {
	if err := s.join(ctx); err != nil {
		return err
	}
	if err := s.announce(); err != nil { // First, so that no manifest goes while it is being read.
		return err
	}
	if err := s.reload(); err != nil {
		return err
	}
	s.running.Go(func() { _ = s.catalog.durable.records.Watch(s.ctx, "", s.apply) }) // If the store closes, commits say so.
	s.running.Go(s.stayInTouch)
	s.running.Go(s.mend)
	return nil
}

// join makes sure that the store and the deep store belong together. With any others, collecting garbage would destroy tables.
// The head is made first, then the deep store is given its owner, and then an empty commit binds the two.
func (s *sharing) join(ctx context.Context) error {
	records := s.catalog.durable.records
	for {
		entry, err := records.Get(ctx, headKey)
		if err != nil {
			return err
		}
		var h head
		if entry.Revision != 0 {
			if h, err = readHead(entry); err != nil {
				return err
			}
		}
		owner, err := s.deep.Owner(ctx)
		switch {
		case err != nil:
			return err
		case owner == h.Cluster && h.Commits > 0:
			return nil
		case owner == "" && h.Commits > 0:
			return fmt.Errorf("%s is not the deep store with which it was created; every process needs the same one", s.deep.Location())
		case owner == "" && entry.Revision == 0:
			_, err = records.Swap(head{Format: FormatVersion, Cluster: segment.NewID()}.op(0))
		case owner == "" || owner == h.Cluster:
			if err = s.deep.SetOwner(ctx, h.Cluster); err == nil {
				_, err = records.Swap(h.next().op(entry.Revision))
			}
		default:
			if _, err = records.Swap(kv.Op{Key: headKey, Revision: entry.Revision}); err == nil { // Unless another process has just made both.
				return fmt.Errorf("the deep store %s belongs to another cluster, or to an etcd whose data has been lost; a new cluster needs an unused one", s.deep.Location())
			}
		}
		if err != nil && !errors.Is(err, kv.ErrConflict) {
			return err
		}
	}
}

func (s *sharing) close() error {
	s.stop()
	err := s.deep.Close()
	s.running.Wait()
	s.announcing.Lock()
	defer s.announcing.Unlock()
	if s.lease != 0 {
		s.revoke(s.lease)
		s.lease = 0
	}
	return err
}

// revoke ends a lease now if it can. Otherwise the lease runs out.
func (s *sharing) revoke(lease kv.Lease) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), 2*time.Second)
	defer cancel()
	if !s.down.Load() {
		_ = s.store.Revoke(ctx, lease)
	}
}

// pause waits, and reports whether ctx lasted.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Hold keeps local copies of the given segments, by the IDs of their tables. It evicts
// other copies, though none while it is being read, and returns once it has tried to fetch
// each that is missing. Any segment can be read whether it is held or not.
func (c *Catalog) Hold(ctx context.Context, segments map[string][]*segment.Segment) error {
	if c.shared == nil {
		return nil
	}
	var files []deep.File
	for id, some := range segments {
		dir, err := c.Dir(id)
		if err != nil {
			return err
		}
		files = append(files, dir.DeepFiles(some)...)
	}
	var unreadable []string // These list no segments, perhaps because the deep store is out of reach: a bad time to drop copies.
	c.mu.Lock()
	for _, r := range c.shared.stored {
		if r.table != nil && r.damage != nil {
			unreadable = append(unreadable, r.id)
		}
	}
	c.mu.Unlock()
	return c.shared.deep.Hold(ctx, files, unreadable...)
}
