package httpapi_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/expect"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/frontend/httpapi"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/session"
)

func connect(t *testing.T, address string) *httpapi.Client {
	client, err := httpapi.NewClient(address, nil)
	expect.OK(t, err)
	client.MaxRowBytes = 1 << 20
	t.Cleanup(client.Close)
	return client
}

func printed(t *testing.T, format string, r *result.Result) string {
	var out strings.Builder
	printer, err := result.NewPrinter(&out, format)
	expect.OK(t, err)
	expect.OK(t, printer.Print(t.Context(), r))
	if r.Err() != nil {
		return fault.Describe(strings.Repeat("x", 100), r.Err())
	}
	return out.String()
}

func TestAClientPrintsWhatTheEngineWould(t *testing.T) {
	s := serve(t)
	client := connect(t, s.url())
	var here, there session.Session
	for _, statement := range []string{
		`SELECT 7 / 2, NULL, '', true, 1.50, 1::DECIMAL(38, 5), '1.0'::BIG_DECIMAL, 'NaN'::FLOAT, X'00ff', DATE '2024-02-29', TIME '01:02:03',
			TIMESTAMP '2020-01-01 00:00:00.000001', INTERVAL 3 DAY, [1, NULL], {'a': ['x']}, MAP {1: 'b'}, '{"a": 1}'::JSON`,
		"SELECT i, nullif(i % 3, 0), CASE WHEN i % 5 > 0 THEN repeat('é', i % 30) END FROM range(7000) r(i)",
		"SELECT repeat('€', 100000) FROM range(5)", "SELECT 1 WHERE false", "DESCRIBE SELECT 1", "EXPLAIN SELECT 1",
		"SELECT 1, nope", "SELEC", "SET nope = 1", "CREATE OR REPLACE TABLE t AS SELECT 1",
		"SET dialect = 'pinot'", "SELECT 7 / 2", "RESET dialect", "SELECT 7 / 2",
		"SET numRowsProducedLimit = 20000", "SELECT * FROM range(30000)",
	} {
		for _, format := range []string{"table", "csv", "json", "markdown"} {
			want := printed(t, format, s.Execute(t.Context(), &here, statement))
			if got := printed(t, format, client.Execute(t.Context(), &there, statement)); got != want {
				t.Errorf("%s as %s:\ngot  %.500s\nwant %.500s", statement, format, got, want)
			}
		}
	}
	if got := printed(t, "response", client.Execute(t.Context(), &there, "INSERT INTO t SELECT * FROM t")); !strings.Contains(got, `"numRowsAffected":1,`) || !strings.Contains(got, `"numDocsScanned":1,`) {
		t.Error(got)
	}
	if got := printed(t, "csv", client.Execute(t.Context(), &there, "SELECT repeat('x', 2000000)")); !strings.Contains(got, "raise --memory") {
		t.Errorf("%.100s", got)
	}
}

func TestAClientHasNoTimeLimitAndCancels(t *testing.T) {
	s := serve(t, append(users("ann"), "pinot.broker.timeoutMs=1")...)
	if err := connect(t, s.url()).Execute(t.Context(), new(session.Session), "SELECT 1").Err(); err == nil || !strings.Contains(err.Error(), "password") {
		t.Errorf("got %v", err)
	}
	client := connect(t, "ann:annann@"+s.listener.Addr().String())
	if got := printed(t, "csv", client.Execute(t.Context(), new(session.Session), "SELECT count(DISTINCT i) n FROM range(500000) r(i)")); got != "n\n500000\n" {
		t.Error(got)
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- client.Execute(ctx, new(session.Session), endless).Err() }()
	expect.Eventually(t, "it ran", func() bool { return s.Governor.Used() > 0 })
	if cancel(); fault.CodeOf(<-done) != fault.Cancelled {
		t.Error("it was not cancelled")
	}
	expect.Eventually(t, "all was freed", s.isIdle)
}

func TestAReplyThatIsCutShortIsAnError(t *testing.T) {
	s := serve(t)
	whole := s.do("POST /query", bodyOf("SELECT i, 'text' FROM range(3) r(i)"), "Accept", "application/vnd.spillway.rows.v1")
	for size := range len(whole.text) + 1 {
		r := new(result.Result)
		r.Receive(t.Context(), io.NopCloser(strings.NewReader(whole.text[:size])), 1<<20)
		if printed(t, "csv", r); (r.Err() == nil) != (size == len(whole.text)) || fault.CodeOf(r.Err()) == fault.Internal {
			t.Fatalf("%d bytes of %d gave %v", size, len(whole.text), r.Err())
		}
	}
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	if err := connect(t, other.URL).Execute(t.Context(), new(session.Session), "SELECT 1").Err(); err == nil || !strings.Contains(err.Error(), "not as a Spillway broker") {
		t.Errorf("got %v", err)
	}
}
