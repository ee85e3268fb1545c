package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/spillway-db/spillway/internal/engine"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/session"
)

type queryCommand struct {
	SQL       *string `arg:"" optional:"" name:"sql" help:"The statements. Without them or --file, standard input is read."`
	File      string  `short:"f" placeholder:"FILE" help:"Read the statements from a file."`
	Format    string  `placeholder:"NAME" help:"One of ${formats}. Default: table on a terminal, else csv."`
	KeepGoing bool    `help:"Carry on after a statement fails."`
	Timer     bool    `help:"Print each statement's time to standard error."`
}

// Run is the command.
func (q *queryCommand) Run(flags *engineFlags) error {
	cfg, err := flags.settings()
	if err != nil {
		return usageError{err}
	}
	printer, err := q.printer()
	if err != nil {
		return usageError{err}
	}
	input, err := q.input()
	if err != nil {
		return usageError{err}
	}
	defer input.Close()
	return flags.withEngine(cfg, func(ctx context.Context, e *engine.Engine) error {
		return q.execute(ctx, e, newScript(input, int(min(cfg.HeapAllowance()/4, 1<<30))), printer)
	})
}

func (q *queryCommand) printer() (*result.Printer, error) {
	format, width := "csv", 0
	if stdout := int(os.Stdout.Fd()); term.IsTerminal(stdout) {
		format = "table"
		width, _, _ = term.GetSize(stdout) // Without a width, tables are not squeezed.
	}
	printer, err := result.NewPrinter(os.Stdout, cmp.Or(strings.ToLower(q.Format), format))
	if err == nil {
		printer.Width = max(width, 0)
	}
	return printer, err
}

func (q *queryCommand) input() (io.ReadCloser, error) {
	switch {
	case q.SQL != nil && q.File != "":
		return nil, errors.New("give the statements as an argument or with --file, not both")
	case q.SQL != nil:
		return io.NopCloser(strings.NewReader(*q.SQL)), nil
	case q.File != "" && q.File != "-":
		return os.Open(q.File)
	case q.File == "" && term.IsTerminal(int(os.Stdin.Fd())):
		return nil, errors.New(`no statements: give them as in spillway query "SELECT 42", with --file, or on standard input`)
	}
	return io.NopCloser(os.Stdin), nil
}

func (q *queryCommand) execute(ctx context.Context, e *engine.Engine, statements *script, printer *result.Printer) (outcome error) {
	var sess session.Session
	printer.Describe = statements.describe
	for statements.scan() {
		started := time.Now()
		r := e.Execute(ctx, &sess, statements.text())
		switch err := printer.Print(ctx, r); {
		case errors.Is(err, syscall.EPIPE):
			return errReported // The reader has all that it wants.
		case err != nil:
			return fmt.Errorf("cannot write the result: %w", err)
		}
		elapsed := time.Since(started)
		if r.Err() != nil {
			report("error", statements.describe(r.Err()))
			outcome = errReported
		} else if reached := r.LimitsReached(); len(reached) > 0 {
			warn("the result is partial, because of " + strings.Join(reached, " and "))
		}
		if q.Timer {
			fmt.Fprintf(os.Stderr, "Time: %.3f ms\n", elapsed.Seconds()*1000)
		}
		if r.Err() != nil && (!q.KeepGoing || ctx.Err() != nil) {
			return outcome
		}
	}
	if statements.err != nil {
		r := &result.Result{Started: time.Now()}
		r.End(statements.err)
		return errors.Join(statements.err, printer.Print(ctx, r))
	}
	return outcome
}
