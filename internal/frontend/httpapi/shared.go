package httpapi

import (
	"net/http"

	"github.com/spillway-db/spillway/internal/result"
)

// These methods let routes that other packages add keep to the broker's limits, and share its cursors.

// ReadSQL returns the "sql" of a request, which is charged until release is called. That is due after an error too.
func (b *Broker) ReadSQL(w http.ResponseWriter, r *http.Request) (text string, release func(), err error) {
	body, release, err := b.readQuery(w, r)
	if err != nil {
		return "", release, err
	}
	return *body.SQL, release, nil
}

// Store runs a statement for a cursor, and keeps any table that it gives as one of the user's cursors.
func (b *Broker) Store(r *http.Request, execute func() *result.Result) (outcome *result.Result, stored bool) {
	outcome, c := b.store(r, execute)
	if c != nil {
		b.cursors.letGo(c)
	}
	return outcome, c != nil
}

// OnCursor gives a handler the user's cursor that the path value "id" names.
func (b *Broker) OnCursor(handle func(http.ResponseWriter, *http.Request, *result.Cursor)) http.HandlerFunc {
	return b.onCursor(func(w http.ResponseWriter, r *http.Request, c *cursor) { handle(w, r, c.Cursor) })
}
