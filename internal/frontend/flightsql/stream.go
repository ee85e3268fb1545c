package flightsql

import (
	"context"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"google.golang.org/grpc/metadata"

	"github.com/spillway-db/spillway/internal/config"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/frontend/remote"
	"github.com/spillway-db/spillway/internal/memory"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/result/record"
	"github.com/spillway-db/spillway/internal/vector"
)

const (
	// batchBytes is where a record batch ends, unless it would have fewer than leastRows
	// and is under wideBatchBytes: each column has its overhead. One row may pass both.
	batchBytes     = 48 << 10
	wideBatchBytes = 256 << 10
	leastRows      = 64

	// copies counts a batch as a record, as its encoding, as a message, and in gRPC's queue.
	copies = 4

	// sendTimeout is how long a client may leave one batch untaken.
	sendTimeout = 10 * time.Minute

	// reserveTimeout is how long a huge row waits for memory.
	reserveTimeout = 30 * time.Second
)

// redeem runs a ticket's query and streams its rows.
func (c *commands) redeem(id []byte, stream flight.FlightService_DoGetServer) (err error) {
	defer memory.Catch(&err)
	ctx, stop := context.WithCancelCause(stream.Context())
	defer stop(nil)
	var r request
	err = c.handles.use(ctx, id, false, func(h *handle) error {
		if h.stop != nil {
			return errNoHandle
		}
		h.expiry.Stop()
		r, h.stop = h.request, stop
		return nil
	})
	if err != nil {
		return err
	}
	defer c.handles.drop(string(id))
	s, err := c.open(ctx, r.text)
	if err != nil {
		return err
	}
	rows := c.host.Execute(ctx, s.session, s.Text, r.args...)
	defer rows.Close()
	if rows.Err() != nil {
		return s.explain(rows.Err())
	}
	out := &sender{host: c.host, ctx: ctx, rows: rows, schema: record.Schema(rows.Columns), charge: c.host.NewCharge(), release: func() {}}
	out.writer = flight.NewRecordWriter(stream, ipc.WithSchema(out.schema))
	defer out.close()
	for b := rows.Next(ctx); b != nil; b = rows.Next(ctx) {
		if err := out.send(b); err != nil {
			rows.End(err)
		}
	}
	if rows.Err() != nil {
		return s.explain(rows.Err())
	}
	const mostWarnings = 10
	warnings := rows.Remarks()
	for _, warning := range warnings[:min(len(warnings), mostWarnings)] {
		stream.SetTrailer(metadata.Pairs("spillway-warning", strconv.QuoteToASCII(warning[:min(len(warning), 300)])))
	}
	return out.writer.Close()
}

// A sender cuts batches into record batches of a bounded size, and pays for the largest so far.
type sender struct {
	host   *remote.Host
	ctx    context.Context
	rows   *result.Result
	schema *arrow.Schema
	writer *flight.Writer
	part   *vector.Batch
	sizes  []int

	largest int
	charge  remote.Charge
	release func() // Of what is drawn from the pool.
}

func (s *sender) close() {
	s.charge.Release()
	s.release()
}

func (s *sender) send(b *vector.Batch) error {
	s.measure(b)
	for from, to := 0, 0; from < b.Rows; from = to {
		size := s.sizes[from]
		for to = from + 1; to < b.Rows; to++ {
			next := size + s.sizes[to]
			if next > wideBatchBytes || next > batchBytes && to-from >= leastRows {
				break
			}
			size = next
		}
		part := b
		if to-from < b.Rows {
			if s.part == nil {
				s.part = vector.NewBatch(b.Types(), nil)
			}
			part = s.part.Slice(b, from, to)
		}
		if err := s.pay(size); err != nil {
			return err
		}
		if err := s.write(part); err != nil {
			return err
		}
	}
	return nil
}

// measure estimates the bytes of each row.
func (s *sender) measure(b *vector.Batch) {
	fixed := 0
	s.sizes = append(s.sizes[:0], make([]int, b.Rows)...)
	for _, col := range b.Cols {
		if fixed += col.Width(); col.HasViews() {
			views := vector.Values[vector.View](col.Flat())
			for row := range s.sizes {
				s.sizes[row] += views[row].Len()
			}
		}
	}
	for row := range s.sizes {
		s.sizes[row] += fixed
	}
}

// pay charges ordinary batches to the host's budget, and huge rows to the pool.
func (s *sender) pay(size int) error {
	if size <= s.largest {
		return nil
	}
	if size <= wideBatchBytes {
		s.largest = size
		return s.charge.Resize(max(int64(copies*size)-remote.FreeBytes, 0))
	}
	s.release()
	s.largest, s.release = size+size/4, func() {}
	ctx, cancel := context.WithTimeout(s.ctx, reserveTimeout)
	defer cancel()
	release, err := s.host.Reserve(ctx, int64(copies*s.largest))
	switch {
	case err == nil:
		s.release = release
	case s.ctx.Err() == nil:
		err = fault.New(fault.ResourceLimit, "there is no memory to send a row of %s, which takes %d times its size; raise --memory", config.FormatSize(int64(size)), copies)
	}
	return err
}

func (s *sender) write(b *vector.Batch) error {
	copied, err := record.Copy(s.schema, b)
	if err != nil {
		return err
	}
	defer copied.Release()
	if clock := s.rows.Clock; clock != nil {
		clock.Pause()
		defer clock.Resume()
	}
	defer time.AfterFunc(sendTimeout, callerOf(s.ctx).stop).Stop()
	return s.writer.Write(copied)
}
