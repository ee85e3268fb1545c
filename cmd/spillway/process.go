package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/pprof"
	"strings"
	"syscall"
	"time"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/engine"
	"github.com/spillway-db/spillway/internal/fault"
)

// engineFlags are the flags of every command.
type engineFlags struct {
	DB         *string  `name:"db" placeholder:"DIR" help:"Keep tables in this database, which is created if absent. Default: they last as long as the process."`
	Memory     *string  `placeholder:"SIZE" help:"Peak memory of the process, such as 128MB or 2GiB. Default: 70% of what the machine or container has."`
	Threads    *int     `placeholder:"N" help:"Threads that run queries. Default: the processors available."`
	SpillDir   string   `placeholder:"DIR" help:"Where to write what does not fit in memory. Default: under the database, or else your cache directory."`
	Config     string   `placeholder:"FILE" help:"Read settings from a Java-style properties file."`
	Set        []string `placeholder:"KEY=VALUE" sep:"none" help:"Change one setting. Repeatable."`
	CPUProfile string   `name:"cpu-profile" placeholder:"FILE" hidden:""`

	drainTime time.Duration // How much longer than gracePeriod the command may take to stop.
	signals   chan os.Signal
	quiet     bool // Another process has warned about the settings.
}

func (f *engineFlags) settings() (config.Config, error) { return f.applyTo(config.Default()) }

// applyTo applies the file, then --set, then the other flags.
func (f *engineFlags) applyTo(cfg config.Config) (_ config.Config, err error) {
	if f.Config != "" {
		if err := cfg.Load(f.Config); err != nil {
			return cfg, fmt.Errorf("--config: %w", err)
		}
	}
	for _, setting := range f.Set {
		key, value, ok := strings.Cut(setting, "=")
		if !ok || key == "" {
			return cfg, fmt.Errorf("--set takes KEY=VALUE, not %q", setting)
		}
		if err := cfg.Set(key, value); err != nil {
			return cfg, fmt.Errorf("--set: %w", err)
		}
	}
	if f.Memory != nil {
		if cfg.Memory, err = config.ParseSize(*f.Memory); err != nil {
			return cfg, fmt.Errorf("--memory must be %w, not %q", err, *f.Memory)
		}
	}
	if f.Threads != nil {
		cfg.Threads = *f.Threads
	}
	if f.SpillDir != "" {
		cfg.SpillDir = f.SpillDir
	}
	if f.DB != nil {
		if *f.DB == "" {
			return cfg, errors.New("--db needs a directory")
		}
		cfg.UseDatabase(*f.DB)
	}
	for _, key := range cfg.Ignored {
		if !f.quiet {
			warn(fmt.Sprintf("the setting %s has no effect here%s", key, config.Suggest(key)))
		}
	}
	return cfg, cfg.Validate()
}

// gracePeriod is how long work may take to stop after a signal.
const gracePeriod = 400 * time.Millisecond

var errInterrupted = fault.New(fault.Cancelled, "interrupted")

// limitHeap keeps the Go heap to its allowance, beside the bytes of it that the governor has reserved.
func limitHeap(cfg config.Config, reserved int64) {
	_, etcd := cfg.Node.EtcdMemory()
	debug.SetMemoryLimit(cfg.HeapAllowance() + etcd + reserved)
}

// withEngine gives the process over to an engine, runs work, and removes the engine's files however that ends.
func (f *engineFlags) withEngine(cfg config.Config, work func(context.Context, *engine.Engine) error) error {
	return f.withHookedEngine(cfg, engine.Hooks{}, work)
}

func (f *engineFlags) withHookedEngine(cfg config.Config, hooks engine.Hooks, work func(context.Context, *engine.Engine) error) error {
	hooks.Warn, hooks.OnHeap = warn, func(reserved int64) { limitHeap(cfg, reserved) }
	limitHeap(cfg, 0)
	if f.CPUProfile != "" {
		file, err := os.Create(f.CPUProfile)
		if err != nil {
			return usageError{err}
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}

	f.caughtSignals()
	e, err := engine.New(cfg, hooks)
	if err != nil {
		return err
	}
	err = f.supervise(func(ctx context.Context) error { return work(ctx, e) })
	e.Statistics.Close()
	// The memory goes with the process, and abandoned work may still be using it.
	if failure := e.Store.Close(); failure != nil {
		warn("cannot remove the spill files: " + failure.Error())
	}
	if failure := e.Catalog.Close(); failure != nil {
		warn("cannot close the database: " + failure.Error())
	}
	return err
}

// caughtSignals catches signals from its first call on.
func (f *engineFlags) caughtSignals() chan os.Signal {
	if f.signals != nil {
		return f.signals
	}
	signal.Ignore(syscall.SIGPIPE) // A closed pipe must fail the write, not kill the process before it cleans up.
	f.signals = make(chan os.Signal, 1)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if s != syscall.SIGHUP || !signal.Ignored(s) { // Respect nohup.
			signal.Notify(f.signals, s)
		}
	}
	return f.signals
}

// supervise runs work, whose context a signal ends.
func (f *engineFlags) supervise(work func(context.Context) error) (err error) {
	signals := f.caughtSignals()
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	done := make(chan error, 1)
	go func() { done <- work(ctx) }()
	select {
	case err = <-done:
	case <-signals:
		cancel(errInterrupted)
		select {
		case err = <-done:
		case <-time.After(gracePeriod + f.drainTime):
			err = abandon()
		}
	}
	return err
}

// abandon gives up on work that is blocked in a read or a write. Standard error may be blocked too.
func abandon() error {
	said := make(chan struct{})
	go func() {
		report("error", errInterrupted.Error())
		close(said)
	}()
	select {
	case <-said:
	case <-time.After(gracePeriod / 4):
	}
	return errors.Join(errInterrupted, errReported)
}
