// Package engine wires a cluster of one: a broker and a server in this process,
// over one governor, one spill directory and one catalog.
//
// It sets no process-wide option of the runtime; a program that owns its process does that.
package engine

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/broker"
	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/format/files"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/scratch"
	"github.com/spillway-db/spillway/internal/server"
	"github.com/spillway-db/spillway/internal/tablestats/served"
)

// Hooks connect an engine to its host. Any may be nil.
type Hooks struct {
	Warn   func(message string)
	OnHeap func(bytes int64) // As in memory.Config.
	Refuse func() bool       // As in memory.Config.
	FS     scratch.FS

	// OpenCatalog opens the catalog, in place of the configured database. The engine closes it.
	OpenCatalog func() (*catalog.Catalog, error)
	Cluster     Cluster
}

// Cluster is what makes an engine one of several.
type Cluster interface {
	Join(cfg config.Config, e *Engine, local *server.Server)
}

// Engine executes statements. It is safe for concurrent use.
type Engine struct {
	*broker.Broker
	Governor *memory.Governor
	Store    *scratch.Store
	Catalog  *catalog.Catalog

	// Openers are the kinds of table that a server reads for brokers. Add any before it announces itself.
	Openers map[string]format.Opener
}

// New starts an engine. Apart from opening its database, if it has one, and sweeping up
// after dead processes, it leaves the disk alone until it needs it.
func New(cfg config.Config, hooks Hooks) (*Engine, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	var tempDir func() (string, error)
	if hooks.OpenCatalog == nil {
		hooks.OpenCatalog = func() (*catalog.Catalog, error) {
			return catalog.Open(cfg.Database, func() (string, error) { return tempDir() })
		}
	}
	// First, because the spill directory may lie within a database that must be left untouched.
	tables, err := hooks.OpenCatalog()
	if err != nil {
		return nil, err
	}
	volume, err := scratch.VolumeOf(cfg.SpillDir)
	if err != nil {
		volume.Free = math.MaxInt64 // The first write will say what is wrong.
	}
	if cfg.SpillProcessBytes == config.FromFreeDisk {
		cfg.SpillProcessBytes = volume.Free / 10 * 8
	}
	if cfg.SpillQueryBytes == config.FromFreeDisk {
		if cfg.SpillQueryBytes = cfg.SpillProcessBytes; cfg.Shared {
			cfg.SpillQueryBytes /= 2
		}
	}
	disk := watchedDisk{FS: hooks.FS, beforeWrite: sync.OnceFunc(func() {
		if volume.InMemory && hooks.Warn != nil {
			hooks.Warn(fmt.Sprintf("the spill directory %s is a tmpfs, so its files take memory beyond the limit; choose a disk with --spill-dir", cfg.SpillDir))
		}
	})}
	if disk.FS == nil {
		disk.FS = scratch.Disk{}
	}
	store := scratch.Open(scratch.Config{
		Root: cfg.SpillDir, Disabled: !cfg.SpillEnabled, FS: disk,
		QueryBytes: cfg.SpillQueryBytes, ProcessBytes: cfg.SpillProcessBytes,
	})
	governor := memory.NewGovernor(memory.Config{
		Pool: cfg.Pool(), Shared: cfg.Shared, MaxWaiting: cfg.MaxWaitingQueries,
		OnHeap: hooks.OnHeap, SpillAlways: cfg.SpillAlways, Refuse: hooks.Refuse,
	})
	tempDir = func() (string, error) {
		disk.beforeWrite()
		return store.TempDir("tables-")
	}
	local := server.New(cfg, governor, store)
	b := broker.New(cfg, tables, local)
	b.Files = &files.Opener{Blobs: blob.New(cfg.S3), Governor: governor, Scratch: store, ListBytes: cfg.HeapAllowance() / 2}
	b.Statistics = served.Start(cfg, tables, store.TempDir, hooks.Warn)
	e := &Engine{Broker: b, Governor: governor, Store: store, Catalog: tables, Openers: map[string]format.Opener{}}
	if hooks.Cluster != nil {
		hooks.Cluster.Join(cfg, e, local)
	}
	return e, nil
}

// Close frees the engine's memory and removes its files. Every result must have ended.
func (e *Engine) Close() error {
	e.Statistics.Close()
	e.Files.Blobs.Close()
	e.Governor.Close()
	return errors.Join(e.Store.Close(), e.Catalog.Close())
}

type watchedDisk struct {
	scratch.FS
	beforeWrite func()
}

func (d watchedDisk) Open(path string) (scratch.Handle, error) {
	d.beforeWrite()
	return d.FS.Open(path)
}
