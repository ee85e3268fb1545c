// Package console serves the web console on the broker's port: its page, and the
// few routes that the page needs beside the broker's own. Those are private to
// the page, and change with it.
//
// It expects requests that have come through an httpapi.Server, so the page is
// behind the same passwords as all else, and can do only what its user may.
// The page is built from ui/ into assets/, which is committed so that Go alone
// builds the program.
package console

import (
	"net/http"

	"github.com/spillway-db/spillway/internal/broker"
	"github.com/spillway-db/spillway/internal/frontend/httpapi"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/scratch"
)

// Options are what the console stands on.
type Options struct {
	Broker   *broker.Broker
	Governor *memory.Governor // With Scratch, for writing downloads.
	Scratch  *scratch.Store
	Version  string
	Examples []Example
}

// Example is a script that the console offers to try.
type Example struct {
	Title string `json:"title"`
	SQL   string `json:"sql"`
}

type routes struct {
	Options
	api *httpapi.Broker
}

// Mount adds the console to a broker's routes.
func Mount(api *httpapi.Broker, o Options) {
	c := &routes{Options: o, api: api}
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /{$}":                           servePage,
		"GET /console/assets/{name}":         serveAsset,
		"GET /console/session":               c.describeSession,
		"GET /console/language":              describeLanguage,
		"POST /console/check":                c.onScript(c.check),
		"POST /console/run":                  c.onScript(c.run),
		"GET /console/results/{id}":          api.OnCursor(servePageOfRows),
		"GET /console/results/{id}/value":    api.OnCursor(serveValue),
		"GET /console/results/{id}/{format}": api.OnCursor(c.download),
	} {
		api.Handle(pattern, handler)
	}
}

func (c *routes) describeSession(w http.ResponseWriter, r *http.Request) {
	httpapi.WriteJSON(w, http.StatusOK, map[string]any{
		"user": httpapi.UserOf(r).Name(), "version": c.Version, "examples": append([]Example{}, c.Examples...),
	})
}
