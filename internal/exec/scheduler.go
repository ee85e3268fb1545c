package exec

import (
	"sync"
	"time"
)

const (
	// timeSlice is how long a worker keeps its token before it offers it to others.
	timeSlice = 2 * time.Millisecond

	// A query is young until it has had this many slices.
	youngSlices = 16

	// Of this many tokens in a row, one goes to an old query if any waits, so that none starves.
	oldsTurn = 4
)

// Scheduler bounds the workers that compute at once, over all of an engine's
// queries. Tokens go round in the order asked, but young queries mostly go first,
// so a short one overtakes any number of long ones.
type Scheduler struct {
	mu         sync.Mutex
	free       int
	young, old []chan struct{}
	handed     int
}

// NewScheduler returns a scheduler with a token for each thread.
func NewScheduler(threads int) *Scheduler { return &Scheduler{free: max(threads, 1)} }

func (s *Scheduler) acquire(young bool) {
	s.mu.Lock()
	if s.free > 0 {
		s.free--
		s.mu.Unlock()
		return
	}
	turn := make(chan struct{})
	if young {
		s.young = append(s.young, turn)
	} else {
		s.old = append(s.old, turn)
	}
	s.mu.Unlock()
	<-turn
}

func (s *Scheduler) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	line := &s.young
	if s.handed++; len(s.young) == 0 || len(s.old) > 0 && s.handed%oldsTurn == 0 {
		line = &s.old
	}
	if len(*line) == 0 {
		s.free++
		return
	}
	close((*line)[0])
	*line = (*line)[1:]
}

func (q *Query) acquire() { q.scheduler.acquire(q.slices.Load() < youngSlices) }
