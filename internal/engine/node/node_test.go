package node

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/topology"
)

func TestADataDirectoryKeepsItsID(t *testing.T) {
	open := func(dir, id string) (kept, name string) {
		t.Helper()
		h, err := openHome(t.Context(), &Options{Role: topology.Server, DataDir: dir, ID: id})
		if err != nil {
			t.Fatal(err)
		}
		if err := h.unlock(); err != nil {
			t.Fatal(err)
		}
		return h.ID, h.name()
	}
	dir, other := t.TempDir(), t.TempDir()
	id, name := open(dir, "")
	if again, sameName := open(dir, ""); !strings.HasPrefix(id, "server-") || again != id || sameName != name {
		t.Errorf("%s became %s", id, again)
	}
	if err := os.CopyFS(other, os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	if copied, otherName := open(other, ""); copied != id || otherName == name {
		t.Error("a copy of the directory would take the ID of a live node")
	}
	open(dir, "chosen")
	if id, _ := open(dir, ""); id != "chosen" {
		t.Errorf("got %s", id)
	}
	err := os.WriteFile(filepath.Join(dir, identityFile), []byte(`{"id":`), 0o600)
	if _, openErr := openHome(t.Context(), &Options{DataDir: dir}); err != nil || openErr == nil || errors.Is(openErr, errInUse) {
		t.Errorf("a damaged file gave %v and %v", err, openErr)
	}
}

// New opens no socket.
func TestPlainTrafficStaysOnLoopback(t *testing.T) {
	for want, o := range map[string]Options{
		"<nil>":                       {RPC: "[::1]:0", Advertise: "localhost", Metadata: Metadata{Etcd: "1, http://localhost:2,127.0.0.2:3"}},
		"--rpc :1 is beyond loopback": {RPC: ":1"},
		"--rpc takes HOST:PORT":       {RPC: "localhost"},
		"--advertise a.invalid is be": {RPC: "1", Advertise: "a.invalid"},
		"without a port":              {RPC: "1", Advertise: "localhost:1"},
		"--etcd a.invalid:2 is beyon": {RPC: "1", Metadata: Metadata{Etcd: "localhost:1,a.invalid:2"}},
		"spoken to over TLS if":       {RPC: "1", Metadata: Metadata{Etcd: "https://localhost:1"}},
	} {
		if _, err := New(o, config.Default(), nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
