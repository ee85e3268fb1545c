package console_test

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/expect"
	"github.com/spillway-db/spillway/internal/frontend/clusterapi"
	"github.com/spillway-db/spillway/internal/frontend/console"
	"github.com/spillway-db/spillway/internal/frontend/httpapi"
	"github.com/spillway-db/spillway/internal/frontend/listen"
	"github.com/spillway-db/spillway/internal/sqltest"
	"github.com/spillway-db/spillway/internal/topology"
)

// server is a broker with a console. Its users are ann, and bob, who may only read the table shared. Their password is "secret".
type server struct {
	*sqltest.DB
	t       *testing.T
	address string
	api     *httpapi.Broker
	stop    func()
}

func serve(t *testing.T) *server {
	const users = "pinot.broker.access.control.principals"
	db := sqltest.Start(t, sqltest.Setup{Shared: true, Memory: 256e6, Settings: map[string]string{
		users: "ann,bob", users + ".ann.password": "secret",
		users + ".bob.password": "secret", users + ".bob.tables": "shared", users + ".bob.permissions": "READ",
	}})
	s := &server{DB: db, t: t, address: "127.0.0.1:0"}
	s.start()
	t.Cleanup(func() {
		s.stop()
		db.CheckIdle()
	})
	return s
}

// start listens, at the same address as before if it has been stopped.
func (s *server) start() {
	users, _, err := auth.Load(s.Config.Serving)
	expect.OK(s.t, err)
	l, err := listen.Open(s.address, listen.Options{MaxConnections: s.Config.MaxConnections()})
	expect.OK(s.t, err)
	api := httpapi.NewBroker(s.Broker, s.Config)
	s.api = api
	console.Mount(api, console.Options{Broker: s.Broker, Governor: s.Governor, Scratch: s.Store, Version: "test"})
	clusterapi.Mount(api.ServeMux, topology.Alone(func() topology.Node {
		usage := topology.Usage{MemoryLimit: s.Config.Memory, PoolUsed: s.Governor.Used(), SpillUsed: s.Store.Used()}
		return topology.Node{ID: "local", Role: topology.All, Usage: usage}
	}), s.Catalog)
	front := httpapi.NewServer(api, httpapi.Options{Config: s.Config, Users: users, Log: slog.New(slog.DiscardHandler)})
	served := make(chan error)
	go func() { served <- front.Serve(l) }()
	s.address, s.stop = l.Addr().String(), func() {
		s.stop = func() {}
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond)
		defer cancel()
		expect.OK(s.t, cmp.Or(front.Shutdown(ctx), <-served))
	}
}

// answer adds a route that stands in for one of a cluster's.
func (s *server) answer(route string, value any) {
	s.api.HandleFunc(route, func(w http.ResponseWriter, _ *http.Request) { httpapi.WriteJSON(w, http.StatusOK, value) })
}

func (s *server) exec(statement string) {
	s.t.Helper()
	expect.OK(s.t, s.Execute(s.t.Context(), &s.Session, statement).Err())
}

type reply struct {
	status int
	header http.Header
	text   string
}

// do sends a route such as "GET /", with SQL if that is not empty. Headers come in pairs.
func (s *server) do(user, route, sql string, headers ...string) reply {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	var body []byte
	if sql != "" {
		body, _ = json.Marshal(map[string]string{"sql": sql})
	}
	request, err := http.NewRequest(method, "http://"+s.address+path, strings.NewReader(string(body)))
	expect.OK(s.t, err)
	if request.Close = true; user != "" {
		request.SetBasicAuth(user, "secret")
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	got, err := http.DefaultClient.Do(request)
	expect.OK(s.t, err)
	defer got.Body.Close()
	text, err := io.ReadAll(got.Body)
	expect.OK(s.t, err)
	return reply{got.StatusCode, got.Header, string(text)}
}

func (s *server) want(r reply, status int, parts ...string) reply {
	s.t.Helper()
	for _, part := range append(parts, "") {
		if r.status != status || !strings.Contains(r.text, part) {
			s.t.Fatalf("got %d %.1500s, want %d with %s", r.status, r.text, status, part)
		}
	}
	return r
}

// store runs a script as ann, and returns the path of its result.
func (s *server) store(sql string) string {
	s.t.Helper()
	var ending struct{ Response struct{ RequestID string } }
	expect.OK(s.t, json.Unmarshal([]byte(s.want(s.do("ann", "POST /console/run", sql), 200, `"exceptions":[]`).text), &ending))
	return "/console/results/" + ending.Response.RequestID
}

// eventually waits for what check reports to be true. It also returns what it saw, for the failure.
func eventually(t *testing.T, what string, check func() (saw any, ok bool)) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if saw, ok := check(); ok {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("waiting for %s, saw %q", what, saw)
		}
	}
}
