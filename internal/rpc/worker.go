package rpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/spillway-db/spillway/internal/exec"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/physical"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/rpc/wire"
)

// heapPerByte is about what a plan and its operators take on the heap, for each byte of its request.
const heapPerByte = 16

var errOver = fault.New(fault.Cancelled, "the query is over")

// worker is a server's answer to brokers.
type worker struct {
	wire.UnimplementedWorkerServer
	*Endpoint
}

func (w worker) SubmitWithStream(stream wire.Worker_SubmitWithStreamServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	if cancel := first.GetCancel(); cancel != nil {
		w.queries.cancel(cancel.RequestId)
		return nil
	}
	j, err := w.newJob(first.GetSubmit())
	if err != nil {
		return err
	}
	defer j.close()
	w.working.Go(func() { // The only thing left to say is "cancel", and a closed stream says it too.
		_, _ = stream.Recv()
		j.cancel(errCancelled)
	})
	var sending sync.Mutex
	j.send = func(message *wire.ServerToBroker) {
		sending.Lock()
		defer sending.Unlock()
		_ = stream.Send(message) // A stream that has failed cancels the job.
	}
	response := j.admit()
	if j.send(&wire.ServerToBroker{Payload: &wire.ServerToBroker_SubmitAck{SubmitAck: response}}); j.run != nil {
		j.work()
	}
	return nil
}

func (w worker) Submit(ctx context.Context, request *wire.QueryRequest) (*wire.QueryResponse, error) {
	j, err := w.newJob(request)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { j.cancel(errCancelled) })()
	response := j.admit()
	if j.run == nil {
		j.close()
		return response, nil
	}
	// From here on, each end learns from this link that the other has gone.
	if err := j.circuit.with(j.ctx, j.circuit.broker(), func(l *link) error { return l.awaitCredit(j.ctx) }); err != nil {
		j.run.Close()
		j.circuit.Close(err)
		j.close()
		return &wire.QueryResponse{Failure: failureOf(err, j.self)}, nil
	}
	w.working.Go(func() {
		defer j.close()
		j.work()
	})
	return response, nil
}

func (w worker) Cancel(_ context.Context, request *wire.CancelRequest) (*wire.CancelResponse, error) {
	w.queries.cancel(request.RequestId)
	return new(wire.CancelResponse), nil
}

// job is a server's share of one try at a query.
type job struct {
	*Endpoint
	request *wire.QueryRequest
	peers   []Peer
	self    Peer
	ctx     context.Context
	cancel  context.CancelCauseFunc
	entry   *entry
	release func()
	send    func(*wire.ServerToBroker) // Nil without the query's stream.

	run     *physical.Run // Nil unless it was admitted.
	circuit *Circuit
	current atomic.Pointer[physical.Stage]
	unsent  []*wire.OpChainComplete
	sent    map[*physical.Stage]bool
}

func (e *Endpoint) newJob(request *wire.QueryRequest) (*job, error) {
	if request == nil || int(request.Self) >= len(request.Peers)-1 {
		return nil, status.Error(codes.InvalidArgument, "the first message must submit a query that names this server")
	}
	j := &job{Endpoint: e, request: request, sent: map[*physical.Stage]bool{}}
	for _, peer := range request.Peers {
		j.peers = append(j.peers, Peer{peer.Id, peer.Address})
	}
	j.self = j.peers[request.Self]
	j.ctx, j.cancel = context.WithCancelCause(e.ctx)
	j.entry, j.release = e.queries.use(request.RequestId)
	return j, nil
}

func (j *job) close() {
	j.cancel(errOver)
	j.release()
}

func (j *job) admit() *wire.QueryResponse {
	switch err := j.prepare(); {
	case errors.Is(err, ErrBusy):
		return &wire.QueryResponse{Busy: true}
	case err != nil:
		return &wire.QueryResponse{Failure: failureOf(err, j.self)}
	}
	j.circuit = &Circuit{endpoint: j.Endpoint, id: j.request.RequestId, peers: j.peers, self: int(j.request.Self), run: j.run, ctx: j.ctx, fail: j.cancel}
	j.circuit.listener = Listener{Context: j.ctx, Heard: func(int, []Report) {}, Ended: func(int) {}}
	if j.send == nil {
		j.circuit.pending = j.takeUnsent
	}
	j.circuit.open()
	return new(wire.QueryResponse)
}

