package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/config"
)

type importCommand struct{ metadataFlags }

// Run is the command.
func (c *importCommand) Run(flags *engineFlags) error {
	if flags.DB == nil {
		return usageError{errors.New("import needs --db DIR, the database to copy")}
	}
	cfg, err := flags.settings()
	if err != nil {
		return usageError{err}
	}
	limitHeap(cfg, 0)
	staging, err := os.MkdirTemp("", "spillway-import-") // Only manifests pass through it.
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	return flags.supervise(func(ctx context.Context) error { return c.copy(ctx, cfg, staging) })
}

func (c *importCommand) copy(ctx context.Context, cfg config.Config, staging string) error {
	shared, err := c.metadata().Dial(ctx, cfg)
	if err != nil {
		return err
	}
	defer shared.Store.Close()
	shared.CacheDir = staging
	cluster, err := catalog.OpenShared(ctx, shared)
	if err != nil {
		return err
	}
	defer cluster.Close()
	done, err := catalog.Import(ctx, cfg.Database, cluster)
	if err == nil || done != (catalog.Imported{}) {
		fmt.Fprintf(os.Stderr, "Imported tables: %d (rows: %d), views: %d, schemas: %d. Already there: %d.\n", done.Tables, done.Rows, done.Views, done.Schemas, done.Present)
	}
	return err
}
