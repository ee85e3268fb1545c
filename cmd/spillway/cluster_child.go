package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// A child and its parent have two pipes. The child writes its addresses to standard output once
// it serves, and stops when its standard input ends, as it does however the parent dies.

const (
	etcdListener = "etcd-listen"

	// stopMargin is how much longer than its grace period a node may take to stop.
	stopMargin = 10 * time.Second
)

// child is a node that the cluster command runs.
type child struct {
	id        string
	args      []string
	addresses addresses // Once it has started, those that it got. A restart keeps them.
	patience  time.Duration

	process *exec.Cmd
	leash   io.Closer
	exited  chan struct{}
	served  bool
}

// start returns once the child serves. After an error, it is not running.
func (c *child) start(ctx context.Context, log *slog.Logger) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	args := slices.Clone(c.args)
	for name, address := range c.addresses {
		args = append(args, "--"+name+"="+address)
	}
	process := exec.CommandContext(context.WithoutCancel(ctx), program, args...)
	process.Args[0], process.Stderr = os.Args[0], os.Stderr
	leash, inErr := process.StdinPipe()
	output, outErr := process.StdoutPipe()
	if err = errors.Join(inErr, outErr); err == nil {
		err = process.Start()
	}
	if err != nil {
		return fmt.Errorf("cannot start %s: %w", c.id, err)
	}
	log.Info("started", "child", c.id, "pid", process.Process.Pid)
	exited, said := make(chan struct{}), make(chan addresses, 1)
	c.process, c.leash, c.exited = process, leash, exited
	go func() {
		if got := (addresses{}); json.NewDecoder(output).Decode(&got) == nil {
			said <- got
		}
		_ = process.Wait() // Its state tells how it ended.
		close(exited)
	}()
	select {
	case got := <-said:
		if !c.served {
			maps.Copy(c.addresses, got)
			c.served = true
		}
		return nil
	case <-exited:
		if process.ProcessState.ExitCode() == statusUsage {
			return usageError{errReported}
		}
		return fmt.Errorf("%s did not start: %s", c.id, process.ProcessState)
	case <-ctx.Done():
		c.stop()
		return context.Cause(ctx)
	}
}

// tend starts the child again whenever it exits, and stops it when ctx ends.
func (c *child) tend(ctx context.Context, log *slog.Logger) {
	const firstDelay, longestDelay = 250 * time.Millisecond, 30 * time.Second
	for {
		var err error
		select {
		case <-ctx.Done():
			c.stop()
			return
		case <-c.exited:
			err = errors.New(c.process.ProcessState.String())
		}
		for delay := firstDelay; err != nil; delay = min(2*delay, longestDelay) {
			if ctx.Err() == nil {
				log.Warn("restarting", "child", c.id, "error", err, "in", delay.String())
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(delay):
				err = c.start(ctx, log)
			}
		}
	}
}

func (c *child) stop() {
	_ = c.leash.Close() // It is closed already if the child has exited.
	select {
	case <-c.exited:
	case <-time.After(c.patience):
		_ = c.process.Process.Kill() // Likewise.
		<-c.exited
	}
}

// followParent makes this process a child. A terminal signals them all, but the parent stops them in order.
func (f *engineFlags) followParent() {
	signals := f.caughtSignals()
	signal.Ignore(os.Interrupt, syscall.SIGHUP)
	f.quiet = true
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		signals <- syscall.SIGTERM
	}()
}

// tellParent says that a child serves, and where.
func (n *node) tellParent() {
	got := addresses{}
	for name, l := range n.listeners {
		got[name] = l.Addr().String()
	}
	if n.member.EtcdAddress != "" {
		got[etcdListener] = n.member.EtcdAddress
	}
	_ = json.NewEncoder(os.Stdout).Encode(got) // If the parent has gone, standard input says so.
}

// reachable returns the address at which this machine reaches one of its listeners.
func reachable(address string) string {
	if host, port, err := net.SplitHostPort(address); err == nil && net.ParseIP(host).IsUnspecified() {
		return "127.0.0.1:" + port
	}
	return address
}
