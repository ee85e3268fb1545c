// Package memory keeps an engine inside its limit.
//
// A Governor owns a pool of bytes. It admits each query with a Grant, and the
// query's operators draw on that through Accounts. Memory is in one of two states:
//
//   - Pinned: a block that somebody may be touching. Operators size their pinned
//     working sets from the grant, which is guaranteed to them.
//   - Unpinned: a finished page in a Pages list. It stays in memory while there is
//     room, and the governor writes it to scratch when anyone needs the room.
//
// That write is the only way anything spills. Nothing waits for memory while it
// holds some: a request that cannot be met is refused at once. Memory that no
// query needs may hold Cached entries, which go before any page does.
//
// Blocks are mapped outside the Go heap and must hold no Go pointers. A slice
// into a block is dead once the block is freed or unpinned. Under the race and
// invariants tags, blocks come from the Go heap and are overwritten on release.
package memory

import (
	"math"
	"slices"
	"sync"
)

// Config sets up a Governor.
type Config struct {
	Pool int64

	// Shared says that queries come side by side, so that none should take all it could.
	Shared bool

	// MaxWaiting, if above zero, is the most large or small queries that may wait for admission.
	MaxWaiting int

	// OnHeap, if set, is told how many bytes of the pool are reserved on the Go
	// heap, whenever that changes by a megabyte.
	OnHeap func(bytes int64)

	// SpillAlways writes every page to disk as soon as it is unpinned, and Refuse
	// turns down a request when it returns true. Both force rare paths in tests.
	SpillAlways bool
	Refuse      func() bool
}

// Governor shares a pool among queries. It is safe for concurrent use.
type Governor struct {
	cfg Config

	mu       sync.Mutex // Guards all grants, accounts and pages too.
	unlock   func()     // Of mu, made once, as a method value would be allocated each time.
	changed  sync.Cond  // A page's transfer ended.
	blocks   allocator
	used     int64          // Bytes lent or cached, pinned or not.
	promised int64          // The sum over grants of their size, or what they have pinned if that is more, and the pinned cache.
	byClass  [classes]int64 // The parts of promised.
	heap     int64          // The part of used that is on the Go heap.
	writing  int            // Pages on their way to disk.
	grants   []*Grant
	ticks    Tick
	cache    cache
	lines    map[bool][]*Grant // Small and large queries that await admission, first come first.
	admitted sync.Cond         // Room for a grant may have appeared.
}

// NewGovernor returns a governor of cfg.Pool bytes.
func NewGovernor(cfg Config) *Governor {
	g := &Governor{cfg: cfg, lines: map[bool][]*Grant{}, cache: cache{entries: map[CacheKey]*Cached{}}}
	g.changed.L, g.admitted.L, g.unlock = &g.mu, &g.mu, g.mu.Unlock
	g.blocks.init(cfg.Pool)
	return g
}

// Used returns the bytes that queries hold now.
func (g *Governor) Used() int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.used - g.cache.size
}

// Close returns all memory to the system. Every grant must be closed first.
func (g *Governor) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.evictCached(math.MaxUint64) {
	}
	g.blocks.close()
}

// makeRoom empties the cache, and then writes pages out, until size more bytes fit both the
// pool and the limit of the grant that asks. It drops the lock while it writes.
func (g *Governor) makeRoom(asker *Account, size int64) error {
	var failed []*Grant // Their disk is spent or broken.
	var ownErr error
	for grant := asker.grant; ; {
		overLimit := grant.used+size > grant.limit
		if !overLimit && g.used+size <= g.cfg.Pool {
			return nil
		}
		if !overLimit && g.evictCached(math.MaxUint64) {
			continue
		}
		var victim *Grant
		for _, other := range g.grants {
			eligible := other.oldest != nil && other.scratch != nil && (other == grant || !overLimit)
			if eligible && !slices.Contains(failed, other) && (victim == nil || other.unpinned() > victim.unpinned()) {
				victim = other
			}
		}
		switch {
		case victim != nil:
			if err := victim.oldest.evict(); err != nil {
				if failed = append(failed, victim); victim == grant {
					ownErr = err
				}
			}
		case g.writing > 0:
			g.changed.Wait()
		case ownErr != nil:
			return ownErr
		default:
			return grant.refusal(asker.owner.name, size)
		}
	}
}

func (g *Governor) addHeap(delta int64) {
	const step = 20 // A megabyte, as a shift.
	before := g.heap
	if g.heap += delta; g.cfg.OnHeap != nil && before>>step != g.heap>>step {
		g.cfg.OnHeap(g.heap)
	}
}
