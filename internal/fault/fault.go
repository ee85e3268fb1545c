// Package fault gives every error that reaches a user a code, a cause in plain
// words and, where the SQL text is to blame, a position in it.
//
// The codes are Pinot's, so that every protocol reports the same number.
package fault

import (
	"context"
	"errors"
	"fmt"
)

// Code classifies an error for clients.
type Code int

// The codes in use.
const (
	Syntax        Code = 150 // The text is not SQL.
	Runtime       Code = 160 // A value could not be computed: overflow, a failed cast.
	Denied        Code = 180 // The user may not do that.
	NoTable       Code = 190 // No such table, view or file.
	Execution     Code = 200 // Reading or writing failed: a damaged file, an I/O error.
	ShuttingDown  Code = 210
	ServerFull    Code = 211 // Too many queries are waiting already.
	ResourceLimit Code = 245 // A limit on memory, disk, rows or groups was reached.
	Timeout       Code = 250
	Unavailable   Code = 427 // A server cannot be reached, or cannot serve a part just now. Trying again may help.
	Internal      Code = 450 // A fault in Spillway itself.
	Cancelled     Code = 503
	Validation    Code = 700 // The SQL parses but means nothing: types, options, grouping.
	UnknownColumn Code = 710
	Unsupported   Code = 720 // Valid SQL that Spillway does not run.

	Unauthenticated Code = 401 // Credentials are missing or wrong. No query fails so, and Pinot has only the HTTP status.
)

// NoPos is the position of an error that no part of the SQL text caused.
const NoPos = -1

// Error is an error with a code.
type Error struct {
	Code Code
	Pos  int // Byte offset in the SQL text, or NoPos.
	err  error
}

func (e *Error) Error() string { return e.err.Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.err }

// New returns an error with no position. The format may use %w.
func New(code Code, format string, args ...any) error {
	return At(NoPos, code, format, args...)
}

// At returns an error that the SQL text caused at byte offset pos.
func At(pos int, code Code, format string, args ...any) error {
	return &Error{Code: code, Pos: pos, err: fmt.Errorf(format, args...)}
}

// Locate gives err the position pos, unless it is nil or has one already.
func Locate(err error, pos int) error {
	if err == nil || pos == NoPos || PosOf(err) != NoPos {
		return err
	}
	return &Error{Code: CodeOf(err), Pos: pos, err: err}
}

// PosOf returns the byte offset that err points at, or NoPos.
func PosOf(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Pos
	}
	return NoPos
}

// CodeOf returns the code of err. An error without one failed in execution.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	switch {
	case errors.Is(err, context.Canceled):
		return Cancelled
	case errors.Is(err, context.DeadlineExceeded):
		return Timeout
	}
	return Execution
}
