// Package remote holds what the front ends that keep state for their clients
// share: the broker, the users, and one budget for that state.
//
// Nothing here waits for the budget. What does not fit is refused, and small
// requests are never charged, so a full budget does not stop small queries.
package remote

import (
	"context"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/broker"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

// The names of the one catalog and its one schema, as information_schema has them.
const (
	Catalog = "spillway"
	Schema  = "main"
)

// FreeBytes is the size of a request that its connection's own allowance covers.
const FreeBytes = 16 << 10

// Host is a broker as clients on the network reach it. It is safe for concurrent use.
type Host struct {
	*broker.Broker
	Users *auth.Users
	Log   *slog.Logger

	MaxCalls      int           // At once, on a listener whose connections may each have several.
	MaxMessage    int64         // Bytes.
	ClientTimeout time.Duration // For a login, and for the rest of a message that has begun.

	budget int64
	used   atomic.Int64
}

// NewHost returns a host whose budget is a third of the Go heap's allowance.
func NewHost(cfg config.Config, b *broker.Broker, users *auth.Users) *Host {
	budget := cfg.HeapAllowance() / 3
	return &Host{
		Broker: b, Users: users, Log: slog.New(slog.DiscardHandler), budget: budget,
		MaxCalls: cfg.MaxConnections(), MaxMessage: min(cfg.MaxRequestBytes(), budget/4), ClientTimeout: cfg.Serving.ClientTimeout,
	}
}

// LoginFailed tells the operator of a client whose credentials were refused.
func (h *Host) LoginFailed(client net.Addr) {
	h.Log.Warn("authentication failed", "client", client.String())
}

// Used returns the bytes of the budget that are taken.
func (h *Host) Used() int64 { return h.used.Load() }

// Charge is one holder's part of the budget.
type Charge struct {
	host  *Host
	bytes int64
}

// NewCharge returns an empty charge.
func (h *Host) NewCharge() Charge { return Charge{host: h} }

// Resize makes the charge that many bytes, or fails and leaves it as it was.
func (c *Charge) Resize(bytes int64) error {
	more := bytes - c.bytes
	if c.host.used.Add(more) > c.host.budget && more > 0 {
		c.host.used.Add(-more)
		return fault.New(fault.ServerFull,
			"clients' requests, prepared statements and open results fill the %s that the server keeps for them; close some, try again, or raise --memory",
			config.FormatSize(c.host.budget))
	}
	c.bytes = bytes
	return nil
}

// Message resizes the charge for a message and its decoded form.
func (c *Charge) Message(size int64) error {
	if size > c.host.MaxMessage {
		return fault.New(fault.ResourceLimit, "a message has %s, and the limit is %s; split it, or raise --memory",
			config.FormatSize(size), config.FormatSize(c.host.MaxMessage))
	}
	return c.Resize(2 * max(size-FreeBytes, 0))
}

// Release gives the bytes back. The charge can be used again.
func (c *Charge) Release() {
	if c.bytes > 0 {
		c.host.used.Add(-c.bytes)
		c.bytes = 0
	}
}

// Footprint estimates the heap that a kept statement takes.
func Footprint(text string, args []sql.Argument, columns []types.Field) int64 {
	const perStatement, perItem = 300, 130
	size := perStatement + len(text) + perItem*(len(args)+len(columns))
	for _, arg := range args {
		size += len(arg.Value.Raw)
	}
	for _, column := range columns {
		size += len(column.Name)
	}
	return int64(size)
}

// Table is a table or a view.
type Table struct {
	Name string
	View bool
}

// Tables lists what the session's user may see, in order.
func (h *Host) Tables(ctx context.Context, sess *session.Session) (tables []Table, err error) {
	err = h.Each(ctx, sess, func(row []string) { tables = append(tables, Table{row[0], row[1] == "VIEW"}) },
		"SELECT table_name, table_type FROM information_schema.tables ORDER BY 1")
	return tables, err
}

// Columns returns a table's columns.
func (h *Host) Columns(ctx context.Context, sess *session.Session, table string) ([]types.Field, error) {
	return h.Describe(ctx, plain(sess), `SELECT * FROM "`+strings.ReplaceAll(table, `"`, `""`)+`"`, nil)
}

// Each runs a query of strings for the session's user, and visits its rows. NULL is empty.
func (h *Host) Each(ctx context.Context, sess *session.Session, visit func(row []string), text string, args ...sql.Argument) error {
	r := h.Execute(ctx, plain(sess), text, args...)
	defer r.Close()
	for b := r.Next(ctx); b != nil; b = r.Next(ctx) {
		for i := range b.Rows {
			row := make([]string, len(b.Cols))
			for c, col := range b.Cols {
				row[c] = string(col.Raw(i))
			}
			visit(row)
		}
	}
	return r.Err()
}

// plain returns the session without its options.
func plain(sess *session.Session) *session.Session { return session.Remote(sess.Protocol, sess.User) }
