package spillway

import (
	"context"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/result/record"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/vector"
)

// Session runs statements, and keeps the options that SET changes. It costs little
// and needs no closing. It is for one goroutine at a time, and may run further
// statements while its results are open.
//
// # Arguments
//
// A statement's parameters are all ?, or all $1 and so on, or all $name with
// arguments made by [database/sql.Named]. Arguments are bound as typed values and
// never become SQL text:
//
//	nil, a nil pointer or slice   NULL
//	bool                          BOOLEAN
//	int8, int16, int32            INT, as are uint8 and uint16
//	int, int64, uint32            LONG
//	uint, uint64                  LONG, or DECIMAL(20,0) if too large for it
//	float32, float64              FLOAT, DOUBLE
//	string                        STRING, which converts as a literal does
//	[]byte                        BYTES
//	json.RawMessage               JSON
//	time.Time, time.Duration      TIMESTAMP, INTERVAL, in whole microseconds
//	other slices and arrays       ARRAY
//
// Pointers, named types and [database/sql/driver.Valuer] stand for their values.
type Session struct {
	engine  *Engine
	options session.Session
}

// NewSession returns a session with the default options.
func (e *Engine) NewSession() *Session { return &Session{engine: e} }

// Exec runs a statement to its end and drops any rows. It returns the number of
// rows that were inserted, updated, deleted or copied.
//
// Without arguments, the text may be several statements separated by semicolons.
// They run in order until one fails, each atomic by itself.
func (s *Session) Exec(ctx context.Context, text string, args ...any) (affected int64, err error) {
	pieces, bound, err := prepare(text, args, len(args) == 0)
	if err != nil {
		return 0, err
	}
	for _, piece := range pieces {
		running, err := s.engine.start(ctx, &s.options, piece, bound)
		if err != nil {
			return affected, err
		}
		for running.next(func(*vector.Batch) error { return nil }) {
		}
		if err := running.err(); err != nil {
			return affected, err
		}
		if count := running.result.Affected; count != nil {
			affected += *count
		}
	}
	return affected, nil
}

// Query starts one statement and returns its rows, which the caller must read to
// the end or release. Ending ctx fails the result and frees what it holds.
func (s *Session) Query(ctx context.Context, text string, args ...any) (*Result, error) {
	running, err := s.query(ctx, text, args)
	if err != nil {
		return nil, err
	}
	r := &Result{statement: running, schema: record.Schema(running.result.Columns)}
	r.references.Store(1)
	return r, nil
}

func (s *Session) query(ctx context.Context, text string, args []any) (*statement, error) {
	pieces, bound, err := prepare(text, args, false)
	if err != nil {
		return nil, err
	}
	return s.engine.start(ctx, &s.options, pieces[0], bound)
}

// prepare converts the arguments, and splits the text if it may be a script.
func prepare(text string, args []any, script bool) ([]sql.Piece, []sql.Argument, error) {
	if script {
		return sql.Split(text), nil, nil
	}
	bound := make([]sql.Argument, len(args))
	for i, arg := range args {
		var err error
		if bound[i], err = argumentOf(arg); err != nil {
			return nil, nil, publicError(fault.New(fault.Validation, "argument %d: %w", i+1, err), 0)
		}
	}
	return []sql.Piece{{Text: text}}, bound, nil
}

// Result streams a statement's rows, and is an [array.RecordReader]. A failure can
// follow any number of batches: the rows were the whole answer only if Next has
// returned false and Err is nil. It is for one goroutine at a time, apart from
// Retain and Release.
//
// SQL types become Arrow's as follows, and each column's metadata has its SQL type
// under the key "spillway.type":
//
//	BOOLEAN, INT, LONG, FLOAT, DOUBLE   bool, int32, int64, float32, float64
//	DECIMAL(p,s)                        decimal128(p,s)
//	STRING, JSON, BIG_DECIMAL           utf8
//	BYTES                               binary
//	DATE, TIME, TIMESTAMP               date32, time64[us], timestamp[us, UTC]
//	INTERVAL                            month_day_nano_interval
//	ARRAY, STRUCT, MAP                  list, struct, map
//	the type of a bare NULL             null
type Result struct {
	statement  *statement
	schema     *arrow.Schema
	batch      arrow.RecordBatch
	references atomic.Int64
}

var _ array.RecordReader = (*Result)(nil)

// Schema describes the columns. It has none if the statement gives no table.
func (r *Result) Schema() *arrow.Schema { return r.schema }

// Next moves to the next batch, which is never empty, and reports whether there is one.
func (r *Result) Next() bool {
	r.batch = nil
	return r.statement.next(func(b *vector.Batch) (err error) {
		r.batch, err = record.Copy(r.schema, b)
		return err
	})
}

// RecordBatch returns the current batch. It is a copy on the Go heap, so it stays
// good after Next, Release and the engine's Close, and need not be released.
func (r *Result) RecordBatch() arrow.RecordBatch { return r.batch }

// Record is RecordBatch under the older name that [array.RecordReader] requires.
//
// Deprecated: Use [Result.RecordBatch].
func (r *Result) Record() arrow.RecordBatch { return r.batch }

// Err returns the statement's failure, if it has had one.
func (r *Result) Err() error { return r.statement.err() }

// Retain makes the result outlast one more call of Release.
func (r *Result) Retain() { r.references.Add(1) }

// Release gives up the rows that are left, and returns once the statement's memory
// and files are free. Calling it again is harmless.
func (r *Result) Release() {
	if r.references.Add(-1) == 0 {
		r.statement.end(nil)
	}
}
