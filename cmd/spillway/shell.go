package main

import (
	"context"
	"os"
	"os/signal"

	"github.com/spillway-db/spillway/internal/frontend/shell"
)

type shellCommand struct {
	Command *string      `short:"c" placeholder:"SQL" help:"Run these statements and leave, as query does."`
	Output  outputFlags  `embed:""`
	Remote  connectFlags `embed:""`
}

// Run is the command.
func (c *shellCommand) Run(flags *engineFlags) error {
	if c.Command != nil {
		return (&queryCommand{SQL: c.Command, Output: c.Output, Remote: c.Remote}).Run(flags)
	}
	cfg, runner, err := c.Output.prepare(flags)
	if err != nil {
		return err
	}
	return c.Remote.withExecutor(flags, cfg, func(ctx context.Context, e shell.Executor, where string) error {
		runner.Executor = e
		s := &shell.Shell{
			Runner: runner, MaxBytes: maxStatementBytes(cfg),
			Banner: "Spillway " + version() + ", " + where + ". Type .help for help.",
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
