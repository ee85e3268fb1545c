// Package scratch keeps spilled bytes on disk, safely.
//
// A Store is one process's private directory under a spill root. Files hold
// length-prefixed, checksummed frames. Every byte is charged to its query's
// Budget and to the process's before it is written, and returns to both when
// its file goes. Few files are open at once, however many exist. Opening a
// Store sweeps what dead processes left under the same root.
package scratch

import (
	"container/list"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/spillway-db/spillway/internal/fault"
)

// The settings that errors name.
const (
	KeyEnabled      = "pinot.server.query.executor.mse.aggregation.spill.enabled"
	KeyDir          = "pinot.server.query.executor.mse.aggregation.spill.dir"
	KeyQueryBytes   = "pinot.server.query.executor.mse.aggregation.spill.max.bytes"
	KeyProcessBytes = "pinot.server.query.executor.mse.aggregation.spill.server.max.bytes"
)

// NoLimit is the query limit that leaves the operator's budget as it is.
const NoLimit = -1

// ErrDisabled is in the chain of every refusal to spill because the gate is off.
var ErrDisabled = errors.New("spilling to disk is turned off by " + KeyEnabled + "=false")

// Handle is an open spill file.
type Handle interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
}

// FS is every operation on spill files. Tests replace it to inject faults.
type FS interface {
	// Open opens path for reading and writing, creating it if it is absent.
	Open(path string) (Handle, error)
	Remove(path string) error
}

// Disk is the real file system.
type Disk struct{}

// Open implements FS.
func (Disk) Open(path string) (Handle, error) {
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
}

// Remove implements FS.
func (Disk) Remove(path string) error { return os.Remove(path) }

// Config is what the operator decides about spilling. No query can change it.
type Config struct {
	Root         string
	Disabled     bool
	QueryBytes   int64 // The most that one query may hold on disk.
	ProcessBytes int64 // The most that all queries together may hold.
	FS           FS    // Nil means Disk.
}

// Store is a process's spill directory. It is safe for concurrent use.
type Store struct {
	cfg Config

	mu       sync.Mutex
	dir      *instanceDir // Nil until something is first written.
	used     int64
	created  int              // Files named so far.
	open     int              // Handles open now.
	idle     list.List        // Files whose handle nobody is using, oldest first.
	stubborn map[string]int64 // Files whose removal failed, with their sizes.
	removing int              // Files that are being removed in the background.
	removed  sync.Cond
}

// Open returns a store under cfg.Root, after removing what dead processes left there.
func Open(cfg Config) *Store {
	if cfg.FS == nil {
		cfg.FS = Disk{}
	}
	sweep(cfg.Root)
	s := &Store{cfg: cfg, stubborn: map[string]int64{}}
	s.removed.L = &s.mu
	return s
}

// Used returns the bytes that spill files take now.
func (s *Store) Used() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.used
}

// Limit returns the most bytes that spill files may take.
func (s *Store) Limit() int64 {
	if s.cfg.Disabled {
		return 0
	}
	return s.cfg.ProcessBytes
}

// TempDir makes a directory that goes when the store closes or is swept.
func (s *Store) TempDir(prefix string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.makeDir(); err != nil {
		return "", err
	}
	return os.MkdirTemp(s.dir.path, prefix)
}

// Close removes the store's directory with all that is in it.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.removing > 0 {
		s.removed.Wait()
	}
	dir := s.dir
	if s.dir = nil; dir == nil {
		return nil
	}
	return dir.remove()
}

func (s *Store) makeDir() (err error) {
	if s.dir == nil {
		if s.dir, err = createInstanceDir(s.cfg.Root); err != nil {
			return fault.New(fault.Execution, "cannot use the spill directory %s on disk (see --spill-dir): %w", s.cfg.Root, err)
		}
	}
	return nil
}

// retryRemovals removes the files that it can of those that await removal.
// Until one goes, its bytes still count against the process.
func (s *Store) retryRemovals() {
	for path, size := range s.stubborn {
		if err := s.cfg.FS.Remove(path); isGone(err) {
			s.used -= size
			delete(s.stubborn, path)
		}
	}
}

func isGone(err error) bool { return err == nil || errors.Is(err, fs.ErrNotExist) }

// Budget is one query's allowance of disk, which all its operators share.
type Budget struct {
	store *Store
	limit int64
	key   string // The setting that gave the limit.

	// Guarded by store.mu.
	used     int64
	removing int
}

// NewBudget starts a query's allowance. scratchLimit can only lower the operator's.
func (s *Store) NewBudget(scratchLimit int64) *Budget {
	if scratchLimit != NoLimit && scratchLimit < s.cfg.QueryBytes {
		return &Budget{store: s, limit: scratchLimit, key: "scratchLimit"}
	}
	return &Budget{store: s, limit: s.cfg.QueryBytes, key: KeyQueryBytes}
}

// Close ends the query's use of disk. It waits until its files are gone, and tries again any removal that failed.
func (b *Budget) Close() {
	b.store.mu.Lock()
	defer b.store.mu.Unlock()
	for b.removing > 0 {
		b.store.removed.Wait()
	}
	b.store.retryRemovals()
}

// remove removes a file. A large one can take seconds, so it goes in the background, while no lock is held.
func (b *Budget) remove(path string, size int64) {
	const largeFile = 4 << 20
	s := b.store
	if b.used -= size; size < largeFile {
		s.stubborn[path] = size
		s.retryRemovals()
		return
	}
	b.removing++
	s.removing++
	go func() {
		err := s.cfg.FS.Remove(path)
		s.mu.Lock()
		defer s.mu.Unlock()
		if isGone(err) {
			s.used -= size
		} else {
			s.stubborn[path] = size
		}
		b.removing--
		s.removing--
		s.removed.Broadcast()
	}()
}

// Disabled reports whether the operator has turned spilling off.
func (b *Budget) Disabled() bool { return b.store.cfg.Disabled }

// charge may drop the lock, to wait for room that is about to be free.
func (b *Budget) charge(size int64) error {
	s := b.store
	for s.used+size > s.cfg.ProcessBytes && s.removing > 0 {
		s.removed.Wait()
	}
	if s.used+size > s.cfg.ProcessBytes {
		s.retryRemovals()
	}
	switch {
	case s.cfg.Disabled:
		return fault.New(fault.ResourceLimit, "the query does not fit in memory, and %w", ErrDisabled)
	case s.used+size > s.cfg.ProcessBytes:
		return fault.New(fault.ResourceLimit, "out of spill disk: this process may use %d bytes (%s)", s.cfg.ProcessBytes, KeyProcessBytes)
	case b.used+size > b.limit:
		return fault.New(fault.ResourceLimit, "out of spill disk: this query may use %d bytes (%s)", b.limit, b.key)
	}
	b.used += size
	s.used += size
	return nil
}

// Volume describes the file system that holds, or would hold, a directory.
type Volume struct {
	Free     int64 // Bytes that this user may still write.
	InMemory bool  // Files there take memory, as on a tmpfs.
}

// VolumeOf describes the file system of dir, which need not exist yet.
func VolumeOf(dir string) (Volume, error) {
	for {
		volume, err := statVolume(dir)
		if err == nil || filepath.Dir(dir) == dir {
			return volume, err
		}
		dir = filepath.Dir(dir)
	}
}
