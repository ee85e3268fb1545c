package stream_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/consuming"
)

// flaky is a cluster's store that can be out of reach, or lose the answers to swaps that it has made.
type flaky struct {
	kv.Store
	down       atomic.Bool
	unanswered atomic.Int64 // How many more answers to lose.
}

func (f *flaky) Get(ctx context.Context, key string) (kv.Entry, error) {
	if f.down.Load() {
		return kv.Entry{}, kv.ErrUnreachable
	}
	return f.Store.Get(ctx, key)
}

func (f *flaky) Swap(ops ...kv.Op) (int64, error) {
	if f.down.Load() {
		return 0, kv.ErrUnreachable
	}
	revision, err := f.Store.Swap(ops...)
	for _, op := range ops {
		if err == nil && strings.Contains(string(op.Value), `"commits"`) && f.unanswered.Add(-1) >= 0 {
			return 0, kv.ErrUnreachable
		}
	}
	return revision, err
}

func TestEachRecordCountsOnceThroughAnOutageOfTheCatalog(t *testing.T) {
	for name, more := range map[string]object{"append": nil, "upsert": {"upsertConfig": object{"mode": "FULL", "comparisonColumn": "id"}}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1)
			store, deep := &flaky{Store: kv.NewMemory()}, t.TempDir()
			r.stop()
			r.hooks.OpenCatalog = func() (*catalog.Catalog, error) {
				return catalog.OpenShared(context.Background(), catalog.Shared{Store: store, DeepStore: deep, CacheDir: r.cfg.Database})
			}
			r.start()
			t.Cleanup(func() { store.down.Store(false); r.stop() })
			r.create(strings.Replace(eventsSchema, "]}", `],"primaryKeyColumns":["id"]}`, 1), r.config(object{flush + "rows": "10"}, nil, more))
			r.produce(0, events(0, 15)...)
			r.awaitEvents(15)
			r.eventually("a seal", func() bool { return len(r.segments()) == 1 })

			store.down.Store(true)
			r.produce(0, events(15, 45)...)
			r.awaitPartition(0, "it retries", func(p consuming.Progress) bool { return p.Activity == consuming.Retrying })
			r.want("SELECT count(*) >= 20, count(*) = max(id) + 1, count(*) = count(DISTINCT id) FROM t", "[[true,true,true]]")
			contains(t, strings.Join(r.ask(census).Warnings, ""), "may lack recent rows")

			store.unanswered.Store(3)
			store.down.Store(false)
			r.awaitEvents(45)
			r.eventually("four seals", func() bool { return len(r.segments()) == 4 })
			if r.want(census, "[[45,45,45]]"); store.unanswered.Load() > 0 {
				t.Error("too few answers were lost")
			}
		})
	}
}
