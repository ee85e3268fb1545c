package rpc

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spillway-db/spillway/internal/physical"
	"github.com/spillway-db/spillway/internal/rpc/wire"
)

const (
	pieceBytes = 128 << 10 // The most of a page in one frame.

	// lastWords is how long a process that has failed gives its peers to take the reason.
	lastWords = time.Second
)

// Circuit is one process's links to and from the others, for one try at a query. It implements exchange.Links.
type Circuit struct {
	endpoint *Endpoint
	id       uint64
	peers    []Peer
	self     int
	run      *physical.Run
	ctx      context.Context
	fail     context.CancelCauseFunc

	listener Listener
	pending  func() []*wire.OpChainComplete // On a server: statistics that must ride to the broker.

	links   []link
	linkCtx context.Context // Outlasts ctx by lastWords.
	hangUp  context.CancelFunc
	release func()
}

// link is the stream to one peer. It is opened by its first frame.
type link struct {
	turn   chan struct{} // Held for a whole page...
	frame  sync.Mutex    // ...and for one frame, so that heartbeats pass a page that waits for credit.
	stream wire.Mailbox_OpenClient
	closed bool
	credit atomic.Int64
	more   chan struct{} // Credit has come.
	ended  chan struct{} // The peer has closed the stream...
	why    error         // ...for this reason.
}

// Listener is a broker's ear on its circuit.
type Listener struct {
	// Context lasts while the broker takes frames. That is longer than its stages run, as statistics may follow a failure.
	Context context.Context

	Heard func(server int, reports []Report) // For every frame.
	Ended func(server int)
}

// Connect links the broker, which is the last of peers, with the query's servers. fail must end ctx.
func (e *Endpoint) Connect(ctx context.Context, fail context.CancelCauseFunc, id uint64, peers []Peer, run *physical.Run, l Listener) *Circuit {
	c := &Circuit{endpoint: e, id: id, peers: peers, self: len(peers) - 1, run: run, ctx: ctx, fail: fail, listener: l}
	c.open()
	return c
}

// Abandon ends the links at once.
func (c *Circuit) Abandon() {
	c.hangUp()
	c.release()
}

func (c *Circuit) open() {
	c.links = make([]link, len(c.peers))
	for i := range c.links {
		l := &c.links[i]
		l.turn, l.more, l.ended = make(chan struct{}, 1), make(chan struct{}, 1), make(chan struct{})
	}
	c.linkCtx, c.hangUp = context.WithCancel(c.endpoint.ctx)
	context.AfterFunc(c.ctx, func() { time.AfterFunc(lastWords, c.hangUp) })
	entry, release := c.endpoint.queries.use(c.id)
	entry.circuit, c.release = c, sync.OnceFunc(release)
	close(entry.ready)
}

func (c *Circuit) broker() int { return len(c.peers) - 1 }

// with runs send with the link to a peer open, and to itself.
func (c *Circuit) with(ctx context.Context, to int, send func(*link) error) (err error) {
	l := &c.links[to]
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if l.stream == nil {
		if err = c.dial(to, l); err != nil {
			return Lost(c.peers[to], err)
		}
	}
	return send(l)
}

func (c *Circuit) dial(to int, l *link) error {
	connection, err := c.endpoint.connect(c.peers[to].Address)
	if err != nil {
		return err
	}
	if l.stream, err = wire.NewMailboxClient(connection).Open(c.linkCtx); err != nil {
		return err
	}
	go c.collectCredit(to, l)
	_ = l.stream.Send(&wire.Frame{RequestId: c.id, Sender: uint32(c.self)}) // Whoever sends next will find out.
	return nil
}

func (c *Circuit) collectCredit(to int, l *link) {
	defer close(l.ended)
	for {
		credit, err := l.stream.Recv()
		if errors.Is(err, io.EOF) {
			err = errors.New("it has left the query")
		}
		if err != nil {
			l.why = Lost(c.peers[to], err)
		} else {
			l.why = errorOf(credit.Failure)
		}
		if l.why != nil {
			if to == c.broker() { // Without the query's stream, this is how a server learns that its broker has gone.
				c.fail(l.why)
			}
			return
		}
		l.credit.Add(credit.Bytes)
		select {
		case l.more <- struct{}{}:
		default:
		}
	}
}

func (l *link) send(frame *wire.Frame) error {
	l.frame.Lock()
	defer l.frame.Unlock()
	if l.closed {
		return errors.New("the link is closed")
	}
	if l.stream.Send(frame) != nil {
		<-l.ended // A stream that takes no more is over.
		return l.why
	}
	return nil
}

func (l *link) awaitCredit(ctx context.Context) error {
	for l.credit.Load() <= 0 {
		select {
		case <-l.more:
		case <-l.ended:
			return l.why
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// Send implements exchange.Links.
func (c *Circuit) Send(ctx context.Context, to, stage int, page []byte, rows int) error {
	return c.with(ctx, to, func(l *link) error {
		for rest := page; len(rest) > 0; {
			if err := l.awaitCredit(ctx); err != nil {
				return err
			}
			n := min(len(rest), pieceBytes, int(l.credit.Load()))
			l.credit.Add(-int64(n))
			if err := l.send(&wire.Frame{Stage: uint32(stage), PageBytes: uint64(len(page)), PageRows: uint32(rows), Piece: rest[:n]}); err != nil {
				return err
			}
			rest = rest[n:]
		}
		return nil
	})
}

// End implements exchange.Links.
func (c *Circuit) End(to, stage int) error {
	return c.with(c.ctx, to, func(l *link) error {
		return l.send(&wire.Frame{Stage: uint32(stage), End: true, Stats: c.statsFor(to)})
	})
}

func (c *Circuit) statsFor(to int) []*wire.OpChainComplete {
	if to != c.broker() || c.pending == nil {
		return nil
	}
	return c.pending()
}

// Close ends the links, and tells the peers of a failure. After a success, it waits until they have all that was sent.
// The broker's link is the last to end, as that says that the server is done.
func (c *Circuit) Close(failure error) {
	defer c.Abandon()
	if failure != nil {
		c.fail(failure)
	}
	var closing sync.WaitGroup
	for to := range c.broker() {
		closing.Go(func() { c.closeLink(to, failure) })
	}
	closing.Wait()
	c.closeLink(c.broker(), failure)
}

func (c *Circuit) closeLink(to int, failure error) {
	l := &c.links[to]
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	if l.stream == nil {
		return
	}
	if failure != nil {
		_ = l.send(&wire.Frame{Failure: failureOf(failure, c.peers[c.self]), Stats: c.statsFor(to)}) // The peer may have failed too.
	}
	l.frame.Lock()
	l.closed = true
	_ = l.stream.CloseSend() // It never fails.
	l.frame.Unlock()
	<-l.ended
}
