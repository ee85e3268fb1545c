package spillway

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"go.uber.org/goleak"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/scratch"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const endless = "SELECT i FROM range(1000000000000000) t(i)"

// open starts an engine with the least memory, which must leave nothing behind.
func open(t *testing.T, options Options) *Engine {
	t.Helper()
	options.Memory, options.Threads, options.SpillDir = config.LeastMemory, 2, t.TempDir()
	e, err := Open(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if used := e.inner.Governor.Used(); used != 0 || len(e.running) != 0 {
			t.Errorf("%d bytes and %d statements are left", used, len(e.running))
		}
		if err := e.Close(); err != nil {
			t.Error(err)
		}
		_ = filepath.WalkDir(options.SpillDir, func(path string, entry fs.DirEntry, _ error) error {
			if !entry.IsDir() {
				t.Errorf("%s is left", path)
			}
			return nil
		})
	})
	return e
}

func query(t *testing.T, s *Session, text string, args ...any) *Result {
	t.Helper()
	r, err := s.Query(t.Context(), text, args...)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return r
}

func codeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return 0
}

// sum reads a result whose first column is a LONG.
func sum(r *Result) (total int64, err error) {
	for r.Next() {
		for _, n := range r.RecordBatch().Column(0).(*array.Int64).Int64Values() {
			total += n
		}
	}
	return total, r.Err()
}

func TestEveryTypeAsArrow(t *testing.T) {
	s := open(t, Options{}).NewSession()
	for _, c := range []struct{ expr, arrowType, json string }{
		{"true", "bool", "true"},
		{"-7", "int32", "-7"},
		{"9007199254740993", "int64", "9007199254740993"},
		{"1.5::FLOAT", "float32", "1.5"},
		{"0.1::DOUBLE", "float64", "0.1"},
		{"-12.51", "decimal(4, 2)", `"-12.51"`},
		{"-1234567890123456789012345678901234567.8", "decimal(38, 1)", `"-1234567890123456789012345678901234567.8"`},
		{"'1e40'::BIG_DECIMAL", "utf8", `"1` + strings.Repeat("0", 40) + `"`},
		{"'a string that is not inline é'", "utf8", `"a string that is not inline é"`},
		{"x'00ff'", "binary", `"AP8="`},
		{"'[1]'::JSON", "utf8", `"[1]"`},
		{"DATE '1969-12-31'", "date32", `"1969-12-31"`},
		{"TIME '01:02:03.000004'", "time64[us]", `"01:02:03.000004"`},
		{"TIMESTAMP '2024-02-29 01:02:03.000004'", "timestamp[us, tz=UTC]", `"2024-02-29T01:02:03.000004Z"`},
		{"INTERVAL '1 month 2 days 3 seconds'", "month_day_nano_interval", `{"months":1,"days":2,"nanoseconds":3000000000}`},
		{"[[1], NULL, []]", "list<item: list<item: int32, nullable>, nullable>", "[[1],null,[]]"},
		{"{'a': 1, 'b': ['x']}", "struct<a: int32 nullable, b: list<item: utf8, nullable> nullable>", `{"a":1,"b":["x"]}`},
		{"MAP {'k': 1, 'n': NULL}", "map<utf8, int32, items_nullable>", `[{"key":"k","value":1},{"key":"n","value":null}]`},
		{"NULL", "null", "null"},
	} {
		r := query(t, s, "SELECT v, [v] FROM (SELECT CASE WHEN i <> 1 THEN "+c.expr+" END AS v FROM range(3) t(i))")
		if !r.Next() {
			t.Fatalf("%s: %v", c.expr, r.Err())
		}
		batch := r.RecordBatch()
		r.Release()
		want := []string{"[" + c.json + ",null," + c.json + "]", "[[" + c.json + "],[null],[" + c.json + "]]"}
		for i, column := range batch.Columns() {
			text, err := column.MarshalJSON()
			if got := strings.ReplaceAll(string(text), "\n", ""); got != want[i] || err != nil {
				t.Errorf("%s: got %s, %v; want %s", c.expr, got, err, want[i])
			}
		}
		if got := batch.Column(0).DataType().String(); got != c.arrowType {
			t.Errorf("%s: got the type %s, want %s", c.expr, got, c.arrowType)
		}
	}
	if _, err := sum(query(t, s, "SELECT INTERVAL '3000000 hours'")); codeOf(err) != CodeRuntime {
		t.Errorf("an interval past Arrow's range gave %v", err)
	}
}

