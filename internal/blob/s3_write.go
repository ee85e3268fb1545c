package blob

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"io/fs"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/spillway-db/spillway/internal/memory"
)

const (
	// PartBytes is the size of an upload's first parts, and the least that S3 takes.
	PartBytes = 5 << 20

	// partsPerSize is how many parts go before their size doubles. S3 takes 10,000, which then hold about 300 GiB.
	partsPerSize = 2000

	abortLimit = 10 * time.Second
)

// upload sends a small file in one request, and a large one in parts.
type upload struct {
	place
	ctx   context.Context
	path  string
	mem   *memory.Account
	buf   []byte // On the Go heap, because a request may outlive its call.
	id    string // Empty until a part is sent.
	parts []minio.CompletePart
	ended bool
	err   error
}

func (s *s3) create(ctx context.Context, path string, mem *memory.Account) (Writer, error) {
	p, err := s.locate(path)
	if err != nil {
		return nil, err
	}
	return &upload{place: p, ctx: ctx, path: path, mem: mem}, nil
}

// note keeps the first error, and returns it.
func (u *upload) note(err error) error {
	if u.err == nil {
		u.err = failure(u.ctx, "write", u.path, explain(err))
	}
	return u.err
}

func (u *upload) Write(p []byte) (n int, err error) {
	if u.ended {
		return 0, u.note(fs.ErrClosed)
	}
	for n < len(p) && u.note(u.ctx.Err()) == nil {
		switch size := PartBytes << (len(u.parts) / partsPerSize); {
		case len(u.buf) == size:
			_ = u.note(u.sendPart())
		case len(u.buf) == cap(u.buf):
			_ = u.note(u.grow(min(max(8*cap(u.buf), PartBytes/64), size)))
		default:
			copied := copy(u.buf[len(u.buf):cap(u.buf)], p[n:])
			u.buf, n = u.buf[:len(u.buf)+copied], n+copied
		}
	}
	return n, u.err
}

func (u *upload) grow(size int) error {
	if err := u.mem.Reserve(int64(size)); err != nil {
		return err
	}
	grown := append(make([]byte, 0, size), u.buf...)
	u.freeBuffer()
	u.buf = grown
	return nil
}

func (u *upload) freeBuffer() {
	if u.buf != nil {
		u.mem.Unreserve(int64(cap(u.buf)))
		u.buf = nil
	}
}

// digest lets the server check the bytes. Signing them in chunks instead makes some servers store the signatures.
func (u *upload) digest() string {
	sum := md5.Sum(u.buf)
	return base64.StdEncoding.EncodeToString(sum[:])
}

func (u *upload) sendPart() (err error) {
	if u.id == "" {
		if u.id, err = u.NewMultipartUpload(u.ctx, u.bucket, u.key, minio.PutObjectOptions{}); err != nil {
			return err
		}
	}
	part, err := u.PutObjectPart(u.ctx, u.bucket, u.key, u.id, len(u.parts)+1, bytes.NewReader(u.buf), int64(len(u.buf)),
		minio.PutObjectPartOptions{Md5Base64: u.digest(), DisableContentSha256: true})
	u.parts, u.buf = append(u.parts, minio.CompletePart{PartNumber: part.PartNumber, ETag: part.ETag}), u.buf[:0]
	return err
}

func (u *upload) Finish() error {
	if !u.ended && u.err == nil && len(u.buf) > 0 {
		_ = u.note(u.sendPart())
	}
	u.ended = true
	u.freeBuffer()
	return u.err
}

func (u *upload) Commit() (err error) {
	defer u.Abort()
	switch {
	case u.note(u.ctx.Err()) != nil:
	case u.id == "":
		_, err = u.PutObject(u.ctx, u.bucket, u.key, bytes.NewReader(u.buf), int64(len(u.buf)), u.digest(), "", minio.PutObjectOptions{DisableContentSha256: true})
	case u.Finish() == nil:
		if _, err = u.CompleteMultipartUpload(u.ctx, u.bucket, u.key, u.id, u.parts, minio.PutObjectOptions{}); err == nil {
			u.id = ""
		}
	}
	return u.note(err)
}

func (u *upload) Abort() {
	if u.id != "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), abortLimit)
		defer cancel()
		_ = u.AbortMultipartUpload(ctx, u.bucket, u.key, u.id) // Parts that stay are not part of any object.
	}
	u.id, u.ended = "", true
	u.freeBuffer()
	_ = u.note(fs.ErrClosed)
}
