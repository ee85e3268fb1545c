package main

import (
	"context"

	"github.com/spillway-db/spillway/internal/controller"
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

// frontEnds lists the protocols of serve, each under the name of its flag.
var frontEnds = []struct {
	name    string
	address func(*serveCommand) string
	start   func(*node) frontEnd
}{
	{"http", func(c *serveCommand) string { return c.HTTP }, func(n *node) frontEnd {
		return httpapi.NewServer(n.api, httpapi.Options{Config: n.cfg, Users: n.users, Log: n.log})
	}},
	{"controller-http", func(c *serveCommand) string { return c.ControllerHTTP }, func(n *node) frontEnd {
		o := controllerapi.Options{Config: n.cfg, Broker: n.api, Controller: controller.New(n.engine.Catalog, n.engine, n.engine.Store.TempDir)}
		if l := n.listeners["http"]; l != nil {
			o.BrokerAddr = l.Addr()
		}
		return httpapi.NewServer(controllerapi.New(o), httpapi.Options{Config: n.cfg, Users: n.controllerUsers, Log: n.log})
	}},
	{"pg", func(c *serveCommand) string { return c.PG }, func(n *node) frontEnd {
		return pgwire.New(n.host, n.listeners["pg"].TLS)
	}},
	{"flight", func(c *serveCommand) string { return c.Flight }, func(n *node) frontEnd {
		return flightsql.New(n.host, n.listeners["flight"].TLS, version())
	}},
}
