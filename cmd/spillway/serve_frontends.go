package main

import (
	"context"
	"net/http"

	"github.com/spillway-db/spillway/internal/frontend/controllerapi"
	"github.com/spillway-db/spillway/internal/frontend/flightsql"
	"github.com/spillway-db/spillway/internal/frontend/httpapi"
	"github.com/spillway-db/spillway/internal/frontend/listen"
	"github.com/spillway-db/spillway/internal/frontend/pgwire"
)

// A frontEnd speaks one protocol.
type frontEnd interface {
	// Serve returns nil after Shutdown.
	Serve(l *listen.Listener) error

	// Shutdown stops accepting, lets work finish until ctx ends, and then closes every connection and result.
	Shutdown(ctx context.Context) error
}

// frontEnds lists the protocols, each under the name of its flag.
var frontEnds = []struct {
	name  string
	start func(*node) frontEnd
}{
	{"http", func(n *node) frontEnd {
		var routes http.Handler = n.api
		if n.roles&roleBroker == 0 {
			routes = n.withBrokerRoutes(http.NotFoundHandler(), "GET /metrics")
		}
		return httpapi.NewServer(routes, httpapi.Options{Config: n.cfg, Users: n.users, Log: n.log})
	}},
	{"controller-http", func(n *node) frontEnd {
		o := controllerapi.Options{Config: n.cfg, Broker: n.api, Controller: n.controller, Consumers: n.engine.Consumers, Cluster: n.view()}
		if n.member != nil {
			o.Others = n.member
		}
		routes := n.withBrokerRoutes(controllerapi.New(o), "GET /metrics", "GET /cluster/")
		return httpapi.NewServer(routes, httpapi.Options{Config: n.cfg, Users: n.controllerUsers, Log: n.log})
	}},
	{"pg", func(n *node) frontEnd { return pgwire.New(n.host, n.listeners["pg"].TLS) }},
	{"flight", func(n *node) frontEnd { return flightsql.New(n.host, n.listeners["flight"].TLS, version()) }},
}

// withBrokerRoutes adds some of the broker's routes to others.
func (n *node) withBrokerRoutes(others http.Handler, patterns ...string) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", others)
	for _, pattern := range patterns {
		mux.Handle(pattern, n.api)
	}
	return mux
}
