package deep

import (
	"context"
	"errors"
	"hash/crc32"
	"io"
	"os"

	"github.com/spillway-db/spillway/internal/fault"
)

// Blocker calls wait, which returns once its context ends. It lets a worker give up its turn meanwhile, and be cancelled.
type Blocker func(wait func(context.Context))

// fetch makes one copy true. It goes on if those who wait for it leave.
type fetch struct {
	done chan struct{}
	err  error
}

// Use returns once a true copy of f is at its Path, where it stays until release is called. block may be nil.
func (s *Store) Use(f File, block Blocker) (release func(), err error) {
	s.mu.Lock()
	if s.ctx.Err() != nil {
		s.mu.Unlock()
		return nil, errStopping
	}
	e := s.use(f.Name)
	if e.fetch == nil && (e.good == stamp{} || e.good != stampOf(s.Path(f.Name))) {
		s.startFetch(f)
	}
	pending := e.fetch
	s.mu.Unlock()

	if pending != nil {
		wait := func(ctx context.Context) {
			select {
			case <-pending.done:
				err = pending.err
			case <-ctx.Done():
				err = context.Cause(ctx)
			}
		}
		if block != nil {
			block(wait)
		} else {
			wait(context.Background())
		}
	}
	if err != nil {
		s.release(e)
		return nil, err
	}
	return func() { s.release(e) }, nil
}

func (s *Store) startFetch(f File) {
	e, started := s.use(f.Name), &fetch{done: make(chan struct{})}
	e.fetch, e.good = started, stamp{}
	s.running.Go(func() {
		defer close(started.done)
		defer s.release(e)
		s.fetching <- struct{}{}
		if f.CRC == 0 || !s.isTrue(f) {
			started.err = s.download(f)
		}
		<-s.fetching
		now := stampOf(s.Path(f.Name))
		s.mu.Lock()
		defer s.mu.Unlock()
		if e.fetch, e.bytes = nil, now.bytes; started.err == nil {
			e.good = now
		}
	})
}

func (s *Store) isTrue(f File) bool {
	sum, err := SumOf(s.Path(f.Name))
	return err == nil && sum == Sum{f.Bytes, f.CRC}
}

func (s *Store) download(f File) error {
	file, err := os.Create(s.Path(f.Name) + partialSuffix)
	if err != nil {
		return err
	}
	var sum Sum
	switch err = errors.Join(s.get(s.ctx, f.path(), f.Bytes, io.MultiWriter(file, &sum)), file.Close()); {
	case err != nil:
	case sum.Bytes > f.Bytes, f.CRC != 0 && sum != Sum{f.Bytes, f.CRC}:
		err = fault.New(fault.Execution, "%s is damaged: its size or checksum is not the one that was written", s.Where(f))
	default:
		err = os.Rename(file.Name(), s.Path(f.Name))
	}
	if err != nil {
		_ = os.Remove(file.Name()) // The next start tries again.
	}
	return err
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Sum is the number and the CRC-32C of the bytes that were written to it.
type Sum struct {
	Bytes int64
	CRC   uint32
}

// Write implements io.Writer.
func (s *Sum) Write(p []byte) (int, error) {
	s.Bytes, s.CRC = s.Bytes+int64(len(p)), crc32.Update(s.CRC, castagnoli, p)
	return len(p), nil
}

// SumOf returns the sum of a local file.
func SumOf(path string) (sum Sum, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return sum, err
	}
	defer file.Close()
	_, err = io.Copy(&sum, file)
	return sum, err
}
