package shell

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/peterh/liner"
)

// editor reads lines from a terminal, with history and completion.
type editor struct {
	state       *liner.State
	cooked, raw liner.ModeApplier
	history     history
}

func newEditor(complete liner.WordCompleter) *editor {
	e := &editor{history: history{path: historyPath()}}
	e.cooked, _ = liner.TerminalMode() // Standard input is a terminal.
	e.state = liner.NewLiner()
	e.raw, _ = liner.TerminalMode()
	e.state.SetCtrlCAborts(true)
	e.state.SetMultiLineMode(true)
	e.state.SetBeep(false)
	e.state.SetTabCompletionStyle(liner.TabPrints)
	e.state.SetWordCompleter(complete)
	entries, err := e.history.load()
	e.note(err)
	for _, entry := range entries {
		e.state.AppendHistory(entry)
	}
	return e
}

func (e *editor) note(err error) {
	if err != nil {
		Report("warning", "the history is not kept: "+err.Error())
		e.history.path = ""
	}
}

func (e *editor) read(prompt string) (string, error) {
	line, err := e.state.Prompt(prompt)
	if errors.Is(err, liner.ErrPromptAborted) {
		return "", errAborted
	}
	return strings.ReplaceAll(line, lineBreak, "\n"), err
}

func (e *editor) remember(text string) {
	if entry := oneLine(text); entry != "" {
		e.state.AppendHistory(entry)
		if !strings.HasPrefix(text, " ") {
			e.note(e.history.add(entry))
		}
	}
}

func (e *editor) lend(use func() error) error {
	if err := e.cooked.ApplyMode(); err != nil {
		return err
	}
	return cmp.Or(use(), e.raw.ApplyMode())
}

func (e *editor) close() { _ = e.state.Close() } // It only restores the terminal.

// plainInput reads lines from a script, or from a terminal while the results go elsewhere.
type plainInput struct {
	lines   *bufio.Scanner
	prompts bool
	started bool
}

func newPlainInput(prompts bool, maxBytes int) *plainInput {
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, maxBytes)
	return &plainInput{lines: lines, prompts: prompts}
}

func (p *plainInput) read(prompt string) (string, error) {
	if p.prompts {
		fmt.Fprint(os.Stderr, prompt)
	}
	if !p.lines.Scan() {
		if err := p.lines.Err(); err != nil {
			return "", fmt.Errorf("cannot read the statements: %w", err)
		}
		return "", io.EOF
	}
	if !p.started {
		p.started = true
		return strings.TrimPrefix(p.lines.Text(), "\uFEFF"), nil
	}
	return p.lines.Text(), nil
}

func (*plainInput) remember(string)         {}
func (*plainInput) lend(func() error) error { return errors.New("there is no terminal") }
func (*plainInput) close()                  {}
