package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/spillway-db/spillway/internal/auth"
	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/engine"
	"github.com/spillway-db/spillway/internal/frontend/httpapi"
	"github.com/spillway-db/spillway/internal/frontend/listen"
	"github.com/spillway-db/spillway/internal/frontend/monitor"
	"github.com/spillway-db/spillway/internal/frontend/remote"
)

type serveCommand struct {
	HTTP           string `name:"http" default:"127.0.0.1:8099" placeholder:"ADDR" help:"Where to serve Pinot's broker routes and /metrics, or off. Default: ${default}."`
	ControllerHTTP string `name:"controller-http" default:"127.0.0.1:9000" placeholder:"ADDR" help:"Where to serve Pinot's controller routes, or off. Default: ${default}."`
	PG             string `name:"pg" default:"127.0.0.1:5433" placeholder:"ADDR" help:"Where to serve PostgreSQL's protocol, or off. Default: ${default}."`
	Flight         string `default:"127.0.0.1:8815" placeholder:"ADDR" help:"Where to serve Arrow Flight SQL, or off. Default: ${default}."`

	AllowUnauthenticated bool   `help:"Listen beyond loopback although no users are set up."`
	LogFormat            string `enum:"text,json" default:"text" help:"The form of the log on standard error: text or json."`
}

// lastWords is how long clients have to hear that their queries were stopped.
const lastWords = time.Second

// node is what the front ends of one process share.
type node struct {
	roles           roles
	cfg             config.Config
	engine          *engine.Engine
	log             *slog.Logger
	users           *auth.Users
	controllerUsers *auth.Users
	api             *httpapi.Broker
	host            *remote.Host
	listeners       map[string]*listen.Listener // By the names in frontEnds. One that is off is absent.
}

// Run is the command.
func (c *serveCommand) Run(flags *engineFlags) error {
	cfg := config.Default()
	cfg.Shared, cfg.ResultIdleTimeout = true, 5*time.Minute
	cfg, err := flags.applyTo(cfg)
	if err != nil {
		return usageError{err}
	}
	n := &node{roles: everyRole, cfg: cfg, log: slog.New(slog.NewTextHandler(os.Stderr, nil)), listeners: map[string]*listen.Listener{}}
	if c.LogFormat == "json" {
		n.log = slog.New(slog.NewJSONHandler(os.Stderr, nil))
	}
	defer func() {
		for _, l := range n.listeners {
			_ = l.Close() // Its front end has closed it, unless none was started.
		}
	}()
	if err := n.listen(c); err != nil {
		return err
	}
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), cfg.Threads+2)) // Connections must not queue behind busy workers.
	flags.drainTime = cfg.Serving.ShutdownGrace + 3*lastWords
	return flags.withEngine(cfg, func(ctx context.Context, e *engine.Engine) error {
		n.engine, n.api = e, httpapi.NewBroker(e.Broker, cfg)
		defer n.api.Close() // The controller's routes can make cursors too.
		n.host = remote.NewHost(cfg, e.Broker, n.users)
		n.host.Log = n.log
		n.api.Handle("GET /metrics", monitor.Watch(e.Broker, e.Governor, e.Store, n.listeners, n.log))
		stop, err := n.startServices()
		if err != nil {
			return err
		}
		defer stop()
		return n.serve(ctx)
	})
}

// listen checks every address before it opens any.
func (n *node) listen(c *serveCommand) (err error) {
	if n.users, n.controllerUsers, err = auth.Load(n.cfg.Serving); err != nil {
		return usageError{err}
	}
	rules := listen.Options{Public: n.users.Enabled() || c.AllowUnauthenticated, MaxConnections: n.cfg.MaxConnections()}
	if rules.TLS, err = listen.LoadTLS(n.cfg.Serving); err != nil {
		return usageError{err}
	}
	addresses := map[string]string{}
	for _, f := range frontEnds {
		if address := f.address(c); address != "off" {
			if _, err := rules.Resolve(address); err != nil {
				return usageError{fmt.Errorf("--%s: %w", f.name, err)}
			}
			addresses[f.name] = address
		}
	}
	if len(addresses) == 0 {
		return usageError{errors.New("every protocol is off")}
	}
	for name, address := range addresses {
		l, err := listen.Open(address, rules)
		if err != nil {
			return fmt.Errorf("--%s: %w", name, err)
		}
		n.listeners[name] = l
	}
	return nil
}

// serve runs the front ends until ctx ends or one of them fails.
func (n *node) serve(ctx context.Context) (err error) {
	var started []frontEnd
	failed := make(chan error, len(frontEnds))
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
	n.log.Info("ready", "version", version(), "memory", config.FormatSize(n.cfg.Memory), "db", n.cfg.Database, "auth", n.users.Enabled())
	select {
	case <-ctx.Done():
	case err = <-failed:
	}
	n.shutDown(started)
	return err
}

// shutDown lets queries run for the grace period, and then fails those that are left.
func (n *node) shutDown(started []frontEnd) {
	grace := n.cfg.Serving.ShutdownGrace
	n.log.Info("shutting down", "running", n.engine.RunningCount(), "grace", grace.String())
	defer time.AfterFunc(grace, n.engine.Stop).Stop()
	ctx, cancel := context.WithTimeout(context.Background(), grace+lastWords)
	defer cancel()
	var stopping sync.WaitGroup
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
