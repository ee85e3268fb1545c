package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/catalog/kv"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/controller"
	"github.com/spillway-db/spillway/internal/engine"
	clusternode "github.com/spillway-db/spillway/internal/engine/node"
	"github.com/spillway-db/spillway/internal/frontend/console"
	"github.com/spillway-db/spillway/internal/frontend/httpapi"
	"github.com/spillway-db/spillway/internal/frontend/listen"
	"github.com/spillway-db/spillway/internal/frontend/monitor"
	"github.com/spillway-db/spillway/internal/frontend/remote"
	"github.com/spillway-db/spillway/internal/topology"
)

// addresses are where to listen, by the name of the flag. Any may be "off".
type addresses map[string]string

type brokerFlags struct {
	HTTP   string `name:"http" default:"127.0.0.1:8099" placeholder:"ADDR" help:"Where to serve the console, Pinot's broker routes and /metrics, or off. Default: ${default}."`
	PG     string `name:"pg" default:"127.0.0.1:5433" placeholder:"ADDR" help:"Where to serve PostgreSQL's protocol, or off. Default: ${default}."`
	Flight string `default:"127.0.0.1:8815" placeholder:"ADDR" help:"Where to serve Arrow Flight SQL, or off. Default: ${default}."`
}

func (f *brokerFlags) addresses() addresses {
	return addresses{"http": f.HTTP, "pg": f.PG, "flight": f.Flight}
}

type controllerFlags struct {
	ControllerHTTP string `name:"controller-http" default:"127.0.0.1:9000" placeholder:"ADDR" help:"Where to serve Pinot's controller routes, or off. Default: ${default}."`
}

func (f *controllerFlags) addresses() addresses {
	return addresses{"controller-http": f.ControllerHTTP}
}

type servingFlags struct {
	AllowUnauthenticated bool   `help:"Listen beyond loopback although no users are set up."`
	LogFormat            string `enum:"text,json" default:"text" help:"The form of the log on standard error: text or json."`
}

type serveCommand struct {
	brokerFlags
	controllerFlags
	servingFlags
}

func (c *serveCommand) addresses() addresses {
	all := c.brokerFlags.addresses()
	maps.Copy(all, c.controllerFlags.addresses())
	return all
}

// Run is the command.
func (c *serveCommand) Run(flags *engineFlags) error {
	n, err := newNode(everyRole, config.Default(), flags, c.servingFlags, c.addresses())
	if err != nil {
		return err
	}
	return n.run(flags, engine.Hooks{})
}

// lastWords is how long clients have to hear that their queries were stopped.
const lastWords = time.Second

// node is what the front ends and services of one process share.
type node struct {
	roles           roles
	id              string
	dataDir         string // Its own directory. In serve that is the database, if there is one.
	started         time.Time
	cfg             config.Config
	log             *slog.Logger
	users           *auth.Users
	controllerUsers *auth.Users
	rules           listen.Options
	addresses       addresses                   // Those that are not off.
	listeners       map[string]*listen.Listener // Likewise.
	examples        []console.Example           // Only the demo has any.

	// These are set once the engine runs.
	engine     *engine.Engine
	controller *controller.Controller
	api        *httpapi.Broker // Only a broker serves all of it.
	host       *remote.Host
	metrics    prometheus.Registerer

	// These are set only in a cluster.
	member  *clusternode.Node
	cluster *topology.Cluster
	store   kv.Store
	child   bool // Of the cluster command.
}

// newNode checks the settings and every address, and opens nothing.
func newNode(r roles, cfg config.Config, flags *engineFlags, f servingFlags, at addresses) (*node, error) {
	cfg.Shared, cfg.ResultIdleTimeout = true, 5*time.Minute
	cfg, err := flags.applyTo(cfg)
	if err != nil {
		return nil, usageError{err}
	}
	n := &node{
		roles: r, id: "local", dataDir: cfg.Database, started: time.Now(), cfg: cfg,
		log: slog.New(slog.NewTextHandler(os.Stderr, nil)), addresses: addresses{}, listeners: map[string]*listen.Listener{},
	}
	if f.LogFormat == "json" {
		n.log = slog.New(slog.NewJSONHandler(os.Stderr, nil))
	}
	if n.users, n.controllerUsers, err = auth.Load(cfg.Serving); err != nil {
		return nil, usageError{err}
	}
	n.rules = listen.Options{Public: n.users.Enabled() || f.AllowUnauthenticated, MaxConnections: cfg.MaxConnections()}
	if n.rules.TLS, err = listen.LoadTLS(cfg.Serving); err != nil {
		return nil, usageError{err}
	}
	for _, front := range frontEnds {
		if address, ok := at[front.name]; ok && address != "off" {
			if _, err := n.rules.Resolve(address); err != nil {
				return nil, usageError{fmt.Errorf("--%s: %w", front.name, err)}
			}
			n.addresses[front.name] = address
		}
	}
	if len(n.addresses) == 0 && r&roleBroker != 0 {
		return nil, usageError{errors.New("every protocol is off")}
	}
	flags.drainTime = cfg.Serving.ShutdownGrace + 5*lastWords
	return n, nil
}

