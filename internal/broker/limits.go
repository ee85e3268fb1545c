package broker

import (
	"context"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/sql"
)

// planningBytes estimates the heap that a statement's syntax tree and plans take. Most goes to each name and literal.
func planningBytes(text string) int64 {
	const perByte, perSymbol, perWord = 6, 30, 250
	bytes := int64(len(text)) * perByte
	for i := 0; i < len(text); i++ {
		switch c, quoted := text[i], quotedLength(text[i:]); {
		case quoted > 0:
			bytes += perWord
			i += quoted - 1
		case inWord(c) && (i == 0 || !inWord(text[i-1])):
			bytes += perWord
		case !inWord(c) && c > ' ':
			bytes += perSymbol
		}
	}
	return bytes
}

// quotedLength returns the length of the string, quoted name or comment that text begins with, if it does.
func quotedLength(text string) int {
	for _, marks := range [][2]string{{"'", "'"}, {`"`, `"`}, {"--", "\n"}, {"/*", "*/"}} {
		if rest, ok := strings.CutPrefix(text, marks[0]); ok {
			_, after, _ := strings.Cut(rest, marks[1])
			return len(text) - len(after)
		}
	}
	return 0
}

func inWord(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c >= utf8.RuneSelf
}

// chargePlanning draws from the pool what a large statement takes beyond its part of the heap's allowance.
func (s *statement) chargePlanning() error {
	needed, free := planningBytes(s.text), s.cfg.HeapAllowance()/4
	if s.session.Protocol != "" {
		free = 128 << 10 // Every connection may have a statement.
	}
	if needed <= free || len(s.text) > sql.MaxStatementBytes { // The parser refuses those unread.
		return nil
	}
	if most := free + s.cfg.Pool()/2; needed > most {
		return fault.New(fault.ResourceLimit,
			"the statement is too large for the memory limit: its %s of text need about %s to plan, and %s can be spared; split it, or raise --memory",
			config.FormatSize(int64(len(s.text))), config.FormatSize(needed), config.FormatSize(most))
	}
	return s.reservePlan(needed - free)
}

// reservePlan leaves half of the pool to others, because a statement that holds its charge may wait for more to open files.
func (s *statement) reservePlan(bytes int64) error {
	ctx := s.ctx
	if timeout := s.session.Options().Timeout; timeout > 0 {
		var limit *timeLimit
		ctx, limit = withTimeLimit(ctx, timeout, s.result.Started)
		defer limit.stop()
	}
	if s.planning.Acquire(ctx, bytes) != nil {
		return context.Cause(ctx)
	}
	release, err := s.server.Reserve(ctx, bytes)
	if err != nil {
		s.planning.Release(bytes)
		return err
	}
	s.planBytes, s.donePlanning = bytes, sync.OnceFunc(func() {
		release()
		s.planning.Release(bytes)
	})
	return nil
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
