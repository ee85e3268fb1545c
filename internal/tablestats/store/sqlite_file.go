package store

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"

	"github.com/spillway-db/spillway/stats"
)

// What the store's directory holds.
const (
	FileName = "stats.sqlite"
	lockName = "stats.lock"
)

// Each connection has a cache of 512 KiB outside the Go heap.
const readConnections = 3

var pragmas = []string{"busy_timeout(5000)", "cache_size(-512)", "synchronous(NORMAL)", "journal_size_limit(8388608)"}

// sqliteStore replaces its file with an empty one whenever it cannot be used: nothing in it is the only copy.
type sqliteStore struct {
	path string
	lock *flock.Flock

	mu     sync.RWMutex // Read-locked while file is in use.
	file   *file        // Nil if the last rebuild failed.
	closed bool
}

type file struct{ writer, readers *sql.DB }

// OpenSQLite opens the store in a directory, which it creates if that is absent. It refuses one that is in use.
func OpenSQLite(dir string) (stats.Store, error) {
	if dir == "" {
		return nil, errors.New("it needs a directory")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	s := &sqliteStore{path: filepath.Join(dir, FileName), lock: flock.New(filepath.Join(dir, lockName), flock.SetPermissions(0o666))}
	if locked, err := s.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("%s is in use by another instance, and each needs a directory of its own", dir)
	}
	if s.file, err = openFile(s.path); err != nil {
		if err := s.rebuild(nil); err != nil {
			return nil, errors.Join(err, s.lock.Unlock())
		}
	}
	return s, nil
}

func openFile(path string) (*file, error) {
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: url.Values{"_pragma": pragmas}.Encode()}
	writer, err := sql.Open("sqlite", name.String())
	if err != nil {
		return nil, err
	}
	f := &file{writer: writer}
	if f.readers, err = sql.Open("sqlite", name.String()); err != nil {
		return nil, errors.Join(err, f.writer.Close())
	}
	f.writer.SetMaxOpenConns(1)
	f.readers.SetMaxOpenConns(readConnections)
	f.readers.SetMaxIdleConns(readConnections)
	if err := f.prepare(); err != nil {
		return nil, errors.Join(err, f.close())
	}
	return f, nil
}

// prepare gives a new file its tables, and checks those of an old one.
func (f *file) prepare() error {
	var version, objects int
	if err := f.readers.QueryRow("SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version").Scan(&version, &objects); err != nil {
		return err
	}
	switch {
	case version == 0 && objects == 0:
		_, err := f.writer.Exec(fmt.Sprintf("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; BEGIN; %s PRAGMA user_version = %d; COMMIT", schema, schemaVersion))
		return err
	case version != schemaVersion:
		return fmt.Errorf("it has version %d, not %d", version, schemaVersion)
	}
	_, err := f.readers.Exec("SELECT 1 FROM segments, column_keys, columns LIMIT 1")
	return err
}

func (f *file) close() error {
	if f == nil {
		return nil
	}
	return errors.Join(f.readers.Close(), f.writer.Close())
}

// rebuild replaces a broken file, unless another call has done so.
func (s *sqliteStore) rebuild(broken *file) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != broken || s.closed {
		return nil
	}
	_ = broken.close() // It is about to be removed.
	s.file = nil
	for _, suffix := range []string{"-wal", "-shm", "-journal", ""} {
		if err := os.Remove(s.path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	s.file, err = openFile(s.path)
	return err
}

var errNoFile = errors.New("it is not open")

// use runs work on the file, and rebuilds that if work finds it broken.
func (s *sqliteStore) use(work func(*file) error) error {
	f, err := s.try(work)
	if err == nil {
		return nil
	}
	if f == nil || isBroken(err) {
		err = errors.Join(err, s.rebuild(f))
	}
	return fmt.Errorf("%s: %w", s.path, err)
}

func (s *sqliteStore) try(work func(*file) error) (*file, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.file == nil {
		return nil, errNoFile
	}
	return s.file, work(s.file)
}

// isBroken reports whether an error is the file's fault, rather than a shortage that may pass.
func isBroken(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return true // A row holds what none should.
	}
	switch failure.Code() & 0xff {
	case sqlitelib.SQLITE_BUSY, sqlitelib.SQLITE_LOCKED, sqlitelib.SQLITE_FULL, sqlitelib.SQLITE_NOMEM:
		return false
	}
	return true
}

func (s *sqliteStore) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.file
	s.file, s.closed = nil, true
	return errors.Join(f.close(), s.lock.Unlock())
}
