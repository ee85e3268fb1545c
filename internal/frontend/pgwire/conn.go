package pgwire

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/frontend/remote"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/session"
	"github.com/spillway-db/spillway/internal/sql"
)

// conn is one client. Only its goroutine touches the fields above mu.
type conn struct {
	server *Server
	host   *remote.Host
	id     uint32
	socket net.Conn // Below any TLS.
	ctx    context.Context
	stop   context.CancelCauseFunc
	in     input
	out    output

	user       string
	session    *session.Session
	settings   map[*setting]string
	startup    map[string]string
	block      *block // Nil outside BEGIN ... COMMIT.
	statements map[string]*statement
	portals    map[string]*portal
	tableOIDs  map[string]int
	skipping   bool // An extended query has failed, and its Sync has not come yet.

	mu            sync.Mutex
	key           []byte
	wrongKeys     int
	stopStatement context.CancelCauseFunc
	busy, closing bool
}

func newConn(s *Server, socket net.Conn) *conn {
	c := &conn{
		server: s, host: s.host, socket: socket, in: input{charge: s.host.NewCharge()}, out: output{conn: socket},
		statements: map[string]*statement{}, portals: map[string]*portal{}, tableOIDs: map[string]int{},
	}
	c.ctx, c.stop = context.WithCancelCause(context.Background())
	return c
}

func (c *conn) serve() {
	err := c.converse()
	c.stop(errGone)
	c.closePortals()
	c.closeStatements()
	c.in.charge.Release()
	if c.setBusy(false) {
		err = errShutdown
	}
	if _, refused := errors.AsType[*refusal](err); refused || fault.CodeOf(err) == fault.Internal || errors.Is(err, errShutdown) {
		c.out.send(errorResponse("FATAL", err))
	}
	timer := time.AfterFunc(time.Second, c.abort)
	defer timer.Stop()
	_ = c.out.flush() // There is nobody left to tell.
	c.out.conn.Close()
}

func (c *conn) converse() (err error) {
	defer result.Recover(&err)
	if err := c.login(); err != nil {
		return err
	}
	for err = c.ready(); err == nil; {
		kind, body, refused, failure := c.in.next(c.host.ClientTimeout)
		if failure != nil {
			return failure
		}
		c.setBusy(true)
		err = c.handle(kind, body, refused)
	}
	return err
}

// setBusy reports whether the server is shutting down.
func (c *conn) setBusy(busy bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.busy = busy
	return c.closing
}

func (c *conn) closeWhenIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closing = true; !c.busy {
		_ = c.socket.SetReadDeadline(time.Unix(1, 0)) // It wakes the reader, unless that has gone.
	}
}

// abort stops the connection's work, and leaves it a moment to say so.
func (c *conn) abort() {
	c.stop(errShutdown)
	time.AfterFunc(100*time.Millisecond, func() { c.socket.Close() })
}

// ready ends an exchange.
func (c *conn) ready() error {
	status := byte('T')
	if c.skipping = false; c.block == nil {
		status = 'I'
		c.closePortals()
	}
	c.out.send(&pgproto3.ReadyForQuery{TxStatus: status})
	if c.out.flush() == nil && c.setBusy(len(c.portals) > 0) && len(c.portals) == 0 {
		return errShutdown
	}
	return c.out.err
}

// handle answers one message. An error that it returns ends the connection.
func (c *conn) handle(kind byte, body []byte, refused error) error {
	switch kind {
	case 'X':
		return io.EOF
	case 'S':
		return c.ready()
	case 'H':
		return c.out.flush()
	case 'd', 'c', 'f': // The rest of a COPY that was refused.
		return nil
	case 'F':
		refused = refuse(notSupported, "function calls are not supported")
	case 'Q', 'P', 'B', 'D', 'E', 'C':
	default:
		return refuse(protocolViolation, "there is no message of type %q", kind)
	}
	if c.skipping {
		return nil
	}
	err := refused
	if err == nil {
		err = c.dispatch(kind, body)
	}
	if err != nil {
		c.out.send(errorResponse("ERROR", err))
		c.skipping = true
		_ = c.out.flush() // The failure is kept.
	}
	if kind == 'Q' || kind == 'F' {
		return c.ready()
	}
	return c.out.err
}

func (c *conn) dispatch(kind byte, body []byte) (err error) {
	defer memory.Catch(&err)
	switch kind {
	case 'Q':
		return handleAs(body, c.query)
	case 'P':
		return handleAs(body, c.parse)
	case 'B':
		return handleAs(body, c.bind)
	case 'D':
		return handleAs(body, c.describe)
	case 'E':
		return handleAs(body, c.execute)
	}
	return handleAs(body, c.close)
}

func handleAs[M any, P interface {
	*M
	pgproto3.FrontendMessage
}](body []byte, handle func(P) error) error {
	message := P(new(M))
	if err := decode(message, body); err != nil {
		return err
	}
	return handle(message)
}

func decode(message pgproto3.FrontendMessage, body []byte) error {
	err := func() (err error) {
		defer result.Recover(&err)
		return message.Decode(body)
	}()
	if err != nil {
		return refuse(protocolViolation, "a message is malformed")
	}
	return nil
}

// working runs work, during which a cancel request or the client's going calls stop.
func (c *conn) working(stop context.CancelCauseFunc, work func() error) error {
	set := func(stop context.CancelCauseFunc) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.stopStatement = stop
	}
	set(stop)
	defer set(nil)
	defer c.in.watch(func() { c.stop(errGone) })()
	return work()
}

// query runs the statements of a simple query until one fails.
func (c *conn) query(m *pgproto3.Query) error {
	c.closeStatement("")
	c.closePortal("")
	ctx, stop := context.WithCancelCause(c.ctx)
	defer stop(nil)
	return c.working(stop, func() error {
		empty := true
		for piece := range sql.Pieces(m.String) {
			empty = false
			if err := c.simple(ctx, c.newStatement(m.String, piece)); err != nil {
				return err
			}
		}
		if empty {
			c.out.send(&pgproto3.EmptyQueryResponse{})
		}
		return nil
	})
}

func (c *conn) simple(ctx context.Context, s *statement) error {
	p := &portal{statement: s, ctx: ctx}
	defer p.close()
	if err := c.start(p); err != nil {
		return err
	}
	if p.result.Columns != nil {
		c.out.send(describeRows(p.result.Columns, nil))
	}
	return c.fetch(p, 0)
}

func (c *conn) warn(message string) {
	c.out.send((*pgproto3.NoticeResponse)(errorResponse("WARNING", refuse(warning, "%s", message))))
}
