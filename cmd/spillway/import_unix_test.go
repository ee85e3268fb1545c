//go:build unix

package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestImportIntoCluster(t *testing.T) {
	t.Parallel()
	db := filepath.Join(t.TempDir(), "shop")
	want := func(status int, words string, args ...string) {
		t.Helper()
		cmd := exec.Command("spillway", args...)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != status || !strings.Contains(string(out), words) {
			t.Fatalf("%q ended with %v, and said: %s", args, cmd.ProcessState, out)
		}
	}
	want(0, "", "query", "--db", db, "CREATE TABLE t AS SELECT i FROM range(10) r(i); DELETE FROM t WHERE i = 9; CREATE VIEW v AS SELECT max(i) AS most FROM t")
	c := startCluster(t, 1)
	want(2, "needs --db", "import", "--etcd", c.etcd)
	want(1, "no database", "import", "--etcd", c.etcd, "--db", db+"s")
	want(1, "not the deep store", "import", "--etcd", c.etcd, "--db", db, "--deep-store", t.TempDir())
	want(0, "tables: 1 (rows: 9), views: 1", "import", "--etcd", c.etcd, "--db", db)
	c.wantRows("SELECT most FROM v", "[[8]]")
	want(0, "Already there: 2", "import", "--etcd", c.etcd, "--db", db)
}
