package main

import (
	"bytes"
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/spillway-db/spillway/internal/querygen"
)

// TestMain lets the test binary serve as the launcher and the peer.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && commands[os.Args[1]] != nil {
		main()
		return
	}
	m.Run()
}

func testDriver(t *testing.T) driver {
	t.Helper()
	d := driver{threads: 2, memory: "1GB", timeout: time.Minute}
	if err := d.open(t.TempDir()); err != nil {
		t.Fatal(err)
	}
	return d
}

// fakeEngine returns a program that ignores its arguments.
func fakeEngine(t *testing.T, script string) string {
	t.Helper()
	return writeFile(t, "#!/bin/sh\n"+script+"\n")
}

func TestPeakRSSIsNotTheHarnesss(t *testing.T) {
	ballast := bytes.Repeat([]byte{1}, 300e6)
	d := testDriver(t)
	e, err := d.execute(t.Context(), fakeEngine(t, "true"), nil)
	if err != nil || e.peakRSS < 1e5 || e.peakRSS > 150e6 {
		t.Errorf("got a peak of %d bytes, %v", e.peakRSS, err)
	}
	runtime.KeepAlive(ballast)
}

func TestLimitsReachTheEngine(t *testing.T) {
	d := testDriver(t)
	d.openFiles = 77
	e, err := d.execute(t.Context(), fakeEngine(t, "ulimit -Hn"), nil)
	if output, _ := os.ReadFile(e.output); err != nil || string(output) != "77\n" {
		t.Errorf("got a limit of %q, %v", output, err)
	}
	d.timeout = 300 * time.Millisecond
	if _, err := d.execute(t.Context(), fakeEngine(t, "exec sleep 600"), nil); err == nil || !strings.Contains(err.Error(), "timed out") {
		t.Errorf("got %v, want a time-out", err)
	}
}

func TestMeasureChecksTheAnswerAndTakesTheMedian(t *testing.T) {
	r := runner{driver: testDriver(t), runs: 3}
	r.oracle = &oracle{dir: r.work, work: r.work}
	q := query{sql: "SELECT 42"}
	want, err := r.oracle.answer(t.Context(), q)
	if err != nil {
		t.Fatal(err)
	}
	engine := func(value string) string {
		return fakeEngine(t, `case "$*" in *"--format csv"*) printf 'n\n`+value+`\n'; echo "Time: 1.0 ms" >&2;;
			*) printf 'Time: %s ms\n' 900.0 30.0 10.0 20.0 >&2;; esac`)
	}
	r.spillway = engine("42")
	if m := r.measureSpillway(t.Context(), q, want); m.failure != nil || m.ms != 20 {
		t.Errorf("got %+v, want 20 ms", m)
	}
	r.spillway = engine("43")
	if m := r.measureSpillway(t.Context(), q, want); !errors.Is(m.failure, errWrongAnswer) || m.ms != 0 {
		t.Errorf("got %+v, want a wrong answer", m)
	}
	for _, r.runs = range []int{0, 1} {
		if m := r.measurePeer(t.Context(), q, want); m.failure != nil || m.ms == 0 {
			t.Errorf("the peer gave %+v", m)
		}
	}
}

func TestReportFailsOnlyForSpillway(t *testing.T) {
	fine, failed := measurement{ms: 10, peakRSS: 100}, measurement{failure: errors.New("out of memory")}
	for _, c := range []struct {
		own, peer measurement
		passes    bool
		shows     string
	}{
		{fine, measurement{ms: 40, peakRSS: 500}, true, "**0.25**"},
		{fine, failed, true, "q, DuckDB: out of memory"},
		{failed, fine, false, "q, Spillway: out of memory"},
		{measurement{ms: 10, peakRSS: 101}, fine, false, "passes the limit"},
	} {
		var out strings.Builder
		r := report{out: &out, limit: 100}
		r.add("q", c.own, c.peer)
		if err := r.end(); (err == nil) != c.passes || !strings.Contains(out.String(), c.shows) {
			t.Errorf("got %v and\n%swant %q", err, out.String(), c.shows)
		}
	}
}

func TestDuckDBAgreesWithItselfOnGeneratedQueries(t *testing.T) {
	for _, options := range []querygen.Options{{}, {All: true}} {
		var out strings.Builder
		f := fuzzer{driver: driver{threads: 2}, options: options, out: &out, show: 1, tallies: []*tally{{variant: selfVariant}}}
		if err := f.run(t.Context(), 1, 150); err != nil {
			t.Errorf("%v\n%s", err, out.String())
		}
	}
}

func TestFuzzCountsWrongAnswersErrorsAndCrashes(t *testing.T) {
	const one = `{"resultTable": {"dataSchema": {"columnDataTypes": ["INT"]}, "rows": [[1]]}, "stageStats": {"spillCount": 1}}`
	var out strings.Builder
	outcome := &tally{variant: spillwayVariants[0]}
	f := fuzzer{driver: testDriver(t), out: &out, show: 9, tallies: []*tally{outcome}}
	// Every process answers three statements and dies.
	f.spillway = fakeEngine(t, `echo '`+one+`'; echo '`+one+`'; echo '{"exceptions": [{"message": "no"}]}'; exit 2`)
	var batch []querygen.Query
	for _, sql := range []string{"1", "2", "1", "'crash'", "1", "1", "error('both')"} {
		batch = append(batch, querygen.Query{SQL: "SELECT " + sql})
	}
	if err := f.round(t.Context(), nil, batch); err != nil {
		t.Fatal(err)
	}
	if outcome.agreed.Queries != 3 || outcome.agreed.Spilled != 3 || outcome.different != 1 || outcome.failed != 2 || f.rejected != 1 {
		t.Errorf("got %+v and %d rejected", *outcome, f.rejected)
	}
	if err := f.summarize(len(batch)); err == nil || !strings.Contains(out.String(), "\nSELECT 'crash';\n") {
		t.Errorf("got %v and\n%s", err, out.String())
	}
}

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{"128MB": 128e6, "1.5GiB": 3 << 29, "": 0, "-1MB": 0, "0": 0, "12XB": 0} {
		if got, err := parseSize(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%q: got %d, %v", text, got, err)
		}
	}
}
