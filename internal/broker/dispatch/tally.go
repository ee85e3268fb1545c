package dispatch

import (
	"sync"
	"time"

	"github.com/spillway-db/spillway/internal/opstats"
	"github.com/spillway-db/spillway/internal/physical"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/rpc"
)

// tally keeps the statistics of the servers' stages equal to what the servers last said. It is safe for concurrent use.
type tally struct {
	root *opstats.Node

	mu      sync.Mutex
	stages  map[int]*stageTally
	owed    []int         // By server: final reports that may still come.
	settled chan struct{} // Closed once none may.
	left    int           // Servers that owe some.
	closed  bool
}

type stageTally struct {
	*physical.Stage
	latest [][]rpc.Counters // By server.
	final  []bool
}

func newTally(staged *physical.Staged, servers int, streamed bool) *tally {
	t := &tally{root: staged.Plan.Stats, stages: map[int]*stageTally{}, owed: make([]int, servers), settled: make(chan struct{}), left: servers}
	for _, stage := range staged.Stages[:len(staged.Stages)-1] {
		workers, responded, fanOut := int64(1), int64(1), int64(1)
		if stage.OnServers {
			workers, responded = int64(servers), 0
			t.stages[stage.ID] = &stageTally{Stage: stage, latest: make([][]rpc.Counters, servers), final: make([]bool, servers)}
			t.stages[stage.ID].merge()
		}
		if stage.Route == plan.Hash || stage.Route == plan.Broadcast {
			fanOut = int64(servers)
		}
		send := stage.Operators[0]
		send.Set(opstats.Parallelism, workers)
		send.Set(opstats.FanOut, fanOut)
		send.Set(opstats.Responded, responded)
		send.Set(opstats.MergeFailed, 0)
		if send.Set(opstats.Streamed, 0); streamed {
			send.Set(opstats.Streamed, 1)
		}
	}
	for server := range t.owed {
		t.owed[server] = len(t.stages)
	}
	t.root.Set(opstats.ServersQueried, int64(servers))
	t.root.Set(opstats.ServersResponded, 0)
	return t
}

func (t *tally) add(r rpc.Report) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.stages[r.Stage]
	if t.closed || s == nil || s.final[r.Server] {
		return
	}
	counters, err := r.Counters(s.Stage)
	if counters != nil {
		s.latest[r.Server] = counters
		s.merge()
	}
	if !r.Final {
		return
	}
	if s.final[r.Server] = true; err == nil {
		s.Operators[0].Add(opstats.Responded, 1)
	} else {
		s.Operators[0].Add(opstats.MergeFailed, 1)
	}
	if t.owed[r.Server] == 1 {
		t.root.Add(opstats.ServersResponded, 1)
	}
	t.owe(r.Server, t.owed[r.Server]-1)
}

func (s *stageTally) merge() {
	for place, operator := range s.Operators {
		for key := range opstats.NumKeys {
			how, total := key.Merging(), int64(0)
			if how == opstats.Unmerged {
				continue
			}
			for _, counters := range s.latest {
				if counters != nil && how == opstats.Summed {
					total += counters[place][key]
				} else if counters != nil {
					total = max(total, counters[place][key])
				}
			}
			operator.Set(key, total)
		}
	}
}

func (t *tally) owe(server, reports int) {
	if t.owed[server] > 0 && reports == 0 {
		if t.left--; t.left == 0 {
			close(t.settled)
		}
	}
	t.owed[server] = max(reports, 0)
}

// leave stops waiting for a server.
func (t *tally) leave(server int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.owe(server, 0)
}

// await waits at most that long for every server to report or leave.
func (t *tally) await(most time.Duration) {
	timer := time.NewTimer(most)
	defer timer.Stop()
	select {
	case <-t.settled:
	case <-timer.C:
	}
}

// close makes the statistics final.
func (t *tally) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
}
