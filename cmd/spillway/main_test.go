package main

import (
	"errors"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/spillway-db/spillway/internal/fault"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"spillway": main}) }

func TestCommandLine(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits runs a command, and checks that its status is the first argument.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want the status %s", err, args[0])
	}
}

func TestScriptIsSplitAlikeHoweverItArrives(t *testing.T) {
	const text = "\uFEFFSELECT 'a;b' ; ;/* ; */ SELECT \"é;\" -- ;\n, 2;\n\nSELECT $$;$$; SELECT é, here"
	want := []string{"SELECT 'a;b'", "SELECT \"é;\" -- ;\n, 2", "SELECT $$;$$", "SELECT é, here"}
	for _, wrap := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
		s := newScript(wrap(strings.NewReader(text)), 100)
		var got []string
		var described string
		for s.scan() {
			got, described = append(got, s.text()), s.describe(fault.At(len("SELECT é, "), fault.Syntax, "bad"))
		}
		if !slices.Equal(got, want) || s.err != nil || !strings.Contains(described, "line 4, column 25:\n  SELECT $$;$$; SELECT é, here\n") {
			t.Errorf("got %q, %v and %s", got, s.err, described)
		}
	}
}

func TestScriptMayBeLongerThanItsLimitButNoStatement(t *testing.T) {
	s := newScript(strings.NewReader(strings.Repeat("SELECT 1;\n", 50_000)+"SELECT '"+strings.Repeat(";", 300_000)+"'"), 100_000)
	count := 0
	for s.scan() {
		count++
	}
	if count != 50_000 || fault.CodeOf(s.err) != fault.ResourceLimit || !strings.Contains(s.err.Error(), "line 50000 ") {
		t.Errorf("got %d statements and %v", count, s.err)
	}
}
