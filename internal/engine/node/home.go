package node

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/spillway-db/spillway/internal/lazy"
	"github.com/spillway-db/spillway/internal/segment/deep"
	"github.com/spillway-db/spillway/internal/topology"
)

// What a data directory holds.
const (
	lockFile     = "node.lock"
	identityFile = "node.json"
	etcdDir      = "etcd"
	copiesDir    = "segments"
	deepStoreDir = "deep-store"
)

var idPattern = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$`)

var errInUse = errors.New("it is in use by another process; each node needs a --data-dir of its own")

type identity struct {
	ID   string `json:"id"`
	Salt string `json:"salt"` // Tells the directory from another of the same path, on a host of the same name.
}

// home is a data directory, which one process holds at a time.
type home struct {
	identity
	dir    string
	unlock func() error
}

// openHome locks a data directory, and settles the node's ID: the one given, or else the one kept there, or else a new one.
func openHome(ctx context.Context, o *Options) (_ *home, err error) {
	h := &home{}
	if h.dir, err = filepath.Abs(o.DataDir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(h.dir, 0o777); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(h.dir, lockFile), flock.SetPermissions(0o666))
	// A process that has just been killed may hold it a moment longer.
	wait, cancel := context.WithTimeoutCause(ctx, max(o.LockWait, time.Second/2), errInUse)
	defer cancel()
	if locked, err := lock.TryLockContext(wait, 20*time.Millisecond); !locked {
		return nil, cmp.Or(context.Cause(wait), err)
	}
	h.unlock = lock.Unlock
	if err := h.identify(o.ID, o.Role); err != nil {
		return nil, errors.Join(err, h.unlock())
	}
	return h, nil
}

func (h *home) identify(id string, role topology.Role) error {
	path := filepath.Join(h.dir, identityFile)
	text, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		h.identity = identity{ID: string(role) + "-" + strings.ToLower(rand.Text()[:8]), Salt: rand.Text()}
	case err != nil:
		return err
	case json.Unmarshal(text, &h.identity) != nil || !idPattern().MatchString(h.ID):
		return fmt.Errorf("its file %s is damaged; remove that, and give the node its --id", identityFile)
	case id == "" || id == h.ID:
		return nil
	}
	if id != "" {
		h.ID = id
	}
	file, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(file).Encode(h.identity), file.Sync(), file.Close()); err != nil {
		return err
	}
	return errors.Join(os.Rename(file.Name(), path), deep.SyncDir(h.dir))
}

// name differs between any two directories, even where one is a copy of the other.
func (h *home) name() string {
	host, _ := os.Hostname() // The salt and the path do without it.
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(host+"\x00"+h.dir+"\x00"+h.Salt)))
}
