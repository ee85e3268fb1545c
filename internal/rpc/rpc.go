// Package rpc is how the processes of a cluster run a query together: over gRPC,
// a broker submits each server's share, servers report their statistics, and all
// send one another the pages of their stages.
//
// A query is known by a random ID that is used for one try. Whatever fails first
// tells its peers why, so that the broker hears of the cause and not of its echoes.
// A server runs a query only while its broker stays connected.
package rpc

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format"
	"github.com/spillway-db/spillway/internal/physical"
	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/rpc/wire"
	"github.com/spillway-db/spillway/internal/session"
)

const (
	// MaxRequestBytes bounds a server's share of a plan, with its lists of segments.
	MaxRequestBytes = 128 << 20

	// Fixed windows keep gRPC from growing its buffers. Credits are the tighter bound.
	streamWindow     = 2 << 20
	connectionWindow = 16 << 20
	socketBuffer     = 64 << 10

	// A peer that answers no ping for twice this long has gone.
	pingInterval = 10 * time.Second
)

// Peer is a process of the cluster.
type Peer struct{ ID, Address string }

// Host is what runs a server's stages.
type Host interface {
	AdmitStages(ctx context.Context, share *plan.Share, opts session.Options, planBytes int64) (*physical.Run, error)
}

// Endpoint is one process's listener and its connections to the others. It is safe for concurrent use.
type Endpoint struct {
	server  *grpc.Server
	dialing []grpc.DialOption
	ctx     context.Context // Ends at Close.
	stop    context.CancelCauseFunc
	queries registry
	working sync.WaitGroup
	answers sync.Map // To calls, by name.

	mu          sync.Mutex
	host        Host
	openers     map[string]format.Opener
	connections map[string]*grpc.ClientConn // By address. An unused one falls idle.
}

// Open starts answering on l. secure, which must verify both ends, is nil on loopback.
func Open(l net.Listener, secure *tls.Config, more ...grpc.ServerOption) *Endpoint {
	transport := insecure.NewCredentials()
	if secure != nil {
		transport = credentials.NewTLS(secure)
	}
	e := &Endpoint{connections: map[string]*grpc.ClientConn{}}
	e.ctx, e.stop = context.WithCancelCause(context.Background())
	e.dialing = []grpc.DialOption{
		grpc.WithTransportCredentials(transport), grpc.WithNoProxy(), grpc.WithDisableRetry(), grpc.WithIdleTimeout(time.Minute),
		grpc.WithStaticStreamWindowSize(streamWindow), grpc.WithStaticConnWindowSize(connectionWindow),
		grpc.WithWriteBufferSize(socketBuffer), grpc.WithReadBufferSize(socketBuffer),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(MaxRequestBytes)),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingInterval, Timeout: pingInterval}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 2, Jitter: 0.2, MaxDelay: 500 * time.Millisecond},
			MinConnectTimeout: pingInterval,
		}),
	}
	e.server = grpc.NewServer(append([]grpc.ServerOption{
		grpc.Creds(transport), grpc.MaxRecvMsgSize(MaxRequestBytes), grpc.WaitForHandlers(true),
		grpc.StaticStreamWindowSize(streamWindow), grpc.StaticConnWindowSize(connectionWindow),
		grpc.WriteBufferSize(socketBuffer), grpc.ReadBufferSize(socketBuffer),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingInterval, Timeout: pingInterval}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingInterval / 2, PermitWithoutStream: true}),
	}, more...)...)
	wire.RegisterWorkerServer(e.server, worker{Endpoint: e})
	wire.RegisterMailboxServer(e.server, mailboxes{Endpoint: e})
	e.registerCalls()
	e.working.Go(func() { _ = e.server.Serve(l) }) // A listener that fails looks to its peers like a server that is down.
	return e
}

// Serve makes the process run stages for brokers. openers may gain no kinds once a query has come.
func (e *Endpoint) Serve(host Host, openers map[string]format.Opener) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.host, e.openers = host, openers
}

// Close fails the queries that run here for brokers, and returns once they hold nothing.
func (e *Endpoint) Close() {
	e.stop(fault.New(fault.Unavailable, "it is shutting down"))
	e.server.Stop()
	e.mu.Lock()
	for _, connection := range e.connections {
		_ = connection.Close() // It fails only if it was closed before.
	}
	e.connections = nil
	e.mu.Unlock()
	e.working.Wait()
}

func (e *Endpoint) connect(address string) (*grpc.ClientConn, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.connections == nil {
		return nil, context.Cause(e.ctx)
	}
	if e.connections[address] == nil {
		connection, err := grpc.NewClient("passthrough:///"+address, e.dialing...)
		if err != nil {
			return nil, fmt.Errorf("its address is unusable: %w", err)
		}
		e.connections[address] = connection
	}
	return e.connections[address], nil
}
