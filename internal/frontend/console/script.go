package console

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/frontend/httpapi"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/types"
)

const (
	// resultDisk is the default of maxSpilledResultSpoolingMem. A cursor must fit whole, and the operator's budget still holds.
	resultDisk = "8GiB"

	// checkTime bounds a check, which may have to list files or learn a PIVOT's columns.
	checkTime = 2 * time.Second

	chunkBytes = 32 << 10
)

// script is the editor's statements, which share a session for one request.
type script struct {
	text    string
	session *session.Session
}

func (c *routes) onScript(handle func(http.ResponseWriter, *http.Request, script)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		text, release, err := c.api.ReadSQL(w, r)
		defer release()
		s, form := script{text, session.Remote("console", httpapi.UserOf(r))}, r.URL.Query()
		if err := cmp.Or(err,
			s.session.Set("dialect", cmp.Or(form.Get("dialect"), "standard")),
			s.session.Set("maxSpilledResultSpoolingMem", resultDisk),
			s.session.Pin("clientQueryId", form.Get("id")), // The page watches and cancels by it.
		); err != nil {
			httpapi.FailWith(w, err)
			return
		}
		handle(w, r, s)
	}
}

// place returns where in the script an error of one statement lies, in the UTF-16 units that a browser counts, or nil.
func (s script) place(statement sql.Piece, err error) *int {
	pos := fault.PosOf(err)
	if pos < 0 || pos > len(statement.Text) {
		return nil
	}
	units := 0
	for _, r := range s.text[:statement.Offset+pos] {
		units += utf16.RuneLen(r)
	}
	return &units
}

// problem is a mistake in a script that has not run.
type problem struct {
	Message string `json:"message"`
	Place   *int   `json:"place"`
}

// check replies with the script's first mistake that has a place, or null. It changes nothing.
func (c *routes) check(w http.ResponseWriter, r *http.Request, s script) {
	ctx, cancel := context.WithTimeout(r.Context(), checkTime)
	defer cancel()
	var found *problem
	changed := false // An earlier statement may make the tables that this one names.
	for statement := range sql.Pieces(s.text) {
		columns, err := c.Broker.Rehearse(ctx, s.session, statement.Text, nil)
		if ctx.Err() != nil {
			break
		}
		if place := s.place(statement, err); place != nil && (!changed || fault.CodeOf(err) == fault.Syntax) {
			found = &problem{err.Error(), place}
			break
		}
		changed = changed || columns == nil && !isOption(statement)
	}
	httpapi.WriteJSON(w, http.StatusOK, found)
}

func isOption(statement sql.Piece) bool {
	start := strings.ToUpper(statement.Text[:min(len("RESET"), len(statement.Text))])
	return strings.HasPrefix(start, "SET") || start == "RESET"
}

type column struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Numeric bool   `json:"numeric"`
}

// ending is what the page needs to know of a run, beside the response of its last statement.
type ending struct {
	Columns   []column `json:"columns"` // Nil unless there is a cursor.
	Prose     bool     `json:"prose"`
	Succeeded int      `json:"succeeded"` // Statements.
	Place     *int     `json:"place"`     // Of the error.
	ElapsedUs int64    `json:"elapsedUs"`
}

// run executes a script up to its first failure, and keeps the last statement's rows as a cursor.
func (c *routes) run(w http.ResponseWriter, r *http.Request, s script) {
	started := time.Now()
	var last sql.Piece
	for last = range sql.Pieces(s.text) {
	}
	var end ending
	var outcome *result.Result
	var warnings []string
	for statement := range sql.Pieces(s.text) {
		execute := func() *result.Result { return c.Broker.Execute(r.Context(), s.session, statement.Text) }
		stored := false
		if s.session.Cursor = statement.Offset == last.Offset; s.session.Cursor {
			outcome, stored = c.api.Store(r, execute)
		} else {
			outcome = execute()
		}
		for outcome.Next(r.Context()) != nil {
		}
		warnings = append(warnings, outcome.Remarks()...)
		if err := outcome.Err(); err != nil {
			end.Place = s.place(statement, err)
			break
		}
		if end.Succeeded++; stored {
			end.Columns, end.Prose = describeColumns(outcome.Columns), outcome.Prose
		}
	}
	if outcome == nil {
		httpapi.Fail(w, http.StatusBadRequest, "there is no statement to run")
		return
	}
	summary := *outcome // The cursor's pages read the original.
	summary.Warnings, end.ElapsedUs = warnings, time.Since(started).Microseconds()
	writeEnding(w, r, end, &summary)
}

func describeColumns(fields []types.Field) []column {
	columns := make([]column, len(fields))
	for i, field := range fields {
		columns[i] = column{field.Name, field.Type.String(), field.Type.IsNumeric()}
	}
	return columns
}

// writeEnding adds to end the broker's response for a result that has ended, and so has no rows left to write.
func writeEnding(w http.ResponseWriter, r *http.Request, end ending, outcome *result.Result) {
	fields, _ := json.Marshal(end) // It is plain data.
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(append(fields[:len(fields)-1], `,"response":`...))
	printer := result.NewResponder(w, chunkBytes, nil)
	printer.Detailed = true
	_ = printer.Print(r.Context(), outcome) // It fails only if the client has gone.
	_, _ = io.WriteString(w, "}")
}