func TestBatchesOutliveTheEngine(t *testing.T) {
	e := open(t, Options{})
	r := query(t, e.NewSession(), "SELECT nullif(i, 7), 'row number ' || lpad(i::STRING, 9, '0') FROM range(50000) t(i)")
	var batches []arrow.RecordBatch
	for r.Next() {
		batches = append(batches, r.RecordBatch())
	}
	if err := errors.Join(r.Err(), e.Close()); err != nil {
		t.Fatal(err)
	}
	var n int64
	for _, batch := range batches {
		numbers, texts := batch.Column(0).(*array.Int64), batch.Column(1).(*array.String)
		for row := range numbers.Len() {
			if numbers.IsNull(row) != (n == 7) || n != 7 && numbers.Value(row) != n || texts.Value(row) != fmt.Sprintf("row number %09d", n) {
				t.Fatalf("row %d has %s and %s", n, numbers.ValueStr(row), texts.Value(row))
			}
			n++
		}
	}
	if n != 50000 {
		t.Errorf("got %d rows", n)
	}
}

func TestScriptsAndSessions(t *testing.T) {
	e := open(t, Options{})
	s := e.NewSession()
	const script = "SET integerDivision = true; CREATE TABLE t (a LONG); INSERT INTO t VALUES (7), (9); SELECT b FROM t; DROP TABLE t"
	affected, err := s.Exec(t.Context(), script)
	if failure, ok := errors.AsType[*Error](err); !ok || failure.Offset != strings.Index(script, "b FROM") || affected != 2 {
		t.Errorf("got %d rows and %#v", affected, err)
	}
	for session, want := range map[*Session]int64{s: 70, e.NewSession(): 80} {
		if got, err := sum(query(t, session, "SELECT (a / 2 * 10)::LONG FROM t")); got != want || err != nil {
			t.Errorf("got %d, %v; want %d", got, err, want)
		}
	}
	if _, err := s.Query(t.Context(), "SELECT 1; DROP TABLE t"); codeOf(err) != CodeSyntax {
		t.Errorf("two statements gave %v", err)
	}
}

func TestDatabaseLasts(t *testing.T) {
	dir := t.TempDir()
	first := open(t, Options{Database: dir})
	if _, err := first.NewSession().Exec(t.Context(), "CREATE TABLE t AS FROM range(?)", 5); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(Options{Database: dir}); codeOf(err) == 0 {
		t.Errorf("a second engine on the database gave %v", err)
	}
	if err := first.Close(); err != nil {
		t.Fatal(err)
	}
	if got, err := sum(query(t, open(t, Options{Database: dir}).NewSession(), "FROM t")); got != 10 || err != nil {
		t.Errorf("got %d, %v", got, err)
	}
}

