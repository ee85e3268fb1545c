package memory

import "testing"

// cacheEntry leaves an unpinned entry of one block in the cache, and reports whether there was room.
func cacheEntry(mem *Account, part, size int, displaces Tick) bool {
	entry := mem.NewCached(CacheKey{Part: part}, 0, int64(size), displaces)
	defer mem.ReleaseCached(entry)
	if entry == nil || mem.AllocCached(entry, size) == nil {
		return false
	}
	entry.Value = part
	mem.KeepCached(entry)
	return true
}

func TestCacheGivesWayToQueriesButNotWhilePinned(t *testing.T) {
	const pool, size = 16 * megabyte, 512 << 10
	g, _ := setUp(t, pool)
	first := admit(t, g, Request{}).Account("first", nil)
	count := 0
	for cacheEntry(first, count, size, first.Tick()) {
		count++
	}
	if count != pool/cacheShare/size-1 || g.Used() != 0 {
		t.Fatalf("%d entries fitted, and %d bytes count as used", count, g.Used())
	}
	pinned := first.FindCached(CacheKey{Part: 3})
	if first.FindCached(CacheKey{Part: 4}) != nil {
		t.Error("more than its share of the pool is pinned")
	}
	second := admit(t, g, Request{Floor: 14 * megabyte}).Account("second", nil)
	for range 15 {
		second.Must(megabyte)
	}
	if _, err := second.Alloc(megabyte); err == nil || g.used > pool || g.cache.entries[CacheKey{Part: 3}] != pinned {
		t.Errorf("a pinned entry's room was lent: %v, with %d bytes used", err, g.used)
	}
	first.Close()
	if second.Must(megabyte); g.cache.size != 0 {
		t.Errorf("the cache keeps %d bytes of a full pool", g.cache.size)
	}
}

func TestRepeatedScanOfMoreThanTheCacheKeepsHitting(t *testing.T) {
	const pool, size, parts = 16 * megabyte, 256 << 10, 100
	g, _ := setUp(t, pool)
	scan := func(first int) (hits int) {
		grant := admit(t, g, Request{})
		defer grant.Close()
		mem := grant.Account("scan", nil)
		for part := first; part < first+parts; part++ {
			if entry := mem.FindCached(CacheKey{Part: part}); entry != nil && entry.Value == part {
				hits++
				mem.ReleaseCached(entry)
			} else {
				cacheEntry(mem, part, size, mem.Tick()-1)
			}
		}
		return hits
	}
	const fitting = pool/cacheShare/size - 1
	// Another table takes the cache over once it has been wanted twice.
	for i, c := range []struct{ first, hits int }{{0, 0}, {0, fitting}, {0, fitting}, {parts, 0}, {parts, 0}, {parts, fitting}} {
		if hits := scan(c.first); hits != c.hits {
			t.Errorf("scan %d had %d hits, want %d", i, hits, c.hits)
		}
	}
}

func TestGrantsDoNotGrowIntoThePinnedCache(t *testing.T) {
	const pool = 16 * megabyte
	g, _ := setUp(t, pool)
	mem := admit(t, g, Request{Floor: 8 * megabyte, Small: true}).Account("small", nil)
	if !cacheEntry(mem, 0, 512<<10, 0) || mem.FindCached(CacheKey{}) == nil {
		t.Fatal("the entry was refused")
	}
	if large := admit(t, g, Request{Floor: megabyte}); large.TryGrow(7*megabyte) || !large.TryGrow(6*megabyte) {
		t.Errorf("%d bytes are promised", g.promised)
	}
	if _, err := mem.Alloc(8 * megabyte); err != nil {
		t.Errorf("a guarantee was broken: %v", err)
	}
}
