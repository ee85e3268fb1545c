package deep

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
)

const (
	lockFile      = "spillway.lock"
	partialSuffix = ".partial"

	defaultSpareBytes = 1 << 30

	// leastCost is what a small copy counts for, which bounds their number.
	leastCost = 256 << 10

	// recentUse is how long Hold spares a copy that was used but never held. Its turn to be held may be about to come.
	recentUse = time.Minute

	// Prefetching leaves most transfers to the scans that wait.
	maxFetches, maxPrefetches = 8, 2
)

// cache is the local copies. Each is held, in use or spare.
type cache struct {
	dir      string
	lock     *flock.Flock
	fetching chan struct{}

	mu                   sync.Mutex
	copies               map[string]*localCopy // By name.
	spare                list.List             // The longest unused first.
	spareBytes, maxSpare int64
}

type localCopy struct {
	name  string
	table string // Empty until it is held.
	bytes int64
	good  stamp  // As it was when last found true. Zero if it must be checked.
	fetch *fetch // In progress.

	users    int
	held     bool
	unwanted bool // It goes with its last user.
	lastUse  time.Time
	place    *list.Element // In spare.
}

// stamp changes when a file does.
type stamp struct{ bytes, modified int64 }

func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}
	}
	return stamp{info.Size(), info.ModTime().UnixNano()}
}

func (c *cache) openCache(cfg Config) error {
	c.dir, c.maxSpare = cfg.CacheDir, cmp.Or(cfg.SpareBytes, defaultSpareBytes)
	c.copies, c.fetching = map[string]*localCopy{}, make(chan struct{}, maxFetches)
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	c.lock = flock.New(c.Path(lockFile))
	if locked, err := c.lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return errors.New("it is in use by another process")
	}
	entries, err := os.ReadDir(c.dir)
	if err != nil {
		return errors.Join(err, c.lock.Unlock())
	}
	for _, entry := range entries {
		switch name, partial := strings.CutSuffix(entry.Name(), partialSuffix); {
		case !entry.Type().IsRegular() || !cfg.Ours(name):
		case partial:
			_ = os.Remove(c.Path(entry.Name())) // The next start tries again.
		default:
			found := c.entry(name)
			found.bytes = stampOf(c.Path(name)).bytes
			c.settle(found)
		}
	}
	return nil
}

// Path returns where the copy of that name is or would be. A new file is written there, and then given to Adopt.
func (c *cache) Path(name string) string { return filepath.Join(c.dir, name) }

// entry returns a copy's record, which is then not spare until it is settled.
func (c *cache) entry(name string) *localCopy {
	e := c.copies[name]
	if e == nil {
		e = &localCopy{name: name}
		c.copies[name] = e
	}
	if e.place != nil {
		c.spare.Remove(e.place)
		e.place, c.spareBytes = nil, c.spareBytes-max(e.bytes, leastCost)
	}
	return e
}

func (c *cache) settle(e *localCopy) {
	switch {
	case e.users > 0 || e.held:
	case e.unwanted || e.bytes == 0:
		_ = os.Remove(c.Path(e.name)) // One that stays is found at the next start.
		delete(c.copies, e.name)
	default:
		e.place, c.spareBytes = c.spare.PushBack(e), c.spareBytes+max(e.bytes, leastCost)
	}
}

func (c *cache) evict(name string) {
	e := c.entry(name)
	e.held, e.unwanted = false, true
	c.settle(e)
}

// use keeps a copy's place until release is called.
func (c *cache) use(name string) *localCopy {
	e := c.entry(name)
	e.users, e.lastUse = e.users+1, time.Now()
	return e
}

func (c *cache) release(e *localCopy) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e.users--
	c.settle(e)
	for c.spareBytes > c.maxSpare {
		oldest, _ := c.spare.Front().Value.(*localCopy)
		c.evict(oldest.name)
	}
}

// Adopt takes a file that was written at its Path as a true copy, which stays until release is called.
func (c *cache) Adopt(name string) (release func()) {
	now := stampOf(c.Path(name))
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.use(name)
	e.bytes, e.good = now.bytes, now
	return func() { c.release(e) }
}

// Suspect has a copy checked again before its next use.
func (c *cache) Suspect(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.copies[name]; e != nil {
		e.good = stamp{}
	}
}

// Forget removes a copy as soon as nothing uses it.
func (c *cache) Forget(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.evict(name)
}

// Hold makes files the ones whose copies are kept. It evicts the others, but for those that
// may be of the unknown tables, and then fetches what is missing. A file that it cannot get does not stop the rest.
func (s *Store) Hold(ctx context.Context, files []File, unknown ...string) error {
	var fetches errgroup.Group
	fetches.SetLimit(maxPrefetches)
	for _, f := range s.hold(files, unknown) {
		if ctx.Err() != nil {
			break
		}
		fetches.Go(func() error {
			release, err := s.Use(f, func(wait func(context.Context)) { wait(ctx) })
			if err == nil {
				release()
			}
			return err
		})
	}
	return cmp.Or(fetches.Wait(), context.Cause(ctx))
}

func (c *cache) hold(files []File, unknown []string) (missing []File) {
	wanted := make(map[string]bool, len(files))
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range files {
		e := c.entry(f.Name)
		wanted[f.Name] = true
		if e.table, e.held, e.unwanted = f.Table, true, false; e.good == (stamp{}) {
			missing = append(missing, f)
		}
	}
	for name, e := range c.copies {
		doubtful := slices.Contains(unknown, e.table) || e.table == "" && len(unknown) > 0
		if !wanted[name] && !doubtful && (e.held || time.Since(e.lastUse) > recentUse) {
			c.evict(name)
		}
	}
	return missing
}