func TestCancellationFreesAResultThatNobodyReads(t *testing.T) {
	e, cause := open(t, Options{}), errors.New("the client left")
	ctx, cancel := context.WithCancelCause(t.Context())
	r, err := e.NewSession().Query(ctx, endless)
	if err != nil {
		t.Fatal(err)
	}
	cancel(cause)
	for r.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	if err := r.Err(); r.Next() || codeOf(err) != CodeCancelled || !errors.Is(err, context.Canceled) || !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}

	ctx, stop := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer stop()
	if _, err := e.NewSession().Exec(ctx, endless+" WHERE random() < 0"); codeOf(err) != CodeTimeout || !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestCloseStopsEverything(t *testing.T) {
	e := open(t, Options{})
	unread := query(t, e.NewSession(), endless)
	var work sync.WaitGroup
	for _, text := range []string{endless, "CREATE TABLE t AS " + endless, endless + " ORDER BY -i", endless} {
		work.Go(func() {
			if _, err := e.NewSession().Exec(t.Context(), text); codeOf(err) != CodeCancelled {
				t.Errorf("%s: got %v", text, err)
			}
		})
	}
	time.Sleep(50 * time.Millisecond)
	if err := e.Close(); err != nil {
		t.Error(err)
	}
	work.Wait()
	if _, err := e.NewSession().Exec(t.Context(), "SELECT 1"); unread.Next() || codeOf(unread.Err()) != CodeCancelled || codeOf(err) != CodeCancelled {
		t.Errorf("got %v and %v", unread.Err(), err)
	}
	unread.Release()
}

func TestOpenResultsDoNotBlockTheirReaders(t *testing.T) {
	const rows = 400_000
	e := open(t, Options{})
	var work sync.WaitGroup
	for range 4 {
		work.Go(func() {
			s := e.NewSession()
			var held []*Result
			for range 4 {
				r, err := s.Query(t.Context(), "FROM range(?)", rows)
				if err != nil {
					t.Error(err)
					break
				}
				held = append(held, r)
			}
			for _, r := range held {
				if got, err := sum(r); got != rows*(rows-1)/2 || err != nil {
					t.Errorf("got %d, %v", got, err)
				}
			}
		})
	}
	work.Wait()
}

func TestAHopelessWaitFails(t *testing.T) {
	s := open(t, Options{Settings: map[string]string{scratch.KeyEnabled: "false"}}).NewSession()
	for range 10 {
		r, err := s.Query(t.Context(), endless)
		if err != nil {
			if codeOf(err) != CodeResourceLimit {
				t.Errorf("got %v", err)
			}
			return
		}
		defer r.Release()
	}
	t.Error("ten endless results fitted the least memory")
}

func TestWarningsReachTheProgram(t *testing.T) {
	var warnings []string
	s := open(t, Options{Warn: func(message string) { warnings = append(warnings, message) }}).NewSession()
	_, err := s.Exec(t.Context(), "SET numGroupsLimit = 2; SELECT i, count(*) FROM range(100000) t(i) GROUP BY i")
	if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], "numGroupsLimit") {
		t.Errorf("got %q, %v", warnings, err)
	}
}

func TestTheRuntimeIsLeftAlone(t *testing.T) {
	limit, percent := debug.SetMemoryLimit(-1), debug.SetGCPercent(123)
	defer debug.SetGCPercent(percent)
	if _, err := open(t, Options{}).NewSession().Exec(t.Context(), "SELECT DISTINCT i FROM range(100000) t(i)"); err != nil {
		t.Fatal(err)
	}
	if debug.SetMemoryLimit(-1) != limit || debug.SetGCPercent(percent) != 123 {
		t.Error("an option of the runtime changed")
	}
}

func TestCodesAreTheEngines(t *testing.T) {
	for public, inner := range map[Code]fault.Code{
		CodeSyntax: fault.Syntax, CodeRuntime: fault.Runtime, CodeNoTable: fault.NoTable, CodeExecution: fault.Execution,
		CodeResourceLimit: fault.ResourceLimit, CodeTimeout: fault.Timeout, CodeInternal: fault.Internal, CodeCancelled: fault.Cancelled,
		CodeValidation: fault.Validation, CodeUnknownColumn: fault.UnknownColumn, CodeUnsupported: fault.Unsupported,
	} {
		if int(public) != int(inner) {
			t.Errorf("the code %d is %d inside", public, inner)
		}
	}
}
