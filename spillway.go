// Package spillway embeds the Spillway SQL engine in a Go program.
//
// [Open] starts an [Engine]. Its sessions run statements and return rows as Arrow
// record batches. The package also registers a [database/sql] driver named
// "spillway"; see [Engine.Connector] for its data source names and types.
//
// The memory limit bounds what the engine holds, and work that needs more goes to
// disk. Batches and values that the program has been given are its own, and do not
// count. The package sets no option of the Go runtime and handles no signal.
package spillway

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/engine"
	"github.com/spillway-db/spillway/internal/fault"
)

// Options configures an engine. The zero value of each field is its default.
type Options struct {
	// Database is the directory of a database, which is created if absent. Without
	// one, tables last as long as the engine, and may still exceed memory.
	Database string

	// Memory is the limit in bytes, at least 96 million. The default is 70% of what
	// the machine or container has.
	Memory int64

	// Threads is how many goroutines compute at once. The default is GOMAXPROCS.
	Threads int

	// SpillDir is where work goes that does not fit in memory. The default is under
	// Database, or else under the user's cache directory.
	SpillDir string

	// Settings are the operator's settings, as the command's --set takes them.
	// The fields above override them.
	Settings map[string]string

	// Warn, if set, is told what is worth knowing and is no failure, such as the
	// rows that ignore_errors skipped. It may be called from any goroutine.
	Warn func(message string)

	_ struct{} // Fields may be added.
}

func (o *Options) config() (config.Config, error) {
	cfg := config.Default()
	cfg.Shared = true
	for _, key := range slices.Sorted(maps.Keys(o.Settings)) {
		if !config.IsSetting(key) {
			return cfg, fmt.Errorf("unknown setting %q%s", key, config.Suggest(key))
		}
		if err := cfg.Set(key, o.Settings[key]); err != nil {
			return cfg, err
		}
	}
	if o.Memory != 0 {
		cfg.Memory = o.Memory
	}
	if o.Threads != 0 {
		cfg.Threads = o.Threads
	}
	if o.SpillDir != "" {
		cfg.SpillDir = o.SpillDir
	}
	if o.Database != "" {
		cfg.UseDatabase(o.Database)
	}
	return cfg, cfg.Validate()
}

// Engine holds tables and views, and shares one memory limit among all of its
// queries. It is safe for concurrent use.
type Engine struct {
	inner *engine.Engine
	warn  func(string)

	mu       sync.Mutex
	closed   bool
	running  map[*statement]struct{}
	starting sync.WaitGroup
	close    func() error
}

// Open starts an engine, which the caller must close.
func Open(options Options) (*Engine, error) {
	cfg, err := options.config()
	if err != nil {
		return nil, publicError(fault.New(fault.Validation, "%w", err), 0)
	}
	inner, err := engine.New(cfg, engine.Hooks{Warn: options.Warn})
	if err != nil {
		return nil, publicError(err, 0)
	}
	e := &Engine{inner: inner, warn: options.Warn, running: map[*statement]struct{}{}}
	e.close = sync.OnceValue(e.stop)
	return e, nil
}

// Close stops every statement, which fails with [CodeCancelled], then frees the
// engine's memory and removes its temporary files. Calling it again is harmless.
func (e *Engine) Close() error { return e.close() }

var errClosed = fault.New(fault.Cancelled, "the engine is closed")

func (e *Engine) stop() error {
	e.mu.Lock()
	e.closed = true
	running := slices.Collect(maps.Keys(e.running))
	e.mu.Unlock()
	for _, s := range running {
		s.cancel(errClosed)
	}
	e.starting.Wait()
	for _, s := range running {
		s.end(errClosed)
	}
	return publicError(e.inner.Close(), 0)
}

// Code classifies an [Error]. The numbers are Apache Pinot's. More may be added.
type Code int

// The codes.
const (
	CodeSyntax        Code = 150 // The text is not SQL.
	CodeRuntime       Code = 160 // A value could not be computed: overflow, a failed cast.
	CodeNoTable       Code = 190 // No such table, view or file.
	CodeExecution     Code = 200 // Reading or writing failed.
	CodeResourceLimit Code = 245 // A limit on memory, disk, rows or groups was reached.
	CodeTimeout       Code = 250 // timeoutMs or the context's deadline passed.
	CodeInternal      Code = 450 // A fault in Spillway itself.
	CodeCancelled     Code = 503 // The context was cancelled, or the engine closed.
	CodeValidation    Code = 700 // Types, options, arguments or grouping are wrong.
	CodeUnknownColumn Code = 710 // No such column.
	CodeUnsupported   Code = 720 // Valid SQL that Spillway does not run.
)

// Error is the type of every error that this package makes. When a context ended
// the statement, [errors.Is] finds the context's error in it.
type Error struct {
	Code Code

	// Offset is the byte of the SQL text that is to blame, or -1.
	Offset int

	cause error
}

// Error returns the cause in words, which may change between versions.
func (e *Error) Error() string { return fmt.Sprint(e.cause) }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.cause }

// publicError converts the error of a statement that begins at offset in the caller's text.
func publicError(err error, offset int) error {
	if err == nil {
		return nil
	}
	public := &Error{Code: Code(fault.CodeOf(err)), Offset: fault.PosOf(err), cause: err}
	if public.Offset != fault.NoPos {
		public.Offset += offset
	}
	return public
}

// withContextError gives an error that a context's own cause made the code and the error of that context.
func withContextError(ctx context.Context, err error) error {
	if ctx.Err() == nil || errors.Is(err, ctx.Err()) || !errors.Is(err, context.Cause(ctx)) {
		return err
	}
	return fault.New(fault.CodeOf(ctx.Err()), "%w: %w", ctx.Err(), err)
}
