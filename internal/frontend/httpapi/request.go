package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/sql"
)

const (
	// A body up to freeBodyBytes is part of what a connection costs. A larger one draws on Broker.bodies.
	freeBodyBytes = 16 << 10

	// heapPerBodyByte covers the buffer as it grows, and the text that is decoded from it.
	heapPerBodyByte = 4

	// mostSetBytes bounds what is parsed outside the broker, and so without a charge.
	mostSetBytes = 4 << 10
)

// queryBody is what a client posts.
type queryBody struct {
	SQL          *string `json:"sql"`
	QueryOptions string  `json:"queryOptions"`
}

// readQuery returns the request's SQL, which is charged until release is called. That is due after an error too.
func (b *Broker) readQuery(w http.ResponseWriter, r *http.Request) (body queryBody, release func(), err error) {
	var held int64
	release = func() { b.bodies.Release(held) }
	if r.Method != http.MethodPost {
		form := r.URL.Query()
		if !form.Has("sql") {
			return body, release, fault.New(fault.Validation, `the request lacks the parameter "sql", or it is not URL-encoded`)
		}
		return queryBody{SQL: new(form.Get("sql")), QueryOptions: form.Get("queryOptions")}, release, nil
	}
	most := b.cfg.MaxRequestBytes()
	if r.ContentLength > most {
		return body, release, &http.MaxBytesError{Limit: most}
	}
	in := http.MaxBytesReader(w, r.Body, most)
	text, err := io.ReadAll(io.LimitReader(in, freeBodyBytes+1))
	if err == nil && len(text) > freeBodyBytes {
		if r.ContentLength > 0 {
			most = r.ContentLength
		}
		ctx, cancel := context.WithTimeout(r.Context(), b.cfg.Serving.ClientTimeout)
		defer cancel()
		if b.bodies.Acquire(ctx, heapPerBodyByte*most) != nil {
			return body, release, fault.New(fault.ServerFull, "too many large requests are in progress; try again")
		}
		held = heapPerBodyByte * most
		text, err = io.ReadAll(io.MultiReader(strings.NewReader(string(text)), in))
		defer func() { // Only the decoded text is left.
			b.bodies.Release(held - int64(len(text)))
			held = int64(len(text))
		}()
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge || errors.Is(err, os.ErrDeadlineExceeded) {
		return body, release, err
	}
	if err != nil {
		return body, release, fault.New(fault.Validation, "cannot read the request: %w", err)
	}
	const example = `{"sql": "SELECT 1", "queryOptions": "timeoutMs=5000"}`
	if err := json.Unmarshal(text, &body); err != nil {
		return body, release, fault.New(fault.Validation, "the request is not JSON such as %s: %w", example, err)
	}
	if body.SQL == nil {
		return body, release, fault.New(fault.Validation, `the request lacks "sql", as in %s`, example)
	}
	return body, release, nil
}

// query is a request's one statement, and its options from wherever they were given.
type query struct {
	script    string
	statement sql.Piece // Empty if the script only sets options.
	session   *session.Session
	pageRows  int64
	drop      bool
}

// prepare settles the options, weakest first: the route's, the URL's, queryOptions, and then SET, which OPTION cannot undo.
func (b *Broker) prepare(r *http.Request, body queryBody) (*query, error) {
	q := &query{script: *body.SQL, session: session.Remote("http", UserOf(r)), pageRows: b.cfg.Serving.CursorRows}
	q.session.ReadOnly = r.Method != http.MethodPost
	if r.Header.Get("Accept") != rowsType { // Spillway's own client has the command line's defaults.
		timeout := strconv.FormatInt(b.cfg.Serving.Timeout.Milliseconds(), 10)
		if err := cmp.Or(q.session.Set("dialect", "pinot"), q.session.Set("timeoutMs", timeout)); err != nil {
			return q, err
		}
		if r.URL.Path != "/query" {
			q.session.DefaultLimit = b.cfg.Serving.DefaultLimit
		}
	}
	if name := r.Header.Get("Database"); name != "" && !strings.EqualFold(name, "default") {
		return q, fault.New(fault.NoTable, `database %.100q does not exist; there is only "default"`, name)
	}
	for parameter, option := range map[string]string{"getCursor": "getCursor", "numRows": "cursorNumRows"} {
		if value := r.URL.Query().Get(parameter); value != "" {
			if err := q.set(option, value, q.session.Set); err != nil {
				return q, err
			}
		}
	}
	for piece := range strings.SplitSeq(body.QueryOptions, ";") {
		name, value, ok := strings.Cut(piece, "=")
		if name = strings.TrimSpace(name); !ok && name == "" {
			continue
		} else if !ok || name == "" {
			return q, fault.New(fault.Validation, "queryOptions must be name=value;name=value, not %.100q", piece)
		}
		if err := q.set(name, strings.TrimSpace(value), q.session.Set); err != nil {
			return q, err
		}
	}
	err := q.split()
	if q.session.ReadOnly || r.Header.Get("Accept") == rowsType {
		q.session.Cursor = false
	}
	return q, err
}

// split applies the script's SET statements, and finds its one other statement.
func (q *query) split() error {
	empty := true
	for piece := range sql.Pieces(q.script) {
		empty = false
		if len(piece.Text) <= mostSetBytes && strings.EqualFold(piece.Text[:min(3, len(piece.Text))], "SET") {
			parsed, err := sql.Parse(piece.Text)
			if set, ok := parsed.(*sql.Set); ok {
				err = fault.Locate(q.set(set.Name, set.Value, q.session.Pin), set.Pos())
			} else if err == nil {
				err = fault.At(0, fault.Validation, "an option lasts for one request, so there is none to reset")
			}
			if err != nil {
				q.statement = piece
				return err
			}
			continue
		}
		another := q.statement.Text != ""
		if q.statement = piece; another {
			return fault.At(0, fault.Syntax, "a request may hold only one statement beside SET")
		}
	}
	if empty {
		return fault.New(fault.Syntax, "the request holds no statement")
	}
	return nil
}

// set takes the options that shape the reply, and passes the others on.
func (q *query) set(name, value string, others func(name, value string) error) (err error) {
	switch strings.ToLower(name) {
	case "getcursor":
		q.session.Cursor, err = config.ParseBool(value)
	case "cursornumrows":
		q.pageRows, err = config.ParseCount[int64](value, 1, math.MaxInt64)
	case "dropresults":
		q.drop, err = config.ParseBool(value)
	default:
		return others(name, value)
	}
	if err != nil {
		return fault.New(fault.Validation, "%s must be %w, not %.100q", name, err, value)
	}
	return nil
}

// describe explains an error in the statement by its place in the whole script.
func (q *query) describe(err error) string {
	pos := fault.PosOf(err)
	if pos == fault.NoPos {
		return err.Error()
	}
	return fault.Describe(q.script, fault.At(q.statement.Offset+pos, fault.CodeOf(err), "%w", err))
}
