package httpapi_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/expect"
	"github.com/spillway-db/spillway/internal/frontend/httpapi"
	"github.com/spillway-db/spillway/internal/frontend/listen"
	"github.com/spillway-db/spillway/internal/sqltest"
)

const endless = "SELECT count(*) FROM range(1000000000000) r(i) WHERE i % 7 = 8 + i % 2"

// server is a broker on loopback, as one user sees it.
type server struct {
	*sqltest.DB
	t        *testing.T
	listener *listen.Listener
	client   *http.Client
	user     string // The password is the name, doubled.
}

// serve starts a server with settings of the form key=value.
func serve(t *testing.T, settings ...string) server {
	setup := sqltest.Setup{Shared: true, Memory: 256e6, Settings: map[string]string{}}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		setup.Settings[key] = value
	}
	db := sqltest.Start(t, setup)
	users, _, err := auth.Load(db.Config.Serving)
	expect.OK(t, err)
	l, err := listen.Open("127.0.0.1:0", listen.Options{MaxConnections: db.Config.MaxConnections()})
	expect.OK(t, err)
	front := httpapi.NewServer(httpapi.NewBroker(db.Broker, db.Config), httpapi.Options{Config: db.Config, Users: users, Log: slog.New(slog.DiscardHandler)})
	served := make(chan error)
	go func() { served <- front.Serve(l) }()
	s := server{DB: db, t: t, listener: l, client: &http.Client{Transport: &http.Transport{}, Timeout: time.Minute}}
	t.Cleanup(func() {
		s.client.CloseIdleConnections()
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond)
		defer cancel()
		expect.OK(t, cmp.Or(front.Shutdown(ctx), <-served))
		db.CheckIdle()
	})
	return s
}

// users returns the settings of some users, and of what follows "principals." in the others.
func users(names string, others ...string) []string {
	const prefix = "pinot.broker.access.control.principals"
	settings := []string{prefix + "=" + names}
	for name := range strings.SplitSeq(names, ",") {
		others = append(others, name+".password="+name+name)
	}
	for _, other := range others {
		settings = append(settings, prefix+"."+other)
	}
	return settings
}

func (s server) as(user string) server { s.user = user; return s }

func (s server) url() string { return "http://" + s.listener.Addr().String() }

func (s server) isIdle() bool {
	return s.RunningCount() == 0 && s.Governor.Used() == 0 && s.Store.Used() == 0
}

type reply struct {
	status          int
	header, trailer http.Header
	text            string
	broken          error

	ResultTable *struct {
		DataSchema struct{ ColumnNames, ColumnDataTypes []string }
		Rows       json.RawMessage
	}
	Exceptions []struct {
		ErrorCode int
		Message   string
	}
	RequestID, ClientRequestID        string
	Offset, NumRows, NumRowsResultSet int
	PartialResult                     bool
	StageStats                        *struct{ SpilledBytes, ProducerWaitNs, ConsumerWaitNs int64 }
}

// gist is the status, and then the error's code, or the rows, or the text.
func (r reply) gist() string {
	switch {
	case len(r.Exceptions) > 0:
		return fmt.Sprint(r.status, " error ", r.Exceptions[0].ErrorCode)
	case r.ResultTable != nil:
		return fmt.Sprintf("%d %s", r.status, r.ResultTable.Rows)
	case r.Exceptions != nil:
		return fmt.Sprint(r.status, " done")
	}
	return fmt.Sprint(r.status, " ", r.text)
}

// want checks the start of the gist, and that the text holds each of parts.
func (s server) want(r reply, gist string, parts ...string) reply {
	s.t.Helper()
	ok := strings.HasPrefix(r.gist(), gist)
	for _, part := range parts {
		ok = ok && strings.Contains(r.text, part)
	}
	if !ok {
		s.t.Errorf("got %.200s, want %s %q, in %.600s", r.gist(), gist, parts, r.text)
	}
	return r
}

// do sends a route such as "GET /health". Headers come in pairs.
func (s server) do(route, body string, headers ...string) (r reply) {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, _ := http.NewRequest(method, s.url()+path, strings.NewReader(body))
	if s.user != "" {
		request.SetBasicAuth(s.user, s.user+s.user)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	got, err := s.client.Do(request)
	if err != nil {
		return reply{broken: err, text: err.Error()}
	}
	defer got.Body.Close()
	text, err := io.ReadAll(got.Body)
	r = reply{status: got.StatusCode, header: got.Header, trailer: got.Trailer, text: string(text), broken: err}
	if strings.HasPrefix(r.text, "{") {
		if err := json.Unmarshal(text, &r); err != nil {
			s.t.Errorf("%v in %.600s", err, text)
		}
	}
	return r
}

func bodyOf(sql string, options ...string) string {
	body, _ := json.Marshal(map[string]string{"sql": sql, "queryOptions": strings.Join(options, ";")})
	return string(body)
}

func (s server) sql(text string, options ...string) reply {
	s.t.Helper()
	return s.do("POST /query/sql", bodyOf(text, options...))
}

// send writes raw text on a connection of its own.
func (s server) send(text string) net.Conn {
	conn, err := net.Dial("tcp", s.listener.Addr().String())
	expect.OK(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	expect.OK(s.t, conn.SetDeadline(time.Now().Add(30*time.Second)))
	_, err = io.WriteString(conn, text)
	expect.OK(s.t, err)
	return conn
}

func post(body string) string {
	return fmt.Sprintf("POST /query/sql HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
}
