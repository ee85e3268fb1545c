//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

func TestTheDemoRunsItsExamplesAndLeavesNothing(t *testing.T) {
	spill := t.TempDir()
	demo := exec.CommandContext(t.Context(), "spillway", append([]string{"demo", "--orders=5000", "--memory=256MB", "--spill-dir", spill}, anyPorts...)...)
	stdout, err := demo.StdoutPipe()
	if err := errors.Join(err, demo.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = demo.Wait() })
	address, err := bufio.NewReader(stdout).ReadString('\n')
	if address = strings.TrimSpace(address); err != nil {
		t.Fatal(err)
	}
	read := func(method, path, body string) string {
		t.Helper()
		request, _ := http.NewRequest(method, address+path, strings.NewReader(body))
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer reply.Body.Close()
		text, _ := io.ReadAll(reply.Body)
		return string(text)
	}
	if page := read("GET", "", ""); !strings.Contains(page, "<title>Spillway</title>") {
		t.Errorf("%s has %s", address, page)
	}
	var session struct{ Examples []struct{ Title, SQL string } }
	if err := json.Unmarshal([]byte(read("GET", "console/session", "")), &session); err != nil || len(session.Examples) == 0 {
		t.Fatalf("got %v and %v", session, err)
	}
	for _, example := range session.Examples {
		body, _ := json.Marshal(map[string]string{"sql": strings.ReplaceAll(example.SQL, "10000000", "10")})
		ending := read("POST", "console/run", string(body))
		if !strings.Contains(ending, `"exceptions":[]`) || strings.Contains(ending, `"numRowsResultSet":0`) {
			t.Errorf("%s: %s", example.Title, ending)
		}
	}
	if err := errors.Join(demo.Process.Signal(syscall.SIGTERM), demo.Wait()); err != nil {
		t.Error(err)
	}
	if left, err := os.ReadDir(spill); err != nil || len(left) > 0 {
		t.Errorf("got %v and %v", left, err)
	}
	wantOutput(t, "error: the demo's tables are temporary", "demo", "--db", t.TempDir())
}
