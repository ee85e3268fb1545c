// Package result carries a statement's outcome to its client, and writes it in
// the text formats.
//
// Rows are streamed: a failure can follow any number of them, and only a
// Result that ended without one was the whole answer. Encoders hold a bounded
// number of bytes, however many rows there are, and settle each column's type
// once for a batch.
package result

import (
	"context"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/types"
	"github.com/spillway-db/spillway/internal/vector"
)

// Source is where a result's rows come from.
type Source interface {
	// Next returns the next batch, lent until the next call, or nil after the last.
	Next(ctx context.Context) (*vector.Batch, error)

	// Close stops the work and returns once all that it held is released.
	Close()
}

// Stored is the Source of a query that was started for a cursor.
type Stored interface {
	Source

	// Await waits for the whole result, and returns its rows. Call it before any other method.
	Await(ctx context.Context) (rows int64, err error)

	// SeekRow makes Next go on from a row, counted from zero. Until then the result pins no memory.
	SeekRow(row int64)
}

// Interrupted is the failure of a query that had begun to give rows, and that may succeed if it starts over.
type Interrupted struct{ Cause error }

func (i Interrupted) Error() string { return i.Cause.Error() }
func (i Interrupted) Unwrap() error { return i.Cause }

// Clock is a statement's time limit, which stands still while its client is slow to take rows.
type Clock interface {
	Pause()
	Resume()
}

// Result is the outcome of one statement. Its one reader must read it to the
// end or Close it.
type Result struct {
	ID      uint64
	Broker  string        // The ID of the node that gave it, in a cluster.
	Columns []types.Field // Nil if the statement gives no table.
	Stats   *opstats.Node // Nil if nothing ran. Final once the result has ended.
	Tables  []string      // The tables and views that the statement named.
	Prose   bool          // The rows are lines for people to read, as a plan's are.

	Boundaries []TimeBoundary // Of the hybrid tables that it read.
	Freshness  Freshness      // Of the realtime tables that it read.

	ClientID string // The name that the client gave the statement, if any.

	// Affected is how many rows the statement wrote or changed. It is nil for other statements.
	Affected *int64

	// Warnings is what the user should know of a statement that succeeded. Final once the result has ended.
	Warnings []string

	Source    Source // Nil if there are no rows.
	Clock     Clock  // May be nil.
	RowsLimit int64  // If above zero, the statement fails past this many rows.
	Started   time.Time
	OnEnd     func() // May be nil.

	rows    int64
	err     error
	ended   bool
	elapsed time.Duration
}

// Next returns the next rows, lent until the next call. It returns nil once the
// result has ended, and Err then tells whether it was whole.
func (r *Result) Next(ctx context.Context) *vector.Batch {
	for !r.ended {
		b, err := r.read(ctx)
		switch {
		case b == nil || err != nil:
			r.End(err)
		case r.checkRows(r.rows+int64(b.Rows)) != nil:
			r.End(r.checkRows(r.rows + int64(b.Rows)))
		case b.Rows > 0:
			r.rows += int64(b.Rows)
			return b
		}
	}
	return nil
}

func (r *Result) checkRows(rows int64) error {
	if r.RowsLimit > 0 && rows > r.RowsLimit {
		return fault.New(fault.ResourceLimit, "the result has more than %d rows (numRowsProducedLimit)", r.RowsLimit)
	}
	return nil
}

