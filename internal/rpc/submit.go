package rpc

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/rpc/wire"
)

// cancelTimeout is how long a unary Cancel may take. A server that misses it still sees its link to the broker close.
const cancelTimeout = time.Second

// Submission is one server's share of a try at a query.
type Submission struct {
	ID       uint64
	Plan     *Plan
	Tables   []Table // One for each of the plan's scans.
	Peers    []Peer  // The servers, and then the broker.
	Server   int
	Streamed bool

	Patience, Heartbeat time.Duration

	// Accepted is called once the server has memory for it. Heard is called for each later message of the stream.
	Accepted func()
	Heard    func(reports []Report)
}

// Table is what a format.Spread shared.
type Table struct {
	Kind        string
	Description []byte
}

// Submit starts a server's share, and cancels it once cancelled ends. With the stream, it
// returns when the server has said all, or ctx ends. Without, the server reports through the circuit.
func (e *Endpoint) Submit(ctx, cancelled context.Context, s Submission) error {
	request := &wire.QueryRequest{
		RequestId: s.ID, Version: version(), Plan: s.Plan.encoded, Self: uint32(s.Server),
		PatienceMs: s.Patience.Milliseconds(), HeartbeatMs: s.Heartbeat.Milliseconds(),
	}
	for _, table := range s.Tables {
		request.Tables = append(request.Tables, &wire.Table{Kind: table.Kind, Description: table.Description})
	}
	for _, peer := range s.Peers {
		request.Peers = append(request.Peers, &wire.Peer{Id: peer.ID, Address: peer.Address})
	}
	server := s.Peers[s.Server]
	if proto.Size(request) > MaxRequestBytes-16 {
		return fault.New(fault.ResourceLimit, "the plan and the segments for %s take more than %s to describe", server.ID, config.FormatSize(MaxRequestBytes))
	}
	connection, err := e.connect(server.Address)
	if err != nil {
		return Lost(server, err)
	}
	if s.Streamed {
		return s.stream(ctx, cancelled, wire.NewWorkerClient(connection), request)
	}
	client := wire.NewWorkerClient(connection)
	stop := context.AfterFunc(cancelled, func() {
		if ctx.Err() != nil { // The circuit has closed, which says as much.
			return
		}
		ctx, stop := context.WithTimeout(e.ctx, cancelTimeout)
		defer stop()
		_, _ = client.Cancel(ctx, &wire.CancelRequest{RequestId: s.ID})
	})
	response, err := client.Submit(ctx, request)
	if err != nil {
		return Lost(server, err)
	}
	if err = s.acknowledge(response); err != nil {
		stop()
	}
	return err
}

func (s *Submission) acknowledge(response *wire.QueryResponse) error {
	if response.Busy {
		return ErrBusy
	}
	if response.Failure == nil {
		s.Accepted()
	}
	return errorOf(response.Failure)
}

func (s *Submission) stream(ctx, cancelled context.Context, client wire.WorkerClient, request *wire.QueryRequest) error {
	stream, err := client.SubmitWithStream(ctx)
	if err != nil {
		return Lost(s.Peers[s.Server], err)
	}
	_ = stream.Send(&wire.BrokerToServer{Payload: &wire.BrokerToServer_Submit{Submit: request}}) // Recv tells what went wrong.
	defer context.AfterFunc(cancelled, func() {
		_ = stream.Send(&wire.BrokerToServer{Payload: &wire.BrokerToServer_Cancel{Cancel: &wire.CancelRequest{RequestId: s.ID}}})
	})()
	for {
		message, err := stream.Recv()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case status.Code(err) == codes.Unimplemented:
			return ErrNoStream
		case err != nil:
			return Lost(s.Peers[s.Server], err)
		}
		switch payload := message.Payload.(type) {
		case *wire.ServerToBroker_SubmitAck:
			if err := s.acknowledge(payload.SubmitAck); err != nil {
				return err
			}
		case *wire.ServerToBroker_Opchain:
			s.Heard([]Report{reportOf(s.Server, payload.Opchain)})
		case *wire.ServerToBroker_Snapshot:
			s.Heard([]Report{{Server: s.Server, Stage: int(payload.Snapshot.CurrentStageId), tree: payload.Snapshot.CurrentStage}})
		}
	}
}
