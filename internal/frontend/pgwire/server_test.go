//go:build full

package pgwire_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	pg "github.com/jackc/pgx/v5/pgproto3"

	"github.com/spillway-db/spillway/internal/expect"
	"github.com/spillway-db/spillway/internal/frontend/pgwire"
	"github.com/spillway-db/spillway/internal/sqltest/remotetest"
)

func query(text string) *pg.Query { return &pg.Query{String: text} }

func TestSimpleQueries(t *testing.T) {
	r := start(t, remotetest.Options{}).raw()
	r.want("1 <SELECT 1> <CREATE TABLE> <INSERT 0 2> <UPDATE 1> <DELETE 2> <DROP TABLE> I",
		query("SELECT 1; create table n (x int); INSERT INTO n VALUES (1), (2); UPDATE n SET x = 3 WHERE x = 1; DELETE FROM n WHERE x > 0; DROP TABLE n"))
	r.want("1 <SELECT 1> 42P01 I", query("SELECT 1; SELECT * FROM n; SELECT 2"))
	r.want("I", query("-- ping"))
	r.want("<SET> <SET> 3 <SELECT 1> <SET> x <SHOW> <RESET> 3.5 <SELECT 1> I",
		query("SET extra_float_digits = 3; SET integerDivision = true; SELECT 7/2; SET application_name TO 'x'; SHOW application_name; RESET ALL; SELECT 7/2"))
	r.want("read committed <SHOW> main <SELECT 1> I", query("SHOW TRANSACTION ISOLATION LEVEL; select current_schema()"))
	r.want("0A000 I", query("SET client_encoding = 'LATIN1'"))
	r.want("42000 I", query("SET nonsense = 1"))
	r.want("<SET> 57014 I", query("SET statement_timeout = 30; "+remotetest.Endless))
}

func TestErrors(t *testing.T) {
	c := start(t, remotetest.Options{}).connect("u")
	if position := wantState(t, exec(c, "SELECT 'é'; SELECT nam FROM fruit"), "42703", "nam"); position != 20 {
		t.Errorf("the position is %d", position)
	}
	wantState(t, exec(c, "SELEC $1", 1), "42601", "")

	expect.OK(t, exec(c, "SET spoolQueryResults = false"))
	rows, _ := c.Query(t.Context(), "SELECT CASE WHEN i < 900000 THEN i ELSE error('late')::LONG END FROM range(1000000) t(i)")
	count := 0
	for rows.Next() {
		count++
	}
	if wantState(t, rows.Err(), "22000", "late"); count == 0 {
		t.Error("no row came before the error")
	}

	wantRows(t, c, "[]", "SELECT * FROM secret")
	expect.OK(t, exec(c, "CREATE OR REPLACE TABLE secret AS SELECT 1e0 AS pin"))
	rows, _ = c.Query(t.Context(), "SELECT * FROM secret")
	rows.Close()
	wantState(t, rows.Err(), "0A000", "result type")
	wantRows(t, c, "[[1]]", "SELECT * FROM secret")
}

func TestRollbackNeverPretends(t *testing.T) {
	s := start(t, remotetest.Options{})
	r := s.raw()
	r.want("<BEGIN> 1 <SELECT 1> T", query("BEGIN ISOLATION LEVEL READ COMMITTED, READ WRITE; SELECT 1"))
	r.want("<ROLLBACK> I", query("ROLLBACK"))
	r.want("<BEGIN> <INSERT 0 1> <COMMIT> I", query("BEGIN; INSERT INTO secret VALUES (1); COMMIT"))
	r.want("<BEGIN> 25006 T", query("BEGIN READ ONLY; DROP TABLE secret"))
	r.want("25006 T", query("EXPLAIN ANALYZE INSERT INTO secret VALUES (1)"))
	r.want("<ROLLBACK> 0A000 I", query("ABORT; BEGIN ISOLATION LEVEL SERIALIZABLE"))

	var notices []string
	c, err := s.dial("u", func(cfg *pgx.ConnConfig) {
		cfg.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { notices = append(notices, n.Message) }
	})
	expect.OK(t, err)
	expect.OK(t, exec(c, "BEGIN; INSERT INTO secret VALUES (2)"))
	wantState(t, exec(c, "ROLLBACK"), "0A000", "cannot roll back")
	wantRows(t, c, "[[2]]", "SELECT count(*) FROM secret")
	if len(notices) != 1 || !strings.Contains(notices[0], "already committed") {
		t.Errorf("the notices are %q", notices)
	}
}

