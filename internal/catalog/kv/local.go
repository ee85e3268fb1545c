package kv

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"
)

// records is where a store of one process keeps its entries. One goroutine uses it at a time.
type records interface {
	get(key string) (Entry, error)
	list(prefix string) ([]Entry, error)
	write(ops []Op) (revision int64, err error)
	close() error
}

// maxBacklog is how many updates may await a watcher before it is sent a reset instead.
const maxBacklog = 1024

// local adds conditions, watches and leases to records. A lease ends with its process, so its keys stay in memory.
type local struct {
	mu       sync.Mutex
	records  records
	closed   chan struct{}
	watchers map[*watcher]bool

	leases    map[Lease]*lease
	lastLease Lease
	leased    map[string]leasedEntry
}

type lease struct {
	ttl   time.Duration
	ends  time.Time
	timer *time.Timer
}

type leasedEntry struct {
	Entry
	lease Lease
}

type watcher struct {
	prefix  string
	backlog []Update
	behind  bool
	wake    chan struct{}
}

func newLocal(r records) *local {
	return &local{records: r, closed: make(chan struct{}), watchers: map[*watcher]bool{}, leases: map[Lease]*lease{}, leased: map[string]leasedEntry{}}
}

func (s *local) Get(_ context.Context, key string) (Entry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.get(key)
}

func (s *local) get(key string) (Entry, error) {
	if e, ok := s.leased[key]; ok {
		return e.Entry, nil
	}
	return s.records.get(key)
}

func (s *local) List(prefix string) ([]Entry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.list(prefix)
}

func (s *local) list(prefix string) ([]Entry, error) {
	found, err := s.records.list(prefix)
	for key, e := range s.leased {
		if strings.HasPrefix(key, prefix) {
			found = append(found, e.Entry)
		}
	}
	slices.SortFunc(found, func(a, b Entry) int { return strings.Compare(a.Key, b.Key) })
	return found, err
}

func (s *local) Swap(ops ...Op) (int64, error) {
	if err := CheckLimits(ops); err != nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var writes []Op
	for _, op := range ops {
		switch now, err := s.get(op.Key); {
		case err != nil:
			return 0, err
		case !op.Holds(now.Revision):
			return 0, ErrConflict
		case op.Lease != 0 && s.leases[op.Lease] == nil:
			return 0, ErrLeaseGone
		case op.Delete && now.Revision != 0, !op.Delete && op.Value != nil:
			op.Value = slices.Clone(op.Value)
			writes = append(writes, op)
		}
	}
	return s.write(writes)
}

func (s *local) write(ops []Op) (int64, error) {
	lasting := slices.Clone(ops)
	for i, op := range ops {
		lasting[i].Delete = op.Delete || op.Lease != 0
	}
	revision, err := s.records.write(lasting)
	if err != nil {
		return 0, err
	}
	for _, op := range ops {
		if delete(s.leased, op.Key); op.Lease != 0 && !op.Delete {
			s.leased[op.Key] = leasedEntry{Entry{op.Key, op.Value, revision}, op.Lease}
		}
	}
	for w := range s.watchers {
		w.tell(ops, revision)
	}
	return revision, nil
}

func (w *watcher) tell(ops []Op, revision int64) {
	ops = slices.DeleteFunc(slices.Clone(ops), func(op Op) bool { return !strings.HasPrefix(op.Key, w.prefix) })
	if len(ops) == 0 || w.behind {
		return
	}
	if w.backlog = append(w.backlog, Outcome(ops, revision)); len(w.backlog) > maxBacklog {
		w.backlog, w.behind = nil, true
	}
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (s *local) Watch(ctx context.Context, prefix string, apply func(Update)) error {
	w := &watcher{prefix: prefix, behind: true, wake: make(chan struct{}, 1)}
	s.mu.Lock()
	s.watchers[w] = true
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.watchers, w)
	}()
	for {
		updates, err := s.take(w)
		if err != nil {
			return err
		}
		for _, u := range updates {
			apply(u)
		}
		select {
		case <-w.wake:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-s.closed:
			return ErrClosed
		}
	}
}

func (s *local) take(w *watcher) (updates []Update, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if updates, w.backlog = w.backlog, nil; !w.behind {
		return updates, nil
	}
	w.behind = false
	entries, err := s.list(w.prefix)
	return []Update{{Reset: true, Entries: entries}}, err
}

func (s *local) Grant(_ context.Context, ttl time.Duration) (Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastLease++
	id, l := s.lastLease, &lease{ttl: ttl, ends: time.Now().Add(ttl)}
	s.leases[id] = l
	l.timer = time.AfterFunc(ttl, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !time.Now().Before(l.ends) && s.end(id) != nil {
			l.timer.Reset(ttl)
		}
	})
	return id, nil
}

func (s *local) Renew(_ context.Context, id Lease) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.leases[id]
	if l == nil {
		return ErrLeaseGone
	}
	l.ends = time.Now().Add(l.ttl)
	l.timer.Reset(l.ttl)
	return nil
}

func (s *local) Revoke(_ context.Context, id Lease) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.end(id)
}

func (s *local) end(id Lease) error {
	l := s.leases[id]
	if l == nil {
		return nil
	}
	var ops []Op
	for key, e := range s.leased {
		if e.lease == id {
			ops = append(ops, Op{Key: key, Delete: true})
		}
	}
	if _, err := s.write(ops); err != nil {
		return err
	}
	l.timer.Stop()
	delete(s.leases, id)
	return nil
}

func (s *local) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.closed:
		return nil
	default:
	}
	close(s.closed)
	for _, l := range s.leases {
		l.timer.Stop()
	}
	clear(s.leases)
	return s.records.close()
}
