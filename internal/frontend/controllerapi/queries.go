package controllerapi

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/frontend/httpapi"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/topology"
)

// OtherBrokers reaches a user's statements in other processes.
type OtherBrokers interface {
	Running(ctx context.Context, broker topology.Node, user string) (map[uint64]string, error)
	Cancel(ctx context.Context, broker topology.Node, user, id string, byClientID bool) (found bool, err error)
}

// self names this process, which runs the statements of /sql and of ingestion.
func (a *routes) self() string { return cmp.Or(a.Config.Node.ID, result.BrokerID) }

func (a *routes) otherBrokers() []topology.Node {
	return slices.DeleteFunc(a.Cluster.Nodes(), func(n topology.Node) bool { return n.Role != topology.Broker })
}

func (a *routes) runningQueries(r *http.Request, user *auth.User) (_ any, err error) {
	running := map[string]any{a.self(): a.Broker.Running(r)}
	for _, broker := range a.otherBrokers() {
		if running[broker.ID], err = a.Others.Running(r.Context(), broker, user.Name()); err != nil {
			return nil, err
		}
	}
	return running, nil
}

func (a *routes) cancel(byClientID bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		name, id := r.PathValue("broker"), r.PathValue("id")
		here := name == "" || name == a.self()
		var failure error
		for _, n := range a.Cluster.Nodes() {
			if name != "" && name != n.ID && name != nameOf(r, n) {
				continue
			}
			if here = here || n.Role == topology.All; n.Role != topology.Broker {
				continue
			}
			found, err := a.Others.Cancel(r.Context(), n, httpapi.UserOf(r).Name(), id, byClientID)
			if failure = cmp.Or(failure, err); found {
				httpapi.WriteText(w, "Cancelled query: "+id)
				return
			}
		}
		switch {
		case failure != nil:
			httpapi.FailWith(w, failure)
		case here:
			r.URL.RawQuery = fmt.Sprintf("client=%t", byClientID)
			a.Broker.Cancel(w, r)
		default:
			httpapi.Fail(w, http.StatusNotFound, fmt.Sprintf("no broker %.100q runs a query %.100q of yours", name, id))
		}
	}
}