func TestPortals(t *testing.T) {
	s := start(t, remotetest.Options{})
	r, sync := s.raw(), &pg.Sync{}
	open := func(name string) *pg.Bind { return &pg.Bind{PreparedStatement: "five", DestinationPortal: name} }
	fetch := func(name string, rows uint32) *pg.Execute { return &pg.Execute{Portal: name, MaxRows: rows} }
	r.want("0 1 suspended I", &pg.Parse{Name: "five", Query: "SELECT * FROM range(5) ORDER BY 1"}, open("a"), fetch("a", 2), sync)
	r.want("34000 I", fetch("a", 2), open("skipped"), sync)
	s.CheckIdle()

	// The time limit stands still while a portal waits.
	r.want("<SET> <BEGIN> T", query("SET timeoutMs = 400; BEGIN"))
	r.want("0 1 suspended 0 suspended T", open("a"), open("b"), &pg.Describe{ObjectType: 'P', Name: "b"}, fetch("a", 2), fetch("b", 1), sync)
	time.Sleep(500 * time.Millisecond)
	r.want("2 3 suspended 4 <SELECT 1> <SELECT 0> T", fetch("a", 2), fetch("a", 2), fetch("a", 2), sync)
	r.want("42P03 T", open("b"), sync)
	r.want("<COMMIT> <RESET> I", query("COMMIT; RESET timeoutMs"))
	s.CheckIdle()

	got := r.exchange(&pg.Parse{Query: "SELECT * FROM range(5000) ORDER BY 1"}, &pg.Bind{}, fetch("", 2047), fetch("", 2), fetch("", 0), sync)
	if !strings.Contains(got, " 2046 suspended 2047 2048 suspended 2049 ") || !strings.HasSuffix(got, " 4999 <SELECT 2951> I") {
		t.Errorf("got %.100s...", got)
	}
	insert := &pg.Parse{Query: "INSERT INTO secret VALUES (1)"}
	r.want("I", insert, &pg.Bind{}, &pg.Describe{ObjectType: 'P'}, sync)
	r.want("0 <SELECT 1> I", query("SELECT count(*) FROM secret"))
	r.want("42P05 I", &pg.Parse{Name: "five"}, sync)
	r.want("42601 I", &pg.Parse{Query: "SELECT 1; SELECT 2"}, sync)
	r.want("42000 I", &pg.Parse{Query: "SELECT $65535"}, &pg.Describe{ObjectType: 'S'}, sync)
	r.want("08P01 I", &pg.Bind{PreparedStatement: "five", Parameters: [][]byte{nil}}, sync)
	r.want("<DEALLOCATE> I", query("DEALLOCATE five"))
	r.want("26000 I", open(""), sync)
}

func TestLimits(t *testing.T) {
	s := start(t, remotetest.Options{Settings: map[string]string{"spillway.client.timeout.ms": "700", "spillway.connections.max": "3"}})
	r, sync := s.raw(), &pg.Sync{}
	long := func(bytes int64) string { return "SELECT length('" + strings.Repeat("x", int(bytes)) + "')" }
	r.want("53400 I", query(long(s.Host.MaxMessage)))
	for i := range pgwire.MaxStatements {
		r.Send(&pg.Parse{Name: fmt.Sprint(i), Query: "SELECT 1"})
	}
	r.want("I", sync)
	r.want("54000 I", &pg.Parse{Name: "more", Query: "SELECT 1"}, sync)
	for i := range pgwire.MaxPortals {
		r.Send(&pg.Bind{PreparedStatement: "0", DestinationPortal: fmt.Sprint(i)})
	}
	r.want("54000 I", &pg.Bind{PreparedStatement: "0", DestinationPortal: "more"}, sync)
	r.want("<DISCARD ALL> I", query("DISCARD ALL"))
	for i := range 8 {
		r.Send(&pg.Parse{Name: fmt.Sprint(i), Query: long(1e6)})
	}
	r.want("53000 I", sync)
	r.want("1 <SELECT 1> I", query("SELECT 1"))

	silent, slow := s.socket(), s.raw()
	s.socket().want("53300 closed")
	_, err := slow.conn.Write([]byte("Q\x00\x00\x00\x10SEL"))
	expect.OK(t, err)
	slow.want("08P01 closed")
	silent.want("closed")

	stray := s.socket()
	_, err = io.WriteString(stray.conn, "POST")
	expect.OK(t, err)
	stray.want("08P01 closed")
	_, err = r.conn.Write([]byte("B\x00\x00\x00\x05x"))
	expect.OK(t, err)
	r.want("08P01 I", sync)
}

