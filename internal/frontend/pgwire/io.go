package pgwire

import (
	"bufio"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/spillway-db/spillway/internal/frontend/remote"
	"github.com/spillway-db/spillway/internal/result"
)

const (
	flushBytes  = 48 << 10
	bufferBytes = 64 << 10

	// writeTimeout is how long a client may leave one buffer of rows untaken.
	writeTimeout = 10 * time.Minute

	// watchDelay is how long a statement runs before the connection is watched for its end.
	watchDelay = 50 * time.Millisecond
)

// Idle connections hold no buffer.
var buffers = sync.Pool{New: func() any { return new([bufferBytes]byte) }}

// output gathers messages, and keeps the connection's first failure.
type output struct {
	conn   net.Conn
	clock  result.Clock // Stands still during writes, if not nil.
	pooled *[bufferBytes]byte
	buf    []byte
	err    error
}

func (o *output) open() {
	if o.pooled == nil {
		o.pooled = buffers.Get().(*[bufferBytes]byte)
		o.buf = o.pooled[:0]
	}
}

func (o *output) send(message pgproto3.BackendMessage) {
	o.open()
	if buf, err := message.Encode(o.buf); err != nil {
		o.err = err
	} else if o.buf = buf; len(buf) >= flushBytes {
		o.drain()
	}
}

// drain writes the buffer out.
func (o *output) drain() {
	if o.clock != nil {
		o.clock.Pause()
		defer o.clock.Resume()
	}
	if o.err == nil && len(o.buf) > 0 {
		if o.err = o.conn.SetWriteDeadline(time.Now().Add(writeTimeout)); o.err == nil {
			_, o.err = o.conn.Write(o.buf)
		}
	}
	o.buf = o.buf[:0]
}

// flush drains the buffer and gives it up.
func (o *output) flush() error {
	if o.drain(); o.pooled != nil {
		buffers.Put(o.pooled)
		o.pooled, o.buf = nil, nil
	}
	return o.err
}

// input reads messages.
type input struct {
	conn   net.Conn
	reader *bufio.Reader
	charge remote.Charge // For the last message.
}

func (in *input) attach(conn net.Conn) { in.conn, in.reader = conn, bufio.NewReader(conn) }

// header reads a message's type and the size of its body.
func (in *input) header() (kind byte, size int64, err error) {
	var header [5]byte
	if _, err := io.ReadFull(in.reader, header[:]); err != nil {
		return 0, 0, err
	}
	if size = int64(int32(be.Uint32(header[1:]))) - 4; size < 0 {
		return 0, 0, refuse(protocolViolation, "a message has an invalid length")
	}
	return header[0], size, nil
}

func (in *input) body(size int64) ([]byte, error) {
	body := make([]byte, size)
	_, err := io.ReadFull(in.reader, body)
	return body, err
}

// next waits for a message, which once begun must arrive whole within timeout. One
// that there is no room for is passed over, and returned as refused.
func (in *input) next(timeout time.Duration) (kind byte, body []byte, refused, err error) {
	in.charge.Release()
	if _, err := in.reader.Peek(1); err != nil {
		return 0, nil, nil, err
	}
	if err := in.conn.SetReadDeadline(time.Now().Add(timeout)); err != nil {
		return 0, nil, nil, err
	}
	kind, size, err := in.header()
	if err == nil {
		if refused = in.charge.Message(size); refused == nil {
			body, err = in.body(size)
		} else {
			_, err = io.CopyN(io.Discard, in.reader, size)
		}
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = refuse(protocolViolation, "a message took more than %s to arrive", timeout)
	}
	if err == nil {
		err = in.conn.SetReadDeadline(time.Time{})
	}
	return kind, body, refused, err
}

// watch calls gone if the client hangs up before stop is called. Until then nobody else may read.
func (in *input) watch(gone func()) (stop func()) {
	done := make(chan struct{})
	timer := time.AfterFunc(watchDelay, func() {
		defer close(done)
		for in.reader.Buffered() < in.reader.Size() {
			if _, err := in.reader.Peek(in.reader.Buffered() + 1); err != nil {
				if !errors.Is(err, os.ErrDeadlineExceeded) {
					gone()
				}
				return
			}
		}
	})
	return func() {
		if !timer.Stop() { // Deadlines fail only on a closed connection, whose next read says so.
			_ = in.conn.SetReadDeadline(time.Unix(1, 0))
			<-done
			_ = in.conn.SetReadDeadline(time.Time{})
		}
	}
}
