package kv

import "strings"

// NewMemory returns a store that lasts as long as its process.
func NewMemory() Store { return newLocal(&memoryRecords{entries: map[string]Entry{}}) }

type memoryRecords struct {
	entries  map[string]Entry
	revision int64
}

func (s *memoryRecords) get(key string) (Entry, error) {
	entry := s.entries[key]
	entry.Key = key
	return entry, nil
}

func (s *memoryRecords) list(prefix string) (found []Entry, _ error) {
	for key, entry := range s.entries {
		if strings.HasPrefix(key, prefix) {
			found = append(found, entry)
		}
	}
	return found, nil
}

func (s *memoryRecords) write(ops []Op) (int64, error) {
	s.revision++
	done := Outcome(ops, s.revision)
	for _, key := range done.Deleted {
		delete(s.entries, key)
	}
	for _, entry := range done.Entries {
		s.entries[entry.Key] = entry
	}
	return s.revision, nil
}

func (*memoryRecords) close() error { return nil }
