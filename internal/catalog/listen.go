package catalog

import (
	"log/slog"
	"maps"
	"slices"
	"sync"
)

type listener struct {
	pending map[string]bool // The keys that have changed since it last looked. Guarded by the catalog's mu.
	wake    chan struct{}

	tell func(old, now *Relation)
	seen map[string]*Relation
}

// Listen calls tell, on a goroutine of its own, with each table and view that exists (old
// is nil), and then with each new version and each removal (now is nil). Two that are not nil
// are versions of one table; a replacement is a removal and then an addition.
//
// A slow listener holds up nothing, and skips to the latest version. The files of a version
// last only while a snapshot has it. A panic in tell is logged. stop waits for tell to return.
func (c *Catalog) Listen(tell func(old, now *Relation)) (stop func()) {
	l := &listener{pending: map[string]bool{}, wake: make(chan struct{}, 1), tell: tell, seen: map[string]*Relation{}}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listeners[l] = true
	for key := range c.relations {
		l.note(key)
	}
	var running sync.WaitGroup
	running.Go(func() {
		for range l.wake {
			for _, key := range c.takePending(l) {
				c.mu.Lock()
				now, listening := c.relations[key], c.listeners[l]
				c.mu.Unlock()
				if !listening {
					return
				}
				l.deliver(key, now)
			}
		}
	})
	return sync.OnceFunc(func() {
		c.mu.Lock()
		delete(c.listeners, l)
		c.mu.Unlock()
		close(l.wake)
		running.Wait()
	})
}

func (l *listener) note(key string) {
	l.pending[key] = true
	signal(l.wake)
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

func (c *Catalog) takePending(l *listener) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	keys := slices.Sorted(maps.Keys(l.pending))
	clear(l.pending)
	return keys
}

func (l *listener) deliver(key string, now *Relation) {
	old := l.seen[key]
	if l.seen[key] = now; now == nil {
		delete(l.seen, key)
	}
	if old != now && old != nil && !old.SameTable(now) {
		l.call(key, old, nil)
		old = nil
	}
	if old != now {
		l.call(key, old, now)
	}
}

func (l *listener) call(key string, old, now *Relation) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("a listener of the catalog failed", "table", key, "panic", cause)
		}
	}()
	l.tell(old, now)
}
