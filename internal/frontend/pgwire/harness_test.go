//go:build full

package pgwire_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/spillway-db/spillway/internal/expect"
	"github.com/spillway-db/spillway/internal/frontend/pgwire"
	"github.com/spillway-db/spillway/internal/frontend/remote"
	"github.com/spillway-db/spillway/internal/sqltest/remotetest"
)

type server struct {
	*remotetest.Server
	t *testing.T
}

func start(t *testing.T, o remotetest.Options) server {
	return server{remotetest.Start(t, o, func(h *remote.Host, c *tls.Config) remotetest.FrontEnd { return pgwire.New(h, c) }), t}
}

func (s server) dial(login string, change func(*pgx.ConnConfig)) (*pgx.Conn, error) {
	cfg, err := pgx.ParseConfig("postgres://" + login + "@" + s.Address + "/spillway?sslmode=disable")
	expect.OK(s.t, err)
	if cfg.TLSConfig = s.Trust; change != nil {
		change(cfg)
	}
	c, err := pgx.ConnectConfig(s.t.Context(), cfg)
	if err == nil {
		s.t.Cleanup(func() { c.Close(context.Background()) })
	}
	return c, err
}

func (s server) connect(user string) *pgx.Conn {
	s.t.Helper()
	c, err := s.dial(user+":"+user+"-pw", nil)
	expect.OK(s.t, err)
	return c
}

func exec(c *pgx.Conn, text string, args ...any) error {
	_, err := c.Exec(context.Background(), text, args...)
	return err
}

func wantState(t *testing.T, err error, state, words string) (position int32) {
	t.Helper()
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || e.Code != state || !strings.Contains(e.Message, words) {
		t.Fatalf("got %v, want SQLSTATE %s and %q", err, state, words)
	}
	return e.Position
}

func wantRows(t *testing.T, c *pgx.Conn, want, text string, args ...any) {
	t.Helper()
	rows, _ := c.Query(t.Context(), text, args...)
	got, err := pgx.CollectRows(rows, func(r pgx.CollectableRow) ([]any, error) { return r.Values() })
	if err != nil || fmt.Sprint(got) != want {
		t.Errorf("%s\ngot %.300v, %v; want %s", text, got, err, want)
	}
}

// raw is a client that sends messages of the test's choosing.
type raw struct {
	*pgproto3.Frontend
	conn net.Conn
	t    *testing.T
}

func (s server) socket() raw {
	conn, err := net.Dial("tcp", s.Address)
	expect.OK(s.t, err)
	expect.OK(s.t, conn.SetDeadline(time.Now().Add(10*time.Second)))
	s.t.Cleanup(func() { conn.Close() })
	return raw{pgproto3.NewFrontend(conn, conn), conn, s.t}
}

func (s server) raw() raw {
	r := s.socket()
	r.exchange(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "u"}})
	return r
}

// exchange sends messages, and sums up the rows and outcomes that come before ReadyForQuery or the end.
func (r raw) exchange(messages ...pgproto3.FrontendMessage) string {
	for _, m := range messages {
		r.Send(m)
	}
	expect.OK(r.t, r.Flush())
	var got []string
	for {
		m, err := r.Receive()
		if err != nil {
			if e, ok := errors.AsType[net.Error](err); ok && e.Timeout() {
				r.t.Fatal(err)
			}
			return strings.Join(append(got, "closed"), " ")
		}
		switch m := m.(type) {
		case *pgproto3.DataRow:
			got = append(got, string(m.Values[0]))
		case *pgproto3.PortalSuspended:
			got = append(got, "suspended")
		case *pgproto3.CommandComplete:
			got = append(got, "<"+string(m.CommandTag)+">")
		case *pgproto3.ErrorResponse:
			got = append(got, m.Code)
		case *pgproto3.ReadyForQuery:
			return strings.Join(append(got, string(m.TxStatus)), " ")
		}
	}
}

func (r raw) want(want string, messages ...pgproto3.FrontendMessage) {
	r.t.Helper()
	if got := r.exchange(messages...); got != want {
		r.t.Errorf("got %.300q, want %q", got, want)
	}
}
