package httpapi

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/result"
)

// rowsType, in a request's Accept header, asks for a result with its true types, as result.Receive reads it.
const rowsType = "application/vnd.spillway.rows.v1"

const (
	errorCodeHeader = "X-Pinot-Error-Code"
	chunkBytes      = 32 << 10
)

// Query runs the SQL of a GET or a POST.
func (b *Broker) Query(w http.ResponseWriter, r *http.Request) {
	body, release, err := b.readQuery(w, r)
	defer release()
	if err != nil {
		FailWith(w, err)
		return
	}
	q, err := b.prepare(r, body)
	if err == nil && q.session.Cursor && q.statement.Text != "" {
		b.openCursor(w, r, q)
		return
	}
	outcome := ended(err)
	if err == nil && q.statement.Text != "" {
		outcome = b.broker.Execute(r.Context(), q.session, q.statement.Text)
	}
	if q.drop {
		for outcome.Next(r.Context()) != nil {
		}
		outcome.Columns = nil
	}
	respond(w, r, outcome, q.describe, nil)
}

// ended returns the result of a statement that never ran.
func ended(err error) *result.Result {
	r := &result.Result{Started: time.Now()}
	r.End(err)
	return r
}

// respond streams a result to its end. page is nil unless it is part of a cursor.
func respond(w http.ResponseWriter, r *http.Request, outcome *result.Result, describe func(error) string, page *result.PageFields) {
	defer outcome.Close()
	out := &response{w: w, outcome: outcome, statusForErrors: strings.EqualFold(r.Header.Get("Pinot-Use-Http-Status-For-Errors"), "true")}
	printer, contentType := result.NewResponder(out, chunkBytes, page), "application/json"
	if r.Header.Get("Accept") == rowsType && page == nil {
		printer, contentType = result.NewSender(out, chunkBytes), rowsType
	}
	w.Header().Set("Content-Type", contentType)
	printer.Describe = describe
	if err := printer.Print(r.Context(), outcome); err != nil || !out.streaming {
		return
	}
	w.Header().Set(errorCodeHeader, codeOf(outcome))
	if outcome.Err() != nil && out.statusForErrors {
		// The client goes by the status, which has been sent. Only a broken transfer can take it back.
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
}

// response holds back the status until the first bytes, when most results have ended.
type response struct {
	w               http.ResponseWriter
	outcome         *result.Result
	statusForErrors bool
	begun           bool
	streaming       bool // The headers went before the outcome was known, so the error code is a trailer.
}

func (o *response) Write(p []byte) (int, error) {
	if !o.begun {
		o.begun = true
		o.begin()
	}
	n, err := o.w.Write(p)
	if err != nil {
		err = fault.New(fault.Cancelled, "the client left or stopped reading: %w", err)
	}
	return n, err
}

func (o *response) begin() {
	if o.streaming = !o.outcome.Ended(); o.streaming {
		o.w.Header().Set("Trailer", errorCodeHeader)
		return
	}
	o.w.Header().Set(errorCodeHeader, codeOf(o.outcome))
	if err := o.outcome.Err(); err != nil && (o.statusForErrors || fault.CodeOf(err) == fault.Denied) {
		o.w.WriteHeader(statusOf(fault.CodeOf(err)))
	}
}

func codeOf(outcome *result.Result) string {
	if outcome.Err() == nil {
		return "-1"
	}
	return strconv.Itoa(int(fault.CodeOf(outcome.Err())))
}