// run gives the process over to the node, until a signal or a failure.
func (n *node) run(flags *engineFlags, hooks engine.Hooks) error {
	for name, address := range n.addresses {
		l, err := listen.Open(address, n.rules)
		if err != nil {
			return fmt.Errorf("--%s: %w", name, err)
		}
		defer l.Close() // Its front end has closed it, unless none was started.
		n.listeners[name] = l
	}
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), n.cfg.Threads+2)) // Connections must not queue behind busy workers.
	return flags.withHookedEngine(n.cfg, hooks, func(ctx context.Context, e *engine.Engine) error {
		n.engine, n.api, n.controller = e, httpapi.NewBroker(e.Broker, n.cfg), controller.New(e.Catalog, e, e.Store.TempDir)
		defer n.api.Close() // The controller's routes can make cursors too.
		n.controller.Replication = n.cfg.Node.Replication
		n.host = remote.NewHost(n.cfg, e.Broker, n.users)
		n.host.Log = n.log
		metrics, registry := monitor.Watch(e.Broker, e.Governor, e.Store, n.listeners, n.log)
		n.metrics = registry
		n.api.Handle("GET /metrics", metrics)
		stop, err := n.startServices()
		if err != nil {
			return err
		}
		defer stop()
		if n.member != nil {
			defer n.member.StopStages()
		}
		return n.serve(ctx)
	})
}

// serve runs the front ends until ctx ends or something fails.
func (n *node) serve(ctx context.Context) (err error) {
	failed := make(chan error, len(frontEnds)+1)
	if n.member != nil { // First, so that a node whose health is good is also known to the others.
		if err := n.member.Announce(ctx, n.engine, n.httpAddress()); ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		go func() { failed <- n.member.Failed(ctx) }()
	}
	var started []frontEnd
	for _, f := range frontEnds {
		l := n.listeners[f.name]
		if l == nil {
			continue
		}
		front := f.start(n)
		started = append(started, front)
		n.log.Info("listening", "protocol", f.name, "address", l.Addr().String(), "tls", l.TLS != nil)
		go func() {
			if err := front.Serve(l); err != nil {
				failed <- fmt.Errorf("--%s: %w", f.name, err)
			}
		}()
	}
	n.sayReady()
	select {
	case <-ctx.Done():
	case err = <-failed:
	}
	n.shutDown(started)
	return err
}

func (n *node) httpAddress() net.Addr {
	for _, name := range []string{"http", "controller-http"} {
		if l := n.listeners[name]; l != nil {
			return l.Addr()
		}
	}
	return nil
}

func (n *node) sayReady() {
	where := []any{"db", n.cfg.Database}
	if m := n.member; m != nil {
		if where = []any{"dir", n.dataDir, "rpc", m.Address}; m.EtcdAddress != "" {
			where = append(where, "etcd", m.EtcdAddress)
		}
	}
	n.log.Info("ready", append([]any{"version", version(), "memory", config.FormatSize(n.cfg.Memory), "auth", n.users.Enabled()}, where...)...)
	if n.child {
		n.tellParent()
	}
}

// shutDown lets queries run for the grace period, and then fails those that are left.
func (n *node) shutDown(started []frontEnd) {
	grace := n.cfg.Serving.ShutdownGrace
	n.log.Info("shutting down", "running", n.engine.RunningCount(), "grace", grace.String())
	defer time.AfterFunc(grace, n.engine.Stop).Stop()
	ctx, cancel := context.WithTimeout(context.Background(), grace+lastWords)
	defer cancel()
	var stopping sync.WaitGroup
	if n.member != nil {
		stopping.Go(func() { n.member.Drain(grace) })
	}
	for _, front := range started {
		stopping.Go(func() {
			if err := front.Shutdown(ctx); err != nil {
				n.log.Warn("a listener did not stop cleanly", "error", err)
			}
		})
	}
	stopping.Wait()
	n.log.Info("stopped")
}
