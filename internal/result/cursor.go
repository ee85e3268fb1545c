package result

import (
	"context"
	"strings"
	"time"

	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Cursor is a whole result that outlives its statement, to be read in pages.
type Cursor struct {
	whole  *Result
	source Stored
	turn   chan struct{} // Held by the one page that is being read.
}

// Store waits for the whole of a result that was started for a cursor, and ends
// the statement. It returns nil if that failed or gave no table.
func (r *Result) Store(ctx context.Context) *Cursor {
	source, ok := r.Source.(Stored)
	if !ok || r.ended {
		return nil
	}
	rows, err := source.Await(ctx)
	if err == nil {
		err = r.checkRows(rows)
	}
	if err != nil {
		r.End(err)
		return nil
	}
	r.Source, r.rows = nil, rows
	r.End(nil)
	r.detach()
	return &Cursor{whole: r, source: source, turn: make(chan struct{}, 1)}
}

// detach drops or copies what would keep the statement's text and plan alive, which nobody pays for any more.
func (r *Result) detach() {
	r.OnEnd, r.Clock, r.ClientID = nil, nil, strings.Clone(r.ClientID)
	for i := range r.Columns {
		r.Columns[i].Name = strings.Clone(r.Columns[i].Name)
	}
	shortenDetails(r.Stats)
}

// shortenDetails cuts the operators' descriptions, which may be as long as the statement.
func shortenDetails(n *opstats.Node) {
	if n != nil {
		n.Detail = strings.Clone(Shorten(n.Detail, mostDetailBytes))
		for _, child := range n.Children {
			shortenDetails(child)
		}
	}
}

// ID returns the statement's id.
func (c *Cursor) ID() uint64 { return c.whole.ID }

// Rows returns the number of rows in the whole result.
func (c *Cursor) Rows() int64 { return c.whole.rows }

// Columns returns the result's columns, which must not be changed.
func (c *Cursor) Columns() []types.Field { return c.whole.Columns }

// Close frees the rows. No page that has any may be open.
func (c *Cursor) Close() { c.source.Close() }

// Page returns up to that many rows from an offset, once the page before it has ended. With no rows, it has no table.
func (c *Cursor) Page(ctx context.Context, offset, rows int64) *Result {
	r := &Result{ID: c.whole.ID, ClientID: c.whole.ClientID, Stats: c.whole.Stats, Tables: c.whole.Tables, Warnings: c.whole.Warnings, Started: time.Now()}
	if rows = min(rows, c.Rows()-offset); rows <= 0 {
		return r
	}
	select {
	case c.turn <- struct{}{}:
		c.source.SeekRow(offset)
		r.Columns, r.Source = c.whole.Columns, &page{Cursor: c, left: rows}
	case <-ctx.Done():
		r.End(context.Cause(ctx))
	}
	return r
}

type page struct {
	*Cursor
	left int64
}

func (p *page) Next(ctx context.Context) (*vector.Batch, error) {
	if p.left == 0 {
		return nil, nil
	}
	b, err := p.source.Next(ctx)
	if b == nil || err != nil {
		return nil, err
	}
	if int64(b.Rows) > p.left {
		b = vector.NewBatch(b.Types(), nil).Slice(b, 0, int(p.left))
	}
	p.left -= int64(b.Rows)
	return b, nil
}

func (p *page) Close() {
	p.source.SeekRow(0) // It lets go of the memory that it was reading.
	<-p.turn
}

// PageFields is what Pinot's response says of a cursor's page.
type PageFields struct {
	Of      *Cursor
	Offset  int64
	Expires time.Time
	Host    string
	Port    int
}

func (p *Printer) appendPage(rows int64) {
	f, whole := p.page, p.page.Of.whole
	p.number("offset", f.Offset)
	p.number("numRows", rows)
	p.put(`,"brokerHost":` + quote(f.Host))
	p.number("brokerPort", int64(f.Port))
	p.number("submissionTimeMs", whole.Started.UnixMilli())
	p.number("expirationTimeMs", f.Expires.UnixMilli())
	p.number("bytesWritten", whole.Stats.Get(opstats.SpilledBytes))
	p.number("cursorResultWriteTimeMs", time.Duration(whole.Stats.Get(opstats.SelfNanos)).Milliseconds())
	p.number("cursorFetchTimeMs", p.result.Elapsed().Milliseconds())
}
