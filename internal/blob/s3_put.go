package blob

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"io"

	"github.com/minio/minio-go/v7"
)

// Put stores content at an s3:// path in one request, which S3 allows up to 5 GiB. It reads content twice, and buffers none of it.
func (s *Store) Put(ctx context.Context, path string, content io.ReadSeeker) error {
	return failure(ctx, "write", path, s.s3.put(ctx, path, content))
}

func (s *s3) put(ctx context.Context, path string, content io.ReadSeeker) error {
	p, err := s.locate(path)
	if err != nil {
		return err
	}
	sum := md5.New()
	size, err := io.Copy(sum, content)
	if err != nil {
		return err
	}
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return err
	}
	_, err = p.PutObject(ctx, p.bucket, p.key, content, size, base64.StdEncoding.EncodeToString(sum.Sum(nil)), "", minio.PutObjectOptions{DisableContentSha256: true})
	return explain(err)
}
