// Package deep keeps a cluster's files where every process can reach them, in a
// shared directory or under s3://, and keeps checked copies of them on the local disk.
//
// A file is written once, and no two files have one name. A copy is fetched when
// it is first used, by one transfer however many wait for it, and is not removed
// while it is in use. No transfer holds more than a small buffer, and each fails
// once it has made no progress for half a minute.
package deep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/fault"
)

const (
	// tablesDir differs from a database's, so that a deep store put over one cannot take its files for garbage.
	tablesDir = "segments"

	quietLimit = 30 * time.Second
)

// Config describes a store.
type Config struct {
	Location string // A directory, or s3://bucket and perhaps a folder.
	S3       config.S3

	// CacheDir is this process's own directory for copies. Ours tells them from any other files there.
	CacheDir string
	Ours     func(name string) bool

	// SpareBytes bounds the copies that are neither held nor in use. Zero is 1 GiB.
	SpareBytes int64
}

// Store is safe for concurrent use.
type Store struct {
	location string
	remote   remote
	cache

	ctx     context.Context // Ends when the store closes.
	stop    context.CancelFunc
	running sync.WaitGroup
}

// remote holds files by paths with slashes.
type remote interface {
	put(ctx context.Context, path string, content io.ReadSeeker) error // Durable once it returns.
	open(ctx context.Context, path string) (io.ReadCloser, error)
	remove(ctx context.Context, path string) error
	list(ctx context.Context, folder string, found func(path string)) error // At any depth.
	close()
}

// File names a file of a table, and says what a true copy is.
type File struct {
	Table, Name string
	Bytes       int64  // With no CRC, the most that it may have.
	CRC         uint32 // The CRC-32C of all its bytes. Zero leaves it to the reader to check them.
}

func (f File) path() string { return path.Join(tablesDir, f.Table, f.Name) }

// Open locks and tidies the directory of copies. It does not yet touch the deep store itself.
func Open(cfg Config) (*Store, error) {
	s := &Store{location: strings.TrimRight(cfg.Location, "/")}
	switch {
	case cfg.Location == "" || cfg.CacheDir == "":
		return nil, fault.New(fault.Validation, "a cluster needs a deep store, and a directory for local copies")
	case strings.HasPrefix(s.location, "s3://"):
		s.remote = bucket{blob.New(cfg.S3), s.location + "/"}
	case blob.IsRemote(cfg.Location):
		return nil, fault.New(fault.Validation, "the deep store %s is neither a directory nor s3://BUCKET/FOLDER", cfg.Location)
	default:
		s.remote = directory(cfg.Location)
	}
	if err := s.openCache(cfg); err != nil {
		return nil, fmt.Errorf("cannot keep copies of segments in %s: %w", cfg.CacheDir, err)
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	return s, nil
}

// Close ends the transfers, and lets another process have the copies.
func (s *Store) Close() error {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.running.Wait()
	s.remote.close()
	return s.lock.Unlock()
}

// Location returns where the store is.
func (s *Store) Location() string { return s.location }

// Where returns a file's place in the deep store, for messages.
func (s *Store) Where(f File) string { return s.location + "/" + f.path() }

var errStopping = fault.New(fault.ShuttingDown, "the process is stopping")

// watched runs a transfer, which calls progress now and then.
func (s *Store) watched(ctx context.Context, transfer func(ctx context.Context, progress func()) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.ctx, func() { cancel(errStopping) })()
	quiet := time.AfterFunc(quietLimit, func() {
		cancel(fault.New(fault.Execution, "the deep store %s has not answered for %v", s.location, quietLimit))
	})
	defer quiet.Stop()
	err := transfer(ctx, func() { quiet.Reset(quietLimit) })
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist): // Its code would say that the user named a table that is not there.
		return fault.New(fault.Execution, "%w", err)
	}
	return cmp.Or(context.Cause(ctx), err)
}

type watchedReader struct {
	io.Reader
	io.Seeker
	ctx      context.Context
	progress func()
}

func (r watchedReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	r.progress()
	return r.Reader.Read(p)
}

func (s *Store) put(ctx context.Context, path string, content io.ReadSeeker) error {
	return s.watched(ctx, func(ctx context.Context, progress func()) error {
		return s.remote.put(ctx, path, watchedReader{content, content, ctx, progress})
	})
}

// get copies a file to w, but no more than a byte past the most that it should have.
func (s *Store) get(ctx context.Context, path string, most int64, w io.Writer) error {
	return s.watched(ctx, func(ctx context.Context, progress func()) error {
		r, err := s.remote.open(ctx, path)
		if err != nil {
			return err
		}
		defer r.Close()
		_, err = io.Copy(w, io.LimitReader(watchedReader{Reader: r, ctx: ctx, progress: progress}, most+1))
		return err
	})
}

// Put stores a file durably.
func (s *Store) Put(ctx context.Context, f File, content io.ReadSeeker) error {
	return s.put(ctx, f.path(), content)
}

// Read copies a file to w unchecked, and keeps no copy of it.
func (s *Store) Read(ctx context.Context, f File, w io.Writer) error {
	return s.get(ctx, f.path(), f.Bytes, w)
}

// Remove removes a file, if it exists, and this process's copy.
func (s *Store) Remove(ctx context.Context, f File) error {
	s.Forget(f.Name)
	return s.watched(ctx, func(ctx context.Context, _ func()) error { return s.remote.remove(ctx, f.path()) })
}

// List calls found with the table and name of every file.
func (s *Store) List(ctx context.Context, found func(File)) error {
	return s.watched(ctx, func(ctx context.Context, progress func()) error {
		return s.remote.list(ctx, tablesDir, func(path string) {
			progress()
			if parts := strings.Split(path, "/"); len(parts) == 3 {
				found(File{Table: parts[1], Name: parts[2]})
			}
		})
	})
}

// ownerFile says which cluster's the store is.
const ownerFile = "spillway.cluster"

// Owner returns what SetOwner stored, or "".
func (s *Store) Owner(ctx context.Context) (string, error) {
	var owner strings.Builder
	if err := s.get(ctx, ownerFile, 256, &owner); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return strings.TrimSpace(owner.String()), nil
}

// SetOwner marks the store as a cluster's.
func (s *Store) SetOwner(ctx context.Context, cluster string) error {
	return s.put(ctx, ownerFile, strings.NewReader(cluster+"\n"))
}
