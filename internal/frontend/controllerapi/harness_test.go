package controllerapi_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/controller"
	"github.com/spillway-db/spillway/internal/engine"
	"github.com/spillway-db/spillway/internal/frontend/controllerapi"
	"github.com/spillway-db/spillway/internal/frontend/httpapi"
	"github.com/spillway-db/spillway/internal/frontend/listen"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/topology"
)

// node is a broker and a controller on loopback.
type node struct {
	t                  *testing.T
	cfg                config.Config
	engine             *engine.Engine
	broker, controller string // Their URLs.
	client             *http.Client
	header             http.Header // Sent with each request.
	stop               func()
}

// start serves a new database. Each setting is KEY=VALUE.
func start(t *testing.T, settings ...string) *node { return startOn(t, t.TempDir(), settings...) }

func startOn(t *testing.T, database string, settings ...string) *node {
	t.Helper()
	cfg := config.Default()
	cfg.Memory, cfg.Threads, cfg.Shared, cfg.Database, cfg.SpillDir = 256e6, 2, true, database, t.TempDir()
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		check(t, cfg.Set(key, value))
	}
	users, controllerUsers, err := auth.Load(cfg.Serving)
	check(t, err)
	e, err := engine.New(cfg, engine.Hooks{})
	check(t, err)
	n := &node{t: t, cfg: cfg, engine: e, client: &http.Client{Transport: new(http.Transport)}, header: http.Header{}}
	var servers []*httpapi.Server
	serve := func(routes http.Handler, users *auth.Users) *listen.Listener {
		l, err := listen.Open("127.0.0.1:0", listen.Options{MaxConnections: 100})
		check(t, err)
		server := httpapi.NewServer(routes, httpapi.Options{Config: cfg, Users: users, Log: slog.New(slog.DiscardHandler)})
		servers = append(servers, server)
		go func() { _ = server.Serve(l) }()
		return l
	}
	api := httpapi.NewBroker(e.Broker, cfg)
	broker := serve(api, users).Addr()
	self := topology.Alone(func() topology.Node { return topology.Node{ID: "local", Role: topology.All, HTTP: broker.String()} })
	routes := controllerapi.New(controllerapi.Options{Config: cfg, Broker: api, Cluster: self, Controller: controller.New(e.Catalog, e, e.Store.TempDir)})
	n.broker, n.controller = "http://"+broker.String(), "http://"+serve(routes, controllerUsers).Addr().String()
	n.stop = sync.OnceFunc(func() {
		n.client.CloseIdleConnections()
		for _, server := range servers {
			check(t, server.Shutdown(context.Background()))
		}
		if left := n.uploads(); len(left) > 0 || e.Governor.Used() != 0 {
			t.Errorf("%v and %d bytes of memory are left", left, e.Governor.Used())
		}
		check(t, e.Close())
	})
	t.Cleanup(n.stop)
	return n
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pathsUnder(dir, pattern string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if matches, _ := filepath.Match(pattern, filepath.Base(path)); matches {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func (n *node) uploads() []string { return pathsUnder(n.cfg.SpillDir, "upload*") }

type reply struct {
	t       *testing.T
	request string
	status  int
	body    string
}

func (n *node) send(method, address, contentType string, body io.Reader) reply {
	n.t.Helper()
	request, err := http.NewRequest(method, address, body)
	check(n.t, err)
	request.Header = n.header.Clone()
	request.Header.Set("Content-Type", contentType)
	response, err := n.client.Do(request)
	check(n.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(n.t, err)
	return reply{n.t, method + " " + address, response.StatusCode, strings.TrimSpace(string(text))}
}

// call sends a request such as "GET /tables" to the controller.
func (n *node) call(request string, body ...string) reply {
	n.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	return n.send(method, n.controller+path, "application/json", strings.NewReader(strings.Join(body, "")))
}

// want requires a status, and parts of the body, in which a quote may or may not be escaped.
func (r reply) want(status int, parts ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("%.300s gave %d, want %d: %s", r.request, r.status, status, r.body)
	}
	if status != http.StatusOK {
		parts = append(parts, fmt.Sprintf(`"code":%d`, status))
	}
	for _, part := range parts {
		if !strings.Contains(strings.ReplaceAll(r.body, `\"`, `"`), part) {
			r.t.Errorf("%.300s gave %s\nwant it to hold %s", r.request, r.body, part)
		}
	}
	return r
}

func (r reply) is(body string) {
	r.t.Helper()
	if r.want(http.StatusOK); r.body != body {
		r.t.Errorf("%s gave\n%s\nwant\n%s", r.request, r.body, body)
	}
}

func (r reply) decode(into any) {
	r.t.Helper()
	check(r.t, json.Unmarshal([]byte(r.want(http.StatusOK).body), into))
}

func form(files ...string) (contentType string, body *bytes.Buffer) {
	body = new(bytes.Buffer)
	w := multipart.NewWriter(body)
	for _, content := range files {
		part, _ := w.CreateFormFile("file", "data.file")
		_, _ = io.WriteString(part, content)
	}
	_ = w.Close()
	return w.FormDataContentType(), body
}

func (n *node) postForm(path string, files ...string) reply {
	n.t.Helper()
	contentType, body := form(files...)
	return n.send(http.MethodPost, n.controller+path, contentType, body)
}

// batch returns the parameters of an ingestion. Each property is NAME=VALUE.
func batch(table, format string, properties ...string) string {
	settings := map[string]string{"inputFormat": format}
	for _, property := range properties {
		name, value, _ := strings.Cut(property, "=")
		settings["recordReader.prop."+name] = value
	}
	return url.Values{"tableNameWithType": {table + "_OFFLINE"}, "batchConfigMapStr": {toJSON(settings)}}.Encode()
}

func toJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func (n *node) ingest(table, format, content string, properties ...string) reply {
	n.t.Helper()
	return n.postForm("/ingestFromFile?"+batch(table, format, properties...), content)
}

// schemaOf returns a schema of dimensions, each written as "name TYPE" or "name TYPE[]".
func schemaOf(name string, columns ...string) string {
	var specs []any
	for _, column := range columns {
		space := strings.LastIndex(column, " ")
		dataType, many := strings.CutSuffix(column[space+1:], "[]")
		specs = append(specs, map[string]any{"name": column[:space], "dataType": dataType, "singleValueField": !many})
	}
	return toJSON(map[string]any{"schemaName": name, "dimensionFieldSpecs": specs})
}

// configOf returns a table config with more members.
func configOf(name string, members ...string) string {
	return "{" + strings.Join(append(members, `"tableType":"OFFLINE","tableName":`+toJSON(name)), ",") + "}"
}

// ingestion returns the member for a filter and transforms, each written as "column = function".
func ingestion(filter string, transforms ...string) string {
	list := []any{}
	for _, transform := range transforms {
		column, function, _ := strings.Cut(transform, " = ")
		list = append(list, map[string]string{"columnName": column, "transformFunction": function})
	}
	return `"ingestionConfig":` + toJSON(map[string]any{"transformConfigs": list, "filterConfig": map[string]string{"filterFunction": filter}})
}

func (n *node) create(schema, config string) {
	n.t.Helper()
	n.call("POST /schemas", schema).want(200)
	n.call("POST /tables", config).want(200)
}

// rows requires that a query on the broker's route gives these rows, as JSON.
func (n *node) rows(query, want string) {
	n.t.Helper()
	var response struct {
		ResultTable struct{ Rows json.RawMessage }
		Exceptions  []any
	}
	n.send(http.MethodPost, n.broker+"/query/sql", "application/json", strings.NewReader(toJSON(map[string]string{"sql": query}))).decode(&response)
	if got := string(response.ResultTable.Rows); got != want || len(response.Exceptions) > 0 {
		n.t.Errorf("%s gave\n%s %v\nwant\n%s", query, got, response.Exceptions, want)
	}
}

// local runs a statement as the command line would.
func (n *node) local(statement string) {
	n.t.Helper()
	r := n.engine.Execute(n.t.Context(), new(session.Session), statement)
	r.Close()
	check(n.t, r.Err())
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return string(content)
}
