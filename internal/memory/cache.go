package memory

import (
	"container/list"
	"slices"
)

// The cache takes at most a cacheShare of the pool, and queries pin at most a pinnedShare of the pool in it.
const (
	cacheShare  = 2
	pinnedShare = 16
	// entryHeapBytes is about what an entry and its Value's header take on the Go heap.
	entryHeapBytes = 512
)

// CacheKey names something that never changes, such as a part of a segment.
type CacheKey struct {
	Name string
	Part int
}

// Cached is an entry of the governor's cache, which outlives queries in memory that none of them
// needs. It is the first thing to go when one does. An entry stays while an account has it pinned;
// that is charged to no grant, and may be refused, so its user must be able to do without.
type Cached struct {
	// Value is set by the entry's maker before Keep, and then only read. It may point into the entry's blocks.
	Value any

	key        CacheKey
	blocks     [][]byte
	size, heap int64
	pins       int
	used       Tick          // By the latest query that pinned it.
	displaces  Tick          // While it is being made: it may evict entries last used before this.
	place      *list.Element // Nil unless it was kept.
}

// Tick numbers queries from one, in the order of their admission.
type Tick = uint64

type cache struct {
	entries      map[CacheKey]*Cached
	recent       list.List // The entries, the one last pinned at the back.
	size, pinned int64
}

// Tick returns the number of the account's query.
func (a *Account) Tick() Tick {
	if a == nil {
		return 0
	}
	return a.grant.tick
}

// FindCached returns the entry of that key, pinned until ReleaseCached or Close, or nil.
func (a *Account) FindCached(key CacheKey) *Cached {
	if a == nil {
		return nil
	}
	g := a.grant.gov
	g.mu.Lock()
	defer g.mu.Unlock()
	c := g.cache.entries[key]
	if c == nil || c.pins == 0 && !g.canPinCached(c.size) {
		return nil
	}
	if c.pins++; c.pins == 1 {
		g.pinCached(c.size)
	}
	c.used, a.cached = max(c.used, a.Tick()), append(a.cached, c)
	g.cache.recent.MoveToBack(c.place)
	return c
}

// NewCached starts a pinned entry whose Value takes heap bytes of the Go heap, and about that many
// more bytes in blocks. It returns nil if there is no room. Only entries that were last used before
// the query displaces make way: pass the one that last wanted this key, so that scans of more than
// the cache holds leave it as it is.
func (a *Account) NewCached(key CacheKey, heap, blocks int64, displaces Tick) *Cached {
	if a == nil {
		return nil
	}
	defer a.lock()()
	g := a.grant.gov
	heap += entryHeapBytes
	if !g.makeRoomInCache(heap+blocks, displaces) {
		return nil
	}
	c := &Cached{key: key, heap: heap, pins: 1, used: a.Tick(), displaces: displaces}
	g.growCached(c, heap)
	g.blocks.trim(g.cfg.Pool - g.used)
	g.addHeap(heap)
	a.cached = append(a.cached, c)
	return c
}

// AllocCached adds a block of n bytes to an entry that is being made, or returns nil.
func (a *Account) AllocCached(c *Cached, n int) []byte {
	defer a.lock()()
	g, size := a.grant.gov, BlockSize(n)
	if !g.makeRoomInCache(int64(size), c.displaces) {
		return nil
	}
	block, err := g.blocks.get(size, g.cfg.Pool-g.used-int64(size))
	if err != nil {
		return nil
	}
	g.growCached(c, int64(size))
	c.blocks = append(c.blocks, block)
	return block[:n]
}

// KeepCached lets other queries find an entry that is finished, unless one of them made the same first.
func (a *Account) KeepCached(c *Cached) {
	defer a.lock()()
	if all := &a.grant.gov.cache; all.entries[c.key] == nil {
		all.entries[c.key], c.place = c, all.recent.PushBack(c)
	}
}

// ReleaseCached unpins an entry, and frees one that was not kept. Nil is ignored.
func (a *Account) ReleaseCached(c *Cached) {
	if c == nil {
		return
	}
	g := a.grant.gov
	g.mu.Lock()
	defer g.mu.Unlock()
	at := slices.Index(a.cached, c)
	a.cached = slices.Delete(a.cached, at, at+1)
	g.unpinCached(c)
}

func (g *Governor) canPinCached(size int64) bool {
	return g.cache.pinned+size <= g.cfg.Pool/pinnedShare && g.promised+size <= g.cfg.Pool
}

// pinCached counts pinned entries as a promise, because nobody can have their room.
func (g *Governor) pinCached(delta int64) {
	g.cache.pinned += delta
	if g.promised += delta; delta < 0 && g.waiting() > 0 {
		g.admitted.Broadcast()
	}
}

func (g *Governor) unpinCached(c *Cached) {
	if c.pins--; c.pins > 0 {
		return
	}
	if g.pinCached(-c.size); c.place == nil {
		g.freeCached(c)
	}
}

func (g *Governor) growCached(c *Cached, size int64) {
	c.size += size
	g.cache.size += size
	g.used += size
	g.pinCached(size)
}

func (g *Governor) makeRoomInCache(size int64, displaces Tick) bool {
	if !g.canPinCached(size) {
		return false
	}
	for g.cache.size+size > g.cfg.Pool/cacheShare || g.used+size > g.cfg.Pool {
		if !g.evictCached(displaces) {
			return false
		}
	}
	return true
}

// evictCached frees the unpinned entry that was used longest ago, if that was before the given query.
func (g *Governor) evictCached(before Tick) bool {
	for place := g.cache.recent.Front(); place != nil; place = place.Next() {
		c := place.Value.(*Cached)
		if c.pins > 0 {
			continue
		}
		if c.used >= before {
			return false
		}
		g.cache.recent.Remove(place)
		delete(g.cache.entries, c.key)
		g.freeCached(c)
		return true
	}
	return false
}

func (g *Governor) freeCached(c *Cached) {
	for _, block := range c.blocks {
		g.blocks.put(block)
	}
	g.addHeap(-c.heap)
	g.cache.size -= c.size
	g.used -= c.size
}
