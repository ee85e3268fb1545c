// Package shell runs statements for a person at a terminal, or for a script.
//
// Results go to standard output and all else to standard error. Text from data,
// files and errors is escaped before a terminal sees it in a table, a message or a
// completion. The package knows no SQL beyond where a statement ends.
package shell

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/sql"
)

// Executor starts statements, as a broker does.
type Executor interface {
	Execute(ctx context.Context, sess *session.Session, text string, args ...sql.Argument) *result.Result
}

// Runner runs one session's statements, and prints what comes of each.
type Runner struct {
	Executor Executor
	Timer    bool

	session session.Session
	format  string
	printer *result.Printer
	bar     *progressBar // Nil unless standard error is a terminal.
}

// IsTerminal reports whether a person is at the other end of f.
func IsTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// widthOf returns a terminal's width, or zero.
func widthOf(f *os.File) int {
	width, _, _ := term.GetSize(int(f.Fd()))
	return max(width, 0)
}

// NewRunner returns a runner that prints in a format, or if that is empty, in the one that suits standard output.
func NewRunner(format string) (*Runner, error) {
	r := &Runner{}
	if IsTerminal(os.Stderr) && os.Getenv("TERM") != "dumb" {
		r.bar = &progressBar{out: os.Stderr, width: func() int { return widthOf(os.Stderr) }}
	}
	if format == "" {
		if format = "csv"; IsTerminal(os.Stdout) {
			format = "table"
		}
	}
	return r, r.setFormat(format)
}

func (r *Runner) setFormat(format string) error {
	var out io.Writer = os.Stdout
	if info, err := os.Stdout.Stat(); r.bar != nil && (err != nil || !info.Mode().IsRegular()) {
		out = r.bar.endsAt(out) // The rows may reach the same screen, by a pager too.
	}
	printer, err := result.NewPrinter(out, strings.ToLower(format))
	if err == nil {
		r.format, r.printer = strings.ToLower(format), printer
	}
	return err
}

// Run runs a statement, and reports whether it succeeded. describe words its
// failure. The error is standard output's.
func (r *Runner) Run(ctx context.Context, text string, describe func(error) string) (ok bool, err error) {
	started := time.Now()
	ctx = r.bar.start(ctx)
	outcome := r.Executor.Execute(ctx, &r.session, text)
	r.printer.Describe, r.printer.Width = describe, widthOf(os.Stdout)
	err = r.printer.Print(ctx, outcome)
	elapsed := time.Since(started)
	if r.bar.end(); err != nil {
		return false, fmt.Errorf("cannot write the result: %w", err)
	}
	r.remark(outcome, describe)
	if r.Timer {
		fmt.Fprintf(os.Stderr, "Time: %.3f ms\n", elapsed.Seconds()*1000)
	}
	return outcome.Err() == nil, nil
}

// Fail prints the result of a statement that could not be read. The error is standard output's.
func (r *Runner) Fail(ctx context.Context, failure error) error {
	outcome := &result.Result{Started: time.Now()}
	outcome.End(failure)
	r.printer.Describe = error.Error
	return r.printer.Print(ctx, outcome)
}

func (r *Runner) remark(outcome *result.Result, describe func(error) string) {
	if outcome.Err() != nil {
		Report("error", describe(outcome.Err()))
		return
	}
	for _, warning := range outcome.Remarks() {
		Report("warning", warning)
	}
	if rows := outcome.Affected; rows != nil && (r.format == "table" || IsTerminal(os.Stderr)) {
		fmt.Fprintln(os.Stderr, counted(*rows, "row"), "affected")
	}
}

func counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// Report writes an error or a warning to standard error.
func Report(kind, message string) { fmt.Fprintf(os.Stderr, "%s: %s\n", kind, result.Visible(message)) }
