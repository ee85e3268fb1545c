package blob

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/minio/minio-go/v7"

	"github.com/spillway-db/spillway/internal/config"
)

const (
	s3Scheme = "s3://"

	// quietLimit is how long a server may send nothing while something is awaited.
	quietLimit = time.Minute
)

type s3 struct {
	transport *http.Transport
	client    func() (*minio.Core, error)
}

func newS3(cfg config.S3) *s3 {
	s := &s3{transport: &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSClientConfig:       &tls.Config{MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:   10 * time.Second,
		ResponseHeaderTimeout: quietLimit,
		IdleConnTimeout:       time.Minute,
		MaxIdleConns:          16,
		MaxIdleConnsPerHost:   16,
		DisableCompression:    true,
	}}
	s.client = sync.OnceValues(func() (*minio.Core, error) {
		host, opts, err := clientOptions(cfg)
		if err != nil {
			return nil, err
		}
		opts.Transport = s.transport
		return minio.NewCore(host, opts)
	})
	return s
}

// place is where an object is, and the client that reaches it.
type place struct {
	*minio.Core
	bucket, key string
}

func (s *s3) locate(path string) (p place, err error) {
	if p.bucket, p.key, _ = strings.Cut(strings.TrimPrefix(path, s3Scheme), "/"); p.bucket == "" || p.key == "" || strings.HasSuffix(p.key, "/") {
		return p, errors.New("an S3 path is s3://bucket/key, or a glob such as s3://bucket/folder/*.parquet")
	}
	p.Core, err = s.client()
	return p, err
}

// explain adds to a server's refusal what the user can do about it.
func explain(err error) error {
	switch response := minio.ToErrorResponse(err); {
	case response.Code == "NoSuchKey":
		return fs.ErrNotExist
	case response.StatusCode == http.StatusPreconditionFailed:
		return errChanged
	case response.StatusCode == http.StatusForbidden:
		return fmt.Errorf("%w (check spillway.s3.access.key and spillway.s3.secret.key, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY)", err)
	}
	return err
}

func (s *s3) stat(ctx context.Context, path string) (Object, error) {
	p, err := s.locate(path)
	if err != nil {
		return Object{}, err
	}
	info, err := p.StatObject(ctx, p.bucket, p.key, minio.StatObjectOptions{})
	return Object{Path: path, Size: info.Size, etag: info.ETag, from: s}, explain(err)
}

func (s *s3) glob(ctx context.Context, pattern string, found func(Object) error) error {
	p, err := s.locate(pattern)
	if err != nil {
		return err
	}
	if !doublestar.ValidatePattern(p.key) {
		return badPattern(pattern)
	}
	fixed := strings.IndexAny(p.key+"*", `*?[{\`)
	deep := strings.Contains(p.key[fixed:], "/") || strings.Contains(p.key, "**")
	for info := range p.ListObjectsIter(ctx, p.bucket, minio.ListObjectsOptions{Prefix: p.key[:fixed], Recursive: deep}) {
		if info.Err != nil {
			return explain(info.Err)
		}
		if strings.HasSuffix(info.Key, "/") || !doublestar.MatchUnvalidated(p.key, info.Key) {
			continue
		}
		if err := found(Object{Path: s3Scheme + p.bucket + "/" + info.Key, Size: info.Size, etag: info.ETag, from: s}); err != nil {
			return err
		}
	}
	return ctx.Err() // A listing that is cancelled just stops.
}

func (s *s3) remove(ctx context.Context, path string) error {
	p, err := s.locate(path)
	if err != nil {
		return err
	}
	return explain(p.RemoveObject(ctx, p.bucket, p.key, minio.RemoveObjectOptions{}))
}
