package catalog_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/engine"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/segment/deep"
	"github.com/spillway-db/spillway/internal/sqltest"
)

// cluster is what the processes of a shared catalog have in common.
type cluster struct {
	t         *testing.T
	store     kv.Store
	deepStore string
	s3        config.S3
	s3Refuses atomic.Bool
	elapsed   atomic.Int64
}

func newCluster(t *testing.T) *cluster {
	return &cluster{t: t, store: kv.NewMemory(), deepStore: filepath.Join(t.TempDir(), "deep")}
}

func newS3Cluster(t *testing.T) *cluster {
	c, objects := newCluster(t), s3mem.New()
	check(t, objects.CreateBucket("lake"))
	s3 := gofakes3.New(objects).Server()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if c.s3Refuses.Load() {
			w.WriteHeader(http.StatusForbidden)
		} else {
			s3.ServeHTTP(w, r)
		}
	}))
	server.Config.SetKeepAlivesEnabled(false) // One engine's idle connections would count as another's leak.
	server.Start()
	t.Cleanup(server.Close)
	c.deepStore, c.s3 = "s3://lake/a [b]/", config.S3{Endpoint: server.URL, Region: "test", AccessKey: "key", SecretKey: "secret"}
	return c
}

func eachDeepStore(t *testing.T, test func(*testing.T, *cluster)) {
	t.Run("directory", func(t *testing.T) { test(t, newCluster(t)) })
	t.Run("s3", func(t *testing.T) { test(t, newS3Cluster(t)) })
}

// link is one process's way to the store, on which things can go wrong.
type link struct {
	kv.Store
	cut       atomic.Bool
	deaf      atomic.Bool // Its watches tell nothing.
	beforeGet atomic.Pointer[func()]
	onCommit  atomic.Pointer[func(swap func() error) error] // Stands in for the next commit that has records.
	noLocks   bool                                          // Every lock is granted.
}

func (l *link) Get(ctx context.Context, key string) (kv.Entry, error) {
	if f := l.beforeGet.Load(); f != nil {
		(*f)()
	}
	if l.cut.Load() {
		return kv.Entry{}, kv.ErrUnreachable
	}
	return l.Store.Get(ctx, key)
}

func (l *link) Grant(ctx context.Context, ttl time.Duration) (kv.Lease, error) {
	if l.cut.Load() {
		return 0, kv.ErrUnreachable
	}
	return l.Store.Grant(ctx, ttl)
}

func (l *link) Swap(ops ...kv.Op) (revision int64, err error) {
	swap := func() (err error) {
		revision, err = l.Store.Swap(ops...)
		return err
	}
	switch {
	case l.cut.Load():
		return 0, kv.ErrUnreachable
	case l.noLocks && filepath.Base(filepath.Dir(ops[0].Key)) == "lock":
		return 1, nil
	case len(ops) > 1:
		if f := l.onCommit.Swap(nil); f != nil {
			err = (*f)(swap)
			return revision, err
		}
	}
	err = swap()
	return revision, err
}

func (l *link) Watch(ctx context.Context, prefix string, apply func(kv.Update)) error {
	return l.Store.Watch(ctx, prefix, func(u kv.Update) {
		if !l.deaf.Load() && !l.cut.Load() {
			apply(u)
		}
	})
}

func (l *link) nextCommit(f func(swap func() error) error) { l.onCommit.Store(&f) }

type process struct {
	*sqltest.DB
	*link
	cache string
}

func (c *cluster) config(store kv.Store, cache string) catalog.Shared {
	now := func() time.Time { return time.Unix(0, c.elapsed.Load()) }
	return catalog.Shared{Store: store, DeepStore: c.deepStore, S3: c.s3, CacheDir: cache, Now: now}
}

func (c *cluster) start() process { return c.startWith(&link{Store: c.store}, c.t.TempDir()) }

func (c *cluster) startWith(l *link, cache string) process {
	open := func() (*catalog.Catalog, error) { return catalog.OpenShared(c.t.Context(), c.config(l, cache)) }
	// The collector of statistics starts late, and would count as the leak of an engine that was started meanwhile.
	settings := map[string]string{"pinot.broker.stats.enabled": "false"}
	return process{sqltest.Start(c.t, sqltest.Setup{Settings: settings, Hooks: engine.Hooks{OpenCatalog: open}}), l, cache}
}

// files returns the names of the files in the deep store, sorted.
func (c *cluster) files() (names []string) {
	store, err := deep.Open(deep.Config{Location: c.deepStore, S3: c.s3, CacheDir: c.t.TempDir(), Ours: segment.IsFile})
	check(c.t, err)
	defer store.Close()
	check(c.t, store.List(c.t.Context(), func(f deep.File) { names = append(names, f.Name) }))
	slices.Sort(names)
	return names
}

// collect has the first process collect all that it ever would, given what the others hold.
func (c *cluster) collect(processes ...process) {
	c.t.Helper()
	for range 2 {
		for _, p := range processes {
			check(c.t, p.Catalog.Announce())
		}
		_, err := processes[0].Catalog.Collect(c.t.Context())
		check(c.t, err)
		c.elapsed.Add(int64(catalog.DefaultGrace))
	}
}

// wantNoGarbage checks that the deep store has the files of the tables, and no other.
func (c *cluster) wantNoGarbage(p process) {
	c.t.Helper()
	snapshot := p.Catalog.Snapshot()
	defer snapshot.Close()
	var want []string
	for _, name := range snapshot.Names() {
		if r, _ := snapshot.Lookup(name); r.View == nil {
			for _, path := range r.Files() {
				want = append(want, filepath.Base(path))
			}
		}
	}
	if slices.Sort(want); !slices.Equal(c.files(), want) {
		c.t.Errorf("the deep store has %v, and the tables need %v", c.files(), want)
	}
}

func lookup(t *testing.T, c *catalog.Catalog, name string) *catalog.Relation {
	t.Helper()
	snapshot := c.Snapshot()
	defer snapshot.Close()
	r, ok := snapshot.Lookup(name)
	if !ok {
		t.Fatalf("there is no %s", name)
	}
	return r
}
