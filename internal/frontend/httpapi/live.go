package httpapi

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/broker"
	"github.com/spillway-db/spillway/internal/result"
)

// How much of a statement's text is shown.
const (
	listedSQLBytes    = 500
	inspectedSQLBytes = 16 << 10
)

// liveQuery is a statement that has not ended.
type liveQuery struct {
	RequestID       uint64          `json:"requestId,string"`
	ClientRequestID string          `json:"clientRequestId,omitempty"`
	Protocol        string          `json:"protocol"`
	SQL             string          `json:"sql"`
	State           broker.State    `json:"state"`
	TimeUsedMs      int64           `json:"timeUsedMs"`
	Scanned         int64           `json:"numDocsScanned"`
	ToScan          int64           `json:"numDocsToScan"`
	MemoryBytes     int64           `json:"memoryBytes"`
	SpilledBytes    int64           `json:"spilledBytes"`
	StageStats      json.RawMessage `json:"stageStats,omitempty"`
}

func describeLive(l broker.Live, sqlBytes int) liveQuery {
	return liveQuery{
		RequestID: l.ID, ClientRequestID: l.ClientID, Protocol: l.Protocol, SQL: result.Shorten(l.Text, sqlBytes),
		State: l.State, TimeUsedMs: time.Since(l.Started).Milliseconds(), Scanned: l.ScannedRows, ToScan: l.RowsToScan,
		MemoryBytes: l.MemoryBytes, SpilledBytes: l.SpilledBytes, StageStats: result.StageStats(l.Stats),
	}
}

// listLive streams the user's statements, and counts those of others.
func (b *Broker) listLive(w http.ResponseWriter, r *http.Request) {
	all, own := b.broker.RunningCount(), b.broker.Live(UserOf(r))
	if UserOf(r) == nil {
		all = len(own)
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"numQueriesOfOthers":%d,"queries":[`, max(all-len(own), 0))
	out := json.NewEncoder(w)
	for i, l := range own {
		if i > 0 {
			_, _ = io.WriteString(w, ",")
		}
		_ = out.Encode(describeLive(l, listedSQLBytes)) // It fails only if the client has gone.
	}
	_, _ = io.WriteString(w, "]}\n")
}

// inspect shows a query with its operators.
func (b *Broker) inspect(w http.ResponseWriter, r *http.Request) {
	var live broker.Live
	if findQuery(w, r,
		func(user *auth.User, id uint64) (found bool) { live, found = b.broker.Inspect(user, id); return },
		func(user *auth.User, id string) (found bool) { live, found = b.broker.InspectClient(user, id); return },
	) {
		WriteJSON(w, http.StatusOK, describeLive(live, inspectedSQLBytes))
	}
}

// findQuery looks for the query of the path value "id", which with ?client=true is a clientQueryId. If there is none, it replies.
func findQuery(w http.ResponseWriter, r *http.Request, byID func(*auth.User, uint64) bool, byClientID func(*auth.User, string) bool) (found bool) {
	name := r.PathValue("id")
	if strings.EqualFold(r.URL.Query().Get("client"), "true") {
		found = byClientID(UserOf(r), name)
	} else if id, err := strconv.ParseUint(name, 10, 64); err == nil {
		found = byID(UserOf(r), id)
	} else {
		Fail(w, http.StatusBadRequest, fmt.Sprintf("the request id %.100q is not a number; for a clientQueryId, add ?client=true", name))
		return false
	}
	if !found {
		Fail(w, http.StatusNotFound, fmt.Sprintf("you have no running query %.100q", name))
	}
	return found
}
