package etcd_test

import (
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/catalog/etcd"
	"github.com/spillway-db/spillway/internal/segment"
)

func counter(c *catalog.Catalog) (*catalog.Relation, int64) {
	snapshot := c.Snapshot()
	defer snapshot.Close()
	table, _ := snapshot.Lookup("t")
	n, _ := strconv.ParseInt(string(table.Attachment("n").Value), 10, 64)
	return table, n
}

func increment(c *catalog.Catalog) error {
	table, _ := counter(c)
	w := c.Change(table, table.Part())
	defer w.Close()
	w.Attach("n", func(_ *catalog.Relation, old catalog.Attachment) (catalog.Attachment, error) {
		n, _ := strconv.ParseInt(string(old.Value), 10, 64)
		return catalog.Attachment{Value: strconv.AppendInt(nil, n+1, 10)}, nil
	})
	return w.Commit()
}

// Processes add to one counter while etcd restarts under them. Each addition that was acknowledged counts once, and none that was refused.
func TestSharedCatalogAcrossARestart(t *testing.T) {
	t.Parallel()
	cfg, deepStore := etcd.ServerConfig{Dir: t.TempDir(), Listen: freeAddress()}, t.TempDir()
	server := must(etcd.Start(cfg))
	open := func() *catalog.Catalog {
		c := must(catalog.OpenShared(t.Context(), catalog.Shared{Store: dial(t, etcd.Config{Endpoints: []string{cfg.Listen}}), DeepStore: deepStore, CacheDir: t.TempDir()}))
		t.Cleanup(func() { c.Close() })
		return c
	}
	t.Cleanup(func() { server.Close() })
	w := must(open().CreateTable(catalog.Creation{Name: "t"}, segment.Schema{}))
	must(0, w.Commit())

	var (
		acknowledged, unknown atomic.Int64
		stop                  atomic.Bool
		writers               sync.WaitGroup
	)
	for range 3 {
		c := open()
		writers.Go(func() {
			for !stop.Load() {
				if err := increment(c); err == nil {
					acknowledged.Add(1)
				} else if errors.Is(err, catalog.ErrUnknownOutcome) {
					unknown.Add(1)
				}
			}
		})
	}
	progress := func() {
		goal := acknowledged.Load() + 40
		for deadline := time.Now().Add(time.Minute); acknowledged.Load() < goal; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Error("the writers are stuck")
				return
			}
		}
	}
	progress()
	server.Close()
	server = must(etcd.Start(cfg))
	progress()
	stop.Store(true)
	writers.Wait()
	if _, n := counter(open()); n < acknowledged.Load() || n > acknowledged.Load()+unknown.Load() {
		t.Errorf("the counter is %d after %d additions, and %d that are unknown", n, acknowledged.Load(), unknown.Load())
	}
}
