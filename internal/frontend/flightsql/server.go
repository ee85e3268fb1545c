// Package flightsql serves Arrow Flight SQL.
//
// Calls share no session: a statement brings its options with it, in SETs before
// it. A query is planned when its ticket is issued, and runs when the ticket is
// redeemed, once. Tickets and prepared statements belong to their user, expire,
// and are charged to the host's budget. Every record batch is a copy on the Go heap.
package flightsql

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	protocol "github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/frontend/listen"
	"github.com/spillway-db/spillway/internal/frontend/remote"
	"github.com/spillway-db/spillway/internal/result"
)

// MaxCalls is how many calls one connection may have open. gRPC's clients queue the rest.
const MaxCalls = 32

// Server serves one listener.
type Server struct {
	host     *remote.Host
	grpc     *grpc.Server
	handles  handles
	tokenKey string
	calls    atomic.Int64 // Those in progress, on all connections.
}

// New returns a server that reports that version of Spillway. If it has a TLS configuration, every connection must use it.
func New(host *remote.Host, secure *tls.Config, version string) *Server {
	const window, socketBuffer, headerBytes = 64 << 10, 32 << 10, 16 << 10
	s := &Server{host: host, tokenKey: rand.Text(), handles: handles{host: host, byID: map[string]*handle{}, owned: map[string]int{}}}
	options := []grpc.ServerOption{
		grpc.InTapHandle(s.admit), grpc.UnaryInterceptor(s.guardCall), grpc.StreamInterceptor(s.guardStream),
		grpc.MaxRecvMsgSize(int(host.MaxMessage)), grpc.MaxHeaderListSize(headerBytes), grpc.MaxConcurrentStreams(MaxCalls),
		grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window),
		grpc.ReadBufferSize(socketBuffer), grpc.WriteBufferSize(socketBuffer),
		grpc.ConnectionTimeout(host.ClientTimeout), grpc.WaitForHandlers(true),
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionIdle: 10 * time.Minute, Time: time.Minute, Timeout: 30 * time.Second}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
	}
	if secure != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(secure)))
	}
	s.grpc = grpc.NewServer(options...)
	commands := &commands{Server: s}
	commands.registerInfo(version)
	flight.RegisterFlightServiceServer(s.grpc, &service{protocol.NewFlightServerWithAllocator(commands, bounded{memory.NewGoAllocator(), host.MaxMessage}), commands})
	return s
}

// Serve accepts connections until Shutdown.
func (s *Server) Serve(l *listen.Listener) error {
	if err := s.grpc.Serve(l); !errors.Is(err, grpc.ErrServerStopped) && !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

// Shutdown closes the listener, and lets calls finish until ctx ends. It returns once all have gone.
func (s *Server) Shutdown(ctx context.Context) error {
	defer context.AfterFunc(ctx, s.grpc.Stop)()
	s.grpc.GracefulStop()
	s.handles.closeAll()
	return nil
}

// service is Flight SQL, with the calls that the library's dispatch does not leave enough control of.
type service struct {
	flight.FlightServer
	commands *commands
}

func (s *service) Handshake(stream flight.FlightService_HandshakeServer) error {
	return s.commands.handshake(stream)
}

func (s *service) DoGet(ticket *flight.Ticket, stream flight.FlightService_DoGetServer) error {
	if query, err := protocol.GetStatementQueryTicket(ticket); err == nil {
		return s.commands.redeem(query.GetStatementHandle(), stream)
	}
	return s.FlightServer.DoGet(ticket, stream)
}

func (s *Server) guardCall(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (_ any, err error) {
	defer func() { err = statusOf(err) }()
	defer result.Recover(&err)
	callerOf(ctx).arrived()
	charge := s.host.NewCharge()
	defer charge.Release()
	if err := chargeFor(request, &charge); err != nil {
		return nil, err
	}
	return handle(ctx, request)
}

// chargeFor pays for a message, which its call may hold for as long as it waits and runs.
func chargeFor(message any, charge *remote.Charge) error {
	decoded, _ := message.(proto.Message)
	return charge.Message(int64(proto.Size(decoded)))
}

func (s *Server) guardStream(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) (err error) {
	defer func() { err = statusOf(err) }()
	defer result.Recover(&err)
	callerOf(stream.Context()).arrived()
	charge := s.host.NewCharge()
	defer charge.Release()
	return handle(service, guardedStream{stream, s.host.ClientTimeout, &charge})
}

// guardedStream ends a call whose client is slow to send, and pays for its last message.
type guardedStream struct {
	grpc.ServerStream
	timeout time.Duration
	charge  *remote.Charge
}

func (t guardedStream) RecvMsg(message any) error {
	defer time.AfterFunc(t.timeout, callerOf(t.Context()).stop).Stop()
	if err := t.ServerStream.RecvMsg(message); err != nil {
		return err
	}
	return chargeFor(message, t.charge)
}

// bounded refuses what a compressed message would inflate to. Arrow's reader turns the panic into an error.
type bounded struct {
	memory.Allocator
	limit int64
}

func (b bounded) check(size int) int {
	if int64(size) > b.limit {
		panic(fault.New(fault.ResourceLimit, "a buffer of %d bytes is above the limit of %d", size, b.limit))
	}
	return size
}

func (b bounded) Allocate(size int) []byte { return b.Allocator.Allocate(b.check(size)) }

func (b bounded) Reallocate(size int, old []byte) []byte {
	return b.Allocator.Reallocate(b.check(size), old)
}

var statusOfCode = map[fault.Code]codes.Code{
	fault.Syntax:          codes.InvalidArgument,
	fault.Runtime:         codes.InvalidArgument,
	fault.Validation:      codes.InvalidArgument,
	fault.UnknownColumn:   codes.InvalidArgument,
	fault.NoTable:         codes.NotFound,
	fault.Denied:          codes.PermissionDenied,
	fault.Unauthenticated: codes.Unauthenticated,
	fault.ShuttingDown:    codes.Unavailable,
	fault.ServerFull:      codes.ResourceExhausted,
	fault.ResourceLimit:   codes.ResourceExhausted,
	fault.Timeout:         codes.DeadlineExceeded,
	fault.Cancelled:       codes.Canceled,
	fault.Unsupported:     codes.Unimplemented,
}

func statusOf(err error) error {
	if _, ok := status.FromError(err); ok {
		return err
	}
	code, ok := statusOfCode[fault.CodeOf(err)]
	if !ok {
		code = codes.Internal
	}
	return status.Errorf(code, "%.2000s", err.Error()) // It travels in a header.
}
