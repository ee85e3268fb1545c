package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/spillway-db/spillway/internal/memory"
)

const (
	minReadAhead = 16 << 10
	maxReadAhead = 4 << 20

	// connectionHeap is about what a request's buffers take, with TLS.
	connectionHeap = 96 << 10
)

// download reads a range of an object. If the connection breaks, it asks again from where it was.
type download struct {
	place
	ctx      context.Context
	object   Object
	from, to int64
	body     io.ReadCloser
	cancel   context.CancelFunc
}

func (s *s3) stream(ctx context.Context, o Object) (io.ReadCloser, error) {
	p, err := s.locate(o.Path)
	return &download{place: p, ctx: ctx, object: o, to: o.Size}, err
}

func (d *download) request() error {
	var opts minio.GetObjectOptions
	if err := opts.SetRange(d.from, d.to-1); err != nil {
		return err
	}
	if d.object.etag != "" {
		if err := opts.SetMatchETag(d.object.etag); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancel(d.ctx)
	body, info, _, err := d.GetObject(ctx, d.bucket, d.key, opts)
	if err != nil {
		cancel()
		return explain(err)
	}
	switch d.body, d.cancel = body, cancel; {
	case info.ETag != "" && d.object.etag != "" && info.ETag != d.object.etag:
		err = errChanged
	case info.Size != d.to-d.from:
		err = fmt.Errorf("the server offered %d bytes for a range of %d", info.Size, d.to-d.from)
	default:
		return nil
	}
	_ = d.Close()
	return err
}

func (d *download) Read(p []byte) (n int, err error) {
	if p = p[:min(int64(len(p)), d.to-d.from)]; d.from == d.to {
		return 0, io.EOF
	}
	for attempt := 0; attempt < maxAttempts && len(p) > 0; attempt++ {
		if d.body == nil {
			if err = d.request(); err != nil {
				break
			}
		}
		watchdog := time.AfterFunc(quietLimit, d.cancel)
		n, err = d.body.Read(p)
		watchdog.Stop()
		if d.from += int64(n); err != nil {
			_ = d.Close()
			err = errors.New("the connection broke: " + err.Error()) // Not to be taken for the file's end.
		}
		if n > 0 {
			return n, nil
		}
	}
	return 0, failure(d.ctx, "read", d.object.Path, err)
}

func (d *download) Close() error {
	if d.body != nil {
		_ = d.body.Close() // Nothing was written.
		d.cancel()
		d.body = nil
	}
	return nil
}

// remoteFile reads ahead of small reads, and keeps a block for each place that is being read.
type remoteFile struct {
	download
	mem        *memory.Account
	blockBytes int64
	most       int
	blocks     []block // The one used longest ago comes first.
}

type block struct {
	offset int64
	data   []byte
}

func (s *s3) open(ctx context.Context, o Object, access Access) (File, error) {
	p, err := s.locate(o.Path)
	if err != nil {
		return nil, err
	}
	f := &remoteFile{download: download{place: p, ctx: ctx, object: o}, mem: access.Mem.Child(), most: max(access.Streams, 1) + 1}
	f.blockBytes = min(int64(memory.FloorPow2(access.Bytes/int64(f.most), minReadAhead, maxReadAhead)), o.Size)
	if err := f.mem.Reserve(connectionHeap); err != nil {
		f.mem.Close()
		return nil, err
	}
	return f, nil
}

func (f *remoteFile) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		at, rest := offset+int64(n), p[n:]
		if at >= f.object.Size {
			return n, io.EOF
		}
		i := slices.IndexFunc(f.blocks, func(b block) bool { return b.offset <= at && at < b.offset+int64(len(b.data)) })
		if rest = rest[:min(int64(len(rest)), f.object.Size-at)]; i < 0 && int64(len(rest)) >= f.blockBytes {
			if err := f.fetch(rest, at); err != nil {
				return n, err
			}
			n += len(rest)
			continue
		}
		var b block
		if i >= 0 {
			b = f.blocks[i]
			f.blocks = slices.Delete(f.blocks, i, i+1)
		} else if b, err = f.load(at); err != nil {
			return n, err
		}
		f.blocks = append(f.blocks, b)
		n += copy(rest, b.data[at-b.offset:])
	}
	return n, nil
}

// load fetches a block from an offset on. The last block starts earlier, so that one request gets a footer with its length.
func (f *remoteFile) load(offset int64) (b block, err error) {
	if len(f.blocks) == f.most {
		b = f.blocks[0]
		f.blocks = slices.Delete(f.blocks, 0, 1)
	} else if b.data, err = f.mem.Alloc(int(f.blockBytes)); err != nil {
		return b, err
	}
	b.offset = min(offset, f.object.Size-f.blockBytes)
	return b, f.fetch(b.data, b.offset)
}

func (f *remoteFile) fetch(p []byte, offset int64) error {
	defer f.download.Close()
	f.from, f.to = offset, offset+int64(len(p))
	_, err := io.ReadFull(&f.download, p)
	return err
}

func (f *remoteFile) Close() error {
	f.blocks = nil
	f.mem.Close()
	return nil
}