func (r *Result) read(ctx context.Context) (_ *vector.Batch, err error) {
	defer Recover(&err)
	defer memory.Catch(&err)
	if r.Source == nil {
		return nil, nil
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return r.Source.Next(ctx)
}

// End ends the result, as a failure if err is not nil, and releases all that the
// statement holds. The first failure is the one that is kept.
func (r *Result) End(err error) {
	if r.err == nil {
		r.err = err
	}
	if r.ended {
		return
	}
	r.ended = true
	if r.Source != nil {
		r.Source.Close()
	}
	if r.OnEnd != nil {
		r.OnEnd()
	}
	r.elapsed = time.Since(r.Started)
}

// Close gives up any rows that are left. Calling it again is harmless.
func (r *Result) Close() { r.End(nil) }

// Ended reports whether the outcome is known.
func (r *Result) Ended() bool { return r.ended }

// Err returns the statement's failure, if it has had one.
func (r *Result) Err() error { return r.err }

// Rows returns the number of rows that Next has returned.
func (r *Result) Rows() int64 { return r.rows }

// Elapsed returns the time from the statement's start to the result's end.
func (r *Result) Elapsed() time.Duration { return r.elapsed }

// limits are the flags that say rows were left out, each with the option that asked for it.
var limits = []struct {
	flag   opstats.Key
	option string
}{
	{opstats.NumGroupsLimitReached, "numGroupsLimit"},
	{opstats.MaxRowsInJoinReached, "maxRowsInJoin"},
	{opstats.MaxRowsInWindowReached, "maxRowsInWindow"},
}

// LimitsReached names the options that made the statement leave rows out.
func (r *Result) LimitsReached() (options []string) {
	for _, limit := range limits {
		if r.Stats.Total(limit.flag) > 0 {
			options = append(options, limit.option)
		}
	}
	return options
}

// Remarks returns the warnings, and one more if a limit left rows out.
func (r *Result) Remarks() []string {
	reached := r.LimitsReached()
	if len(reached) == 0 {
		return r.Warnings
	}
	return append(slices.Clip(r.Warnings), "the result is partial, because of "+strings.Join(reached, " and "))
}

// SetText makes r a table of strings.
func (r *Result) SetText(names []string, rows [][]string) {
	columns := make([]types.Type, len(names))
	r.Columns = make([]types.Field, len(names))
	for i, name := range names {
		columns[i], r.Columns[i] = types.String, types.Field{Name: name, Type: types.String}
	}
	r.Source = &textSource{rows: rows, batch: vector.NewBatch(columns, nil)}
}

type textSource struct {
	rows  [][]string
	next  int
	batch *vector.Batch
}

func (s *textSource) Next(context.Context) (*vector.Batch, error) {
	if s.next >= len(s.rows) {
		return nil, nil
	}
	s.batch.Reset(min(len(s.rows)-s.next, vector.MaxRows))
	for i, row := range s.rows[s.next:][:s.batch.Rows] {
		for c, text := range row {
			s.batch.Cols[c].SetRaw(i, []byte(text))
		}
	}
	s.next += s.batch.Rows
	return s.batch, nil
}

func (s *textSource) Await(context.Context) (int64, error) { return int64(len(s.rows)), nil }
func (s *textSource) SeekRow(row int64)                    { s.next = int(row) }
func (*textSource) Close()                                 {}

// UniqueNames returns names with a number added to each that repeats an earlier one in any case.
func UniqueNames(names []string) []string {
	unique, repeats := make([]string, len(names)), map[string]int{}
	for i, name := range names {
		unique[i] = name
		for key := strings.ToLower(name); repeats[strings.ToLower(unique[i])] > 0; repeats[key]++ {
			unique[i] = name + "_" + strconv.Itoa(repeats[key])
		}
		repeats[strings.ToLower(unique[i])] = 1
	}
	return unique
}

// Recover, when deferred, stores in *err a panic below it, as an internal fault that says where it began.
func Recover(err *error) {
	cause := recover()
	if cause == nil {
		return
	}
	const shown = 6
	var places []string
	callers := make([]uintptr, 64)
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers)])
	for more := true; more && len(places) < shown; {
		var frame runtime.Frame
		if frame, more = frames.Next(); frame.Function == "runtime.gopanic" {
			places = places[:0] // What came before only passed the panic on.
		} else if !strings.HasPrefix(frame.Function, "runtime.") {
			places = append(places, fmt.Sprintf("%s/%s:%d", path.Base(path.Dir(frame.File)), path.Base(frame.File), frame.Line))
		}
	}
	*err = fault.New(fault.Internal, "internal error, please report it: %v (at %s)", cause, strings.Join(places, ", "))
}
