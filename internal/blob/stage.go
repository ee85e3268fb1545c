package blob

import (
	"context"
	"errors"
	"io"

	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/scratch"
)

const (
	stageFrame   = 128 << 10
	stagePayload = stageFrame - scratch.HeaderSize
)

// staged is what came down a pipe, in scratch frames that are all full but the last.
type staged struct {
	file   *scratch.File
	frames []scratch.Extent
}

// Stage saves a stream to disk, so that it can be read more than once, until
// discard is called. Both open and the reads may wait without end: if ctx ends
// first, they are left to fail by themselves.
func Stage(ctx context.Context, path string, open func() (io.ReadCloser, error), disk *scratch.Budget) (o Object, discard func(), err error) {
	r, w := io.Pipe()
	defer r.Close()
	defer context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })()
	go func() {
		source, err := open()
		if err == nil {
			stop := context.AfterFunc(ctx, func() { _ = source.Close() })
			if _, err = io.Copy(w, source); stop() {
				_ = source.Close() // Nothing was written.
			}
		}
		w.CloseWithError(err)
	}()
	s := &staged{file: disk.NewFile()}
	o = Object{Path: path, from: s}
	frame := make([]byte, stageFrame)
	for n := stagePayload; n == stagePayload; o.Size += int64(n) {
		if n, err = io.ReadFull(r, frame[scratch.HeaderSize:]); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = ctx.Err()
		}
		if err == nil && n > 0 {
			err = s.add(path, frame[:scratch.HeaderSize+n])
		}
		if err != nil {
			s.discard()
			return Object{}, nil, failure(ctx, "read", path, err)
		}
	}
	return o, s.discard, nil
}

func (s *staged) add(path string, frame []byte) error {
	extent, err := s.file.Write(frame, 0)
	if errors.Is(err, scratch.ErrDisabled) {
		err = scratch.ErrDisabled
	}
	if err != nil {
		return fault.New(fault.CodeOf(err), "cannot read %s, which must be saved to disk first: %w", path, err)
	}
	s.frames = append(s.frames, extent)
	return nil
}

func (s *staged) discard() {
	for _, extent := range s.frames {
		s.file.Free(extent)
	}
	s.frames = nil
}

func (s *staged) stream(ctx context.Context, o Object) (io.ReadCloser, error) {
	return streamOf(ctx, o)
}

func (s *staged) open(ctx context.Context, o Object, _ Access) (File, error) {
	return &stagedFile{staged: s, ctx: ctx, size: o.Size, frame: make([]byte, stageFrame), held: -1}, nil
}

type stagedFile struct {
	*staged
	ctx   context.Context
	size  int64
	frame []byte
	held  int64 // Which frame that is.
}

func (f *stagedFile) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		at := offset + int64(n)
		if at >= f.size {
			return n, io.EOF
		}
		if f.ctx.Err() != nil {
			return n, context.Cause(f.ctx)
		}
		if i := at / stagePayload; i != f.held {
			f.frame, f.held = f.frame[:f.frames[i].Size], -1
			if err := f.file.Read(f.frames[i], f.frame); err != nil {
				return n, err
			}
			f.held = i
		}
		n += copy(p[n:], f.frame[scratch.HeaderSize+at%stagePayload:])
	}
	return n, nil
}

func (*stagedFile) Close() error { return nil }
