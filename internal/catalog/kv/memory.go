package kv

import (
	"slices"
	"strings"
	"sync"
)

// NewMemory returns a store that lasts as long as its process.
func NewMemory() Store { return &memoryStore{entries: map[string]Entry{}} }

type memoryStore struct {
	mu       sync.Mutex
	entries  map[string]Entry
	revision int64
}

func (s *memoryStore) List(prefix string) (found []Entry, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, entry := range s.entries {
		if strings.HasPrefix(key, prefix) {
			found = append(found, entry)
		}
	}
	slices.SortFunc(found, func(a, b Entry) int { return strings.Compare(a.Key, b.Key) })
	return found, nil
}

func (s *memoryStore) Swap(ops ...Op) (int64, error) {
	if err := checkLimits(ops); err != nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.ContainsFunc(ops, func(op Op) bool { return s.entries[op.Key].Revision != op.Revision }) {
		return 0, ErrConflict
	}
	s.revision++
	for _, op := range ops {
		if op.Delete {
			delete(s.entries, op.Key)
		} else if op.Value != nil {
			s.entries[op.Key] = Entry{op.Key, slices.Clone(op.Value), s.revision}
		}
	}
	return s.revision, nil
}

func (*memoryStore) Close() error { return nil }
