package broker

import (
	"context"
	"errors"

	"github.com/spillway-db/spillway/internal/plan"
	"github.com/spillway-db/spillway/internal/result"
	"github.com/spillway-db/spillway/internal/vector"
)

const maxRestarts = 3

// restarting is a query's rows. If a server is lost when rows have been spooled, but the client
// has none yet, it drops them and runs the query again.
type restarting struct {
	result.Stored
	start func() (result.Stored, error) // Nil once the client has had rows.
	left  int
}

func (s *statement) startQuery(planned *plan.Query) error {
	r := &restarting{left: maxRestarts, start: func() (rows result.Stored, err error) {
		rows, s.result.Stats, err = s.server.Start(s.ctx, planned, s.opts, s.planBytes)
		return rows, err
	}}
	err := r.open()
	if err == nil {
		s.result.Source = r
	}
	return err
}

func (r *restarting) open() (err error) {
	r.Stored, err = r.start()
	return err
}

// first does the client's first read, on as many runs as that takes.
func (r *restarting) first(read func() error) error {
	defer func() { r.start = nil }()
	for ; ; r.left-- {
		err := read()
		if r.start == nil || r.left == 0 || !errors.As(err, new(result.Interrupted)) {
			return err
		}
		r.Close()
		if err := r.open(); err != nil {
			return err
		}
	}
}

func (r *restarting) Next(ctx context.Context) (b *vector.Batch, err error) {
	err = r.first(func() (err error) {
		b, err = r.Stored.Next(ctx)
		return err
	})
	return b, err
}

func (r *restarting) Await(ctx context.Context) (rows int64, err error) {
	err = r.first(func() (err error) {
		rows, err = r.Stored.Await(ctx)
		return err
	})
	return rows, err
}

func (r *restarting) Close() {
	if r.Stored != nil {
		r.Stored.Close()
	}
}
