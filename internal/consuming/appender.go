package consuming

import (
	"context"

	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/segment"
	"github.com/spillway-db/spillway/internal/vector"
)

// NewAppender returns the keeper that keeps every row.
func NewAppender(site Site) Keeper {
	return &appender{site: site, open: NewRows(site.Table.Fields(), site.Mem)}
}

type appender struct {
	site      Site
	cut, open *Rows // cut is nil but during a seal.
}

func (a *appender) Add(b *vector.Batch) error { return a.open.Append(b) }
func (a *appender) Flush() error              { return nil }

func (a *appender) Size() (rows, bytes int64, full bool) {
	return int64(a.open.Len()), a.open.Bytes(), false
}

func (a *appender) Cut() (Cut, error) {
	a.cut, a.open = a.open, NewRows(a.open.fields, a.site.Mem)
	rows, release := a.cut.Table(nil)
	return &appended{a, rows, release}, nil
}

func (a *appender) View(now *catalog.Relation, sealed []*segment.Segment) (format.Table, func(), error) {
	tables := []format.Table{now.Part(sealed...)}
	releaseCut := func() {}
	if a.cut != nil {
		var rows format.Table
		rows, releaseCut = a.cut.Table(nil)
		tables = append(tables, rows)
	}
	rows, release := a.open.Table(nil)
	return Concat(a.open.fields, append(tables, rows)...), func() { releaseCut(); release() }, nil
}

func (a *appender) Close() {
	if a.open.Close(); a.cut != nil {
		a.cut.Close()
	}
}

type appended struct {
	keeper  *appender
	rows    format.Table
	release func()
}

func (c *appended) Write(ctx context.Context, to Sealing) error {
	defer c.release()
	return to.Add(ctx, c.rows)
}

func (c *appended) Committed(*catalog.Relation) error {
	c.keeper.cut.Close()
	c.keeper.cut = nil
	return nil
}
