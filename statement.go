package spillway

import (
	"context"
	"sync"

	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/sql"
	"github.com/spillway-db/spillway/internal/vector"
)

// statement is one execution. Its context, or the engine's Close, may end it from
// another goroutine, so batches are only touched under its lock.
type statement struct {
	engine *Engine
	offset int // Of its text within the caller's.
	caller context.Context
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu       sync.Mutex
	result   *result.Result
	unwatch  func() bool
	paused   bool
	released bool
}

// start returns a statement that the caller must end, or the error with which it failed to start.
func (e *Engine) start(ctx context.Context, sess *session.Session, piece sql.Piece, args []sql.Argument) (*statement, error) {
	s := &statement{engine: e, offset: piece.Offset, caller: ctx}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	e.mu.Lock()
	if e.closed {
		e.mu.Unlock()
		s.cancel(nil)
		return nil, publicError(errClosed, 0)
	}
	e.running[s] = struct{}{}
	e.starting.Add(1)
	e.mu.Unlock()

	r := e.inner.Execute(s.ctx, sess, piece.Text, args...)
	failure := r.Err()
	s.mu.Lock()
	s.result = r
	s.unwatch = context.AfterFunc(s.ctx, func() { s.end(context.Cause(s.ctx)) })
	s.pause(true)
	done := r.Source == nil
	if done {
		s.release(nil) // It is done, and a late cancellation must not call a committed write failed.
	}
	s.mu.Unlock()
	e.starting.Done()
	if failure != nil {
		s.end(nil)
		return nil, s.err()
	}
	if done {
		s.warn()
	}
	return s, nil
}

// next lends visit the next batch, and reports whether there was one and visit succeeded.
func (s *statement) next(visit func(*vector.Batch) error) bool {
	s.mu.Lock()
	if s.released {
		s.mu.Unlock()
		return false
	}
	s.pause(false)
	b := s.result.Next(s.ctx)
	var err error
	if b != nil {
		err = guarded(visit, b)
	}
	if b != nil && err == nil {
		s.pause(true)
		s.mu.Unlock()
		return true
	}
	s.release(err)
	s.mu.Unlock()
	s.warn()
	return false
}

func guarded(visit func(*vector.Batch) error, b *vector.Batch) (err error) {
	defer result.Recover(&err)
	defer memory.Catch(&err)
	return visit(b)
}

// pause stops or restarts timeoutMs, which does not count the program's own time.
func (s *statement) pause(paused bool) {
	switch clock := s.result.Clock; {
	case clock == nil || paused == s.paused:
	case paused:
		clock.Pause()
	default:
		clock.Resume()
	}
	s.paused = paused
}

// end gives up the rows that are left, as a failure if cause is not nil. After the first time it does nothing.
func (s *statement) end(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.release(cause)
}

func (s *statement) release(cause error) {
	if s.released {
		return
	}
	s.released = true
	s.unwatch()
	s.result.End(cause)
	s.cancel(nil)
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
	delete(s.engine.running, s)
}

// warn passes on the warnings of a statement that has been released.
func (s *statement) warn() {
	if s.engine.warn == nil {
		return
	}
	for _, warning := range s.result.Remarks() {
		s.engine.warn(warning)
	}
}

func (s *statement) err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.result.Err() == nil {
		return nil
	}
	return publicError(withContextError(s.caller, s.result.Err()), s.offset)
}