func TestAccess(t *testing.T) {
	s := start(t, remotetest.Options{Users: true, TLS: true})
	for _, login := range []string{"admin:wrong", "admin:reader-pw", "nobody:x", "nobody:", "admin:"} {
		_, err := s.dial(login, nil)
		wantState(t, err, "28P01", "password")
	}
	_, err := s.dial("admin:admin-pw", func(cfg *pgx.ConnConfig) { cfg.TLSConfig = nil })
	wantState(t, err, "28000", "TLS")

	path := filepath.Join(t.TempDir(), "a.csv")
	expect.OK(t, os.WriteFile(path, []byte("a\n1\n"), 0o600))
	reader := s.connect("reader")
	expect.OK(t, exec(reader, "DISCARD ALL"))
	wantRows(t, reader, "[[3]]", "SELECT count(*) FROM fruit")
	wantRows(t, reader, "[[fruit]]", "SHOW TABLES")
	for _, text := range []string{"SELECT * FROM secret", "DELETE FROM fruit", "INSERT INTO secret VALUES (1)", "DROP TABLE fruit", "FROM '" + path + "'"} {
		wantState(t, exec(reader, text), "42501", "permission denied")
		_, err := reader.Prepare(t.Context(), "", text)
		wantState(t, err, "42501", "permission denied")
	}
	wantRows(t, s.connect("admin"), "[]", "SELECT * FROM secret")
}

func TestCancel(t *testing.T) {
	s := start(t, remotetest.Options{})
	for version, keyBytes := range map[string]int{"3.0": 4, "3.2": 32} {
		c, err := s.dial("u", func(cfg *pgx.ConnConfig) { cfg.MaxProtocolVersion = version })
		expect.OK(t, err)
		if got := len(c.PgConn().SecretKey()); got != keyBytes {
			t.Errorf("protocol %s has a key of %d bytes", version, got)
		}
		done := make(chan error, 1)
		go func() { done <- exec(c, remotetest.Endless+" WHERE i > $1", 0) }()
		s.AwaitRunning(1)
		wrong := append([]byte{^c.PgConn().SecretKey()[0]}, c.PgConn().SecretKey()[1:]...)
		s.socket().want("closed", &pg.CancelRequest{ProcessID: c.PgConn().PID(), SecretKey: wrong})
		select {
		case err := <-done:
			t.Fatalf("a wrong key stopped the query: %v", err)
		case <-time.After(100 * time.Millisecond):
		}
		expect.OK(t, c.PgConn().CancelRequest(t.Context()))
		wantState(t, <-done, "57014", "cancelled")
		wantRows(t, c, "[[1]]", "SELECT 1")
	}
}

func TestVanishedClientStopsItsQuery(t *testing.T) {
	s := start(t, remotetest.Options{})
	for _, text := range []string{remotetest.Endless, "SELECT * FROM range(1000000000000)"} {
		r := s.raw()
		for _, m := range []pg.FrontendMessage{&pg.Parse{Query: text}, &pg.Bind{}, &pg.Execute{}, &pg.Sync{}} {
			r.Send(m)
		}
		expect.OK(t, r.Flush())
		s.AwaitRunning(1)
		expect.OK(t, r.conn.Close())
		s.AwaitRunning(0)
	}
}

func TestShutdown(t *testing.T) {
	s := start(t, remotetest.Options{})
	idle, busy := s.raw(), s.connect("u")
	done := make(chan error, 1)
	go func() { _, err := busy.Exec(context.Background(), remotetest.Endless); done <- err }()
	s.AwaitRunning(1)
	s.Shutdown(100 * time.Millisecond)
	idle.want("57P01 closed")
	wantState(t, <-done, "57P01", "shutting down")
}
