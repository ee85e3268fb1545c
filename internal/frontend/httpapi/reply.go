package httpapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/spillway-db/spillway/internal/fault"
)

// WriteJSON replies with a small value.
func WriteJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // It fails only if the client has gone.
}

// WriteText replies with plain text.
func WriteText(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.WriteString(w, text)
}

// Fail refuses a request, as Pinot does. Without the counts of servers, pinotdb would report a time-out instead.
func Fail(w http.ResponseWriter, status int, message string) {
	WriteJSON(w, status, map[string]any{"code": status, "error": message, "numServersQueried": 0, "numServersResponded": 0})
}

// FailWith refuses a request with the status that suits an error, which may be one of reading its body.
func FailWith(w http.ResponseWriter, err error) {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		w.Header().Set("Connection", "close")
		Fail(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the request has more than %d bytes (spillway.request.max.bytes)", tooLarge.Limit))
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		Fail(w, http.StatusRequestTimeout, "the request came too slowly (spillway.client.timeout.ms)")
	} else {
		Fail(w, statusOf(fault.CodeOf(err)), err.Error())
	}
}

// statusOf returns the HTTP status that Pinot gives an error code.
func statusOf(code fault.Code) int {
	switch code {
	case fault.Syntax, fault.Validation, fault.UnknownColumn, fault.Unsupported:
		return http.StatusBadRequest
	case fault.Unauthenticated:
		return http.StatusUnauthorized
	case fault.Denied:
		return http.StatusForbidden
	case fault.NoTable:
		return http.StatusNotFound
	case fault.Timeout:
		return http.StatusRequestTimeout
	case fault.ShuttingDown, fault.ServerFull, fault.ResourceLimit, fault.Cancelled:
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}
