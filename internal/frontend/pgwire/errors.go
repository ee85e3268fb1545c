package pgwire

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/spillway-db/spillway/internal/fault"
)

// A state is a SQLSTATE.
type state string

const (
	warning            state = "01000"
	protocolViolation  state = "08P01"
	notSupported       state = "0A000"
	invalidValue       state = "22023"
	invalidText        state = "22P02"
	invalidBinary      state = "22P03"
	readOnlyBlock      state = "25006"
	noStatement        state = "26000"
	invalidLogin       state = "28000"
	invalidPassword    state = "28P01"
	noPortal           state = "34000"
	syntaxError        state = "42601"
	undefinedObject    state = "42704"
	duplicatePortal    state = "42P03"
	duplicateStatement state = "42P05"
	tooManyConnections state = "53300"
	limitExceeded      state = "54000"
	shuttingDown       state = "57P01"
)

var stateOfCode = map[fault.Code]state{
	fault.Syntax:        syntaxError,
	fault.Runtime:       "22000",
	fault.ShuttingDown:  shuttingDown,
	fault.Denied:        "42501",
	fault.NoTable:       "42P01",
	fault.Execution:     "58000",
	fault.ServerFull:    "53000",
	fault.ResourceLimit: "53400",
	fault.Timeout:       "57014",
	fault.Cancelled:     "57014",
	fault.Validation:    "42000",
	fault.UnknownColumn: "42703",
	fault.Unsupported:   notSupported,
}

// A refusal is an error of the protocol's own, with its SQLSTATE.
type refusal struct {
	state   state
	message string
}

func (r *refusal) Error() string { return r.message }

func refuse(s state, format string, args ...any) error {
	return &refusal{s, fmt.Sprintf(format, args...)}
}

// positioned is an error with its place in all the text that the client sent, in characters from 1.
type positioned struct {
	error
	position int
}

func (p positioned) Unwrap() error { return p.error }

// locate places an error of the statement that begins at offset in text.
func locate(err error, text string, offset int) error {
	if pos := fault.PosOf(err); pos >= 0 && offset+pos <= len(text) {
		return positioned{err, utf8.RuneCountInString(text[:offset+pos]) + 1}
	}
	return err
}

func errorResponse(severity string, err error) *pgproto3.ErrorResponse {
	response := &pgproto3.ErrorResponse{Severity: severity, SeverityUnlocalized: severity, Code: "XX000", Message: cString(err.Error())}
	if r, ok := errors.AsType[*refusal](err); ok {
		response.Code = string(r.state)
	} else if s, ok := stateOfCode[fault.CodeOf(err)]; ok {
		response.Code = string(s)
	}
	if p, ok := errors.AsType[positioned](err); ok {
		response.Position = int32(p.position)
	}
	return response
}

// cString makes text fit a field that a zero byte ends.
func cString(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", `\0`), "\uFFFD")
}
