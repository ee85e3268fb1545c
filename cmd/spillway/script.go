package main

import (
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/sql"
)

// A script yields the statements of a stream of any length, each as soon as its semicolon arrives.
type script struct {
	in       io.Reader
	maxBytes int // The most that is held while waiting for a statement's end.
	err      error
	ended    bool

	window       string // The text that has been read and not dropped...
	line, column int    // ...and how many lines, then characters, came before it.
	done         int    // Where the last statement yielded ends in window.
	pieces       []sql.Piece
	current      sql.Piece
}

func newScript(in io.Reader, maxBytes int) *script { return &script{in: in, maxBytes: maxBytes} }

// scan moves to the next statement. When it returns false, err tells whether the script was whole.
func (s *script) scan() bool {
	for len(s.pieces) == 0 {
		if s.ended || s.err != nil {
			return false
		}
		s.drop()
		if s.err = s.fill(); s.err == nil {
			s.split()
		}
	}
	s.current, s.pieces = s.pieces[0], s.pieces[1:]
	s.done = s.current.Offset + len(s.current.Text)
	return true
}

// text returns the statement. It is a copy, so that what keeps it does not keep the window.
func (s *script) text() string { return strings.Clone(s.current.Text) }

// drop forgets the statements that have been yielded, all but what an error in the next might show.
func (s *script) drop() {
	const shownBytes = 512
	cut := max(s.done-shownBytes, 0)
	for cut > 0 && !utf8.RuneStart(s.window[cut]) {
		cut--
	}
	gone := s.window[:cut]
	if lines := strings.Count(gone, "\n"); lines > 0 {
		s.line, s.column = s.line+lines, 0
	}
	s.column += utf8.RuneCountInString(gone[strings.LastIndexByte(gone, '\n')+1:])
	s.window, s.done = s.window[cut:], s.done-cut
}

// fill reads more text: as much again if there is much already, so that a long statement is not split over and over.
func (s *script) fill() error {
	const chunk = 64 << 10
	held := len(s.window) - s.done
	if held > s.maxBytes {
		return fault.New(fault.ResourceLimit, "a statement is too large for the memory limit: %s of text from line %d on have not ended it; split it, or raise --memory",
			config.FormatSize(int64(held)), s.line+1+strings.Count(s.window[:s.done], "\n"))
	}
	least := 1
	if held > chunk {
		least = min(held, s.maxBytes+1-held)
	}
	buf := make([]byte, max(least, chunk))
	n, err := io.ReadAtLeast(s.in, buf, least)
	if s.ended = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); err != nil && !s.ended {
		return fault.New(fault.Execution, "cannot read the statements: %w", err)
	}
	if s.window += string(buf[:n]); s.line+s.column+s.done == 0 {
		s.window = strings.TrimPrefix(s.window, "\uFEFF")
	}
	return nil
}

// split finds the statements that are complete. Before the stream's end, a token
// added to the text joins the statement that is still open, or else is one itself.
func (s *script) split() {
	if s.ended {
		s.pieces = sql.Split(s.window[s.done:])
	} else {
		s.pieces = sql.Split(s.window[s.done:] + "\n0")
		s.pieces = s.pieces[:max(len(s.pieces)-1, 0)]
	}
	for i := range s.pieces {
		s.pieces[i].Offset += s.done
	}
}

// describe explains an error in the statement, by its place in the whole script.
func (s *script) describe(err error) string {
	pos := fault.PosOf(err)
	if pos == fault.NoPos {
		return err.Error()
	}
	before := strings.Repeat("\n", s.line) + strings.Repeat(" ", s.column)
	return fault.Describe(before+s.window, fault.At(len(before)+s.current.Offset+pos, fault.CodeOf(err), "%w", err))
}
