package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/sql"
)

// The prompts, which are equally wide.
const (
	firstPrompt = "spillway> "
	morePrompt  = "     ...> "
)

var (
	errInterrupted = fault.New(fault.Cancelled, "interrupted")
	errAborted     = errors.New("the line was given up")
)

// Shell reads statements and dot commands from standard input.
type Shell struct {
	*Runner
	Banner     string
	Interrupts <-chan os.Signal // Each stops the statement that is running.
	MaxBytes   int              // Of one statement.

	input   input
	pending string // The lines of a statement that has not ended.
	last    string // The latest statements that were entered.
	failed  bool
	quit    bool
}

// input is where lines come from.
type input interface {
	// read returns a line without its end, or errAborted, or io.EOF.
	read(prompt string) (string, error)
	remember(entry string)

	// lend gives the terminal to another program while use runs.
	lend(use func() error) error
	close()
}

// Loop runs until the input ends, the user quits or ctx ends. ok is false if the
// input was a script and part of it failed.
func (s *Shell) Loop(ctx context.Context) (ok bool, err error) {
	interactive := IsTerminal(os.Stdin)
	if interactive {
		fmt.Fprintln(os.Stderr, s.Banner)
	}
	if interactive && IsTerminal(os.Stdout) {
		s.input = newEditor(func(line string, pos int) (string, []string, string) { return s.complete(ctx, line, pos) })
	} else {
		s.input = newPlainInput(interactive, s.MaxBytes)
	}
	defer s.input.close()
	for !s.quit && err == nil {
		err = s.step(ctx)
	}
	return interactive || !s.failed, err
}

func (s *Shell) step(ctx context.Context) error {
	line, err := s.read(ctx)
	switch {
	case errors.Is(err, errAborted):
		s.input.remember(s.pending) // So that it can be recalled and mended.
		s.pending = ""
		return nil
	case errors.Is(err, io.EOF) && !IsTerminal(os.Stdin):
		s.quit = true
		return s.enter(ctx, s.pending)
	case errors.Is(err, io.EOF):
		s.quit = true
		fmt.Fprintln(os.Stderr)
		return nil
	case err != nil:
		return err
	case s.pending == "" && strings.HasPrefix(strings.TrimSpace(line), "."):
		s.input.remember(line)
		return s.command(ctx, strings.Fields(strings.TrimRight(line, "; \t")))
	}
	switch s.pending += line + "\n"; {
	case len(s.pending) > s.MaxBytes:
		return fmt.Errorf("a statement is longer than the %d bytes that the memory limit allows; split it, or raise --memory", s.MaxBytes)
	case strings.Contains(line, ";") || strings.Contains(line, "*/") || len(s.pending) == len(line)+1:
		if isWhole(s.pending) {
			return s.enter(ctx, s.pending)
		}
	}
	return nil
}

// read gives up on the input if ctx ends, so that the terminal can be restored.
func (s *Shell) read(ctx context.Context) (string, error) {
	type reading struct {
		line string
		err  error
	}
	prompt, done := firstPrompt, make(chan reading, 1)
	if s.pending != "" {
		prompt = morePrompt
	}
	go func() {
		line, err := s.input.read(prompt)
		done <- reading{line, err}
	}()
	select {
	case r := <-done:
		return r.line, r.err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// isWhole reports whether text has no statement, string or comment left open: a further word would stand alone.
func isWhole(text string) bool {
	pieces := sql.Split(text + "\n0")
	return pieces[len(pieces)-1].Offset > len(text)
}

// enter runs the statements of text until one fails.
func (s *Shell) enter(ctx context.Context, text string) error {
	s.pending = ""
	pieces := sql.Split(text)
	if len(pieces) > 0 {
		s.last = text
		s.input.remember(text)
	}
	for _, piece := range pieces {
		if ok, err := s.runPiece(ctx, text, piece); !ok {
			return err
		}
	}
	return nil
}

func (s *Shell) runPiece(ctx context.Context, text string, piece sql.Piece) (ok bool, err error) {
	for len(s.Interrupts) > 0 {
		<-s.Interrupts // It was meant for something that has ended.
	}
	ctx, cancel := context.WithCancelCause(ctx)
	watching := make(chan struct{})
	go func() {
		defer close(watching)
		select {
		case <-s.Interrupts:
			cancel(errInterrupted)
		case <-ctx.Done():
		}
	}()
	ok, err = s.Run(ctx, piece.Text, func(err error) string {
		if pos := fault.PosOf(err); pos != fault.NoPos {
			err = fault.At(piece.Offset+pos, fault.CodeOf(err), "%w", err)
		}
		return fault.Describe(text, err)
	})
	cancel(nil)
	<-watching
	s.failed = s.failed || !ok
	return ok, err
}

var commandNames = []string{".edit", ".exit", ".help", ".mode", ".quit", ".tables", ".timer"}

const help = `End a statement with a semicolon. Tab completes; Up and Ctrl-R recall; Ctrl-C stops.

.edit            Edit the last statement in $VISUAL or $EDITOR, and run it
.help            Show this
.mode [FORMAT]   Show or set the format: %s
.quit            Leave, as .exit and Ctrl-D do
.tables          List the tables and views
.timer [on|off]  Show each statement's time
`

func (s *Shell) command(ctx context.Context, words []string) error {
	var failure error
	switch name, args := strings.ToLower(words[0]), words[1:]; {
	case !slices.Contains(commandNames, name):
		failure = fmt.Errorf("unknown command %.100q%s", name, cmp.Or(fault.DidYouMean(name, commandNames), "; .help lists them"))
	case name == ".mode" && len(args) == 1:
		failure = s.setFormat(args[0])
	case name == ".timer" && len(args) == 1:
		if on, err := config.ParseEither(args[0], "off", "on"); err != nil {
			failure = fmt.Errorf(".timer takes %w", err)
		} else {
			s.Timer = on
		}
	case len(args) > 0:
		failure = fmt.Errorf("too many arguments for %s; see .help", name)
	case name == ".mode":
		fmt.Fprintln(os.Stderr, s.format)
	case name == ".timer":
		s.Timer = true
	case name == ".help":
		fmt.Fprintf(os.Stderr, help, strings.Join(result.Formats, ", "))
	case name == ".tables":
		const show = "SHOW TABLES"
		_, err := s.runPiece(ctx, show, sql.Piece{Text: show})
		return err
	case name == ".edit":
		var text string
		if text, failure = s.edit(); failure == nil {
			return s.enter(ctx, text)
		}
	default:
		s.quit = true
	}
	if failure != nil {
		s.failed = true
		Report("error", failure.Error())
	}
	return nil
}

// edit returns the last statements as the user's editor leaves them.
func (s *Shell) edit() (string, error) {
	file, err := os.CreateTemp("", "spillway-*.sql")
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(s.last)
	if err := cmp.Or(err, file.Close()); err != nil {
		return "", err
	}
	words := strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("VISUAL")), strings.TrimSpace(os.Getenv("EDITOR")), "vi"))
	editor := exec.Command(words[0], append(words[1:], file.Name())...)
	editor.Stdin, editor.Stdout, editor.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := s.input.lend(editor.Run); err != nil {
		return "", fmt.Errorf("cannot edit with %s: %w", words[0], err)
	}
	text, err := os.ReadFile(file.Name())
	return string(text), err
}
