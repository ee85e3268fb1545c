package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"syscall"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/frontend/shell"
)

// outputFlags are the flags of the commands that print results.
type outputFlags struct {
	Format string `placeholder:"NAME" help:"One of ${formats}. Default: table on a terminal, else csv."`
	Timer  bool   `help:"Print each statement's time to standard error."`
}

// prepare checks the flags, before any engine starts.
func (o *outputFlags) prepare(flags *engineFlags) (config.Config, *shell.Runner, error) {
	cfg, err := flags.settings()
	if err != nil {
		return cfg, nil, usageError{err}
	}
	runner, err := shell.NewRunner(o.Format)
	if err != nil {
		return cfg, nil, usageError{err}
	}
	runner.Timer = o.Timer
	return cfg, runner, nil
}

type queryCommand struct {
	SQL       *string      `arg:"" optional:"" name:"sql" help:"The statements. Without them or --file, standard input is read."`
	Command   *string      `short:"c" placeholder:"SQL" help:"The statements, in place of the argument."`
	File      string       `short:"f" placeholder:"FILE" help:"Read the statements from a file."`
	KeepGoing bool         `help:"Carry on after a statement fails."`
	Output    outputFlags  `embed:""`
	Remote    connectFlags `embed:""`
}

// Run is the command.
func (q *queryCommand) Run(flags *engineFlags) error {
	cfg, runner, err := q.Output.prepare(flags)
	if err != nil {
		return err
	}
	input, err := q.input()
	if err != nil {
		return usageError{err}
	}
	defer input.Close()
	return q.Remote.withExecutor(flags, cfg, func(ctx context.Context, e shell.Executor, _ string) error {
		runner.Executor = e
		return quietOnClosedPipe(q.execute(ctx, runner, newScript(input, maxStatementBytes(cfg))))
	})
}

func maxStatementBytes(cfg config.Config) int { return int(min(cfg.HeapAllowance()/4, 1<<30)) }

// quietOnClosedPipe leaves unsaid that the output's reader has all that it wants.
func quietOnClosedPipe(err error) error {
	if errors.Is(err, syscall.EPIPE) {
		return errReported
	}
	return err
}

func (q *queryCommand) input() (io.ReadCloser, error) {
	if q.SQL != nil && q.Command != nil {
		return nil, errors.New("give the statements as an argument or with -c, not both")
	}
	switch q.SQL = cmp.Or(q.SQL, q.Command); {
	case q.SQL != nil && q.File != "":
		return nil, errors.New("give the statements as an argument or with --file, not both")
	case q.SQL != nil:
		return io.NopCloser(strings.NewReader(*q.SQL)), nil
	case q.File != "" && q.File != "-":
		return os.Open(q.File)
	case q.File == "" && shell.IsTerminal(os.Stdin):
		return nil, errors.New(`no statements: give them as in spillway query "SELECT 42", with --file, or on standard input`)
	}
	return io.NopCloser(os.Stdin), nil
}

func (q *queryCommand) execute(ctx context.Context, runner *shell.Runner, statements *script) (outcome error) {
	for statements.scan() {
		switch ok, err := runner.Run(ctx, statements.text(), statements.describe); {
		case err != nil:
			return err
		case !ok && (!q.KeepGoing || ctx.Err() != nil):
			return errReported
		case !ok:
			outcome = errReported
		}
	}
	if statements.err != nil {
		return errors.Join(statements.err, runner.Fail(ctx, statements.err))
	}
	return outcome
}
