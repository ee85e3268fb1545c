package catalog_test

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/engine"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/sqltest"
)

const loaderVariable = "SPILLWAY_TEST_LOADER"

func TestMain(m *testing.M) {
	if first, dir, ok := strings.Cut(os.Getenv(loaderVariable), " "); ok {
		fmt.Fprintln(os.Stderr, runLoader(first, dir))
		os.Exit(1)
	}
	m.Run()
}

// runLoader prints a line when it starts, and one after each statement, until it is killed.
func runLoader(first, dir string) error {
	fmt.Println()
	cfg := config.Default()
	cfg.UseDatabase(dir)
	e, err := engine.New(cfg, engine.Hooks{})
	n, _ := strconv.Atoi(first)
	for ; err == nil; n++ {
		if err = e.Execute(context.Background(), new(session.Session), new(model).step(n)).Err(); err == nil {
			_, err = fmt.Println()
		}
	}
	return err
}

// model is what the statements so far leave: the values of table t, and of table u if there is one.
type model struct {
	created bool
	t       []int
	u       string
}

// step applies statement n, which always shows in String, and returns its text.
func (m *model) step(n int) string {
	switch {
	case n == 0:
		m.created = true
		return "CREATE TABLE t (v LONG, s STRING)"
	case n%16 == 5:
		for i, v := range m.t {
			if v%3 == 0 {
				m.t[i] += 3
			}
		}
		return "UPDATE t SET v = v + 3, s = 'value number ' || (v + 3) WHERE v % 3 = 0"
	case n%16 == 11:
		var kept []int
		for _, v := range m.t {
			if v%5 != n%5 {
				kept = append(kept, v)
			}
		}
		m.t = kept
		return fmt.Sprintf("DELETE FROM t WHERE v %% 5 = %d", n%5)
	case n%16 == 8:
		m.u = fmt.Sprintf("%d | 3000", n)
		return fmt.Sprintf("CREATE OR REPLACE TABLE u AS SELECT %d AS n FROM range(3000)", n)
	case n%32 == 15:
		m.u = ""
		return "DROP TABLE u"
	}
	for v := range 100 {
		m.t = append(m.t, n+v)
	}
	return fmt.Sprintf("INSERT INTO t SELECT i, 'value number ' || i FROM range(%d, %d) r(i)", n, n+100)
}

func (m *model) String() string {
	if !m.created {
		return ""
	}
	sum := 0
	for _, v := range m.t {
		sum += v
	}
	return fmt.Sprintf("%d | %d | %[1]d%[3]s", len(m.t), sum, m.u)
}

func stateOf(db *sqltest.DB) (state string) {
	queries := map[string]string{
		"t": "SELECT count(*), coalesce(sum(v), 0), count(*) FILTER (s = 'value number ' || v) FROM t",
		"u": "SELECT n, count(*) FROM u GROUP BY n",
	}
	for _, name := range db.Must("SHOW TABLES").Lines() {
		state += strings.Join(db.Must(queries[name]).Lines(), ";")
	}
	return state
}

// killLoader starts a loader at statement first, kills it at a random moment, and returns how many statements it acknowledged.
func killLoader(t *testing.T, dir string, first int) int {
	loader := exec.Command(os.Args[0])
	loader.Env, loader.Stderr = append(os.Environ(), fmt.Sprintf("%s=%d %s", loaderVariable, first, dir)), os.Stderr
	out, err := loader.StdoutPipe()
	check(t, err)
	check(t, loader.Start())
	lines, acknowledged := bufio.NewScanner(out), -1
	// Waiting for some statements first keeps the kills among them on a machine of any speed.
	for wanted := min(rand.IntN(5), first); acknowledged < wanted && lines.Scan(); {
		acknowledged++
	}
	time.Sleep(rand.N(15 * time.Millisecond))
	check(t, loader.Process.Kill())
	for lines.Scan() {
		acknowledged++
	}
	if err := loader.Wait(); loader.ProcessState.Exited() {
		t.Fatalf("the loader ended by itself: %v", err)
	}
	return acknowledged
}

func TestKilledLoaderLosesNothing(t *testing.T) {
	dir, next, hadStrays := t.TempDir(), 0, 0
	var m model
	for range 100 {
		for range killLoader(t, dir, next) {
			m.step(next)
			next++
		}
		before := len(contents(t, dir))
		visit(t, dir, func(db *sqltest.DB) {
			if len(contents(t, dir)) < before {
				hadStrays++
			}
			if got, acknowledged := stateOf(db), m.String(); got != acknowledged {
				statement := m.step(next)
				if next++; got != m.String() {
					t.Fatalf("the state is %q; it was %q before %s, and is %q after", got, acknowledged, statement, m.String())
				}
			}
			wantNoStrays(t, db, dir)
		})
	}
	t.Logf("%d statements; %d kills left files to sweep", next, hadStrays)
	if next < 100 || hadStrays < 10 {
		t.Error("the kills did not fall among the writes")
	}
}
