package controllerapi

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/controller"
	"github.com/spillway-db/spillway/internal/fault"
)

func (a *routes) listSchemas(_ *http.Request, user *auth.User) (any, error) {
	return a.Controller.Schemas(user)
}

func (a *routes) getSchema(r *http.Request, user *auth.User) (any, error) {
	schema, err := a.Controller.Schema(user, r.PathValue("name"))
	return json.RawMessage(schema), err
}

func (a *routes) putSchema(intent controller.Intent) handler {
	return a.withDocument(func(r *http.Request, user *auth.User, text []byte) (any, error) {
		intent := intent
		if intent == controller.Overwrite && strings.EqualFold(r.URL.Query().Get("override"), "false") {
			intent = controller.Add
		}
		name, report, err := a.Controller.PutSchema(user, intent, r.PathValue("name"), text)
		if intent == controller.Validate {
			return done("%s is valid", name).with(report), err
		}
		return done("%s successfully added", name).with(report), err
	})
}

func (a *routes) deleteSchema(r *http.Request, user *auth.User) (any, error) {
	name := r.PathValue("name")
	return done("Schema %s deleted", name), a.Controller.DeleteSchema(user, name)
}

func (a *routes) listTables(r *http.Request, user *auth.User) (any, error) {
	names, err := a.Controller.Tables(user, false)
	if err != nil {
		return nil, err
	}
	offline, err := wantsOffline(r)
	if !offline {
		names = names[:0]
	}
	return map[string]any{"tables": names}, err
}

func (a *routes) getTable(r *http.Request, user *auth.User) (any, error) {
	name, err := offlineName(r)
	if err != nil {
		return nil, err
	}
	_, config, err := a.Controller.Table(user, name)
	return map[string]json.RawMessage{"OFFLINE": config}, err
}

func (a *routes) getTableSchema(r *http.Request, user *auth.User) (any, error) {
	schema, _, err := a.Controller.Table(user, r.PathValue("name"))
	return json.RawMessage(schema), err
}

func (a *routes) putTable(intent controller.Intent) handler {
	return a.withDocument(func(r *http.Request, user *auth.User, text []byte) (any, error) {
		name, config, report, err := a.Controller.PutTable(user, intent, r.PathValue("name"), text)
		switch intent {
		case controller.Validate:
			return struct {
				status
				Offline json.RawMessage `json:"OFFLINE"`
			}{done("%s is valid", name).with(report), config}, err
		case controller.Update:
			return done("Table config updated for %s", name).with(report), err
		}
		return done("Table %s%s successfully added", name, offlineSuffix).with(report), err
	})
}

func (a *routes) deleteTable(r *http.Request, user *auth.User) (any, error) {
	name, err := offlineName(r)
	if err == nil {
		name, err = a.Controller.DeleteTable(user, name)
	}
	return done("Tables: [%s%s] deleted", name, offlineSuffix), err
}

func (a *routes) listSegments(r *http.Request, user *auth.User) (any, error) {
	name, err := offlineName(r)
	if err != nil {
		return nil, err
	}
	segments, err := a.Controller.Segments(user, name)
	return []map[string][]string{{"OFFLINE": segments}}, err
}

func (a *routes) segmentMetadata(r *http.Request, user *auth.User) (any, error) {
	return a.Controller.SegmentMetadata(user, r.PathValue("name"), r.PathValue("segment"))
}

// deleteSegments empties a table only if the request has no parameter that might have been meant to choose some.
func (a *routes) deleteSegments(r *http.Request, user *auth.User) (any, error) {
	name, err := offlineName(r)
	if err != nil {
		return nil, err
	}
	query, err := parameters(r)
	if err != nil {
		return nil, err
	}
	var segments []string
	for key, values := range query {
		if !slices.Contains([]string{"segments", "type", "retention"}, key) {
			return nil, fault.New(fault.Validation, "the parameter %.100q is unknown; segments chooses what to delete", key)
		}
		if key == "segments" {
			segments = strings.Split(strings.Join(values, ","), ",")
		}
	}
	if one := r.PathValue("segment"); one != "" {
		segments = []string{one}
	}
	deleted, err := a.Controller.DeleteSegments(r.Context(), user, name, segments)
	return done("Segments deleted: %d", deleted), err
}
