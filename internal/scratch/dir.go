package scratch

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/spillway-db/spillway/internal/lazy"
)

const (
	dirPrefix = "spillway-spill-"
	lockName  = "lock"
)

var dirName = lazy.Regexp("^" + dirPrefix + "[A-Z2-7]{26}$")

// instanceDir is a directory whose lock this process holds. The system drops
// the lock when its holder dies, which is how a sweep tells dead from live.
type instanceDir struct {
	path string
	lock *flock.Flock
}

// claimDir returns nil if another process holds or has removed the directory.
func claimDir(path string) *instanceDir {
	lock := flock.New(filepath.Join(path, lockName), flock.SetPermissions(0o600))
	if locked, err := lock.TryLock(); err != nil || !locked {
		return nil
	}
	if _, err := os.Stat(lock.Path()); err != nil {
		_ = lock.Unlock() // The file is gone, so the lock guards nothing.
		return nil
	}
	return &instanceDir{path, lock}
}

func createInstanceDir(root string) (*instanceDir, error) {
	// Another process's sweep can take a directory between its making and its locking.
	for range 5 {
		path := filepath.Join(root, dirPrefix+rand.Text())
		if err := os.MkdirAll(path, 0o700); err != nil {
			return nil, err
		}
		if dir := claimDir(path); dir != nil {
			return dir, nil
		}
		_ = os.RemoveAll(path) // A later sweep gets whatever stays.
	}
	return nil, errors.New("files there cannot be locked")
}

func (d *instanceDir) remove() error {
	entries, err := os.ReadDir(d.path)
	for _, entry := range entries {
		if entry.Name() != lockName {
			err = errors.Join(err, os.RemoveAll(filepath.Join(d.path, entry.Name())))
		}
	}
	// Windows removes no file that is open, so there the lock must go first.
	if os.Remove(d.lock.Path()) != nil {
		err = errors.Join(err, d.lock.Unlock(), os.Remove(d.lock.Path()))
	}
	return errors.Join(err, d.lock.Unlock(), os.Remove(d.path))
}

// sweep removes the directories under root whose processes have died. What it
// cannot remove waits for the next start.
func sweep(root string) {
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		if entry.IsDir() && dirName().MatchString(entry.Name()) {
			if dir := claimDir(filepath.Join(root, entry.Name())); dir != nil {
				_ = dir.remove()
			}
		}
	}
}
