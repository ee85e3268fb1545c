package httpapi

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/result"
)

// cursor is a stored result.
type cursor struct {
	*result.Cursor
	user    string
	expires time.Time
	expiry  *time.Timer
	holders int // The store, and each request that is using it. The last closes it.
}

// cursorStore holds each user's cursors until they are deleted or expire.
type cursorStore struct {
	mu     sync.Mutex
	byID   map[uint64]*cursor
	places map[string]int // By user: those stored, and those being computed.
}

// claim takes one of a user's places, which add fills or unclaim gives back.
func (s *cursorStore) claim(user string, most int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.places[user] >= most {
		return fault.New(fault.ServerFull, "you have %d cursors already (spillway.cursors.max); delete those that you have read, with DELETE /responseStore/{requestId}", most)
	}
	s.places[user]++
	return nil
}

func (s *cursorStore) unclaim(user string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.places[user]--
}

// add stores a result, and returns it held.
func (s *cursorStore) add(user string, stored *result.Cursor, life time.Duration) *cursor {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &cursor{Cursor: stored, user: user, expires: time.Now().Add(life), holders: 2}
	c.expiry = time.AfterFunc(life, func() { s.remove(c) })
	s.byID[c.ID()] = c
	return c
}

// hold returns a user's cursor, which lasts until it is let go, or nil.
func (s *cursorStore) hold(user string, id uint64) *cursor {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.byID[id]
	if c == nil || c.user != user {
		return nil
	}
	c.holders++
	return c
}

func (s *cursorStore) letGo(c *cursor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.letGoLocked(c)
}

func (s *cursorStore) letGoLocked(c *cursor) {
	if c.holders--; c.holders == 0 {
		c.Close()
		s.places[c.user]--
	}
}

func (s *cursorStore) remove(c *cursor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byID[c.ID()] == c {
		delete(s.byID, c.ID())
		c.expiry.Stop()
		s.letGoLocked(c)
	}
}

// all returns every user's cursors, oldest first. Their rows may not be read, as they are not held.
func (s *cursorStore) all() []*cursor {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.byID), func(a, b *cursor) int { return cmp.Compare(a.ID(), b.ID()) })
}

func (s *cursorStore) of(user string) []*cursor {
	return slices.DeleteFunc(s.all(), func(c *cursor) bool { return c.user != user })
}