func (j *job) prepare() (err error) {
	defer exec.Recover(&err)
	if err := j.queries.begin(j.request.RequestId, j.entry, j.cancel); errors.Is(err, errSubmitted) {
		return Lost(j.self, err)
	} else if err != nil {
		return err
	}
	j.mu.Lock()
	host, openers := j.host, j.openers
	j.mu.Unlock()
	switch {
	case host == nil:
		return Lost(j.self, errors.New("it is not ready to run queries"))
	case j.request.Version != version():
		return fault.New(fault.Unavailable, "%w", &passedOn{j.self.ID + " and the broker run releases whose plans differ", j.self.ID})
	}
	task, scans, err := decode(j.request.Plan)
	if err != nil {
		return err
	}
	size := len(j.request.Plan)
	for i, scan := range scans {
		table := j.request.Tables[i]
		if openers[table.Kind] == nil {
			return fmt.Errorf("it cannot read tables of the kind %q", table.Kind)
		}
		if scan.Table, err = openers[table.Kind](j.ctx, table.Description); err != nil {
			return err
		}
		size += len(table.Description) / 8
	}
	j.request.Plan, j.request.Tables = nil, nil
	share := &plan.Share{
		Query: &plan.Query{IDs: plan.IDsAfter(task.LastColumn), Env: task.Env}, Stages: task.Stages,
		Servers: len(j.peers) - 1, Self: int(j.request.Self), ServerBytes: task.ServerBytes, SentBytes: task.SentBytes,
		PageBytes: task.PageBytes,
	}
	patience, stop := context.WithTimeoutCause(j.ctx, time.Duration(j.request.PatienceMs)*time.Millisecond, ErrBusy)
	defer stop()
	j.run, err = host.AdmitStages(patience, share, task.Options, int64(size)*heapPerByte)
	return err
}

// work runs the stages in turn, and reports on each, even on those that a failure keeps from starting.
func (j *job) work() {
	stopBeating := j.beat()
	defer stopBeating()
	var err error
	for _, stage := range j.run.Stages {
		if j.current.Store(stage); err == nil {
			if err = j.run.Stage(j.ctx, stage, j.circuit, exec.Step{}); err != nil {
				err = cmp.Or(context.Cause(j.ctx), err)
			}
		}
		j.current.Store(nil)
		j.report(stage, err)
	}
	if err == nil { // Peers must find this query here for as long as they have pages for it.
		err = j.run.Inbox.AwaitComplete(j.ctx)
	}
	j.run.Close()
	j.circuit.Close(err)
}

func (j *job) report(stage *physical.Stage, err error) {
	if j.sent[stage] {
		return
	}
	j.sent[stage] = true
	chain := &wire.OpChainComplete{StageId: uint32(stage.ID), WorkerId: j.request.Self, Failure: failureOf(err, j.self), Stats: treeOf(stage)}
	if j.send == nil {
		j.unsent = append(j.unsent, chain)
	} else {
		j.send(&wire.ServerToBroker{Payload: &wire.ServerToBroker_Opchain{Opchain: chain}})
	}
}

// takeUnsent returns the statistics that the broker lacks, with those of a stage that is just ending.
func (j *job) takeUnsent() []*wire.OpChainComplete {
	if stage := j.current.Load(); stage != nil {
		j.report(stage, nil)
	}
	unsent := j.unsent
	j.unsent = nil
	return unsent
}

// beat lets the broker know that the server is alive and, on the query's stream, how far it has come.
func (j *job) beat() (stop func()) {
	ticker, done := time.NewTicker(time.Duration(max(j.request.HeartbeatMs, 10))*time.Millisecond), make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			if j.send == nil {
				_ = j.circuit.links[j.circuit.broker()].send(new(wire.Frame)) // A link that has failed cancels the job.
			} else {
				j.send(&wire.ServerToBroker{Payload: &wire.ServerToBroker_Snapshot{Snapshot: treeOf(j.current.Load())}})
			}
		}
	})
	return func() {
		ticker.Stop()
		close(done)
		beating.Wait()
	}
}
