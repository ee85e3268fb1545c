package httpapi

import (
	"fmt"
	"net/http"

	"golang.org/x/sync/semaphore"

	"github.com/spillway-db/spillway/internal/broker"
	"github.com/spillway-db/spillway/internal/config"
)

// Broker is the broker's routes. It expects requests that have come through a Server.
type Broker struct {
	*http.ServeMux
	broker  *broker.Broker
	cfg     config.Config
	cursors cursorStore
	bodies  *semaphore.Weighted // The heap that large requests may take together.
}

// NewBroker returns the routes of b. More may be added before the first request.
func NewBroker(b *broker.Broker, cfg config.Config) *Broker {
	api := &Broker{ServeMux: http.NewServeMux(), broker: b, cfg: cfg, bodies: semaphore.NewWeighted(heapPerBodyByte * cfg.MaxRequestBytes())}
	api.cursors.byID, api.cursors.places = map[uint64]*cursor{}, map[string]int{}
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /query/sql":     api.Query,
		"POST /query/sql":    api.Query,
		"GET /query":         api.Query,
		"POST /query":        api.Query,
		"GET /queries":       api.running,
		"GET /queries/live":  api.listLive,
		"GET /query/{id}":    api.inspect,
		"DELETE /query/{id}": api.Cancel,

		"GET /statistics/tables/{name}": api.tableStatistics,
		"DELETE /statistics/orphaned":   api.purgeStatistics,

		"GET /responseStore":              api.listCursors,
		"DELETE /responseStore":           api.deleteExpired,
		"GET /responseStore/{id}/results": api.onCursor(api.readCursor),
		"GET /responseStore/{id}":         api.onCursor(describeCursor),
		"DELETE /responseStore/{id}":      api.onCursor(api.deleteCursor),
		"GET /responseStore/{id}/{$}":     api.onCursor(describeCursor), // As the Java client spells them.
		"DELETE /responseStore/{id}/{$}":  api.onCursor(api.deleteCursor),

		"/": func(w http.ResponseWriter, r *http.Request) {
			Fail(w, http.StatusNotFound, fmt.Sprintf("the broker has no route %s %.200s", r.Method, r.URL.Path))
		},
	} {
		api.Handle(pattern, handler)
	}
	return api
}

func (b *Broker) running(w http.ResponseWriter, r *http.Request) {
	WriteJSON(w, http.StatusOK, b.Running(r))
}

// Running returns the start of each statement of a request's user, by its id.
func (b *Broker) Running(r *http.Request) map[uint64]string {
	const shownBytes = 4 << 10
	running := b.broker.Running(UserOf(r))
	for id, text := range running {
		if len(text) > shownBytes {
			running[id] = text[:shownBytes] + "..."
		}
	}
	return running
}

// Cancel cancels the query of the path value "id", which with ?client=true is a clientQueryId.
func (b *Broker) Cancel(w http.ResponseWriter, r *http.Request) {
	if findQuery(w, r, b.broker.Cancel, b.broker.CancelClient) {
		WriteText(w, "Cancelled query: "+r.PathValue("id"))
	}
}
