//go:build unix

package auth

import (
	"path/filepath"
	"syscall"
	"testing"
)

func TestAPipeIsRefusedInAnAllowedDirectory(t *testing.T) {
	dir := t.TempDir()
	if err := syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	if (Files{Allowed: []string{dir}}).Check(filepath.Join(dir, "pipe")) == nil {
		t.Error("it is allowed")
	}
}
