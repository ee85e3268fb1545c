// Package clusterapi serves the routes that say which nodes there are, and where a table's segments are kept.
//
// It expects requests that have come through an httpapi.Server. A process that
// has every role answers them too, as a cluster of one.
package clusterapi

import (
	"cmp"
	"math"
	"net/http"
	"path"
	"strings"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/catalog"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/frontend/httpapi"
	"github.com/spillway-db/spillway/internal/topology"
)

// The segments in one reply.
const (
	defaultSegments = 1000
	maxSegments     = 10_000
)

type routes struct {
	view   topology.View
	tables *catalog.Catalog
}

// Mount adds the routes to mux.
func Mount(mux *http.ServeMux, view topology.View, tables *catalog.Catalog) {
	a := routes{view, tables}
	for pattern, answer := range map[string]func(*http.Request) (any, error){"GET /cluster/nodes": a.nodes, "GET /cluster/tables/{name}": a.table} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if reply, err := answer(r); err != nil {
				httpapi.FailWith(w, err)
			} else {
				httpapi.WriteJSON(w, http.StatusOK, reply)
			}
		})
	}
}

func (a routes) nodes(r *http.Request) (any, error) {
	return map[string]any{"nodes": append([]topology.Node{}, a.view.Nodes()...), "reachable": a.view.Reachable()}, httpapi.UserOf(r).Check(auth.Read, "")
}

type placedSegment struct {
	Name    string   `json:"name"`
	Rows    int64    `json:"rows"`
	Bytes   int64    `json:"bytes"`
	Servers []string `json:"servers"`
}

func (a routes) table(r *http.Request) (any, error) {
	name := r.PathValue("name")
	offset, offsetErr := count(r, "offset", 0, math.MaxInt32)
	limit, limitErr := count(r, "limit", defaultSegments, maxSegments)
	if err := cmp.Or(httpapi.UserOf(r).Check(auth.Read, name), offsetErr, limitErr); err != nil {
		return nil, err
	}
	snapshot := a.tables.Snapshot()
	defer snapshot.Close()
	table, ok := snapshot.Lookup(name)
	if offline, realtime := snapshot.Sides(name); !ok && cmp.Or(offline, realtime) != nil {
		table, ok = cmp.Or(offline, realtime), true
	}
	if !ok || table.View != nil {
		return nil, fault.New(fault.NoTable, "table %.200q does not exist", name)
	}
	rows, err := table.Open()
	if err != nil {
		return nil, err
	}
	all, placement, page := table.Segments(), a.view.Placement(table.ID()), []placedSegment{}
	for _, s := range all[min(offset, len(all)):min(offset+limit, len(all))] {
		page = append(page, placedSegment{strings.TrimSuffix(s.File, path.Ext(s.File)), s.Live(), s.Bytes, append([]string{}, placement.Of(s.File)...)})
	}
	return map[string]any{"table": table.Name, "replication": placement.Replication, "totalSegments": len(all), "totalRows": rows.Rows(), "segments": page}, nil
}

func count(r *http.Request, parameter string, otherwise, most int) (int, error) {
	text := r.URL.Query().Get(parameter)
	if text == "" {
		return otherwise, nil
	}
	n, err := config.ParseCount(text, 0, most)
	if err != nil {
		return 0, fault.New(fault.Validation, "%s must be %w, not %.100q", parameter, err, text)
	}
	return n, nil
}
