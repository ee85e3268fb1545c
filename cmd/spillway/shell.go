package main

import (
	"context"
	"os"
	"os/signal"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/engine"
	"github.com/spillway-db/spillway/internal/frontend/shell"
)

type shellCommand struct {
	Command *string     `short:"c" placeholder:"SQL" help:"Run these statements and leave, as query does."`
	Output  outputFlags `embed:""`
}

// Run is the command.
func (c *shellCommand) Run(flags *engineFlags) error {
	if c.Command != nil {
		return (&queryCommand{SQL: c.Command, Output: c.Output}).Run(flags)
	}
	cfg, runner, err := c.Output.prepare(flags)
	if err != nil {
		return err
	}
	return flags.withEngine(cfg, func(ctx context.Context, e *engine.Engine) error {
		runner.Executor = e
		s := &shell.Shell{
			Runner: runner, MaxBytes: maxStatementBytes(cfg),
			Banner: "Spillway " + version() + ", with " + config.FormatSize(cfg.Memory) + " of memory. Type .help for help.",
		}
		if shell.IsTerminal(os.Stdin) { // Ctrl-C now stops a statement, not the process.
			interrupts := make(chan os.Signal, 1)
			signal.Ignore(os.Interrupt)
			signal.Notify(interrupts, os.Interrupt)
			s.Interrupts = interrupts
		}
		ok, err := s.Loop(ctx)
		if err == nil && !ok {
			return errReported
		}
		return quietOnClosedPipe(err)
	})
}
