package httpapi

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/result"
)

// openCursor runs a query to its end, stores the result and replies with its first page.
func (b *Broker) openCursor(w http.ResponseWriter, r *http.Request, q *query) {
	outcome, c := b.store(r, func() *result.Result { return b.broker.Execute(r.Context(), q.session, q.statement.Text) })
	if c == nil {
		respond(w, r, outcome, q.describe, nil)
		return
	}
	defer b.cursors.letGo(c)
	writePage(w, r, c, 0, q.pageRows)
}

// store runs a statement, if the user has room for a cursor. It returns that held, or nil if there is no table to keep.
func (b *Broker) store(r *http.Request, execute func() *result.Result) (*result.Result, *cursor) {
	user := UserOf(r).Name()
	if err := b.cursors.claim(user, b.cfg.Serving.MaxCursors); err != nil {
		return ended(err), nil
	}
	outcome := execute()
	stored := outcome.Store(r.Context())
	if stored == nil {
		b.cursors.unclaim(user)
		return outcome, nil
	}
	return outcome, b.cursors.add(user, stored, b.cfg.Serving.CursorExpiration)
}

func writePage(w http.ResponseWriter, r *http.Request, c *cursor, offset, rows int64) {
	respond(w, r, c.Page(r.Context(), offset, rows), error.Error, c.fields(r, offset))
}

func (c *cursor) fields(r *http.Request, offset int64) *result.PageFields {
	fields := &result.PageFields{Of: c.Cursor, Offset: offset, Expires: c.expires}
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok {
		fields.Host, fields.Port = local.IP.String(), local.Port
	}
	return fields
}

// onCursor gives a handler the cursor that the path names. Another user's is as good as absent.
func (b *Broker) onCursor(handle func(http.ResponseWriter, *http.Request, *cursor)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		id, _ := strconv.ParseUint(r.PathValue("id"), 10, 64) // No statement has the id that a failure gives.
		c := b.cursors.hold(UserOf(r).Name(), id)
		if c == nil {
			Fail(w, http.StatusNotFound, fmt.Sprintf("you have no stored result %.100q; it may have expired", r.PathValue("id")))
			return
		}
		defer b.cursors.letGo(c)
		handle(w, r, c)
	}
}

// Count reads a number from the URL.
func Count(r *http.Request, name string, least, otherwise int64) (int64, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return otherwise, nil
	}
	n, err := config.ParseCount(text, least, math.MaxInt64)
	if err != nil {
		return 0, fault.New(fault.Validation, "%s must be %w, not %.100q", name, err, text)
	}
	return n, nil
}

func (b *Broker) readCursor(w http.ResponseWriter, r *http.Request, c *cursor) {
	offset, badOffset := Count(r, "offset", 0, 0)
	rows, badRows := Count(r, "numRows", 1, b.cfg.Serving.CursorRows)
	switch err := cmp.Or(badOffset, badRows); {
	case err != nil:
		FailWith(w, err)
	case offset > 0 && offset >= c.Rows():
		Fail(w, http.StatusInternalServerError, fmt.Sprintf("the offset %d is past the end of the result, which has %d rows", offset, c.Rows())) // Pinot's status.
	default:
		writePage(w, r, c, offset, rows)
	}
}

func describeCursor(w http.ResponseWriter, r *http.Request, c *cursor) { writePage(w, r, c, 0, 0) }

func (b *Broker) listCursors(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, "[")
	for i, c := range b.cursors.of(UserOf(r).Name()) {
		if i > 0 {
			_, _ = io.WriteString(w, ",")
		}
		_ = result.NewResponder(w, chunkBytes, c.fields(r, 0)).Print(r.Context(), c.Page(r.Context(), 0, 0))
	}
	_, _ = io.WriteString(w, "]\n")
}

func (b *Broker) deleteCursor(w http.ResponseWriter, _ *http.Request, c *cursor) {
	b.cursors.remove(c)
	WriteText(w, fmt.Sprintf("Query Results for %d deleted.", c.ID()))
}

func (b *Broker) deleteExpired(w http.ResponseWriter, r *http.Request) {
	before, err := Count(r, "expiredBefore", 0, time.Now().UnixMilli())
	if err != nil {
		FailWith(w, err)
		return
	}
	deleted := 0
	for _, c := range b.cursors.of(UserOf(r).Name()) {
		if c.expires.UnixMilli() <= before {
			b.cursors.remove(c)
			deleted++
		}
	}
	WriteText(w, fmt.Sprintf("Deleted %d expired response(s).", deleted))
}

// Close deletes every cursor.
func (b *Broker) Close() error {
	for _, c := range b.cursors.all() {
		b.cursors.remove(c)
	}
	return nil
}
