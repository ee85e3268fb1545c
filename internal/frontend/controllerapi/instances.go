package controllerapi

import (
	"net"
	"net/http"
	"strconv"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/topology"
)

// nameOf returns a node's name among Pinot's instances: for a broker the one that discovery gives, or else its ID.
func nameOf(r *http.Request, n topology.Node) string {
	if broker, ok := brokerOf(r, n); ok {
		return broker.Name
	}
	return n.ID
}

func (a *routes) listInstances(r *http.Request, user *auth.User) (any, error) {
	names := []string{}
	for _, n := range a.Cluster.Nodes() {
		names = append(names, nameOf(r, n))
	}
	return map[string]any{"instances": names}, user.Check(auth.Read, "")
}

func (a *routes) getInstance(r *http.Request, user *auth.User) (any, error) {
	if err := user.Check(auth.Read, ""); err != nil {
		return nil, err
	}
	name := r.PathValue("name")
	for _, n := range a.Cluster.Nodes() {
		if name == n.ID || name == nameOf(r, n) {
			host, port := splitAddress(n.HTTP)
			rpcHost, rpcPort := splitAddress(n.RPC)
			if host == "" {
				host = rpcHost
			}
			return map[string]any{
				"instanceName": nameOf(r, n), "hostName": host, "port": strconv.Itoa(port), "queryServicePort": rpcPort, "enabled": true,
				"id": n.ID, "role": n.Role, "leader": n.Leader,
			}, nil
		}
	}
	return nil, fault.New(fault.NoTable, "there is no live instance %.200q", name)
}

// splitAddress gives an empty address the port -1, as Pinot does one that is off.
func splitAddress(address string) (host string, port int) {
	host, text, _ := net.SplitHostPort(address)
	port, err := strconv.Atoi(text)
	if err != nil {
		return "", -1
	}
	return host, port
}

func (a *routes) segmentServers(r *http.Request, user *auth.User) (any, error) {
	sides, err := a.sides(r, user, auth.Read)
	var reply []map[string]any
	for _, side := range sides {
		byServer, err := a.Controller.SegmentsByServer(user, side.Stored(), a.Cluster)
		if err != nil {
			return nil, err
		}
		reply = append(reply, map[string]any{"tableName": side.String(), "serverToSegmentsMap": byServer})
	}
	return reply, err
}
