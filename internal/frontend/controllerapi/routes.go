// Package controllerapi serves Pinot's controller routes.
//
// It expects requests that have come through an httpapi.Server, which has
// authenticated them and refused those of foreign web pages. Queries are relayed
// to the broker's handlers in this process.
package controllerapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/consuming"
	"github.com/spillway-db/spillway/internal/controller"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/frontend/httpapi"
	"github.com/spillway-db/spillway/internal/topology"
)

// Options are what the routes stand on.
type Options struct {
	Config     config.Config
	Controller *controller.Controller
	Consumers  consuming.Consumers // May be nil.
	Broker     *httpapi.Broker
	Cluster    topology.View
	Others     OtherBrokers // Nil unless there is a cluster.
}

type routes struct {
	Options
	uploads, documents chan struct{} // Hold a token for each that is in progress.
}

// A handler returns the value to reply with, as JSON.
type handler func(r *http.Request, user *auth.User) (any, error)

// New returns the controller's routes.
func New(o Options) http.Handler {
	a := &routes{Options: o, uploads: make(chan struct{}, maxUploads), documents: make(chan struct{}, maxDocuments)}
	mux := http.NewServeMux()
	for pattern, h := range map[string]handler{
		"GET /schemas":           a.listSchemas,
		"GET /schemas/{name}":    a.getSchema,
		"POST /schemas":          a.putSchema(controller.Overwrite),
		"POST /schemas/validate": a.putSchema(controller.Validate),
		"PUT /schemas/{name}":    a.putSchema(controller.Update),
		"DELETE /schemas/{name}": a.deleteSchema,

		"GET /tables":               a.listTables,
		"GET /tables/{name}":        a.getTable,
		"GET /tables/{name}/schema": a.getTableSchema,
		"POST /tables":              a.putTable(controller.Add),
		"POST /tables/validate":     a.putTable(controller.Validate),
		"PUT /tables/{name}":        a.putTable(controller.Update),
		"DELETE /tables/{name}":     a.deleteTable,

		"POST /tables/{name}/timeBoundary":   a.pinTimeBoundary,
		"DELETE /tables/{name}/timeBoundary": a.unpinTimeBoundary,

		"GET /segments/{name}":                    a.listSegments,
		"GET /segments/{name}/{segment}/metadata": a.segmentMetadata,
		"GET /segments/{name}/servers":            a.segmentServers,
		"DELETE /segments/{name}":                 a.deleteSegments,
		"DELETE /segments/{name}/{segment}":       a.deleteSegments,

		"POST /ingestFromFile": a.ingestFromFile,
		"POST /ingestFromURI":  a.ingestFromURI,

		"GET /v2/brokers/tables":           a.brokersByTable(false),
		"GET /tables/livebrokers":          a.brokersByTable(true),
		"GET /v2/brokers/tables/{name}":    a.brokersOfTable,
		"GET /v2/brokers/tenants/{tenant}": a.brokersOfTenant,
		"GET /instances":                   a.listInstances,
		"GET /instances/{name}":            a.getInstance,
		"GET /queries":                     a.runningQueries,
	} {
		mux.Handle(pattern, h)
	}
	a.handleConsumption(mux)
	mux.HandleFunc("GET /sql", o.Broker.Query)
	mux.HandleFunc("POST /sql", o.Broker.Query)
	mux.HandleFunc("DELETE /query/{broker}/{id}", a.cancel(false))
	mux.HandleFunc("DELETE /clientQuery/{broker}/{id}", a.cancel(true))
	mux.HandleFunc("DELETE /clientQuery/{id}", a.cancel(true))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		httpapi.Fail(w, http.StatusNotFound, fmt.Sprintf("the controller has no route %s %.200s", r.Method, r.URL.Path))
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Pinot takes a trailing slash. On a DELETE it may be where a script left a segment's name empty.
		if len(r.URL.Path) > 1 && r.Method != http.MethodDelete {
			r.URL.Path, r.URL.RawPath = strings.TrimSuffix(r.URL.Path, "/"), strings.TrimSuffix(r.URL.RawPath, "/")
		}
		mux.ServeHTTP(w, r)
	})
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var reply any
	err := checkDatabase(r)
	if err == nil {
		reply, err = h(r, httpapi.UserOf(r))
	}
	large, isLarge := errors.AsType[tooLarge](err)
	switch {
	case err == nil:
		httpapi.WriteJSON(w, http.StatusOK, reply)
	case isLarge:
		w.Header().Set("Connection", "close")
		httpapi.Fail(w, http.StatusRequestEntityTooLarge, large.Error())
	case errors.Is(err, controller.ErrConflict):
		httpapi.Fail(w, http.StatusConflict, err.Error())
	default:
		httpapi.FailWith(w, err)
	}
}

func checkDatabase(r *http.Request) error {
	if name := cmp.Or(r.Header.Get("Database"), "default"); !strings.EqualFold(name, "default") {
		return fault.New(fault.NoTable, "database %.100q does not exist; the only one is default", name)
	}
	return nil
}

// status is the reply to a change.
type status struct {
	Status string `json:"status"`
	*controller.Report
}

func done(format string, args ...any) status { return status{Status: fmt.Sprintf(format, args...)} }

func (s status) with(report *controller.Report) status { return status{s.Status, report} }

// wantedType returns the type of table that a request asks for, or "" for either.
func wantedType(r *http.Request) (string, error) {
	kind := r.URL.Query().Get("type")
	if wanted := strings.ToUpper(kind); wanted == "" || wanted == controller.Offline || wanted == controller.Realtime {
		return wanted, nil
	}
	return "", fault.New(fault.Validation, "type must be offline or realtime, not %.100q", kind)
}

// sides returns the tables that a request is about: one, or both sides of a hybrid table.
func (a *routes) sides(r *http.Request, user *auth.User, action auth.Action) ([]controller.Side, error) {
	wanted, err := wantedType(r)
	if err != nil {
		return nil, err
	}
	return a.Controller.Sides(user, action, r.PathValue("name"), wanted)
}
