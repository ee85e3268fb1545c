package opstats

import (
	"context"
	"sync/atomic"
)

// Progress is what can be seen of a statement while it runs.
type Progress struct {
	Stats *Node // Its counters move. Its shape and its text must not, once it is shown.
	Rows  int64 // An estimate of how many its scans will read.
}

// Watch is where whoever runs a statement shows it to whoever started it. It is
// safe for concurrent use, and a nil one takes everything and does nothing.
type Watch struct {
	progress atomic.Pointer[Progress]
	waits    atomic.Int32
}

type watchKey struct{}

// WithWatch returns a context under which a statement shows itself in w.
func WithWatch(ctx context.Context, w *Watch) context.Context {
	return context.WithValue(ctx, watchKey{}, w)
}

// WatchOf returns the context's watch, or nil.
func WatchOf(ctx context.Context) *Watch {
	w, _ := ctx.Value(watchKey{}).(*Watch)
	return w
}

// Show replaces what was shown.
func (w *Watch) Show(p Progress) {
	if w != nil {
		w.progress.Store(&p)
	}
}

// Progress returns what was shown last. It has no statistics until something has started.
func (w *Watch) Progress() Progress {
	if w != nil {
		if p := w.progress.Load(); p != nil {
			return *p
		}
	}
	return Progress{}
}

// Queue marks the statement as waiting for memory, until admitted is called.
func (w *Watch) Queue() (admitted func()) {
	if w == nil {
		return func() {}
	}
	w.waits.Add(1)
	return func() { w.waits.Add(-1) }
}

// Queued reports whether the statement is waiting for memory.
func (w *Watch) Queued() bool { return w != nil && w.waits.Load() > 0 }
