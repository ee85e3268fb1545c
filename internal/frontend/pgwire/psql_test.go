//go:build full

package pgwire_test

import (
	"os"
	osexec "os/exec"
	"strings"
	"testing"

	"github.com/spillway-db/spillway/internal/sqltest/remotetest"
)

func TestPsql(t *testing.T) {
	psql, err := osexec.LookPath("psql")
	if err != nil {
		t.Skip("psql is not installed; it is in Debian's postgresql-client")
	}
	s := start(t, remotetest.Options{Users: true, TLS: true})
	for _, tc := range []struct{ user, script, want string }{
		{"admin", `\dt`, "Schema|Name|Type|Owner\nmain|fruit|table|spillway\nmain|secret|table|spillway\n"},
		{"admin", `\dv c*`, "Schema|Name|Type|Owner\nmain|cheap|view|spillway\n"},
		{"admin", `\d`, "main|cheap|view|spillway\nmain|fruit|"},
		{"admin", `\d public.Fruit`, `Table "main.fruit"` + "\nColumn|Type|Collation|Nullable|Default\nid|integer||not null|\nname|text|||'none'\nprice|numeric(6,2)|||\n"},
		{"admin", `\d cheap`, `View "main.cheap"` + "\nColumn|Type|Collation|Nullable|Default\nname|text|||\n"},
		{"admin", `\df`, "query information_schema instead"},
		{"admin", "SELECT c.relname FROM pg_catalog.pg_class c WHERE c.relpages > 5;", "query information_schema instead"},
		{"admin", "SELECT * FROM fruit ORDER BY id;", "id|name|price\n1|apple|1.50\n2|pear|\n3|fig|12.25\n"},
		{"admin", "SELECT nam FROM fruit;", "LINE 1: SELECT nam FROM fruit;\n               ^\n"},
		{"reader", `\d`, "Owner\nmain|fruit|table|spillway\n(end)"},
		{"reader", `\d secret`, "Did not find any relation"},
	} {
		cmd := osexec.CommandContext(t.Context(), psql, "-XAw", "-P", "footer=off", "postgres://"+tc.user+":"+tc.user+"-pw@"+s.Address+"/spillway?sslmode=require&gssencmode=disable")
		cmd.Env, cmd.Stdin = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "LC_ALL=C"}, strings.NewReader(tc.script+"\n")
		output, err := cmd.CombinedOutput()
		if err != nil || !strings.Contains(string(output)+"(end)", tc.want) {
			t.Errorf("%s gave %v and\n%s\nwant\n%s", tc.script, err, output, tc.want)
		}
	}
}
