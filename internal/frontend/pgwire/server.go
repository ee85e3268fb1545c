// Package pgwire serves version 3 of PostgreSQL's wire protocol.
//
// Each connection has one goroutine and one session. Statements go to the broker
// as they are, except for what only this protocol has: transaction blocks,
// PostgreSQL's settings, and the queries by which psql lists and describes tables.
//
// There are no transactions. Each statement commits as it ends, so ROLLBACK fails
// if its block has written anything.
package pgwire

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"math"
	"net"
	"sync"
	"time"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/frontend/listen"
	"github.com/spillway-db/spillway/internal/frontend/remote"
)

// Limits of one connection.
const (
	MaxStatements = 1000
	MaxPortals    = 64
)

var (
	errShutdown  = fault.New(fault.ShuttingDown, "the server is shutting down")
	errCancelled = fault.New(fault.Cancelled, "the statement was cancelled at the user's request")
	errGone      = fault.New(fault.Cancelled, "the client went away")
)

// Server serves one listener.
type Server struct {
	host    *remote.Host
	tls     *tls.Config
	saltKey string // Makes a salt of each user's name, whether or not there is such a user.

	stopped       context.Context
	stopAccepting context.CancelFunc

	mu      sync.Mutex
	conns   map[uint32]*conn
	lastID  uint32
	running sync.WaitGroup
}

// New returns a server. If it has a TLS configuration, every login must use it.
func New(host *remote.Host, secure *tls.Config) *Server {
	s := &Server{host: host, tls: secure.Clone(), saltKey: rand.Text(), conns: map[uint32]*conn{}}
	if s.tls != nil {
		s.tls.NextProtos = []string{"postgresql"}
	}
	s.stopped, s.stopAccepting = context.WithCancel(context.Background())
	return s
}

// Serve accepts connections until Shutdown, which closes l.
func (s *Server) Serve(l *listen.Listener) error {
	l.Refusal, _ = errorResponse("FATAL", refuse(tooManyConnections, "too many connections (spillway.connections.max)")).Encode(nil)
	context.AfterFunc(s.stopped, func() { l.Close() })
	for {
		socket, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil
		}
		if err != nil { // Out of descriptors, most likely, which passes.
			time.Sleep(50 * time.Millisecond)
			continue
		}
		if c := newConn(s, socket); s.add(c) {
			go func() {
				defer s.remove(c)
				c.serve()
			}()
		} else {
			socket.Close()
		}
	}
}

func (s *Server) add(c *conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped.Err() != nil {
		return false
	}
	for c.id == 0 || s.conns[c.id] != nil {
		s.lastID = s.lastID%math.MaxInt32 + 1
		c.id = s.lastID
	}
	s.conns[c.id] = c
	s.running.Add(1)
	return true
}

func (s *Server) remove(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c.id)
	s.running.Done()
}

// cancel stops a connection's statement. As in PostgreSQL, a wrong key gets no
// answer. A connection that many wrong keys have named cannot be cancelled any
// more, which is what makes protocol 3.0's four bytes enough.
func (s *Server) cancel(id uint32, key []byte) {
	const maxWrongKeys = 100
	s.mu.Lock()
	c := s.conns[id]
	s.mu.Unlock()
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.wrongKeys >= maxWrongKeys || c.key == nil {
		return
	}
	if subtle.ConstantTimeCompare(key, c.key) != 1 {
		c.wrongKeys++
	} else if c.stopStatement != nil {
		c.stopStatement(errCancelled)
	}
}

// Shutdown closes the listener, and each connection once it is idle. When ctx
// ends it stops those that are left. It returns once all have gone.
func (s *Server) Shutdown(ctx context.Context) error {
	s.stopAccepting()
	s.each((*conn).closeWhenIdle)
	defer context.AfterFunc(ctx, func() { s.each((*conn).abort) })()
	s.running.Wait()
	return nil
}

func (s *Server) each(end func(*conn)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.conns {
		end(c)
	}
}
