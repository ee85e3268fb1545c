package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/scratch"
)

const maxChildServers = 64

type clusterCommand struct {
	Servers    int    `default:"2" placeholder:"N" help:"How many servers to run. Default: ${default}."`
	Dir        string `required:"" placeholder:"DIR" help:"Keep the tables and every node's files here."`
	DeepStore  string `placeholder:"DIR-or-s3://..." help:"Where to keep the segments. Default: under --dir."`
	EtcdListen string `default:"127.0.0.1:0" placeholder:"ADDR" help:"Where the controller's etcd listens. Default: any free port on loopback."`
	serveCommand
}

// Run is the command.
func (c *clusterCommand) Run(flags *engineFlags) error {
	if flags.DB != nil {
		return errNoDatabase
	}
	if c.Servers < 1 || c.Servers > maxChildServers {
		return usageError{fmt.Errorf("--servers must be from 1 to %d, not %d", maxChildServers, c.Servers)}
	}
	cfg := config.Default()
	cfg.UseDataDir(c.Dir)
	cfg.Node.EmbedsEtcd = true
	n, err := newNode(everyRole, cfg, flags, c.servingFlags, c.addresses()) // It refuses what any child would.
	if err != nil {
		return err
	}
	children, err := c.children(flags, n.cfg)
	if err != nil {
		return usageError{err}
	}
	unlock, err := lockDir(c.Dir)
	if err != nil {
		return fmt.Errorf("cannot use the directory %s: %w", c.Dir, err)
	}
	defer unlock()
	flags.drainTime = 3 * (n.cfg.Serving.ShutdownGrace + stopMargin)
	return flags.supervise(func(ctx context.Context) error {
		return runChildren(ctx, children, n.log.With("node", "cluster"), n.cfg.Serving)
	})
}

func lockDir(dir string) (unlock func(), _ error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "cluster.lock"), flock.SetPermissions(0o666))
	if locked, err := lock.TryLock(); !locked {
		return nil, cmp.Or(err, errors.New("it is in use by another cluster"))
	}
	return func() { _ = lock.Unlock() }, nil // It goes with the process in any case.
}

// children returns the controller, the servers and the broker, in those groups.
func (c *clusterCommand) children(flags *engineFlags, cfg config.Config) ([][]*child, error) {
	count := int64(c.Servers + 2)
	memory, controllerMemory := cfg.Memory, cfg.Memory
	if flags.Memory == nil {
		etcd, _ := cfg.Node.EtcdMemory()
		memory = (cfg.Memory - etcd) / count
		if controllerMemory = memory + etcd; memory < config.LeastMemory {
			return nil, fmt.Errorf("%d processes need at least %s of memory, and there is %s to divide; run fewer servers, or give --memory",
				count, config.FormatSize(count*config.LeastMemory+etcd), config.FormatSize(cfg.Memory))
		}
	}
	shared := []string{"--child", "--log-format=" + c.LogFormat, "--deep-store=" + cmp.Or(c.DeepStore, filepath.Join(c.Dir, "deep-store"))}
	for name, value := range map[string]string{"config": flags.Config, "spill-dir": flags.SpillDir} {
		if value != "" {
			shared = append(shared, "--"+name+"="+value)
		}
	}
	for _, setting := range flags.Set {
		shared = append(shared, "--set="+setting)
	}
	if volume, err := scratch.VolumeOf(cfg.SpillDir); err == nil && cfg.SpillProcessBytes == config.FromFreeDisk {
		shared = append(shared, fmt.Sprintf("--set=%s=%d", scratch.KeyProcessBytes, volume.Free/10*8/count))
	}
	if c.AllowUnauthenticated {
		shared = append(shared, "--allow-unauthenticated")
	}
	newChild := func(role, id string, memory int64, at addresses) *child {
		own := []string{role, "--id=" + id, "--data-dir=" + filepath.Join(c.Dir, id), fmt.Sprint("--memory=", memory), fmt.Sprint("--threads=", cfg.Threads)}
		if own = append(own, shared...); cfg.Statistics.Dir != "" {
			own = append(own, "--set="+config.KeyStatsDir+"="+filepath.Join(cfg.Statistics.Dir, id))
		}
		return &child{id: id, args: own, addresses: at}
	}
	controller := newChild("controller", "controller", controllerMemory, c.controllerFlags.addresses())
	controller.addresses[etcdListener] = c.EtcdListen
	var servers []*child
	for i := range c.Servers {
		servers = append(servers, newChild("server", "server-"+strconv.Itoa(i+1), memory, addresses{"http": "127.0.0.1:0"}))
	}
	return [][]*child{{controller}, servers, {newChild("broker", "broker", memory, c.brokerFlags.addresses())}}, nil
}

// runChildren starts each group once the one before it serves, and stops them in the reverse order.
func runChildren(ctx context.Context, groups [][]*child, log *slog.Logger, s config.Serving) error {
	var etcd []string
	ready := addresses{}
	for _, group := range groups {
		tending, stop := context.WithCancel(context.WithoutCancel(ctx))
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()
		var starting errgroup.Group
		for _, c := range group {
			c.args, c.patience = slices.Concat(c.args, etcd), s.ShutdownGrace+stopMargin
			starting.Go(func() error {
				err := c.start(ctx, log)
				if err == nil {
					running.Go(func() { c.tend(tending, log) })
				}
				return err
			})
		}
		if err := starting.Wait(); errors.Is(err, errInterrupted) {
			return nil
		} else if err != nil {
			return err
		}
		if maps.Copy(ready, group[0].addresses); etcd == nil {
			etcd = []string{"--etcd=" + reachable(ready[etcdListener])}
		}
	}
	log.Info("ready", "servers", len(groups[1]), "http", ready["http"], "controller-http", ready["controller-http"], "etcd", ready[etcdListener])
	<-ctx.Done()
	return nil
}
