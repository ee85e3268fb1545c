//go:build unix

package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// spilling starts a query whose files stay on disk until it is stopped, and returns once it has written one.
func spilling(t *testing.T, dir, query string) (cmd *exec.Cmd, stdout io.ReadCloser, stderr *strings.Builder) {
	cmd = exec.CommandContext(t.Context(), "spillway", "query", "--memory", "96MB", "--spill-dir", dir, "CREATE TABLE t AS SELECT 1;"+query)
	stderr = new(strings.Builder)
	cmd.Stderr = stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if entries, _ := filepath.Glob(filepath.Join(dir, "*", "*")); len(entries) > 2 { // The lock, the table, and more.
			return cmd, stdout, stderr
		}
	}
	t.Fatal("the query never spilled")
	return nil, nil, nil
}

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left %v (%v)", left, err)
	}
}

const (
	endlessGrouping = "SELECT i, count(*) FROM range(1000000000000) r(i) GROUP BY i"
	longOutput      = "SELECT i, count(*) FROM range(2000000) r(i) GROUP BY i"
)

func TestSignalsLeaveNothing(t *testing.T) {
	for query, signal := range map[string]os.Signal{endlessGrouping: os.Interrupt, longOutput: syscall.SIGTERM} {
		dir := t.TempDir()
		cmd, stdout, stderr := spilling(t, dir, query)
		if query == longOutput { // Wait until it is blocked on the pipe.
			if _, err := stdout.Read(make([]byte, 1)); err != nil {
				t.Fatal(err)
			}
		}
		if err := cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != statusFailed || !strings.Contains(stderr.String(), "error: interrupted\n") {
			t.Errorf("%v: %v, %q", signal, err, stderr)
		}
		wantEmpty(t, dir)
	}
}

func TestClosedPipeLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	cmd, stdout, stderr := spilling(t, dir, longOutput)
	stdout.Close()
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != statusFailed || strings.Contains(stderr.String(), "error") {
		t.Errorf("%v, %q", err, stderr)
	}
	wantEmpty(t, dir)
}

func TestNextStartSweepsAfterAKill(t *testing.T) {
	dir := t.TempDir()
	another := func() (left []os.DirEntry) {
		if out, err := exec.Command("spillway", "query", "--spill-dir", dir, "SELECT 1").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		left, _ = os.ReadDir(dir)
		return left
	}
	cmd, _, _ := spilling(t, dir, longOutput)
	if left := another(); len(left) != 1 {
		t.Errorf("beside a live process, a start left %v", left)
	}
	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait() // It reports the kill.
	if left := another(); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}
