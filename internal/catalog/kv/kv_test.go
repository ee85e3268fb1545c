package kv_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/catalog/kv/kvtest"
)

func TestContract(t *testing.T) {
	disk, err := kv.OpenSQLite(filepath.Join(t.TempDir(), "a b#%41.sqlite"), true)
	if err != nil {
		t.Fatal(err)
	}
	for name, s := range map[string]kv.Store{"memory": kv.NewMemory(), "sqlite": disk} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			t.Cleanup(func() { s.Close() })
			kvtest.Run(t, s)
		})
	}
}

func TestRenewalKeepsALease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := kv.NewMemory()
		lease, _ := s.Grant(t.Context(), time.Minute)
		for range 5 {
			time.Sleep(50 * time.Second)
			if err := s.Renew(t.Context(), lease); err != nil {
				t.Fatal(err)
			}
		}
		time.Sleep(61 * time.Second)
		if s.Renew(t.Context(), lease) == nil {
			t.Error("the lease outlived its time")
		}
	})
}

func TestWatcherFarBehindIsReset(t *testing.T) {
	s := kv.NewMemory()
	next := kvtest.Watch(t, s, "")
	next()
	var last int64
	for range 5000 {
		last = kvtest.Swap(t, s, nil, kv.Op{Key: "k", Revision: last, Value: []byte("v")})
	}
	updates := 1
	for next().Entries[0].Revision != last {
		updates++
	}
	if updates == 5000 {
		t.Error("every update was kept for the watcher")
	}
}

func TestLostFileIsNoEmptyStore(t *testing.T) {
	path := filepath.Join(t.TempDir(), "store")
	if _, err := kv.OpenSQLite(path, false); err == nil {
		t.Error("opened a missing file")
	}
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := kv.OpenSQLite(path, false); err == nil {
		t.Error("opened an empty file")
	}
}
