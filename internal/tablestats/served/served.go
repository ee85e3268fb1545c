// Package served gives a broker the statistics of its catalog's tables.
//
// It listens to the catalog as anything else may, so neither the catalog nor routing
// knows of statistics. Records come from the manifests that the broker holds anyway:
// collecting reads no segment and sends nothing.
package served

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/tablestats/collect"
	"github.com/spillway-db/spillway/internal/tablestats/store"
	"github.com/spillway-db/spillway/stats"
)

// Statistics is safe for concurrent use. A nil *Statistics, as when they are off, knows nothing.
type Statistics struct {
	collector *collect.Collector
	source    *source
	stop      func()
}

// Start returns nil if statistics are off. cfg must be valid. tempDir makes a directory that ends with the process.
func Start(cfg config.Config, tables *catalog.Catalog, tempDir func(prefix string) (string, error), warn func(string)) *Statistics {
	if cfg.Statistics.Off {
		return nil
	}
	name, dir := choose(cfg)
	for _, key := range slices.Sorted(maps.Keys(cfg.Statistics.Given)) {
		ours := key == config.KeyStatsEnabled || key == config.KeyStatsStore || key == config.KeyStatsDir
		if !ours && warn != nil && (name == store.SQLite || name == store.Memory) {
			warn(fmt.Sprintf("the setting %s has no effect on the %s statistics store", key, name))
		}
	}
	s := &Statistics{source: &source{catalog: tables, versions: map[string]*version{}}}
	s.collector = collect.New(collect.Config{Source: s.source, Warn: warn, Eager: cfg.Shared, Open: func() (stats.Store, error) {
		provider, err := stats.Lookup(name)
		if err == nil && dir == "" && name != store.Memory {
			dir, err = tempDir("stats-")
		}
		if err != nil {
			return nil, err
		}
		settings := map[string]string{config.KeyStatsDir: dir}
		maps.Copy(settings, cfg.Statistics.Given)
		return provider(settings)
	}})
	// The listener hears nothing of a table that is dropped before its first call.
	snapshot := tables.Snapshot()
	defer snapshot.Close()
	for _, name := range snapshot.Names() {
		now, _ := snapshot.Lookup(name)
		s.changed(nil, now)
	}
	s.stop = tables.Listen(s.changed)
	return s
}

// choose returns the name of the store, and the instance's directory for it if there is one.
func choose(cfg config.Config) (name, dir string) {
	switch dir = cfg.Statistics.Dir; {
	case dir != "":
	case cfg.Database != "":
		dir = filepath.Join(cfg.Database, "stats")
	case cfg.Statistics.InstanceDir != "":
		dir = filepath.Join(cfg.Statistics.InstanceDir, "stats")
	}
	switch {
	case cfg.Statistics.Store != "":
		return strings.ToLower(cfg.Statistics.Store), dir
	case dir == "":
		return store.Memory, ""
	}
	return store.SQLite, dir
}

func (s *Statistics) changed(old, now *catalog.Relation) {
	switch {
	case now != nil && now.View == nil:
		s.collector.Changed(keyOf(now))
	case old != nil && old.View == nil:
		s.source.forget(keyOf(old))
		s.collector.Removed(keyOf(old))
	}
}

// PurgeOrphans drops what the store has of tables that are not in the catalog, and returns their names.
func (s *Statistics) PurgeOrphans(ctx context.Context) ([]string, error) {
	return s.collector.PurgeOrphans(ctx)
}

// Collected returns the number of segments that have been written to the store since the start.
func (s *Statistics) Collected() int64 {
	if s == nil {
		return 0
	}
	return s.collector.Collected()
}

// Close must come before the catalog's. Calling it again is harmless.
func (s *Statistics) Close() {
	if s != nil {
		s.stop()
		s.collector.Close()
	}
}

// ForPlanning returns one statement's use of statistics. Its time limit may be zero, for none.
func (s *Statistics) ForPlanning(ctx context.Context, limit time.Duration) *Inquiry {
	if s == nil {
		return nil
	}
	return &Inquiry{source: s.source, inquiry: s.collector.ForPlanning(ctx, limit)}
}
