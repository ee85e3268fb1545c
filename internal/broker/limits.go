package broker

import (
	"context"
	"strings"
	"time"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/sql"
)

// The heap that the syntax tree and plans take, for each byte of text.
const (
	heapPerCodeByte   = 50
	heapPerStringByte = 6
)

// planningBytes estimates the heap that a statement takes before it runs.
func planningBytes(text string) int64 {
	var bytes int64
	for rest := text; rest != ""; {
		code, after, _ := strings.Cut(rest, "'")
		literal, after, _ := strings.Cut(after, "'")
		bytes += int64(len(code)+2)*heapPerCodeByte + int64(len(literal))*heapPerStringByte
		rest = after
	}
	return bytes
}

// chargePlanning draws from the pool what a large statement takes beyond its part of the heap's allowance.
func (s *statement) chargePlanning() error {
	needed, free := planningBytes(s.text), s.cfg.HeapAllowance()/4
	if needed <= free || len(s.text) > sql.MaxStatementBytes { // The parser refuses those unread.
		return nil
	}
	if most := free + s.cfg.Pool()/2; needed > most {
		return fault.New(fault.ResourceLimit,
			"the statement is too large for the memory limit: its %s of text need about %s to plan, and %s can be spared; split it, or raise --memory",
			config.FormatSize(int64(len(s.text))), config.FormatSize(needed), config.FormatSize(most))
	}
	release, err := s.server.Reserve(s.ctx, needed-free)
	if err == nil {
		s.planBytes, s.donePlanning = needed-free, release
	}
	return err
}

// timeLimit ends a context once a statement has used its time. Only the result's reader calls its methods.
type timeLimit struct {
	timer    *time.Timer
	cancel   context.CancelCauseFunc
	deadline time.Time
	left     time.Duration // While paused.
}

func withTimeLimit(ctx context.Context, limit time.Duration, started time.Time) (context.Context, *timeLimit) {
	t := &timeLimit{deadline: started.Add(limit)}
	ctx, t.cancel = context.WithCancelCause(ctx)
	t.timer = time.AfterFunc(time.Until(t.deadline), func() {
		t.cancel(fault.New(fault.Timeout, "the query timed out after %d ms (timeoutMs)", limit.Milliseconds()))
	})
	return ctx, t
}

func (t *timeLimit) Pause() {
	if t.left = time.Until(t.deadline); t.left > 0 {
		t.timer.Stop()
	}
}

func (t *timeLimit) Resume() {
	if t.left > 0 && !t.deadline.IsZero() {
		t.deadline = time.Now().Add(t.left)
		t.timer.Reset(t.left)
	}
}

func (t *timeLimit) stop() {
	t.deadline = time.Time{}
	t.timer.Stop()
	t.cancel(nil)
}
