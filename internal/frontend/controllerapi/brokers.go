package controllerapi

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/topology"
)

// instance is a broker, as discovery describes it.
type instance struct {
	Name     string `json:"instanceName"`
	Host     string `json:"host"`
	Port     int    `json:"port"`
	GRPCPort int    `json:"grpcPort"`
}

// brokerOf describes a node, if it serves the broker's routes.
func brokerOf(r *http.Request, n topology.Node) (instance, bool) {
	host, port := splitAddress(n.HTTP)
	// The name by which the client came here suits a certificate, and works through a mapped address.
	called, ip := (&url.URL{Host: r.Host}).Hostname(), net.ParseIP(host)
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if sameAddress := ip.IsUnspecified() || local != nil && local.IP.Equal(ip); sameAddress && called != "" {
		host = called
	}
	// Java's client takes the host and the port out of the name.
	broker := instance{Name: fmt.Sprintf("Broker_%s_%d", host, port), Host: host, Port: port, GRPCPort: -1}
	return broker, port > 0 && (n.Role == topology.Broker || n.Role == topology.All)
}

// brokers returns the live brokers, unless the request asks for those that are not.
func (a *routes) brokers(r *http.Request) []instance {
	live := []instance{}
	for _, n := range a.Cluster.Nodes() {
		if broker, ok := brokerOf(r, n); ok && !strings.EqualFold(r.URL.Query().Get("state"), "OFFLINE") {
			live = append(live, broker)
		}
	}
	return live
}

// brokersByTable lists the views too, because a client will not query a name that is missing.
func (a *routes) brokersByTable(typed bool) handler {
	return func(r *http.Request, user *auth.User) (any, error) {
		names, err := a.Controller.Tables(user, true)
		byTable, brokers := map[string][]instance{}, a.brokers(r)
		for _, name := range names {
			if !typed {
				byTable[name] = brokers
				continue
			}
			for _, kind := range a.Controller.Types(name) {
				byTable[name+"_"+kind] = brokers
			}
		}
		return byTable, err
	}
}

func (a *routes) brokersOfTable(r *http.Request, user *auth.User) (any, error) {
	name := a.Controller.Untyped(r.PathValue("name"))
	if err := user.Check(auth.Read, name); err != nil {
		return nil, err
	}
	names, err := a.Controller.Tables(user, true)
	if err == nil && !slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) }) {
		err = fault.New(fault.NoTable, "table %.200q does not exist", name)
	}
	return a.brokers(r), err
}

// brokersOfTenant takes any tenant, as table configs may name any.
func (a *routes) brokersOfTenant(r *http.Request, user *auth.User) (any, error) {
	return a.brokers(r), user.Check(auth.Read, "")
}
