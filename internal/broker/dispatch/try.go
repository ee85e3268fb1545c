package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/physical"
	"github.com/spillway-db/spillway/internal/rpc"
)

const (
	// statsAfterFailure is how long a failed query that has no deadline waits for statistics.
	statsAfterFailure = time.Second

	mostHeartbeat = 250 * time.Millisecond
)

var errEnough = fault.New(fault.Cancelled, "the query has all the rows that it needs")

// try is one run of a query on one set of servers.
type try struct {
	*query
	streamed   bool
	patience   time.Duration
	mayRetry   func(error) bool
	onAccepted func()

	peers []rpc.Peer
	local *physical.Run
	tally *tally
	quiet []atomic.Int64 // By server: the heartbeats since it was last heard.
	gone  []atomic.Bool

	accept []func() // By server: says that the broker's stages need not wait for it.

	// Ending ctx stops the broker's stages and cancels the servers'. Their streams last until the try is over.
	ctx  context.Context
	stop context.CancelCauseFunc
}

// run returns the try's failure, and whether to try again.
func (t *try) run(ctx context.Context, scheduler *exec.Scheduler, grant *memory.Grant, last exec.Step) (again bool, err error) {
	servers, tables, err := t.route()
	if err != nil {
		return t.mayRetry(err), err
	}
	if t.local, err = t.staged.Open(scheduler, grant, len(servers), len(servers)); err != nil {
		return false, err
	}
	defer t.local.Close()
	t.quiet, t.gone = make([]atomic.Int64, len(servers)), make([]atomic.Bool, len(servers))
	t.peers, t.tally = append(servers, t.Self), newTally(t.staged, len(servers), t.streamed)
	defer t.tally.close()
	accepted := make(chan struct{}, len(servers))
	for range servers {
		t.accept = append(t.accept, sync.OnceFunc(func() { accepted <- struct{}{} }))
	}

	var working sync.WaitGroup
	defer working.Wait()
	streams, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	t.ctx, t.stop = context.WithCancelCause(ctx)
	id := rand.Uint64()
	circuit := t.Endpoint.Connect(t.ctx, t.stop, id, t.peers, t.local, rpc.Listener{Context: streams, Heard: t.heard, Ended: func(server int) {
		if !t.streamed {
			t.leave(server, nil)
		}
	}})
	defer func() {
		hangUp()
		t.stop(errEnough)
		circuit.Abandon()
	}()

	for i := range servers {
		working.Go(func() {
			t.submit(streams, rpc.Submission{ID: id, Tables: tables[i], Server: i, Accepted: func() { t.quiet[i].Store(0); t.accept[i]() }})
		})
	}
	working.Go(func() { t.watch(streams) })

	if err = t.runLocal(accepted, circuit, last); err == nil {
		if !t.local.Inbox.Complete() {
			t.stop(errEnough)
		}
		t.tally.await(t.within(t.Config.StatsDrain))
		return false, nil
	}
	t.stop(err)
	if err = context.Cause(t.ctx); t.mayRetry(err) {
		return true, err
	}
	wait := statsAfterFailure
	if !t.deadline.IsZero() {
		wait = max(time.Until(t.deadline), t.Config.StatsDrain)
	}
	t.tally.await(wait)
	return false, err
}

// within returns d, or the time until the deadline if that is less.
func (t *try) within(d time.Duration) time.Duration {
	if t.deadline.IsZero() {
		return d
	}
	return min(d, time.Until(t.deadline))
}

func (t *try) heartbeat() time.Duration { return min(t.Config.Silence/8, mostHeartbeat) }

func (t *try) submit(streams context.Context, s rpc.Submission) {
	s.Plan, s.Peers, s.Streamed, s.Patience, s.Heartbeat = t.encoded, t.peers, t.streamed, t.patience, t.heartbeat()
	s.Heard = func(reports []rpc.Report) { t.heard(s.Server, reports) }
	err := t.Endpoint.Submit(streams, t.ctx, s)
	if err != nil || t.streamed {
		t.leave(s.Server, err)
	}
}

// leave notes that a server will say no more. Once the broker has every row, no reason for that matters.
func (t *try) leave(server int, why error) {
	if t.local.Inbox.Complete() {
		t.accept[server]() // Its rows may have outrun an acknowledgement that is now lost.
	} else if why != nil {
		t.stop(why)
	}
	t.gone[server].Store(true)
	t.tally.leave(server)
}

func (t *try) heard(server int, reports []rpc.Report) {
	t.quiet[server].Store(0)
	for _, report := range reports {
		if report.Err != nil && !t.local.Inbox.Complete() {
			t.stop(report.Err)
		}
		t.tally.add(report)
	}
}

// watch gives up on a server that has gone quiet. It counts heartbeats rather than
// time, so that a broker that was itself held up blames nobody.
func (t *try) watch(streams context.Context) {
	ticker := time.NewTicker(t.heartbeat())
	defer ticker.Stop()
	most := int64(t.Config.Silence / t.heartbeat())
	for i := range t.quiet {
		t.quiet[i].Add(-int64(t.patience / t.heartbeat()))
	}
	for {
		select {
		case <-streams.Done():
			return
		case <-ticker.C:
		}
		for i := range t.quiet {
			if t.quiet[i].Add(1) > most && !t.gone[i].Load() {
				t.leave(i, rpc.Lost(t.peers[i], fmt.Errorf("it has been silent for %s", t.Config.Silence)))
			}
		}
	}
}

// runLocal runs the broker's stages, once every server has accepted its own.
func (t *try) runLocal(accepted <-chan struct{}, circuit *rpc.Circuit, last exec.Step) error {
	for range cap(accepted) {
		select {
		case <-accepted:
		case <-t.ctx.Done():
			return context.Cause(t.ctx)
		}
	}
	t.onAccepted()
	for _, stage := range t.local.Stages {
		if err := t.local.Stage(t.ctx, stage, circuit, last); err != nil {
			return cmp.Or(context.Cause(t.ctx), err)
		}
	}
	return nil
}
