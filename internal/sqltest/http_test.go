package sqltest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/spillway-db/spillway/internal/frontend/httpapi"
)

// overHTTP asks as a Pinot client does, with no options.
func overHTTP(t *testing.T, db *DB) asker {
	server := httptest.NewServer(httpapi.NewBroker(db.Broker, db.Config))
	t.Cleanup(server.Close)
	return func(t *testing.T, script string) (string, error) {
		body, _ := json.Marshal(map[string]string{"sql": script})
		reply, err := server.Client().Post(server.URL+"/query", "application/json", bytes.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		defer reply.Body.Close()
		text, err := io.ReadAll(reply.Body)
		var outcome struct{ Exceptions []struct{ Message string } }
		if err := errors.Join(err, json.Unmarshal(text, &outcome)); err != nil || reply.StatusCode != http.StatusOK {
			t.Fatalf("%s, %v: %s", reply.Status, err, text)
		}
		if db.CheckIdle(); len(outcome.Exceptions) > 0 {
			return string(text), errors.New(outcome.Exceptions[0].Message)
		}
		return string(text), nil
	}
}
