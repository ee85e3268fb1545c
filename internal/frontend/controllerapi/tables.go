package controllerapi

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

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
	wanted, err := wantedType(r)
	names = slices.DeleteFunc(names, func(name string) bool { return wanted != "" && !slices.Contains(a.Controller.Types(name), wanted) })
	return map[string]any{"tables": names}, err
}

func (a *routes) getTable(r *http.Request, user *auth.User) (any, error) {
	sides, err := a.sides(r, user, auth.Read)
	configs := map[string]json.RawMessage{}
	for _, side := range sides {
		if _, configs[side.Type], err = a.Controller.Table(user, side.Stored()); err != nil {
			break
		}
	}
	return configs, err
}

func (a *routes) getTableSchema(r *http.Request, user *auth.User) (any, error) {
	schema, _, err := a.Controller.Table(user, r.PathValue("name"))
	return json.RawMessage(schema), err
}

func (a *routes) putTable(intent controller.Intent) handler {
	return a.withDocument(func(r *http.Request, user *auth.User, text []byte) (any, error) {
		side, config, report, err := a.Controller.PutTable(user, intent, r.PathValue("name"), text)
		switch intent {
		case controller.Validate:
			configs := map[string]json.RawMessage{side.Type: config}
			return struct {
				status
				Offline  json.RawMessage `json:"OFFLINE,omitzero"`
				Realtime json.RawMessage `json:"REALTIME,omitzero"`
			}{done("%s is valid", side.Name).with(report), configs[controller.Offline], configs[controller.Realtime]}, err
		case controller.Update:
			return done("Table config updated for %s", side.Name).with(report), err
		}
		return done("Table %s successfully added", side).with(report), err
	})
}

func (a *routes) deleteTable(r *http.Request, user *auth.User) (any, error) {
	sides, err := a.sides(r, user, auth.Delete)
	var deleted []string
	for _, side := range sides {
		if _, err = a.Controller.DeleteTable(user, side.Stored()); err != nil {
			break
		}
		deleted = append(deleted, side.String())
	}
	return done("Tables: [%s] deleted", strings.Join(deleted, ", ")), err
}

func (a *routes) pinTimeBoundary(r *http.Request, user *auth.User) (any, error) {
	at, err := a.Controller.PinTimeBoundary(r.Context(), user, r.PathValue("name"))
	return done("Time boundary pinned at %s", at.Format(time.RFC3339Nano)), err
}

func (a *routes) unpinTimeBoundary(r *http.Request, user *auth.User) (any, error) {
	return done("Time boundary unpinned"), a.Controller.UnpinTimeBoundary(user, r.PathValue("name"))
}

func (a *routes) listSegments(r *http.Request, user *auth.User) (any, error) {
	sides, err := a.sides(r, user, auth.Read)
	var lists []map[string][]string
	for _, side := range sides {
		segments, err := a.Controller.Segments(user, side.Stored())
		if err != nil {
			return nil, err
		}
		lists = append(lists, map[string][]string{side.Type: segments})
	}
	return lists, err
}

func (a *routes) segmentMetadata(r *http.Request, user *auth.User) (metadata any, err error) {
	sides, err := a.sides(r, user, auth.Read)
	for _, side := range sides {
		if metadata, err = a.Controller.SegmentMetadata(user, side.Stored(), r.PathValue("segment")); fault.CodeOf(err) != fault.NoTable {
			break
		}
	}
	return metadata, err
}

// deleteSegments empties a table only if the request has no parameter that might have been meant to choose some.
func (a *routes) deleteSegments(r *http.Request, user *auth.User) (any, error) {
	sides, err := a.sides(r, user, auth.Delete)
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
	if len(sides) > 1 && len(segments) == 0 {
		return nil, fault.New(fault.Validation, "table %q is hybrid; type=offline or type=realtime says which side to empty", sides[0].Name)
	}
	var deleted int
	for _, side := range sides {
		if deleted, err = a.Controller.DeleteSegments(r.Context(), user, side.Stored(), segments); fault.CodeOf(err) != fault.NoTable {
			break
		}
	}
	return done("Segments deleted: %d", deleted), err
}
