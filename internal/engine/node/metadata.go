package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/catalog/etcd"
	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/config"
)

// DefaultEtcd is where a controller's own etcd listens, unless it is told otherwise.
const DefaultEtcd = "127.0.0.1:2379"

// deepStoreKey holds the deep store of the controller that started last.
const deepStoreKey = "deep-store"

var errNoDeepStore = errors.New("no controller has started yet, and there is no --deep-store")

// Metadata says where a cluster keeps its tables. Either field may be empty.
type Metadata struct {
	Etcd      string // Addresses, with commas between.
	DeepStore string
}

// Dial reaches a cluster's tables from a process that is no member of it. The caller closes the store.
func (m Metadata) Dial(ctx context.Context, cfg config.Config) (shared catalog.Shared, _ error) {
	secure, err := loadTLS(cfg.Node)
	if err != nil {
		return shared, err
	}
	endpoints, err := m.endpoints(secure != nil)
	if err != nil {
		return shared, err
	}
	if shared.Store, err = etcd.Dial(etcd.Config{Endpoints: endpoints, Prefix: cfg.Node.EtcdPrefix, TLS: secure}); err != nil {
		return shared, err
	}
	shared.S3 = cfg.S3
	if shared.DeepStore, err = m.findDeepStore(ctx, shared.Store, ""); err != nil {
		return catalog.Shared{}, errors.Join(err, shared.Store.Close())
	}
	return shared, nil
}

func (m Metadata) endpoints(secured bool) (endpoints []string, err error) {
	if endpoints = config.SplitList(m.Etcd); len(endpoints) == 0 {
		endpoints = []string{DefaultEtcd}
	}
	for i, endpoint := range endpoints {
		scheme := "http://"
		if secured {
			scheme = "https://"
		}
		if endpoint = strings.TrimPrefix(endpoint, scheme); strings.Contains(endpoint, "://") {
			return nil, fmt.Errorf("--etcd takes HOST:PORT, not %q; it is spoken to over TLS if %s are set", endpoint, tlsKeys)
		}
		if endpoints[i], err = parseAddress("etcd", endpoint, secured); err != nil {
			return nil, err
		}
	}
	return endpoints, nil
}

// findDeepStore returns the one that was given, or else own if that exists, or else the controller's, or else own.
func (m Metadata) findDeepStore(ctx context.Context, store kv.Store, own string) (string, error) {
	if blob.IsRemote(m.DeepStore) {
		return m.DeepStore, nil
	} else if strings.Contains(m.DeepStore, "://") {
		return "", fmt.Errorf("--deep-store takes a directory or s3://BUCKET/PREFIX, not %q", m.DeepStore)
	} else if m.DeepStore != "" {
		return filepath.Abs(m.DeepStore)
	}
	if _, err := os.Stat(own); err == nil {
		return own, nil
	}
	entry, err := store.Get(ctx, deepStoreKey)
	switch {
	case err != nil || entry.Revision != 0:
		return string(entry.Value), err
	case own == "":
		return "", errNoDeepStore
	}
	return own, nil
}

func publishDeepStore(store kv.Store, place string) error {
	_, err := store.Swap(kv.Op{Key: deepStoreKey, Revision: kv.Any, Value: []byte(place)})
	return err
}
