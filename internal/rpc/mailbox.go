package rpc

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/spillway-db/spillway/internal/rpc/wire"
)

// mailboxes is the receiving end of every link.
type mailboxes struct {
	wire.UnimplementedMailboxServer
	*Endpoint
}

// Open waits for the link's query to start here, and then gives credit for each piece once it is stored.
func (m mailboxes) Open(stream wire.Mailbox_OpenServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	entry, release := m.queries.use(first.RequestId)
	defer release()
	select {
	case <-entry.ready:
	case <-stream.Context().Done():
		return stream.Context().Err()
	}
	if int(first.Sender) >= len(entry.circuit.peers) {
		return status.Error(codes.InvalidArgument, "the query has no such process")
	}
	in := &inlet{Circuit: entry.circuit, stream: stream, sender: int(first.Sender), owing: make(chan struct{}, 1)}
	ctx, stop := context.WithCancel(in.listener.Context)
	defer stop()
	m.working.Go(func() { // It ends with the stream, once this call has returned.
		defer stop()
		if err := in.receive(); err != nil {
			in.fail(err)
		}
		in.listener.Ended(in.sender)
	})
	in.giveCredit(ctx)
	if in.ctx.Err() != nil {
		return stream.Send(&wire.Credit{Failure: failureOf(context.Cause(in.ctx), in.peers[in.self])})
	}
	return nil
}

// inlet is the link from one peer.
type inlet struct {
	*Circuit
	stream wire.Mailbox_OpenServer
	sender int

	owed  atomic.Int64
	stage atomic.Int64 // Of the latest piece.
	owing chan struct{}
}

func (in *inlet) giveCredit(ctx context.Context) {
	for bytes := in.run.Window; in.stream.Send(&wire.Credit{Bytes: bytes}) == nil; bytes = in.owed.Swap(0) {
		select {
		case <-in.owing:
		case <-ctx.Done():
			return
		}
		if in.run.Inbox.AwaitRoom(ctx, in.sender, int(in.stage.Load())) != nil {
			return
		}
	}
	<-ctx.Done()
}

func (in *inlet) receive() error {
	for {
		frame, err := in.stream.Recv()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && in.run.Inbox.Complete():
			return nil
		case err != nil:
			return Lost(in.peers[in.sender], err)
		}
		var reports []Report
		for _, chain := range frame.Stats {
			reports = append(reports, reportOf(in.sender, chain))
		}
		in.listener.Heard(in.sender, reports)
		if err := in.store(frame); err != nil {
			return err
		}
	}
}

func (in *inlet) store(frame *wire.Frame) error {
	switch stage := int(frame.Stage); {
	case frame.Failure != nil:
		return errorOf(frame.Failure)
	case frame.End:
		return in.run.Inbox.End(in.sender, stage)
	case len(frame.Piece) > 0:
		if err := in.run.Inbox.Add(in.sender, stage, int(frame.PageBytes), int(frame.PageRows), frame.Piece); err != nil {
			return err
		}
		// Credit goes back in quarters of the window, to save messages.
		if in.stage.Store(int64(stage)); in.owed.Add(int64(len(frame.Piece))) >= in.run.Window/4 {
			select {
			case in.owing <- struct{}{}:
			default:
			}
		}
	}
	return nil
}
